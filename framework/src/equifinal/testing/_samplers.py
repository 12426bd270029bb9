"""The rules for samplers."""

import contextlib
import copy
from collections.abc import Callable, Iterator

import attrs
import numpy as np
from hypothesis import strategies as st

from .._arrays import Floats
from .._priors.space import ParameterSpace
from .._results.ensemble import Ensemble
from . import strategies
from ._arrays import expect_same
from ._example import Example
from ._problems import KNOWN, below, bowl
from ._rule import Breach, Refusal, only_if, rules
from ._sampled import Sampled, SamplerTrial, total_size
from ._search import for_all

_MARGIN = 3.5
"""Over the root of the effective size, this is 7 standard errors of a probability of a half.
Independent draws pass it less than once in 1e10 (Hoeffding, 1963)."""
_GRID_ERROR = 0.005
_STANDARD_ERRORS = 7
_CHANCE_REPEATS = 0.1

LogRatio = Callable[[Ensemble], Floats]

_MENDED_RATIOS: dict[str, LogRatio] = {
    "log_ratio = -log_likelihood, as for draws from the posterior": lambda x: -x.log_likelihood,
    "log_ratio = 0, as for draws from the prior": lambda x: np.zeros(len(x)),
    "the sign of log_ratio reversed": lambda x: -x.log_ratio,
}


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
                remedy = "draws from rng alone; SciPy's rvs() needs random_state=rng"
                raise Breach("It used a global generator.", "its state has changed", remedy)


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
        problem = "Another likelihood gives other draws, so it needs `targeted = True`."
        _expect_same_draws(problem, trial.afresh(upturned), first)


def nothing_accepted(trial: SamplerTrial) -> None:
    """When every run is rejected, it still ends within its budget and returns draws, so that the
    study can report the finding."""
    problem = attrs.evolve(trial.problems[0], name="no run is accepted", threshold=1000.0)
    _expect_within_budget(trial.sampled(problem), trial.sampler.budget)


def chains(trial: SamplerTrial) -> None:
    """Any Markov chains lie end to end, and their `effective_size` is at most twice what their
    distinct runs would be worth if they were independent."""
    first = next(trial.each())
    ensemble = first.result.ensemble
    only_if(ensemble.chains, "it returns no chains")
    ids, most = ensemble.run_ids, 2 * ensemble.kish_size
    next_draw, next_step = (np.mean(ids[lag:] == ids[:-lag]) for lag in (1, ensemble.chains))
    with first.shown():
        if next_step > next_draw + _CHANCE_REPEATS:
            found = f"a run tends to recur {ensemble.chains} draws later"
            raise Breach("The chains are interleaved.", found, "ids of (chains, steps), ravelled")
        if first.effective_size > most:
            problem = "The effective size is too large. Does it allow for autocorrelation?"
            raise Breach(problem, first.effective_size, f"at most {most:.0f}")


def known_answer(trial: SamplerTrial) -> None:
    """Where it has a log-ratio, its weighted draws give the probabilities of two known
    posteriors, within 0.005 + 3.5 / sqrt(effective size)."""
    only_if(trial.sampler.ratio != "none", "it has no log-ratio")
    for first in trial.each(KNOWN):
        results = trial.pooled(first.problem)
        tolerance = _GRID_ERROR + _MARGIN / total_size(results) ** 0.5
        for corner, found, expected in _wrong_shares(results, lambda x: x.log_ratio, tolerance):
            limits = zip(first.problem.space.names, corner, strict=True)
            event = " and ".join(f"{name} <= {at:.4g}" for name, at in limits if at < np.inf)
            with first.shown():
                raise Breach(
                    f"The weighted share of draws with {event} is wrong. "
                    + _likely_cause(results, tolerance),
                    f"{found:.4f}",
                    f"{expected:.4f} ± {tolerance:.4f}",
                )


def _wrong_shares(
    results: list[Sampled], log_ratio: LogRatio, tolerance: float
) -> Iterator[tuple[Floats, float, float]]:
    """Each corner, the share below it with this log-ratio, and the true one, where they differ."""
    values, shares = np.concatenate([each.values for each in results]), []
    for each in results:
        ensemble = attrs.evolve(each.result.ensemble, log_ratio=log_ratio(each.result.ensemble))
        shares.append(ensemble.weights * each.effective_size / total_size(results))
    weights = np.concatenate(shares)
    for corner, expected in results[0].problem.probabilities:
        if not abs((found := weights[below(values, corner)].sum()) - expected) <= tolerance:
            yield corner, found, expected


def _likely_cause(results: list[Sampled], tolerance: float) -> str:
    for remedy, log_ratio in _MENDED_RATIOS.items():
        if not any(_wrong_shares(results, log_ratio, tolerance)):
            return f"It would be right with {remedy}."
    return "log_ratio is log(prior density / the density drawn from)."


def normalised_ratio(trial: SamplerTrial) -> None:
    """With `ratio = "normalised"`, the mean unnormalised weight is the mean likelihood under the
    constrained prior, within 1% + 7 standard errors."""
    only_if(trial.sampler.ratio == "normalised", f'its ratio is "{trial.sampler.ratio}"')
    for first in trial.each(KNOWN):
        ensembles = [each.result.ensemble for each in trial.pooled(first.problem)]
        weights = np.concatenate(
            [np.where(x.has_weight, np.exp(x.log_ratio + x.log_likelihood), 0) for x in ensembles]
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
    chains,
    known_answer,
    normalised_ratio,
)
