"""Every combination of a few levels of each parameter."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import attrs
import numpy as np

from equifinal import (
    Draws,
    Evaluator,
    Floats,
    InputError,
    ParameterSpace,
    Sampler,
    did_you_mean,
    option,
)

MOST_SETS = 10_000_000
USUAL_LEVELS = 5


@attrs.frozen
class Grid(Sampler):
    """A full factorial design, whose families of curves suit layer-function search.

    A parameter's levels are the middles of equally likely slices of its prior, given any parameters
    that it names. Sets that break a constraint are left out.
    """

    levels: int | Mapping[str, int] = option(
        USUAL_LEVELS,
        f"How many of each parameter, or by name, with {USUAL_LEVELS} for the others.",
        at_least=1,
    )

    @property
    def ratio(self) -> Literal["none"]:
        return "none"

    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        counts = self._counts(space.names)
        if math.prod(counts) > MOST_SETS:
            raise InputError(
                f"this grid has {math.prod(counts):,} sets, and may have {MOST_SETS:,}. "
                "Ask for fewer levels, or fix some parameters."
            )
        values = _factorial(space, counts)
        if not (allowed := space.allowed(values)).any():
            raise InputError("no set on this grid meets the constraints. Ask for more levels.")
        return Draws(evaluate(values[allowed]).ids)

    def _counts(self, names: tuple[str, ...]) -> list[int]:
        if isinstance(self.levels, int):
            return [self.levels] * len(names)
        for name, count in self.levels.items():
            if name not in names:
                raise InputError(f'no parameter "{name}" is sampled. {did_you_mean(name, names)}')
            if count < 1:
                raise InputError(f'"{name}" needs at least 1 level, not {count}.')
        return [self.levels.get(name, USUAL_LEVELS) for name in names]


def _factorial(space: ParameterSpace, counts: Sequence[int]) -> Floats:
    axes = []
    for prior, count in zip(space.priors.values(), counts, strict=True):
        shares = (np.arange(count) + 0.5) / count
        axes.append(shares if prior.parents else np.unique(prior.quantile(shares)))
    values = _every_combination(axes)
    dependent = np.array([bool(prior.parents) for prior in space.priors.values()])
    for columns, prior in space.factors(values):
        if dependent[columns].any():
            values[:, columns] = prior.quantile(values[:, columns])
    return np.unique(values, axis=0) if dependent.any() else values


def _every_combination(axes: Sequence[Floats]) -> Floats:
    """The last axis changes fastest."""
    values = np.empty((1, 0))
    for axis in axes:
        values = np.column_stack([values.repeat(len(axis), axis=0), np.tile(axis, len(values))])
    return values
