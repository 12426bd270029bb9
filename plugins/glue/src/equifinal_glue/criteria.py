"""Criteria that tell behavioural runs from the rest by their scores."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import attrs
import numpy as np

from equifinal import Criterion, Direction, Floats, InputError, merit, option


@attrs.frozen
class _OnOneScore(Criterion):
    measure: str | None = option(None, "The score to judge by, if the study has several.")

    @property
    def measures(self) -> Sequence[str]:
        return () if self.measure is None else (self.measure,)


@attrs.frozen
class Threshold(_OnOneScore):
    """Keeps the runs whose score lies from `min` to `max`, ends included (Beven and Binley, 1992).

    A score with a target needs both ends: `min = -10` and `max = 10` keep a bias within 10%.
    """

    min: float | None = option(None, "The lowest score that is kept.")
    max: float | None = option(None, "The highest score that is kept.")

    def __attrs_post_init__(self) -> None:
        low, high = self._ends
        if (low, high) == (-math.inf, math.inf):
            raise InputError('a threshold needs "min", "max" or both.')
        if low > high or low == math.inf or high == -math.inf:
            raise InputError(f'no score lies from "min" ({low:g}) to "max" ({high:g}).')

    @classmethod
    def examples(cls) -> list["Threshold"]:
        return [cls(min=0.5), cls(max=2), cls(min=-1, max=1)]

    @property
    def _ends(self) -> tuple[float, float]:
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )

    @property
    def monotone(self) -> bool:
        # One end alone passes `margin` only if it cuts off the worse side.
        return self.min is None or self.max is None

    @np.errstate(over="ignore")
    def margin(self, scores: Floats, directions: Sequence[Direction]) -> Floats:
        self._check_sides(directions[0])
        (low, high), score = self._ends, scores[:, 0]
        above = score - low if math.isfinite(low) else np.inf
        below = high - score if math.isfinite(high) else np.inf
        return np.minimum(above, below)

    def _check_sides(self, direction: Direction) -> None:
        if self.min is not None and self.max is not None:
            return
        low, high = self._ends
        given, other, end = ("max", "min", high) if self.min is None else ("min", "max", low)
        score = f'"{self.measure}"' if self.measure else "the score"
        if_meant = f"If you do mean it, add {other} = {'-inf' if other == 'min' else 'inf'}."
        if not isinstance(direction, str):
            reach = abs(end - direction)
            raise InputError(
                f'{score} is best at {direction:g}, so "{given}" alone keeps runs that are far off '
                f"on the other side. Give both ends, such as min = {direction - reach:g} and "
                f"max = {direction + reach:g}. {if_meant}"
            )
        if (direction == "higher") == (given == "max"):
            raise InputError(
                f'{score} is better when {direction}, so "{given}" alone keeps the worse runs. '
                f"Did you mean {other} = {end:g}? {if_meant}"
            )


@attrs.frozen
class _Best(_OnOneScore):
    population = True

    @abstractmethod
    def _places(self, runs: int) -> int:
        """How many of so many runs are kept, before ties."""

    @np.errstate(over="ignore", invalid="ignore")
    def margin(self, scores: Floats, directions: Sequence[Direction]) -> Floats:
        merits = merit(scores[:, 0], directions[0])
        scored = merits[~np.isnan(merits)]
        if not len(scored):
            return np.full(len(merits), np.nan)
        last_place = max(len(scored) - self._places(len(merits)), 0)
        cutoff = np.partition(scored, last_place)[last_place]
        return np.where(merits == cutoff, 0.0, merits - cutoff)


@attrs.frozen
class BestFraction(_Best):
    """Keeps the best share of all runs, rounded up, and any that tie with the last of them.

    Failed and rejected runs count among all runs, and are never kept.
    """

    fraction: float = option(0.05, "The share to keep: 0.05 is the best 5%.", above=0, at_most=1)

    def _places(self, runs: int) -> int:
        # 0.07 * 100 is a shade over 7 in floating point.
        return math.ceil(self.fraction * runs * (1 - 1e-14))


@attrs.frozen
class BestCount(_Best):
    """Keeps the best so many runs, and any that tie with the last of them."""

    count: int = option(100, "How many runs to keep.", at_least=1)

    def _places(self, runs: int) -> int:
        return self.count


@attrs.frozen
class Pareto(Criterion):
    """Keeps the runs that no other beats on one score without losing on another (Gupta,
    Sorooshian and Yapo, 1998).

    Those are the first front. Each further front is that of the runs that are left.
    """

    measures: tuple[str, ...] = option(help="Two or more scores that trade off.")
    fronts: int = option(1, "How many fronts to keep.", at_least=1, at_most=1000)

    def __attrs_post_init__(self) -> None:
        if len(set(self.measures)) < 2:
            raise InputError('"measures" must name two scores or more, as in ["nse", "log-nse"].')

    @classmethod
    def examples(cls) -> list["Pareto"]:
        return [cls(("a", "b")), cls(("a", "b", "c"), fronts=3)]

    population = True

    def margin(self, scores: Floats, directions: Sequence[Direction]) -> Floats:
        """The number of kept fronts behind a run's own, or -1."""
        import moocore  # Only this criterion needs it.

        merits = np.array([merit(*pair) for pair in zip(scores.T, directions, strict=True)])
        margins = np.where(np.isnan(merits).any(axis=0), np.nan, -1.0)
        left = np.flatnonzero(margins == -1)
        # Ranks, unlike scores, are always finite.
        ranks = np.column_stack([np.unique(-row, return_inverse=True)[1] for row in merits])
        for behind in reversed(range(self.fronts)):
            if not len(left):
                break
            front = moocore.is_nondominated(ranks[left], keep_weakly=True)
            margins[left[front]], left = behind, left[~front]
        return margins
