"""Simulating and scoring a batch of runs, on one core."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import attrs
import numpy as np

from .._contracts.arrays import Bools, Floats, Ints
from .._contracts.model import Parameter, Simulation
from .._errors import blamed, located, quoted
from .._returned import checked_array
from .._study.problem import Problem
from .._study.scores import Score

LANES = 64
"""Measures see runs in multiples of this, because NumPy's sums round differently for other
shapes, and a run's score must not depend on how many others there are."""
_CACHED_CELLS = 2**17
_WIDEST_BLOCK = 16 * LANES


@attrs.frozen(eq=False)
class Task:
    ids: Ints
    values: Floats
    keep: bool
    """Whether to send back the series of the runs that may carry weight."""


@attrs.frozen(eq=False)
class Outcome:
    ids: Ints
    scores: Floats
    refusals: dict[int, str]
    """Why the model itself gave up on a run, by run id."""
    faults: dict[int, str]
    """What else made a run fail, by run id."""
    series: list[tuple[Ints, Floats]]
    """Run ids, with their `(rows after the warm-up, outputs, runs)`."""
    seconds: float = 0.0


class Arguments:
    """Picks some declared parameters out of the sampled and the fixed ones."""

    def __init__(self, declared: Sequence[Parameter], problem: Problem) -> None:
        names = [parameter.name for parameter in declared]
        space = problem.space
        self._fixed = np.array([space.fixed.get(name, np.nan) for name in names])
        self._to = np.flatnonzero(np.isnan(self._fixed))
        self._from = np.array([space.names.index(names[to]) for to in self._to], dtype=int)

    def __call__(self, values: Floats) -> Floats:
        picked = np.empty((len(values), len(self._fixed)))
        picked[:] = self._fixed
        picked[:, self._to] = values[:, self._from]
        return picked


class _BoundScore:
    def __init__(self, score: Score, problem: Problem) -> None:
        self.score = score
        self.own = Arguments(score.measure.parameters, problem)
        with located(score.place), blamed(score.used):
            cells = problem.dataset.observations(
                score.outputs, not score.measure.needs_observations
            )
            self.scorer = score.measure.bind(cells)
        outputs = np.array([problem.model.component.outputs.index(x) for x in score.outputs])
        self.key = (score.outputs, score.measure.needs_observations)
        self.cells: tuple[Any, Any] = outputs[cells.outputs], cells.rows
        if len(outputs) == 1 and (np.diff(cells.rows) == 1).all():  # A view costs no copy.
            self.cells = outputs[0], slice(cells.rows[0], cells.rows[-1] + 1)


class Runner:
    """A problem's model and measures, bound to its data."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.model = problem.model.component
        self.arguments = Arguments(self.model.parameters, problem)
        self._scores = [_BoundScore(score, problem) for score in problem.judge.scores]
        with blamed(problem.model):
            self.simulator = self.model.bind(problem.dataset.for_model())
        self.cells = len(problem.dataset) * len(self.model.outputs)
        self._block = int(
            np.clip(_CACHED_CELLS // self.cells // LANES * LANES, LANES, _WIDEST_BLOCK)
        )

    @property
    def vectorised(self) -> bool:
        """Whether the model is interpreted array code, which wants thousands of runs a call."""
        return self.model.batched and not self.model.compiled

    def simulate(self, values: Floats, ids: Ints) -> Simulation:
        used, seeds = (
            self.problem.model,
            [run_seeds(self.problem.seed, ids)] if self.model.stochastic else [],
        )
        with blamed(used), np.errstate(all="ignore"):
            returned = self.simulator(self.arguments(values), *seeds)
        simulation = returned if isinstance(returned, Simulation) else Simulation(returned)
        shape = (len(values), len(self.problem.dataset), len(self.model.outputs))
        series = checked_array(simulation.values, shape, used, "(runs, rows, outputs)")
        return Simulation(series, simulation.failures)

    def run(self, task: Task) -> Outcome:
        started = perf_counter()
        runs = len(task.ids)
        outcome = Outcome(task.ids, np.full((runs, len(self._scores)), np.nan), {}, {}, [])
        batch = runs if self.vectorised else self._block
        for first in range(0, runs, batch):
            ids, values = task.ids[first : first + batch], task.values[first : first + batch]
            simulation = self.simulate(values, ids)
            outcome.refusals.update(
                {int(ids[run]): why for run, why in simulation.failures.items()}
            )
            refused = np.zeros(len(ids), dtype=bool)
            refused[list(simulation.failures)] = True
            series = simulation.values.transpose(2, 1, 0)
            scores = outcome.scores[first : first + batch]
            for start in range(0, len(ids), self._block):
                block = slice(start, start + self._block)
                faults = self._score(
                    series[..., block], values[block], refused[block], scores[block]
                )
                outcome.faults.update({int(ids[block][run]): why for run, why in faults.items()})
            if task.keep:
                outcome.series.append(self._worth_keeping(series, ids, scores))
        return attrs.evolve(outcome, seconds=perf_counter() - started)

    def _score(
        self, series: Floats, values: Floats, refused: Bools, scores: Floats
    ) -> dict[int, str]:
        """Fill in `scores` from `(outputs, rows, runs)`, and say why any run gets none."""
        faults: dict[int, str] = {}
        sound = ~refused
        cells = {bound.key: series[bound.cells] for bound in self._scores}
        for (outputs, _), simulated in cells.items():
            if not (finite := np.isfinite(simulated)).all():
                spoilt = np.flatnonzero(sound & ~finite.all(axis=0))
                why = f"{quoted(outputs)} is NaN or infinite in a scored row"
                faults |= dict.fromkeys(spoilt.tolist(), why)
                sound[spoilt] = False
        runs = np.flatnonzero(sound)
        if not len(runs):
            return faults
        if len(runs) < len(sound) or len(runs) % LANES:
            padded = np.concatenate([runs, np.full(-len(runs) % LANES, runs[0])])
            cells = {key: simulated.take(padded, axis=1) for key, simulated in cells.items()}
            values = values[padded]
        cells = {key: np.ascontiguousarray(simulated).T for key, simulated in cells.items()}
        for column, bound in enumerate(self._scores):
            simulated, used = cells[bound.key], bound.score.used
            simulated.flags.writeable = False
            with blamed(used), np.errstate(all="ignore"):
                scored = bound.scorer(simulated, *bound.own(values).T)
            scores[runs, column] = checked_array(scored, (len(values),), used, "(runs,)")[
                : len(runs)
            ]
        for run in np.flatnonzero(sound & np.isnan(scores).any(axis=1)).tolist():
            faults[run] = (
                f'the score "{self._scores[np.isnan(scores[run]).argmax()].score.name}" is NaN'
            )
            scores[run] = np.nan
        return faults

    def _worth_keeping(self, series: Floats, ids: Ints, scores: Floats) -> tuple[Ints, Floats]:
        evaluation = self.problem.judge.evaluate(ids, scores)
        kept = evaluation.accepted & (evaluation.log_likelihood > -np.inf)
        return ids[kept], self.after_warmup(series[..., kept])

    def after_warmup(self, series: Floats) -> Floats:
        """`(outputs, rows, runs)` as it is stored: `(rows after the warm-up, outputs, runs)`."""
        return np.ascontiguousarray(series[:, self.problem.dataset.warmup :].swapaxes(0, 1))


def run_seeds(seed: int, ids: Ints) -> Any:
    """One seed a run: the SplitMix64 sequence (Steele, Lea and Flood, 2014), read at each id."""
    origin = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    mixed = origin + ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed
