"""Each layer's function and parameter table."""

from collections.abc import Sequence
from itertools import count
from string import ascii_lowercase
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..algebra.symbolic import symbolic
from ..fitting.programs import values_of
from ..trees import Node, variable
from .decomposition import Estimates, layer_tree
from .finding import Finding

_UNDETERMINED = "this curve alone does not fix the parameters"


@attrs.frozen(eq=False)
class Layer:
    """`output = function(input; parameters)`, where each parameter is a formula of other inputs.

    `table` has a row for each setting of those inputs, with each parameter's value by its formula.
    "a fitted" and "a se" are parameter a as that curve alone gives it, and its standard error. They
    are left out if no curve determines it, and "why not fitted" marks single curves that do not.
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
    given = (node.value for node in finding.formula.walk() if node.op == "named")
    reserved, given_out = {output, *names, *given}, set[str]()
    found: list[Layer] = []
    layers = layer_tree(finding.formula, finding.order)
    for (layer, depth, parent, slot), estimates in zip(layers, finding.estimates, strict=True):
        name = output if parent is None else list(found[parent].parameters)[slot]
        parts = {_label(part, depth, reserved, given_out): part for part in layer.parts.values()}
        symbols = {each: variable(len(names) + k) for k, each in enumerate(layer.parts)}
        function = symbolic(layer.function.substitute(symbols), [*names, *parts], digits)
        parameters = {label: symbolic(part, names, digits) for label, part in parts.items()}
        table = _table(finding, estimates, parts, names)
        found.append(Layer(depth, name, names[layer.along], function, parameters, table))
    return found


def _label(part: Node, depth: int, reserved: set[str], given_out: set[str]) -> str:
    """a1, a2, ... in the first layer, b1, b2, ... in the second, and the user's own in a form."""
    if part.op == "named":  # a deeper form can serve several parameters
        choices = (part.value + "_" * k for k in count())
    else:
        letter = ascii_lowercase[(depth - 1) % len(ascii_lowercase)]
        choices = (name for k in count(1) if (name := f"{letter}{k}") not in reserved)
    name = next(name for name in choices if name not in given_out)
    given_out.add(name)
    return name


def _table(
    finding: Finding, estimates: Estimates, parts: dict[str, Node], names: Sequence[str]
) -> pd.DataFrame:
    others = sorted({index for part in parts.values() for index in part.used_inputs()})
    rows = np.unique(estimates.settings[others], axis=1, return_index=True)[1] if others else [0]
    settings, values, errors = (each[:, rows] for each in estimates)
    columns: dict[str, Any] = {names[k]: finding.shown(k, settings[k]) for k in others}
    estimated = np.isfinite(values).sum(axis=1) > 0
    for k, (name, part) in enumerate(parts.items()):
        columns[name] = values_of(part, settings)
        if estimated[k]:
            columns[f"{name} fitted"], columns[f"{name} se"] = values[k], errors[k]
    if (lacking := np.isnan(values[estimated]).any(axis=0)).any():
        columns["why not fitted"] = np.where(lacking, _UNDETERMINED, "")
    return pd.DataFrame(columns)
