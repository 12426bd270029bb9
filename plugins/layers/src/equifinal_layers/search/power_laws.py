"""Products of powers of the inputs, and short sums of them, read off the rows' logarithms.

Where values span decades, least squares sees only the largest rows. On logarithms every row counts,
and each term of a sum is a plane through the rows that it dominates. The planes are found in turn
by robust regression, and refined by backfitting.
"""

from collections.abc import Iterator
from itertools import product

import attrs
import numpy as np

from equifinal import Floats

from ..algebra.snapping import simple_value
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import by_length, fit_formula
from ..fitting.programs import Effort, values_of
from ..trees import SINUSOIDS, Node, add, call, constant, multiply, number, power, variable
from .simplification import simplified

_ROWS, _MOST_TERMS, _REWEIGHTINGS = 300, 4, 10
_OUTER_POWERS = (1, -0.5, 0.5, -1)
_FUNCTIONS = ((), SINUSOIDS, ("exp",))  # of inputs that span 1 to 4π, as further bases
_CLOSE = 1e-4  # a relative misfit at which a formula is tried at once
_DOMINATED = 0.25  # the share of the rows that a term's plane is judged on


def power_laws(data: Data, budget: Budget) -> Iterator[Node]:
    """Any that fit closely, then the plain product and the one with the shortest description."""
    usable = np.flatnonzero((data.y != 0) & (data.x[list(data.inputs)] != 0).all(axis=0))
    if not data.inputs or len(usable) < 3 * (len(data.inputs) + 1):
        return
    rows = data.take(usable).sample(_ROWS, np.random.default_rng(0))
    rows, found = attrs.evolve(rows, w=1 / np.abs(rows.y)), []
    inputs = [variable(index) for index in data.inputs]
    arguments = [x for x in inputs if 1 < np.ptp(data.x[x.value]) <= 4 * np.pi]
    for functions, outer in product(_FUNCTIONS if arguments else [()], _OUTER_POWERS):
        calls = [call(name, x) for x in arguments for name in functions]
        bases = _independent(inputs + calls, rows.x)
        values = np.array([values_of(base, rows.x) for base in bases]).reshape(-1, len(rows))
        for coefficients, exponents in _sums(values, rows.y ** (1 / outer), budget):
            # Taking a product of powers out of a root gives the root its sign.
            for common in np.unique([*exponents, exponents.min(axis=0)], axis=0):
                factor = _monomial(bases, outer * common)
                total = _total(bases, coefficients, exponents - common, rows.x, outer < 0)
                formula = multiply(constant(1), factor, power(total, number(outer)))
                found.append(fit := fit_formula(formula, rows, budget, Effort(steps=10)))
                if fit.rss < len(rows) * _CLOSE**2 and fit is min(found, key=by_length):
                    yield simplified(fit, rows, budget).formula
    for fit in dict.fromkeys([*found[:1], *sorted(found, key=by_length)[:1]]):
        yield simplified(fit, rows, budget).formula


def _independent(bases: list[Node], x: Floats) -> list[Node]:
    """Without those that vanish, overflow, or are products of powers of earlier ones."""
    logs = np.log(np.abs([values_of(base, x) for base in bases]))
    logs[~np.isfinite(logs).all(axis=1)] = 0
    pivots = np.diagonal(np.linalg.qr((logs.T - logs.mean(axis=1)), mode="r"))
    return [base for base, pivot in zip(bases, pivots, strict=False) if abs(pivot) > 1e-9]


def _monomial(bases: list[Node], exponents: Floats) -> Node:
    powers = (number(each) if each % 0.5 == 0 else constant(each) for each in exponents)
    return multiply(*map(power, bases, powers))


def _total(bases: list[Node], factors: Floats, exponents: Floats, x: Floats, divides: bool) -> Node:
    """Least squares cannot move a pole past a row, so a divisor of both signs is held fixed."""
    terms, ratios = [_monomial(bases, each) for each in exponents], factors / abs(factors[0])
    free = add(*map(multiply, (number(ratios[0]), *map(constant, ratios[1:])), terms))
    fixed = (number(simple_value(ratio, 1e-12 * abs(ratio)) or ratio) for ratio in ratios)
    crosses = divides and np.ptp(np.sign(values_of(free, x))) > 0
    return add(*map(multiply, fixed, terms)) if crosses else free


def _sums(values: Floats, y: Floats, budget: Budget) -> Iterator[tuple[Floats, Floats]]:
    """Coefficients and exponents of ever more terms, while each halves the typical row's misfit."""
    coefficients, exponents, least = np.zeros(0), np.zeros((0, len(values))), np.inf
    while len(values) and len(coefficients) < _MOST_TERMS and not budget.spent:
        coefficients = np.append(coefficients, 0)
        exponents = np.vstack([exponents, values[:, 0] * 0])
        for k in [-1, *range(len(exponents))] if len(exponents) > 1 else [0]:
            coefficients[k] = 0
            rest = y - coefficients @ _products(values, exponents)
            coefficients[k], exponents[k] = _leading_term(values, rest)
            budget.charge(60 * len(values))
        misfit = np.median(np.abs(1 - coefficients @ _products(values, exponents) / y))
        rounded = np.round(2 * exponents) / 2
        columns = np.nan_to_num(_products(values, rounded) / y, posinf=0, neginf=0)
        sizes = np.abs(columns).max(axis=1) + 1e-300
        solved = np.linalg.lstsq(columns.T / sizes, np.ones(len(y)))[0] / sizes
        if (rounded_misfit := np.median(np.abs(1 - solved @ columns))) <= misfit:
            coefficients, exponents, misfit = solved, rounded, rounded_misfit
        if not (misfit < least and np.isfinite(coefficients).all() and coefficients.all()):
            return
        least = misfit / 2 if len(exponents) > 1 else misfit
        yield coefficients, exponents
        if len(exponents) > 1 and not (exponents == rounded).all(axis=1).any():
            return  # a blend of arbitrary powers, which more terms would only refine


def _products(values: Floats, exponents: Floats) -> Floats:
    return np.prod(values ** exponents[..., None], axis=-2)


def _leading_term(values: Floats, y: Floats) -> tuple[float, Floats]:
    """The coefficient and exponents of the product that matches some of the rows most closely.

    Each start favours the rows at one end of one base. A base that is ever negative gets a whole
    exponent, whose parity then settles the term's sign.
    """
    logs, heights = np.log(np.abs(values)), np.nan_to_num(np.log(np.abs(y)), neginf=0, posinf=0)
    design = np.vstack([np.ones(len(y)), logs - logs.mean(axis=1, keepdims=True)]).T
    ranks = np.argsort(np.argsort(np.vstack([logs, -logs]))) / len(y)
    weights = np.vstack([np.ones(len(y)), ranks**6])
    ridge = 1e-12 * np.eye(design.shape[1])  # inputs may be powers of one another
    for _ in range(_REWEIGHTINGS):
        weighted = design.T * (weights * (y != 0))[:, None]
        normal = weighted @ design * (1 + ridge) + ridge
        planes = np.linalg.solve(normal, weighted @ heights[:, None])[..., 0]
        misses = np.abs(heights - planes @ design.T)
        scales = np.sort(misses)[:, [int(_DOMINATED * len(y))]] + 1e-12
        weights = 1 / (1 + (misses / scales) ** 2) ** 2
    best = np.argmin(scales)
    exponents = np.where((values > 0).all(axis=1), planes[best, 1:], planes[best, 1:].round())
    return np.median((y / _products(values, exponents))[misses[best] <= scales[best]]), exponents
