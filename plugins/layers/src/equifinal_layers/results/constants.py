"""The constants that have a unit, or a value for each level of a category."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import pandas as pd

from ..algebra.dimensions import Units
from ..algebra.symbolic import symbolic
from ..trees import variable
from .finding import Finding


def named_constants(
    finding: Finding, names: Sequence[str], digits: int | None = None
) -> tuple[Any, pd.DataFrame]:
    """The formula with a name for each constant that has a unit, and a table of the named."""
    units = Units.of(finding.units) if finding.units else None
    formula, found = units.balanced(finding.formula) if units else (finding.formula, {})
    given = {node.args[0]: node.value for node in formula.walk() if node.op == "named"}
    unused = (name for k in count(1) if (name := f"c{k}") not in (*names, *given.values()))
    symbols, labels, rows = {}, list(names), {}
    for node in dict.fromkeys(formula.walk()):
        unit = units.text(found[node]) if units and node in found else ""
        if node.op == "level":
            for level, own in zip(finding.levels[node.value[0]], node.args, strict=True):
                rows[f"{node.value[1]}({level})"] = own.value, unit
        elif unit not in ("", "1"):
            symbols[node] = variable(len(labels))
            labels.append(given.get(node) or next(unused))
            rows[labels[-1]] = node.value, unit
    table = pd.DataFrame(rows.values(), list(rows), ["value", "unit"])
    return symbolic(formula.substitute(symbols), labels, digits), table
