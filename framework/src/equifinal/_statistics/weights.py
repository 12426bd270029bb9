"""Weights from their logarithms, and how many draws they are worth."""

import math

import numpy as np

from .._arrays import Floats


def shares_and_log_total(log_terms: Floats) -> tuple[Floats, Floats]:
    """Each term's share of its column, and the log of each column's sum."""
    largest = log_terms.max(axis=0)
    # The floor keeps clear of subnormal numbers, which are many times slower.
    terms = np.exp(np.maximum(log_terms - largest, -100))
    total = terms.sum(axis=0)
    return terms / total, largest + np.log(total)


@np.errstate(all="ignore")
def pareto_tail(excesses: Floats) -> tuple[Floats, Floats]:
    """The shape k and the scale of a generalised Pareto law (Zhang and Stephens, 2009).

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
