"""Compiled filters for errors that are an AR(1) process plus independent noise.

With unit variance, two errors `d` steps apart have the correlation `share * persistence**d`.
`carry[t]` is `persistence**d` between rows `t - 1` and `t`, and 0 for the first row.
"""

import math

import numpy as np
from numba import float64, njit

from equifinal import Floats

from .kernels import MATRIX, VECTOR


@njit((MATRIX, VECTOR, float64), cache=True)
def whiten(columns: Floats, carry: Floats, share: float) -> tuple[Floats, float]:
    """Each column's standardised innovations, and the log determinant of the correlations.

    This is Kalman's filter. For a `share` of 1 it is the Prais-Winsten transform.
    """
    white, state = np.empty(columns.shape), np.zeros(columns.shape[1])
    doubt = log_determinant = 0.0
    for row in range(len(columns)):
        doubt = carry[row] ** 2 * doubt + share * (1 - carry[row] ** 2)
        variance = doubt + (1 - share)
        gain, unit = doubt / variance, 1 / math.sqrt(variance)
        for column in range(len(state)):
            expected = carry[row] * state[column]
            surprise = columns[row, column] - expected
            white[row, column] = surprise * unit
            state[column] = expected + gain * surprise
        doubt *= 1 - gain
        log_determinant += math.log(variance)
    return white, log_determinant


@njit((MATRIX, VECTOR), cache=True)
def fading_past(columns: Floats, carry: Floats) -> Floats:
    """For each row, the sum of all earlier rows, each times `persistence**d`."""
    past = np.zeros(columns.shape)
    for row in range(1, len(columns)):
        for column in range(columns.shape[1]):
            past[row, column] = carry[row] * (past[row - 1, column] + columns[row - 1, column])
    return past
