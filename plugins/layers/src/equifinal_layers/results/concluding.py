"""From a finished search to its finding: the choice, a refit on all rows, and the verdict."""

import math

import numpy as np

from equifinal import Floats, InputError

from ..algebra.trees import Node, constants_of, inputs_of, number, replace, verbatim
from ..fitting.budget import Budget
from ..fitting.data import Curves, Data, curves_along
from ..fitting.families import fit_family
from ..fitting.formulas import Fit, covariance_root, fit_formula, residuals_of
from ..fitting.programs import values_of
from ..search.discovery import Discovery
from ..search.selection import Finalist, effective_rows, finalists
from ..search.stages import Search
from .finding import Finding, Rival, Verdict
from .peeling import next_input, peeled

_REFITTED_ROWS = 200_000
_MOST_SETTINGS = 200  # rows of a parameter table, where there are no curves to set them
_POOR = 0.9  # the share of variance below which a formula that leaves a pattern is poor


def conclude(discovery: Discovery) -> Finding:
    search, budget = discovery.search, Budget(math.inf)
    if search.archive.best is None:
        raise InputError(
            "the given form could not be fitted without a pole or an undefined value in the range "
            "of the data, and within max_nodes. Check the form, or leave it to the search."
        )
    ranked = finalists(search.archive, budget)
    data = discovery.data.sample(_REFITTED_ROWS, np.random.default_rng(0))
    fit = _on_all_rows(ranked[0].fit, search, data, budget)
    chosen = _rival(ranked[0]._replace(fit=fit), data)
    explained = 1 - chosen.rmse**2 / data.y.var() if np.ptp(data.y) > 0 else 1.0
    dof = len(data) - len(constants_of(fit.formula))
    scatter = math.sqrt(np.sum(residuals_of(fit.formula, data) ** 2) / max(dof, 1))
    inflation = math.sqrt(len(search.data) / effective_rows(search.archive, ranked[0].fit))
    order = _order(search, fit.formula)
    settings, estimates, errors = _curve_by_curve(fit.formula, order, search.data, scatter, budget)
    # The weights are the reciprocal of the noise, but for one factor.
    shape = (
        1.0 if discovery.knee is None else np.hypot(discovery.knee, values_of(fit.formula, data.x))
    )
    return Finding(
        chosen=chosen,
        rivals=sorted(
            (_rival(each, search.data) for each in ranked[1:]), key=lambda r: r.formula.size
        ),
        verdict=_verdict(search, ranked[0].fit, explained),
        explained=float(explained),
        sigma=scatter / float(np.median(data.w * shape)),
        knee=discovery.knee,
        dof=dof,
        root=scatter * inflation * covariance_root(fit.formula, data, budget)[0],
        order=order,
        settings=settings,
        estimates=estimates,
        errors=errors,
    )


def _on_all_rows(fit: Fit, search: Search, data: Data, budget: Budget) -> Fit:
    if len(data) == len(search.data):
        return fit
    refit = fit_formula(fit.formula, data, budget)
    safe = search.archive.region.is_safe(refit.formula, search.archive.is_exact(fit))
    return refit if safe and math.isfinite(refit.rss) else fit


def _rival(finalist: Finalist, data: Data) -> Rival:
    residuals = residuals_of(finalist.fit.formula, data)
    rmse, weighted = math.sqrt(np.mean((residuals / data.w) ** 2)), np.mean(residuals**2)
    growth = finalist.left_out / weighted if weighted > 0 else 1.0
    return Rival(finalist.fit.formula, rmse, rmse * math.sqrt(growth))


def _verdict(search: Search, fit: Fit, explained: float) -> Verdict:
    archive = search.archive
    if archive.is_exact(fit):
        return "exact"
    patternless = archive.is_patternless(fit)
    if patternless and not fit.formula.inputs:
        return "constant"
    if explained < (0.5 if patternless else _POOR):
        return "poor"
    return "noise" if patternless else "approximate"


def _order(search: Search, formula: Node) -> list[int]:
    """The user's order; or else the input of the search's first layer, or one with many levels."""
    if search.rules.order:
        return list(search.rules.order)
    if search.first_layer and search.first_layer.along in inputs_of(formula):
        return [search.first_layer.along]
    return sorted(inputs_of(formula), key=lambda index: -search.data.levels[index].max())[:1]


def _curve_by_curve(
    formula: Node, order: list[int], data: Data, scatter: float, budget: Budget
) -> tuple[Floats, Floats, Floats]:
    """The first layer's settings, and its parameters as each curve alone would have them."""
    along = next_input(formula, order)
    curves = None if along is None else _curves(formula, data, along)
    if along is None or curves is None:
        settings = data.sample(_MOST_SETTINGS, np.random.default_rng(0)).x
        return settings, np.zeros((0, settings.shape[1])), np.zeros((0, settings.shape[1]))
    settings, layer = curves.data.x[:, curves.edges[:-1]], peeled(formula, along)
    shared = {c: number(c.value) for c in constants_of(layer.function) if c not in layer.parts}
    function = replace(layer.function, shared, verbatim)
    start = {each: values_of(part, settings) for each, part in layer.parts.items()}
    family = fit_family(function, list(start), start, curves, math.inf, budget)
    errors = scatter * np.sqrt(np.diagonal(family.covariances, axis1=1, axis2=2)).T
    return settings, np.where(np.isfinite(errors), family.theta[:, : len(start)].T, np.nan), errors


def _curves(formula: Node, data: Data, along: int) -> Curves | None:
    """Inputs that the formula does not use tell no curves apart."""
    used = Data(data.x, data.y, data.w, tuple(inputs_of(formula)), data.resolution)
    return curves_along(used, along)
