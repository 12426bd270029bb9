"""Running a sampler on each structure, and turning its draws into one ensemble."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from .._components import Used
from .._contracts.arrays import Floats, Ints
from .._contracts.sampler import Draws, Sampler
from .._errors import PluginError, blamed
from .._results.ensemble import Ensemble
from .._results.plain_values import as_json
from .._results.sampling_report import SamplingReport
from .._returned import checked_array
from .._study.judge import Judge
from .engine import Engine
from .evaluator import RunLog

_MOST_REASONS = 20
_MOST_LISTED = 1000


def sample(sampler: Used[Sampler], engine: Engine) -> tuple[Ensemble, SamplingReport]:
    problems, budget = engine.problems, sampler.component.budget
    engine.progress.stage("Sampling", budget and budget * len(problems))
    logs, every = [RunLog(engine, number) for number in range(len(problems))], []
    for problem, log in zip(problems, logs, strict=True):
        with blamed(sampler):
            draws = sampler.component.sample(
                problem.space, np.random.default_rng(problem.seed), log
            )
        every.append(_checked(draws, sampler, log.runs))
    values, scores = zip(
        *(log.look_up(x.ids) for log, x in zip(logs, every, strict=True)), strict=True
    )
    sizes = [len(draws.ids) for draws in every]
    structures = np.repeat(np.arange(len(problems)), sizes)
    parameters: dict[str, Floats] = {}
    for number, (problem, table) in enumerate(zip(problems, values, strict=True)):
        for name, column in zip(problem.space.names, table.T, strict=True):
            parameters.setdefault(name, np.full(len(structures), np.nan))[structures == number] = (
                column
            )
    # A structure's share is its probability times its mean weight, however many draws it has.
    odds = np.log([x.probability * sum(sizes) / n for x, n in zip(problems, sizes, strict=True)])
    ensemble = judged(
        problems[0].judge,
        np.concatenate(scores),
        run_ids=np.concatenate([draws.ids for draws in every]),
        structures=structures,
        parameters=parameters,
        log_ratio=np.concatenate([draws.log_ratio for draws in every]) + odds[structures],
        chains=every[0].chains if len(every) == 1 else 0,
    )
    if not (ensemble.log_ratio < np.inf)[ensemble.log_likelihood > -np.inf].all():
        raise PluginError(f"{sampler} returned a log_ratio of NaN or +inf for a likely run.")
    seconds = float(np.mean([engine.workers.seconds_a_run(n) for n in range(len(problems))]))
    with blamed(sampler):
        return ensemble, _report([problem.name for problem in problems], every, logs, seconds)


def judged(judge: Judge, scores: Floats, run_ids: Ints, **others: Any) -> Ensemble:
    evaluation = judge.evaluate(run_ids, scores)
    return Ensemble(
        run_ids=run_ids,
        scores={score.name: scores[:, column] for column, score in enumerate(judge.scores)},
        margins=judge.all_margins(evaluation),
        log_likelihood=evaluation.log_likelihood,
        **others,
    )


def failures_in(logs: Sequence[RunLog]) -> dict[str, Any]:
    """The fields of a report that tell of failed runs. A reason's first line is what counts."""
    counts = Counter(why.partition("\n")[0] for log in logs for why in log.failures.values())
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    rest = sum(count for _, count in ranked[_MOST_REASONS:])
    listed = [
        {"structure": log.name, "run": run, "reason": reason, "details": details}
        for log in logs
        for run in sorted(log.failures)[:_MOST_LISTED]
        for reason, _, details in [log.failures[run].partition("\n")]
    ]
    by_reason = dict(ranked[:_MOST_REASONS]) | ({"other reasons": rest} if rest else {})
    return {"failures": by_reason, "failed_runs": listed}


def _report(
    names: Sequence[str], every: Sequence[Draws], logs: Sequence[RunLog], seconds: float
) -> SamplingReport:
    named, alone = dict(zip(names, every, strict=True)), every[0] if len(every) == 1 else None
    size = alone.effective_size if alone else None
    by_structure = {name: draws.diagnostics for name, draws in named.items() if draws.diagnostics}
    return SamplingReport(
        runs=sum(log.runs for log in logs),
        **failures_in(logs),
        effective_size=None if size is None else float(size),
        problems=[f"{name}: " * (not alone) + x for name in named for x in named[name].problems],
        diagnostics=as_json(alone.diagnostics if alone else by_structure),
        parameter_diagnostics=as_json(alone.parameter_diagnostics if alone else {}),
        seconds_a_run=seconds,
    )


def _checked(draws: Any, sampler: Used[Sampler], runs: int) -> Draws:
    if not isinstance(draws, Draws):
        raise PluginError(f"{sampler} returned {draws!r:.60}; it must return equifinal.Draws.")
    ids = np.asarray(draws.ids)
    listed = ids.ndim == 1 and len(ids) and ids.dtype.kind in "iu"
    if not (listed and 0 <= ids.min() <= ids.max() < runs):
        raise PluginError(f"{sampler} must return some of the run ids that `evaluate` gave it.")
    if draws.chains and (len(ids) % draws.chains or draws.effective_size is None):
        raise PluginError(f"{sampler} must return chains of one length, and their effective_size.")
    log_ratio = 0.0 if sampler.component.ratio == "none" else draws.log_ratio
    log_ratio = np.full(len(ids), log_ratio) if np.ndim(log_ratio) == 0 else log_ratio
    log_ratio = checked_array(log_ratio, ids.shape, sampler, "a log_ratio for each id")
    return attrs.evolve(draws, ids=ids.astype(np.int64), log_ratio=log_ratio)
