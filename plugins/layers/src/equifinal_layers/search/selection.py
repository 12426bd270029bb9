"""Model selection by the extended BIC (Chen and Chen, 2008), checked by cross-validation.

A formula pays half the logarithm of the rows for each constant, and the code length of its
structure for having been picked from so many. Nothing else is charged.
"""

import math
from typing import NamedTuple

import numpy as np

from equifinal import Bools, Ints

from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import Fit, complexity, fit_formula, misfit, residuals_of
from ..fitting.programs import Effort
from ..trees import Node
from .archive import Archive
from .interpolation import as_fitted, at_levels, is_longer_than_table, is_underdetermined
from .noise import neighbour_correlation

SHARED_SKELETON = 8.0  # nats in favour of a skeleton that another output has too
_MOST_FINALISTS = 16
_ROUNDED = 1e-6  # of the spread: an inexact formula earns nothing by chasing a table's last digit
_WORST_ERROR_RATIO = 2.0  # times the least error on left-out levels
_FOLDS = 5
_MOST_INPUTS = 4


class Finalist(NamedTuple):
    """`left_out` is a mean square, or NaN if there are too few rows to leave any out.

    The formula says nothing of what lies between the levels of the `interpolated` inputs.
    """

    fit: Fit
    left_out: float
    interpolated: list[int]
    score: float


_Fold = tuple[int | None, Bools]
"""The input whose levels are left out, if any, and their rows."""


def finalists(archive: Archive, shared: Fit | None) -> list[Finalist]:
    """The best comes first. `shared` has the skeleton of another output's formula."""
    data, front = archive.data, sorted(archive.front(), key=archive.rank)
    spaced = np.unique(np.linspace(0, len(front) - 1, _MOST_FINALISTS).round().astype(int))
    rows, folds = effective_rows(archive, front[0]), _folds(archive)
    resolution = data.resolution if archive.is_precise(front[0]) else max(data.resolution, _ROUNDED)
    found = []
    for fit in dict.fromkeys([*(front[k] for k in spaced), shared or front[0]]):
        free, inputs = as_fitted(fit.formula, archive.is_precise(fit)), fit.formula.numeric_inputs()
        interpolated = [index for index in inputs if is_underdetermined(free, data, index)]
        score = rows * misfit(fit.rss / len(data), resolution)
        score += complexity(fit.formula, rows, thrift=0) - SHARED_SKELETON * (fit is shared)
        found.append(Finalist(fit, _left_out(free, interpolated, data, folds), interpolated, score))
    tolerated = _WORST_ERROR_RATIO**2 * max(min(each.left_out for each in found), resolution**2)

    def rank(each: Finalist) -> tuple[float, ...]:
        """A precise formula is right even if some level alone fixes one of its constants."""
        fragile = each.left_out > tolerated and not archive.is_precise(each.fit)
        return *archive.rank(each.fit)[:2], fragile, each.score, each.fit.length

    found.sort(key=rank)
    return [_tested_against_tables(each, archive, folds) for each in found]


def _tested_against_tables(finalist: Finalist, archive: Archive, folds: list[_Fold]) -> Finalist:
    """This lowers a formula's claims but not its rank, since it may still be the true law."""
    fit, known, data = finalist.fit, finalist.interpolated, archive.data
    if not archive.is_explained(fit):
        return finalist
    used = fit.formula.numeric_inputs()
    inputs = [k for k in used if k in known or is_longer_than_table(fit.formula, data, k)]
    if inputs == known:
        return finalist
    left_out = _left_out(as_fitted(fit.formula, archive.is_precise(fit)), inputs, data, folds)
    return finalist._replace(left_out=left_out, interpolated=inputs)


def reassessed(finalist: Finalist, fit: Fit, archive: Archive) -> Finalist:
    """The finalist in its old place, but with a fit to other rows."""
    free = as_fitted(fit.formula, exact=False)
    left_out = _left_out(free, finalist.interpolated, archive.data, _folds(archive))
    return finalist._replace(fit=fit, left_out=left_out)


def effective_rows(archive: Archive, fit: Fit) -> float:
    """Rows whose residuals go together tell less than as many independent ones."""
    residuals, rows = residuals_of(fit.formula, archive.data), len(archive.data)
    if archive.is_explained(fit):
        return rows
    correlation = min(max(neighbour_correlation(residuals, archive.data.design), 0.0), 0.9)
    return max(rows * (1 - correlation) / (1 + correlation), min(rows, 20))


def _folds(archive: Archive) -> list[_Fold]:
    """Runs of neighbouring levels, of each input that has enough of them."""
    data = archive.data
    levels = {k: each for k, each in data.design.levels.items() if k != archive.rules.category}
    counts = {index: each.max() + 1 for index, each in levels.items() if each.max() >= 3}
    bands: dict[int | None, Ints] = {
        index: levels[index] * min(_FOLDS + 3, counts[index]) // counts[index]
        for index in sorted(counts, key=counts.__getitem__)[:_MOST_INPUTS]
    }
    if not bands and len(data) >= 2 * _FOLDS:
        bands = {None: np.random.default_rng(0).permutation(len(data)) % _FOLDS}
    return [(along, band == k) for along, band in bands.items() for k in range(band.max() + 1)]


def _left_out(formula: Node, interpolated: list[int], data: Data, folds: list[_Fold]) -> float:
    """The mean square on left-out rows. A row counts as no worse than ten spreads of the output."""
    if not folds:
        return math.nan
    if not (formula.free or interpolated):
        return float(np.mean(residuals_of(formula, data) ** 2))
    squares = []
    for along, out in folds:
        kept, left = data.take(np.flatnonzero(~out)), data.take(np.flatnonzero(out))
        if along is not None and along in interpolated:
            # A refit would only recall the answer, so the other levels' mean stands in.
            others = at_levels(formula, left.x, along, kept.design.level_values(along))
            squares.append((left.w * (left.y - others.mean(axis=0))) ** 2)
        else:
            refit = fit_formula(formula, kept, Budget(), Effort(steps=5))
            squares.append(residuals_of(refit.formula, left) ** 2)
    return float(np.mean(np.fmin(np.concatenate(squares), 100 * data.spread**2)))
