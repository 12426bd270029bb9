"""Every small function of one input, in order of cost.

    form   = link(c*term + c*term + ...)       with or without a constant term
    term   = factor | factor * factor | ...
    factor = x**k | log(x) | sin(x) | (x + c)**k | f(c*term) | (1 + c*term)**k | ...

Each rule adds to the cost, a rare one more than a common one. Nothing here knows any whole formula.
"""

from collections.abc import Iterator
from functools import cache

from ..algebra.trees import (
    ONE,
    WAVES,
    Node,
    add,
    call,
    constant,
    copied,
    factors_of,
    multiply,
    number,
    power,
    variable,
)

X = variable(0)

# Exponents and their costs. None is an exponent that is fitted.
_OF_INPUT = {1: 1, -1: 2, 2: 2, -2: 3, 0.5: 3, None: 3, 3: 4, -0.5: 4, -3: 5, 4: 5, 1.5: 5, -4: 6}
_OF_SHIFTED_INPUT = {2: 4, -1: 4, None: 5, 0.5: 6, -2: 6}
_OF_BINOMIAL = {1: 3, -1: 3, -0.5: 5, 0.5: 5, 2: 5, -2: 5, None: 5}
_OF_FUNCTION = {1: 0, 2: 2, -1: 3, -2: 3}
_OF_EXPONENTIAL_LESS_ONE = {1: 4, -1: 4, 2: 6, -2: 6}
_SCALED_CALLS = {"exp": 2, "sin": 4, "cos": 4, "tanh": 5, "atan": 6, "asin": 7}
_PLAIN_CALL, _PHASED_WAVE, _LOG_OF_BINOMIAL, _NESTING = 3, 5, 5, 1
_MOST_TERMS = 5


@cache
def sums(cost: int) -> list[Node]:
    """Sums of terms, each with a coefficient, which costs 1."""
    choices = [*_choices(cost, 1, 0), *((ONE, *rest) for rest in _choices(cost - 1, 1, 0))]
    return [
        add(*(multiply(constant(), copied(term)) for term in chosen))
        for chosen in choices
        if 0 < len(chosen) <= _MOST_TERMS and not any(map(_is_sum_in_disguise, chosen))
    ]


def _choices(cost: int, cheapest: int, first: int) -> Iterator[tuple[Node, ...]]:
    """Sets of terms of this total cost, from term number `first` of cost `cheapest` onwards."""
    if cost == 0:
        yield ()
    for own in range(cheapest, cost):
        for index, term in enumerate(terms(own)):
            if own > cheapest or index >= first:
                for rest in _choices(cost - own - 1, own, index + (not term.free)):
                    yield term, *rest


@cache
def terms(cost: int) -> list[Node]:
    cheaper = {term.key for less in range(1, cost) for term in terms(less)}
    found = {term.key: term for term in (*_factors(cost), *_products(cost))}
    return [term for key, term in found.items() if key not in cheaper and term.inputs]


def _products(cost: int) -> Iterator[Node]:
    for own in range(1, cost // 2 + 1):
        for factor in _factors(own):
            for term in terms(cost - own):
                if not _is_sum_in_disguise(factor, term):
                    yield multiply(copied(factor), term)


def _is_sum_in_disguise(*parts: Node) -> bool:
    """A binomial times something without constants is two terms, which are cheaper to fit."""
    fitted = [factor for part in parts for factor in factors_of(part) if factor.free]
    return len(fitted) == 1 and fitted[0].op == "add" and fitted[0].args[0].equals(1)


@cache
def _factors(cost: int) -> list[Node]:
    found = [_raised(X, k) for k, own in _OF_INPUT.items() if own == cost]
    found += [_raised(add(X, constant()), k) for k, own in _OF_SHIFTED_INPUT.items() if own == cost]
    k: float | None
    for k, own in _OF_FUNCTION.items():
        found += [_raised(function, k) for function in _calls(cost - own, raised=k != 1)]
    for k, own in _OF_BINOMIAL.items():
        found += [_raised(add(ONE, inner), k) for inner in _scaled_terms(cost - own)]
    for k, own in _OF_EXPONENTIAL_LESS_ONE.items():
        for inner in _scaled_terms(cost - own):
            found.append(_raised(add(number(-1), call("exp", inner)), k))
    return found


def _calls(cost: int, raised: bool) -> Iterator[Node]:
    if cost == _PLAIN_CALL:
        yield from (call(name, X) for name in ("log", *WAVES))
    for name, own in _SCALED_CALLS.items():
        if not (raised and name == "exp"):
            yield from (call(name, inner) for inner in _scaled_terms(cost - own))
    yield from (call("sin", add(constant(), inner)) for inner in _scaled_terms(cost - _PHASED_WAVE))
    yield from (call("log", add(ONE, inner)) for inner in _scaled_terms(cost - _LOG_OF_BINOMIAL))


def _scaled_terms(cost: int) -> list[Node]:
    """`c * term` as an argument. Anything but a power of the input costs extra there."""
    if cost < 1:
        return []
    plain = [term for term in terms(cost) if _is_power_of_input(term)]
    nested = terms(cost - _NESTING) if cost > _NESTING else []
    nested = [term for term in nested if not _is_power_of_input(term) and term.op != "add"]
    return [multiply(constant(), copied(term)) for term in plain + nested]


def _is_power_of_input(term: Node) -> bool:
    return term is X or (term.op == "power" and term.args[0] is X)


def _raised(base: Node, exponent: float | None) -> Node:
    return power(base, constant() if exponent is None else number(exponent))
