"""Weights from their logarithms, and how many draws they are worth."""

import math

import numpy as np

from .._arrays import Floats, Ints


def normalised(log_weights: Floats) -> Floats:
    """Weights that sum to 1, or all 0 if there is none."""
    if (largest := log_weights.max(initial=-np.inf)) == -np.inf:
        return np.zeros(len(log_weights))
    weights = np.exp(log_weights - largest)
    return weights / weights.sum()


def shares_and_log_total(log_terms: Floats) -> tuple[Floats, Floats]:
    """Each term's share of its column, and the log of each column's sum."""
    largest = log_terms.max(axis=0)
    # The floor keeps clear of subnormal numbers, which are many times slower.
    terms = np.exp(np.maximum(log_terms - largest, -100))
    total = terms.sum(axis=0)
    return terms / total, largest + np.log(total)


def effective_size(weights: Floats) -> float:
    """How many equal, independent draws these weights are worth (Kish, 1965)."""
    return float(weights.sum() ** 2 / np.sum(weights**2)) if weights.any() else 0.0


def resampled(weights: Floats, count: int, offsets: Floats | float = 0.5) -> Ints:
    """The positions of `count` draws of equal weight, in order, with repeats.

    Each is picked from its own equal share of the total, at an offset from 0 to 1 within it. One
    offset for all is systematic resampling, and one for each is stratified.
    """
    reached = np.cumsum(weights)
    return reached[:-1].searchsorted((np.arange(count) + offsets) / count * reached[-1])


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
