"""Compiled filters for errors that are an AR(1) process plus independent noise.

With unit variance, two errors `d` steps apart have the correlation `share * persistence**d`.
A row's carry is `persistence**d` for the steps since the row before it, and 0 for the first row.
"""

import math

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import kernel, part

ROWS = 8  # taken together, so that each product is loaded and stored once for them all


@kernel(fastmath={"contract"})
def innovation_products(
    columns: Floats, carries: Floats, which: Ints, share: float
) -> tuple[Floats, Floats]:
    """`columns.T @ inv(R) @ columns` and `log det R`, for each process's correlations `R`.

    This is Kalman's filter; for a `share` of 1, the Prais-Winsten transform. It is serial in time,
    so processes run abreast, as the innermost loop. A row's carries are `carries[which[row]]`.
    The products are `(columns, columns, processes)`, on and below the diagonal.
    """
    size, lanes = columns.shape[1], carries.shape[1]
    products, log_determinant = np.zeros((size, size, lanes)), np.zeros(lanes)
    state, doubt, determinant = np.zeros((size, lanes)), np.zeros(lanes), np.zeros(lanes)
    surprises, precisions = np.zeros((size, ROWS, lanes)), np.zeros((ROWS, lanes))
    gains, weighted = np.zeros(lanes), np.zeros((ROWS, lanes))
    determinant[:] = 1.0
    for start in range(0, len(columns), ROWS):
        count = min(ROWS, len(columns) - start)
        precisions[count:] = 0.0
        for row in range(count):
            gap = which[start + row]
            for lane in range(lanes):
                kept = carries[gap, lane] ** 2
                before = kept * doubt[lane] + share * (1 - kept)
                variance = before + (1 - share)
                precisions[row, lane] = precision = 1 / variance
                gains[lane] = before * precision
                doubt[lane] = before * precision * (1 - share)
                determinant[lane] *= variance
            for i in range(size):
                value = columns[start + row, i]
                for lane in range(lanes):
                    expected = carries[gap, lane] * state[i, lane]
                    surprises[i, row, lane] = value - expected
                    state[i, lane] = expected + gains[lane] * (value - expected)
        _add_products(products, surprises, precisions, weighted)
        for lane in range(lanes):  # Logarithms are slow, so they wait until underflow is near.
            if determinant[lane] < 1e-100 or start + ROWS >= len(columns):
                log_determinant[lane] += math.log(determinant[lane])
                determinant[lane] = 1.0
    return products, log_determinant


@part(fastmath={"contract"}, forceinline=True)
def _add_products(products: Floats, values: Floats, weights: Floats, weighted: Floats) -> None:
    lanes = weights.shape[1]
    for i in range(len(values)):
        for row in range(ROWS):
            for lane in range(lanes):
                weighted[row, lane] = weights[row, lane] * values[i, row, lane]
        for j in range(i + 1):
            for lane in range(lanes):
                total = products[i, j, lane]
                for row in range(ROWS):
                    total += weighted[row, lane] * values[j, row, lane]
                products[i, j, lane] = total


@kernel()
def fading_past(columns: Floats, carry: Floats, so_far: Floats) -> Floats:
    """For each row, the sum of all earlier rows, each times `persistence**d`.

    `so_far` is that sum with the latest row, which goes from one block of rows to the next.
    """
    past = np.zeros(columns.shape)
    for row in range(len(columns)):
        for column in range(columns.shape[1]):
            past[row, column] = carry[row] * so_far[column]
            so_far[column] = past[row, column] + columns[row, column]
    return past
