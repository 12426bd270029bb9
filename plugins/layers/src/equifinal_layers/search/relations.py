"""Formulas from implicit relations: the output, or a function of it, as a ratio of two sums."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from equifinal import Floats

from .. import trees
from ..algebra.rewriting import multiplied_out
from ..fitting.budget import Budget
from ..fitting.data import Data, Design
from ..fitting.formulas import by_length, fit_formula
from ..fitting.programs import values_of
from ..trees import SINUSOIDS, Node, add, call, constant, multiply, number, power, variable
from .monomials import WHOLE, Bases, leading_exponents, monomial, products, usable
from .pursuit import ROUNDING, Pursuit, Relation
from .rules import Rules

_ROWS, _FEWEST_ROWS = 200, 10
_CLOSE = 1e-4  # a relative error at which a relation may be a law
_SHORT = 7  # terms
_MINUS = number(-1)


def bases_of(data: Data, known: Sequence[Node], rules: Rules) -> Bases:
    """The inputs, functions of one or two, and those functions that `known` formulas have."""
    inputs = [variable(index) for index in data.inputs]
    arguments = dict.fromkeys(inputs, 0.0)
    calls = {call("log", x): 1.0 for x in inputs if data.x[x.value].min() > 0}
    for a, b in combinations(inputs if len(inputs) < 9 else [], 2):
        ratio = multiply(a, power(b, _MINUS))
        joined = multiply(a, b), ratio, power(ratio, _MINUS), add(a, b), add(a, multiply(_MINUS, b))
        arguments |= dict.fromkeys(joined, 1.5)
        calls |= {call("log", ratio): 1.5} if values_of(ratio, data.x).min() > 0 else {}
    for argument, cost in arguments.items():
        values = values_of(argument, data.x)
        span, typical, largest = np.ptp(values), np.median(np.abs(values)), np.abs(values).max()
        if 1 < span < 1e6:
            calls |= {call(name, argument): cost + (span > 4 * np.pi) for name in SINUSOIDS}
        if span > 1 and largest < 100 and argument.op != "add":
            calls[call("exp", multiply(_MINUS, argument))] = cost / 2 + 1
        if known and not cost and largest < 4 * typical:  # an angle in any unit, to be refitted
            for turn in np.pi / largest * np.array([0.5, 1, 2]):
                calls |= {call(name, multiply(constant(turn), argument)): 1 for name in SINUSOIDS}
    had = (node for formula in known for node in formula.walk() if node.op in trees.FUNCTIONS)
    calls |= dict.fromkeys({node.key: node for node in had if node.size < 16}.values(), 0.0)
    powers = {f: {1: 1 + cost, 2: 2 + cost, -1: 2.5 + cost} for f, cost in calls.items()}
    return dict.fromkeys(inputs, WHOLE) | {f: k for f, k in powers.items() if rules.allows(f)}


def relations(data: Data, bases: Bases, attempt: int, budget: Budget) -> Iterator[Node]:
    """Formulas from y, y², log y and, if y could be an angle, its sine, cosine and tangent."""
    nodes, count = list(bases), len(data.inputs)
    values, y = usable(nodes, data, _ROWS, attempt)
    if len(y) < _FEWEST_ROWS:
        return
    x = np.zeros((len(data.x), len(y)))
    x[list(data.inputs)] = values[:count]
    pursuit = Pursuit(values, bases, count, attempt, budget)

    def close(target: Floats) -> Iterator[Node]:
        best = pursuit.relations(np.where(target == 0, 1e-17, target))[0]
        yield from [_solved(best, nodes)] if _may_be_law(best) else []

    plain = pursuit.relations(y)
    is_monomial = len(plain[0].exponents) == 2 and plain[0].error <= ROUNDING
    squared = plain[0] if is_monomial else pursuit.relations(y**2)[0]
    if _may_be_law(squared) and squared.length < plain[0].length:
        # The root of a square would lose its sign, so such a part is sought outside the root.
        above, below = _sides(squared, nodes, 2)[1:]
        roots = [power(above, number(0.5)), power(below, number(-0.5))]
        roots = [each for each in (*roots, multiply(*roots)) if each.inputs]
        found = [multiply(root, rest) for root in roots for rest in close(y / values_of(root, x))]
        yield from sorted(found, key=lambda each: each.size)
    # With their constants refitted, a shorter one may be the best.
    rows = Data(Design(x, data.inputs), y, 1 / np.abs(y), ROUNDING)
    short = (_solved(each, nodes) for each in plain if len(each.exponents) <= _SHORT)
    yield min((fit_formula(each, rows, budget) for each in short), key=by_length).formula
    if _may_be_law(plain[0]):
        yield _solved(plain[0], nodes)
    if np.abs(y).max() <= np.pi and np.ptp(y) > 0.1 and attempt < 2:
        yield from (call("atan", each) for each in close(np.tan(y)))
        yield from (call("asin", each) for each in close(np.sin(y)))
        cosines = (multiply(_MINUS, call("asin", each)) for each in close(np.cos(y)))
        yield from (add(number(np.pi / 2), each) for each in cosines)
    exponents = leading_exponents(values[:count], y).round()
    rest = y / products(values[:count], exponents)
    if np.ptp(np.sign(rest)) == 0:
        factor = multiply(constant(scale := np.median(rest)), monomial(nodes[:count], exponents))
        for each in close(np.log(rest / scale)):
            # Multiplied out, its logarithms leave the exponential as powers.
            expanded = next(multiplied_out(each), each) if each.op == "multiply" else each
            yield multiply(factor, call("exp", expanded))


def _may_be_law(relation: Relation) -> bool:
    """Enough terms approximate anything, so a long one must reach rounding."""
    return relation.error < (_CLOSE if len(relation.exponents) <= _SHORT else 10 * ROUNDING)


def _solved(relation: Relation, bases: list[Node]) -> Node:
    outside, above, below = _sides(relation, bases, 1)
    return multiply(outside, above, power(below, _MINUS))


def _sides(relation: Relation, bases: list[Node], step: int) -> tuple[Node, Node, Node]:
    """The target as `outside * above / below`. The exponents outside are multiples of `step`."""
    side, coefficients = relation.exponents[:, 0] == 1, relation.coefficients
    exponents = relation.exponents[:, 1:] - _commonest(relation.exponents[side, 1:])
    padding = np.zeros((int(np.sum(~side) > 1), len(bases)))
    outside = _commonest(np.vstack([exponents[~side], padding])) // step * step
    exponents[~side] -= outside
    pivot = coefficients[side][np.abs(exponents[side]).sum(axis=1).argmin()]
    scalars = np.where(side, 1, -1) * coefficients / (abs(pivot) if step > 1 else pivot)
    terms = [
        multiply(number(c) if abs(c) == 1 else constant(c), monomial(bases, each))
        for c, each in zip(scalars, exponents, strict=True)
    ]
    above, below = (add(*(terms[k] for k in np.flatnonzero(each))) for each in (~side, side))
    return monomial(bases, outside), above, below


def _commonest(exponents: Floats) -> Floats:
    """Of each base, and among equals the least."""
    votes = (exponents == exponents[:, None]).sum(axis=0) - 1e-3 * exponents
    return exponents[(votes + 0.5 * (exponents == 0)).argmax(axis=0), np.arange(exponents.shape[1])]
