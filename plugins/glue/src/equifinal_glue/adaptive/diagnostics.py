"""Diagnostics of importance weights: their tail, and the drift of the evidence."""

import math
from collections.abc import Iterator
from typing import Self

import attrs
import numpy as np
import scipy

from equifinal import Floats, effective_size, normalised

_HEAVIEST_TAIL = 0.7
_HARMLESS_WEIGHT = 0.02
_STANDARD_ERRORS = 4
_HARMLESS_DRIFT = 0.1
_FARTHEST_PROBIT = 7.5


@attrs.frozen
class Evidence:
    """The prior mean of likelihood x accepted."""

    log: float
    error: float
    """The standard error of the log."""

    @classmethod
    def of(cls, log_weights: Floats) -> Self:
        count, size = len(log_weights), effective_size(normalised(log_weights))
        error = math.sqrt(max(1 / size - 1 / count, 0))
        return cls(float(scipy.special.logsumexp(log_weights)) - math.log(count), error)


@np.errstate(all="ignore")
def pareto_tail(excesses: Floats) -> tuple[Floats, Floats]:
    """The shape k and the scale of a generalised Pareto distribution (Zhang and Stephens, 2009).

    Each row holds the largest weights' excesses over the next one, in rising order.
    """
    n = excesses.shape[1]
    points = 30 + math.isqrt(n)
    spacing = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    grid = 1 / excesses[:, -1] + spacing[:, None] / (3 * excesses[:, int(n / 4 + 0.5) - 1])

    def shape_at(theta: Floats) -> Floats:
        return np.log1p(-theta[:, None] * excesses).mean(axis=1)

    shapes = np.array([shape_at(theta) for theta in grid])
    profile = n * (np.log(-grid / shapes) - shapes - 1)
    weights = np.exp(profile - profile.max(axis=0))
    theta = (weights * grid).sum(axis=0) / weights.sum(axis=0)
    k = shape_at(theta)
    return k, -k / theta


def pareto_k(weights: Floats) -> float | None:
    """The shape of the weights' upper tail (Vehtari et al., 2024), or None if they have none."""
    weights = np.sort(weights[weights > 0])
    length = int(min(len(weights) / 5, 3 * math.sqrt(len(weights))))
    tail = weights[len(weights) - length :] - weights[-length - 1]
    tail = tail[tail > 1e-9 * weights[-1]] / weights[-1]
    if len(tail) < 5:
        return None
    k = float(pareto_tail(tail[None])[0][0])
    return k if math.isfinite(k) else None


def tail_problems(weights: Floats, k: float | None) -> Iterator[str]:
    # A tail may have a bad shape and yet hold next to nothing.
    if k is not None and k > _HEAVIEST_TAIL and weights.max() > _HARMLESS_WEIGHT:
        yield (
            f"A few runs hold too much of the weight (Pareto k is {k:.2f}, and one run has "
            f'{weights.max():.0%}), so part of the region has hardly been sampled. Raise "runs".'
        )


def drift_problems(before: Evidence, after: Evidence) -> Iterator[str]:
    drift = after.log - before.log
    if abs(drift) > max(_STANDARD_ERRORS * before.error, _HARMLESS_DRIFT):
        yield (
            f"The last round moved the log of the evidence by {drift:+.2f}, far more than its "
            f"error of {before.error:.2g}: a region was found late, and there may be others. "
            'Raise "runs".'
        )


def range_problems(names: tuple[str, ...], points: Floats, weights: Floats) -> Iterator[str]:
    """Next to 1 a cumulative probability runs out of digits, and next to 0 it is cut off."""
    beyond = weights @ ((points > _FARTHEST_PROBIT) | (points < -20))
    for name in np.array(names)[beyond > 0.01]:
        yield (
            f'The weight lies so far out in the prior of "{name}" that it cannot be sampled. '
            "Widen that prior."
        )
