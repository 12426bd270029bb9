"""The digital filter of Lyne and Hollick (1979), applied as by Ladson et al. (2013)."""

import numba
import numpy as np

from equifinal import Floats

_REFLECTED = 30


@numba.njit(cache=True, nogil=True, error_model="numpy")
def total_baseflow(flow: Floats, alpha: float, passes: int) -> Floats:
    """Each run's baseflow, summed over an unbroken stretch of `(rows, runs)`.

    Each pass starts with the stretch's lowest flow as baseflow. Starting from none would bias a
    short stretch between two gaps.
    """
    rows, runs = flow.shape
    length, period = rows + 2 * _REFLECTED, 2 * (rows - 1)
    lowest = flow[0].copy()
    base, quick, previous = np.empty((length, runs)), np.zeros(runs), np.zeros(runs)
    for row in range(length):
        mirrored = rows - 1 - abs(rows - 1 - (row - _REFLECTED) % period)
        for run in range(runs):
            base[row, run] = flow[mirrored, run]
            lowest[run] = min(lowest[run], flow[mirrored, run])
    for number in range(passes):
        for step in range(length):
            here = base[length - 1 - step if number % 2 else step]
            for run in range(runs):
                change = (1 + alpha) / 2 * (here[run] - previous[run])
                quick[run] = alpha * quick[run] + change if step else here[run] - lowest[run]
                previous[run] = here[run]
                here[run] -= max(quick[run], 0.0)
    total = np.zeros(runs)
    for row in range(_REFLECTED, _REFLECTED + rows):
        for run in range(runs):
            total[run] += base[row, run]
    return total
