"""Every small function of one input, in order of cost.

    form   = link(c*term + c*term + ...)       with or without a constant term
    term   = factor | factor * factor | ...
    factor = x**k | log(x) | sin(x) | (x + c)**k | f(c*term) | (1 + c*term)**k | ...

Each rule adds to the cost, a rare one more than a common one. Nothing here knows any whole formula.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from equifinal import Floats

from ..fitting.curves import Curves
from ..fitting.programs import Target
from ..trees import ONE, SINUSOIDS, Node, add, call, constant, multiply, number, power, variable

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
_MOSTLY = 0.98  # of a curve's sum of squares must be on one side of zero


@cache
def sums(cost: int) -> list[Node]:
    """Sums of terms, each with a coefficient, which costs 1."""
    choices = [*_choices(cost, 1, 0), *((ONE, *rest) for rest in _choices(cost - 1, 1, 0))]
    return [
        add(*(multiply(constant(), term.copy()) for term in chosen))
        for chosen in choices
        if 0 < len(chosen) <= _MOST_TERMS and not any(map(_expands_to_sum, chosen))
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
                if not _expands_to_sum(factor, term):
                    yield multiply(factor.copy(), term)


def _expands_to_sum(*parts: Node) -> bool:
    """A binomial times something without constants is two terms, which are cheaper to fit."""
    fitted = [factor for part in parts for factor in part.factors() if factor.free]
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
        yield from (call(name, X) for name in ("log", *SINUSOIDS))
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
    return [multiply(constant(), term.copy()) for term in plain + nested]


def _is_power_of_input(term: Node) -> bool:
    return term is X or (term.op == "power" and term.args[0] is X)


def _raised(base: Node, exponent: float | None) -> Node:
    return power(base, constant() if exponent is None else number(exponent))


class Link(NamedTuple):
    """A transform of the output: y = outer(t), and t = inner(y). `slope` is dy/dt, from y."""

    cost: int
    inner: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    outer: Callable[[Node], Node]

    def suits(self, total: Node) -> bool:
        """A single term under a link is a term of the grammar already."""
        terms = total.terms()
        return self is IDENTITY or (len(terms) > 1 and (self is not LOG or terms[0].scalar))

    def signs(self, curves: Curves) -> Floats | None:
        """The sign that each curve's values have; None if the link cannot hold for these curves."""
        if self is IDENTITY or self is SINE:
            within = self is IDENTITY or np.abs(curves.data.y).max() <= np.pi / 2
            return np.ones(len(curves)) if within else None
        signed = curves.data.w**2 * curves.data.y * np.abs(curves.data.y)
        by_curve = curves.totals(signed)
        if self in (LOG, RECIPROCAL):
            signs = np.where(by_curve < 0, -1.0, 1.0)
        else:
            signs = np.full(len(curves), -1.0 if by_curve.sum() < 0 else 1.0)
        return signs if signs @ by_curve >= _MOSTLY * np.abs(signed).sum() else None

    def target(self, curves: Curves, signs: Floats, noise: float) -> Target:
        """The curves as t along input 0, weighted so that residuals in t stand for those in y."""
        plain = Target.of_curves(curves, noise)._replace(x=curves.data.x[[curves.along]])
        if self is IDENTITY:
            return plain
        sign = signs[curves.labels]
        size = plain.y * sign
        t, w = self.inner(size), plain.w * np.abs(self.slope(size))
        usable = np.isfinite(t * w) & ((size > 0) | (self is SINE))
        t = t * sign if self is RECIPROCAL else t
        return plain._replace(y=np.where(usable, t, 0.0), w=np.where(usable, w, 0.0))

    def assemble(self, total: Node, theta: Floats, signs: Floats) -> tuple[Node, Floats]:
        """The formula for y and its constants, from those that were fitted to t."""
        if self is IDENTITY:  # simplifying would merge the factors of a given form, as in a * b * x
            return total, theta
        if self is LOG:  # the constant term leaves the exponential, and can then change sign
            theta = np.column_stack([signs * np.exp(theta[:, 0]), theta[:, 1:]])
        sign = 1 if self in (LOG, RECIPROCAL) else signs[0]
        return multiply(number(sign), self.outer(total)), theta


def _power_link(cost: int, k: float) -> Link:
    """y = t**k"""
    return Link(
        cost, lambda y: y ** (1 / k), lambda y: k * y ** (1 - 1 / k), lambda t: power(t, number(k))
    )


def _scaled_exponential(total: Node) -> Node:
    return multiply(total.args[0], call("exp", add(*total.args[1:])))


IDENTITY = _power_link(0, 1)
RECIPROCAL = _power_link(1, -1)
LOG = Link(1, np.log, np.abs, _scaled_exponential)
SINE = Link(4, np.sin, lambda y: 1 / np.cos(y), lambda total: call("asin", total))
LINKS = (
    IDENTITY,
    RECIPROCAL,
    LOG,
    _power_link(1, 0.5),  # y²
    _power_link(2, -0.5),  # 1/y²
    _power_link(2, 2),  # √y
    _power_link(2, -2),  # 1/√y
    Link(4, np.exp, lambda y: np.exp(-y), lambda total: call("log", total)),
    SINE,
)
