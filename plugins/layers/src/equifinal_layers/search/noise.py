"""Telling noise from misfit, with no formula to go by."""

import math
from functools import cached_property

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from equifinal import Floats, Ints

from ..fitting.data import Curves, Data

_WIDEST_WINDOW = 7
_FEWEST_CONTRASTS = 8
_SIGNIFICANT = 3.0


def roughness(curves: Curves) -> float:
    """A bound on the noise: what replicates differ by, or what local polynomials leave over."""
    data, labels = curves.data, curves.labels
    repeated = (np.diff(data.levels[curves.along]) == 0) & (np.diff(labels) == 0)
    if repeated.sum() >= _FEWEST_CONTRASTS:
        squares = np.diff(data.y) ** 2 / (data.w[1:] ** -2.0 + data.w[:-1] ** -2.0)
        return math.sqrt(squares[repeated].mean())
    width = min(curves.levels, _WIDEST_WINDOW)
    rows = sliding_window_view(np.flatnonzero(np.append(True, ~repeated)), width)
    rows = rows[labels[rows[:, 0]] == labels[rows[:, -1]]]
    if len(rows) < _FEWEST_CONTRASTS:
        return math.inf
    x = data.x[curves.along][rows]
    gaps = (x[:, :, None] - x[:, None, :]) / np.ptp(x, axis=1)[:, None, None]
    weights = 1 / np.prod(gaps + np.eye(width), axis=2)  # of the highest divided difference
    contrasts = np.sum(weights * data.y[rows], axis=1) / np.linalg.norm(
        weights / data.w[rows], axis=1
    )
    return math.sqrt(np.mean(contrasts**2))


@attrs.frozen(eq=False, slots=False)
class Neighbourhood:
    """Misfit is smooth, so rows that lie close together share it. They do not share noise."""

    data: Data

    @cached_property
    def pairs(self) -> Ints:
        positions = self.data.positions
        count = min(len(positions), positions.shape[1] + 2, 6)
        nearest = KDTree(positions).query(positions, range(1, count + 1))[1]
        pairs = np.column_stack([np.repeat(np.arange(len(positions)), count), nearest.ravel()])
        codes = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]) @ [len(positions), 1])
        return np.array(np.divmod(codes, len(positions)))

    def correlation(self, residuals: Floats) -> float:
        first, second = residuals[self.pairs]
        total = first @ first + second @ second
        return float(2 * (first @ second) / total) if total > 0 else 0.0

    def is_noise(self, residuals: Floats) -> bool:
        """Signs are tested too, since a few large residuals would hide a pattern in the rest."""
        products = np.prod(residuals[self.pairs], axis=0)
        tests = (products, np.sign(products))
        return all(each.sum() <= _SIGNIFICANT * math.sqrt(each @ each) for each in tests)
