"""The chosen formula refitted to all the rows, with its verdict and its constants' errors."""

import math

import numpy as np

from equifinal import Floats, InputError, Ints

from ..algebra.skeletons import generalised
from ..algebra.snapping import recognised
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import Fit, covariance_root, fit_formula, residuals_of
from ..fitting.programs import jacobian_of, values_of
from ..search.archive import Archive
from ..search.exactness import match
from ..search.outputs import SearchResult
from ..search.selection import Finalist, effective_rows, finalists, reassessed
from ..trees import Node, constant, number
from .decomposition import estimates_of
from .finding import Finding, Outliers, ScoredFormula, Verdict

_REFITTED_ROWS = 200_000
_POOR = 0.9  # the share of variance below which a formula that leaves a pattern is poor
_UNSEEN = 0.03  # of the RMSE: rounding that moves a formula by less leaves its RMSE as printed
_MOST_DIGITS = 15
_SWEPT = 1.5  # times as many levels as another input


def final_fit(
    result: SearchResult, weights: Floats, positions: Ints, drop_outliers: bool
) -> Finding:
    """`positions` are those of the rows in the user's table."""
    archive, knee = result.search.archive, result.knee
    if archive.best is None:
        raise InputError(
            "the given form could not be fitted without a pole or an undefined value in the range "
            "of the data, and within max_nodes. Check the form, or leave it to the search."
        )
    ranked, outliers = finalists(archive, result.shared), result.withheld
    rows = result.data.design.sample(_REFITTED_ROWS, np.random.default_rng(0))
    rows = np.setdiff1d(rows, outliers) if drop_outliers else np.union1d(rows, outliers)
    if len(outliers) and not drop_outliers:
        every = result.data.take(np.union1d(result.searched, outliers))
        archive = Archive(every, archive.rules, Budget())
        ranked = [reassessed(f, _with_outliers(f.fit, archive), archive) for f in ranked]
    (winner, *others), data, weights = ranked, result.data.take(rows), weights[rows]
    formula, exact = _on_all_rows(winner.fit, archive, data)
    if not (exact or formula.inputs):  # The mean, however near a round number it lies.
        formula = fit_formula(constant(1), data, Budget()).formula
    formula = _tables_named(formula)

    def scored(finalist: Finalist, formula: Node) -> ScoredFormula:
        rmse = _rms(data.y - values_of(formula, data.x), weights)
        own = finalist.fit.rss / len(archive.data)
        scale = rmse / math.sqrt(own) if own > 0 else _rms(1 / data.w, weights)
        digits = _digits(formula, archive.data, math.sqrt(own))
        return ScoredFormula(formula, rmse, scale * math.sqrt(finalist.left_out), digits)

    chosen = scored(winner, formula)
    spread = _rms(data.y - np.average(data.y, weights=weights), weights)
    explained = 1 - (chosen.rmse / spread) ** 2 if np.ptp(data.y) > 0 else 1.0
    dof = len(data) - len(formula.constants())
    scatter = math.sqrt(np.sum(residuals_of(formula, data) ** 2) / max(dof, 1))
    inflation = math.sqrt(len(archive.data) / effective_rows(archive, winner.fit))
    growth = 1.0 if knee is None else np.hypot(knee, values_of(formula, data.x))
    order = _order(result, formula)
    interpolated = {k: archive.data.design.level_values(k) for k in winner.interpolated}
    free = formula if exact else unsnapped(formula, data.x)
    outlying = result.data.take(outliers)
    return Finding(
        chosen=chosen,
        runners_up=[scored(each, _tables_named(each.fit.formula)) for each in others],
        verdict=_verdict(archive, winner.fit, exact, explained, interpolated),
        explained=float(explained),
        # The rows' weights are the reciprocal of the noise, but for one factor.
        sigma=scatter / float(np.median(data.w * growth / np.sqrt(weights))),
        knee=knee,
        dof=dof,
        unsnapped=free,
        root=error_root(free, data, scatter * inflation),
        interpolated=interpolated,
        outliers=Outliers(positions[outliers], outlying.x, outlying.y),
        dropped=drop_outliers,
        order=order,
        estimates=estimates_of(formula, order, archive.data, scatter),
    )


def _tables_named(formula: Node) -> Node:
    tables = enumerate(formula.tables(), 1)
    return formula.substitute({x: Node("level", x.args, (x.value[0], f"k{k}")) for k, x in tables})


def _with_outliers(fit: Fit, archive: Archive) -> Fit:
    """Least squares on every row. Where that would give the formula a pole, only its scale."""
    refit = fit_formula(generalised(fit.formula), archive.data, archive.budget)
    if not (math.isfinite(refit.rss) and archive.region.is_safe(refit.formula, precise=False)):
        fixed = {each: number(each.value) for each in fit.formula.constants()}
        scaled = Node("multiply", (constant(1), fit.formula.substitute(fixed)))
        refit = fit_formula(scaled, archive.data, archive.budget)
    return refit


def _on_all_rows(fit: Fit, archive: Archive, data: Data) -> tuple[Node, bool]:
    """The formula for rows that the search did not see too, and whether it is a law of them all."""
    if len(data) == len(archive.data):
        return fit.formula, archive.is_law(fit)
    if archive.is_law(fit) and (found := match(fit.formula, data, Budget())):
        return found
    refit = fit_formula(fit.formula, data, Budget())
    safe = archive.region.is_safe(refit.formula, archive.is_precise(fit))
    return refit.formula if safe and math.isfinite(refit.rss) else fit.formula, False


def _rms(errors: Floats, weights: Floats) -> float:
    return math.sqrt(np.average(errors**2, weights=weights))


def _digits(formula: Node, data: Data, error: float) -> int:
    """The fewest with which the printed formula fits as well as the formula itself."""
    values, tolerance = values_of(formula, data.x), max(_UNSEEN * error, 0.5 * data.resolution)
    decimals = [n for n in formula.walk() if n.scalar and (n.free or not recognised(n.value))]
    for digits in range(_MOST_DIGITS - 1, 0, -1):
        rounded = {each: number(float(f"{each.value:.{digits}g}")) for each in decimals}
        moved = data.w * (values_of(formula.substitute(rounded), data.x) - values)
        if not math.sqrt(np.mean(moved**2)) <= tolerance:
            return digits + 1
    return 1


def _verdict(
    archive: Archive, fit: Fit, exact: bool, explained: float, interpolated: dict[int, Floats]
) -> Verdict:
    """An input of two levels is a switch, which no formula could do more than interpolate."""
    graded = any(len(levels) > 2 for levels in interpolated.values())
    if exact or archive.leaves_rounding(fit):
        return "exact" if exact and not graded else "interpolating"
    patternless = archive.is_patternless(fit)
    if patternless and not fit.formula.inputs:
        return "constant"
    if explained < (0.5 if patternless else _POOR):
        return "poor"
    if not patternless:
        return "approximate"
    return "interpolating" if graded else "noise"


def _order(result: SearchResult, formula: Node) -> list[int]:
    """The user's order, or else the search's, but with an input that is clearly swept first."""
    present, levels = formula.numeric_inputs(), result.search.data.design.levels
    order = list(result.order)
    counts = {index: levels[index].max() + 1 for index in present}
    first = next((index for index in order if index in present), None)
    given = result.search.rules.order
    if first is not None and (given or _SWEPT * counts[first] > max(counts.values())):
        return order
    swept = sorted(present, key=lambda index: -counts[index])[:1]
    return list(dict.fromkeys([*swept, *order]))


def unsnapped(formula: Node, x: Floats) -> Node:
    """The same values, with a constant for each number, and for each 1 that is not written.

    Those are the terms' coefficients and the powers of their inputs. A given form stays as it is.
    """

    def is_positive(node: Node) -> bool:
        return bool((values_of(node, x) > 0).all())

    def term(node: Node, outermost: bool) -> Node:
        if node.op == "add":
            return node.with_args(tuple(term(arg, outermost) for arg in node.args))
        return Node("multiply", (constant(1), *(factor(x, outermost) for x in node.factors())))

    def factor(node: Node, outermost: bool) -> Node:
        if node.op == "input" and outermost and is_positive(node):
            return Node("power", (node, constant(1)))
        if not node.args or node.op == "level":
            return constant(node.value) if node.op == "number" else node
        if node.op == "add":
            return term(node, outermost)
        if node.op == "power" and node.args[1].scalar:
            base, exponent = node.args
            exponent = factor(exponent, False) if is_positive(base) else exponent
            return node.with_args((factor(base, False), exponent))
        return node.with_args(tuple(term(arg, False) for arg in node.args))

    named = (node for node in formula.walk() if node.op == "named")
    parameters = {each: each.with_args((unsnapped(each.args[0], x),)) for each in named}
    return formula.substitute(parameters) if parameters else term(formula, True)


def error_root(formula: Node, data: Data, noise: float) -> Floats:
    """A root `L` of the constants' mean square error `L @ L.T`.

    Its last column is the step to their best values, which is the bias that snapping brought.
    """
    root = covariance_root(formula, data, Budget())[0]
    step = root @ (root.T @ (jacobian_of(formula, data.x) @ (data.w * residuals_of(formula, data))))
    return np.column_stack([noise * root, np.nan_to_num(step)])
