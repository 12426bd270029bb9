"""Data collapse: monomials `m` and `u` for which `y / m` is a function of `u` alone.

That is a partially linear model of log y. With the rows in order of `u`, differences between
neighbours cancel the unknown function and leave a regression for `m` (Yatchew, 1997).
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from equifinal import Floats

from ..fitting.budget import Budget
from ..fitting.data import Data, Design
from ..fitting.programs import values_of
from ..trees import Node, add, multiply, number, variable
from .monomials import WHOLE, cheapest, monomial, products, regressions, usable
from .weighting import weighted

_STAGES = ((120, 3000), (1000, 40))  # rows, and the indices that are tried on them
_COLLAPSED = 0.2  # of the scatter that the typical index leaves


class Reduction(NamedTuple):
    """y = factor * f(groups)"""

    factor: Node
    groups: list[Node]

    def of(self, data: Data) -> Data | None:
        """The problem of finding f, on the rows where it has values."""
        factor, *groups = (values_of(each, data.x) for each in (self.factor, *self.groups))
        rows = np.isfinite([data.y / factor, factor, *groups]).all(axis=0)
        x = np.array([each[rows] for each in groups or [0 * factor]])
        y, w = (data.y / factor)[rows], (data.w * np.abs(factor))[rows]
        return weighted(Design.of(x), y, w) if 2 * len(y) > len(data) else None

    def restored(self, formula: Node) -> Node:
        inner = formula.transform(lambda n: self.groups[n.value] if n.op == "input" else n)
        return multiply(self.factor, inner)


def collapses(data: Data, budget: Budget) -> Iterator[tuple[Reduction, Data]]:
    """The best index, if it stands out, with each factor that lacks one of its inputs."""
    inputs = [variable(index) for index in data.inputs]
    decades = np.log10(np.abs(data.x).mean(axis=1))
    pairs = [*combinations(inputs if len(inputs) < 9 else [], 2)]
    pairs = [(a, b) for a, b in pairs if abs(decades[a.value] - decades[b.value]) < 3]
    sums = [add(a, multiply(number(sign), b)) for a, b in pairs for sign in (1, -1)]
    bases, count = inputs + sums, len(inputs)
    values, y = usable(bases, data, _STAGES[-1][0], 0)
    if budget.spent or count < 2 or len(y) < 10 * count:
        return
    choices = [WHOLE] * count + [{1: 2.5, -1: 2.5, 2: 3.0, -2: 3.0}] * len(sums)
    indices = cheapest(choices, 2 * _STAGES[0][1])[0][1:]
    first = indices[np.arange(len(indices)), np.argmax(indices != 0, axis=1)]
    indices = indices[(first > 0) & (np.gcd.reduce(indices.astype(int), axis=1) == 1)]
    logs, typical = np.log(np.abs([*values[:count], y])).T, []
    for rows, most in _STAGES:
        indices = indices[:most]
        budget.charge(len(indices) * min(rows, len(y)) * count / 80)
        scatter, slopes = _differenced(products(values[:, :rows], indices), logs[:rows])
        order = np.argsort(scatter, kind="stable")
        indices, slopes = indices[order], slopes[order]
        typical.append(np.median(scatter))
    if not scatter.min() < _COLLAPSED * typical[0]:
        return
    index, outside = indices[0], np.append(slopes[0], np.zeros(len(sums)))
    lacking = (outside - index * outside[k] / index[k] for k in np.flatnonzero(index))
    factors = np.array(list(lacking))
    halves = np.round(2 * factors) / 2
    factors = np.unique(np.where(np.abs(halves - factors) < 0.1, halves, factors), axis=0)
    # The tails of an index are sparse, and may span too many turns of a sinusoid.
    order = np.argsort(np.abs(values_of(monomial(bases, index), data.x)))
    inner = data.take(order[len(data) // 10 : -len(data) // 10])
    for factor in sorted(factors, key=lambda each: np.abs(each).sum() + 3 * np.sum(each % 1 > 0)):
        for sign in (1, -1) if index.min() < 0 else (1,):
            reduction = Reduction(monomial(bases, factor), [monomial(bases, sign * index)])
            if not budget.spent and (curve := reduction.of(inner)):
                yield reduction, curve


def _differenced(indices: Floats, logs: Floats) -> tuple[Floats, Floats]:
    """For each index, the scatter of the last of `logs` and its slopes in the others."""
    order = np.argsort(indices, axis=1)
    steps = np.abs(np.diff(np.log(np.abs(np.take_along_axis(indices, order, 1))), axis=1)) + 1e-12
    share = (steps[:, 1:] / (steps[:, 1:] + steps[:, :-1]))[..., None]
    rises = np.diff(logs[order], axis=1)
    bends = (1 - share) * rises[:, 1:] - share * rises[:, :-1]
    design, heights, weights = bends[..., :-1], bends[..., -1], np.ones(bends.shape[:2])
    for _ in range(3):
        slopes = regressions(design, heights, weights)
        misses = np.abs(heights - (design @ slopes[..., None])[..., 0]) + 1e-12
        scatter = np.exp(np.log(misses).mean(axis=1))
        weights = 1 / (1 + (misses / scatter[:, None]) ** 2)
    return np.nan_to_num(scatter, nan=np.inf), slopes
