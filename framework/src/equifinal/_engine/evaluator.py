"""The function that a sampler calls to have its parameter sets run and scored."""

import functools
from collections.abc import Callable, Iterator, Sequence
from time import monotonic
from typing import Any, cast

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints, checked_array
from .._components import listed
from .._contracts.measure import FormalMeasure
from .._contracts.sampler import Evaluation
from .._errors import InputError, blamed, located, quoted
from .engine import Engine
from .journal import FILE
from .runner import BoundScore, Keep, Runs

FIRST_FURTHER_ID = 2**46
"""A run's id gives its seed, so the runs that analyses make have ids beyond any sampler's."""
# A model that fails so many runs from the start, or a few for so long, is not going to work.
_HOPELESS_RUNS, _HOPELESS_FEW_RUNS, _HOPELESS_SECONDS = 200, 10, 20
# A run is expensive if it takes longer than writing its series at this many bytes a second would.
_DISK_SPEED = 10e6
_MOST_CHEAP_BYTES = 2**30


class PlainEvaluator:
    """An `Evaluator` for one structure, which keeps nothing of its runs but their count."""

    _first_id = FIRST_FURTHER_ID

    def __init__(self, engine: Engine, structure: int, needs: Sequence[str] = ()) -> None:
        self._engine, self._structure, self._needs = engine, structure, needs
        self._runner = engine.runners[structure]
        self.problem, self.runs = self._runner.problem, 0
        self.announce, self.stochastic = engine.progress.announce, self._runner.model.stochastic
        self.directions = {x.name: x.measure.direction for x in self.problem.judge.scores}
        scorers = self._runner.scorers  # A measure's objections come before any run.
        likelihood = [scorers[column] for column in self.problem.judge.likelihood]
        self.observed = np.concatenate([[], *(scorer.observed.values for scorer in likelihood)])
        read = {name for parameter in self._runner.model.parameters for name in parameter.columns}
        self.of_model = np.array([name in read for name in self.problem.space.names], bool)
        if (fits := [need for need in needs if need != "series"]) and not likelihood:
            raise InputError(f"the sampler needs {fits[0]}, so `likelihood` must name a measure.")
        self._likelihood, kinds = likelihood, [need for need in fits if need != "simulations"]
        self._residuals = {kind: [_residuals_of(x, kind) for x in likelihood] for kind in kinds}
        self._needed = likelihood if fits else []

    def __call__(self, values: Floats, /, keep: bool = True) -> Evaluation:
        runs = self._numbered(values)
        scores, simulations = self.make(runs, keep)
        evaluation = self.problem.judge.evaluate(runs.ids - self._first_id, scores.copy())
        return self._with_needs(evaluation, runs.values, simulations) if self._needs else evaluation

    @np.errstate(all="ignore")
    def score(self, values: Floats, series: Floats, /) -> Evaluation:
        scores = np.full((len(values), len(self.directions)), np.nan)
        if (finite := np.isfinite(series).all(axis=1)).any():
            values, series = (x if finite.all() else x[finite] for x in (values, series))
            for column, (scorer, spans) in enumerate(self._runner.spans):
                cells, *further = (series[:, span] for span in spans)
                scores[finite, column] = scorer(cells, values, *further)
        return self.problem.judge.evaluate(np.full(len(scores), -1), scores)

    @functools.cached_property
    def groups(self) -> tuple[Ints, Ints] | None:
        problem, model = self.problem, self._runner.model
        formal = self._likelihood and all(x.score.measure.formal for x in self._likelihood)
        if not formal or problem.judge.rules or model.stochastic or problem.dataset.aggregates:
            return None
        with blamed(problem.model):
            if not (declared := model.independent_groups(problem.dataset.for_model(model))):
                return None
        rows = checked_array(declared[0], (len(problem.dataset),), problem.model, "groups (rows,)")
        cells = np.concatenate([rows[scorer.observed.rows] for scorer in self._likelihood])
        return np.array([declared[1].get(x, -1) for x in problem.space.names]), cells.astype(int)

    def pointwise(self, values: Floats, /) -> tuple[Floats, Floats]:
        runs, dataset = self._numbered(values), self.problem.dataset
        series = np.full((len(dataset) - dataset.warmup, len(dataset.cells), len(runs)), np.nan)
        failed = np.zeros(len(runs), bool)
        for made in self._batches(runs, passing=True):
            failed[runs.ids.searchsorted(made.ids)] = np.isnan(made.scores).any(axis=1)
            for ids, part in made.series:
                series[..., runs.ids.searchsorted(ids)] = part
            self._engine.progress.scored(self.problem.judge, made.scores)
        self.runs += len(runs)
        found = [scorer.pointwise_of_kept(series, runs.values) for scorer in self._likelihood]
        simulated, terms = map(np.hstack, zip(*found, strict=True))
        # A score outside the likelihood may have failed in any group.
        explained = np.isnan(terms).any(axis=1) & (len(found) == len(self.directions))
        terms[failed & ~explained] = np.nan
        return simulated, terms

    def _numbered(self, values: Floats) -> Runs:
        values, width = np.array(values, dtype=float, order="C"), len(self.problem.space.names)
        if values.ndim != 2 or values.shape[1] != width:
            raise ValueError(f"evaluate takes (runs, {width}), not shape {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError("evaluate takes finite parameter values only")
        return Runs(self._structure, self._first_id + self.runs + np.arange(len(values)), values)

    def make(self, runs: Runs, keep: bool = True) -> tuple[Floats, list[Floats]]:
        """For runs sorted by id: their scores, and any simulations needed: measure by measure,
        and then `Evaluation.series`."""
        scores = np.empty((len(runs), len(self.directions)))
        readers = [(x.cells_of_kept, len(x.observed.values)) for x in self._needed]
        if "series" in self._needs:
            readers.append((self._runner.scored_cells, self._runner.scored_count))
        simulations = [np.full((len(runs), count), np.nan) for _, count in readers]
        for made in self._batches(runs, passing=not keep):
            scores[runs.ids.searchsorted(made.ids)] = made.scores
            for (read, _), simulated in zip(readers, simulations, strict=True):
                for ids, series in made.series:
                    simulated[runs.ids.searchsorted(ids)] = read(series)
            self._engine.progress.scored(self.problem.judge, made.scores)
        self.runs += len(runs)
        return scores, simulations

    def _batches(self, runs: Runs, passing: bool = False) -> Iterator[Runs]:
        """`passing` runs come with all their series, and are never drawn."""
        keep: Keep = "even failed" if passing else "all" if self._needs else "none"
        return self._engine.run(runs, lambda: keep)

    def _with_needs(self, runs: Evaluation, values: Floats, simulations: list[Floats]) -> Any:
        """Residuals are taken of the sampler's whole batch, so that no sharing moves a digit."""
        for simulated in simulations:
            simulated[runs.failed] = np.nan
        simulations, series = simulations[: len(self._needed)], simulations[-1:]
        found: dict[str, Any] = {"simulations": simulations, "series": series}
        for kind, functions in self._residuals.items():
            pairs = zip(functions, simulations, strict=True)
            found[kind] = [each(simulated, values, ~runs.failed) for each, simulated in pairs]
        return attrs.evolve(runs, **{name: np.hstack(found[name]) for name in self._needs})


class RunLog(PlainEvaluator):
    """The sampler's. It keeps each run's parameters and scores, and the series worth keeping.

    A run that the journal holds is not made again: since a sampler is a function of its seed and
    its evaluations, it asks for the same runs as before, and so resumes.
    """

    _first_id = 0

    def __init__(self, engine: Engine, structure: int, needs: Sequence[str] = ()) -> None:
        super().__init__(engine, structure, needs)
        self.failures: dict[int, str] = {}
        self._store, self._began = engine.stores[structure], monotonic()
        self._kept: list[tuple[Ints, Floats, Floats]] = []
        self._any_ran = self._has_journalled_series = False

    @property
    def seconds_a_run(self) -> float:
        return self._engine.seconds_a_run(self._structure)

    def make(self, runs: Runs, keep: bool = True) -> tuple[Floats, list[Floats]]:
        scores, simulations = super().make(runs, keep)
        if keep:
            self._kept.append((runs.ids, runs.values, scores))
        return scores, simulations

    def look_up(self, ids: Ints) -> tuple[Floats, Floats]:
        """The parameter values and scores of runs that were made, once the sampler has ended."""
        self.give_up_after(1)
        kept, values, scores = map(np.concatenate, zip(*self._kept, strict=True))
        self._kept, places = [(kept, values, scores)], kept.searchsorted(ids)
        return values[places], scores[places]

    @property
    def kept_ids(self) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *(ids for ids, _, _ in self._kept)])

    def give_up_after(self, runs: int) -> None:
        """If the model has failed on so many, and has finished none."""
        if not self._any_ran and len(self.failures) >= runs:
            if self._engine.journal:  # The cause may lie outside the study, so none is replayed.
                self._engine.journal.forget(self._structure)
            raise InputError(
                f"{self.problem.model} failed on each of the first {len(self.failures):,} runs. "
                f"The first reason: {self.failures[min(self.failures)]}"
            )

    def _batches(self, runs: Runs, passing: bool = False) -> Iterator[Runs]:
        if earlier := self._engine.earlier.get(self._structure):
            places = earlier.ids.searchsorted(runs.ids).clip(max=len(earlier) - 1)
            known = earlier.ids[places] == runs.ids
            if len(other := runs.ids[known & (earlier.values[places] != runs.values).any(axis=1)]):
                self._take_another_course(earlier, int(other[0]))
                known &= runs.ids < other[0]
            yield self._resumed(earlier[places[known]], passing)
            runs = runs[~known]
        fixed: Keep | None = "even failed" if passing else "all" if self._needs else None
        for made in self._engine.run(runs, lambda: fixed or self._keep()):
            if not passing:
                self._record(made)
            elif self._engine.journal and self._expensive():  # Cheap ones are made again.
                self._engine.journal.add(made)
            self._note_failures(made)
            yield made

    def _take_another_course(self, earlier: Runs, first: int) -> None:
        """A sampler that steers may spend a larger budget otherwise, from some run on."""
        journal = self._engine.journal
        if not (journal and journal.extended):
            raise InputError(
                f"the sampler now asks for other runs than those in {FILE}, so it cannot go "
                "on from them. Delete that file to start again."
            )
        journal.forget_from(self._structure, first)
        self._store.forget_from(first)
        self._engine.earlier[self._structure] = earlier[earlier.ids < first]

    def _resumed(self, journalled: Runs, passing: bool) -> Runs:
        self._engine.resumed += len(journalled)
        self._note_failures(journalled)
        if (self._needs or passing) and len(journalled):  # The journal may lack their series.
            journalled.series += self._store.blocks(journalled.ids)
            journalled.series += self._engine.unstored_series(journalled, passing)
        return journalled

    def _record(self, made: Runs) -> None:
        """Of cheap runs' series the journal gets only one, for a repeat to be compared with."""
        if made.series and self._keep() != "none":
            self._store.add(made.series)
        if self._engine.journal:
            if made.series and not self._expensive():
                ids, series = made.series[0]
                first = [] if self._has_journalled_series else [(ids[:1], series[..., :1].copy())]
                made = attrs.evolve(made, series=first)
            self._has_journalled_series |= bool(made.series)
            self._engine.journal.add(made)

    def _expensive(self) -> bool:
        """Until one has been timed, runs count as expensive."""
        return not 0 < self.seconds_a_run <= 8 * self._runner.cells / _DISK_SPEED

    def _keep(self) -> Keep:
        if self._runner.model.compiled:
            return "none"
        if self._expensive():
            return "all"
        return "weighted" if self._store.size < _MOST_CHEAP_BYTES else "none"

    def _note_failures(self, made: Runs) -> None:
        self.failures |= made.failures
        if not self._any_ran:
            self._any_ran = not made.aborted.all()
            slow = monotonic() - self._began > _HOPELESS_SECONDS
            self.give_up_after(_HOPELESS_FEW_RUNS if slow else _HOPELESS_RUNS)


def _residuals_of(scorer: BoundScore, kind: str) -> Callable[[Floats, Floats, Bools], Floats]:
    used, measure = scorer.score.used, cast(FormalMeasure, scorer.score.measure)
    with located(scorer.score.place), blamed(used):
        function = getattr(measure, kind)(scorer.observed) if measure.formal else None
        if not function or measure.further_outputs:
            every, default = listed("measure").items(), FormalMeasure.residuals
            others = [name for name, x in every if getattr(x, "residuals", default) is not default]
            raise InputError(
                f"the sampler needs residuals, and {used} has none for these observations. "
                f"Measures that can have them: {quoted(others)}."
            )

    def residuals(simulated: Floats, values: Floats, scored: Bools) -> Floats:
        every, given = np.full(simulated.shape, np.nan), simulated[scored]
        if scored.any():
            with blamed(used), np.errstate(all="ignore"):
                found = function(given, *scorer.parameters_in(values[scored]))
            every[scored] = checked_array(found, given.shape, used, "residuals (runs, cells)")
        return every

    return residuals
