"""Least squares for many formulas on many curves, in one compiled call.

Levenberg-Marquardt steps move the non-linear constants. The linear ones are solved at every step:
variable projection (Golub and Pereyra, 1973), with Kaufman's (1975) Jacobian.
"""

import math
from typing import NamedTuple

import numpy as np

from equifinal import Floats, Ints

from .compiling import kernel, merged, part
from .guesses import draws_needed, plausible
from .machine import (
    RAISE,
    SCALE,
    VALUE,
    add_multiple,
    differentiate,
    execute,
    extremes,
    forgive_root,
    is_regular,
)

_DEPENDENT = 1e-24  # the share of its squared length that a column must keep to count
_ROUNDING = 1e-30


class Model(NamedTuple):
    """The first `linear` constants multiply the terms of a sum, and the first `free` are fitted.

    `owner` gives, for a non-linear constant, the linear one that multiplies its term.
    """

    code: Ints
    owner: Ints
    linear: int
    free: int


class Rows(NamedTuple):
    x: Floats
    y: Floats
    w: Floats
    first: int
    n: int
    reach: float


class Work(NamedTuple):
    values: Floats
    slopes: Floats
    columns: Floats
    r: Floats
    accepted: Floats
    damped: Floats
    vectors: Floats
    operations: Floats


@part
def _dot(u: Floats, v: Floats, n: int) -> float:
    total = 0.0
    for r in range(n):
        total += u[r] * v[r]
    return total


@part
def _copy(source: Floats, target: Floats, n: int) -> None:
    for k in range(n):
        target[k] = source[k]


@part
def _orthogonalise(columns: Floats, width: int, n: int, r: Floats) -> None:
    """Modified Gram-Schmidt. A column that depends on the earlier ones gets a row of zeros."""
    for k in range(width + 1):
        length = _dot(columns[k], columns[k], n)
        whole = length
        for j in range(k):
            whole += r[j, k] * r[j, k]
        counts = k == width or not length <= _DEPENDENT * whole
        r[k, k] = math.sqrt(length) if counts or whole == math.inf else 0.0
        for j in range(k + 1, width + 1):
            overlap = _dot(columns[k], columns[j], n) / length if counts else 0.0
            add_multiple(columns[j], -overlap, columns[k], n)
            r[k, j], r[j, k] = overlap * r[k, k], 0.0


@part
def _back_substitute(r: Floats, start: int, stop: int, last: int, solution: Floats) -> None:
    for k in range(stop - 1, start - 1, -1):
        rest = r[k, last]
        for j in range(k + 1, stop):
            rest -= r[k, j] * solution[j]
        solution[k] = rest / r[k, k] if r[k, k] != 0 else 0.0


@part
def _linearise(model: Model, rows: Rows, theta: Floats, width: int, work: Work) -> float:
    """Solve the linear constants, leave the triangular factor in `work.r`, and return the RSS."""
    code, n, last = model.code, rows.n, len(model.code) - 1
    work.operations[0] += (n + 6) * (len(code) + 0.05 * width * width)
    for k in range(model.linear):
        theta[k] = 1.0
    for i in range(len(code)):
        forgive_root(code, i, n, theta, work.values)
        execute(code, i, rows.x, rows.first, n, theta, work.values)
    if not is_regular(code, n, theta, work.values, rows.reach):
        return math.inf
    y, w, target, fitted = (
        rows.y[rows.first :],
        rows.w[rows.first :],
        work.columns[width],
        work.values[last],
    )
    for r in range(n):
        target[r] = w[r] * (y[r] if model.linear else y[r] - fitted[r])
    _copy(w, work.slopes[last], n)
    differentiate(code, n, theta, width, work.values, work.slopes, work.columns)
    _orthogonalise(work.columns, width, n, work.r)
    _back_substitute(work.r, 0, model.linear, width, theta)
    rss = everything = 0.0
    for k in range(width + 1):
        everything += work.r[k, k]
        if k >= model.linear:
            rss += work.r[k, width] ** 2
    return rss if rss + everything < math.inf else math.inf


@part
def _damped_step(
    r: Floats, start: int, stop: int, damping: float, out: Floats, step: Floats
) -> None:
    """Marquardt's step, by rotating a row of damping for each constant into a copy of `r`."""
    extra = out[stop]
    for k in range(start, stop):
        _copy(r[k], out[k], stop + 1)
    for k in range(start, stop):
        for j in range(k, stop + 1):
            extra[j] = 0.0
        for j in range(start, k + 1):
            extra[k] += damping * r[j, k] ** 2
        extra[k] = math.sqrt(extra[k])
        for j in range(k, stop):
            radius = math.sqrt(out[j, j] ** 2 + extra[j] ** 2)
            if radius > 0:
                cos, sin = out[j, j] / radius, extra[j] / radius
                for m in range(j, stop + 1):
                    out[j, m], extra[m] = (
                        cos * out[j, m] + sin * extra[m],
                        cos * extra[m] - sin * out[j, m],
                    )
    _back_substitute(out, start, stop, stop, step)


@merged
def _descend(
    model: Model, rows: Rows, theta: Floats, steps: int, exact: float, work: Work
) -> float:
    """Move `theta` downhill until a step gains a hundredth of a row's share, and return the RSS.

    A step that cuts the RSS by a fifth does not count towards `steps`.
    """
    start, stop, step, trial = model.linear, model.free, work.vectors[0], work.vectors[1]
    rss, damping, refusals, geometric = math.inf, 1e-3, 0, True
    _copy(theta, trial, len(theta))
    for _ in range(6 * steps + 1):
        found = _linearise(model, rows, trial, stop, work)
        steps -= not found < 0.8 * rss
        if found < rss:
            gained, rss, promised = rss - found, found, 0.0
            _copy(trial, theta, stop)
            for k in range(start, stop):
                _copy(work.r[k], work.accepted[k], stop + 1)
                promised += work.r[k, stop] ** 2
            small = 0.01 * rss / rows.n
            if promised <= small or rss <= exact or (gained <= small and damping < 1e-4):
                break
            damping, refusals, geometric = damping * (0.2 if refusals else 0.03), 0, True
        else:
            damping, refusals = max(damping, 1e-9) * 6.0 ** (refusals + 1), refusals + 1
            geometric = refusals < 2
            if rss == math.inf or refusals > 4 or rss <= 1e4 * exact:
                break
        if steps < 0:
            break
        _damped_step(work.accepted, start, stop, damping, work.damped, step)
        _move(model, theta, step, geometric, trial)
    return rss


@part
def _move(model: Model, theta: Floats, step: Floats, geometric: bool, out: Floats) -> None:
    """The valley of `c * x**p` is straight in log c, so `geometric` moves such a c by a factor."""
    code = model.code
    for i in range(len(code)):
        op, k = code[i, 0], code[i, 2]
        if VALUE <= op <= RAISE and model.linear <= k < model.free:
            scale = theta[model.owner[k]] if model.linear else 1.0
            change = step[k] / scale if scale != 0 else 0.0
            if (
                geometric
                and op == SCALE
                and code[code[i, 1], 3]
                and abs(change) < 5 * abs(theta[k])
            ):
                out[k] = theta[k] * math.exp(change / theta[k])
            else:
                out[k] = theta[k] + change


@merged
def _guess(model: Model, rows: Rows, theta: Floats, draw: int, work: Work) -> None:
    """Give each unknown constant a value in scale with what it acts on, whatever the units."""
    code = model.code
    for i in range(len(code)):
        op, k = code[i, 0], code[i, 2]
        if VALUE <= op <= RAISE and k < model.linear:
            theta[k] = 1.0
        elif VALUE <= op <= RAISE and math.isnan(theta[k]):
            operand = rows.x[0, rows.first :] if op == VALUE else work.values[code[i, 1]]
            low, high = extremes(operand, rows.n)
            theta[k] = plausible(code, i, low, high, draw, rows.reach)
        execute(code, i, rows.x, rows.first, rows.n, theta, work.values)
    work.operations[0] += 0.5 * (rows.n + 6) * len(code)


@merged
def _restart(
    model: Model, rows: Rows, given: Floats, draws: int, seed: int, out: Floats, work: Work
) -> None:
    """Put in `out` the best of several guesses at the constants that `given` leaves unknown."""
    best, trial = math.inf, work.vectors[2][: len(out)]
    _copy(given, out, len(out))
    for draw in range(draws):
        _copy(given, trial, len(out))
        _guess(model, rows, trial, seed + draw, work)
        rss = _linearise(model, rows, trial, model.linear, work)
        if rss < best:
            best = rss
            _copy(trial, out, len(out))


@merged
def _fit_curve(
    model: Model,
    rows: Rows,
    theta: Floats,
    neighbour: Floats,
    enough: float,
    effort: Ints,
    work: Work,
) -> float:
    """Start from `theta`, then from the neighbouring curve, then from guesses, until one will do.

    A later start must be clearly better, so that curves stay on one branch of sign and phase.
    """
    steps, restarts, seed = effort[0], effort[1], effort[2]
    given, trial = work.vectors[3][: len(theta)], work.vectors[4][: len(theta)]
    _copy(theta, given, len(theta))
    exact, unknown, draws = 0.0, 0, 1
    for r in range(rows.first, rows.first + rows.n):
        exact += _ROUNDING * (rows.w[r] * rows.y[r]) ** 2
    for i in range(len(model.code)):
        op, k = model.code[i, 0], model.code[i, 2]
        if VALUE <= op <= RAISE and k >= model.linear and math.isnan(given[k]):
            unknown += 1
            draws += draws_needed(model.code, i, rows.reach)
    best = math.inf
    restarts = 0 if unknown == 0 else restarts + 2 * (unknown > 2)
    for attempt in range(2 + restarts):
        _copy(given, trial, len(theta))
        if attempt == 1:
            if len(neighbour) == 0 or model.linear == model.free:
                continue
            _copy(neighbour, trial, model.free)
        elif attempt > 1:
            _restart(model, rows, given, draws, seed + attempt * draws, trial, work)
        elif unknown:
            continue
        rss = _descend(model, rows, trial, steps, exact, work)
        if rss < (0.5 if len(neighbour) else 1.0) * best:
            best = rss
            _copy(trial, theta, len(theta))
        if best <= enough:
            break
    return best


@merged
def _span(table: Rows, edges: Ints, curve: int) -> Rows:
    first, end = edges[curve], edges[curve + 1]
    return Rows(table.x, table.y, table.w, first, end - first, table.reach)


@merged
def _fit_curves(
    model: Model,
    table: Rows,
    edges: Ints,
    neighbours: Ints,
    variance: float,
    effort: Ints,
    theta: Floats,
    rss: Floats,
    work: Work,
) -> None:
    """Outwards, each curve learns from its neighbour. On the way back, one that fits repays it."""
    count = len(neighbours)
    for visit in range(2 * count - 1):
        outwards = visit < count
        curve = visit if outwards else neighbours[2 * count - 1 - visit]
        tutor = neighbours[visit] if outwards else 2 * count - 1 - visit
        rows = _span(table, edges, curve)
        enough = variance * (rows.n + 4 * math.sqrt(rows.n))
        if outwards or (rss[curve] > enough and rss[curve] > 4 * rss[tutor]):
            neighbour = theta[tutor][: theta.shape[1] if tutor >= 0 else 0]
            rss[curve] = _fit_curve(model, rows, theta[curve], neighbour, enough, effort, work)


@kernel
def fit_models(
    code: Ints,
    layout: Ints,
    owners: Ints,
    theta: Floats,
    x: Floats,
    y: Floats,
    w: Floats,
    edges: Ints,
    neighbours: Ints,
    reach: float,
    variance: float,
    effort: Ints,
    factors: Floats,
) -> tuple[Floats, float]:
    """Fit `theta[model, curve]` in place. Return each RSS, and the operations that it all took.

    A model's `layout` is its first and last instruction and its numbers of linear and free
    constants. `effort` is the most steps, the most restarts and a seed. A curve is done once its
    RSS is what `variance` explains. Unless `factors` is empty, it gets each curve's triangular
    factor of `[Jacobian, residual]`, for as many constants as it has room for.
    """
    longest = registers = 0
    for curve in range(len(neighbours)):
        longest = max(longest, edges[curve + 1] - edges[curve])
    for m in range(len(layout)):
        registers = max(registers, layout[m, 1] - layout[m, 0])
    side = theta.shape[2] + 1
    work = Work(
        np.empty((registers, longest)),
        np.empty((registers, longest)),
        np.empty((side, longest)),
        np.empty((side, side)),
        np.empty((side, side)),
        np.empty((side, side)),
        np.empty((5, side)),
        np.zeros(1),
    )
    table, rss = Rows(x, y, w, edges[0], edges[-1], reach), np.empty((len(layout), len(neighbours)))
    for m in range(len(layout)):
        model = Model(code[layout[m, 0] : layout[m, 1]], owners[m], layout[m, 2], layout[m, 3])
        _fit_curves(model, table, edges, neighbours, variance, effort, theta[m], rss[m], work)
        for curve in range(len(factors)):
            rows, width = _span(table, edges, curve), factors.shape[1] - 1
            if _linearise(model, rows, theta[m, curve], width, work) < math.inf:
                for k in range(width + 1):
                    _copy(work.r[k], factors[curve, k], width + 1)
    return rss, work.operations[0]


@kernel
def evaluate(code: Ints, theta: Floats, x: Floats, width: int) -> tuple[Floats, Floats]:
    """The formula on every row, and its derivatives by the first `width` constants."""
    block, count, last = 256, x.shape[1], len(code) - 1
    values, slopes = np.empty((len(code), block)), np.empty((len(code), block))
    result, jacobian, columns = np.empty(count), np.empty((width, count)), np.empty((width, block))
    for first in range(0, count, block):
        n = min(block, count - first)
        for i in range(len(code)):
            execute(code, i, x, first, n, theta, values)
        _copy(values[last], result[first:], n)
        if width:
            for r in range(n):
                slopes[last, r] = 1.0
            differentiate(code, n, theta, width, values, slopes, columns)
            for k in range(width):
                _copy(columns[k], jacobian[k, first:], n)
    return result, jacobian
