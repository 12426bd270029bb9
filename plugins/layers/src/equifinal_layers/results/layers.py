"""Each layer's function and parameter table."""

from collections.abc import Sequence
from itertools import count
from string import ascii_lowercase
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..algebra.sites import unnamed
from ..algebra.symbolic import symbolic
from ..algebra.trees import Node, inputs_of, replace, variable, verbatim, walk
from ..fitting.programs import values_of
from .finding import Finding
from .peeling import next_input, peeled


@attrs.frozen(eq=False)
class Layer:
    """`output = function(input; parameters)`, where each parameter is a formula of other inputs.

    `table` has a row for each setting of those inputs, with each parameter's value by its formula.
    In the first layer, "a fitted" and "a se" are parameter a as that curve alone gives it, and its
    standard error.
    """

    depth: int
    output: str
    input: str
    function: Any
    parameters: dict[str, Any]
    table: pd.DataFrame = attrs.field(repr=False)


def layers_of(
    finding: Finding, output: str, names: Sequence[str], digits: int | None = None
) -> list[Layer]:
    """The layer of the output first, then those of its parameters, and so on."""
    given = (node.value for node in walk(finding.formula) if node.op == "named")
    labels = _Names({output, *names, *given})
    waiting, found = [(1, output, finding.formula)], []
    while waiting:
        depth, name, formula = waiting.pop(0)
        along = next_input(formula, finding.order)
        if along is None:
            continue
        layer = peeled(formula, along)
        parts = {labels.new(part, depth): part for part in layer.parts.values()}
        symbols = {each: variable(len(names) + k) for k, each in enumerate(layer.parts)}
        function = symbolic(replace(layer.function, symbols, verbatim), [*names, *parts], digits)
        parameters = {label: symbolic(part, names, digits) for label, part in parts.items()}
        table = _table(finding, parts, names, with_estimates=depth == 1)
        found.append(Layer(depth, name, names[along], function, parameters, table))
        waiting += [(depth + 1, label, unnamed(part)) for label, part in parts.items()]
    return found


class _Names:
    """a1, a2, ... in the first layer, b1, b2, ... in the second, and the user's own in a form."""

    def __init__(self, reserved: set[str]) -> None:
        self.reserved = reserved
        self.given_out: set[str] = set()

    def new(self, part: Node, depth: int) -> str:
        if part.op == "named":  # a deeper form can serve several parameters
            choices = (part.value + "_" * k for k in count())
        else:
            letter = ascii_lowercase[(depth - 1) % len(ascii_lowercase)]
            choices = (name for k in count(1) if (name := f"{letter}{k}") not in self.reserved)
        name = next(name for name in choices if name not in self.given_out)
        self.given_out.add(name)
        return name


def _table(
    finding: Finding, parts: dict[str, Node], names: Sequence[str], with_estimates: bool
) -> pd.DataFrame:
    others = sorted({index for part in parts.values() for index in inputs_of(part)})
    rows = np.unique(finding.settings[others], axis=1, return_index=True)[1] if others else [0]
    settings = finding.settings[:, rows]
    columns = {names[index]: settings[index] for index in others}
    for k, (name, part) in enumerate(parts.items()):
        columns[name] = values_of(part, settings)
        if with_estimates and len(finding.estimates) == len(parts):
            columns[f"{name} fitted"] = finding.estimates[k, rows]
            columns[f"{name} se"] = finding.errors[k, rows]
    return pd.DataFrame(columns)
