"""Running a sampler on each structure, and turning its draws into one ensemble."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Floats, Ints
from .._components import Used
from .._contracts.sampler import Draws, Sampler
from .._errors import blamed
from .._results.ensemble import Ensemble, SamplingReport
from .._study.judge import Judge
from .draws import checked_draws, with_usable_ratios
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
        every.append(checked_draws(draws, sampler, log.runs))
    values, scores = zip(
        *(log.look_up(x.ids) for log, x in zip(logs, every, strict=True)), strict=True
    )
    sizes = [len(draws.ids) for draws in every]
    structures = np.repeat(np.arange(len(problems)), sizes)
    # A structure's share is its probability times its mean weight, however many draws it has.
    odds = np.log([x.probability * sum(sizes) / n for x, n in zip(problems, sizes, strict=True)])
    ensemble = judged(
        problems[0].judge,
        np.concatenate(scores),
        run_ids=np.concatenate([draws.ids for draws in every]),
        structures=structures,
        parameters=_by_name([problem.space.names for problem in problems], values, structures),
        log_ratio=np.concatenate([draws.log_ratio for draws in every]) + odds[structures],
        chains=every[0].chains if len(every) == 1 else 0,
    )
    ensemble = with_usable_ratios(ensemble, sampler)
    seconds = float(np.mean([engine.workers.seconds_a_run(n) for n in range(len(problems))]))
    return ensemble, _report([problem.name for problem in problems], every, logs, seconds)


def _by_name(
    names: Sequence[Sequence[str]], values: Sequence[Floats], structures: Ints
) -> dict[str, Floats]:
    """Each parameter's column over all the structures, NaN in those that lack it."""
    columns: dict[str, Floats] = {}
    for number, (its_names, table) in enumerate(zip(names, values, strict=True)):
        rows = structures == number
        for name, column in zip(its_names, table.T, strict=True):
            columns.setdefault(name, np.full(len(structures), np.nan))[rows] = column
    return columns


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
    by_structure = {name: draws.diagnostics for name, draws in named.items() if draws.diagnostics}
    return SamplingReport(
        runs=sum(log.runs for log in logs),
        **failures_in(logs),
        effective_size=alone.effective_size if alone else None,
        problems=[f"{name}: " * (not alone) + x for name in named for x in named[name].problems],
        diagnostics=dict(alone.diagnostics if alone else by_structure),
        parameter_diagnostics=dict(alone.parameter_diagnostics if alone else {}),
        seconds_a_run=seconds,
    )
