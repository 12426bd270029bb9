"""Samplers that cover the priors, without regard to how the runs turn out."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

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

MAX_RUNS = 100_000_000

MOST_SETS = 10_000_000
USUAL_LEVELS = 5


@attrs.frozen
class _PriorSampler(Sampler):
    runs: int = option(10_000, "How many parameter sets to run.", at_least=1, at_most=MAX_RUNS)

    @abstractmethod
    def draw(self, space: ParameterSpace, rng: np.random.Generator) -> Floats:
        """The parameter sets, `(runs, len(space.names))`, all of which meet the constraints."""

    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        return Draws(evaluate(self.draw(space, rng)).ids)


@attrs.frozen
class MonteCarlo(_PriorSampler):
    """Independent draws from the priors (Beven and Binley, 1992).

    With the same seed, a larger study begins with the draws of a smaller one.
    """

    extensible = True

    def draw(self, space: ParameterSpace, rng: np.random.Generator) -> Floats:
        return space.draw(self.runs, rng)


@attrs.frozen
class LatinHypercube(_PriorSampler):
    """One draw from each of `runs` equally likely slices of every prior (McKay et al., 1979).

    A set that breaks a constraint gets an independent, allowed draw of the constrained parameters,
    so each set follows the constrained prior exactly, and the other parameters stay stratified.
    """

    def draw(self, space: ParameterSpace, rng: np.random.Generator) -> Floats:
        shares = np.empty((self.runs, len(space.names)), order="F")
        for column in shares.T:
            column[:] = (rng.permutation(self.runs) + rng.random(self.runs)) / self.runs
        blocks = np.array_split(shares, 1 + shares.size // 2**18)  # Quantiles make several copies.
        values = np.vstack([space.from_unit(block) for block in blocks])
        rows = np.flatnonzero(~space.allowed(values))
        columns = [space.names.index(name) for name in space.constrained]
        values[rows[:, None], columns] = space.draw(len(rows), rng)[:, columns]
        return values


@attrs.frozen
class Sobol(_PriorSampler):
    """A scrambled low-discrepancy sequence (Sobol, 1967), most even when `runs` is a power of two.

    With the same seed, a larger study begins with the draws of a smaller one.
    """

    extensible = True

    def draw(self, space: ParameterSpace, rng: np.random.Generator) -> Floats:
        from scipy.stats import qmc

        # Given a generator, SciPy would use its seed and ignore its state.
        sequence = qmc.Sobol(len(space.names), bits=52, rng=int(rng.integers(2**63)))

        def next_points(count: int) -> Floats:
            # SciPy warns unless its first request is for a power of two, and 1 is one.
            return np.vstack([sequence.random(1), sequence.random(count - 1)])

        return space.draw_from(next_points, self.runs)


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

    ratio: ClassVar[Literal["none"]] = "none"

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
