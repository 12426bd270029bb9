"""Sparse derivatives of a system's graphs, by the chain rule (forward mode)."""

import math
from collections.abc import Callable, Sequence

from equifinal_equations import Operand, Value, as_value, equal, where
from equifinal_equations.elementary import cos, exp, floor, library, log, power, sin, sqrt

from .rewriting import CallView

Gradient = dict[int, Value]
"""The derivatives that are not always zero, by the position of their variable."""

_MOST_TERMS = 40_000
_ZERO, _ONE = as_value(0), as_value(1)


def _digamma(x: Value) -> Value:
    step = 2.0**-17 * abs(x)
    return (library("lgamma", x + step) - library("lgamma", x - step)) / (2 * step)


def _of_power(result: Value, base: Value, exponent: Value) -> tuple[Value, Value]:
    if exponent.number is None:
        by_base = where(equal(base, 0), where(equal(exponent, 1), 1, 0), exponent * result / base)
    else:
        by_base = exponent * power(base, exponent - 1)
    return by_base, where(equal(result, 0), 0, result * log(base))


_PARTIALS: dict[str, Callable[..., Sequence[Operand]]] = {
    "add": lambda r, a, b: (1, 1),
    "sub": lambda r, a, b: (1, -1),
    "neg": lambda r, a: (-1,),
    "mul": lambda r, a, b: (b, a),
    "div": lambda r, a, b: (1 / b, -(r * (1 / b))),
    "abs": lambda r, a: (where(a < 0, -1, 1),),
    "%": lambda r, a, b: (1, -floor(a / b)),
    "pow": _of_power,
    "sqrt": lambda r, a: (0.5 / r,),
    "cbrt": lambda r, a: (1 / (3 * r * r),),
    "exp": lambda r, a: (r,),
    "expm1": lambda r, a: (exp(a),),
    "log": lambda r, a: (1 / a,),
    "log1p": lambda r, a: (1 / (1 + a),),
    "log2": lambda r, a: (1 / (a * math.log(2)),),
    "log10": lambda r, a: (1 / (a * math.log(10)),),
    "sin": lambda r, a: (cos(a),),
    "cos": lambda r, a: (-sin(a),),
    "tan": lambda r, a: (1 + r * r,),
    "asin": lambda r, a: (1 / sqrt(1 - a * a),),
    "acos": lambda r, a: (-1 / sqrt(1 - a * a),),
    "atan": lambda r, a: (1 / (1 + a * a),),
    "atan2": lambda r, a, b: (b / (a * a + b * b), -a / (a * a + b * b)),
    "sinh": lambda r, a: (library("cosh", a),),
    "cosh": lambda r, a: (library("sinh", a),),
    "tanh": lambda r, a: (1 - r * r,),
    "erf": lambda r, a: (2 / math.sqrt(math.pi) * exp(-a * a),),
    "erfc": lambda r, a: (-2 / math.sqrt(math.pi) * exp(-a * a),),
    "lgamma": lambda r, a: (_digamma(a),),
    "gamma": lambda r, a: (r * _digamma(a),),
}
"""Of a result `r`, by each of its operands."""


def gradients(
    view: CallView, results: Sequence[Value], variables: Sequence[Value]
) -> list[Gradient] | None:
    """Those of the results, unless they would take too long to compile."""
    found: dict[Value, Gradient] = {x: {position: _ONE} for position, x in enumerate(variables)}
    terms = 0
    for value in view.in_order(results):
        operands, operation = view.operands(value), view.operation(value)
        given = [found.get(x, {}) for x in operands]
        if view.jumps(value) or not any(given):
            continue
        if operation == "where":
            _, chosen, otherwise = given
            found[value] = {
                at: where(operands[0], chosen.get(at, _ZERO), otherwise.get(at, _ZERO))
                for at in chosen | otherwise
            }
            terms += len(found[value])
        else:
            found[value] = {}
            for partial, inner in zip(_PARTIALS[operation](value, *operands), given, strict=True):
                terms += _add_product(found[value], as_value(partial), inner)
        if terms > _MOST_TERMS:
            return None
    return [found.get(x, {}) for x in results]


def _add_product(total: Gradient, factor: Value, gradient: Gradient) -> int:
    """Add to the `total`, and say for how many derivatives that took an operation."""
    if factor is _ONE and not total:
        total |= gradient
        return 0
    for at, derivative in gradient.items() if factor.number != 0 else ():
        if factor.number == -1:
            total[at] = total[at] - derivative if at in total else -derivative
        else:
            term = factor if derivative is _ONE else derivative
            term = term if _ONE in (factor, derivative) else factor * derivative
            total[at] = total[at] + term if at in total else term
    return len(gradient)
