"""The adaptive sampler, and what it reports."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from equifinal import (
    Draws,
    Evaluation,
    Evaluator,
    Floats,
    ParameterSpace,
    Sampler,
    effective_size,
    normalised,
    option,
)

from ..evaluations import MAX_RUNS, log_target, plain_runs
from .diagnostics import (
    Evidence,
    drift_problems,
    marginal_problems,
    pareto_k,
    range_problems,
    tail_problems,
)
from .rounds import Rounds

_RAN_OUT = 'The runs ran out before the search had ended. Raise "runs".'


@attrs.frozen
class Adaptive(Sampler):
    """Finds a small behavioural region and samples it, with weights that give plain GLUE's answer.

    It draws in rounds from Student-t mixtures, each fitted to the runs before it (after Cornuet et
    al., 2012). No run is weighed against a mixture that was fitted to it.
    """

    runs: int = option(
        10_000, "How many model runs to make, the search included.", at_least=1, at_most=MAX_RUNS
    )

    targeted = evidence = True

    @classmethod
    def examples(cls) -> list["Adaptive"]:
        return [cls(runs=3000)]

    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        rounds, earlier = Rounds(space, rng, evaluate, self.runs), None
        while rounds.schedule.left:
            before = rounds.pooled_weights
            rounds.advance()
            earlier = Evidence.of(before) if rounds.tempering.arrived else None
        return _reported(rounds, space, earlier)


def _reported(rounds: Rounds, space: ParameterSpace, earlier: Evidence | None) -> Draws:
    """`earlier` is the evidence before the last round, if the search had ended by then."""
    runs, log_ratio = rounds.runs, rounds.log_ratio
    log_weights = log_ratio + log_target(runs)
    weights = normalised(log_weights)
    if not weights.any():
        problems, told = [_RAN_OUT] * _approaching_criteria(runs), {"rounds": rounds.count}
        return Draws(runs.ids, log_ratio, problems=problems, diagnostics=told, log_evidence=-np.inf)
    evidence, k = Evidence.of(log_weights), pareto_k(weights)
    problems = list(_problems(rounds, space, weights, k, earlier))
    share = Evidence.of(np.where(runs.accepted, log_ratio, -np.inf))
    plain = plain_runs(log_ratio, runs)
    text = (
        f"Adaptive sampling took {rounds.count} round{'s' * (rounds.count > 1)}, and searched for "
        f"{rounds.searched:,} runs. "
    )
    if runs.margins.size:
        text += f"{100 * math.exp(share.log):.3g}% of the prior is behavioural. "
    text += f"Plain sampling would need about {plain:{',.0f' if plain < 1e9 else '.1e'}} runs."
    error = math.hypot(evidence.error, rounds.allowed_error)
    estimate: dict[str, Any] = {"log_evidence": evidence.log, "log_evidence_error": error}
    diagnostics = {
        "rounds": rounds.count,
        "search_runs": rounds.searched,
        "mode_search_runs": rounds.schedule.budget - len(runs.ids),
        **estimate,
        "pareto_k": k,
        "behavioural_share": math.exp(share.log),
        "plain_runs": plain,
        "text": text,
    }
    return Draws(runs.ids, log_ratio, problems=problems, diagnostics=diagnostics, **estimate)


def _problems(
    rounds: Rounds,
    space: ParameterSpace,
    weights: Floats,
    k: float | None,
    earlier: Evidence | None,
) -> Iterator[str]:
    yield from range_problems(space.names, rounds.points, weights)
    if earlier:
        yield from drift_problems(earlier, Evidence.of(rounds.pooled_weights))
    elif rounds.count > 1 and effective_size(weights) < 2 * rounds.schedule.fewest:
        yield _RAN_OUT
        return
    if rounds.modes.unfinished:
        yield 'The runs ran out before the search for other modes had ended. Raise "runs".'
    yield from tail_problems(weights, k)
    marginal = marginal_problems(space.names, rounds.points, weights, rounds.schedule.budget)
    yield from itertools.islice(marginal, 1)


def _approaching_criteria(runs: Evaluation) -> bool:
    """Whether ten more advances like that of the last third of the runs would meet the criteria."""
    nearest = np.maximum.accumulate(runs.margins.min(axis=1, initial=np.inf))
    earlier, last = nearest[2 * len(nearest) // 3], nearest[-1]
    return bool(-np.inf < last < 0 and 10 * (last - earlier) > -last)
