"""Simulating and scoring a batch of runs, on one core."""

import functools
from time import perf_counter

import numpy as np

from .._arrays import Bools, Floats
from .._contracts.model import Simulation
from .._errors import blamed
from .._returned import checked_array
from .._study.structures import Problem
from .arguments import Arguments, run_seeds
from .scoring import LANES, Scoring
from .tasks import Outcome, Runs, Task

# A block stays in the last-level cache. Smaller ones make threads queue for the GIL more often.
_CACHED_CELLS = 2**20
_WIDEST_BLOCK = 16 * LANES


class Runner:
    """A problem's model and measures, bound to its data."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.model = problem.model.component
        self.arguments = Arguments(self.model.parameters, problem.space)
        with blamed(problem.model):
            self.simulator = self.model.bind(problem.dataset.for_model(self.model))
        self.outputs = [problem.outputs.index(name) for name in problem.dataset.cells]
        """Where its series have the outputs that get bounds."""
        self._shape = (len(problem.dataset), len(self.model.outputs))
        self.cells = len(problem.dataset) * len(problem.outputs)
        self._block = min(max(_CACHED_CELLS // self.cells // LANES, 1) * LANES, _WIDEST_BLOCK)

    @functools.cached_property
    def scoring(self) -> Scoring:
        """Bound on first use, since a prediction may have no observations to bind to."""
        return Scoring(self.problem)

    @property
    def vectorised(self) -> bool:
        """Whether the model is interpreted array code, which wants thousands of runs a call."""
        return self.model.batched and not self.model.compiled

    def simulate(self, runs: Runs) -> Simulation:
        used = self.problem.model
        seeds = [run_seeds(self.problem.seed, runs.ids)] if self.model.stochastic else []
        with blamed(used), np.errstate(all="ignore"):
            returned = self.simulator(self.arguments(runs.values), *seeds)
        simulation = returned if isinstance(returned, Simulation) else Simulation(returned)
        shape = (len(runs), *self._shape)
        series = checked_array(simulation.values, shape, used, "(runs, rows, outputs)")
        return Simulation(self._with_aggregates(series), simulation.failures)

    def _with_aggregates(self, series: Floats) -> Floats:
        dataset, outputs = self.problem.dataset, series.transpose(2, 1, 0)
        added = [x(outputs[self.model.outputs.index(x.of)]) for x in dataset.aggregates.values()]
        return np.array([*outputs, *added]).transpose(2, 1, 0) if added else series

    def unscored(self, runs: Runs) -> Outcome:
        return Outcome(runs, np.full((len(runs), len(self.problem.judge.scores)), np.nan))

    def run(self, task: Task) -> Outcome:
        started, outcome = perf_counter(), self.unscored(task.runs)
        batch = len(task.runs) if self.vectorised else self._block
        for first in range(0, len(task.runs), batch):
            part = slice(first, first + batch)
            self._add(Task(task.runs[part], task.keep, task.scored), outcome.scores[part], outcome)
        outcome.seconds = perf_counter() - started
        return outcome

    def _add(self, task: Task, scores: Floats, outcome: Outcome) -> None:
        """One batch. Its series are freed on return, so that the next gets the same memory."""
        runs = task.runs
        simulation, sound = self.simulate(runs), np.ones(len(runs), dtype=bool)
        for run, why in simulation.failures.items():
            outcome.refusals[int(runs.ids[run])], sound[run] = why, False
        series = simulation.values.transpose(2, 1, 0)
        for start in range(0, len(runs) * task.scored, self._block):
            part = slice(start, start + self._block)
            faults = self.scoring(series[..., part], runs.values[part], sound[part], scores[part])
            outcome.faults |= {int(runs.ids[start + run]): why for run, why in faults.items()}
        if task.keep != "none":
            kept = sound if task.keep == "all" else self._weighty(runs, scores)
            stored = series[:, self.problem.dataset.warmup :, kept][self.outputs]
            outcome.series.append((runs.ids[kept], stored.swapaxes(0, 1)))

    def _weighty(self, runs: Runs, scores: Floats) -> Bools:
        evaluation = self.problem.judge.evaluate(runs.ids, scores)
        return evaluation.accepted & (evaluation.log_likelihood > -np.inf)
