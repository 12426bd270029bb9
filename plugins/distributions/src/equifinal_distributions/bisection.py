"""Exact inversion of a rising function, by halving the run of floating-point numbers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from equifinal import Bools, Floats, Ints

_MAGNITUDE = np.int64(2**63 - 1)


def first_where(reached: Callable[[Floats], Bools], low: ArrayLike, high: ArrayLike) -> Floats:
    """The smallest number from `low` on at which `reached` holds, or else `high`.

    It takes at most 64 steps, whatever jumps or flat stretches lie between.
    """
    first, last = (_mirror(np.asarray(end, dtype=float).view(np.int64)) for end in (low, high))
    while np.any(first < last):
        middle = (first & last) + ((first ^ last) >> 1)
        holds = reached(_mirror(middle).view(float))
        first = np.where(holds, first, np.minimum(middle + 1, last))
        last = np.where(holds, middle, last)
    return _mirror(last).view(float) + 0.0


def _mirror(bits: Ints) -> Ints:
    """Swap a float's bits for its rank among all floats, or back: negative ones run backwards."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)
