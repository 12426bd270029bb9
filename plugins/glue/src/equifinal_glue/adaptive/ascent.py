"""Local ascent from many points at once, and the curvature where it ends.

Points are in probit space, so the prior's width, 1, is the scale of each coordinate.
"""

from collections.abc import Callable

import numpy as np

from equifinal import Bools, Floats

LogDensity = Callable[[Floats], Floats]
"""Of each row; -inf where there is none."""

_NUDGE = 1e-5
_STEP_LENGTHS = np.array([0.05, 0.3, 1, 2.5])
_NEWTON_LENGTHS = np.array([0, 0.5, 0.8, 1])
_LEAST_GAIN = 1e-3
_RESCALINGS = 3


def runs_a_step(dimension: int) -> int:
    return dimension + len(_STEP_LENGTHS)


def runs_for_curvature(dimension: int) -> int:
    return 2 * dimension * _RESCALINGS + dimension * (dimension - 1) // 2 + len(_NEWTON_LENGTHS)


def _at_offsets(log_density: LogDensity, points: Floats, offsets: Floats) -> Floats:
    around = points[:, None] + offsets
    return log_density(around.reshape(-1, points.shape[1])).reshape(around.shape[:2])


def ascend(
    log_density: LogDensity,
    points: Floats,
    heights: Floats,
    known: Callable[[Floats], Bools],
    runs: int,
) -> tuple[Floats, Floats]:
    """Where BFGS leads from each point, and how high. An ascent ends at a `known` place."""
    points, heights, (count, dimension) = points.copy(), heights.copy(), points.shape
    inverses = np.tile(np.eye(dimension), (count, 1, 1))
    moves, slopes, going = np.zeros_like(points), np.zeros_like(points), np.arange(count)
    fresh = np.ones(count, dtype=bool)
    for _ in range(10 + 2 * dimension):
        runs -= len(going) * runs_a_step(dimension)
        if runs < 0 or not len(going):
            break
        nudged = _at_offsets(log_density, points[going], _NUDGE * np.eye(dimension))
        rises = np.where(nudged > -np.inf, nudged - heights[going, None], 0)
        for row, slope in zip(going, rises / _NUDGE, strict=True):
            change = slopes[row] - slope
            if (curvature := moves[row] @ change) > 0:
                if fresh[row]:
                    inverses[row] *= curvature / (change @ change)
                turn = np.eye(dimension) - np.outer(moves[row], change) / curvature
                inverses[row] = turn @ inverses[row] @ turn.T
                inverses[row] += np.outer(moves[row], moves[row]) / curvature
                fresh[row] = False
            slopes[row] = slope
        steps = np.einsum("nij,nj->ni", inverses[going], slopes[going])
        steps /= np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1)
        offsets = _STEP_LENGTHS[:, None] * steps[:, None]
        tried = _at_offsets(log_density, points[going], offsets)
        gains = tried.max(axis=1) - heights[going]
        moves[going] = _STEP_LENGTHS[tried.argmax(axis=1), None] * steps
        going, gains = going[gains > _LEAST_GAIN], gains[gains > _LEAST_GAIN]
        points[going] += moves[going]
        heights[going] += gains
        going = going[~known(points[going])]
    return points, heights


def laplace(log_density: LogDensity, point: Floats, height: float) -> tuple[Floats, float, Floats]:
    """The centre, log-height and factor of the normal that matches the density about this point.

    The differences span about a standard deviation, so that a flat top or a kink has a width too.
    """

    def drops(offsets: Floats) -> Floats:
        heights = log_density(point + offsets)
        return np.where(heights > -np.inf, height - heights, np.nan)

    widths = np.full(len(point), 0.03)
    for _ in range(_RESCALINGS):
        spans, steps = widths, np.diag(widths)
        up, down = drops(np.r_[steps, -steps]).reshape(2, -1)
        # Beside a constraint, one side has to serve for both.
        both = np.nan_to_num(np.abs(np.fmax(up, down) + np.fmin(up, down)), nan=10)
        widths = np.minimum(spans / np.sqrt(both.clip(0.03, None)), 1)
    i, j = np.triu_indices(len(point), 1)
    hessian = np.diag(both)
    hessian[j, i] = np.nan_to_num(drops(steps[i] + steps[j]) - up[i] - up[j])
    curvatures, axes = np.linalg.eigh(hessian / np.outer(spans, spans))
    factor = axes / np.sqrt(np.abs(curvatures).clip(1, None))
    newton = factor @ factor.T @ (np.nan_to_num(down - up) / (2 * spans))
    centres = point + _NEWTON_LENGTHS[:, None] * newton
    heights = log_density(centres)
    return centres[heights.argmax()], float(heights.max()), factor
