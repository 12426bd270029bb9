"""Passes over all the rows. Many rows are shared among as many threads as BLAS may use.

The parts have a fixed size, so a result does not depend on the number of threads.
"""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from equifinal import Floats

from . import kernels

PART = 32_768

T = TypeVar("T")


def column_ranges(matrix: Floats) -> Floats:
    """Each column's least and greatest value, as `(2, columns)`. The least is NaN if any is."""
    parts = _in_parts(lambda rows: kernels.column_ranges(matrix[rows]), len(matrix))
    return functools.reduce(
        lambda a, b: np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])]), parts
    )


def cross_products(matrix: Floats, target: Floats, row_scale: Floats, scale: Floats) -> Floats:
    """The lower triangle of `Z'Z` as pairs, where `Z` is `[1, matrix, target]`, scaled."""

    def of(rows: slice) -> Floats:
        return kernels.cross_products(matrix[rows], target[rows], row_scale[rows], scale)

    return functools.reduce(kernels.add_pairs, _in_parts(of, len(matrix)))


def weighted_sums(matrix: Floats, weights: Floats) -> Floats:
    """`weights @ [1, matrix]`."""
    parts = _in_parts(lambda rows: kernels.weighted_sums(matrix[rows], weights[rows]), len(matrix))
    return functools.reduce(np.add, parts)


def line_and_spread(matrix: Floats, coefficients: Floats, root: Floats) -> tuple[Floats, Floats]:
    """`x @ coefficients` and `|x @ root|^2` for each row `x` of `[1, matrix]`."""
    line, spread = np.empty(len(matrix)), np.zeros(len(matrix))

    def fill(rows: slice) -> None:
        kernels.line_and_spread(matrix[rows], coefficients, root, line[rows], spread[rows])

    list(_in_parts(fill, len(matrix)))
    return line, spread


def _in_parts(work: Callable[[slice], T], rows: int) -> Iterator[T]:
    if rows <= PART:
        yield work(slice(None))
        return
    threads = max((library["num_threads"] for library in _blas().info()), default=1)
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, [slice(start, start + PART) for start in range(0, rows, PART)])


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
