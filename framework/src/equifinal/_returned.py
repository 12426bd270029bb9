"""Checking what a component returned, so that a fault is laid at its door."""

from typing import Any

import numpy as np

from ._arrays import Floats
from ._errors import PluginError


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
