"""A sampler on the kit's problems. The host itself runs it, so the weights are a study's."""

import pickle
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from .. import Result
from .._arrays import Floats
from .._components import use
from .._contracts.sampler import Sampler
from ._example import Example
from ._problems import KNOWN, Problem, bowl, space_of
from ._rule import Breach, Refusal, given, may_refuse

_ENOUGH_DRAWS = 2000
_FEWEST_DRAWS = 400
_MOST_SEEDS = 8


@attrs.frozen(eq=False)
class Sampled:
    """What a sampler made of one problem with one seed."""

    problem: Problem
    seed: int
    result: Result
    touched_globals: bool

    @property
    def values(self) -> Floats:
        drawn = self.result.ensemble.parameters
        return np.column_stack([drawn[name] for name in self.problem.space.names])

    @property
    def effective_size(self) -> float:
        return float(self.result.summary["effective_size"] or 0)

    def shown(self) -> Any:
        return _shown(self.problem, self.seed)


def _shown(problem: Problem, seed: int) -> Any:
    return given(problem=problem.name, space=problem.space, seed=seed)


def _global_state() -> bytes:
    return pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002


class SamplerTrial:
    """A sampler, and its results so far, which the rules share because some are slow to make."""

    def __init__(self, example: Example) -> None:
        self.example = example
        self.sampler: Sampler = use("sampler", example.component, Path()).component
        self.problems = [bowl(space_of(example.parameters))] if example.parameters else [*KNOWN]
        self._made: dict[tuple[Problem, int], Sampled] = {}

    def afresh(self, problem: Problem, seed: int = 0) -> Sampled:
        with _shown(problem, seed), may_refuse():
            study, before = problem.study(self.example.component, seed), _global_state()
            result = study.run(workers=1, progress=False)
        return Sampled(problem, seed, result, _global_state() != before)

    def sampled(self, problem: Problem, seed: int = 0) -> Sampled:
        if (problem, seed) not in self._made:
            self._made[problem, seed] = self.afresh(problem, seed)
        return self._made[problem, seed]

    def each(self, problems: Any = None) -> Iterator[Sampled]:
        """Its results for the problems that it takes on, which must be at least one."""
        problems, refusals = problems or self.problems, []
        for problem in problems:
            try:
                yield self.sampled(problem)
            except Refusal as refusal:
                refusals.append(refusal)
        if len(refusals) == len(problems):
            raise refusals[0]

    def pooled(self, problem: Problem) -> list[Sampled]:
        """Results for as many seeds as make a sharp test."""
        results: list[Sampled] = []
        while len(results) < _MOST_SEEDS and total_size(results) < _ENOUGH_DRAWS:
            results.append(self.sampled(problem, len(results)))
        if total_size(results) < _FEWEST_DRAWS:
            with results[0].shown():
                problem_found = f"{_MOST_SEEDS} seeds give too few effective draws to judge."
                raise Breach(
                    problem_found, total_size(results), f"{_FEWEST_DRAWS}: raise its budget"
                )
        return results


def total_size(results: list[Sampled]) -> float:
    return sum(each.effective_size for each in results)
