"""Unconstrained coordinates, in which every prior is centred on 0 and about 1 wide."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from scipy.special import expit, ndtr, ndtri

from equifinal import Floats, ParameterSpace, Prior

from .likelihoods.base import LOG_ROOT_TWO_PI

_SCORES = np.linspace(-2.5, 2.5, 51)
# A prior whose quantiles crowd this much more in one place than in another is evened out.
_UNEVEN = 15
# Beyond this normal score, probabilities have too few digits left to be inverted.
_LAST_SCORE = 5.0

_Axis: TypeAlias = "_Unconstrained | _Discrete"
"""Its `forward` gives the values, and the prior's log-density with the Jacobian."""


class Coordinates:
    """Points are `(runs, parameters)`, and any finite point is a set of values."""

    @np.errstate(all="ignore")
    def __init__(self, space: ParameterSpace) -> None:
        self._space = space
        dependent = np.array([bool(prior.parents) for prior in space.priors.values()])
        factors = space.factors(np.zeros((0, len(space.names))))
        self._axes = [None if dependent[at].any() else _axis_for(prior) for at, prior in factors]

    @np.errstate(all="ignore")
    def values(self, points: Floats) -> tuple[Floats, Floats]:
        """The parameter values, and the log of the prior's density in these coordinates."""
        values, terms = self.terms(points)
        log_prior = terms.sum(axis=1)
        possible = np.isfinite(log_prior) & self._space.allowed(values)
        return values, np.where(possible, log_prior, -np.inf)

    @np.errstate(all="ignore")
    def terms(self, points: Floats) -> tuple[Floats, Floats]:
        """The values, and each one's term of that log-density, whatever the constraints."""
        values, terms = np.empty(points.shape, order="F"), np.empty(points.shape, order="F")
        for columns, axis in self._axes_given(values):
            values[:, columns], terms[:, columns] = axis.forward(points[:, columns])
        return values, terms

    @np.errstate(all="ignore")
    def points(self, values: Floats) -> Floats:
        points = np.empty(values.shape)
        for columns, axis in self._axes_given(values):
            points[:, columns] = axis.backward(values[:, columns])
        return np.nan_to_num(points, posinf=_LAST_SCORE, neginf=-_LAST_SCORE)

    def _axes_given(self, values: Floats) -> Iterator[tuple[int | slice, _Axis]]:
        """A prior that names parameters is non-centred: its axis follows their values."""
        for (columns, prior), axis in zip(self._space.factors(values), self._axes, strict=True):
            yield columns, axis or (_Discrete if prior.discrete else _NormalScores)(prior)


def _axis_for(prior: Prior) -> _Axis:
    if prior.discrete:
        return _Discrete(prior)
    spacing = np.diff(_Unconstrained(prior).backward(prior.quantile(ndtr(_SCORES))))
    if not spacing.max() < _UNEVEN * spacing.min():
        return _NormalScores(prior)
    return _Unconstrained.through(prior, -1.0, 1.0)


class _Unconstrained:
    """A logit between two bounds, a logarithm from one, and otherwise the value itself.

    It keeps straight ridges nearly straight, and reaches a posterior however far from the prior.
    """

    def __init__(self, prior: Prior, origin: Any = 0.0, unit: Any = 1.0) -> None:
        self._prior, self._origin, self._unit = prior, origin, unit
        self._low, self._high = prior.low, prior.high
        self._has_low, self._has_high = (not np.isinf(end).any() for end in (prior.low, prior.high))

    @classmethod
    def through(cls, prior: Prior, first: float, second: float) -> "_Unconstrained":
        """The one that meets the prior's quantiles at these two normal scores."""
        start, end = (cls(prior).backward(prior.quantile(ndtr(z))) for z in (first, second))
        unit = (end - start) / (second - first)
        return cls(prior, start - unit * first, unit)

    def forward(self, z: Floats) -> tuple[Floats, Floats]:
        t, low, high = self._origin + self._unit * z, self._low, self._high
        if self._has_low and self._has_high:
            to_nearer = expit(-np.abs(t))
            values = np.where(
                t < 0, low + (high - low) * to_nearer, high - (high - low) * to_nearer
            )
            log_slope = np.log((high - low) * to_nearer * (1 - to_nearer))
        elif self._has_low:
            values, log_slope = low + np.exp(t), t
        elif self._has_high:
            values, log_slope = high - np.exp(-t), -t
        else:
            values, log_slope = t, np.zeros_like(t)
        return values, self._prior.log_density(values) + log_slope + np.log(self._unit)

    def backward(self, values: Floats) -> Floats:
        nothing = np.zeros_like(values)
        above = np.log(values - self._low) if self._has_low else nothing
        below = np.log(self._high - values) if self._has_high else nothing
        t = above - below if self._has_low or self._has_high else values
        return (t - self._origin) / self._unit


class _Discrete:
    """The quantile at a normal score, so that each discrete value owns a stretch of the line."""

    def __init__(self, prior: Prior) -> None:
        self._prior = prior

    def forward(self, z: Floats) -> tuple[Floats, Floats]:
        return self._prior.quantile(ndtr(z)), -0.5 * z * z - LOG_ROOT_TWO_PI

    def backward(self, values: Floats) -> Floats:
        return ndtri((self._prior.cdf(np.nextafter(values, -np.inf)) + self._prior.cdf(values)) / 2)


class _NormalScores(_Discrete):
    """Normal scores close a mixture's gaps and draw in heavy tails. The far ends are stretched."""

    def forward(self, z: Floats) -> tuple[Floats, Floats]:
        values, log_density = super().forward(z.clip(-_LAST_SCORE, _LAST_SCORE))
        for last, near in (-_LAST_SCORE, 0.1 - _LAST_SCORE), (_LAST_SCORE, _LAST_SCORE - 0.1):
            if (beyond := z / last > 1).any():
                far, far_density = _Unconstrained.through(self._prior, last, near).forward(z)
                values[beyond], log_density[beyond] = far[beyond], far_density[beyond]
        return values, log_density
