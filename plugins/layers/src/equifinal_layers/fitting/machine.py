"""A register machine that evaluates any formula, and its derivatives, on a run of rows.

An instruction is `(operation, a, b, varies)`, and writes the register of its own number. `a` is a
register, or an input's column. `b` is a register, or an index into `theta`, which holds the
constants and then the fixed numbers. Derivatives come from one sweep backwards.
"""

import math

from equifinal import Floats, Ints

from .compiling import part

INPUT, ADD, MULTIPLY, POWER, VALUE, SHIFT, SCALE, RAISE = range(8)
EXP, LOG, SIN, COS, TANH, ATAN, ASIN = range(8, 15)


@part
def execute(code: Ints, i: int, x: Floats, first: int, n: int, theta: Floats, v: Floats) -> None:
    """Instruction `i` on `n` rows from `first`, with the registers `v`."""
    op, a, b, out = code[i, 0], code[i, 1], code[i, 2], v[i]
    if op == INPUT:
        column = x[a, first:]
        for r in range(n):
            out[r] = column[r]
    elif op <= POWER:
        _combine(op, v[a], v[b], n, out)
    elif op == RAISE:
        _raise(v[a], theta[b], n, out)
    elif op < RAISE:
        _with_value(op, v[a], theta[b], n, out)
    else:
        _apply(op, v[a], n, out)


@part
def _combine(op: int, u: Floats, v: Floats, n: int, out: Floats) -> None:
    if op == ADD:
        for r in range(n):
            out[r] = u[r] + v[r]
    elif op == MULTIPLY:
        for r in range(n):
            out[r] = u[r] * v[r]
    else:
        for r in range(n):
            out[r] = u[r] ** v[r]


@part
def _with_value(op: int, u: Floats, c: float, n: int, out: Floats) -> None:
    if op == VALUE:
        for r in range(n):
            out[r] = c
    elif op == SHIFT:
        for r in range(n):
            out[r] = u[r] + c
    else:
        for r in range(n):
            out[r] = u[r] * c


@part
def _raise(u: Floats, c: float, n: int, out: Floats) -> None:
    size = abs(c)
    if size == 1:
        for r in range(n):
            out[r] = u[r]
    elif size == 2:
        for r in range(n):
            out[r] = u[r] * u[r]
    elif size == 3:
        for r in range(n):
            out[r] = u[r] * u[r] * u[r]
    elif size == 0.5:
        for r in range(n):
            out[r] = math.sqrt(u[r])
    else:
        for r in range(n):
            out[r] = u[r] ** size
    if c < 0:
        for r in range(n):
            out[r] = 1 / out[r]


@part
def _apply(op: int, u: Floats, n: int, out: Floats) -> None:
    for r in range(n):
        if op == EXP:
            out[r] = math.exp(u[r])
        elif op == LOG:
            out[r] = math.log(u[r])
        elif op == SIN:
            out[r] = math.sin(u[r])
        elif op == COS:
            out[r] = math.cos(u[r])
        elif op == TANH:
            out[r] = 1 - 2 / (math.exp(2 * u[r]) + 1) if abs(u[r]) > 0.5 else math.tanh(u[r])
        elif op == ATAN:
            out[r] = math.atan(u[r])
        else:
            out[r] = math.asin(u[r])


@part
def differentiate(
    code: Ints, n: int, theta: Floats, width: int, v: Floats, slopes: Floats, jacobian: Floats
) -> None:
    """Fill `jacobian` for the first `width` constants, given the last register's `slopes`."""
    for i in range(len(code) - 1):
        _with_value(VALUE, slopes[i], 0.0, n, slopes[i])
    for k in range(width):
        _with_value(VALUE, jacobian[k], 0.0, n, jacobian[k])
    for i in range(len(code) - 1, -1, -1):
        op, a, b = code[i, 0], code[i, 1], code[i, 2]
        if not code[i, 3]:
            continue
        if op <= POWER:
            _back_to_both(op, v[a], v[b], v[i], slopes[i], n, slopes[a], slopes[b])
        elif op <= RAISE:
            if b < width:
                _back_to_value(op, v[a], v[i], slopes[i], n, jacobian[b])
            if op != VALUE and code[a, 3]:
                _back_past_value(op, v[a], theta[b], v[i], slopes[i], n, slopes[a])
        else:
            _back_through(op, v[a], v[i], slopes[i], n, slopes[a])


@part
def _back_to_both(
    op: int, u: Floats, v: Floats, out: Floats, slope: Floats, n: int, du: Floats, dv: Floats
) -> None:
    if op == ADD:
        add_multiple(du, 1.0, slope, n)
        add_multiple(dv, 1.0, slope, n)
    elif op == MULTIPLY:
        _add_product(du, v, slope, n)
        _add_product(dv, u, slope, n)
    else:
        for r in range(n):
            if u[r] != 0:
                du[r] += slope[r] * v[r] * out[r] / u[r]
                dv[r] += slope[r] * out[r] * math.log(abs(u[r]))


@part
def _back_to_value(op: int, u: Floats, out: Floats, slope: Floats, n: int, dc: Floats) -> None:
    if op == SCALE:
        _add_product(dc, u, slope, n)
    elif op == RAISE:
        for r in range(n):
            if u[r] != 0:
                dc[r] += slope[r] * out[r] * math.log(abs(u[r]))
    else:
        add_multiple(dc, 1.0, slope, n)


@part
def _back_past_value(
    op: int, u: Floats, c: float, out: Floats, slope: Floats, n: int, du: Floats
) -> None:
    if op == RAISE:
        for r in range(n):
            du[r] += slope[r] * c * out[r] / u[r] if u[r] != 0 else 0.0
    else:
        add_multiple(du, c if op == SCALE else 1.0, slope, n)


@part
def _back_through(op: int, u: Floats, out: Floats, slope: Floats, n: int, du: Floats) -> None:
    if op == EXP:
        _add_product(du, out, slope, n)
        return
    for r in range(n):
        if op == LOG:
            du[r] += slope[r] / u[r]
        elif op == SIN:
            du[r] += slope[r] * math.cos(u[r])
        elif op == COS:
            du[r] -= slope[r] * math.sin(u[r])
        elif op == TANH:
            du[r] += slope[r] * (1 - out[r] * out[r])
        elif op == ATAN:
            du[r] += slope[r] / (1 + u[r] * u[r])
        else:
            du[r] += slope[r] / math.sqrt(1 - u[r] * u[r])


@part
def add_multiple(total: Floats, c: float, u: Floats, n: int) -> None:
    for r in range(n):
        total[r] += c * u[r]


@part
def _add_product(total: Floats, u: Floats, v: Floats, n: int) -> None:
    for r in range(n):
        total[r] += u[r] * v[r]


@part
def extremes(u: Floats, n: int) -> tuple[float, float]:
    low = high = u[0]
    for r in range(n):
        low = u[r] if u[r] < low else low
        high = u[r] if u[r] > high else high
    return low, high


@part
def forgive_root(code: Ints, i: int, n: int, theta: Floats, v: Floats) -> None:
    """Before a square root, lift to zero what lies just below, as a distance may during a fit."""
    if code[i, 0] == RAISE and theta[code[i, 2]] == 0.5:
        u = v[code[i, 1]]
        low, high = extremes(u, n)
        if -1e-3 * high < low < 0:
            for r in range(n):
                u[r] = 0.0 if u[r] < 0 else u[r]


@part
def is_regular(code: Ints, n: int, theta: Floats, v: Floats, reach: float) -> bool:
    """Whether no divisor changes sign, and no wave turns through more than `reach` radians."""
    for i in range(len(code)):
        op = code[i, 0]
        divides = op == RAISE and theta[code[i, 2]] < 0
        if divides or op in (SIN, COS):
            low, high = extremes(v[code[i, 1]], n)
            if low <= 0 <= high if divides else high - low > reach:
                return False
    return True
