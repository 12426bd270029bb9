"""Formulas that have constants enough to pass through any values at an input's levels."""

import math

import numpy as np

from equifinal import Floats

from ..algebra.simple_values import cost_of
from ..algebra.sites import sites_of
from ..algebra.trees import (
    WAVES,
    Node,
    constant,
    constants_of,
    replace,
    split_coefficient,
    terms_of,
    verbatim,
)
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import covariance_root
from ..fitting.programs import values_of

_ARBITRARY = 7.5  # nats: a number as long as 1.7 or 0.37 was read off the data


def as_fitted(formula: Node, exact: bool) -> Node:
    """With a constant for each number that the data chose.

    Amid noise any fraction may be luck, and so may a frequency of 1.
    """
    root, sites = sites_of(formula)
    numbers = (site for site in sites if site.op == "number")
    chosen = (n for n in numbers if cost_of(n.value) > _ARBITRARY or (n.value % 1 and not exact))
    changes = {each: constant(each.value) for each in chosen}
    waves = [] if exact else [site for site in sites if site.op in WAVES]
    for term in (term for wave in reversed(waves) for term in terms_of(wave.args[0])):
        if term.inputs and not split_coefficient(term)[0].free:
            changes[term] = Node("multiply", (constant(1), replace(term, changes, verbatim)))
    return replace(root, changes, verbatim)


def is_underdetermined(formula: Node, data: Data, index: int) -> bool:
    """Whether input `index` has a level without which the constants are undetermined."""

    def rank(rows: Data) -> int:
        return covariance_root(formula, rows, Budget(math.inf))[0].shape[1]

    levels = data.design.levels[index]
    parts = (data.take(np.flatnonzero(levels != k)) for k in range(levels.max() + 1))
    return levels.max() <= len(constants_of(formula)) and min(map(rank, parts)) < rank(data)


def at_levels(formula: Node, x: Floats, index: int, levels: Floats) -> Floats:
    """`(levels, rows)`: the formula on `x`, with one input set to each of `levels` in turn."""
    moved, values = x.copy(), []
    for level in levels:
        moved[index] = level
        values.append(values_of(formula, moved))
    return np.array(values)
