"""Telling noise from misfit, with no formula to go by."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from equifinal import Floats

from ..fitting.curves import Curves
from ..fitting.data import Design

_WIDEST_WINDOW = 7
_FEWEST_CONTRASTS = 8
_SIGNIFICANT = 3.0


def noise_bound(curves: Curves) -> float:
    """A difference-based bound on the noise: from replicates, or else from divided differences."""
    data, labels = curves.data, curves.labels
    repeated = (np.diff(data.design.levels[curves.along]) == 0) & (np.diff(labels) == 0)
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
    spreads = np.linalg.norm(weights / data.w[rows], axis=1)
    contrasts = np.sum(weights * data.y[rows], axis=1) / spreads
    return math.sqrt(np.mean(contrasts**2))


def neighbour_correlation(residuals: Floats, design: Design) -> float:
    """Misfit is smooth, so rows that lie close together share it. They do not share noise."""
    first, second = residuals[design.pairs]
    total = first @ first + second @ second
    return float(2 * (first @ second) / total) if total > 0 else 0.0


def is_noise(residuals: Floats, design: Design) -> bool:
    """Signs are tested too, since a few large residuals would hide a pattern in the rest.

    So is each input on its own: a zigzag from curve to curve would cancel the pattern along them.
    """
    products = np.prod(residuals[design.pairs], axis=0)
    groups = (products, *(products[along] for along in design.pairs_along))
    tests = (*groups, *map(np.sign, groups))
    return all(each.sum() <= _SIGNIFICANT * math.sqrt(each @ each) for each in tests)
