"""What autocorrelated errors do to the line.

The errors are an AR(1) process with the coefficient `rho` and a `share` of their variance, plus
independent noise. So two errors `d` steps apart have the correlation `share * rho**d`. A row's
*decay* is `rho**d` for the steps since the row before it, and 0 for the first row.

Residuals understate `rho`, since the line absorbs some of it; the restricted likelihood (Patterson
and Thompson, 1971) allows for that. Intervals from the likeliest process alone would be too narrow,
so they are pooled over the posterior. The prior of `rho` is uniform. That of the share gives half
to 1, and is uniform below. In a long series the posterior is a thin, curved ridge, which one grid
over both would lose. So each share gets its own grid, and shares are added about the likeliest.

`basis` is the orthonormal basis of the weighted terms, and `root` maps it to coefficients.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np
from scipy import special

from equifinal import Floats, Ints, resampled
from equifinal_kernels import kernel, part

from .line import Scenario
from .sandwich import matrix_root
from .times import TimeSteps

BLOCK_CELLS = 65_536
FIRST_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
# A grid is even in arcsin(rho), and so finest near 1, where that matters most.
ANGLES, CELLS = (-math.pi / 2, math.pi / 2), 32
MOST_ZOOMS, MOST_HALVINGS = 6, 24
# So many processes stand for a posterior that leaves the variances this uncertain, or more.
# Fewer do for a narrower one: leaving out a spread of 2% narrows an interval by 0.02%.
PROCESSES, FULL_SPREAD = 32, 0.1
# Each term takes about one row's worth from the residuals. In a series so long that it would pass
# this many cells, only the first terms (the constant, and usually the trend) are allowed for.
MOST_CELLS = 500_000

Likelihood: TypeAlias = Callable[[Floats, float], tuple[Floats, Floats]]
ROWS = 8  # taken together, so that each product is loaded and stored once for them all


@attrs.frozen
class Process:
    """An error process, with the variance that suits it, and its probability."""

    rho: float
    share: float
    variance: float
    probability: float


@attrs.frozen
class _Slice:
    """The posterior of `rho`, given a share."""

    share: float
    rhos: Floats
    variances: Floats
    posterior: Floats
    log_evidence: float
    angles: tuple[float, float]
    """The range that holds it."""


def allow_for_autocorrelation(
    basis: Floats, residuals: Floats, spacing: TimeSteps, root: Floats
) -> list[Scenario]:
    """The covariance of the ordinary least-squares line under each likely process."""
    scenarios = []
    for process in _likely_processes(basis, residuals, spacing, noisy=True):
        lagged = _lagged_products(basis, spacing.decay(process.rho))
        meat = np.eye(len(lagged)) + process.share * (lagged + lagged.T)
        # The likelihood judges the variance by the changes from row to row, which for errors that
        # are smoother than AR(1) is far too little. It must also account for the residuals' size.
        variance = max(process.variance, residuals @ residuals / (len(basis) - meat.trace()))
        own = root @ matrix_root(variance * meat)
        scenarios.append(Scenario(own, process.probability, variance, process.rho))
    return scenarios


def _lagged_products(basis: Floats, decay: Floats) -> Floats:
    """The sum over pairs of rows, the later first, of their outer product times their decay."""
    rank = basis.shape[1]
    total, so_far, step = np.zeros((rank, rank)), np.zeros(rank), max(BLOCK_CELLS // rank, rank)
    for start in range(0, len(basis), step):
        block = basis[start : start + step]
        total += block.T @ decayed_sums(block, decay[start : start + step], so_far)
    return total


def fit_ar1(
    basis: Floats, residuals: Floats, spacing: TimeSteps, root: Floats
) -> tuple[Floats, list[Scenario]]:
    """Generalised least squares: how far the coefficients move, and their covariance."""
    processes = _likely_processes(basis, residuals, spacing, noisy=False)
    rhos = np.array([process.rho for process in processes])
    cross_products, _ = _whitened(np.column_stack([basis, residuals]), spacing, rhos, 1.0)
    covariances, shifts = [], []
    for process, products in zip(processes, cross_products, strict=True):
        inverse = np.linalg.inv(products[:-1, :-1])
        covariances.append(process.variance * inverse)
        shifts.append(inverse @ products[:-1, -1])
    shift = np.average(shifts, axis=0, weights=[process.probability for process in processes])
    scenarios = []
    for each, covariance, own in zip(processes, covariances, shifts, strict=True):
        own_root = root @ matrix_root(covariance + np.outer(own - shift, own - shift))
        scenarios.append(Scenario(own_root, each.probability, each.variance, each.rho))
    return root @ shift, scenarios


def _likely_processes(
    basis: Floats, residuals: Floats, spacing: TimeSteps, noisy: bool
) -> list[Process]:
    """An even sample of the posterior. Unless the errors may be `noisy`, the share is 1."""
    rows, rank = basis.shape
    columns = np.column_stack([basis[:, : max(2, MOST_CELLS // rows)], residuals])
    likelihood = functools.partial(_restricted_fit, columns, spacing, rows - rank)
    if not noisy:
        return _sample([_slice(likelihood, 1.0, ANGLES)], np.ones(1))
    slices = _slices(likelihood)
    widths = np.diff([each.share for each in slices])
    prior = np.convolve(widths, [0.5, 0.5]) / widths.sum()
    prior[-1] += 1
    return _sample(slices, special.softmax(np.log(prior) + [each.log_evidence for each in slices]))


def _whitened(
    columns: Floats, spacing: TimeSteps, rhos: Floats, share: float
) -> tuple[Floats, Floats]:
    """For each rho, the columns' cross products and the log determinant."""
    columns, decays = np.ascontiguousarray(columns), spacing.decays(rhos)
    lower, log_determinant = innovation_products(columns, decays, spacing.which, share)
    return lower.T + np.triu(lower.T, 1).transpose(0, 2, 1), log_determinant


def _slices(likelihood: Likelihood) -> list[_Slice]:
    """Halve the gaps beside the likeliest share, until the two next to it are nearly as likely."""
    slices = [_slice(likelihood, share, ANGLES) for share in FIRST_SHARES]
    for _ in range(MOST_HALVINGS):
        evidence = [each.log_evidence for each in slices]
        best = int(np.argmax(evidence))
        first = min(max(best - 1, 0), len(slices) - 3)
        if min(evidence[first : first + 3]) > evidence[best] - 1:
            break
        for low, high in itertools.pairwise(slices[max(best - 1, 0) : best + 2]):
            ends = low.angles + high.angles
            slices.append(_slice(likelihood, (low.share + high.share) / 2, (min(ends), max(ends))))
        slices.sort(key=lambda each: each.share)
    return slices


def _slice(likelihood: Likelihood, share: float, angles: tuple[float, float]) -> _Slice:
    """A grid closes in until its cells are no wider than the posterior's standard deviation."""
    for _ in range(MOST_ZOOMS):
        cell = (angles[1] - angles[0]) / CELLS
        grid = angles[0] + cell * (np.arange(CELLS) + 0.5)
        log_likelihoods, variances = likelihood(np.sin(grid), share)
        masses = np.exp(log_likelihoods - log_likelihoods.max()) * np.cos(grid) * cell
        posterior = masses / masses.sum()
        centre = posterior @ grid
        spread = math.sqrt(posterior @ (grid - centre) ** 2)
        half = max(6 * spread, 2 * cell)
        angles = max(centre - half, ANGLES[0]), min(centre + half, ANGLES[1])
        if spread >= cell:
            break
    log_evidence = log_likelihoods.max() + math.log(masses.sum())
    return _Slice(share, np.sin(grid), variances, posterior, log_evidence, angles)


def _restricted_fit(
    columns: Floats, spacing: TimeSteps, dof: int, rhos: Floats, share: float
) -> tuple[Floats, Floats]:
    """Each process's restricted log-likelihood, and its variance. The residuals come last."""
    products, log_determinant = _whitened(columns, spacing, rhos, share)
    lengths = np.linalg.cholesky(products).diagonal(axis1=1, axis2=2)
    of_terms, of_residuals = lengths[:, :-1], lengths[:, -1]
    cost = log_determinant / 2 + np.log(of_terms).sum(axis=1) + dof * np.log(of_residuals)
    return -cost, of_residuals**2 / dof


def _sample(slices: list[_Slice], probabilities: Floats) -> list[Process]:
    """The spread is that of the log variance, or of the spectrum at its lowest or top frequency."""
    cells = np.hstack([[x.rhos, np.full(CELLS, x.share), x.variances] for x in slices])
    posterior = np.hstack([x.posterior * p for x, p in zip(slices, probabilities, strict=True)])
    rhos, shares, variances = cells
    cosines = np.outer([0, 1, -1], rhos)
    spectra = np.log(variances * (1 + 2 * shares * cosines / (1 - cosines)))
    spread = np.sqrt((spectra - (spectra @ posterior)[:, None]) ** 2 @ posterior).max()
    count = max(1, math.ceil(PROCESSES * np.fmin(spread / FULL_SPREAD, 1) ** 2))
    order = np.argsort(spectra[1], kind="stable")
    picks = order[resampled(posterior[order], count)]
    return [
        Process(rho, share, variance, len(list(repeats)) / count)
        for (rho, share, variance), repeats in itertools.groupby(cells.T[picks].tolist())
    ]


@kernel(fastmath={"contract"})
def innovation_products(
    columns: Floats, decays: Floats, which: Ints, share: float
) -> tuple[Floats, Floats]:
    """`columns.T @ inv(R) @ columns` and `log det R`, for each process's correlations `R`.

    This is Kalman's filter; for a `share` of 1, the Prais-Winsten transform. It is serial in time,
    so it is vectorised over the processes. A row's decays are `decays[which[row]]`.
    The products are `(columns, columns, processes)`, on and below the diagonal.
    """
    size, lanes = columns.shape[1], decays.shape[1]
    products, log_determinant = np.zeros((size, size, lanes)), np.zeros(lanes)
    state, state_var, determinant = np.zeros((size, lanes)), np.zeros(lanes), np.ones(lanes)
    innovations, precisions = np.zeros((size, ROWS, lanes)), np.zeros((ROWS, lanes))
    gains, weighted = np.zeros(lanes), np.zeros((ROWS, lanes))
    for start in range(0, len(columns), ROWS):
        count = min(ROWS, len(columns) - start)
        precisions[count:] = 0.0
        for row in range(count):
            gap = which[start + row]
            for lane in range(lanes):
                kept = decays[gap, lane] ** 2
                before = kept * state_var[lane] + share * (1 - kept)
                variance = before + (1 - share)
                precisions[row, lane] = precision = 1 / variance
                gains[lane] = before * precision
                state_var[lane] = before * precision * (1 - share)
                determinant[lane] *= variance
            for i in range(size):
                value = columns[start + row, i]
                for lane in range(lanes):
                    expected = decays[gap, lane] * state[i, lane]
                    innovations[i, row, lane] = value - expected
                    state[i, lane] = expected + gains[lane] * (value - expected)
        _add_products(products, innovations, precisions, weighted)
        for lane in range(lanes):  # Logarithms are slow, so they wait until underflow is near.
            if determinant[lane] < 1e-100 or start + ROWS >= len(columns):
                log_determinant[lane] += math.log(determinant[lane])
                determinant[lane] = 1.0
    return products, log_determinant


@part(fastmath={"contract"}, forceinline=True)
def _add_products(products: Floats, values: Floats, weights: Floats, weighted: Floats) -> None:
    lanes = weights.shape[1]
    for i in range(len(values)):
        for row in range(ROWS):
            for lane in range(lanes):
                weighted[row, lane] = weights[row, lane] * values[i, row, lane]
        for j in range(i + 1):
            for lane in range(lanes):
                total = products[i, j, lane]
                for row in range(ROWS):
                    total += weighted[row, lane] * values[j, row, lane]
                products[i, j, lane] = total


@kernel()
def decayed_sums(columns: Floats, decay: Floats, so_far: Floats) -> Floats:
    """For each row, the sum of all earlier rows, each times `rho**d`.

    `so_far` is that sum with the latest row, which goes from one block of rows to the next.
    """
    past = np.zeros(columns.shape)
    for row in range(len(columns)):
        for column in range(columns.shape[1]):
            past[row, column] = decay[row] * so_far[column]
            so_far[column] = past[row, column] + columns[row, column]
    return past
