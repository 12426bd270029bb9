"""Tests of whether a formula only interpolates an input's levels."""

import math

import numpy as np

from equifinal import Floats, Ints

from ..algebra.sites import sites_of
from ..algebra.snapping import cost_of
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import complexity, covariance_root, residuals_of
from ..fitting.programs import jacobian_of, values_of
from ..trees import SINUSOIDS, Node, constant

_ARBITRARY = 7.5  # nats: a number as long as 1.7 or 0.37 was read off the data
_MOST_LEVELS = 30  # more than the longest formula could match by chance
_PLAIN = 5  # nodes, as in a line or a power
# No search tries every structure, so only a share of its length counts, less a margin of some
# nats. Both were set on searches of known laws and of random levels.
_SEARCHED, _MARGIN = 0.7, 2.0


def as_fitted(formula: Node, exact: bool) -> Node:
    """With a constant for each number that the data chose.

    Amid noise any fraction may be chance, and so may a frequency of 1.
    """
    root, sites = sites_of(formula)
    numbers = (site for site in sites if site.op == "number")
    chosen = (n for n in numbers if cost_of(n.value) > _ARBITRARY or (n.value % 1 and not exact))
    changes = {each: constant(each.value) for each in chosen}
    sinusoids = [] if exact else [site for site in sites if site.op in SINUSOIDS]
    for term in (term for sinusoid in reversed(sinusoids) for term in sinusoid.args[0].terms()):
        if term.inputs and not term.split_coefficient()[0].free:
            changes[term] = Node("multiply", (constant(1), term.substitute(changes)))
    return root.substitute(changes)


def is_underdetermined(formula: Node, data: Data, index: int) -> bool:
    """Whether input `index` has a level without which the constants are undetermined."""

    def rank(rows: Data) -> int:
        return covariance_root(formula, rows, Budget())[0].shape[1]

    levels = data.design.levels[index]
    parts = (data.take(np.flatnonzero(levels != k)) for k in range(levels.max() + 1))
    return levels.max() <= len(formula.constants()) and min(map(rank, parts)) < rank(data)


def at_levels(formula: Node, x: Floats, index: int, levels: Floats) -> Floats:
    """`(levels, rows)`: the formula on `x`, with one input set to each of `levels` in turn."""
    moved, values = x.copy(), []
    for level in levels:
        moved[index] = level
        values.append(values_of(formula, moved))
    return np.array(values)


def is_longer_than_table(formula: Node, data: Data, index: int) -> bool:
    """The description-length test (Rissanen, 1978), for a formula whose residuals are noise.

    A search picks a formula's structure as well as its constants, so a few levels to spare prove
    little. A subtree in input `index` is confirmed only if it describes the rows more briefly than
    a table of its values at the levels would. Both lengths are by Laplace's approximation.
    """
    levels = data.design.levels[index]
    # With a row to a level, a table is just more noise, and the search has weighed that already.
    if not 3 <= levels.max() + 1 <= min(_MOST_LEVELS, len(data) / 2):
        return False
    formula, sites = sites_of(_gathered(formula, 1 << index))
    constants, residuals = formula.constants(), residuals_of(formula, data)
    scatter = math.sqrt(residuals @ residuals / max(len(data) - len(constants), 1))
    noise = max(scatter, data.resolution)
    residuals, precision = residuals / noise, data.w / noise
    sizes = np.abs([each.value for each in constants])
    effects = sizes[:, None] * jacobian_of(formula, data.x) * precision
    as_formula = _length(effects, residuals)
    for branch in (site for site in sites if site.inputs == 1 << index and _is_flexible(site)):
        shifted = formula.substitute({branch: Node("add", (shift := constant(0), branch))})
        slope = jacobian_of(shifted, data.x)[shifted.constants().index(shift)] * precision
        outside = effects[[each not in branch.constants() for each in constants]]
        as_table = _table_length(values_of(branch, data.x), levels, slope, outside, residuals)
        if as_formula + _SEARCHED * complexity(branch, 1) - _MARGIN > as_table:
            return True
    return False


def _is_flexible(branch: Node) -> bool:
    return branch.size > _PLAIN or any(node.op in SINUSOIDS for node in branch.walk())


def _gathered(node: Node, bit: int) -> Node:
    """The terms or factors that hold only one input make a branch of their own."""
    if node.inputs == bit or not node.inputs & bit:
        return node
    own = tuple(arg for arg in node.args if arg.inputs == bit)
    rest = tuple(_gathered(arg, bit) for arg in node.args if len(own) < 2 or arg not in own)
    return node.with_args(rest if len(own) < 2 else (*rest, node.with_args(own)))


def _table_length(
    values: Floats, levels: Ints, slope: Floats, outside: Floats, residuals: Floats
) -> float:
    """With a number for each level in the place of a branch, scattered as its `values` are."""
    entries = values.std() * slope * (levels == np.arange(levels.max() + 1)[:, None])
    return _length(np.vstack([outside, entries]), residuals + slope * (values - values.mean()))


def _length(effects: Floats, residuals: Floats) -> float:
    """Nats for residuals that are unit noise, plus each effect times a standard normal number."""
    stacked = np.vstack([np.vstack([effects, residuals]).T, np.eye(len(effects), len(effects) + 1)])
    *pivots, unexplained = np.abs(np.diagonal(np.linalg.qr(stacked, mode="r")))
    return float(np.log(pivots).sum() + unexplained**2 / 2)
