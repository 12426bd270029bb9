"""Covariances that assume no model of the errors: HC0 to HC3, clustered, and Newey-West.

All work in the orthonormal basis of the weighted terms, where the bread is the identity and
nothing is ill conditioned. Each returns the meat.
"""

import math
from typing import Any

import numpy as np

from equifinal import Floats, InputError, Ints

LEAST_FREE = 1e-10
EXPONENTS = {"HC2": 1, "HC3": 2}


def heteroscedastic(basis: Floats, residuals: Floats, variant: str) -> Floats:
    """White (1980); MacKinnon and White (1985). The residuals have a mean square of about 1."""
    rows, rank = basis.shape
    free = 1 - np.einsum("ij,ij->i", basis, basis)
    # The line passes through a row of leverage 1, whose residual so says nothing of its error.
    informative, exponent = free > LEAST_FREE, EXPONENTS.get(variant, 0)
    variances = np.divide(residuals**2, free**exponent, out=np.ones(rows), where=informative)
    if variant == "HC1":
        variances *= rows / (rows - rank)
    return basis.T @ (basis * variances[:, None])


def clustered(basis: Floats, residuals: Floats, groups: Ints, variant: str) -> tuple[Floats, int]:
    """Liang and Zeger (1986); "HC2" and "HC3" are those of Bell and McCaffrey (2002).

    Along a direction that one group alone determines, its residuals sum to 0 whatever its errors
    are. There they are taken as independent, and the count of such directions is returned too.
    """
    (rows, rank), sizes, exponent = basis.shape, np.bincount(groups), EXPONENTS.get(variant, 0)
    if len(sizes) < 2:
        raise InputError("clustered errors need two groups or more, and these rows have one.")
    scores: Any = np.column_stack([np.bincount(groups, term * residuals) for term in basis.T])
    if variant == "HC1":
        scores *= math.sqrt(len(sizes) / (len(sizes) - 1) * (rows - 1) / (rows - rank))
    leverage = np.bincount(groups, np.einsum("ij,ij->i", basis, basis))
    order, ends, lone = np.argsort(groups, kind="stable"), sizes.cumsum(), np.empty((0, rank))
    for group in np.flatnonzero((leverage > 1 - LEAST_FREE) | (exponent > 0)):
        own = basis[order[ends[group] - sizes[group] : ends[group]]]
        _, lengths, directions = np.linalg.svd(own, full_matrices=False)
        free = 1 - lengths**2
        factors = np.where(free > LEAST_FREE, free, 1) ** (-exponent / 2)
        scores[group] = (directions @ scores[group] * factors) @ directions
        lone = np.vstack([lone, directions[free <= LEAST_FREE]])
    return scores.T @ scores + lone.T @ lone, len(lone)


def newey_west(basis: Floats, residuals: Floats, steps: Floats, lags: int) -> Floats:
    """Newey and West (1987), for rows at the given `steps`, which may have gaps.

    Bartlett's weight for two rows is the time they spend together in a window that slides along
    the series. So the cost does not grow with `lags`.
    """
    scores = basis * residuals[:, None]
    events = np.concatenate([steps, steps + lags + 1])
    order = np.argsort(events, kind="stable")
    in_window = np.cumsum(np.concatenate([scores, -scores])[order], axis=0)[:-1]
    durations = np.diff(events[order]) / (lags + 1)
    return in_window.T @ (in_window * durations[:, None])


def automatic_lags(residuals: Floats) -> int:
    """The bandwidth that is best if the residuals are AR(1) (Andrews, 1991)."""
    rho = np.clip(residuals[1:] @ residuals[:-1] / (residuals @ residuals), -0.97, 0.97)
    roughness = (2 * rho / (1 - rho**2)) ** 2
    return min(math.ceil(1.1447 * (roughness * len(residuals)) ** (1 / 3)), len(residuals) // 2)


def matrix_root(meat: Floats) -> Floats:
    """A matrix `R` with `R @ R.T == meat`, which may be singular."""
    values, vectors = np.linalg.eigh(meat)
    return vectors * np.sqrt(np.maximum(values, 0))
