"""A register interpreter of formulas, vectorised over rows, with reverse-mode differentiation.

An instruction is `(operation, a, b, varies)`, and writes the register of its own number. `a` is a
register, or an input's column. `b` is a register, or an index into `theta`, which holds the
constants and then the fixed numbers. An input with a `b` is 1 at the level `b - 1`, and else 0.
"""

import math
from typing import Any

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import kernel, merged, part

#: Sums may be reordered and products fused. NaN and infinity still count.
ANY_ORDER = {"reassoc", "contract"}
INPUT, ADD, MULTIPLY, POWER, VALUE, SHIFT, SCALE, RAISE = range(8)
EXP, LOG, SIN, COS, TANH, ATAN, ASIN = range(8, 15)
UNCHECKED = -1.0  # as a reach: the formula may have poles among the rows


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
        elif op == INPUT and b:
            for r in range(n):
                out[r] = 1.0 if b - 1.5 <= u[r] < b - 0.5 else 0.0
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
    """Whether no fitted divisor changes sign, and no sinusoid spans over `reach` radians."""
    for i in range(len(code) if reach != UNCHECKED else 0):
        op = code[i, 0]
        divides = op == RAISE and theta[code[i, 2]] < 0 and code[code[i, 1], 3] != 0
        if divides or SIN <= op <= COS:
            low, high = extremes(v[code[i, 1]], n)
            if low <= 0 <= high if divides else high - low > reach:
                return False
    return True


@kernel(fastmath=ANY_ORDER)
def evaluate(
    code: Ints,
    x: Floats,
    first: int,
    n: int,
    theta: Floats,
    v: Floats,
    adjoints: Floats,
    out: Floats,
) -> None:
    """Fill the registers `v` for `n` rows from `first`, and `out` with their Jacobian."""
    top: Any = np.intp(0)  # for a literal, numba would compile what it is passed to once more
    execute(code, top, x, first, n, theta, 0.0, v)
    if len(out):
        differentiate(code, n, theta, len(out), v, adjoints, out)


@part(fastmath=ANY_ORDER)
def differentiate(
    code: Ints, n: int, theta: Floats, width: int, v: Floats, adjoints: Floats, jacobian: Floats
) -> None:
    """Fill `jacobian` for the first `width` constants, given the last register's `adjoints`."""
    for k in range(width + len(code) - 1):
        total = jacobian[k] if k < width else adjoints[k - width]
        for r in range(n):
            total[r] = 0.0
    for i in range(len(code) - 1, -1, -1):
        op, a, b = code[i, 0], code[i, 1], code[i, 2]
        if not code[i, 3]:
            continue
        if op <= RAISE and (code[b, 3] if op < VALUE else b < width):
            _to_second(op, v[a], v[i], adjoints[i], n, adjoints[b] if op < VALUE else jacobian[b])
        if op != VALUE and code[a, 3]:
            other, c = v[b if op < VALUE else i], theta[b] if VALUE < op <= RAISE else 1.0
            _to_first(op, v[a], other, c, v[i], adjoints[i], n, adjoints[a])


@part(fastmath=ANY_ORDER)
def _to_second(op: int, u: Floats, out: Floats, adjoint: Floats, n: int, total: Floats) -> None:
    """Pass the adjoint of `out` to its second operand, which is a register or a constant."""
    if op in (MULTIPLY, SCALE):
        for r in range(n):
            total[r] += adjoint[r] * u[r]
    elif op in (POWER, RAISE):
        for r in range(n):
            if u[r] != 0:
                total[r] += adjoint[r] * out[r] * math.log(abs(u[r]))
    else:
        for r in range(n):
            total[r] += adjoint[r]


@part(fastmath=ANY_ORDER)
def _to_first(
    op: int, u: Floats, other: Floats, c: float, out: Floats, adjoint: Floats, n: int, total: Floats
) -> None:
    """Pass it to `u`. The second operand is `other` or `c`; failing that they are `out` and 1."""
    if op in (MULTIPLY, EXP):
        for r in range(n):
            total[r] += adjoint[r] * other[r]
    elif op in (POWER, RAISE):
        for r in range(n):
            exponent = other[r] if op == POWER else c
            total[r] += adjoint[r] * exponent * out[r] / u[r] if u[r] != 0 else 0.0
    elif op < RAISE:
        factor = c if op == SCALE else 1.0
        for r in range(n):
            total[r] += adjoint[r] * factor
    else:
        for r in range(n):
            total[r] += adjoint[r] * _derivative(op, u[r], out[r])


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
