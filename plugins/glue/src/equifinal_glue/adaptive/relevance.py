"""Which parameters the weighted draws say anything about. The rest keep their priors.

Each test is a chi-squared test of "this one is a standard normal, whatever the others are".
A wrong answer costs efficiency alone.
"""

import numpy as np
from scipy.special import chdtri, ndtr

from equifinal import Bools, Floats, Ints, effective_size

_FALSE_ALARMS = 0.01
_FREQUENCIES = np.pi * np.arange(1, 5, dtype=np.float32)


def relevant_columns(points: Floats, weights: Floats) -> Ints:
    """`weights` sum to 1."""
    size, level = effective_size(weights), _FALSE_ALARMS / points.shape[1]
    tests = (_moved, _linearly_tied, _paired)
    return np.flatnonzero(np.any([test(points, weights, size, level) for test in tests], axis=0))


def _cosines(shares: Floats) -> Floats:
    """Functions that are orthonormal, with mean 0, for a uniform share.

    Single precision is enough for a test, and its cosines are many times faster.
    """
    return np.cos(shares[..., None].astype(np.float32) * _FREQUENCIES) * 2**0.5


def _moved(points: Floats, weights: Floats, size: float, level: float) -> Bools:
    """Its own distribution is not the prior."""
    means = np.tensordot(weights.astype(np.float32), _cosines(ndtr(points)), 1)
    return size * (means**2).sum(axis=1) > chdtri(len(_FREQUENCIES), level)


def _linearly_tied(points: Floats, weights: Floats, size: float, level: float) -> Bools:
    """Given the others it is narrower than its prior, as when only a sum of many matters."""
    dimension = points.shape[1]
    centred = points - weights @ points
    covariance = (centred.T * weights) @ centred + 1e-12 * np.eye(dimension)
    left = 1 / np.linalg.inv(covariance).diagonal()
    deviance = weights @ points**2 - 1 - np.log(left)
    return (size - dimension) * deviance > chdtri(dimension + 1, level)


def _paired(points: Floats, weights: Floats, size: float, level: float) -> Bools:
    """It depends on one other in any smooth way, as along a curved ridge."""
    order, ranks = points.argsort(axis=0), np.empty_like(points)
    np.put_along_axis(ranks, order, weights[order].cumsum(axis=0) - weights[order] / 2, axis=0)
    cosines, dimension = _cosines(ranks).reshape(len(points), -1), points.shape[1]
    cosines *= np.sqrt(weights, dtype=np.float32)[:, None]
    products = (cosines.T @ cosines).reshape(dimension, len(_FREQUENCIES), dimension, -1)
    statistics = size * (products**2).sum(axis=(1, 3))
    np.fill_diagonal(statistics, 0)
    return statistics.max(axis=1) > chdtri(len(_FREQUENCIES) ** 2, level / dimension)
