"""Autocorrelated errors: what they may be, given the residuals, and what that does to the line.

The errors are an AR(1) process, perhaps plus independent noise, which makes them ARMA(1, 1).
Residuals understate persistence, since the line absorbs some of it; the restricted likelihood
(Patterson and Thompson, 1971) allows for that. Intervals from the best estimate alone would still
be too narrow, so they are pooled over the posterior.

`basis` is the orthonormal basis of the weighted terms, and `root` maps it to coefficients.
"""

import itertools
import math

import attrs
import numpy as np

from equifinal import Floats

from .sandwich import matrix_root
from .serial_kernels import fading_past, whiten
from .times import Gaps
from .uncertainty import Scenario

SCENARIOS = 32
# The grid runs over (angle, reach). persistence = sin(angle) is finest near 1, where it matters
# most; its prior is uniform. share = min(reach, 1) gives pure AR(1) half of the prior.
ANGLES = (-math.pi / 2, math.pi / 2)
REACHES = (0.2, 1.8)
ANGLE_CELLS, REACH_CELLS = 32, 8
MOST_ZOOMS = 10
# Each term takes about one row's worth from the residuals. In a series so long that it would pass
# this many cells, only the first terms (the constant, and usually the trend) are allowed for.
MOST_CELLS = 500_000


@attrs.frozen
class Process:
    """An error process, with the variance that suits it, and its probability."""

    persistence: float
    share: float
    variance: float
    probability: float


def allow_for_autocorrelation(
    basis: Floats, residuals: Floats, gaps: Gaps, root: Floats
) -> list[Scenario]:
    """The covariance of the ordinary least-squares line under each likely process."""
    scenarios = []
    for process in likely_processes(basis, residuals, gaps, REACHES):
        lagged = basis.T @ fading_past(basis, gaps.carry(process.persistence))
        meat = np.eye(len(lagged)) + process.share * (lagged + lagged.T)
        # The likelihood judges the variance by the changes from row to row, which for errors that
        # are smoother than AR(1) is far too little. It must also account for the residuals' size.
        variance = max(process.variance, residuals @ residuals / (len(basis) - meat.trace()))
        process = attrs.evolve(process, variance=variance)
        scenarios.append(_scenario(root @ matrix_root(variance * meat), process))
    return scenarios


def fit_ar1(
    basis: Floats, residuals: Floats, gaps: Gaps, root: Floats
) -> tuple[Floats, list[Scenario]]:
    """Generalised least squares: how far the coefficients move, and their covariance."""
    processes = likely_processes(basis, residuals, gaps, (1.0, 1.0))
    columns = np.column_stack([basis, residuals])
    covariances, shifts = [], []
    for process in processes:
        white, _ = whiten(columns, gaps.carry(process.persistence), 1.0)
        products = white.T @ white
        inverse = np.linalg.inv(products[:-1, :-1])
        covariances.append(process.variance * inverse)
        shifts.append(inverse @ products[:-1, -1])
    shift = np.average(shifts, axis=0, weights=[process.probability for process in processes])
    return root @ shift, [
        _scenario(root @ matrix_root(covariance + np.outer(own - shift, own - shift)), process)
        for process, covariance, own in zip(processes, covariances, shifts, strict=True)
    ]


def _scenario(root: Floats, process: Process) -> Scenario:
    return Scenario(root, process.probability, process.variance, process.persistence)


def likely_processes(
    basis: Floats, residuals: Floats, gaps: Gaps, reaches: tuple[float, float]
) -> list[Process]:
    """An even sample of the posterior, from a grid that closes in until it resolves it."""
    rows, rank = basis.shape
    columns = np.column_stack([basis[:, : max(2, MOST_CELLS // rows)], residuals])
    box = limits = np.array([ANGLES, reaches])
    for _ in range(MOST_ZOOMS):
        cells = _grid(box)
        points = [(math.sin(angle), min(reach, 1.0)) for angle, reach in cells.tolist()]
        fits = {at: _restricted_fit(columns, gaps, *at, rows - rank) for at in set(points)}
        log_likelihoods = np.array([fits[point][0] for point in points])
        posterior = np.exp(log_likelihoods - log_likelihoods.max()) * np.cos(cells[:, 0])
        posterior /= posterior.sum()
        closer = _closer(box, cells, posterior).clip(limits[:, :1], limits[:, 1:])
        if (np.abs(closer - box) <= np.diff(box) / 4).all():
            break
        box = closer
    picks = np.searchsorted(np.cumsum(posterior), (np.arange(SCENARIOS) + 0.5) / SCENARIOS)
    return [
        Process(point[0], point[1], fits[point][1], len(list(repeats)) / SCENARIOS)
        for point, repeats in itertools.groupby(points[pick] for pick in picks)
    ]


def _grid(box: Floats) -> Floats:
    """The centres of the cells."""
    axes = [
        low + (high - low) * (np.arange(count) + 0.5) / count
        for (low, high), count in zip(box, (ANGLE_CELLS, REACH_CELLS), strict=True)
    ]
    return np.column_stack([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")])


def _closer(box: Floats, cells: Floats, posterior: Floats) -> Floats:
    """A box about the posterior. It shrinks by at most 3, so that it can follow a ridge."""
    centre = posterior @ cells
    spread = np.sqrt(posterior @ (cells - centre) ** 2)
    half = np.maximum(4 * spread, np.diff(box)[:, 0] / 6)
    return np.column_stack([centre - half, centre + half])


def _restricted_fit(
    columns: Floats, gaps: Gaps, persistence: float, share: float, dof: int
) -> tuple[float, float]:
    """The restricted log-likelihood of a process, and its variance. The residuals come last."""
    white, log_determinant = whiten(columns, gaps.carry(persistence), share)
    lengths = np.linalg.cholesky(white.T @ white).diagonal()
    log_likelihood = -log_determinant / 2 - np.log(lengths[:-1]).sum() - dof * math.log(lengths[-1])
    return log_likelihood, lengths[-1] ** 2 / dof
