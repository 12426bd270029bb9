"""The rules for samplers. Each is run by the host itself, so the weights are a study's."""

import contextlib
import copy
import pickle
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from hypothesis import strategies as st

from .. import Result
from .._components import use
from .._contracts.arrays import Floats
from .._contracts.example import Example
from .._contracts.sampler import Sampler
from .._priors.space import ParameterSpace
from . import strategies
from ._arrays import expect_same
from ._problems import KNOWN, Problem, below, bowl, space_of
from ._rule import Breach, Refusal, given, may_refuse, only_if, rules
from ._search import for_all

_ENOUGH_DRAWS = 2000
_FEWEST_DRAWS = 400
_MOST_SEEDS = 8
_MARGIN = 3.5
"""Over the root of the effective size, this is 7 standard errors of a probability of a half.
Independent draws pass it less than once in 1e10 (Hoeffding, 1963)."""
_GRID_ERROR = 0.005
_STANDARD_ERRORS = 7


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
        while len(results) < _MOST_SEEDS and _size(results) < _ENOUGH_DRAWS:
            results.append(self.sampled(problem, len(results)))
        if _size(results) < _FEWEST_DRAWS:
            with results[0].shown():
                problem_found = f"{_MOST_SEEDS} seeds give too few effective draws to judge."
                raise Breach(problem_found, _size(results), f"{_FEWEST_DRAWS}: raise its budget")
        return results


def _size(results: list[Sampled]) -> float:
    return sum(each.effective_size for each in results)


def returns_draws(trial: SamplerTrial) -> None:
    """It returns `Draws` with ids that `evaluate` gave it and a log-ratio for each, also where
    some runs fail or are rejected."""
    list(trial.each())


def support(trial: SamplerTrial) -> None:
    """Its draws lie in the priors' support, are whole where the prior is, and meet the
    constraints."""

    def inside(sampled: Sampled) -> None:
        space, values = sampled.problem.space, sampled.values
        for draw in np.flatnonzero(space.log_prior(values) == -np.inf):
            with sampled.shown():
                found = dict(zip(space.names, values[draw], strict=True))
                raise Breach(f"Draw {draw} is impossible.", found, "a set that the priors allow")

    def holds(space: ParameterSpace) -> None:
        inside(trial.afresh(bowl(space)))

    for sampled in trial.each():
        inside(sampled)
    if not trial.example.parameters:
        awkward = ParameterSpace({"a": "integer(1, 6)", "b": "halfnormal(0.001)"})
        cases = st.fixed_dictionaries({"space": st.just(awkward) | strategies.parameter_spaces()})
        with contextlib.suppress(Refusal):  # It has been reached above.
            for_all(cases, holds, 2 if trial.sampler.targeted else 8)


def seeded(trial: SamplerTrial) -> None:
    """The seed fixes its draws and their log-ratios, and unless it has no ratio, another seed
    gives others."""
    first = next(trial.each())
    again = trial.afresh(first.problem)
    with first.shown():
        _expect_same_draws("The same seed gives other draws.", again, first)
        ratios = again.result.ensemble.log_ratio, first.result.ensemble.log_ratio
        expect_same("The same seed gives other log-ratios.", *ratios)
        if trial.sampler.ratio != "none":
            other = trial.sampled(first.problem, 1).values
            if np.array_equal(other, first.values):
                raise Breach("Seed 1 gives the same draws.", other, "draws that come from rng")


def _expect_same_draws(problem: str, value: Sampled, expected: Sampled) -> None:
    if len(value.values) != len(expected.values):
        raise Breach(problem, f"{len(value.values)} draws", f"{len(expected.values)} draws")
    expect_same(problem, value.values, expected.values)


def global_state(trial: SamplerTrial) -> None:
    """It leaves the global generators of `numpy.random` and `random` untouched."""
    for sampled in trial.each():
        if sampled.touched_globals:
            with sampled.shown():
                raise Breach("It used a global generator.", "another state", "the state before")


def budget(trial: SamplerTrial) -> None:
    """It asks for no more runs than its `budget`."""
    only_if(trial.sampler.budget is not None, "it declares no budget")
    for sampled in trial.each():
        _expect_within_budget(sampled, trial.sampler.budget)


def _expect_within_budget(sampled: Sampled, most: int | None) -> None:
    if most is not None and (runs := sampled.result.summary["runs"]) > most:
        with sampled.shown():
            raise Breach("It made too many runs.", runs, f"at most {most}")


def extensible(trial: SamplerTrial) -> None:
    """If it declares `extensible`, a larger `runs` begins with the draws of a smaller one."""
    only_if(trial.sampler.extensible, "it does not claim to be extensible")
    first, smaller = next(trial.each()), copy.copy(trial.example.component)
    with first.shown():
        runs = smaller.runs * 2 // 3 + 1
        object.__setattr__(smaller, "runs", runs)
        fewer = SamplerTrial(Example(smaller)).afresh(first.problem).values
        problem = f"With runs = {runs}, its draws are not the first of those with more."
        expect_same(problem, fewer, first.values[: len(fewer)])


def untargeted(trial: SamplerTrial) -> None:
    """Unless it declares `targeted`, its draws do not depend on how the runs turn out."""
    only_if(not trial.sampler.targeted, "it declares that the evaluations steer it")
    first = next(trial.each())
    surface = first.problem.log_likelihood
    upturned = attrs.evolve(first.problem, log_likelihood=lambda x: -surface(x), threshold=0.2)
    with first.shown():
        _expect_same_draws("Another likelihood gives other draws.", trial.afresh(upturned), first)


def nothing_accepted(trial: SamplerTrial) -> None:
    """When every run is rejected, it still ends within its budget and returns draws, so that the
    study can report the finding."""
    problem = attrs.evolve(trial.problems[0], name="no run is accepted", threshold=1000.0)
    _expect_within_budget(trial.sampled(problem), trial.sampler.budget)


def known_answer(trial: SamplerTrial) -> None:
    """Where it has a log-ratio, its weighted draws give the probabilities of two known
    posteriors, within 0.005 + 3.5 / sqrt(effective size)."""
    only_if(trial.sampler.ratio != "none", "it has no log-ratio")
    for first in trial.each(KNOWN):
        results = trial.pooled(first.problem)
        size = _size(results)
        values = np.concatenate([each.values for each in results])
        shares = [x.result.ensemble.weights * x.effective_size / size for x in results]
        weights, tolerance = np.concatenate(shares), _GRID_ERROR + _MARGIN / size**0.5
        for corner, expected in first.problem.probabilities:
            found = weights[below(values, corner)].sum()
            if abs(found - expected) > tolerance:
                limits = zip(first.problem.space.names, corner, strict=True)
                event = " and ".join(f"{name} <= {at:.4g}" for name, at in limits if at < np.inf)
                with first.shown():
                    problem = f"The weighted share of draws with {event} is wrong."
                    raise Breach(problem, found, f"{expected:.4f} ± {tolerance:.4f}")


def normalised_ratio(trial: SamplerTrial) -> None:
    """With `ratio = "normalised"`, the mean unnormalised weight is the mean likelihood under the
    constrained prior, within 1% + 7 standard errors."""
    only_if(trial.sampler.ratio == "normalised", f'its ratio is "{trial.sampler.ratio}"')
    for first in trial.each(KNOWN):
        ensembles = [each.result.ensemble for each in trial.pooled(first.problem)]
        weights = np.concatenate(
            [np.where(x.weighty, np.exp(x.log_ratio + x.log_likelihood), 0) for x in ensembles]
        )
        expected = first.problem.mean_likelihood
        error = weights.std() / weights.mean() / len(weights) ** 0.5
        tolerance = expected * (0.01 + _STANDARD_ERRORS * error)
        if not abs(weights.mean() - expected) <= tolerance:
            with first.shown():
                problem = "The mean weight is wrong, so shares between structures would be."
                raise Breach(problem, weights.mean(), f"{expected:.4g} ± {tolerance:.2g}")


RULES = rules(
    "sampler",
    returns_draws,
    support,
    seeded,
    global_state,
    budget,
    extensible,
    untargeted,
    nothing_accepted,
    known_answer,
    normalised_ratio,
)
