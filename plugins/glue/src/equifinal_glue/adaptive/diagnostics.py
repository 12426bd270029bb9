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
_TAIL, _FAR_TAIL = (0.05, 20), (0.005, 3)
"""Outer shares of the weight, and the fewest draws that each must be worth."""
_FAR_TAIL_FROM = 3000
"""The effective size at which equal weights would give the far tail five times that."""
_MOST_SPREAD_ERROR = 0.04
_FULL_BUDGET = 10_000
"""Of fewer runs, less is asked."""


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
    """Whether a few runs hold too much. A tail may have a bad shape, and yet hold little."""
    if k is not None and k > _HEAVIEST_TAIL and weights.max() > _HARMLESS_WEIGHT:
        yield (
            f"A few runs hold too much of the weight (Pareto k is {k:.2f}, and one run has "
            f'{weights.max():.0%}), so part of the region has hardly been sampled. Raise "runs".'
        )


def _tail_size(column: Floats, weights: Floats, share: float) -> float:
    """The effective size of the outer `share` of the weight, at the end where it is smaller."""
    ordered = weights[column.argsort()]
    ends = np.minimum([ordered.cumsum(), ordered[::-1].cumsum()], share)
    return float(share**2 / np.square(np.diff(ends, prepend=0)).sum(axis=1).max())


def _spread_error(column: Floats, weights: Floats) -> float:
    """The relative standard error of the weighted standard deviation."""
    parts = weights * (column - weights @ column) ** 2
    return float(np.linalg.norm(parts / (parts.sum() + 1e-300) - weights)) / 2


def marginal_problems(
    names: tuple[str, ...], points: Floats, weights: Floats, budget: int, far_tails: bool = True
) -> Iterator[str]:
    """Where the proposals stop short of a ridge's end, its last few runs stand for all beyond.

    So a tail rests on a few runs, however many the whole is worth.
    """
    points, weights = points[weights > 0], weights[weights > 0]
    asked = min(budget / _FULL_BUDGET, 1)
    tails = [(_TAIL[0], asked**2 * _TAIL[1])]
    tails += [_FAR_TAIL] * (far_tails and effective_size(weights) > _FAR_TAIL_FROM)
    for name, column in zip(names, points.T, strict=True):
        for share, least in tails:
            if (size := _tail_size(column, weights, share)) < least:
                yield (
                    f'The outer {100 * share:g}% of the weight in "{name}" is worth only '
                    f'{size:.1f} draws, so the region may go on beyond the runs. Raise "runs".'
                )
        # A prior may have no variance, so the spread is that of its probabilities or its probits.
        error = min(_spread_error(x, weights) for x in (column, scipy.special.ndtr(column)))
        if error * math.sqrt(asked) > _MOST_SPREAD_ERROR:
            yield (
                f'The spread of "{name}" rests on a few runs far out in its tail, and has an '
                f'error of {error:.0%} or more. Raise "runs".'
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
