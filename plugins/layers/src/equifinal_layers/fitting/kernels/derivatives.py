"""A program's derivatives by its constants, from one sweep backwards over its registers."""

import math
from typing import Any

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import kernel, part

from .machine import ATAN, COS, EXP, LOG, MULTIPLY, POWER, RAISE, SCALE, SIN, TANH, VALUE, execute
from .rounding import ANY_ORDER


@kernel(fastmath=ANY_ORDER)
def evaluate(
    code: Ints, x: Floats, first: int, n: int, theta: Floats, v: Floats, slopes: Floats, out: Floats
) -> None:
    """Fill the registers `v` for `n` rows from `first`, and `out` with their Jacobian."""
    top: Any = np.intp(0)  # for a literal, numba would compile what it is passed to once more
    execute(code, top, x, first, n, theta, 0.0, v)
    if len(out):
        differentiate(code, n, theta, len(out), v, slopes, out)


@part(fastmath=ANY_ORDER)
def differentiate(
    code: Ints, n: int, theta: Floats, width: int, v: Floats, slopes: Floats, jacobian: Floats
) -> None:
    """Fill `jacobian` for the first `width` constants, given the last register's `slopes`."""
    for k in range(width + len(code) - 1):
        total = jacobian[k] if k < width else slopes[k - width]
        for r in range(n):
            total[r] = 0.0
    for i in range(len(code) - 1, -1, -1):
        op, a, b = code[i, 0], code[i, 1], code[i, 2]
        if not code[i, 3]:
            continue
        if op <= RAISE and (code[b, 3] if op < VALUE else b < width):
            _to_second(op, v[a], v[i], slopes[i], n, slopes[b] if op < VALUE else jacobian[b])
        if op != VALUE and code[a, 3]:
            other, c = v[b if op < VALUE else i], theta[b] if VALUE < op <= RAISE else 1.0
            _to_first(op, v[a], other, c, v[i], slopes[i], n, slopes[a])


@part(fastmath=ANY_ORDER)
def _to_second(op: int, u: Floats, out: Floats, slope: Floats, n: int, total: Floats) -> None:
    """Pass the slope of `out` to its second operand, which is a register or a constant."""
    if op in (MULTIPLY, SCALE):
        for r in range(n):
            total[r] += slope[r] * u[r]
    elif op in (POWER, RAISE):
        for r in range(n):
            if u[r] != 0:
                total[r] += slope[r] * out[r] * math.log(abs(u[r]))
    else:
        for r in range(n):
            total[r] += slope[r]


@part(fastmath=ANY_ORDER)
def _to_first(
    op: int, u: Floats, other: Floats, c: float, out: Floats, slope: Floats, n: int, total: Floats
) -> None:
    """Pass it to `u`. The second operand is `other` or `c`; failing that they are `out` and 1."""
    if op in (MULTIPLY, EXP):
        for r in range(n):
            total[r] += slope[r] * other[r]
    elif op in (POWER, RAISE):
        for r in range(n):
            exponent = other[r] if op == POWER else c
            total[r] += slope[r] * exponent * out[r] / u[r] if u[r] != 0 else 0.0
    elif op < RAISE:
        factor = c if op == SCALE else 1.0
        for r in range(n):
            total[r] += slope[r] * factor
    else:
        for r in range(n):
            total[r] += slope[r] * _derivative(op, u[r], out[r])


@part(fastmath=ANY_ORDER)
def _derivative(op: int, u: float, out: float) -> float:
    """Of a function, whose value at `u` is `out`."""
    if op == LOG:
        return 1 / u
    if op == SIN:
        return math.cos(u)
    if op == COS:
        return -math.sin(u)
    if op == TANH:
        return 1 - out * out
    return 1 / (1 + u * u) if op == ATAN else 1 / math.sqrt(1 - u * u)
