"""The rules for criteria."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import Criterion, Direction, Floats, InputError, component, merit
from . import strategies
from ._arrays import TOLERANCE, expect_same, shaped
from ._example import Example
from ._parallel import WorkerCopy
from ._rule import Breach, expect, given, may_refuse, only_if
from ._search import examples_of, for_all

_DIRECTIONS: tuple[Direction, ...] = ("higher", "lower", 0.0, 1.0)
_MOST_MIXED = 5


@functools.cache
def _tables(columns: int) -> list[Floats]:
    return examples_of(strategies.score_tables(columns), 50)


def _bound(criterion: Criterion, scores: Floats) -> Callable[..., Floats]:
    def margins(directions: Sequence[Direction]) -> Floats:
        with may_refuse():
            returned = criterion.margin(scores.copy(), list(directions))
        return shaped(returned, (len(scores),), "(runs,)").copy()

    return margins


class CriterionTrial:
    """A criterion, with the directions that it agrees to judge."""

    def __init__(self, example: Example) -> None:
        self.criterion: Criterion = component("criterion", example.component)
        self.columns, self.copy = max(len(self.criterion.measures), 1), WorkerCopy(self.criterion)

    @functools.cached_property
    def directions(self) -> list[tuple[Direction, ...]]:
        """If it refuses them all, the first, so that each rule can report the refusal."""
        mixed = itertools.product(_DIRECTIONS, repeat=min(self.columns, _MOST_MIXED))
        offered = [tuple(itertools.islice(itertools.cycle(x), self.columns)) for x in mixed]
        return list(filter(self._accepts, offered)) or offered[:1]

    def _accepts(self, directions: Sequence[Direction]) -> bool:
        with contextlib.suppress(Exception):  # Any other fault is for the rules to report.
            try:
                self.criterion.margin(np.ones((1, self.columns)), list(directions))
            except InputError:
                return False
        return True

    def crowd(self) -> dict[str, Any]:
        """Enough runs, with ties and failures, that the best hundred are not all of them."""
        scores = np.random.default_rng(0).normal(0.5, 1, (500, self.columns)).round(1)
        scores[::50] = np.nan
        return {"scores": scores, "directions": self.directions[0]}

    def try_all(self, holds: Any) -> None:
        pairs = zip(_tables(self.columns), itertools.cycle(self.directions))
        for_all([*({"scores": x, "directions": y} for x, y in pairs), self.crowd()], holds)

    def margins(self, scores: Floats, directions: Sequence[Direction]) -> Floats:
        """As the host reads them: NaN is rejection."""
        found = _bound(self.criterion, scores)(directions)
        return np.where(np.isnan(found), -np.inf, found)


def _expect_same_fate(problem: str, value: Floats, expected: Floats) -> None:
    """Margins agree, and so do their signs, however near zero they are."""
    expect_same(problem, value, expected, TOLERANCE)
    turned = (value >= 0) != (expected >= 0)
    expect_same(problem, np.where(turned, value, expected), expected)


def shape(trial: CriterionTrial) -> None:
    """It gives one margin a run."""
    trial.try_all(trial.margins)


def order(trial: CriterionTrial) -> None:
    """The order of the runs does not matter, and runs that tie share one fate."""

    def holds(scores: Floats, directions: Sequence[Direction]) -> None:
        found = trial.margins(scores, directions)
        shuffled = np.random.default_rng(0).permutation(len(scores))
        for moved in np.arange(len(scores))[::-1], shuffled:
            there = trial.margins(scores[moved], directions)[moved.argsort()]
            with given(order=moved):
                _expect_same_fate("A run's margin changes with the order.", there, found)
        twice = trial.margins(np.concatenate([scores, scores]), directions)
        _expect_same_fate("With each run given twice, twins differ.", *np.split(twice, 2))

    trial.try_all(holds)


def monotone(trial: CriterionTrial) -> None:
    """Where declared `monotone`, a run that is better on every score is never rejected while the
    worse one is kept."""
    only_if(trial.criterion.monotone, "it does not claim to be monotone")

    def holds(scores: Floats, directions: Sequence[Direction]) -> None:
        found = trial.margins(scores, directions)
        merits = np.column_stack([merit(*pair) for pair in zip(scores.T, directions, strict=True)])
        beats = (merits[:, None] > merits).all(axis=2)
        for better, worse in np.argwhere(beats & (found[:, None] < 0) & (found >= 0)):
            problem = f"Run {better} is rejected, and the worse run {worse} is kept."
            raise Breach(problem, found[better], "a margin of zero or more")

    trial.try_all(holds)


def judged_alone(trial: CriterionTrial) -> None:
    """Unless it declares `population`, a run's margin does not depend on the other runs."""
    only_if(not trial.criterion.population, "it judges the population")

    def holds(scores: Floats, directions: Sequence[Direction]) -> None:
        alone = np.concatenate([trial.margins(run[None], directions) for run in scores])
        together = trial.margins(scores, directions)
        _expect_same_fate("A run's margin in its batch is not its margin alone.", together, alone)

    trial.try_all(holds)


def failed_runs(trial: CriterionTrial) -> None:
    """A failed run, whose scores are NaN, gets a NaN or negative margin, and does not spoil the
    margins of the rest."""

    def holds(scores: Floats, directions: Sequence[Direction]) -> None:
        found, failed = trial.margins(scores, directions), np.isnan(scores).any(axis=1)
        for run in np.flatnonzero(failed & (found >= 0)):
            raise Breach(f"Run {run} failed, and is kept.", found[run], "NaN or a negative margin")
        if not failed.all() and (trial.margins(scores[~failed], directions) >= 0).any():
            problem = "No run is kept, though some are once the failed runs are taken out."
            expect((found >= 0).any(), problem, found, "a margin of zero or more")

    trial.try_all(holds)


def empty_tables(trial: CriterionTrial) -> None:
    """It works on a table with no runs, and on one in which every run failed."""
    for runs, directions in itertools.product((0, 1, 3), trial.directions):
        scores = np.full((runs, trial.columns), np.nan)
        with given(scores=scores, directions=directions):
            found = trial.margins(scores, directions)
            if (found >= 0).any():
                raise Breach("A failed run is kept.", found, "NaN or negative margins")


def worker(trial: CriterionTrial) -> None:
    """It can be sent to a worker process, and gives the same margins there, whatever scores it has
    judged before."""
    scores, directions = trial.crowd().values()
    tables = [scores, scores[::-1] - 1, scores[::-1] + 1]
    trial.copy.expect_same(_bound, tables, directions=directions)
