"""What an analysis can ask of a study while its model is at hand."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints, checked_array
from .._contracts.criterion import Criterion
from .._contracts.measure import Measure, Observations
from .._contracts.sampler import Draws, Evaluator
from .._errors import InputError, blamed, located
from .._priors.space import ParameterSpace
from .._results.contents import STANDARD_PROBABILITIES, Bounds
from .._results.ensemble import Ensemble, SamplingReport
from .._study.checked import CheckedStudy
from .engine import Engine
from .evaluator import FIRST_FURTHER_ID, PlainEvaluator, RunLog
from .prediction_bounds import BoundsJob
from .run_series import measure_parameters, runs_of, windows
from .runner import LANES, BoundScore, Runs
from .sampling import with_optima
from .series_store import SeriesStore

_LEAST_NOISE = 1024
_BATCH_CELLS = 2**20


class Workbench:
    """Gives an analysis the series of a result's draws, and further runs of its model.

    `draws` are positions in `result.ensemble`, in any order and with repeats.

    Their series are read from storage if runs are expensive, and otherwise simulated again.
    """

    baseline: Callable[[], AbstractContextManager["Workbench"]] | None = None
    """In a prediction, it opens a workbench of the same draws on the data to compare with."""

    def __init__(
        self, engine: Engine, ensemble: Ensemble, study: CheckedStudy, runs: int = 0
    ) -> None:
        self.study = study
        self._engine, self._ensemble, self._runs = engine, ensemble, runs
        self._log: RunLog | None = None
        self.adopted: Callable[[Ensemble, SamplingReport], Any] | None = None

    @property
    def spaces(self) -> Mapping[str, ParameterSpace]:
        """Each structure's priors, by its name."""
        return {problem.name: problem.space for problem in self._engine.problems}

    @property
    def criteria(self) -> Sequence[Criterion]:
        """In the order of the ensemble's margins."""
        return [rule.used.component for rule in self.study.judge.rules]

    @property
    def measures(self) -> Mapping[str, Measure]:
        return {score.name: score.measure for score in self.study.judge.scores}

    @property
    def cheap(self) -> bool:
        """Whether a few thousand further runs cost next to nothing."""
        return all(model.compiled for model in self.study.models)

    def rng(self) -> np.random.Generator:
        """A fresh generator, which the study's seed fixes."""
        return np.random.default_rng([self._engine.problems[0].seed[0], 1 << 21])

    def observations(self, score: str) -> Observations:
        """The cells that this score's measure is bound to."""
        return self._scorer(score).observed

    def evaluator(self, structure: int = 0, needs: Sequence[str] = ()) -> Evaluator:
        """Further runs of the structure with this number, as a sampler with these `needs` gets
        them. They do not join the result. A stochastic model gets other seeds than the study's
        runs had, and the same from each evaluator."""
        return PlainEvaluator(self._engine, structure, needs)

    def continued(self, needs: Sequence[str] = ()) -> Evaluator:
        """For a long search in a study of one structure: further runs that are numbered on from
        the sampler's, and journalled like them, so that a stopped analysis resumes."""
        first = self._log.runs if self._log else self._runs
        self._log = RunLog(self._engine, 0, needs)
        self._log.runs = first
        return self._log

    def adopt(self, optima: Draws) -> None:
        """Put better optima, among the runs of `continued`, before those of a search. What they
        say of themselves replaces what the sampler said, and the other analyses are made again."""
        if self._log is None or self._ensemble.kind != "optima":
            raise ValueError("only a search can adopt optima, and only from `continued`")
        self.adopted = partial(with_optima, optima, self._log, self.study.sampler)

    def windows(self, draws: Ints) -> Iterator[tuple[int, Floats]]:
        """Their series in bounded memory: a window's first row, counted from the end of the
        warm-up, and its `(rows, outputs, draws)`. Outputs are in the order of `result.data.cells`.
        """
        runs, places = self._distinct_runs(draws)
        for first, window in windows(self._engine, runs):
            in_order = np.array_equal(places, np.arange(window.shape[2]))
            yield first, window.copy() if in_order else window.take(places, axis=2)

    def batches(self, draws: Ints) -> Iterator[tuple[slice, Floats]]:
        """Like `windows`, for whole series: a slice of the draws, and its `(rows, outputs, draws)`.
        It is quickest for draws in the order of their runs."""
        data = self.study.dataset
        size = max(_BATCH_CELLS // ((len(data) - data.warmup) * len(data.cells)), 1)
        size -= size % LANES if size > LANES else 0
        for first in range(0, len(draws), size):
            yield slice(first, first + size), self._series(draws[first : first + size])

    def by_figure(self, batches: Iterable[Floats]) -> Iterator[tuple[slice, Floats]]:
        """Turns `(figures, some draws)` of each batch into `(some figures, all the draws)`, each
        with its slice of the figures, through the disk if they are many."""
        store, draws, figures = SeriesStore(), 0, 0
        for batch in batches:
            figures, first, draws = len(batch), draws, draws + batch.shape[1]
            store.add([(np.arange(first, draws), batch[None])])
        fill, size = store.reader(np.arange(draws)), max(_BATCH_CELLS // max(draws, 1), 1)

        def part(first: int) -> tuple[slice, Floats]:
            fill(first, values := np.empty((min(size, figures - first), draws)))
            return slice(first, first + len(values)), values

        return map(part, range(0, figures, size))

    def simulated(self, score: str, draws: Ints) -> Floats:
        """`(draws, cells)`, as this score's measure sees it. Ask for a few thousand at a time."""
        return self._scorer(score).cells_of_kept(self._series(draws))

    def scorer(self, score: str, rows: Bools) -> Callable[[Floats, Ints], Floats]:
        """This score's measure on other rows, whatever its `period`: a function from a batch's
        series and its draws to their scores. A run that lacks a value there scores NaN."""
        problem = self._engine.problems[0]
        its = next(x for x in problem.judge.scores if x.name == score)
        dataset, outputs = attrs.evolve(problem.dataset, held_out=~rows), its.outputs
        if its.measure.needs_observations:
            outputs = tuple(filter(set(dataset.observed_in(rows)).__contains__, outputs))
        if not outputs:
            raise InputError("its output has no observations there.")
        its = attrs.evolve(its, scope=attrs.evolve(its.scope, period=(), output=outputs))
        bound = BoundScore(its, attrs.evolve(problem, dataset=dataset))
        return lambda series, draws: bound.of_kept(
            series, measure_parameters(its, self._engine, *self._distinct_runs(draws))
        )

    def pointwise(self, score: str, draws: Ints) -> Floats:
        """A formal measure's log-likelihood of each observation: `(draws, cells)`."""
        return self._of_formal_measure("pointwise", score, draws)

    def replicates(self, score: str, draws: Ints, rng: np.random.Generator) -> Floats:
        """What a formal measure would have had observed: `(draws, cells)`."""
        return self._of_formal_measure("noise", score, draws, rng)

    def bounds(
        self, draws: Ints, probabilities: Sequence[float] = STANDARD_PROBABILITIES
    ) -> Bounds:
        """The bounds of these draws with equal weights. Probabilities 0 and 1 give the envelope."""
        runs, places = self._distinct_runs(draws)
        weights, shares = np.bincount(places).astype(float), np.array(probabilities, dtype=float)
        return BoundsJob(
            self._engine, runs, weights, len(weights), shares, _LEAST_NOISE, of_survivors=True
        ).run()

    def from_priors(self, runs: int) -> "Workbench":
        """Another, whose draws are so many new runs: structures and parameters from the priors."""
        problems, rng, parameters = self._engine.problems, self.rng(), dict[str, Floats]()
        structures = rng.choice(len(problems), runs, p=[x.probability for x in problems])
        for number in np.unique(structures):
            space, own = problems[number].space, structures == number
            for name, column in zip(space.names, space.draw(own.sum(), rng).T, strict=True):
                parameters.setdefault(name, np.full(runs, np.nan))[own] = column
        ids, zeros = FIRST_FURTHER_ID + np.arange(runs), np.zeros(runs)
        ensemble = Ensemble(ids, structures, parameters, {}, zeros, zeros, zeros)
        return Workbench(self._engine.apart(), ensemble, self.study)

    def _scorer(self, score: str) -> BoundScore:
        return {x.score.name: x for x in self._engine.runners[0].scorers}[score]

    def _series(self, draws: Ints) -> Floats:
        parts = [window for _, window in self.windows(draws)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _distinct_runs(self, draws: Ints) -> tuple[list[Runs], Ints]:
        """With each draw's place among them."""
        distinct, places = self._ensemble.distinct(draws)
        return runs_of(self._ensemble, distinct, self._engine), places

    def _of_formal_measure(self, method: str, name: str, draws: Ints, *more: Any) -> Floats:
        scorer, (distinct, places) = self._scorer(name), self._ensemble.distinct(draws)
        score, series = scorer.score, self._series(distinct)
        own = measure_parameters(score, self._engine, *self._distinct_runs(draws))
        cells = scorer.cells_of_kept(series), *scorer.further_of_kept(series)
        simulated, *further = (each.T.take(places, axis=1).T for each in cells)
        with located(score.place), blamed(score.used), np.errstate(all="ignore"):
            function = getattr(score.measure, method)(self.observations(name))
            returned = function(simulated, *more, *own, *further)
        return checked_array(returned, simulated.shape, score.used, f"{method} of (runs, cells)")
