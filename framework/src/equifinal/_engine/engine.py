"""What a study holds while it runs, and the function that its sampler calls."""

import copy
from collections.abc import Callable, Iterator, Sequence
from time import monotonic
from typing import Any, Self, cast

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints, checked_array
from .._components import Used, listed
from .._contracts.executor import Executor
from .._contracts.measure import FormalMeasure
from .._contracts.sampler import Evaluation
from .._errors import InputError, blamed, located, quoted
from .._study.structures import Problem
from .journal import FILE, Journal
from .progress import Progress
from .runner import BoundScore, Keep, Runs
from .series_store import SeriesStore
from .workers import Workers

# A model that fails so many runs from the start, or a few for so long, is not going to work.
_HOPELESS_RUNS, _HOPELESS_FEW_RUNS, _HOPELESS_SECONDS = 200, 10, 20
# A run is expensive if it takes longer than writing its series at this many bytes a second would.
_DISK_SPEED = 10e6
_MOST_CHEAP_BYTES = 2**30


class Engine(Workers):
    """Workers, with the journal, and a store of series for each structure."""

    def __init__(
        self,
        problems: Sequence[Problem],
        count: int | None,
        executor: Used[Executor] | None = None,
        journal: Journal | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.journal, self.progress = journal, progress or Progress()
        self.progress.stage("Preparing")
        super().__init__(problems, count, executor)
        self.stores = [SeriesStore() for _ in problems]
        self.earlier: dict[int, Runs] = {}
        """Each structure's runs from the journal, in the order of their ids."""
        self.resumed = 0
        self.callback(lambda: self.stores.clear())  # Their files close as they are dropped.

    def apart(self, storing: bool = True) -> Self:
        """The same workers, for further runs that reach neither the journal nor these stores."""
        other = copy.copy(self)
        other.journal, other.earlier = None, {}
        other.stores = [SeriesStore() for _ in self.stores if storing]
        return other

    def unstored_series(self, runs: Runs) -> Iterator[tuple[Ints, Floats]]:
        """Simulate again those of these runs whose series were not stored."""
        missing = runs[~np.isin(runs.ids, self.stores[runs.structure].ids()) & ~runs.aborted]
        for made in self.run(missing, lambda: "all", scored=False):
            yield from made.series


class RunLog:
    """An `Evaluator` for one structure. It keeps every run's parameters and scores, and few series.

    A run that the journal holds is not made again: since a sampler is a function of its seed and
    its evaluations, it asks for the same runs as before, and so resumes.
    """

    def __init__(self, engine: Engine, structure: int, needs: Sequence[str] = ()) -> None:
        self.runs, self.failures = 0, dict[int, str]()
        self.announce = engine.progress.announce
        self._engine, self._structure, self._needs = engine, structure, needs
        self._runner = runner = engine.runners[structure]
        self._store = engine.stores[structure] if engine.stores else None
        self.problem, judge = runner.problem, runner.problem.judge
        self.directions = {x.name: x.measure.direction for x in judge.scores}
        scorers = runner.scorers  # A measure's objections come before any run.
        self._likelihood = [scorers[column] for column in judge.likelihood]
        self.observed = np.concatenate([[], *(x.observed.values for x in self._likelihood)])
        if needs and not self._likelihood:
            raise InputError(f"the sampler needs {needs[0]}, so `likelihood` must name a measure.")
        self._residuals = [_residuals_of(x) for x in self._likelihood if "residuals" in needs]
        self._values = [np.empty((0, len(self.problem.space.names)))]
        self._scores = [np.empty((0, len(judge.scores)))]
        self._any_ran, self._aborted, self._began = not engine.stores, 0, monotonic()
        self._has_journalled_series = False

    def __call__(self, values: Floats, /) -> Evaluation:
        values, width = np.array(values, dtype=float, order="C"), self._values[0].shape[1]
        if values.ndim != 2 or values.shape[1] != width:
            raise ValueError(f"evaluate takes (runs, {width}), not shape {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError("evaluate takes finite parameter values only")
        runs = Runs(self._structure, np.arange(self.runs, self.runs + len(values)), values)
        scores, simulations = self.make(runs)
        self._values.append(values)
        self._scores.append(scores)
        evaluation = self.problem.judge.evaluate(runs.ids, scores.copy())
        return self._with_needs(evaluation, values, simulations) if self._needs else evaluation

    def make(self, runs: Runs) -> tuple[Floats, list[Floats]]:
        """For runs sorted by id: their scores, and any simulations needed, measure by measure."""
        scores = np.empty((len(runs), self._scores[0].shape[1]))
        wanted = self._likelihood if self._needs else []
        simulations = [np.full((len(runs), len(x.observed.values)), np.nan) for x in wanted]
        for made in self._batches(runs):
            scores[runs.ids.searchsorted(made.ids)] = made.scores
            for bound, simulated in zip(wanted, simulations, strict=True):
                for ids, series in made.series:
                    simulated[runs.ids.searchsorted(ids)] = bound.cells_of_kept(series)
            self._note(made)
        self.runs += len(runs)
        return scores, simulations

    def look_up(self, ids: Ints) -> tuple[Floats, Floats]:
        """The parameter values and scores of runs that were made, once the sampler has ended."""
        self.give_up_after(1)
        self._values, self._scores = [np.concatenate(self._values)], [np.concatenate(self._scores)]
        return self._values[0][ids], self._scores[0][ids]

    def _batches(self, runs: Runs) -> Iterator[Runs]:
        engine, earlier = self._engine, self._engine.earlier.get(self._structure)
        if earlier:
            places = earlier.ids.searchsorted(runs.ids).clip(max=len(earlier) - 1)
            known = earlier.ids[places] == runs.ids
            resumed = earlier[places[known]]
            if not np.array_equal(resumed.values, runs.values[known]):
                raise InputError(
                    f"the sampler now asks for other runs than those in {FILE}, so it cannot go "
                    "on from them. Delete that file to start again."
                )
            engine.resumed += len(resumed)
            if self._needs and self._store:  # The journal had the series of expensive runs.
                resumed.series += self._store.blocks(resumed.ids)
                resumed.series += engine.unstored_series(resumed)
            yield resumed
            runs = runs[~known]
        for made in engine.run(runs, lambda: "all" if self._needs else self._keep()):
            self._record(made)
            yield made

    def _record(self, made: Runs) -> None:
        """Of cheap runs' series the journal gets only one, for a repeat to be compared with."""
        if self._store and made.series and self._keep() != "none":
            self._store.add(made.series)
        if self._engine.journal:
            if made.series and not self._expensive():
                first = [(ids[:1], series[..., :1].copy()) for ids, series in made.series[:1]]
                made = attrs.evolve(made, series=[] if self._has_journalled_series else first)
            self._has_journalled_series |= bool(made.series)
            self._engine.journal.add(made)

    @property
    def seconds_a_run(self) -> float:
        return self._engine.seconds_a_run(self._structure)

    def _expensive(self) -> bool:
        return not 0 < self.seconds_a_run <= 8 * self._runner.cells / _DISK_SPEED

    def _keep(self) -> Keep:
        if self._runner.model.compiled or not self._store:
            return "none"
        if self._expensive():
            return "all"
        return "weighted" if self._store.size < _MOST_CHEAP_BYTES else "none"

    def _note(self, made: Runs) -> None:
        self.failures |= made.failures
        self._engine.progress.advance(len(made))
        if not self._any_ran:
            self._any_ran, self._aborted = not made.aborted.all(), self._aborted + len(made)
            slow = monotonic() - self._began > _HOPELESS_SECONDS
            self.give_up_after(_HOPELESS_FEW_RUNS if slow else _HOPELESS_RUNS)

    def give_up_after(self, runs: int) -> None:
        if not self._any_ran and self._aborted >= runs:
            if self._engine.journal:  # The cause may lie outside the study, so none is replayed.
                self._engine.journal.forget(self._structure)
            raise InputError(
                f"{self.problem.model} failed on each of the first {self._aborted:,} runs. "
                f"The first reason: {self.failures[min(self.failures)]}"
            )

    def _with_needs(self, runs: Evaluation, values: Floats, simulations: list[Floats]) -> Any:
        """Residuals are taken of the sampler's whole batch, so that no sharing moves a digit."""
        found: dict[str, Any] = {"simulations": simulations, "residuals": []}
        for simulated in simulations:
            simulated[runs.failed] = np.nan
        for residuals, simulated in zip(self._residuals, simulations, strict=False):
            found["residuals"].append(residuals(simulated, values, ~runs.failed))
        return attrs.evolve(runs, **{name: np.hstack(found[name]) for name in self._needs})


def _residuals_of(bound: BoundScore) -> Callable[[Floats, Floats, Bools], Floats]:
    used, measure = bound.score.used, cast(FormalMeasure, bound.score.measure)
    with located(bound.score.place), blamed(used):
        if not measure.formal or not (function := measure.residuals(bound.observed)):
            every, default = listed("measure").items(), FormalMeasure.residuals
            others = [name for name, x in every if getattr(x, "residuals", default) is not default]
            raise InputError(
                f"the sampler needs residuals, and {used} has none for these observations. "
                f"Measures that can have them: {quoted(others)}."
            )

    def residuals(simulated: Floats, values: Floats, sound: Bools) -> Floats:
        every, given = np.full(simulated.shape, np.nan), simulated[sound]
        if sound.any():
            with blamed(used), np.errstate(all="ignore"):
                found = function(given, *bound.own(values[sound]))
            every[sound] = checked_array(found, given.shape, used, "residuals (runs, cells)")
        return every

    return residuals
