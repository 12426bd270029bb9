"""Passes over all the rows. Many rows are shared among as many threads as BLAS may use.

The parts have a fixed size, so a result does not depend on the number of threads.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from equifinal import Floats

from . import kernels

PART_CELLS = 2**19

T = TypeVar("T")


def column_ranges(matrix: Floats) -> Floats:
    """Each column's least and greatest value, as `(2, columns)`. The least is NaN if any is."""

    def of(rows: slice) -> tuple[Floats, Floats]:
        block, low, high = (
            _block(matrix[rows], matrix.shape[1] + 1, start) for start in (1.0, np.inf, -np.inf)
        )
        kernels.column_ranges(matrix[rows], block, low, high)
        return low[1:].min(axis=1), high[1:].max(axis=1)

    lows, highs = zip(*in_parts(of, matrix), strict=True)
    return np.array([functools.reduce(np.minimum, lows), functools.reduce(np.maximum, highs)])


def cross_products(matrix: Floats, target: Floats, row_scale: Floats, scale: Floats) -> Floats:
    """The lower triangle of `Z'Z` as pairs, where `Z` is `[1, matrix, target]`, scaled."""

    def of(rows: slice) -> Floats:
        size = len(scale)
        room, products = (_block(matrix[rows], size + 1), np.empty(size)), np.zeros((size, size, 2))
        kernels.cross_products(matrix[rows], target[rows], row_scale[rows], scale, *room, products)
        return products

    parts = in_parts(of, matrix)
    total = next(parts)
    for products in parts:
        kernels.add_pairs(total, products)
    return total


def weighted_sums(matrix: Floats, weights: Floats) -> Floats:
    """`weights @ [1, matrix]`."""

    def of(rows: slice) -> Floats:
        sums = np.zeros(matrix.shape[1] + 1)
        kernels.weighted_sums(matrix[rows], weights[rows], sums)
        return sums

    return functools.reduce(np.add, in_parts(of, matrix))


def line_and_spread(matrix: Floats, coefficients: Floats, root: Floats) -> tuple[Floats, Floats]:
    """`x @ coefficients` and `|x @ root|^2` for each row `x` of `[1, matrix]`."""
    line, spread = np.empty(len(matrix)), np.empty(len(matrix))
    terms, rank = root.shape
    forms = np.zeros((2 * (rank // 2 + 1), 4 * ((terms + 3) // 4)))  # taken two by four
    forms[0, :terms], forms[1 : rank + 1, :terms] = coefficients, root.T

    def fill(rows: slice) -> None:
        block, sums = _block(matrix[rows], forms.shape[1]), _block(matrix[rows], 2, 0.0)
        kernels.line_and_spread(matrix[rows], forms, block, sums, line[rows], spread[rows])

    list(in_parts(fill, matrix))
    return line, spread


def _block(matrix: Floats, terms: int, value: float = 1.0) -> Floats:
    """Room for some rows, term by term. It starts on a cache line, as wide vectors need."""
    if len(matrix) < kernels.BLOCK:
        return np.full((terms, len(matrix)), value)
    room = np.full(terms * kernels.BLOCK + 8, value)
    first = -room.ctypes.data % 64 // 8
    return room[first : first - 8].reshape(terms, -1)


def _on_threads(work: Callable[[Any], T], jobs: Iterable[Any]) -> Iterator[T]:
    threads = max((library["num_threads"] for library in _blas().info()), default=1)
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, jobs)


def in_parts(work: Callable[[slice], T], matrix: Floats) -> Iterator[T]:
    rows, columns = matrix.shape
    step = kernels.BLOCK * max(4, PART_CELLS // (kernels.BLOCK * max(columns, 20)))
    parts = [slice(start, start + step) for start in range(0, max(rows, 1), step)]
    return _on_threads(work, parts) if len(parts) > 1 else map(work, parts)


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
