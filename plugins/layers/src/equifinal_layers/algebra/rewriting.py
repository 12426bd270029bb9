"""Rewrite rules: other ways to write a formula, with the same values to within a tolerance."""

import math
from collections.abc import Iterator
from itertools import combinations

from ..trees import ONE, SINUSOIDS, Node, add, call, constant, multiply, number, power
from .sites import sites_of

_PARITY = {"cos": 1, "sin": -1, "tanh": -1, "atan": -1, "asin": -1}


def rewrites(formula: Node, tolerance: float) -> Iterator[Node]:
    """Constants that differ by less than `tolerance`, as a ratio, may be taken to be equal."""
    root, sites = sites_of(formula)
    for site in sites:
        for other in _variants(site, tolerance):
            yield root.replace({site: other})


def _variants(node: Node, tolerance: float) -> Iterator[Node]:
    if node.op == "add":
        yield from _scale_taken_out(node, tolerance)
        yield from _factor_taken_out(node, tolerance)
        yield from _square_completed(node, tolerance)
        yield from _logarithms_joined(node, tolerance)
        yield from _sine_squared(node)
    elif node.op == "multiply":
        yield from multiplied_out(node)
        yield from _exponent_taken_out(node, tolerance)
    elif node.op == "exp":
        yield from _as_power(node)
    elif node.op in _PARITY:
        negated = add(*(multiply(number(-1), term) for term in node.args[0].terms()))
        yield multiply(number(_PARITY[node.op]), call(node.op, negated))
        if node.op in SINUSOIDS:
            yield from _phase_reduced(node, tolerance)


def _as_power(exponential: Node) -> Iterator[Node]:
    """exp(y log x + z) = x^y exp(z)"""
    terms = exponential.args[0].terms()
    for term in terms:
        for logarithm in (factor for factor in term.factors() if factor.op == "log"):
            exponent = multiply(*(factor for factor in term.factors() if factor is not logarithm))
            rest = add(*(other for other in terms if other is not term))
            yield multiply(power(logarithm.args[0], exponent), call("exp", rest))


def _logarithms_joined(total: Node, tolerance: float) -> Iterator[Node]:
    """a log x - a log y = a log(x / y)"""
    parts = {term: term.split_coefficient() for term in total.args}
    for first, second in combinations([t for t in parts if parts[t][1].op == "log"], 2):
        (a, u), (b, v) = parts[first], parts[second]
        if a.value:
            inside = multiply(u.args[0], power(v.args[0], _ratio(b, a.value, a.free, tolerance)))
            others = [term for term in parts if term not in (first, second)]
            yield add(multiply(a, call("log", inside)), *others)


def _sine_squared(total: Node) -> Iterator[Node]:
    """sin² = 1 - cos²"""
    for term, factor in ((x, factor) for x in total.args for factor in x.factors()):
        base, exponent = factor.split_exponent()
        if base.op == "sin" and exponent.equals(2):
            cosine = multiply(number(-1), power(call("cos", *base.args), exponent))
            yield total.replace({term: add(*(term.replace({factor: x}) for x in (ONE, cosine)))})


def _scale_taken_out(total: Node, tolerance: float) -> Iterator[Node]:
    """2x + 6y = 2 (x + 3y)"""
    parts = [term.split_coefficient() for term in total.args]
    for pivot, _ in parts:
        if abs(pivot.value) not in (0, 1):
            for scale in dict.fromkeys((abs(pivot.value), pivot.value)):
                ratios = [_ratio(c, scale, pivot.free, tolerance) for c, _ in parts]
                inside = add(*(multiply(r, part[1]) for r, part in zip(ratios, parts, strict=True)))
                yield multiply(constant(scale) if pivot.free else number(scale), inside)


def _ratio(scalar: Node, scale: float, free: bool, tolerance: float) -> Node:
    ratio = scalar.value / scale
    if math.isclose(abs(ratio), 1, rel_tol=tolerance):
        return number(round(ratio))
    return constant(ratio) if free or scalar.free else number(ratio)


def _factor_taken_out(total: Node, tolerance: float) -> Iterator[Node]:
    """xy + xz + w = x (y + z) + w"""
    factors = {f.key: f for term in total.args for f in term.factors() if not f.scalar}
    for common in factors.values():
        inside, outside = [], []
        for term in total.args:
            rest = [f for f in term.factors() if not _alike(f, common, tolerance)]
            if len(rest) == len(term.factors()) - 1:
                inside.append(multiply(*rest))
            else:
                outside.append(term)
        if len(inside) > 1:
            yield add(multiply(common, add(*inside)), *outside)


def _square_completed(total: Node, tolerance: float) -> Iterator[Node]:
    """a u² + b uv + c v² = a (u + bv / 2a)², if b² = 4ac"""
    terms = {term: term.split_coefficient() for term in total.args}
    parts = {rest.key: (c, rest) for c, rest in terms.values() if not rest.free}
    squares = [rest for _, rest in parts.values() if rest.split_exponent()[1].equals(2)]
    for first in squares:
        for second in [*squares, ONE]:
            u, v = first.args[0], second.args[0] if second.args else ONE
            keys = (first.key, multiply(u, v).key, second.key)
            if first is second or not all(key in parts for key in keys):
                continue
            a, b, c = (parts[key][0].value for key in keys)
            if a and math.isclose(b * b, 4 * a * c, rel_tol=tolerance):
                root = add(u, multiply(_ratio(constant(b), 2 * a, True, tolerance), v))
                others = [term for term, (_, rest) in terms.items() if rest.key not in keys]
                yield add(multiply(parts[first.key][0], power(root, number(2))), *others)


def multiplied_out(product: Node) -> Iterator[Node]:
    """x (y + z) = xy + xz, for one factor and for all of them"""
    for k, total in enumerate(product.args):
        others = product.args[:k] + product.args[k + 1 :]
        if total.op != "add":
            continue
        for moved in dict.fromkeys((others, *((other,) for other in others))):
            inside = add(*(multiply(term, *map(Node.copy, moved)) for term in total.args))
            yield multiply(inside, *(other for other in others if other not in moved))


def _exponent_taken_out(product: Node, tolerance: float) -> Iterator[Node]:
    """x^p / y^p = (x / y)^p"""
    powers = [f for f in product.args if f.op == "power" and f.args[1].scalar]
    for exponent in [f.args[1] for f in powers if f.args[1].value % 1 > 0]:
        ratios = {f: _ratio(f.args[1], exponent.value, False, tolerance) for f in powers}
        same = [f for f in powers if ratios[f].equals(1) or ratios[f].equals(-1)]
        if len(same) > 1:
            base = multiply(*(power(f.args[0], ratios[f]) for f in same))
            yield multiply(power(base, exponent), *(f for f in product.args if f not in same))


def _phase_reduced(sinusoid: Node, tolerance: float) -> Iterator[Node]:
    """sin(u + π/2) = cos(u)"""
    phase, *others = sinusoid.args[0].terms()
    if phase.scalar and math.isfinite(phase.value):
        quarters = round(phase.value / (math.pi / 2))
        left = phase.value - quarters * math.pi / 2
        angle = add(*others) if abs(left) < tolerance else add(constant(left), *others)
        quarters += sinusoid.op == "cos"
        yield multiply(number(1 if quarters % 4 < 2 else -1), call(SINUSOIDS[quarters % 2], angle))


def _alike(first: Node, second: Node, tolerance: float) -> bool:
    return first.key == second.key and all(
        math.isclose(a.value, b.value, rel_tol=tolerance)
        for a, b in zip(first.walk(), second.walk(), strict=True)
        if a.op == "constant"
    )


def with_coefficients(formula: Node) -> Node:
    """The formula with a constant in front of each term, which makes those constants linear."""
    return add(*(multiply(constant(1), term) for term in formula.terms()))
