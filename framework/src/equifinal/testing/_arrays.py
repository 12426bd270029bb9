"""Arrays as the host hands them over, and comparisons of those that come back."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import Floats
from ._rule import Breach

TOLERANCE = 1e-10


def read_only(values: ArrayLike, dtype: Any = float) -> NDArray[Any]:
    """A copy that cannot be written to. A table is time-major, as simulations are."""
    array = np.array(values, dtype=dtype, order="F")
    array.flags.writeable = False
    return array


def shaped(returned: Any, shape: tuple[int, ...], axes: str) -> Floats:
    """What a component returned, as floats, if it has this shape."""
    wanted = f"numbers of shape {axes}, here {shape}"
    try:
        array = np.asarray(returned, dtype=float)
    except (TypeError, ValueError):
        raise Breach("It returned no array of numbers.", f"{returned!r:.80}", wanted) from None
    if array.shape != shape:
        found = f"shape {array.shape}" if array.ndim else repr(returned)
        raise Breach("It returned the wrong shape.", found, wanted)
    return array


def expect_same(problem: str, value: Floats, expected: Floats, tolerance: float = 0) -> None:
    """Equal, NaN for NaN, to a `tolerance` that is relative to each run's size.

    A series has the size of its largest value. A lone score, which may be a difference that
    cancels, has a size of at least 1.
    """
    size = np.where(np.isfinite(expected), np.abs(expected), 0)
    size = size.max(axis=1, keepdims=True, initial=0) if size.ndim > 1 else np.maximum(size, 1)
    same = (value == expected) | (np.abs(value - expected) <= tolerance * size)
    for at in np.argwhere(~same & ~(np.isnan(value) & np.isnan(expected)))[:1].tolist():
        place = tuple(at)
        raise Breach(f"{problem} The first difference is at {at}.", value[place], expected[place])
