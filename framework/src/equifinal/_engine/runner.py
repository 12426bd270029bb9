"""Simulating and scoring a batch of runs, on one core."""

import functools
from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import Any, Literal, cast

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints, checked_array
from .._contracts.model import Simulation
from .._errors import Gathering, blamed, located, quoted
from .._study.scores import Score
from .._study.structures import Problem
from .arguments import by_parameter, columns_of, run_seeds

LANES = 64
"""Measures see runs in multiples of this, because NumPy's sums round differently for other
shapes, and a run's score must not depend on how many others there are."""
# A block stays in the last-level cache. Smaller ones make threads queue for the GIL more often.
_CACHED_CELLS = 2**20
_WIDEST_BLOCK = 16 * LANES
MOST_BATCH_CELLS = 2**23

Keep = Literal["none", "weighted", "all", "even failed"]
"""Whose series to hand back: "weighted" runs are those that may carry weight."""


@attrs.define(eq=False)
class Runs:
    """Some runs of one structure and, once they are made, what became of them."""

    structure: int
    ids: Ints
    values: Floats
    scores: Floats = attrs.Factory(lambda self: np.empty((len(self), 0)), takes_self=True)
    aborted: Bools = attrs.Factory(lambda self: np.zeros(len(self), bool), takes_self=True)
    """Whether the model itself gave up, for a cause that may lie outside the study."""
    failures: dict[int, str] = attrs.Factory(dict)
    """Why a run was aborted or has no scores, by its id."""
    series: list[tuple[Ints, Floats]] = attrs.Factory(list)
    """Ids, with their `(rows after the warm-up, outputs, runs)`. A selection has none."""
    seconds: float = 0.0

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: slice | Ints | Bools) -> "Runs":
        ids = self.ids[which]
        failed = filter(self.failures.__contains__, ids.tolist()) if self.failures else ()
        failures = {run: self.failures[run] for run in failed}
        values, scores = self.values[which], self.scores[which]
        return Runs(self.structure, ids, values, scores, self.aborted[which], failures)

    @property
    def arrays(self) -> tuple[Ints, Floats, Floats, Bools]:
        return self.ids, self.values, self.scores, self.aborted


def joined(parts: Sequence[Runs]) -> Runs:
    """Batches of one structure as one, without their series."""
    ids, values, scores, aborted = map(np.concatenate, zip(*(x.arrays for x in parts), strict=True))
    failures = {run: why for part in parts for run, why in part.failures.items()}
    return Runs(parts[0].structure, ids, values, scores, aborted, failures)


def positions(names: Iterable[str], among: Iterable[str]) -> Ints:
    places = {name: place for place, name in enumerate(among)}
    return np.array([places[name] for name in names])


def lanes_of(problem: Problem) -> int:
    """A run whose arrays have too many observations for `LANES` of them to fit the cache is scored
    alone, which gives the same digits in any batch too."""
    observed = np.count_nonzero(~np.isnan(problem.dataset.all_cells.values))
    return 1 if problem.model.component.axes and observed * LANES > _CACHED_CELLS else LANES


class BoundScore:
    """A measure, bound to its cells. Those with the same `key` see the same simulations."""

    def __init__(self, score: Score, problem: Problem) -> None:
        self.score, scope = score, score.scope
        outputs_named, self._lanes = score.named_outputs or scope.output, lanes_of(problem)
        self.key = (outputs_named, scope.transform, scope.period, score.measure.needs_observations)
        self._parameters = score.measure.parameters
        self._columns = columns_of(self._parameters, problem.space)
        cells, self._transform = score.cells(problem.dataset)
        self.observed = cells
        with located(score.place), blamed(score.used):
            self._scorer = score.measure.bind(cells)
        kept = positions(score.outputs, problem.dataset.cells)
        self._kept_cells = cells.rows - problem.dataset.warmup, kept[cells.outputs]
        self._further = positions(score.measure.further_outputs, problem.outputs)
        self._further_kept = positions(score.measure.further_outputs, problem.dataset.cells)
        outputs = positions(score.outputs, problem.outputs)
        self._cells: tuple[Any, Any] = outputs[cells.outputs], cells.rows
        if len(outputs) == 1 and (np.diff(cells.rows) == 1).all():  # A view costs no copy.
            self._cells = outputs[0], slice(cells.rows[0], cells.rows[-1] + 1)

    def cells_of(self, series: Floats) -> Floats:
        """From the model's `(outputs, rows, runs)` to the measure's `(cells, runs)`."""
        return self._transform(series[self._cells])

    @np.errstate(all="ignore")
    def cells_of_kept(self, series: Floats) -> Floats:
        """From `Runs.series` to `(runs, cells)`."""
        return self._transform(series[self._kept_cells]).T

    def further_of(self, series: Floats) -> list[Floats]:
        """Like `cells_of`, for each of the measure's further outputs."""
        return [series[output, self._cells[1]] for output in self._further]

    def further_of_kept(self, series: Floats) -> list[Floats]:
        return [series[self._kept_cells[0], output].T for output in self._further_kept]

    @np.errstate(all="ignore")
    def of_kept(self, series: Floats, own: Sequence[Floats]) -> Floats:
        """The scores of `Runs.series`, given the measure's `own` parameters."""
        simulated, scores = self.cells_of_kept(series), np.full(series.shape[2], np.nan)
        if len(valid := np.flatnonzero(np.isfinite(simulated).all(axis=1))):
            padded = np.concatenate([valid, np.full(-len(valid) % self._lanes, valid[0])])
            rest = (each[padded] for each in (*own, *self.further_of_kept(series)))
            scores[valid] = self._scores(simulated.T.take(padded, axis=1).T, *rest)[: len(valid)]
        return scores

    def pointwise_of_kept(self, series: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The simulations, and a formal measure's term for each: NaN where there is none."""
        simulated, further = self.cells_of_kept(series), self.further_of_kept(series)
        given = np.where(finite := np.isfinite(simulated), simulated, self.observed.values)
        with blamed(self.score.used), np.errstate(all="ignore"):
            terms = self._pointwise(given, *self.parameters_in(values), *further)
        terms = checked_array(terms, given.shape, self.score.used, "pointwise of (runs, cells)")
        return simulated, np.where(finite, terms, np.nan)

    @functools.cached_property
    def _pointwise(self) -> Any:
        return cast(Any, self.score.measure).pointwise(self.observed)

    def parameters_in(self, values: Floats) -> list[Floats]:
        """The measure's own, such as a noise level, in these parameter sets."""
        return by_parameter(self._parameters, self._columns(values))

    def __call__(self, simulated: Floats, values: Floats, *further: Floats) -> Floats:
        return self._scores(simulated, *self.parameters_in(values), *further)

    def _scores(self, simulated: Floats, *rest: Floats) -> Floats:
        simulated.flags.writeable = False
        with blamed(self.score.used):
            scores = self._scorer(simulated, *rest)
        return checked_array(scores, (len(simulated),), self.score.used, "(runs,)")


class Runner:
    """A problem's model and measures, bound to its data."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.model = problem, problem.model.component
        self.arguments = columns_of(self.model.parameters, problem.space)
        with blamed(problem.model):
            self.simulator = self.model.bind(problem.dataset.for_model(self.model))
        self.outputs = positions(problem.dataset.cells, problem.outputs)
        """Where its series have the outputs that get bounds."""
        self.cells = len(problem.dataset) * len(problem.outputs)
        self.vectorised = self.model.batched and not self.model.compiled
        """Whether the model is interpreted array code, which wants thousands of runs a call."""
        self._block = min(max(_CACHED_CELLS // self.cells // LANES, 1) * LANES, _WIDEST_BLOCK)
        self.multiple = LANES if self.model.batched else 1
        """Of which a call of the model should get a whole number."""
        self._batch, self._lanes = self._block, lanes_of(problem)
        if self.model.axes and self.cells * LANES > MOST_BATCH_CELLS // 4:
            self._batch = max(MOST_BATCH_CELLS // 4 // self.cells, 1)
            self.multiple = min(self.multiple, self._batch)
        self._block = 1 if self._lanes == 1 else self._block

    @functools.cached_property
    def scorers(self) -> list[BoundScore]:
        """Bound on first use, since a prediction may have no observations to bind to."""
        errors, scorers = Gathering(), []
        for score in self.problem.judge.scores:
            with errors.check():
                scorers.append(BoundScore(score, self.problem))
        errors.settle()
        return scorers

    def _scored_parts(self, series: Floats) -> dict[Any, Floats]:
        """Each as `(runs, cells)`. Measures with one key share theirs."""
        parts: dict[Any, Floats] = {x.key: x.cells_of_kept(series) for x in self.scorers}
        for scorer in self.scorers:
            parts |= {(scorer, n): x for n, x in enumerate(scorer.further_of_kept(series))}
        return parts

    def scored_cells(self, series: Floats) -> Floats:
        """From `Runs.series` to `Evaluation.series`."""
        return np.hstack([*self._scored_parts(series).values()])

    @functools.cached_property
    def spans(self) -> list[tuple[BoundScore, list[slice]]]:
        """Where `scored_cells` has each measure's cells, and then its further outputs."""
        dataset = self.problem.dataset
        parts = self._scored_parts(np.empty((len(dataset), len(dataset.cells), 0)))
        ends = np.cumsum([0, *(part.shape[1] for part in parts.values())])
        span = dict(zip(parts, map(slice, ends, ends[1:]), strict=True))
        return [(x, [span[k] for k in span if k == x.key or k[0] is x]) for x in self.scorers]

    @property
    def scored_count(self) -> int:
        return max(span.stop for _, spans in self.spans for span in spans)

    def simulate(self, runs: Runs) -> Simulation:
        used, dataset = self.problem.model, self.problem.dataset
        seeds = [run_seeds(self.problem.seed, runs.ids)] if self.model.stochastic else []
        with blamed(used), np.errstate(all="ignore"):
            returned = self.simulator(self.arguments(runs.values), *seeds)
        simulation = returned if isinstance(returned, Simulation) else Simulation(returned)
        shape = (len(runs), len(dataset), len(self.model.outputs))
        outputs = checked_array(simulation.values, shape, used, "(runs, rows, outputs)").T
        if dataset.aggregates:
            sources = positions((x.of for x in dataset.aggregates.values()), self.model.outputs)
            pairs = zip(dataset.aggregates.values(), sources, strict=True)
            outputs = np.array([*outputs, *(aggregate(outputs[x]) for aggregate, x in pairs)])
        return Simulation(outputs.T, simulation.failures)

    def unscored(self, runs: Runs) -> Runs:
        scores = np.full((len(runs), len(self.problem.judge.scores)), np.nan)
        return Runs(runs.structure, runs.ids, runs.values, scores)

    def run(self, runs: Runs, keep: Keep, scored: bool) -> Runs:
        started, made = perf_counter(), self.unscored(runs)
        batch = len(runs) if self.vectorised else self._batch
        for first in range(0, len(runs), batch):
            part = made[first : first + batch]  # Its arrays are views, which fill those of `made`.
            self._make(part, keep, scored)
            made.failures |= part.failures
            made.series += part.series
        made.seconds = perf_counter() - started
        return made

    def _make(self, runs: Runs, keep: Keep, scored: bool) -> None:
        """One call of the model. Its series are freed on return, so the next gets their memory."""
        simulation = self.simulate(runs)
        for run, why in simulation.failures.items():
            runs.failures[int(runs.ids[run])], runs.aborted[run] = why, True
        series, wanted = simulation.values.T, ~runs.aborted
        if scored:
            for first in range(0, len(runs), self._block):
                part = slice(first, first + self._block)
                scores = runs.scores[part]
                faults = self._score(series[..., part], runs.values[part], wanted[part], scores)
                runs.failures |= {int(runs.ids[first + run]): why for run, why in faults.items()}
        if keep == "weighted":
            judged = self.problem.judge.evaluate(runs.ids, runs.scores)
            wanted = judged.accepted & (judged.log_likelihood > -np.inf)
        wanted |= keep == "even failed"
        if keep != "none" and wanted.any():
            kept = series[:, self.problem.dataset.warmup :, wanted]
            if not np.array_equal(self.outputs, np.arange(len(kept))):
                kept = kept[self.outputs]
            runs.series.append((runs.ids[wanted], kept.swapaxes(0, 1)))

    @np.errstate(all="ignore")
    def _score(self, series: Floats, values: Floats, valid: Bools, into: Floats) -> dict[int, str]:
        """Score the `valid` runs of `(outputs, rows, runs)`, and say why any of them fails.

        One that lacks a value in a scored cell is struck from `valid`.
        """
        faults: dict[int, str] = {}
        distinct = {scorer.key: scorer for scorer in self.scorers}
        cells = {key: scorer.cells_of(series) for key, scorer in distinct.items()}
        for (outputs, transform, *_), simulated in cells.items():
            if not np.isfinite(np.einsum("ij->", simulated)):  # Quicker than a test of each.
                bad = np.flatnonzero(valid & ~np.isfinite(simulated).all(axis=0))
                what = f"the {transform} of {quoted(outputs)}" if transform else quoted(outputs)
                faults |= dict.fromkeys(bad.tolist(), f"{what} is NaN or infinite in a scored row")
                valid[bad] = False
        runs = np.flatnonzero(valid)
        if not len(runs):
            return faults
        padded = np.concatenate([runs, np.full(-len(runs) % self._lanes, runs[0])])
        if len(runs) < len(valid) or len(runs) % self._lanes:
            cells = {key: simulated.take(padded, axis=1) for key, simulated in cells.items()}
            values = values[padded]
        cells = {key: np.ascontiguousarray(simulated).T for key, simulated in cells.items()}
        for column, scorer in enumerate(self.scorers):
            further = [each.take(padded, axis=1).T for each in scorer.further_of(series)]
            into[runs, column] = scorer(cells[scorer.key], values, *further)[: len(runs)]
        unscored = np.isnan(into)
        if unscored.any():
            for run in np.flatnonzero(valid & unscored.any(axis=1)).tolist():
                name = self.scorers[unscored[run].argmax()].score.name
                faults[run], into[run] = f'the score "{name}" is NaN', np.nan
        return faults
