"""A sampler on the kit's problems. The host's engine runs it, so the weights are a study's."""

import contextlib
import pickle
import random
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from .. import Ensemble, Floats, Parameter, Sampler, SamplingReport, component
from .._engine.engine import Engine
from .._engine.sampling import sample
from ._arrays import expect_same
from ._example import Example
from ._parameters import Parameters
from ._problems import KNOWN, Problem, bowl
from ._rule import Refusal, expect, may_refuse
from ._search import unrefused

_FEWEST_SEEDS_TO_FAIL, _MOST_SEEDS = 8, 16
_AGREEMENT, _DISAGREEMENT = 3.5, 6
"""In standard errors. Between the two, another seed is tried."""


@attrs.frozen(eq=False)
class Sampled:
    """What a sampler made of one problem with one seed."""

    problem: Problem
    seed: int
    ensemble: Ensemble
    report: SamplingReport
    touched_globals: bool

    @property
    def values(self) -> Floats:
        return np.column_stack([self.ensemble.parameters[x] for x in self.problem.space.names])

    @property
    def effective_size(self) -> float:
        return self.report.size_of(self.ensemble)

    def expect(self, holds: object, problem: str, value: Any, expected: Any) -> None:
        with self.problem.shown(self.seed):
            expect(holds, problem, value, expected)

    def expect_same_draws(self, problem: str, other: "Sampled", count: int | None = None) -> None:
        found, wanted = other.values, self.values[:count]
        self.expect(len(found) == len(wanted), problem, f"{len(found)} draws", len(wanted))
        with self.problem.shown(self.seed):
            expect_same(problem, found, wanted)


@attrs.frozen(eq=False)
class Pooled:
    """The mean error of some estimates over several seeds, and the most that it may be."""

    results: list[Sampled]
    error: Floats
    standard_error: float
    tolerance: Floats

    @property
    def agrees(self) -> bool:
        return bool((np.abs(self.error) <= self.tolerance).all())


def _global_state() -> bytes:
    return pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002


class SamplerTrial:
    """A sampler, and its results so far, which the rules share because some are slow to make."""

    def __init__(self, example: Example) -> None:
        self.example, self.problems = example, [*KNOWN]
        self.sampler: Sampler = component("sampler", example.component)
        if chosen := example.parameters:
            sizes = {name: x["size"] for name, x in chosen.items() if isinstance(x, dict)}
            declared = [Parameter(name, size=sizes.get(name)) for name in chosen]
            self.problems = [bowl(Parameters(declared, chosen).space)]
        self._made: dict[tuple[Problem, int], Sampled] = {}

    def afresh(self, problem: Problem, seed: int = 0) -> Sampled:
        # A sampler that seeds a global generator would otherwise leave it as it found it.
        random.random(), np.random.random()  # noqa: NPY002
        with problem.shown(seed), may_refuse():
            study, before = problem.study(self.example.component, seed), _global_state()
            with Engine(study.problems, 1) as engine:
                drawn = sample(study.sampler, engine)
        return Sampled(problem, seed, *drawn, _global_state() != before)

    def sampled(self, problem: Problem, seed: int = 0) -> Sampled:
        if (problem, seed) not in self._made:
            self._made[problem, seed] = self.afresh(problem, seed)
        return self._made[problem, seed]

    def each(self, problems: Sequence[Problem] = ()) -> Iterator[Sampled]:
        """Its results for the problems that it takes on, which must be at least one."""
        return unrefused(self.sampled, problems or self.problems)

    def takes(self, problems: Sequence[Problem]) -> bool:
        with contextlib.suppress(Refusal):
            return bool(next(self.each(problems)))
        return False

    @property
    def first(self) -> Sampled:
        return next(self.each())

    @property
    def kind(self) -> str:
        """That of its draws. A sample with no ratio is a search if steered, or else a design."""
        if (kind := self.first.ensemble.kind) == "sample" and self.sampler.ratio == "none":
            return "optima" if self.sampler.targeted else "design"
        return kind

    def pooled(self, problem: Problem, estimate: Any, precision: float, slack: float = 0) -> Pooled:
        """Add seeds until the estimates plainly agree with the truth, to this standard error, or
        plainly do not. `estimate(sampled)` gives their errors, and their claimed variance, or NaN.

        The scatter between seeds is used where it is larger, so a false claim raises no alarm.
        """
        results, estimates, bias = [], [], problem.bias + slack
        for count in range(1, _MOST_SEEDS + 1):
            results.append(self.sampled(problem, count - 1))
            estimates.append(estimate(results[-1]))
            errors, variances = map(np.array, zip(*estimates, strict=True))
            scatter = errors.var(axis=0, ddof=1) if count > 2 else np.nan
            error, spread = errors.mean(axis=0), np.sqrt(np.fmax(variances.mean(), scatter) / count)
            found = Pooled(results, error, float(np.median(spread)), bias + _DISAGREEMENT * spread)
            close = (np.abs(error) <= bias + _AGREEMENT * spread).all()
            if close and found.standard_error <= precision:
                break
            if count >= _FEWEST_SEEDS_TO_FAIL and not found.agrees:
                break
        return found
