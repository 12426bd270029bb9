"""Simplification of a fitted formula by rewriting, snapping and pruning, as far as data allow."""

import math
from collections.abc import Iterator

import numpy as np

from equifinal import Floats

from ..algebra.rewriting import rewrites
from ..algebra.sites import sites_of
from ..algebra.snapping import simple_value
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import Fit, complexity, covariance_root, fit_formula, scored_fit
from ..fitting.programs import Effort, values_of
from ..trees import Node, constant, multiply, number, variable

_QUICK = Effort(steps=10)
_TRIAL_ROWS = 300
_MOST_WORK = 40_000  # evaluations; this goes on when the budget is spent, but not for long
_REDUNDANT = 1e-3


def simplified(fit: Fit, data: Data, budget: Budget, prune: bool = False) -> Fit:
    """Take rewrites, snaps and, if asked, cuts, for as long as one shortens the description."""
    refused: set[str] = set()
    limit = budget.used + _MOST_WORK
    while math.isfinite(fit.length):
        shorter = None
        for formula in _simpler(fit, data, budget, prune):
            if budget.used > limit:
                break
            if formula.key not in refused:
                trial = fit_formula(formula, data, budget, _QUICK)
                if trial.length < fit.length - 1e-6:
                    shorter = trial
                    break
                refused.add(formula.key)
        if shorter is None:
            break
        fit = shorter
    return fit


def _simpler(fit: Fit, data: Data, budget: Budget, prune: bool) -> Iterator[Node]:
    scatter = max(math.sqrt(fit.rss / len(data)), data.resolution)
    tolerance = min(30 * scatter / max(data.spread, scatter), 0.03)
    yield from _shorter_rewrites(fit.formula, tolerance, len(data), budget)
    yield from _snapped(fit.formula, scatter, data, budget)
    if prune:
        yield from _pruned(fit, data, budget)


def _shorter_rewrites(formula: Node, tolerance: float, rows: int, budget: Budget) -> list[Node]:
    lengths = {other: complexity(other, rows) for other in rewrites(formula, tolerance)}
    budget.charge(len(lengths) * formula.size)
    present = complexity(formula, rows) - 1e-6
    return sorted((other for other in lengths if lengths[other] < present), key=lengths.__getitem__)


def _snapped(formula: Node, scatter: float, data: Data, budget: Budget) -> Iterator[Node]:
    """Redundant constants fixed, and then simple values: all at once, or else one at a time."""
    root, redundancy = covariance_root(formula, data, budget)
    constants, errors = formula.constants(), scatter * np.linalg.norm(root, axis=1)
    tabled = {arg for table in formula.tables() for arg in table.args}
    for each, share in zip(constants, redundancy, strict=True):
        if share > _REDUNDANT and each not in tabled:
            yield formula.replace({each: number(0)})
            yield formula.replace({each: number(math.copysign(1, each.value))})
    for width in (3, 1):
        snaps = {}
        for each, error in zip(constants, errors, strict=True):
            simple = simple_value(each.value, max(width * error, 1e-13 * abs(each.value)))
            if simple is not None and each not in tabled:
                snaps[each] = number(simple)
        if len(snaps) > 1:
            yield formula.replace(snaps)
        yield from (formula.replace({each: snap}) for each, snap in snaps.items())


def _pruned(fit: Fit, data: Data, budget: Budget) -> Iterator[Node]:
    """The cuts that promise a shorter description, tried on a few rows."""
    sample = data.sample(_TRIAL_ROWS, np.random.default_rng(0))
    whole = fit_formula(fit.formula, sample, budget, _QUICK)
    for cut in cuts(fit.formula, sample.x):
        trial = fit_formula(cut, sample, budget, _QUICK)
        rss = fit.rss + (trial.rss - whole.rss) * len(data) / len(sample) / 2
        if scored_fit(trial.formula, max(rss, 0), data).length < fit.length:
            yield trial.formula


def cuts(formula: Node, x: Floats) -> Iterator[Node]:
    """The formula with one subtree pruned."""
    root, sites = sites_of(formula)
    for site in (site for site in sites if site.inputs):
        yield from (root.replace({site: shorter}) for shorter in _replacements(site, x))


def _replacements(branch: Node, x: Floats) -> Iterator[Node]:
    """A constant; a function's argument; for a sum in one input, a line, as exp(cx) - 1 may be."""
    values, (index, *others) = values_of(branch, x), branch.used_inputs()
    yield constant(np.median(values))
    if branch.op not in ("add", "multiply"):
        yield from branch.args[:1]
    elif branch.op == "add" and not (others or branch.tables()):
        yield multiply(constant(values @ x[index] / (x[index] @ x[index])), variable(index))
