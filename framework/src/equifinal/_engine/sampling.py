"""Running a sampler, and turning its draws into an ensemble."""

from typing import Any

import attrs
import numpy as np
import orjson

from .._components import Used
from .._contracts.sampler import Draws, Sampler
from .._errors import PluginError, blamed
from .._results.ensemble import Ensemble
from .._results.sampling_report import SamplingReport
from .._returned import checked_array
from .._study.problem import Problem
from .evaluator import Engine


def sample(
    sampler: Used[Sampler], problem: Problem, engine: Engine
) -> tuple[Ensemble, SamplingReport]:
    with blamed(sampler):
        draws = sampler.component.sample(problem.space, np.random.default_rng(problem.seed), engine)
    draws = _checked(draws, sampler, engine.runs)
    values, scores = engine.look_up(draws.ids)
    evaluation = problem.judge.evaluate(draws.ids, scores)
    ensemble = Ensemble(
        run_ids=draws.ids,
        parameters=dict(zip(problem.space.names, values.T, strict=True)),
        scores={score.name: scores[:, i] for i, score in enumerate(problem.judge.scores)},
        margins=problem.judge.all_margins(evaluation),
        log_ratio=np.asarray(draws.log_ratio),
        log_likelihood=evaluation.log_likelihood,
        chains=draws.chains,
    )
    if not (ensemble.log_ratio < np.inf)[ensemble.log_likelihood > -np.inf].all():
        raise PluginError(
            f"{sampler} returned a log_ratio of NaN or +inf for a run with a likelihood."
        )
    with blamed(sampler):
        report = SamplingReport(
            runs=engine.runs,
            failures=dict(engine.failures.most_common()),
            effective_size=None if draws.effective_size is None else float(draws.effective_size),
            problems=[str(problem) for problem in draws.problems],
            diagnostics=_as_json(draws.diagnostics),
            parameter_diagnostics=_as_json(draws.parameter_diagnostics),
        )
    return ensemble, report


def _checked(draws: Any, sampler: Used[Sampler], runs: int) -> Draws:
    if not isinstance(draws, Draws):
        raise PluginError(f"{sampler} returned {draws!r:.60}; it must return equifinal.Draws.")
    ids = np.asarray(draws.ids)
    if not (
        ids.ndim == 1 and len(ids) and ids.dtype.kind in "iu" and 0 <= ids.min() <= ids.max() < runs
    ):
        raise PluginError(
            f"{sampler} must return one or more of the run ids that `evaluate` gave it."
        )
    if draws.chains and (len(ids) % draws.chains or draws.effective_size is None):
        raise PluginError(f"{sampler} must return chains of one length, and their effective_size.")
    log_ratio = 0.0 if sampler.component.ratio == "none" else draws.log_ratio
    log_ratio = np.full(len(ids), log_ratio) if np.ndim(log_ratio) == 0 else log_ratio
    log_ratio = checked_array(log_ratio, ids.shape, sampler, "a log_ratio for each id")
    return attrs.evolve(draws, ids=ids.astype(np.int64), log_ratio=log_ratio)


def _as_json(value: Any) -> Any:
    """Plain values, so that a result is the same before it is stored as after."""
    return orjson.loads(orjson.dumps(dict(value), default=lambda array: array.tolist()))
