"""Reparameterisations that bring the draws nearer to one normal distribution."""

import itertools
from typing import Protocol

import attrs
import numpy as np

from equifinal import Bools, Floats

_FEWEST_EFFECTS = 3
# In log-density a held-out point.
_WORTH_RESCALING = 0.1
_MOST_SCALES = 12
_CANDIDATES = 2
_ROUNDS = 6
_LEAST_GAIN = 0.01
_MOST_LOG_FACTOR = 30
# A power this small beside the largest is taken for noise.
_SLIGHT = 0.35

_FEWEST_DIMENSIONS = 9
_LEAST_SKEWNESS = 0.5
# In log-density a held-out point.
_WORTH_UNSKEWING = 0.02
_QUANTILES = 1000
_SHIFTS, _POWERS = (0.3, 0.6, 0.9, 1.2), (0.5, 0.7, 1.0)


class Stage(Protocol):
    """Both ways, the second array is the log-Jacobian of the old coordinates in the new."""

    def forward(self, points: Floats) -> tuple[Floats, Floats]: ...

    def backward(self, points: Floats) -> tuple[Floats, Floats]: ...


def with_column(points: Floats, column: int, values: Floats) -> Floats:
    points = points.copy()
    points[:, column] = values
    return points


def normal_fit(points: Floats, held_out: Floats, stage: Stage | None = None) -> float:
    """The mean log-density of `held_out`, up to a constant, if `stage` makes the points normal."""
    log_jacobian = np.zeros(1)
    if stage:
        points, (held_out, log_jacobian) = stage.forward(points)[0], stage.forward(held_out)
    precision, away = centred_and_precision(points)[1], held_out - points.mean(axis=0)
    squares = (away @ precision * away).sum(axis=1)
    fit = (np.linalg.slogdet(precision)[1] - squares.mean()) / 2 - log_jacobian.mean()
    return float(fit) if np.isfinite(fit) else -np.inf


def log_height(points: Floats) -> float:
    """The log-density at the centre of the points' normal, up to a constant."""
    return float(np.linalg.slogdet(centred_and_precision(points)[1])[1]) / 2


def centred_and_precision(points: Floats) -> tuple[Floats, Floats]:
    centred = points - points.mean(axis=0)
    return centred, solved(centred.T @ centred / len(points), np.eye(points.shape[1]))


def solved(products: Floats, right: Floats) -> Floats:
    """Normal equations, with just enough of a ridge that they are never singular."""
    products = np.nan_to_num(products)
    ridge = np.diag(1e-12 * products.diagonal() + 1e-300)
    return np.asarray(np.linalg.solve(products + ridge, right), float)


@attrs.frozen(eq=False)
class Rescaling:
    """Partial centring (Gorinova, Moore and Hoffman, 2020): each coordinate is multiplied by
    `exp(power * scale)`. The scale's own power is 0.

    Where data fix each `spread * effect`, the effects all curve with the spread, and no regression
    of one at a time shows it. Their products are nearly normal.
    """

    column: int
    centre: float
    powers: Floats

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        logs = self._log_factors(points)
        return points * np.exp(logs), -logs.sum(axis=1)

    def backward(self, points: Floats) -> tuple[Floats, Floats]:
        logs = self._log_factors(points)
        return points * np.exp(-logs), -logs.sum(axis=1)

    def _log_factors(self, points: Floats) -> Floats:
        logs = np.outer(points[:, self.column] - self.centre, self.powers)
        return logs.clip(-_MOST_LOG_FACTOR, _MOST_LOG_FACTOR)


def fit_rescalings(points: Floats, held_out: Floats, positive: Bools) -> list[Rescaling]:
    """Those that bring the points nearer to one normal, as judged on `held_out`.

    Only a `positive` parameter can be a scale, and only the others are scaled: a large effect
    follows its spread so closely that it would often be taken for it.
    """
    found: list[Rescaling] = []
    if np.sum(~positive) < _FEWEST_EFFECTS:
        return found
    unused = positive.copy()
    while unused.any() and len(found) < _MOST_SCALES:
        columns = np.flatnonzero(unused)[
            np.argsort(-_score_statistics(points)[unused])[:_CANDIDATES]
        ]
        candidates = [_fitted_rescaling(points, column, ~positive) for column in columns.tolist()]
        fits = [normal_fit(points, held_out, each) for each in candidates]
        if not max(fits) > normal_fit(points, held_out) + _WORTH_RESCALING:
            break
        found.append(best := candidates[fits.index(max(fits))])
        unused[best.column] = False
        points, held_out = best.forward(points)[0], best.forward(held_out)[0]
    return found


def _score_statistics(points: Floats) -> Floats:
    """For each coordinate as the scale, how steeply the fit would gain from the others' powers."""
    centred, precision = centred_and_precision(points)
    spreads = centred.std(axis=0)
    slopes = (centred @ precision * centred).T @ (centred / spreads) / len(points)
    np.fill_diagonal(slopes, 0)
    return (slopes**2 / (precision.diagonal() * spreads**2)[:, None]).sum(axis=0)


def _fitted_rescaling(points: Floats, column: int, effects: Bools) -> Rescaling:
    rescaling = Rescaling(column, points[:, column].mean(), np.zeros(points.shape[1]))
    rescaling = _improved(rescaling, points, effects)
    sizes = np.abs(rescaling.powers)
    scaled = sizes > _SLIGHT * sizes.max()
    return _improved(attrs.evolve(rescaling, powers=rescaling.powers * scaled), points, scaled)


def _improved(rescaling: Rescaling, points: Floats, free: Bools) -> Rescaling:
    """Newton's steps in the `free` powers, for as long as they bring a better fit."""
    moved = rescaling.forward(points)[0]
    fit = log_height(moved)
    for _ in range(_ROUNDS):
        step = np.zeros(len(free))
        step[free] = _newton_step(moved, points[:, [rescaling.column]] - rescaling.centre, free)
        for length in 1, 0.3, 0.1, 0.02:
            trial = attrs.evolve(rescaling, powers=rescaling.powers + length * step)
            moved = trial.forward(points)[0]
            if (gain := log_height(moved) - fit) > 0:
                rescaling, fit = trial, fit + gain
                break
        if not gain > _LEAST_GAIN:
            break
    return rescaling


def _newton_step(points: Floats, scale: Floats, free: Bools) -> Floats:
    """It lowers the log-determinant of the covariance, even where that curves downwards."""
    centred, precision = centred_and_precision(points)
    pulls, changes = centred @ precision, points[:, free] * scale
    linear = pulls.T @ changes / len(points)
    rest = changes - changes.mean(axis=0) - centred @ linear
    curvature = precision[np.ix_(free, free)] * (rest.T @ rest / len(points))
    curvature += np.diag((pulls[:, free] * changes * scale).mean(axis=0))
    curvature -= linear[free] * linear[free].T
    sizes, axes = np.linalg.eigh(np.nan_to_num(curvature))
    return -axes @ (linear[free].diagonal() @ axes / (np.abs(sizes) + scale.var()))


@attrs.frozen
class Unskewing:
    """The sinh-arcsinh map (Jones and Pewsey, 2009), which draws in one long tail: a coordinate
    becomes `sinh(power * asinh((x - centre) / width) - shift)`.

    In few dimensions the mixture grows a component for that tail. In many, no further one can be
    fitted well enough, and walkers stick there.
    """

    column: int
    centre: float
    width: float
    shift: float
    power: float

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        inner = np.arcsinh((points[:, self.column] - self.centre) / self.width)
        outer = self.power * inner - self.shift
        return with_column(points, self.column, np.sinh(outer)), self._log_jacobian(inner, outer)

    def backward(self, points: Floats) -> tuple[Floats, Floats]:
        outer = np.arcsinh(points[:, self.column])
        inner = (outer + self.shift) / self.power
        plain = self.centre + self.width * np.sinh(inner)
        return with_column(points, self.column, plain), self._log_jacobian(inner, outer)

    def _log_jacobian(self, inner: Floats, outer: Floats) -> Floats:
        return np.log(self.width) + _log_stretch(inner, outer, self.power)


def fit_unskewings(points: Floats, held_out: Floats) -> list[Unskewing]:
    """Those that bring the points nearer to one normal, as judged on `held_out`."""
    found: list[Unskewing] = []
    if points.shape[1] < _FEWEST_DIMENSIONS:
        return found
    scores = (points - points.mean(axis=0)) / points.std(axis=0)
    skewness = (scores * scores * scores).mean(axis=0)
    fit = normal_fit(points, held_out)
    for column in np.flatnonzero(np.abs(skewness) > _LEAST_SKEWNESS).tolist():
        unskewing = _fitted_unskewing(column, points[:, column], float(np.sign(skewness[column])))
        if (its_fit := normal_fit(points, held_out, unskewing)) > fit + _WORTH_UNSKEWING:
            found.append(unskewing)
            (points, _), (held_out, log_jacobian) = map(unskewing.forward, (points, held_out))
            fit = its_fit + log_jacobian.mean()
    return found


def _fitted_unskewing(column: int, values: Floats, side: float) -> Unskewing:
    """The best of a few shapes, judged on evenly spaced quantiles."""
    width, every = float(values.std()), max(len(values) // _QUANTILES, 1)
    centres = float(np.median(values)) - side * width * np.array([0, 0.5, 1])
    shapes = np.array([*itertools.product(centres, side * np.array(_SHIFTS), _POWERS)])
    centre, shift, power = shapes.T[..., None]
    inner = np.arcsinh((np.sort(values)[every // 2 :: every] - centre) / width)
    outer = power * inner - shift
    misfits = np.log(np.sinh(outer).std(axis=1)) + _log_stretch(inner, outer, power).mean(axis=1)
    centre, shift, power = shapes[misfits.argmin()].tolist()
    return Unskewing(column, centre, width, shift, power)


def _log_stretch(inner: Floats, outer: Floats, power: Floats | float) -> Floats:
    """The log-slope of the old coordinate, in widths, in the new."""
    return np.log(np.cosh(inner) / np.cosh(outer) / power)
