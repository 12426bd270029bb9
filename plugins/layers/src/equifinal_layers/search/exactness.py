"""Whether a formula is a law: within rounding of every row, and no truncated series.

A series reaches any precision by ever smaller terms. Rows that see a part of relative size u, but
not u², cannot tell 1 + u from exp(u) or 1 / (1 - u). So in a law, cutting any part must cost more
than half of the digits, even when the constants are refitted.
"""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from equifinal import Floats

from ..algebra.sites import sites_of
from ..algebra.skeletons import numbers_freed
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import covariance_root, fit_formula, residuals_of, scored_fit
from ..fitting.programs import Effort, jacobian_of, linearised
from ..trees import Node, constant, number
from .simplification import cuts, simplified

_TRIAL_ROWS = 300
_NEWTON_STEPS = 3
_NEAR_DOUBLES, _NEAR_DIGITS = 1e-8, 1e-3  # relative misfits that are worth the test's time
_PROMISING = 100.0  # error bounds; the kernel alone stops short of the last digits
_DOUBLE = np.finfo(np.float64).precision  # the 15 digits that a double keeps through text
_FEWEST = 5  # a column with fewer digits, such as counts or settings, is meant as it stands
_COARSEST = 1e-4  # of a column's spread; beyond it, rounding is left to count as noise
_ROWS = 2000


class Match(NamedTuple):
    """A formula that leaves only rounding, and has no part that it could do without."""

    formula: Node
    is_law: bool


def match(formula: Node, data: Data, budget: Budget) -> Match | None:
    """The finer reading of the table comes first, since round values need not have been rounded."""
    misfit = np.linalg.norm(residuals_of(formula, data)) / (np.linalg.norm(data.w * data.y) or 1)
    found = _match(formula, data, False, budget) if misfit < _NEAR_DOUBLES else None
    if found is None and misfit < _NEAR_DIGITS and written_error(data.y).any():
        return _match(formula, data, True, budget)
    return found


def _match(
    formula: Node, data: Data, written: bool, budget: Budget, tried: tuple[str, ...] = ()
) -> Match | None:
    bounds, sizes = error_bounds(formula, data, written)
    rows = attrs.evolve(data, w=1 / bounds, resolution=1.0)
    sample = rows.sample(_TRIAL_ROWS, np.random.default_rng(0))
    formula, exact = polished(formula, rows, budget)
    tolerated = max(2 * np.mean(residuals_of(formula, rows) ** 2), _PROMISING**2)
    is_law, tried = True, (*tried, formula.key)
    for simpler, is_cut in _simplifications(formula, sample, budget):
        squares = residuals_of(simpler, rows) ** 2
        if squares.mean() <= tolerated and simpler.key not in tried:
            simpler, still_exact = polished(simpler, rows, budget)
            if still_exact or (not exact and simpler.size < formula.size):
                return _match(simpler, data, written, budget, tried)
        if is_cut and np.mean(squares * bounds / np.maximum(sizes, bounds)) <= 1:
            is_law = False
    return Match(formula, is_law) if exact else None


def _simplifications(formula: Node, sample: Data, budget: Budget) -> Iterator[tuple[Node, bool]]:
    """Shorter formulas, refitted, and whether each lacks a part and not just a factor's digits."""
    rss = float(np.sum(residuals_of(formula, sample) ** 2))
    yield simplified(scored_fit(formula, rss, sample), sample, budget).formula, False
    root, sites = sites_of(formula)
    inexact = (each for each in sites if each.scalar and 0 < abs(abs(each.value) - 1) < 0.5)
    units = [root.replace({each: number(np.sign(each.value))}) for each in inexact]
    terms = (term for site in sites if site.op == "add" for term in site.args)
    shorter = [root.replace({term: number(0)}) for term in terms]
    for simpler in (*shorter, *cuts(formula, sample.x), *units):
        if simpler.size < formula.size:
            fit = fit_formula(numbers_freed(simpler), sample, budget, Effort(steps=10))
            yield fit.formula if np.isfinite(fit.rss) else simpler, simpler not in units


def polished(formula: Node, rows: Data, budget: Budget) -> tuple[Node, bool]:
    """The constants to their last digit, and whether every row is then within its error bound.

    The weights are the bounds' reciprocals. Rounding also moves the fitted constants, and through
    them a row by at most the root of its leverage times the number of rows.
    """
    root, leverages = covariance_root(formula, rows, budget)[0], np.zeros(len(rows))
    for _ in range(_NEWTON_STEPS if formula.free else 0):
        basis = root.T @ jacobian_of(formula, rows.x) * rows.w
        steps = np.nan_to_num(root @ (basis @ residuals_of(formula, rows)))
        moved = zip(formula.constants(), steps, strict=True)
        formula = formula.substitute({c: constant(c.value + step) for c, step in moved})
        leverages = np.sum(basis**2, axis=0)
    misses = np.abs(residuals_of(formula, rows))
    within = (misses <= 1 + np.sqrt(len(rows) * leverages)).all() and np.mean(misses**2) <= 1
    return formula, bool(within)


def rounding_error(data: Data) -> float:
    """A rough size, before any formula is known, as a share of the output's spread."""
    rows = slice(None, None, 1 + len(data) // _ROWS)
    own = _share(data.w[rows] * written_error(data.y[rows]), data.spread)
    passed_on = [_share(written_error(x[rows]), x.std()) for x in data.x[list(data.inputs)]]
    return float(np.linalg.norm([own, *passed_on])) if own else 0.0


def _share(errors: Floats, spread: float) -> float:
    error = np.sqrt(np.mean(errors**2))
    return error / spread if error < _COARSEST * spread else 0.0


def error_bounds(formula: Node, data: Data, written: bool) -> tuple[Floats, Floats]:
    """The most that rounding can part each row from the formula, and the row's largest term.

    The bound is first-order: every value and every operation errs by its own rounding, times the
    output's slope in it. Values are doubles or, if `written`, rounded as their columns show.
    """
    shifts, scales = {index: constant(0) for index in data.inputs}, []

    def probed(node: Node) -> Node:
        scales.append(scale := constant(1))
        inner = node.with_args(tuple(map(probed, node.args))) if node.args else node
        if node.op == "input":
            inner = Node("add", (shifts[node.value], inner))
        return Node("multiply", (scale, inner))

    slopes = linearised(probed(formula), data.x, [*shifts.values(), *scales])[1]
    by_input, terms = np.split(np.nan_to_num(np.abs(slopes), posinf=0), [len(shifts)])
    columns = np.array([data.y, *data.x[list(shifts)]])
    errors = 0.5 * _decades(columns) / 10.0**_DOUBLE
    if written:
        errors += [written_error(each) for each in columns]
    arithmetic = np.finfo(np.float32 if written and _is_single(data.y) else np.float64).eps
    bounds = errors[0] + np.sum(by_input * errors[1:], axis=0) + arithmetic * terms.sum(axis=0)
    return np.maximum(bounds, 1e-100 * bounds.max()), terms.max(axis=0)


def _decades(values: Floats) -> Floats:
    """The power of ten above each value."""
    return 10 ** np.floor(np.log10(np.maximum(np.abs(values), 1e-200)) + 1)


def written_error(values: Floats) -> Floats:
    """Half a unit of each value's last digit, or zeros if the column is not rounded."""
    decades = _decades(values)
    for digits in range(_FEWEST - 1, _DOUBLE):
        for steps in (np.full(len(values), decades.max()), decades):  # decimals, or significant
            counts = values / steps * 10.0**digits
            if (np.abs(counts - counts.round()) <= 1e-15 * np.abs(counts)).all():
                return 0.5 * steps / 10.0**digits * (digits >= _FEWEST)
    return np.abs(values) * np.finfo(np.float32).eps / 2 * _is_single(values)


def _is_single(values: Floats) -> bool:
    """Whole numbers are held by any precision, and so show none."""
    return bool((values.astype(np.float32) == values).all() and (values % 1).any())
