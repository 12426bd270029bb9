"""Which error processes the residuals allow.

The errors are an AR(1) process, which has a `share` of their variance, plus independent noise.
Residuals understate persistence, since the line absorbs some of it; the restricted likelihood
(Patterson and Thompson, 1971) allows for that.

The prior of the persistence is uniform. That of the share gives half to 1, and is uniform below.
In a long series the posterior is a thin, curved ridge, which one grid over both would lose. So each
share gets a grid of persistences to itself, and shares are added about the likeliest.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np
from scipy import special

from equifinal import Floats, resampled

from .serial_kernels import innovation_products
from .times import Gaps

FIRST_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
# A grid is even in arcsin(persistence), and so finest near 1, where that matters most.
ANGLES, CELLS = (-math.pi / 2, math.pi / 2), 32
MOST_ZOOMS, MOST_HALVINGS = 6, 24
# So many processes stand for a posterior that leaves the variances in this much doubt, or more.
# Fewer do for a narrower one: leaving out a doubt of 2% narrows an interval by 0.02%.
PROCESSES, FULL_DOUBT = 32, 0.1
# Each term takes about one row's worth from the residuals. In a series so long that it would pass
# this many cells, only the first terms (the constant, and usually the trend) are allowed for.
MOST_CELLS = 500_000

Likelihood: TypeAlias = Callable[[Floats, float], tuple[Floats, Floats]]


@attrs.frozen
class Process:
    """An error process, with the variance that suits it, and its probability."""

    persistence: float
    share: float
    variance: float
    probability: float


@attrs.frozen
class _Slice:
    """The posterior of the persistence, given a share."""

    share: float
    persistences: Floats
    variances: Floats
    posterior: Floats
    log_evidence: float
    angles: tuple[float, float]
    """The range that holds it."""


def likely_processes(basis: Floats, residuals: Floats, gaps: Gaps, noisy: bool) -> list[Process]:
    """An even sample of the posterior. Unless the errors may be `noisy`, the share is 1."""
    rows, rank = basis.shape
    columns = np.column_stack([basis[:, : max(2, MOST_CELLS // rows)], residuals])
    likelihood = functools.partial(_restricted_fit, columns, gaps, rows - rank)
    if not noisy:
        return _sample([_slice(likelihood, 1.0, ANGLES)], np.ones(1))
    slices = _slices(likelihood)
    widths = np.diff([each.share for each in slices])
    prior = np.convolve(widths, [0.5, 0.5]) / widths.sum()
    prior[-1] += 1
    return _sample(slices, special.softmax(np.log(prior) + [each.log_evidence for each in slices]))


def whitened(
    columns: Floats, gaps: Gaps, persistences: Floats, share: float
) -> tuple[Floats, Floats]:
    """For each persistence, the columns' cross products and the log determinant."""
    columns, carries = np.ascontiguousarray(columns), gaps.carries(persistences)
    lower, log_determinant = innovation_products(columns, carries, gaps.which, share)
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
    columns: Floats, gaps: Gaps, dof: int, persistences: Floats, share: float
) -> tuple[Floats, Floats]:
    """Each process's restricted log-likelihood, and its variance. The residuals come last."""
    products, log_determinant = whitened(columns, gaps, persistences, share)
    lengths = np.linalg.cholesky(products).diagonal(axis1=1, axis2=2)
    of_terms, of_residuals = lengths[:, :-1], lengths[:, -1]
    cost = log_determinant / 2 + np.log(of_terms).sum(axis=1) + dof * np.log(of_residuals)
    return -cost, of_residuals**2 / dof


def _sample(slices: list[_Slice], probabilities: Floats) -> list[Process]:
    """Doubt is the spread of the log variance: of an error, the slowest wave or the fastest."""
    cells = np.hstack([[x.persistences, np.full(CELLS, x.share), x.variances] for x in slices])
    posterior = np.hstack([x.posterior * p for x, p in zip(slices, probabilities, strict=True)])
    persistences, shares, variances = cells
    waves = np.outer([0, 1, -1], persistences)
    spectra = np.log(variances * (1 + 2 * shares * waves / (1 - waves)))
    doubt = np.sqrt((spectra - (spectra @ posterior)[:, None]) ** 2 @ posterior).max()
    count = max(1, math.ceil(PROCESSES * np.fmin(doubt / FULL_DOUBT, 1) ** 2))
    order = np.argsort(spectra[1], kind="stable")
    picks = order[resampled(posterior[order], count)]
    return [
        Process(persistence, share, variance, len(list(repeats)) / count)
        for (persistence, share, variance), repeats in itertools.groupby(cells.T[picks].tolist())
    ]
