"""A formula decomposed into layers: a function of one input, and a formula for each parameter.

Each layer's parameters are also estimated curve by curve: the first layer's from the measured
curves, and a deeper one's from the estimates above it, weighted by their standard errors.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from equifinal import Floats

from ..fitting.budget import Budget
from ..fitting.curves import Curves, curves_along
from ..fitting.data import Data, Design
from ..fitting.families import Family, fit_family
from ..fitting.programs import values_of
from ..trees import Node, constant, number, rebuilt

_MOST_SETTINGS = 200  # rows of a parameter table, where there are no curves to set them


class Decomposition(NamedTuple):
    """`function` has a constant in the place of each of `parts`, which hold the other inputs."""

    along: int
    function: Node
    parts: dict[Node, Node]


class LayerNode(NamedTuple):
    """A layer whose output is parameter number `slot` of layer number `parent`."""

    layer: Decomposition
    depth: int
    parent: int | None
    slot: int


def layer_tree(formula: Node, order: Sequence[int]) -> list[LayerNode]:
    """The layer of the output first, then those of its parameters, and so on."""
    waiting: list[tuple[Node, int, int | None, int]] = [(formula, 1, None, 0)]
    found: list[LayerNode] = []
    while waiting:
        node, depth, parent, slot = waiting.pop(0)
        along = next_input(node, order)
        if along is not None:
            layer = decomposed(node, along)
            parts = (part.args[0] if part.op == "named" else part for part in layer.parts.values())
            waiting += [(part, depth + 1, len(found), k) for k, part in enumerate(parts)]
            found.append(LayerNode(layer, depth, parent, slot))
    return found


def decomposed(formula: Node, along: int) -> Decomposition:
    parts: dict[Node, Node] = {}
    stand_ins: dict[str, Node] = {}

    def parameter(part: Node) -> Node:
        key = repr([(node.key, node.value) for node in part.walk() if not node.args]) + part.key
        stand_in = stand_ins.setdefault(key, constant())
        parts[stand_in] = part
        return stand_in

    def visit(node: Node) -> Node:
        if not node.inputs >> along & 1:
            return parameter(node) if node.inputs or node.op == "named" else node
        apart = [arg for arg in node.args if not arg.inputs >> along & 1]
        given = any(each.op == "named" for arg in apart for each in arg.walk())
        if given and not any(map(_has_bare_input, apart)):
            return node.with_args(tuple(map(inside_form, node.args)))
        if len(apart) > 1:
            rest = [visit(arg) for arg in node.args if arg not in apart]
            return node.with_args((visit(rebuilt(node, tuple(apart))), *rest))
        return node.with_args(tuple(map(visit, node.args))) if node.args else node

    def inside_form(node: Node) -> Node:
        if node.op == "named" or node.inputs >> along & 1 or not node.args:
            return visit(node)
        return node.with_args(tuple(map(inside_form, node.args)))

    return Decomposition(along, visit(formula), parts)


def _has_bare_input(node: Node) -> bool:
    """An input outside every parameter shows that a form belongs to a deeper layer."""
    return node.op == "input" or (node.op != "named" and any(map(_has_bare_input, node.args)))


def next_input(formula: Node, order: Sequence[int]) -> int | None:
    """The first in `order` that occurs, or else the input that leaves fewest parameters."""
    present = formula.numeric_inputs()
    preferred = [index for index in order if index in present]
    if preferred or not present:
        return next(iter(preferred), None)
    return min(present, key=lambda index: len(decomposed(formula, index).parts))


class Estimates(NamedTuple):
    """A column for each curve. `settings` has a row an input, and the others a row a parameter.

    Where a curve does not determine a parameter, its value and its error are NaN.
    """

    settings: Floats
    values: Floats
    errors: Floats


def estimates_of(formula: Node, order: Sequence[int], data: Data, noise: float) -> list[Estimates]:
    """One for each layer of its `layer_tree`, where weighted residuals have the size `noise`."""
    found: list[Estimates] = []
    for layer, _, parent, slot in layer_tree(formula, order):
        if parent is None:
            rows, settings = data, data.sample(_MOST_SETTINGS, np.random.default_rng(0)).x
        else:
            rows, settings = _as_rows(found[parent], slot), found[parent].settings
        curves = _curves(layer, rows) if layer.parts and len(rows) else None
        lacking = np.full((2, len(layer.parts), settings.shape[1]), np.nan)
        found.append(_fitted(layer, curves) if curves else Estimates(settings, *lacking))
    return [each._replace(errors=noise * each.errors) for each in found]


def _as_rows(above: Estimates, slot: int) -> Data:
    known = above.errors[slot] > 0
    design = Design(np.ascontiguousarray(above.settings[:, known]), ())
    return Data(design, above.values[slot, known], 1 / above.errors[slot, known], 1.0)


def _curves(layer: Decomposition, rows: Data) -> Curves | None:
    """Inputs that the layer does not use tell no curves apart."""
    others = {index for part in layer.parts.values() for index in part.used_inputs()}
    design = Design(rows.x, tuple(sorted({layer.along, *others})))
    return curves_along(attrs.evolve(rows, design=design), layer.along)


def _fitted(layer: Decomposition, curves: Curves) -> Estimates:
    """If no curve determines all the parameters, those that never vary are held."""
    found = _with_free(list(layer.parts), layer, curves)
    varying = [each for each, part in layer.parts.items() if part.inputs]
    if varying and np.isnan(found.values).all():
        return _with_free(varying, layer, curves)
    return found


def _with_free(free: list[Node], layer: Decomposition, curves: Curves) -> Estimates:
    start = {each: values_of(part, curves.settings) for each, part in layer.parts.items()}
    fixed = (each for each in layer.function.constants() if each not in free)
    held = {each: number(start[each][0] if each in start else each.value) for each in fixed}
    function = layer.function.substitute(held)
    family = fit_family(function, free, start, curves, math.inf, Budget())
    errors = np.sqrt(np.diagonal(family.covariances, axis1=1, axis2=2))
    values = family.theta[:, : len(free)] + _last_step(family)
    found = Estimates(curves.settings, *np.full((2, len(layer.parts), len(curves)), np.nan))
    for k, each in enumerate(free):
        row, known = list(layer.parts).index(each), np.isfinite(errors[:, k])
        found.values[row, known], found.errors[row, known] = values[known, k], errors[known, k]
    return found


def _last_step(family: Family) -> Floats:
    """A fit stops once a step would gain little, and might thus just repeat the formula's value."""
    triangles, residuals = family.factors[:, :-1, :-1], family.factors[:, :-1, -1]
    steps = np.einsum("cij,ckj,ck->ci", family.covariances, triangles, residuals)
    small = np.sum(residuals**2, axis=1) <= 0.01 * family.curve_rss
    return np.where(small[:, None], steps, 0.0)
