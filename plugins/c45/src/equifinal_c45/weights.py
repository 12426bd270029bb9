"""The weights of a user's rows."""

import numbers
from typing import Any

import numpy as np

from equifinal import Floats, InputError

_HEAVIEST = 1e30


def row_weights(sample_weight: Any, rows: int) -> Floats:
    """Weights count as rows. Those that average less than 1 are shares, and are scaled up to 1."""
    if sample_weight is None:
        return np.ones(rows)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(rows, sample_weight)
    try:
        weights = np.asarray(sample_weight, np.float64).copy()
    except (TypeError, ValueError) as error:
        raise InputError(f"weights must be numbers ({error}).", "sample_weight") from None
    if weights.shape != (rows,):
        problem = f"there must be one weight for each of {rows:,} rows, not {weights.shape}."
        raise InputError(problem, "sample_weight")
    wrong = ~((weights >= 0) & (weights <= _HEAVIEST))
    if wrong.any():
        problem = f"a weight must be from 0 to {_HEAVIEST:g}, not {weights[wrong][0]}."
        raise InputError(problem, f"sample_weight, row {wrong.argmax() + 1}")
    if not weights.any():
        raise InputError("every weight is zero. Give some row a weight.", "sample_weight")
    return weights / min(1.0, weights[weights > 0].mean())
