"""Weighted least squares, by the normal equations in 30-digit arithmetic.

The normal equations need one pass over the data, but lose twice as many digits as QR does. With
twice as many to start from, they lose no more than rounding the data to floats already has.
"""

import math

import attrs
import numpy as np
from numba import boolean, float64

from equifinal import Bools, Floats
from equifinal_kernels import kernel, part

from . import passes
from .double_double import Pair, divide, less_product, pair_at, square_root

# A term is collinear when changes of this relative size would make it exactly so. That lies above
# the rounding of 15-digit text, and 1,000 times below NIST's hardest problem.
COLLINEAR = 1e-13
# The most relative error that rounding to 15 digits and a few operations leave in a value.
ROUNDING = 1e-14
# If x is this near to collinear, x**2 may be within COLLINEAR of it, and yet be no line in x.
ILL_CONDITIONED = 10 * math.sqrt(COLLINEAR)


@attrs.frozen
class Solution:
    """Every array runs over the terms: the constant first, then the matrix's columns.

    A collinear term is not `kept`, and nor is the constant of a line through the origin. Their
    coefficients are 0.
    """

    coefficients: Floats
    kept: Bools
    root: Floats
    """`root @ root.T` is the inverse of `X'WX`, and `sqrt(W) X @ root` is orthonormal."""
    relations: Floats
    """A column for each collinear term: a combination of terms that is 0 on every row."""
    sizes: Floats
    """Each term's largest magnitude."""
    residual_length: float
    explained_length: float
    """Of the fitted values about their mean; about 0 for a line through the origin."""
    rounding: float
    """If the residuals are nothing but rounding, the greatest length that it can have. Else 0."""
    unresolved: Bools
    """Terms that are collinear as floats, though the quantities that they stand for may not be."""
    target_varies: bool


def solve(
    matrix: Floats, target: Floats, root_weights: Floats, intercept: bool, ranges: Floats
) -> Solution:
    """`ranges` holds the least and the greatest value of each column of the matrix."""
    # Powers of two bring every column near 1 without rounding, so that no square overflows.
    largest = np.array([1.0, *np.abs(ranges).max(axis=0), max(target.max(), -target.min())])
    scale = np.ldexp(1.0, -np.frexp(largest * root_weights.max())[1].clip(-1000, 1000))
    scale[0] *= intercept
    factor = passes.cross_products(matrix, target, root_weights, scale)
    slopes, norms, kept = _regress_in_turn(factor)
    _, unexplained, cancelled = norms

    term_scale, target_scale, kept = scale[:-1], scale[-1], kept[:-1]
    exact = unexplained[-1] <= ROUNDING * cancelled[-1]
    residual_makers = (np.eye(len(kept)) - slopes[:-1, :-1]).T * term_scale[:, None]
    level, along_terms = factor[-1, 0, 0], factor[-1, 1:-1, 0]
    explained = math.sqrt(along_terms @ along_terms)
    return Solution(
        coefficients=slopes[-1, :-1] * term_scale / target_scale,
        kept=kept,
        root=residual_makers[:, kept] / unexplained[:-1][kept],
        relations=residual_makers[:, 1:][:, ~kept[1:]],
        sizes=largest[:-1],
        residual_length=unexplained[-1] / target_scale,
        explained_length=explained / target_scale,
        rounding=exact * ROUNDING * cancelled[-1] / target_scale,
        unresolved=_unresolved(slopes, norms, kept, ranges),
        target_varies=not exact or explained > COLLINEAR * abs(level),
    )


def _unresolved(slopes: Floats, norms: Floats, kept: Bools, ranges: Floats) -> Bools:
    """A rank is well determined only where a wide gap parts the kept terms from the collinear.

    So a collinear term must rest on well-conditioned terms, and on more than the constant if it
    varies at all. The arrays of floats end with the target.
    """
    if kept[1:].all():
        return np.zeros_like(kept)
    lengths, unexplained, cancelled = norms
    rests_on = (np.abs(slopes) * unexplained > ROUNDING * cancelled[:, None])[:-1]
    ill_conditioned = unexplained < ILL_CONDITIONED * lengths
    varies = np.append(False, ranges[0] < ranges[1])
    on_constant_alone = rests_on[:, 0] & ~rests_on[:, 1:].any(axis=1)
    return ~kept & ((rests_on & ill_conditioned).any(axis=1) | (varies & on_constant_alone))


def evaluate(matrix: Floats, forms: Floats) -> Floats:
    """`[1, matrix] @ forms`."""
    values = matrix @ forms[1:]
    values += forms[0]
    return values


def _regress_in_turn(factor: Floats) -> tuple[Floats, Floats, Bools]:
    """Regress each column on those before it. The cross products become their Cholesky `factor`.

    Returns a row of slopes a column; three norms a column; and which columns are not collinear.
    The norms are its length, that of its residual, and the summed lengths of all that cancels in
    the residual, to which its rounding error is proportional.
    """
    size = len(factor)
    found = np.zeros((size, size)), np.zeros((3, size)), np.zeros(size, bool)
    _factorise(factor, *found, np.empty((size, 2)))
    return found


@part()
def _subtract_multiple(pairs: Floats, multiple: Pair, others: Floats) -> None:
    """`pairs -= multiple * others`. No step waits for another, so this vectorises."""
    for k in range(len(pairs)):
        pairs[k, 0], pairs[k, 1] = less_product(
            (pairs[k, 0], pairs[k, 1]), multiple, (others[k, 0], others[k, 1])
        )


@part()
def _next_cholesky_row(factor: Floats, kept: Bools, i: int) -> Pair:
    """Turn row `i` of the cross products into that of their factor; return the pivot.

    The factor is mirrored above the diagonal, so that its columns too lie in order in memory.
    """
    for j in range(i):
        entry = divide(pair_at(factor, i, j), pair_at(factor, j, j)) if kept[j] else (0.0, 0.0)
        factor[i, j, 0], factor[i, j, 1] = factor[j, i, 0], factor[j, i, 1] = entry
        _subtract_multiple(factor[i][j + 1 : i + 1], entry, factor[j][j + 1 : i + 1])
    return pair_at(factor, i, i)


@part()
def _back_substitute(factor: Floats, kept: Bools, i: int, left: Floats, slopes: Floats) -> None:
    """The coefficients of column `i` on the kept columns before it."""
    for j in range(i):
        left[j, 0], left[j, 1] = pair_at(factor, i, j)
    for j in range(i - 1, -1, -1):
        if kept[j]:
            slope = divide((left[j, 0], left[j, 1]), pair_at(factor, j, j))
            slopes[j] = slope[0]
            _subtract_multiple(left[:j], slope, factor[j][:j])


@kernel(float64[:, :, ::1], float64[:, ::1], float64[:, ::1], boolean[::1], float64[:, ::1])
def _factorise(factor: Floats, slopes: Floats, norms: Floats, kept: Bools, spare: Floats) -> None:
    lengths, unexplained, cancelled = norms[0], norms[1], norms[2]
    for i in range(len(factor)):
        cancelled[i] = lengths[i] = math.sqrt(factor[i, i, 0])
        pivot = _next_cholesky_row(factor, kept, i)
        _back_substitute(factor, kept, i, spare, slopes[i])
        for j in range(i):
            cancelled[i] += abs(slopes[i, j]) * lengths[j]
        unexplained[i] = 0.0 if pivot[0] < 0 else math.sqrt(pivot[0])
        kept[i] = unexplained[i] > COLLINEAR * cancelled[i]
        if kept[i]:
            factor[i, i, 0], factor[i, i, 1] = square_root(pivot)
