"""Least squares for one formula on one curve, from one start.

Levenberg-Marquardt steps move the non-linear constants. The linear ones are solved at every step:
variable projection (Golub and Pereyra, 1973), with Kaufman's (1975) Jacobian.
The matrices are too small to be worth LAPACK's time, so they are factorised here.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import merged, part

from .interpreter import ANY_ORDER, RAISE, SCALE, VALUE, differentiate, execute, is_regular

_ROOT_SLACK = 1e-3
_DEPENDENT = 1e-24  # the share of its squared length that a column must keep to count


class Model(NamedTuple):
    """The first `linear` constants multiply the terms of a sum, and the first `free` are fitted.

    `owner` gives, for a non-linear constant, the linear one that multiplies its term.
    """

    code: Ints
    owner: Ints
    linear: int
    free: int


class Rows(NamedTuple):
    """One curve: `n` rows from `first`, on which a sinusoid may span `reach` radians."""

    x: Floats
    y: Floats
    w: Floats
    first: int
    n: int
    reach: float


class Work(NamedTuple):
    """Scratch arrays. `r` is the latest triangular factor, and `operations` counts the work."""

    values: Floats
    adjoints: Floats
    columns: Floats
    r: Floats
    operations: Floats

    @classmethod
    def sized(cls, registers: int, constants: int, rows: int) -> "Work":
        side = constants + 1
        values, adjoints = np.empty((registers, rows)), np.empty((registers, rows))
        return cls(values, adjoints, np.empty((side, rows)), np.empty((side, side)), np.zeros(1))


class Spare(NamedTuple):
    """Room for two more factors and five sets of constants, which `linearise` leaves alone."""

    accepted: Floats
    damped: Floats
    vectors: Floats

    @classmethod
    def sized(cls, constants: int) -> "Spare":
        side = constants + 1
        return cls(np.empty((side, side)), np.empty((side, side)), np.empty((5, constants)))


@part(fastmath=ANY_ORDER)
def copy(source: Floats, target: Floats) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@part(fastmath=ANY_ORDER)
def linearise(model: Model, rows: Rows, theta: Floats, width: int, work: Work) -> float:
    """Solve the linear constants, leave the triangular factor in `work.r`, and return the RSS."""
    code, n, last = model.code, rows.n, len(model.code) - 1
    top: Any = np.intp(0)  # for a literal, numba would compile what it is passed to once more
    work.operations[0] += (n + 6) * (len(code) + 0.05 * width * width)
    for k in range(model.linear):
        theta[k] = 1.0
    execute(code, top, rows.x, rows.first, n, theta, _ROOT_SLACK, work.values)
    if not is_regular(code, n, theta, work.values, rows.reach):
        return math.inf
    y, w = rows.y[rows.first :], rows.w[rows.first :]
    target, fitted, adjoint = work.columns[width], work.values[last], work.adjoints[last]
    for r in range(n):
        adjoint[r], target[r] = w[r], w[r] * (y[r] if model.linear else y[r] - fitted[r])
    differentiate(code, n, theta, width, work.values, work.adjoints, work.columns)
    orthogonalise(work.columns, width, n, work.r)
    back_substitute(work.r, top, model.linear, width, theta)
    rss = everything = 0.0
    for k in range(width + 1):
        everything += work.r[k, k]
        if k >= model.linear:
            rss += work.r[k, width] * work.r[k, width]
    return rss if rss + everything < math.inf else math.inf


@merged(fastmath=ANY_ORDER)
def levenberg_marquardt(
    model: Model, rows: Rows, theta: Floats, steps: int, exact: float, work: Work, spare: Spare
) -> float:
    """Move `theta` downhill until a step gains a hundredth of a row's share, and return the RSS.

    A step that cuts the RSS by a fifth does not count towards `steps`.
    """
    accepted, damped, step, trial = spare.accepted, spare.damped, spare.vectors[0], spare.vectors[1]
    rss, damping, refusals = math.inf, 1e-3, np.intp(0)
    copy(theta, trial)
    for _ in range(6 * steps + 1):
        found = linearise(model, rows, trial, model.free, work)
        steps -= not found < 0.8 * rss
        if found < rss:
            copy(trial, theta)
            promised, small = _accept(model, work.r, accepted), 0.01 * found / rows.n
            stalled, rss = rss - found <= small and damping < 1e-4, found
            if promised <= small or rss <= exact or stalled:
                break
            damping *= 0.2 if refusals else 0.03
            refusals = np.intp(0)
        else:
            refusals += 1
            damping = max(damping, 1e-9) * math.pow(6.0, float(refusals))
            if rss == math.inf or refusals > 4 or rss <= 1e4 * exact:
                break
        if steps < 0:
            break
        damp(accepted, model.linear, model.free, damping, damped)
        back_substitute(damped, model.linear, model.free, model.free, step)
        _move(model, theta, step, refusals < 2, trial)  # type: ignore[arg-type]
    return rss


@part(fastmath=ANY_ORDER)
def _accept(model: Model, r: Floats, accepted: Floats) -> float:
    """Keep a trial's factor, and return the fall in the RSS that a full step from it promises."""
    promised = 0.0
    for k in range(model.linear, model.free):
        copy(r[k], accepted[k])
        promised += r[k, model.free] * r[k, model.free]
    return promised


@part(fastmath=ANY_ORDER)
def _move(model: Model, theta: Floats, step: Floats, geometric: bool, out: Floats) -> None:
    """The valley of `c * x**p` is straight in log c, so `geometric` moves such a c by a factor."""
    code = model.code
    for i in range(len(code)):
        op, k = code[i, 0], code[i, 2]
        if VALUE <= op <= RAISE and model.linear <= k < model.free:
            scale = theta[model.owner[k]] if model.linear else 1.0
            change = step[k] / scale if scale != 0 else 0.0
            scales_fitted = op == SCALE and code[code[i, 1], 3]
            if geometric and scales_fitted and abs(change) < 5 * abs(theta[k]):
                out[k] = theta[k] * math.exp(change / theta[k])
            else:
                out[k] = theta[k] + change


@part(fastmath=ANY_ORDER)
def orthogonalise(columns: Floats, width: int, n: int, r: Floats) -> None:
    """Modified Gram-Schmidt. A column that depends on the earlier ones gets a row of zeros."""
    for k in range(width + 1):
        u, length, counts = columns[k], 0.0, True
        for j in range(k, width + 1):
            other, product = columns[j], 0.0
            for row in range(n):
                product += u[row] * other[row]
            if j == k:
                length = whole = product
                for earlier in range(k):
                    whole += r[earlier, k] * r[earlier, k]
                counts = k == width or not length <= _DEPENDENT * whole
                r[k, k] = math.sqrt(length) if counts or whole == math.inf else 0.0
                continue
            overlap = product / length if counts else 0.0
            for row in range(n):
                other[row] -= overlap * u[row]
            r[k, j], r[j, k] = overlap * r[k, k], 0.0


@part(fastmath=ANY_ORDER)
def back_substitute(r: Floats, start: int, stop: int, last: int, solution: Floats) -> None:
    """Solve for unknowns `start` to `stop`, with column `last` as the right-hand side."""
    for k in range(stop - 1, start - 1, -1):
        rest = r[k, last]
        for j in range(k + 1, stop):
            rest -= r[k, j] * solution[j]
        solution[k] = rest / r[k, k] if r[k, k] != 0 else 0.0


@part(fastmath=ANY_ORDER)
def damp(r: Floats, start: int, stop: int, damping: float, out: Floats) -> None:
    """Marquardt's factor: a copy of `r` with a row of damping for each constant rotated into it."""
    extra = out[stop]
    for k in range(start, stop):
        copy(r[k], out[k])
    for k in range(start, stop):
        squares = 0.0
        for j in range(start, k + 1):
            squares += r[j, k] * r[j, k]
        for j in range(k, stop + 1):
            extra[j] = 0.0
        extra[k] = math.sqrt(damping * squares)
        for j in range(k, stop):
            radius = math.sqrt(out[j, j] * out[j, j] + extra[j] * extra[j])
            if radius > 0:
                cos, sin = out[j, j] / radius, extra[j] / radius
                for m in range(j, stop + 1):
                    upper, lower = out[j, m], extra[m]
                    out[j, m], extra[m] = cos * upper + sin * lower, cos * lower - sin * upper
