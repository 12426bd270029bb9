"""Curves for scattered data: slices of a Gaussian process (Rasmussen and Williams, 2006).

They only propose forms. Every formula is then fitted and judged on the real rows.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg, optimize
from scipy.spatial.distance import cdist

from equifinal import Floats

from ..fitting.budget import Budget
from ..fitting.data import Data, Design

FEWEST_ROWS = 40
_TUNING_ROWS, _MOST_ROWS = 220, 2000
_LEVELS = {1: 40, 2: 24, 3: 12, 4: 8, 5: 6, 6: 5}
_EDGE = 0.06  # of the rows at each end of an input, where the process knows least
_IRRELEVANT = 0.003  # the share of the spread below which an input gets no axis
_SMALLEST_NUGGET = 1e-12
_OPTIMISER: dict[str, Any] = {"method": "L-BFGS-B", "options": {"maxfun": 25, "ftol": 1e-3}}
_COST = 150_000  # evaluations that take as long, at the most rows


class LogAxes(NamedTuple):
    """Whether the process works on the logarithms of positive inputs, and of the output."""

    inputs: bool
    output: bool

    def coordinates(self, x: Floats, data: Data) -> Floats:
        """`(rows, inputs)`, with the data between 0 and 1."""
        columns = []
        for index in data.inputs:
            ends = np.array([data.x[index].min(), data.x[index].max()])
            scale = np.log if self.inputs and ends[0] > 0 else np.asarray
            columns.append((scale(x[index]) - scale(ends[0])) / np.ptp(scale(ends)))
        return np.column_stack(columns)

    def heights(self, data: Data) -> Floats:
        return np.log(np.abs(data.y)) if self.output else data.y


def surrogate_grid(data: Data, needed: list[int], random: Generator, budget: Budget) -> Data:
    """A full grid over the inputs that matter and those `needed`, weighted to unit noise."""
    data = data.sample(_MOST_ROWS, random)
    budget.charge(_COST * (0.3 + 0.7 * len(data) / _MOST_ROWS))
    log_axes, scales, nugget = _tuned(data.sample(_TUNING_ROWS, random))
    points, heights = log_axes.coordinates(data.x, data) * scales, log_axes.heights(data)
    root = _inverse_root(points, max(nugget, 2e-15 * len(data)))
    weights = root.T @ (root @ (heights - heights.mean()))

    def predict(x: Floats) -> Floats:
        blocks = np.array_split(log_axes.coordinates(x, data) * scales, x.shape[1] // 500 + 1)
        return heights.mean() + np.concatenate([_kernel(b, points) @ weights for b in blocks])

    grid = _grid(data, _relevant(data, predict, heights.std(), needed))
    left_out = np.abs(weights / np.einsum("ij,ij->j", root, root))
    error = max(float(np.quantile(left_out, 0.7)), 1e-9 * float(heights.std()))
    errors = error * _relative_sd(log_axes.coordinates(grid.x, data) * scales, points, nugget)
    if log_axes.output:
        y = np.sign(data.y[0]) * np.exp(predict(grid.x))
        return Data(grid, y, 1 / (errors * np.abs(y)), resolution=1.0)
    return Data(grid, predict(grid.x), 1 / errors, resolution=1.0)


def _relative_sd(grid: Floats, points: Floats, nugget: float) -> Floats:
    """The predictive deviation at each grid point over that at a row, judged from some rows."""
    known = np.arange(len(points)) % (2 + len(points) // _TUNING_ROWS) == 0
    root = _inverse_root(points[known], nugget)

    def deviation(at: Floats) -> Floats:
        explained = np.sum((root @ _kernel(points[known], at)) ** 2, axis=0)
        return np.sqrt(np.maximum(1 - explained, 0) + nugget)

    return np.maximum(deviation(grid) / np.quantile(deviation(points), 0.7), 1)


def _relevant(
    data: Data, predict: Callable[[Floats], Floats], spread: float, needed: list[int]
) -> list[int]:
    """The inputs whose shuffling moves the process most."""
    x, effects = data.x[:, :200], {}
    for index in data.inputs:
        shuffled = x.copy()
        shuffled[index] = np.roll(x[index], 1)
        effects[index] = np.inf if index in needed else np.std(predict(shuffled) - predict(x))
    ranked = sorted(effects, key=lambda index: -effects[index])[: max(_LEVELS)]
    return sorted([ranked[0], *(i for i in ranked[1:] if effects[i] > _IRRELEVANT * spread)])


def _grid(data: Data, inputs: list[int]) -> Design:
    shares = np.linspace(_EDGE, 1 - _EDGE, _LEVELS[len(inputs)])
    axes = [
        np.unique(np.quantile(x, shares if index in inputs else 0.5, method="nearest"))
        for index, x in enumerate(data.x)
    ]
    x = np.ascontiguousarray(np.array(list(product(*axes))).T)
    return Design(x, tuple(index for index in inputs if len(axes[index]) > 1))


def _tuned(data: Data) -> tuple[LogAxes, Floats, float]:
    """The axes, inverse length scales and nugget under which the rows are likeliest."""
    one_signed = bool((data.y > 0).all() or (data.y < 0).all())
    positive = any(data.x[index].min() > 0 for index in data.inputs)
    start = np.append(np.full(len(data.inputs), -0.5 * np.log(len(data.inputs))), np.log(1e-4))
    bounds = [(-7.0, 3.5)] * len(data.inputs) + [(np.log(_SMALLEST_NUGGET), 2.0)]
    found = []
    for log_axes in map(LogAxes._make, product({False, positive}, {False, one_signed})):
        points, heights = log_axes.coordinates(data.x, data), log_axes.heights(data)
        given = points, heights - heights.mean()
        best = optimize.minimize(_objective, start, given, jac=True, bounds=bounds, **_OPTIMISER)
        found.append((best.fun + (heights.mean() if log_axes.output else 0), log_axes, best.x))
    _, log_axes, logs = min(found, key=lambda each: each[0])
    return log_axes, np.exp(logs[:-1]), float(np.exp(logs[-1]))


def _objective(logs: Floats, points: Floats, heights: Floats) -> tuple[float, Floats]:
    """Minus the log marginal likelihood of a row, at the best amplitude, and its gradient."""
    points, nugget = points * np.exp(logs[:-1]), np.exp(logs[-1])
    root = _inverse_root(points, nugget)
    whitened = root @ heights
    weights, variance = root.T @ whitened, max(float(np.mean(whitened**2)), 1e-300)
    pull = np.outer(weights, weights) / variance - root.T @ root
    weighted = pull * _kernel(points, points)
    by_scale = 2 * (weighted.sum(axis=1) @ points**2 - np.sum(points * (weighted @ points), axis=0))
    gradient = 0.5 * np.append(by_scale, -nugget * np.trace(pull)) / len(heights)
    return 0.5 * np.log(variance) - np.log(np.diag(root)).mean(), gradient


def _kernel(first: Floats, second: Floats) -> Floats:
    return np.exp(-0.5 * cdist(first, second, "sqeuclidean"))


def _inverse_root(points: Floats, nugget: float) -> Floats:
    """The inverse of the covariance matrix's Cholesky factor."""
    covariance = _kernel(points, points) + nugget * np.eye(len(points))
    lower = linalg.cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
    return linalg.lapack.dtrtri(lower, lower=1)[0]
