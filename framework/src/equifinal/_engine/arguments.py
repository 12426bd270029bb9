"""What a model or a measure is called with."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Floats, Ints
from .._contracts.model import Parameter
from .._priors.space import Columns, ParameterSpace


def columns_of(declared: Sequence[Parameter], space: ParameterSpace) -> Columns:
    return Columns([name for parameter in declared for name in parameter.columns], space)


def by_parameter(declared: Sequence[Parameter], columns: Floats) -> list[Floats]:
    """Each parameter's values: `(runs,)`, or `(runs, size)` for a vector."""
    sizes = [each.size for each in declared]
    spans = zip(itertools.accumulate((size or 1 for size in sizes), initial=0), sizes, strict=False)
    return [columns[:, at if size is None else slice(at, at + size)] for at, size in spans]


def run_seeds(seed: Sequence[int], ids: Ints) -> Any:
    """One seed a run: the SplitMix64 sequence (Steele, Lea and Flood, 2014), read at each id."""
    origin = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    mixed = origin + ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed
