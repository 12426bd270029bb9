"""Forward selection of terms and factors, by Rao's score test.

One reverse sweep gives the output's sensitivity to every node. From it follows, for every node and
every small term at once, what adding the term there or multiplying by it would gain to first
order. Only the most promising changes are then fitted.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from equifinal import Floats

from ..algebra.rewriting import with_coefficients
from ..algebra.sites import holds_form, sites_of
from ..fitting.budget import OPERATIONS, Budget
from ..fitting.data import Data
from ..fitting.formulas import Fit, by_length, complexity, fit_formula
from ..fitting.programs import Effort, linearised, values_of
from ..trees import ONE, Node, add, call, constant, multiply, number, power, variable
from .rules import Rules
from .simplification import simplified

_TRIED = 8
_ROWS = 1500
_LEAST_GAIN = 8.0  # a deviance; chance alone gives about this much among so many changes
_RECIPROCAL = number(-1)


def forward_steps(fit: Fit, data: Data, rules: Rules, budget: Budget) -> Iterator[Fit]:
    """Ever longer formulas while their descriptions shorten, and the first that fails."""
    sample = data.sample(_ROWS, np.random.default_rng(0))
    while fit.rss > data.precise_rss and not budget.spent:
        changed = {each.key: each for each in _changes(fit.formula, sample, rules, budget)}
        allowed = [f for f in changed.values() if f.size <= rules.max_nodes + 4 and rules.allows(f)]
        allowed = [formula for formula in allowed if len(formula.constants()) < len(data) - 1]
        trials = [fit_formula(formula, sample, budget, Effort(steps=15)) for formula in allowed]
        if not trials:
            return
        raw = fit_formula(min(trials, key=by_length).formula, data, budget)
        better = simplified(raw, data, budget)
        if not better.length < fit.length - 1:
            yield raw
            return
        yield (fit := better)


def _changes(formula: Node, data: Data, rules: Rules, budget: Budget) -> Iterator[Node]:
    root, sites = sites_of(formula if holds_form(formula) else with_coefficients(formula))
    terms, library = _library(root, sites, data, rules)
    residual, basis, responses = _responses(root, sites, data)
    budget.charge(200 + responses.size * len(terms) * (len(basis) + 2) / 30 / OPERATIONS)
    gains = np.array([_gains(response * library, residual, basis) for response in responses])
    left = np.maximum(1 - gains / (residual @ residual), 1e-4)
    costs = np.array([complexity(term, len(data)) for term in terms])
    # A first-order gain is a rough guide to the real one, so it counts for less than the cost.
    significant = (-len(data) * np.log(left) > _LEAST_GAIN) & (gains > data.resolution**2)
    scores = np.where(significant, 0.1 * len(data) * np.log(left) + costs, np.inf)
    tried: set[str] = set()
    for place in np.argsort(scores, axis=None, kind="stable")[: 6 * _TRIED]:
        row, column = divmod(int(place), len(terms))
        mark = f"{gains[row, column]:.7g}{row % 2}"  # the same change can be made at several nodes
        if np.isfinite(scores[row, column]) and mark not in tried and len(tried) < _TRIED:
            tried.add(mark)
            site = sites[row // 2]
            for other in _variants(site, terms[column].copy(), scaling=row % 2 == 1):
                yield root.replace({site: other})
    for site in sites:
        if site.op in ("add", "input") and significant.any():
            yield root.replace({site: power(site, constant(1))})


def _variants(site: Node, term: Node, scaling: bool) -> list[Node]:
    """Changes that are nil at first, and alike to first order."""
    small = multiply(constant(0), term)
    if not scaling:
        return [add(site, small)]
    binomial = add(ONE, small)
    factors = (call("exp", small), binomial, power(binomial, _RECIPROCAL))
    return [multiply(site, factor) for factor in factors]


def _library(root: Node, sites: list[Node], data: Data, rules: Rules) -> tuple[list[Node], Floats]:
    """Small terms, and the branches that the formula has already, with their values."""
    inputs = [variable(index) for index in rules.open_inputs(data.inputs)]
    used = [x for x in inputs if x.value in root.used_inputs()]
    terms = [ONE, *(power(x, number(k)) for x in inputs for k in (1, -1, 2, -2))]
    terms += [call(name, x) for x in inputs for name in ("log", "sin", "cos")]
    for x, other in product(used, inputs):
        quotient = multiply(x, power(other, _RECIPROCAL))
        terms += [multiply(x, other), quotient, power(quotient, _RECIPROCAL)]
    terms += [site for site in sites if site.inputs and site.size < 12]
    terms = list({term.key: term for term in terms}.values())
    values = np.array([values_of(term, data.x) for term in terms])
    usable = np.isfinite(values).all(axis=1)
    return [term for term, keep in zip(terms, usable, strict=True) if keep], values[usable]


def _responses(root: Node, sites: list[Node], data: Data) -> tuple[Floats, Floats, Floats]:
    """The residual, a basis of what the constants can absorb, and the output's sensitivities.

    Each site has two rows of those: to a small addition there, and to a small factor.
    """
    probes = {site: (constant(0), constant(1)) for site in sites}

    def probed(node: Node) -> Node:
        inner = node.with_args(tuple(map(probed, node.args))) if node.args else node
        if node not in probes:
            return inner
        shift, scale = probes[node]
        return Node("add", (shift, Node("multiply", (scale, inner))))

    constants = root.constants()
    asked = constants + [probe for pair in probes.values() for probe in pair]
    fitted, jacobian = linearised(probed(root), data.x, asked)
    jacobian = np.nan_to_num(jacobian * data.w, posinf=0, neginf=0)
    jacobian /= np.maximum(np.abs(jacobian).max(axis=1, keepdims=True), 1e-300)
    _, singular, directions = np.linalg.svd(jacobian[: len(constants)], full_matrices=False)
    basis = directions[singular > 1e-9]
    residual = data.w * (data.y - fitted)
    return residual - basis @ residual @ basis, basis, jacobian[len(constants) :]


def _gains(columns: Floats, residual: Floats, basis: Floats) -> Floats:
    """The fall in the RSS from each column, with the present constants refitted."""
    whole = np.einsum("ij,ij->i", columns, columns)
    new = whole - np.sum((columns @ basis.T) ** 2, axis=1)
    return np.where(new > 1e-11 * whole, (columns @ residual) ** 2 / new, 0.0)
