"""Covariances that assume no model of the errors: HC0 to HC3, clustered, and Newey-West.

All work in the orthonormal basis of the weighted terms, where the bread is the identity and
nothing is ill conditioned. Each returns the meat.
"""

import math

import numpy as np

from equifinal import Floats, InputError, Ints

FULL_LEVERAGE = 1 - 1e-10


def heteroscedastic(basis: Floats, residuals: Floats, variant: str) -> Floats:
    """White (1980); MacKinnon and White (1985). The residuals have a mean square of about 1."""
    rows, rank = basis.shape
    free = 1 - np.einsum("ij,ij->i", basis, basis)
    # The line passes through a row of leverage 1, whose residual so says nothing of its error.
    informative = free > 1 - FULL_LEVERAGE
    exponent = {"HC2": 1, "HC3": 2}.get(variant, 0)
    variances = np.divide(residuals**2, free**exponent, out=np.ones(rows), where=informative)
    if variant == "HC1":
        variances *= rows / (rows - rank)
    return basis.T @ (basis * variances[:, None])


def clustered(basis: Floats, residuals: Floats, groups: Ints) -> tuple[Floats, int]:
    """Liang and Zeger (1986), times G / (G - 1) * (n - 1) / (n - k).

    Along a direction that one group alone determines, its residuals sum to 0 whatever its errors
    are. There they are taken as independent, and the count of such directions is returned too.
    """
    (rows, rank), count = basis.shape, groups.max() + 1
    if count < 2:
        raise InputError("clustered errors need two groups or more, and these rows have one.")
    scores = np.array([np.bincount(groups, term * residuals) for term in basis.T])
    meat, lone = scores @ scores.T * count / (count - 1) * (rows - 1) / (rows - rank), 0
    leverage = np.bincount(groups, np.einsum("ij,ij->i", basis, basis))
    for group in np.flatnonzero(leverage > FULL_LEVERAGE):
        _, sizes, directions = np.linalg.svd(basis[groups == group], full_matrices=False)
        own = directions[sizes**2 > FULL_LEVERAGE]
        meat, lone = meat + own.T @ own, lone + len(own)
    return meat, lone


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
