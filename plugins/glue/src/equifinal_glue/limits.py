"""Limits of acceptability: a range for each observation, which a run must stay within."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import attrs
import numpy as np

from equifinal import (
    Criterion,
    Direction,
    Example,
    Floats,
    InputError,
    Observations,
    Scorer,
    option,
)

from .informal import Skill, finite_scorer, refuse_logarithms, values_of
from .sums import by_blocks, minus, run_major, total

# In floating point, 1.1 - 1 is a shade over 0.1, and an error that equals its limit is within it.
_ROUNDING = 1 + 1e-9
_LEAST_ROOM = 1e-150

_LARGEST_SHARE = 4.0


@attrs.frozen(eq=False)
class Limits:
    """Each observation, and how far a run may fall `below` it or rise `above` it."""

    values: Floats
    below: Floats
    above: Floats

    def __getitem__(self, cells: np.ndarray) -> "Limits":
        return Limits(self.values[cells], self.below[cells], self.above[cells])

    @np.errstate(over="ignore")
    def deviations(self, simulated: Floats, out: Floats | None = None) -> Floats:
        """For `(observations, runs)`: 0 at the observation, and -1 and 1 at its limits."""
        errors = minus(simulated, self.values, np.empty(simulated.shape) if out is None else out)
        down, up = (
            1 / np.maximum(room * _ROUNDING, _LEAST_ROOM)[:, None]
            for room in (self.below, self.above)
        )
        errors *= up if self.below is self.above else np.where(errors > 0, up, down)
        return errors


@attrs.frozen
class LimitsOfAcceptability(Skill):
    """Judges a run by whether it stays within a range around each observation (Beven, 2006).

    A run that does scores its mean weight over the observations, from 0 to 1. One that does not
    scores below 0: 1 minus the factor by which the limits would have to widen, and is rejected.
    """

    absolute: float | None = option(None, "The error allowed, in the output's units.", at_least=0)
    relative: float | None = option(
        None, "The error allowed, as a share of the observation. It adds to `absolute`.", at_least=0
    )
    error: str | None = option(None, "A column with the error allowed for each observation.")
    lower: str | None = option(None, "A column with each observation's lower limit.")
    upper: str | None = option(None, "A column with each observation's upper limit.")
    tolerate: float = option(
        0.0, "The share of the observations that a run may miss.", at_least=0, below=1
    )
    weights: Literal["triangular", "trapezoidal", "flat"] = option(
        "triangular", "How an observation's weight falls from 1 to 0 at its limits."
    )
    core: float | None = option(
        None,
        "The share of the way to a limit over which trapezoidal weights stay 1; by default 0.5.",
        above=0,
        below=1,
    )

    def __attrs_post_init__(self) -> None:
        if (self.lower is None) != (self.upper is None):
            raise InputError('limits from columns need both "lower" and "upper".')
        if self.error is not None and self.lower is not None:
            raise InputError('give either "error", or "lower" and "upper".')
        if not (self.absolute or self.relative or self.columns):
            raise InputError(
                'say how far a run may stray: "absolute", "relative" (0.2 is 20%), or the columns '
                '"error" or "lower" and "upper".'
            )
        if self.relative and _LARGEST_SHARE < self.relative < math.inf:
            raise InputError(
                f'"relative" is a share, so {self.relative:g} would allow {self.relative:.0%}. '
                f"For {self.relative:g}%, write {self.relative / 100:g}."
            )
        if math.inf in (self.absolute, self.relative):
            raise InputError("a limit must be finite.")
        if self.core is not None and self.weights != "trapezoidal":
            raise InputError('"core" needs weights = "trapezoidal".')

    @classmethod
    def examples(cls) -> list[Example]:
        columns = {"y": [2, 5, 3, 8], "low": [1, 3, 3, 4], "high": [5, 6, 4, 9]}
        return [
            Example(cls(absolute=3)),
            Example(cls(absolute=1, relative=0.3, tolerate=0.2, weights="trapezoidal")),
            Example(cls(lower="low", upper="high", weights="flat"), data=columns),
        ]

    @property
    def columns(self) -> Sequence[str]:
        return [name for name in (self.error, self.lower, self.upper) if name is not None]

    @property
    def spans_outputs(self) -> bool:
        """One absolute limit is in one output's units."""
        return not self.absolute

    def criterion(self, score: str) -> dict[str, str]:
        return {"use": "glue/limits", "measures": score}

    def misses_allowed(self, observations: int) -> int:
        return min(math.floor(self.tolerate * observations * _ROUNDING), observations - 1)

    def limits(self, observed: Observations) -> Limits:
        """Those in columns come first, and `absolute` and `relative` fill their gaps."""
        values, columns = values_of(observed), observed.columns
        if self.relative:
            refuse_logarithms(observed, "a relative limit")
        room = (self.absolute or 0) + (self.relative or 0) * np.abs(values)
        if self.error is not None:
            room = np.where(np.isnan(columns[self.error]), room, columns[self.error])
        below = above = room
        if self.lower is not None and self.upper is not None:
            below, above = (
                np.where(np.isnan(distance), room, distance)
                for distance in (values - columns[self.lower], columns[self.upper] - values)
            )
        self._check_room(Limits(values, below, above), observed)
        return Limits(values, below, above)

    def _check_room(self, limits: Limits, observed: Observations) -> None:
        for cell in np.flatnonzero((limits.below < 0) | (limits.above < 0))[:1]:
            value = limits.values[cell]
            raise InputError(
                f"the observation {value:g} lies outside its own limits, "
                f"{value - limits.below[cell]:g} to {value + limits.above[cell]:g}.",
                observed.place(cell),
            )
        filled = bool(self.absolute or self.relative)
        gaps = [np.isnan(observed.columns[name]) for name in self.columns if not filled]
        for cell in np.flatnonzero(np.any([limits.below + limits.above == 0, *gaps], axis=0))[:1]:
            raise InputError(
                f"the observation {limits.values[cell]:g} has no limits, or they leave no room. "
                'Add "absolute", which applies where nothing else does.',
                observed.place(cell),
            )

    def bind(self, observed: Observations) -> Scorer:
        limits = self.limits(observed)
        count = len(limits.values)
        needed = count - self.misses_allowed(count)

        def score(simulated: Floats, scratch: Floats) -> Floats:
            sizes = np.abs(limits.deviations(simulated, scratch), out=scratch)
            widening = _ranked(sizes, needed)
            if not (widening <= 1).any():
                return 1 - widening
            return np.where(widening <= 1, self._mean_weight(sizes), 1 - widening)

        return finite_scorer(partial(by_blocks, score))

    def _mean_weight(self, sizes: Floats) -> Floats:
        if self.weights == "flat":
            return np.count_nonzero(sizes <= 1, axis=0) / len(sizes)
        core = 0.0 if self.weights == "triangular" else self.core or 0.5
        mean = total(np.clip(sizes, core, 1, out=sizes)) / len(sizes)
        return np.clip((1 - mean) / (1 - core), 0, 1)


def _ranked(sizes: Floats, rank: int) -> Floats:
    """Each run's deviation of this rank, from 1 for the smallest."""
    if rank == len(sizes):
        return sizes.max(axis=0)
    by_run = run_major(sizes.T)
    by_run.partition(rank - 1, axis=1)
    return by_run[:, rank - 1]


@attrs.frozen
class WithinLimits(Criterion):
    """Rejects the runs that break a measure's own limits, which is when its score is below 0.

    It suits "limits", the plausibility checks, and signatures with a `range`.
    """

    measures: tuple[str, ...] = option(("limits",), "The scores whose limits a run must meet.")

    def margin(self, scores: Floats, directions: Sequence[Direction]) -> Floats:
        for name, direction in zip(self.measures or ["the score"], directions, strict=True):
            if direction != "higher":
                raise InputError(f'"{name}" has no limits of its own. Judge it with a "threshold".')
        return scores.min(axis=1)
