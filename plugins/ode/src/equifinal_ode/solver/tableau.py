"""Combining the stages of a step."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from equifinal_equations import Array, Index, Value


def weighted(weights: Sequence[float], stages: Sequence[Array], i: Index) -> Value:
    """The sum over the first stages, for one state."""
    pairs = zip(weights, stages, strict=False)
    return reduce(add, (stage[i] * float(weight) for weight, stage in pairs if weight))
