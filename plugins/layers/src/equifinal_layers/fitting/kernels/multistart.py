"""Multistart: many formulas fitted to many curves in one call, from as many starts as needed."""

import math
from typing import Any

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import borrowed, kernel, merged, part

from .interpreter import ANY_ORDER, COS, RAISE, SCALE, SHIFT, SIN, VALUE, execute, extremes
from .least_squares import Model, Rows, Spare, Work, copy, levenberg_marquardt, linearise

_ROUNDING = 1e-30
_FASTEST = 60.0  # radians across a curve
# A Kronecker sequence: each constant steps round the unit interval by its own irrational.
_IRRATIONALS = tuple(math.sqrt(n) % 1 for n in (13, 2, 3, 7, 11, 19, 29, 21))


@kernel(fastmath=ANY_ORDER)
def fit_models(
    code: Ints,
    layout: Ints,
    owners: Ints,
    x: Floats,
    y: Floats,
    w: Floats,
    edges: Ints,
    neighbours: Ints,
    reach: float,
    variance: float,
    effort: Ints,
    theta: Floats,
    rss: Floats,
    factors: Floats,
    work: Work,
    spare: Spare,
) -> None:
    """Fit `theta[model, curve]` in place, and fill `rss[model, curve]`.

    A model's `layout` is its first and last instruction and its numbers of linear and free
    constants. `effort` is the most steps, the most restarts and a seed. A curve is done once its
    RSS is what `variance` explains. Unless `factors` is empty, it gets each curve's triangular
    factor of `[Jacobian, residual]`, for as many constants as it has room for.

    Outwards, each curve is warm-started from its neighbour. On the way back, a curve that fits
    warm-starts a neighbour that does not.
    """
    code, owners, x, y, w = borrowed((code, owners, x, y, w))
    effort, theta, factors, work, spare = borrowed((effort, theta, factors, work, spare))
    count = len(neighbours)
    for m in range(len(layout)):
        model = Model(code[layout[m, 0] : layout[m, 1]], owners[m], layout[m, 2], layout[m, 3])
        for visit in range(2 * count - 1):
            outwards, back = visit < count, 2 * count - 1 - visit
            curve = visit if outwards else neighbours[back]
            source = neighbours[visit] if outwards else back
            rows = Rows(x, y, w, edges[curve], edges[curve + 1] - edges[curve], reach)
            enough = variance * (rows.n + 4 * math.sqrt(rows.n))
            if outwards or (rss[m, curve] > enough and rss[m, curve] > 4 * rss[m, source]):
                own, neighbour = theta[m, curve], theta[m, source]
                rss[m, curve] = _fit_curve(
                    model, rows, own, neighbour, source >= 0, enough, effort, work, spare
                )
                width = factors.shape[1] - 1
                if len(factors) and linearise(model, rows, own, width, work) < math.inf:
                    for k in range(width + 1):
                        copy(work.r[k, : width + 1], factors[curve, k])


@merged(fastmath=ANY_ORDER)
def _fit_curve(
    model: Model,
    rows: Rows,
    theta: Floats,
    neighbour: Floats,
    warm: bool,
    enough: float,
    effort: Ints,
    work: Work,
    spare: Spare,
) -> float:
    """Start from `theta`, then from the neighbouring curve, then from guesses, until one will do.

    A later start must be clearly better, so that curves stay on one branch of sign and phase.
    """
    given, trial, guess = spare.vectors[2], spare.vectors[3], spare.vectors[4]
    copy(theta, given)
    unknown, draws = _unknowns(model, given, rows.reach)
    best, exact = math.inf, _rounding(rows)
    restarts = effort[1] + 2 * (unknown > 2) if unknown else 0
    for attempt in range(1 if unknown else 0, 2 + restarts):
        copy(given, trial)
        if attempt == 1:
            if not warm or model.linear == model.free:
                continue
            copy(neighbour[: model.free], trial)
        least = math.inf
        for draw in range(draws if attempt > 1 else 0):
            copy(given, guess)
            _guess(model, rows, guess, effort[2] + attempt * draws + draw, work)
            rss = linearise(model, rows, guess, model.linear, work)
            if rss < least:
                least = rss
                copy(guess, trial)
        rss = levenberg_marquardt(model, rows, trial, effort[0], exact, work, spare)
        if rss < (0.5 if warm else 1.0) * best:
            best = rss
            copy(trial, theta)
        if best <= enough:
            break
    return best


@part(fastmath=ANY_ORDER)
def _unknowns(model: Model, theta: Floats, reach: float) -> tuple[int, int]:
    """How many non-linear constants have no value, and how many guesses a start needs."""
    unknown, draws = 0, 1
    for i in range(len(model.code)):
        op, k = model.code[i, 0], model.code[i, 2]
        if VALUE <= op <= RAISE and k >= model.linear and math.isnan(theta[k]):
            unknown += 1
            # A frequency has a local minimum every few radians, and other constants have few.
            is_frequency = op == SCALE and _feeds_sinusoid(model.code, i)
            draws += 2 + (int(min(reach, _FASTEST) / 4) if is_frequency else 0)
    return unknown, draws


@part(fastmath=ANY_ORDER)
def _rounding(rows: Rows) -> float:
    """The RSS that rounding alone would leave."""
    total = 0.0
    for r in range(rows.first, rows.first + rows.n):
        weighted = rows.w[r] * rows.y[r]
        total += _ROUNDING * weighted * weighted
    return total


@merged(fastmath=ANY_ORDER)
def _guess(model: Model, rows: Rows, theta: Floats, draw: int, work: Work) -> None:
    """Give each unknown constant a value in scale with what it acts on, whatever the units."""
    code = model.code
    done: Any = np.intp(0)
    for i in range(len(code)):
        op, k = code[i, 0], code[i, 2]
        if VALUE <= op <= RAISE and k < model.linear:
            theta[k] = 1.0
        elif VALUE <= op <= RAISE and math.isnan(theta[k]):
            execute(code[:i], done, rows.x, rows.first, rows.n, theta, 0.0, work.values)
            operand = rows.x[0, rows.first :] if op == VALUE else work.values[code[i, 1]]
            low, high = extremes(operand, rows.n)
            theta[k], done = initial_guess(code, i, low, high, draw, rows.reach), np.intp(i)
    work.operations[0] += 0.5 * (rows.n + 6) * len(code)


@part(fastmath=ANY_ORDER)
def initial_guess(code: Ints, i: int, low: float, high: float, draw: int, reach: float) -> float:
    """Guess number `draw` at the constant of instruction `i`, whose operand spans low to high."""
    op, k, size = code[i, 0], code[i, 2], max(abs(low), abs(high))
    share = (0.37 * k + (draw + 1) * _IRRATIONALS[k % len(_IRRATIONALS)]) % 1
    if op == RAISE:
        return 5.3 * share - 2.3
    if op == VALUE:  # on its own, as in x / c or c**x: anything from about 1 to the input's size
        return math.exp(3 * share - 2.5) * (size if draw % 2 and size > 0 else 1.0)
    if _feeds_sinusoid(code, i):
        turn = 0.5 + share**1.5 * (min(reach, _FASTEST) - 0.5)
        return turn / (high - low) if op == SCALE else math.pi * share
    if op == SHIFT and share < 0.5:  # puts the zero among the data, or beside them
        return -(low + (4 * share - 0.5) * (high - low))
    if op == SHIFT:
        return size * math.exp(10 * share - 8) - min(low, 0.0)
    if size == 0:
        return 1.0
    if share >= 0.6:
        return -math.exp(11 * share - 8.5) / size
    smallest = max(min(abs(low), abs(high)), 1e-4 * size)
    return math.exp(6 * share - 2) / size * (size / smallest) ** share


@part(fastmath=ANY_ORDER)
def _feeds_sinusoid(code: Ints, i: int) -> bool:
    following = i + 1
    if following < len(code) and code[following, 0] == SHIFT:
        following += 1
    return following < len(code) and code[following, 0] in (SIN, COS)
