"""Random numbers that are a function of a run and a key, so any window of rows gets the same."""

import functools
import statistics
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from equifinal import Floats

Bits: TypeAlias = NDArray[np.uint64]

# The constants of SplitMix64 (Steele, Lea and Flood, 2014).
_STEP, _FIRST, _SECOND = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
)
_NORMAL_BITS = 12


def hashes(table: Floats) -> Bits:
    """64 scrambled bits for each row of numbers."""
    bits = np.zeros(len(table), np.uint64)
    for column in table.T:
        bits = (bits ^ (column + 0.0).view(np.uint64)) + _STEP
        bits = (bits ^ bits >> 30) * _FIRST
        bits = (bits ^ bits >> 27) * _SECOND
        bits ^= bits >> 31
    return bits


def normals(keys: Bits, runs: Bits) -> Floats:
    """Standard normal numbers, `(keys, runs)`."""
    bits = _crossed(keys, runs)
    bits >>= 64 - _NORMAL_BITS
    return _normal_quantiles().take(bits.view(np.int64))


def resampled(own: Floats, keys: Bits) -> Floats:
    """One of each run's `own` values at random for each key: `(keys, runs)`."""
    picks = (_crossed(keys, hashes(own)) >> 32) * np.uint64(own.shape[1]) >> 32
    return own[np.arange(len(own)), picks.view(np.int64)]


def _crossed(keys: Bits, runs: Bits) -> Bits:
    """Only the leading bits are well mixed."""
    bits = keys[:, None] * _FIRST + runs
    bits ^= bits >> 32
    bits *= _SECOND
    return bits


@functools.cache
def _normal_quantiles() -> Floats:
    count, normal = 2**_NORMAL_BITS, statistics.NormalDist()
    return np.array([normal.inv_cdf((place + 0.5) / count) for place in range(count)])
