"""Compiled passes over all the rows. Many rows are shared among as many threads as BLAS may use.

The parts have a fixed size, so a result does not depend on the number of threads. Term 0 is always
the constant. It is never stored, so the user's array is not copied.
"""

import functools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numba import float64, types
from threadpoolctl import ThreadpoolController

from equifinal import Floats
from equifinal_kernels import kernel, part

from .double_double import Pair, add, pair_at, split_product

PART_CELLS = 2**19

T = TypeVar("T")
BLOCK = 256
# One compilation serves arrays of every layout, writable or not.
VECTOR = types.Array(float64, 1, "A", readonly=True)
MATRIX = types.Array(float64, 2, "A", readonly=True)


def column_ranges(matrix: Floats) -> Floats:
    """Each column's least and greatest value, as `(2, columns)`. The least is NaN if any is."""
    terms = matrix.shape[1] + 1

    def of(rows: slice) -> tuple[Floats, Floats]:
        block, low, high = (_block(matrix[rows], terms, x) for x in (1.0, np.inf, -np.inf))
        _column_ranges(matrix[rows], block, low, high)
        return low[1:].min(axis=1), high[1:].max(axis=1)

    lows, highs = zip(*in_parts(of, matrix), strict=True)
    return np.array([functools.reduce(np.minimum, lows), functools.reduce(np.maximum, highs)])


def cross_products(matrix: Floats, target: Floats, row_scale: Floats, scale: Floats) -> Floats:
    """The lower triangle of `Z'Z` as pairs, where `Z` is `[1, matrix, target]`, scaled."""

    def of(rows: slice) -> Floats:
        size = len(scale)
        room, products = (_block(matrix[rows], size + 1), np.empty(size)), np.zeros((size, size, 2))
        _cross_products(matrix[rows], target[rows], row_scale[rows], scale, *room, products)
        return products

    parts = in_parts(of, matrix)
    total = next(parts)
    for more in parts:
        total.T[:] = add(total.T, more.T)  # type: ignore[arg-type]
    return total


def weighted_sums(matrix: Floats, weights: Floats) -> Floats:
    """`weights @ [1, matrix]`. BLAS would round it differently for each number of threads."""
    sums = np.zeros(matrix.shape[1] + 1)
    _weighted_sums(matrix, weights, sums)
    return sums


def line_and_variance(matrix: Floats, coefficients: Floats, root: Floats) -> tuple[Floats, Floats]:
    """`x @ coefficients` and `|x @ root|^2` for each row `x` of `[1, matrix]`."""
    line, spread = np.empty(len(matrix)), np.empty(len(matrix))
    terms, rank = root.shape
    forms = np.zeros((2 * (rank // 2 + 1), 4 * ((terms + 3) // 4)))  # taken two by four
    forms[0, :terms], forms[1 : rank + 1, :terms] = coefficients, root.T

    def fill(rows: slice) -> None:
        block, sums = _block(matrix[rows], forms.shape[1]), _block(matrix[rows], 2, 0.0)
        _line_and_variance(matrix[rows], forms, block, sums, line[rows], spread[rows])

    list(in_parts(fill, matrix))
    return line, spread


def _block(matrix: Floats, terms: int, value: float = 1.0) -> Floats:
    """Room for some rows, term by term. It starts on a cache line, as wide vectors need."""
    if len(matrix) < BLOCK:
        return np.full((terms, len(matrix)), value)
    room = np.full(terms * BLOCK + 8, value)
    first = -room.ctypes.data % 64 // 8
    return room[first : first - 8].reshape(terms, -1)


def in_parts(work: Callable[[slice], T], matrix: Floats) -> Iterator[T]:
    rows, columns = matrix.shape
    step = BLOCK * max(4, PART_CELLS // (BLOCK * max(columns, 20)))
    parts = [slice(start, start + step) for start in range(0, max(rows, 1), step)]
    if len(parts) == 1:
        yield work(parts[0])
        return
    with ThreadPoolExecutor(max((x["num_threads"] for x in _blas().info()), default=1)) as pool:
        yield from pool.map(work, parts)


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@part()
def _load(block: Floats, rows: Floats) -> None:
    """Lay rows out term by term after the constant, so that loops over them vectorise."""
    for column in range(rows.shape[1]):
        for row in range(len(rows)):
            block[column + 1, row] = rows[row, column]


@kernel(MATRIX, float64[:, ::1], float64[:, ::1], float64[:, ::1])
def _column_ranges(matrix: Floats, block: Floats, low: Floats, high: Floats) -> None:
    """Widen `low` and `high` to hold each term's values at each place in a block."""
    for start in range(0, len(matrix), BLOCK):
        _load(block, matrix[start : start + BLOCK])
        for term in range(1, len(block)):
            for row in range(block.shape[1]):
                value, least, most = block[term, row], low[term, row], high[term, row]
                low[term, row] = value if (value < least) | (value != value) else least
                high[term, row] = value if value > most else most


@part(fastmath={"reassoc"})
def _length(block: Floats, term: int) -> float:
    total = 0.0
    for row in range(block.shape[1]):
        total += block[term, row] ** 2
    return math.sqrt(total)


@part(fastmath={"reassoc"})
def _exact_dot(block: Floats, i: int, j: int, bound: float) -> Pair:
    """A dot product to 30 digits of `bound`, the product of the two lengths.

    The heads all lie on one grid, and no partial sum exceeds `bound`, so they add up exactly in
    any order (Rump, Ogita and Oishi, 2008).
    """
    heads = rests = 0.0
    for row in range(block.shape[1]):
        head, rest = split_product(block[i, row], block[j, row], 4 * bound)
        heads += head
        rests += rest
    return heads, rests


@kernel(MATRIX, VECTOR, VECTOR, VECTOR, float64[:, ::1], float64[::1], float64[:, :, ::1])
def _cross_products(
    matrix: Floats,
    target: Floats,
    row_scale: Floats,
    scale: Floats,
    block: Floats,
    lengths: Floats,
    products: Floats,
) -> None:
    """Add to `products`. The last two rows of `block` are for the target and the rows' scales."""
    size, factors = len(scale), block[-1]
    for start in range(0, len(target), BLOCK):
        rows = matrix[start : start + BLOCK]
        _load(block, rows)
        for row in range(len(rows), len(factors)):  # Blanks what the last block leaves unfilled.
            factors[row] = 0.0
        for row in range(len(rows)):
            block[0, row], block[-2, row] = 1.0, target[start + row]
            factors[row] = row_scale[start + row]
        for i in range(size):
            unit = scale[i]
            for row in range(len(factors)):
                block[i, row] = block[i, row] * unit * factors[row]
            lengths[i] = _length(block, i)
            for j in range(i + 1):
                dot = _exact_dot(block, i, j, lengths[i] * lengths[j])
                products[i, j, 0], products[i, j, 1] = add(pair_at(products, i, j), dot)


@part(fastmath={"contract"}, forceinline=True)
def _add_two_forms(u: Floats, v: Floats, forms: Floats, i: int, block: Floats) -> None:
    """`u += forms[i] @ block` and `v += forms[i + 1] @ block`.

    Taking two forms by four terms saves loads, and skips the zeros of a triangular root.
    """
    for k in range(0, len(block), 4):
        a, b, c, d = forms[i, k], forms[i, k + 1], forms[i, k + 2], forms[i, k + 3]
        e, f, g, h = forms[i + 1, k], forms[i + 1, k + 1], forms[i + 1, k + 2], forms[i + 1, k + 3]
        if a or b or c or d or e or f or g or h:
            for row in range(len(u)):
                p, q, r, s = block[k, row], block[k + 1, row], block[k + 2, row], block[k + 3, row]
                u[row] = u[row] + a * p + b * q + c * r + d * s
                v[row] = v[row] + e * p + f * q + g * r + h * s


@kernel(MATRIX, float64[:, ::1], float64[:, ::1], float64[:, ::1], float64[::1], float64[::1])
def _line_and_variance(
    matrix: Floats, forms: Floats, block: Floats, sums: Floats, line: Floats, spread: Floats
) -> None:
    """Fill `line` with the first form, and `spread` with the sum of the others' squares.

    `block` starts as ones, and the two rows of `sums` as zeros.
    """
    u, v = sums[0], sums[1]
    for start in range(0, len(matrix), BLOCK):
        _load(block, matrix[start : start + BLOCK])
        fitted, squares = line[start : start + BLOCK], spread[start : start + BLOCK]
        for form in range(0, len(forms), 2):
            _add_two_forms(u, v, forms, form, block)
            if form == 0:
                for row in range(len(fitted)):
                    fitted[row], u[row], squares[row] = u[row], 0.0, 0.0
            for row in range(len(squares)):
                squares[row] += u[row] ** 2 + v[row] ** 2
                u[row] = v[row] = 0.0


@kernel(MATRIX, VECTOR, float64[::1])
def _weighted_sums(matrix: Floats, weights: Floats, sums: Floats) -> None:
    for row in range(len(matrix)):
        weight = weights[row]
        sums[0] += weight
        for column in range(matrix.shape[1]):
            sums[column + 1] += weight * matrix[row, column]


@kernel(VECTOR)
def residual_sums(residuals: Floats) -> tuple[float, float, float, float, float, float]:
    """The sums of the first four powers, and of neighbours' products and squared differences."""
    first = second = third = fourth = products = differences = 0.0
    for row in range(len(residuals)):
        value = residuals[row]
        first, second = first + value, second + value**2
        third, fourth = third + value**3, fourth + value**4
        if row:
            products += value * residuals[row - 1]
            differences += (value - residuals[row - 1]) ** 2
    return first, second, third, fourth, products, differences
