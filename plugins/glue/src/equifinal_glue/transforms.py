"""Transforms of the observations and the simulations, which stress low values in a score."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from equifinal import Floats, InputError, Observations

Transformed = tuple[Observations, Callable[[Floats], Floats]]

# The offset keeps zeros finite (Pushpalatha, Perrin, Le Moine and Andréassian, 2012).
_OFFSET_SHARE = 0.01


def log(cells: Observations) -> Transformed:
    """The logarithm, after 1% of the mean observation is added."""
    logged = attrs.evolve(cells, logarithms=True)
    return _transformed("log", logged, lambda values, offset: np.log(values + offset))


def sqrt(cells: Observations) -> Transformed:
    """The square root."""
    return _transformed("sqrt", cells, lambda values, offset: np.sqrt(values))


def inverse(cells: Observations) -> Transformed:
    """The reciprocal, after 1% of the mean observation is added."""
    return _transformed("inverse", cells, lambda values, offset: 1 / np.maximum(values + offset, 0))


def _transformed(
    name: str, cells: Observations, function: Callable[[Any, Any], Any]
) -> Transformed:
    known = ~np.isnan(cells.values)
    totals = np.bincount(cells.outputs, np.where(known, cells.values, 0))
    offsets = (_OFFSET_SHARE * totals / np.bincount(cells.outputs, known).clip(min=1))[
        cells.outputs
    ]
    with np.errstate(all="ignore"):
        values = function(cells.values, offsets)
    for cell in np.flatnonzero(known & ~np.isfinite(values))[:1]:
        problem = f'the transform "{name}" cannot take {cells.values[cell]:g}.'
        raise InputError(problem, cells.place(cell))
    values.flags.writeable = False
    return attrs.evolve(cells, values=values), lambda series: function(series, offsets[:, None])
