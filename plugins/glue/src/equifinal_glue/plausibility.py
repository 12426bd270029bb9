"""Checks that need no observations: what any believable run must do."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar, Literal

import attrs
import numpy as np

from equifinal import Direction, Floats, InputError, Ints, Measure, Observations, Scorer, option

from .informal import finite_scorer
from .sums import by_blocks, total

_Judged = Callable[[Floats, Floats], Floats]
_STRETCH = 256


@attrs.frozen
class _Check(Measure):
    """The score is the room that a run has to spare, and is below 0 if it fails the check."""

    direction: ClassVar[Direction] = "higher"
    needs_observations = False

    def criterion(self, score: str) -> dict[str, str]:
        return {"use": "glue/limits", "measures": score}

    def log_likelihood(self, scores: Floats) -> Floats:
        return np.where(scores >= 0, 0.0, -np.inf)


@attrs.frozen
class _Between(_Check):
    min: float = option(-math.inf, "The lowest that is plausible.")
    max: float = option(math.inf, "The highest that is plausible.")

    def __attrs_post_init__(self) -> None:
        if math.isinf(self.min) and math.isinf(self.max):
            raise InputError('this check needs a finite "min", "max" or both.')
        if self.min > self.max:
            raise InputError(f'nothing lies from "min" ({self.min:g}) to "max" ({self.max:g}).')

    @classmethod
    def examples(cls) -> list["_Between"]:
        return [cls(min=0), cls(min=-50, max=5000)]

    @abstractmethod
    def _judged(self, observed: Observations) -> _Judged:
        """Maps `(rows, runs)`, and scratch, to the `(values, runs)` that must lie in the range."""

    def bind(self, observed: Observations) -> Scorer:
        judged = self._judged(observed)

        def room(simulated: Floats, scratch: Floats) -> Floats:
            values = judged(simulated, scratch)
            return np.minimum(values.min(axis=0) - self.min, self.max - values.max(axis=0))

        return finite_scorer(partial(by_blocks, room))


@attrs.frozen
class PlausibleRange(_Between):
    """Every simulated value must lie from `min` to `max`. Below 0 if one does not."""

    def _judged(self, observed: Observations) -> _Judged:
        return lambda simulated, _: simulated


@attrs.frozen
class PlausibleMean(_Between):
    """The mean over the rows must lie from `min` to `max`. Below 0 if it does not."""

    def _judged(self, observed: Observations) -> _Judged:
        return lambda simulated, _: total(simulated)[None] / len(simulated)


@attrs.frozen
class PlausibleTotal(_Between):
    """The sum over the rows must lie from `min` to `max`. Below 0 if it does not."""

    def _judged(self, observed: Observations) -> _Judged:
        return lambda simulated, _: total(simulated)[None]


@attrs.frozen
class PlausibleRate(_Between):
    """Every change per unit of time must lie from `min` to `max`. Below 0 if one does not."""

    def _judged(self, observed: Observations) -> _Judged:
        before, after = _steps(observed)
        lengths = (observed.times[after] - observed.times[before])[:, None]
        earlier, later = _as_slice(before), _as_slice(after)

        def rates(simulated: Floats, scratch: Floats) -> Floats:
            changes = np.subtract(simulated[later], simulated[earlier], out=scratch[: len(lengths)])
            return np.divide(changes, lengths, out=changes)

        return rates


@attrs.frozen
class Monotone(_Check):
    """The series must never turn back by more than `tolerance`. Below 0 if it does."""

    trend: Literal["rising", "falling"] = option(help="The way that it goes. It may stay level.")
    tolerance: float = option(0.0, "How far it may go the other way.", at_least=0, below=1e300)

    @classmethod
    def examples(cls) -> list["Monotone"]:
        return [cls("rising"), cls("falling", tolerance=100)]

    def bind(self, observed: Observations) -> Scorer:
        before, after = _steps(observed)
        steps = np.split(np.arange(len(after)), np.flatnonzero(before[1:] != after[:-1]) + 1)
        series = [(_as_slice(before[x]), _as_slice(after[x])) for x in steps]
        sign = 1 if self.trend == "rising" else -1

        def room(simulated: Floats, scratch: Floats) -> Floats:
            rising = np.multiply(simulated, sign, out=scratch)
            rises = [_least_rise(rising[earlier], rising[later]) for earlier, later in series]
            return self.tolerance + np.min(rises, axis=0)

        return finite_scorer(partial(by_blocks, room))


def _least_rise(earlier: Floats, later: Floats) -> Floats:
    """Each run's least excess of a later value over the highest of those before it.

    NumPy accumulates one run at a time, so rows are taken in stretches that stay in the cache.
    """
    highest, least = earlier[0], np.full(earlier.shape[1], np.inf)
    for first in range(0, len(earlier), _STRETCH):
        rows = slice(first, first + _STRETCH)
        peaks = np.maximum(np.maximum.accumulate(earlier[rows]), highest)
        highest, least = peaks[-1], np.minimum(least, (later[rows] - peaks).min(axis=0))
    return least


def _as_slice(cells: Ints) -> Ints | slice:
    """If they follow each other, since a slice takes them without a copy."""
    return slice(cells[0], cells[-1] + 1) if (np.diff(cells) == 1).all() else cells


def _steps(observed: Observations) -> tuple[Ints, Ints]:
    """The cells before and after each step forward in time.

    Repeated times mean several experiments, and each is followed in the order of its rows.
    """
    times = observed.times
    order = np.argsort(times) if len(np.unique(times)) == len(times) else np.arange(len(times))
    forward = np.diff(times[order]) > 0
    if not forward.any():
        raise InputError("this check needs two rows in a row whose times rise.")
    return order[:-1][forward], order[1:][forward]
