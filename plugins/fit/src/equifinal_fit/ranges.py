"""The ranges of the fitted inputs, and the new rows that lie outside them."""

from collections.abc import Mapping
from typing import TypeAlias

import pandas as pd

from .columns import kind_of

Ranges: TypeAlias = Mapping[str, tuple[float, float]]


def ranges_of(inputs: pd.DataFrame) -> Ranges:
    """Of the numeric inputs."""
    numeric = ((str(name), x) for name, x in inputs.items() if kind_of(x) == "number" and x.count())
    return {name: (float(x.min()), float(x.max())) for name, x in numeric}


def extrapolation_note(inputs: pd.DataFrame, ranges: Ranges, most: int = 6) -> str | None:
    outside = {
        f'"{name}" ({low:g} to {high:g})': (inputs[name] < low) | (inputs[name] > high)
        for name, (low, high) in ranges.items()
        if name in inputs and kind_of(inputs[name]) == "number"
    }
    named = [label for label, rows in outside.items() if rows.any()]
    if not named:
        return None
    count = pd.DataFrame(outside).any(axis=1).sum()
    listed = named[:most] + [f"{len(named) - most} more"] * (len(named) > most)
    return (
        f"Extrapolated: {count:,} of {len(inputs):,} rows, outside the fitted range of "
        f"{' or '.join(listed)}."
    )
