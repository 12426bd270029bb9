import sys

import numba
import numpy as np

from equifinal_kernels import borrowed


def test_borrowed_arrays_are_the_callers_own_and_keep_their_reference_counts():
    @numba.njit
    def add(source, scale, target):
        source, (scale, target) = borrowed((source, (scale, target)))
        target[1:] += scale * source[:-1]

    source, target = np.arange(4.0), np.ones(4)
    add(source, 2, target)
    before = sys.getrefcount(source)
    add(source, 1, target)
    assert target.tolist() == [1, 1, 4, 7]
    assert sys.getrefcount(source) == before
