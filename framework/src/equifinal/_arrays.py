"""The array types of the contracts, and the check of what a component returns as one."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import PluginError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]


def checked_array(returned: Any, shape: tuple[int, ...], component: object, wanted: str) -> Floats:
    """`returned` as floats of exactly this shape: broadcasting would hide a fault."""
    try:
        if hasattr(returned, "filled"):  # A masked value is none.
            returned = returned.astype(float).filled(np.nan)
        array = np.asarray(returned, dtype=float)
    except (TypeError, ValueError):
        array = None
    if array is None or array.shape != shape:
        got = f"shape {array.shape}" if array is not None and array.ndim else f"{returned!r:.60}"
        raise PluginError(f"{component} returned {got}; it must return {wanted}, here {shape}.")
    return array
