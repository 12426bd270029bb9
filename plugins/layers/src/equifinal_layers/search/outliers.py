"""Rows that stand far from a formula and from their neighbours, as typing errors do."""

import numpy as np
from scipy.spatial import KDTree

from equifinal import Floats, Ints

from ..fitting.budget import Budget
from ..fitting.data import Data, Design
from ..fitting.formulas import Fit, covariance_root, fit_formula, residuals_of
from ..fitting.programs import jacobian_of
from .archive import Archive
from .exactness import match

NONE: Ints = np.zeros(0, np.int64)
_FEWEST_ROWS, _LARGEST_SHARE = 20, 0.1
_DOUBTFUL, _FAR, _FAR_FROM_A_PATTERN = 3.5, 7.0, 15.0  # times the RMSE of the other rows
_GAP = 1.5  # times the largest residual of the other rows; a heavy tail seldom has such a gap
_ISOLATED, _NEIGHBOURS = 4.0, 6  # times the median residual of so many rows nearby
_COMPETITIVE = 10.0  # times the best formula's sum of squares


def suspects(archive: Archive) -> Ints:
    """Rows that the search may be better without.

    The best formula may be overfitted to them, so shorter ones are tested too.
    """
    data, best = archive.data, archive.best
    if best is None or archive.leaves_rounding(best):
        return NONE
    found, least = NONE, _COMPETITIVE * max(best.rss, data.precise_rss)
    for fit in archive.front():
        rows = _standing_out(_robust_residuals(fit, data), data, fit, _FAR, _GAP)
        if len(rows):
            rest = _without(rows, data)
            if (rss := fit_formula(fit.formula, rest, Budget()).rss) < least:
                found, least = rows, rss
    return found


def _robust_residuals(fit: Fit, data: Data) -> Floats:
    """From a refit without doubtful rows, since outliers pull a fit and mask one another."""
    residuals = residuals_of(fit.formula, data)
    for _ in range(2):
        if len(rows := _standing_out(residuals, data, fit, _DOUBTFUL, gap=1)):
            refit = fit_formula(fit.formula, _without(rows, data), Budget())
            residuals = residuals_of(refit.formula, data)
    return residuals


def _without(rows: Ints, data: Data) -> Data:
    return data.take(np.delete(np.arange(len(data)), rows))


def outliers(archive: Archive, data: Data, withheld: Ints) -> Ints:
    """The rows of `data` that the best formula, fitted without those `withheld`, cannot reach."""
    best, budget = archive.best, Budget()
    if best is None or (archive.leaves_rounding(best) and len(data) == len(archive.data)):
        return NONE
    if match(best.formula, data, budget):
        return NONE
    residuals = residuals_of(best.formula, data)
    if len(withheld):
        if fit_formula(best.formula, data, budget).rss <= data.precise_rss:
            return NONE
        # A row that was not fitted is also missed by as much as the constants are uncertain.
        root, unseen = covariance_root(best.formula, archive.data, budget)[0], data.take(withheld)
        shifts = root.T @ jacobian_of(best.formula, unseen.x) * unseen.w
        residuals[withheld] /= np.sqrt(1 + np.sum(shifts**2, axis=0))
    explained = archive.is_explained(best)
    return _standing_out(residuals, data, best, _FAR if explained else _FAR_FROM_A_PATTERN, _GAP)


def _standing_out(residuals: Floats, data: Data, fit: Fit, far: float, gap: float) -> Ints:
    """The most rows that are all `far` out, with a `gap` between them and the rest."""
    spare = len(data) - len(fit.formula.constants())
    if len(data) < _FEWEST_ROWS or spare < len(data) / 2:
        return NONE
    sizes = np.nan_to_num(np.abs(residuals), nan=0, posinf=0)
    order = np.argsort(-sizes, kind="stable")
    ranked, counts = sizes[order], np.arange(1, int(_LARGEST_SHARE * len(data)) + 1)
    rest = np.sqrt(np.cumsum(ranked[::-1] ** 2)[::-1][counts] / (spare - counts))
    bar = np.maximum(far * np.maximum(rest, data.resolution), gap * ranked[counts])
    rows = order[: counts[ranked[counts - 1] > bar].max(initial=0)]
    return np.sort(rows[_are_isolated(rows, sizes, data.design)]) if len(rows) else NONE


def _are_isolated(rows: Ints, sizes: Floats, design: Design) -> Ints:
    """A real feature, such as a peak or a step, shows in the neighbouring rows too."""
    nearest = KDTree(design.positions).query(design.positions[rows], _NEIGHBOURS + 1)[1]
    return np.flatnonzero(sizes[rows] > _ISOLATED * np.median(sizes[nearest], axis=1))
