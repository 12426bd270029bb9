from typing import NamedTuple

import numpy as np
import pytest
from numba.core.errors import TypingError

from equifinal_kernels import empty, kernel, part


class Arrays(NamedTuple):
    cube: np.ndarray
    flags: np.ndarray


@part()
def total(values):
    found = 0.0
    for value in values:
        found += value
    return found


def shuffle(arrays, out):
    rows = empty((2, len(out)), np.float64)
    rows[0], rows[1, :] = arrays.cube[1, 2], arrays.cube[0][1]
    rows[1, 1:] = rows[1, :3]
    for index in range(len(out)):
        arrays.flags[index] = rows[1, index] > 4
        out[index] = total(rows[0, index:]) + total(rows[1, 1:9]) + arrays.flags[index]
    return len(arrays.cube[1:])


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    def compiled(function):
        function.__module__ = "equifinal_kernels"  # A kernel must be in a package.
        return kernel(views=True)(function)

    monkeypatch.setenv("EQUIFINAL_CACHE", str(tmp_path))
    return compiled


def test_a_kernel_of_views_does_what_numpy_does(compiled):
    results = []
    for function in shuffle, compiled(shuffle):
        arrays, out = Arrays(np.arange(24.0).reshape(2, 3, 4), np.zeros(4, bool)), np.zeros(4, "i2")
        results.append((function(arrays, out), out.tolist(), arrays.flags.tolist()))
    assert results[0] == results[1] == (1, [101, 81, 61, 39], [False, False, True, True])


def test_what_a_view_cannot_do_is_refused(compiled):
    @compiled
    def alternate(values):
        return total(values[::2])

    with pytest.raises(TypeError, match="C-contiguous"):
        alternate(np.zeros(4)[::2])
    with pytest.raises(TypingError):
        alternate(np.zeros(4))
