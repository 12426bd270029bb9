"""What an analysis can ask of a study while its model is at hand."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, cast

import attrs
import numpy as np

from .._arrays import Floats, Ints
from .._contracts.criterion import Criterion
from .._contracts.measure import FormalMeasure, Measure, Observations
from .._contracts.model import Model
from .._errors import blamed, located
from .._priors.space import ParameterSpace
from .._results.contents import STANDARD_PROBABILITIES, Bounds
from .._results.ensemble import Ensemble, effective_size
from .._returned import checked_array
from .._study.checked import CheckedStudy
from .._study.scores import Score
from .engine import Engine
from .member_series import runs_of, windows
from .noise import own_parameters
from .prediction_bounds import BoundsJob
from .prior_edges import pressed_edges
from .series_store import SeriesStore
from .tasks import Runs


class Workbench:
    """`draws` are positions in `result.ensemble`, in any order and with repeats.

    Their series are read from storage if runs are dear, and otherwise simulated again.
    """

    def __init__(self, engine: Engine, ensemble: Ensemble, study: CheckedStudy) -> None:
        self.study = study
        self._engine, self._ensemble = engine, ensemble
        self._dataset = engine.problems[0].dataset
        self._scores = {score.name: score for score in engine.problems[0].judge.scores}

    @property
    def spaces(self) -> Mapping[str, ParameterSpace]:
        """Each structure's priors, by its name."""
        return {problem.name: problem.space for problem in self._engine.problems}

    @property
    def models(self) -> Sequence[Model]:
        """Each structure's, resolved for this study."""
        return [problem.model.component for problem in self._engine.problems]

    @property
    def criteria(self) -> Sequence[Criterion]:
        """In the order of the ensemble's margins."""
        return [rule.used.component for rule in self._engine.problems[0].judge.rules]

    @property
    def measures(self) -> Mapping[str, Measure]:
        return {name: score.measure for name, score in self._scores.items()}

    @property
    def cheap(self) -> bool:
        """Whether a few thousand further runs cost next to nothing."""
        return all(problem.model.component.compiled for problem in self._engine.problems)

    def rng(self) -> np.random.Generator:
        """A fresh generator, which the study's seed fixes."""
        return np.random.default_rng([self._engine.problems[0].seed[0], 1 << 21])

    def observations(self, score: str) -> Observations:
        """The cells that this score's measure is bound to."""
        return self._scores[score].cells(self._dataset)[0]

    def windows(self, draws: Ints) -> Iterator[tuple[int, Floats]]:
        """Their series in bounded memory: a window's first row, counted from the end of the
        warm-up, and its `(rows, outputs, draws)`. Outputs are in the order of `result.data.cells`.
        """
        distinct, places = self._ensemble.distinct(draws)
        for first, window in windows(self._engine, runs_of(self._ensemble, distinct, self._engine)):
            yield first, window.take(places, axis=2)

    def simulated(self, score: str, draws: Ints) -> Floats:
        """`(draws, cells)`, as this score's measure sees it. Ask for a few thousand at a time."""
        return self._seen_by(
            self._scores[score], np.concatenate([x for _, x in self.windows(draws)])
        )

    def pointwise(self, score: str, draws: Ints) -> Floats:
        """A formal measure's log-likelihood of each observation: `(draws, cells)`."""
        chosen, (distinct, places) = self._scores[score], self._ensemble.distinct(draws)
        runs = runs_of(self._ensemble, distinct, self._engine)
        own = np.concatenate([own_parameters(chosen, self._engine.problems, x) for x in runs])
        simulated = self.simulated(score, draws)
        with blamed(chosen.used), np.errstate(all="ignore"):
            terms = cast(FormalMeasure, chosen.measure).pointwise(self.observations(score))
            returned = terms(simulated, *own[places].T)
        return checked_array(returned, simulated.shape, chosen.used, "terms of (runs, cells)")

    def replicates(self, scores: Sequence[str], draws: Ints) -> dict[str, Floats]:
        """What each of these formal measures would have had observed: `(draws, cells)`."""
        distinct, places = self._ensemble.distinct(draws)
        members = runs_of(self._ensemble, distinct, self._engine)
        return self._replicates(self._engine, scores, members, places)

    def prior_replicates(self, scores: Sequence[str], runs: int) -> dict[str, Floats]:
        """Likewise for so many new runs, whose structures and parameters come from the priors."""
        rng = self.rng()
        counts = rng.multinomial(runs, [problem.probability for problem in self._engine.problems])
        with self._from_priors(counts.tolist(), rng) as (engine, members):
            return self._replicates(engine, scores, members, rng.permutation(runs))

    def pressed_edges(
        self, draws: Ints, weights: Floats, size: float | None = None
    ) -> list[dict[str, Any]]:
        """The priors' ends at which these draws pile up. Chains give their effective `size`."""
        edges: list[dict[str, Any]] = []
        for number, problem in enumerate(self._engine.problems):
            if (own := self._ensemble.structures[draws] == number).any():
                values = {x: self._ensemble.parameters[x][draws[own]] for x in problem.space.names}
                shares = weights[own] / weights[own].sum()
                worth = min(size or np.inf, effective_size(shares))
                edges += pressed_edges(problem, values, shares, worth, self.rng())
        return edges

    def bounds(
        self, draws: Ints, probabilities: Sequence[float] = STANDARD_PROBABILITIES
    ) -> Bounds:
        """The bounds of these draws with equal weights. Probabilities 0 and 1 give the envelope."""
        distinct, places = self._ensemble.distinct(draws)
        members = runs_of(self._ensemble, distinct, self._engine)
        weights = np.bincount(places).astype(float)
        job = BoundsJob(
            self._engine, members, weights, len(distinct), probabilities, of_survivors=True
        )
        return job.run()

    def prior_bounds(self, runs: int) -> Bounds:
        """The bounds of so many new runs of each structure, drawn from its priors."""
        problems = self._engine.problems
        weights = np.repeat([problem.probability for problem in problems], runs)
        with self._from_priors([runs] * len(problems), self.rng()) as (engine, members):
            # These bounds are only as exact as so many runs make them, however much noise is drawn.
            return BoundsJob(
                engine, members, weights, runs, STANDARD_PROBABILITIES, runs, of_survivors=True
            ).run()

    @contextmanager
    def _from_priors(
        self, counts: Sequence[int], rng: np.random.Generator
    ) -> Iterator[tuple[Engine, list[Runs]]]:
        """So many new runs of each structure, and an engine that stores them apart."""
        problems = self._engine.problems
        members = [
            Runs(number, np.arange(count), problems[number].space.draw(count, rng))
            for number, count in enumerate(counts)
            if count
        ]
        with ExitStack() as stack:
            stores = [stack.enter_context(closing(SeriesStore())) for _ in problems]
            yield attrs.evolve(self._engine, stores=stores), members

    def _seen_by(self, score: Score, series: Floats) -> Floats:
        """From `(rows, outputs, runs)` to `(runs, cells)`."""
        cells, transform = score.cells(self._dataset)
        outputs = np.array([list(self._dataset.cells).index(x) for x in cells.output_names])
        with np.errstate(all="ignore"):
            return transform(series[cells.rows - self._dataset.warmup, outputs[cells.outputs]]).T

    def _replicates(
        self, engine: Engine, scores: Sequence[str], members: Sequence[Runs], places: Ints
    ) -> dict[str, Floats]:
        series = np.concatenate([x.take(places, axis=2) for _, x in windows(engine, members)])
        rng, replicates = np.random.default_rng([engine.problems[0].seed[0], 1 << 22]), {}
        for name in scores:
            score = self._scores[name]
            own = np.concatenate([own_parameters(score, engine.problems, x) for x in members])
            simulated = self._seen_by(score, series)
            with located(score.place), blamed(score.used), np.errstate(all="ignore"):
                noise = cast(FormalMeasure, score.measure).noise(self.observations(name))
                drawn = noise(simulated, rng, *own[places].T)
            replicates[name] = checked_array(drawn, simulated.shape, score.used, "(runs, cells)")
        return replicates
