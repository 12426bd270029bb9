"""The function that samplers call, and the log of every run that it made."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from .._contracts.arrays import Floats, Ints
from .._contracts.measure import Direction
from .._contracts.sampler import Evaluation
from .._errors import InputError
from .progress import Progress
from .runner import Outcome
from .series_store import SeriesStore
from .workers import Workers

_HOPELESS_AFTER = 200
_MOST_REASONS = 20
# Past this many bytes, series are kept only of runs that take longer than writing them does.
_SPILL_FREELY = 2**30
_SLOW_RUN = 0.005


class Engine:
    """An `Evaluator` that keeps every run's parameters and scores, and few series."""

    def __init__(self, workers: Workers, store: SeriesStore, progress: Progress) -> None:
        self.runs = 0
        self.failures: Counter[str] = Counter()
        self._workers, self._store, self._progress = workers, store, progress
        self._problem = problem = workers.runner.problem
        self._values = [np.empty((0, len(problem.space.names)))]
        self._scores = [np.empty((0, len(problem.judge.scores)))]
        self._refused_from_start = 0

    @property
    def directions(self) -> Mapping[str, Direction]:
        return {score.name: score.measure.direction for score in self._problem.judge.scores}

    def announce(self, message: str, /) -> None:
        self._progress.announce(message)

    def __call__(self, values: Floats, /) -> Evaluation:
        values = np.array(values, dtype=float, order="C")
        width = len(self._problem.space.names)
        if values.ndim != 2 or values.shape[1] != width:
            raise ValueError(f"evaluate takes (runs, {width}), not shape {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError("evaluate takes finite parameter values only")
        ids = np.arange(self.runs, self.runs + len(values))
        scores = [self._scores[0][:0]]
        for outcome in self._workers.run(ids, values, self._keeps_series):
            scores.append(outcome.scores)
            self._note_failures(outcome)
            for kept, series in outcome.series:
                self._store.add(kept, series)
            self._progress.advance(len(outcome.ids))
        self.runs += len(ids)
        self._values.append(values)
        self._scores.append(np.concatenate(scores))
        return self._problem.judge.evaluate(ids, self._scores[-1].copy())

    def look_up(self, ids: Ints) -> tuple[Floats, Floats]:
        """The parameter values and scores of runs that were made."""
        self._check_alive(self.runs)
        self._values, self._scores = [np.concatenate(self._values)], [np.concatenate(self._scores)]
        return self._values[0][ids], self._scores[0][ids]

    def _keeps_series(self) -> bool:
        if self._problem.model.component.compiled:
            return False
        return self._store.size < _SPILL_FREELY or self._workers.seconds_a_run > _SLOW_RUN

    def _note_failures(self, outcome: Outcome) -> None:
        for _, reason in sorted((outcome.refusals | outcome.faults).items()):
            listed = reason in self.failures or len(self.failures) < _MOST_REASONS
            self.failures[reason if listed else "other reasons"] += 1
        while self._refused_from_start in outcome.refusals:
            self._refused_from_start += 1
            self._check_alive(_HOPELESS_AFTER)

    def _check_alive(self, runs: int) -> None:
        if self._refused_from_start >= runs > 0:
            raise InputError(
                f"{self._problem.model} failed on each of the first {runs:,} runs. "
                f"The first reason: {next(iter(self.failures))}"
            )
