"""The rules for samplers. The host's engine runs them, so the weights are a study's."""

import contextlib
import copy
import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from .. import Ensemble, Floats, Parameter, ParameterSpace, Sampler, SamplingReport, component
from .._engine.engine import Engine
from .._engine.sampling import sample
from . import strategies
from ._arrays import expect_same
from ._example import Example
from ._parameters import Parameters
from ._problems import KNOWN, LINEAR, PEAK, SINGLE, Problem, bowl
from ._rule import Refusal, expect, may_refuse, only_if
from ._search import examples_of, unrefused

_FEWEST_SEEDS_TO_FAIL, _MOST_SEEDS = 8, 16
_AGREEMENT, _DISAGREEMENT = 3.5, 6
"""In standard errors. Between the two, another seed is tried."""
_ENOUGH_DRAWS, _FEWEST_DRAWS = 1600, 400
_CHANCE = 0.1  # The share of draws that may repeat an earlier one by chance.
_WHAT_EVIDENCE_IS = "It is the mean of likelihood x accepted over the sets that are allowed."

_MENDED_RATIOS: dict[str, Callable[[Ensemble], Floats]] = {
    "log_ratio = -log_likelihood, as for draws from the posterior": lambda x: -x.log_likelihood,
    "log_ratio = 0, as for draws from the prior": lambda x: np.zeros(len(x)),
    "the sign of log_ratio reversed": lambda x: -x.log_ratio,
}


@attrs.frozen(eq=False)
class Sampled:
    """What a sampler made of one problem with one seed."""

    problem: Problem
    seed: int
    ensemble: Ensemble
    report: SamplingReport
    touched_globals: bool
    evaluated: Floats
    """Every set that it had run."""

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
        asked = []

        def residuals(values: Floats) -> Floats:
            asked.append(values.copy())
            return problem.residuals(values)

        with problem.shown(seed), may_refuse():
            study = attrs.evolve(problem, residuals=residuals).study(self.example.component, seed)
            before = _global_state()
            with Engine(study.problems, 1) as engine:
                drawn = sample(study.sampler, engine)
        return Sampled(problem, seed, *drawn, _global_state() != before, np.vstack(asked))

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

    def pooled(
        self,
        problem: Problem,
        estimate: Any,
        precision: float,
        slack: float = 0,
        seeds: int = _MOST_SEEDS,
    ) -> Pooled:
        """Add seeds until the estimates plainly agree with the truth, to this standard error, or
        plainly do not. `estimate(sampled)` gives their errors, and their claimed variance, or NaN.

        The scatter between seeds is used where it is larger, so a false claim raises no alarm.
        """
        results, estimates, bias = [], [], problem.bias + slack
        for count in range(1, seeds + 1):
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


def returns_draws(trial: SamplerTrial) -> list[str]:
    """It returns `Draws` with ids that `evaluate` gave it and a log-ratio for each, also where
    runs fail, likelihoods underflow or priors name parameters; or it raises `InputError`."""
    taken = [sampled.problem for sampled in trial.each()]
    return [f'it refuses the problem "{x.name}".' for x in trial.problems if x not in taken]


def support(trial: SamplerTrial) -> None:
    """The sets that it evaluates lie in the priors' support, are whole where the prior is, and
    meet the constraints."""
    results = list(trial.each())
    if not trial.example.parameters:
        lone = ParameterSpace({"a": "lognormal(0, 1)"}, {"b": 2})
        more = [] if trial.sampler.targeted else examples_of(strategies.parameter_spaces(), 6)
        bowls = [bowl(space) for space in (lone, *more)]
        results += trial.each(bowls) if trial.takes(bowls) else []
    for sampled in results:
        space, values = sampled.problem.space, sampled.evaluated
        draw = (logs := space.log_prior(values)).argmin()
        found, wanted = dict(zip(space.names, values[draw], strict=True)), "a set that is allowed"
        sampled.expect(logs[draw] > -np.inf, "It evaluated an impossible set.", found, wanted)


def seeded(trial: SamplerTrial) -> None:
    """The seed fixes its draws and their log-ratios. Of a sample or an ensemble, another seed
    gives others."""
    first, again = trial.first, trial.afresh(trial.first.problem)
    first.expect_same_draws("The same seed gives other draws.", again)
    ratios = again.ensemble.log_ratio, first.ensemble.log_ratio
    first.expect(np.array_equal(*ratios), "The same seed gives other log-ratios.", *ratios)
    if trial.kind in ("sample", "ensemble"):
        other = trial.sampled(first.problem, 1).values
        differs = not np.array_equal(other, first.values)
        first.expect(differs, "Seed 1 gives the same draws.", other, "draws that come from rng")


def global_state(trial: SamplerTrial) -> None:
    """It leaves the global generators of `numpy.random` and `random` untouched, once all that it
    imports has been imported."""
    remedy = "draws from rng alone; SciPy's rvs() needs random_state=rng"
    for sampled in trial.each():
        touched = sampled.touched_globals and trial.afresh(sampled.problem).touched_globals
        sampled.expect(not touched, "It used a global generator.", "its state has changed", remedy)


def budget(trial: SamplerTrial) -> None:
    """It asks for no more runs than its `budget`."""
    only_if(trial.sampler.budget is not None, "it declares no budget")
    for sampled in trial.each():
        _expect_within_budget(sampled, trial.sampler.budget)


def _expect_within_budget(sampled: Sampled, most: int | None) -> None:
    runs = sampled.report.runs
    sampled.expect(most is None or runs <= most, "It made too many runs.", runs, f"at most {most}")


def extensible(trial: SamplerTrial) -> None:
    """If it declares `extensible`, a larger `runs` begins with the draws of a smaller one."""
    only_if(trial.sampler.extensible, "it does not claim to be extensible")
    first, smaller = trial.first, copy.copy(trial.example.component)
    object.__setattr__(smaller, "runs", runs := smaller.runs * 2 // 3 + 1)
    fewer = SamplerTrial(Example(smaller)).afresh(first.problem)
    problem = f"With runs = {runs}, its draws are not the first of those with more."
    first.expect_same_draws(problem, fewer, len(fewer.ensemble))


def untargeted(trial: SamplerTrial) -> None:
    """Unless it declares `targeted`, its draws do not depend on how the runs turn out."""
    only_if(not trial.sampler.targeted, "it declares that the evaluations steer it")
    first, residuals = trial.first, trial.first.problem.residuals
    other = attrs.evolve(first.problem, residuals=lambda x: 1 - residuals(x), threshold=-1)
    problem = "Another likelihood gives other draws, so it needs `targeted = True`."
    first.expect_same_draws(problem, trial.afresh(other))


def nothing_accepted(trial: SamplerTrial) -> None:
    """When every run is rejected, or fails, it still ends within its budget and returns draws, so
    that the study can report the finding."""
    problem = attrs.evolve(trial.first.problem, name="no run is accepted", threshold=2000.0)
    _expect_within_budget(trial.sampled(problem), trial.sampler.budget)
    failing = attrs.evolve(problem, residuals=lambda x: problem.residuals(x) * np.nan)
    with contextlib.suppress(Refusal):  # The host then says why the model failed.
        trial.sampled(attrs.evolve(failing, name="every run fails"))


def chains(trial: SamplerTrial) -> None:
    """Any Markov chains lie end to end, and their `effective_size` is at most twice what their
    distinct runs would be worth if they were independent."""
    first, ensemble = trial.first, trial.first.ensemble
    only_if(ensemble.chains, "it returns no chains")
    ids, most = ensemble.run_ids, 2 * ensemble.kish_size
    next_draw, next_step = (np.mean(ids[lag:] == ids[:-lag]) for lag in (1, ensemble.chains))
    found, wanted = f"runs recur {ensemble.chains} draws later", "ids of (chains, steps), ravelled"
    first.expect(next_step <= next_draw + _CHANCE, "The chains are interleaved.", found, wanted)
    problem = "The effective size is too large. Does it allow for autocorrelation?"
    first.expect(first.effective_size <= most, problem, first.effective_size, f"at most {most:.0f}")


def known_answer(trial: SamplerTrial) -> None:
    """A weighted sample has the quantiles, the dependence and the mean log-likelihood of five known
    posteriors, within 6 standard errors + 0.03 standard deviations (0.1 for four parameters)."""
    only_if(trial.kind == "sample", "its draws are no weighted sample")
    found = [_posterior(trial, first.problem) for first in trial.each(KNOWN)]
    most = max(sum(each.effective_size for each in pooled.results) for pooled in found)
    problem = "Its seeds give too few effective draws."
    trial.first.expect(most >= _FEWEST_DRAWS, problem, most, f"{_FEWEST_DRAWS}: raise its budget")


def ensemble(trial: SamplerTrial) -> list[str]:
    """An ensemble has the same of two linear, normal problems, within 6 standard errors + 0.03 +
    10 / members standard deviations, and of one with a single parameter, + 0.01 + 2 / members."""
    only_if(trial.kind == "ensemble", "its draws are no ensemble")
    only_if({*trial.sampler.needs} != {"simulations"}, "it has its own idea of the noise")
    only_if(trial.takes(LINEAR), "it refuses the kit's linear problems")
    members = len(trial.first.ensemble)
    found = [_posterior(trial, first.problem, 10 / members) for first in trial.each(LINEAR)]
    # A small ensemble is biased by its sample covariances, and least so with one parameter.
    if trial.takes([SINGLE]):
        found.append(_posterior(trial, SINGLE, 2 / members, draws=10_000, seeds=200))
    unseen = min(pooled.tolerance.max() for pooled in found)
    return [f"with {members} members, an error below {unseen:.2f} standard deviations would pass."]


def _posterior(
    trial: SamplerTrial,
    problem: Problem,
    slack: float = 0,
    draws: int = _ENOUGH_DRAWS,
    seeds: int = _MOST_SEEDS,
) -> Pooled:
    """Expect it to be right."""

    def estimate(sampled: Sampled) -> tuple[Floats, float]:
        return _errors(sampled, sampled.ensemble), 1 / max(sampled.effective_size, 1)

    pooled = trial.pooled(problem, estimate, draws**-0.5, slack, seeds)
    if not pooled.agrees:
        cause, level = _likely_cause(pooled), attrs.evolve(problem, constant=0.0)
        if problem.constant and trial.pooled(level, estimate, draws**-0.5, slack, seeds).agrees:
            cause = "It is right with log-likelihoods near 0. Does exp() underflow or overflow?"
        worst = np.argmax(np.abs(pooled.error) / pooled.tolerance)
        name, (mean, deviation) = list(problem.moments.items())[worst]
        error, tolerance = deviation * pooled.error[worst], deviation * pooled.tolerance[worst]
        found, wanted = f"{mean + error:.4f}", f"{mean:.4f} ± {tolerance:.4f}"
        pooled.results[0].expect(False, f"The weighted {name} is wrong. {cause}", found, wanted)
    return pooled


def _errors(sampled: Sampled, weighed: Ensemble) -> Floats:
    """Of the weighted mean of each of the problem's statistics, in standard deviations."""
    draws, weights = weighed.weighted_runs
    found, moments = sampled.problem.statistics(sampled.values[draws]), sampled.problem.moments
    return np.array([weights @ (found[x] - mean) / sd for x, (mean, sd) in moments.items()])


def _likely_cause(pooled: Pooled) -> str:
    if pooled.results[0].ensemble.kind == "ensemble":
        return "Does it count the data exactly once, and perturb it with the noise?"
    for remedy, mend in _MENDED_RATIOS.items():
        mended = [(x, attrs.evolve(x.ensemble, log_ratio=mend(x.ensemble))) for x in pooled.results]
        if attrs.evolve(pooled, error=np.mean([_errors(*x) for x in mended], axis=0)).agrees:
            return f"It would be right with {remedy}."
    return "log_ratio is log(prior density / the density drawn from)."


def optima(trial: SamplerTrial) -> None:
    """A search climbs a peak: its best draw is among the best 0.1% + 12 / runs of the prior, and
    most of its later draws are not among the worst 10%."""
    only_if(trial.kind == "optima", "it is no search")
    only_if(trial.takes([PEAK]), "it refuses the kit's peak")
    logs = PEAK.nodes[1]
    for sampled in (trial.sampled(PEAK, seed) for seed in range(3)):
        found = sampled.ensemble.log_likelihood[sampled.ensemble.run_ids.argsort()]
        # Even blind draws miss a share of 12 / runs only once in exp(12) times.
        best = np.quantile(logs, max(0.999 - 12 / sampled.report.runs, 0))
        later, poor = np.median(found[len(found) // 2 :]), np.quantile(logs, 0.1)
        for which, value, least in ("best", found.max(), best), ("later", later, poor):
            problem = f"Its {which} log-likelihood is too low. Does it seek the highest?"
            sampled.expect(value >= least, problem, value, f"at least {least:.6g}")


def design(trial: SamplerTrial) -> None:
    """A design that is made for the space varies every parameter, and no two in step."""
    only_if(trial.kind == "design" and not trial.example.parameters, "it makes no design")
    for sampled in trial.each():
        values, order = sampled.values, sampled.values.argsort(axis=0, kind="stable")
        for column, name in enumerate(sampled.problem.space.names):
            in_step = len(order) > 12 and (order[:, :column] == order[:, [column]]).all(0).any()
            free = np.ptp(values[:, column]) and not in_step
            sampled.expect(free, f'"{name}" never varies by itself.', values, "a spread")


def normalised_ratio(trial: SamplerTrial) -> None:
    """With `ratio = "normalised"`, the mean unnormalised weight is the mean likelihood under the
    constrained prior, within 6 standard errors + 3% (10% for four parameters)."""
    only_if(trial.kind == "sample", "its draws are no weighted sample")
    only_if(trial.sampler.ratio == "normalised", f'its ratio is "{trial.sampler.ratio}"')
    only_if(not trial.sampler.evidence, "it gives the evidence itself")

    def estimate(sampled: Sampled) -> tuple[float, float]:
        logs = sampled.ensemble.log_weights
        log_mean = np.logaddexp.reduce(logs) - np.log(len(logs))
        return log_mean - sampled.problem.log_evidence, 1 / max(sampled.effective_size, 1)

    _expect_evidence(trial, estimate, "The log of the mean weight", 0.03)


def evidence(trial: SamplerTrial) -> None:
    """With `evidence = True`, its `log_evidence` is right on five problems within 6 standard
    errors, and each seed's within 7 times its stated error, + 0.03 (0.1 for four parameters)."""
    only_if(trial.sampler.evidence, "it promises no evidence")

    def estimate(sampled: Sampled) -> tuple[float, float]:
        ((found, stated),) = np.array([*sampled.report.evidence.values()], dtype=float)
        true, problem = sampled.problem.log_evidence, "The log evidence is beyond its stated error."
        advice = "The log evidence is not finite. Does exp() underflow? Use logsumexp."
        sampled.expect(np.isfinite(found), advice, found, f"{true:.4f}")
        far = abs(found - true) > sampled.problem.bias + 7 * stated
        claimed = f"{found:.4f} ± {stated:.2g}"
        sampled.expect(not far, f"{problem} {_WHAT_EVIDENCE_IS}", claimed, f"{true:.4f}")
        return found - true, stated**2

    _expect_evidence(trial, estimate, "The log evidence", 0.15)


def _expect_evidence(trial: SamplerTrial, estimate: Any, called: str, precision: float) -> None:
    for first in trial.each(KNOWN):
        pooled = trial.pooled(first.problem, estimate, precision)
        true, problem = first.problem.log_evidence, f"{called} is wrong. {_WHAT_EVIDENCE_IS}"
        expected = f"{true:.4f} ± {pooled.tolerance:.2g}"
        first.expect(pooled.agrees, problem, f"{true + pooled.error:.4f}", expected)
