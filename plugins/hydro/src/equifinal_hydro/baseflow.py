"""The digital filter of Lyne and Hollick (1979), applied as by Ladson et al. (2013)."""

import numpy as np

from equifinal import Floats
from equifinal_kernels import kernel

_REFLECTED = 30


def baseflow_and_flow(flow: Floats, alpha: float, passes: int) -> Floats:
    """Each run's baseflow and flow, summed over an unbroken stretch of `(rows, runs)`.

    Each pass starts with the stretch's lowest flow as baseflow. Starting from none would bias a
    short stretch between two gaps.
    """
    # NumPy asks the system for huge pages and numba does not, which counts on a long record.
    base = np.empty((len(flow) + 2 * _REFLECTED, flow.shape[1]))
    return _filtered(flow, alpha, passes, base)


@kernel()
def _filtered(flow: Floats, alpha: float, passes: int, base: Floats) -> Floats:
    rows, runs = flow.shape
    length, period = len(base), 2 * (rows - 1)
    lowest, totals = flow[0].copy(), np.zeros((2, runs))
    quick, previous = np.zeros(runs), np.zeros(runs)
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
    for row in range(rows):
        for run in range(runs):
            totals[0, run] += base[_REFLECTED + row, run]
            totals[1, run] += flow[row, run]
    return totals
