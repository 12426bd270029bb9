"""A register machine that evaluates any formula on a run of rows.

An instruction is `(operation, a, b, varies)`, and writes the register of its own number. `a` is a
register, or an input's column. `b` is a register, or an index into `theta`, which holds the
constants and then the fixed numbers.
"""

import math

from equifinal import Floats, Ints
from equifinal_kernels import merged, part

from .rounding import ANY_ORDER

INPUT, ADD, MULTIPLY, POWER, VALUE, SHIFT, SCALE, RAISE = range(8)
EXP, LOG, SIN, COS, TANH, ATAN, ASIN = range(8, 15)


@part(fastmath=ANY_ORDER)
def execute(
    code: Ints, start: int, x: Floats, first: int, n: int, theta: Floats, slack: float, v: Floats
) -> None:
    """The instructions from `start` on, for `n` rows from `first`, with the registers `v`.

    A square root's argument counts as 0 if it falls below by less than `slack` times its largest
    value: where the true argument touches 0, a fit could not otherwise approach it from all sides.
    """
    for i in range(start, len(code)):
        op, a, b = code[i, 0], code[i, 1], code[i, 2]
        out, u = v[i], x[a, first:] if op == INPUT else v[a]
        if op == VALUE:
            c = theta[b]
            for r in range(n):
                out[r] = c
        elif op == ADD:
            for r in range(n):
                out[r] = u[r] + v[b, r]
        elif op == MULTIPLY:
            for r in range(n):
                out[r] = u[r] * v[b, r]
        elif op == POWER:
            for r in range(n):
                out[r] = u[r] ** v[b, r]
        elif op < RAISE:
            scale, shift = theta[b] if op == SCALE else 1.0, theta[b] if op == SHIFT else 0.0
            for r in range(n):
                out[r] = scale * u[r] + shift
        elif op > RAISE:
            for r in range(n):
                out[r] = _function(op, u[r])
        else:
            _raise(u, theta[b], slack, n, out)


@merged(fastmath=ANY_ORDER)
def _raise(u: Floats, c: float, slack: float, n: int, out: Floats) -> None:
    size = abs(c)
    if size == 0.5:
        floor = -slack * extremes(u, n)[1] if c > 0 and slack else 0.0
        for r in range(n):
            out[r] = math.sqrt(0.0 if floor < u[r] < 0 else u[r])
    elif size in (1.0, 2.0, 3.0):
        for r in range(n):
            out[r] = u[r] * (u[r] if size > 1 else 1.0) * (u[r] if size > 2 else 1.0)
    else:
        for r in range(n):
            out[r] = u[r] ** size
    if c < 0:
        for r in range(n):
            out[r] = 1 / out[r]


@part(fastmath=ANY_ORDER)
def _function(op: int, u: float) -> float:
    if op == EXP:
        return math.exp(u)
    if op == LOG:
        return math.log(u)
    if op == SIN:
        return math.sin(u)
    if op == COS:
        return math.cos(u)
    if op == TANH:
        return 1 - 2 / (math.exp(2 * u) + 1) if abs(u) > 0.5 else math.tanh(u)
    return math.atan(u) if op == ATAN else math.asin(u)


@part(fastmath=ANY_ORDER)
def extremes(u: Floats, n: int) -> tuple[float, float]:
    low = high = u[0]
    for r in range(n):
        low = u[r] if u[r] < low else low
        high = u[r] if u[r] > high else high
    return low, high


@part(fastmath=ANY_ORDER)
def is_regular(code: Ints, n: int, theta: Floats, v: Floats, reach: float) -> bool:
    """Whether no fitted divisor changes sign, and no wave turns through over `reach` radians."""
    for i in range(len(code)):
        op = code[i, 0]
        divides = op == RAISE and theta[code[i, 2]] < 0 and code[code[i, 1], 3] != 0
        if divides or SIN <= op <= COS:
            low, high = extremes(v[code[i, 1]], n)
            if low <= 0 <= high if divides else high - low > reach:
                return False
    return True
