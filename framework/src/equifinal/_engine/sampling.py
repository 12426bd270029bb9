"""Running a sampler on each structure, checking its draws, and making one ensemble of them."""

import numbers
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

import attrs
import numpy as np

from .._arrays import Floats, Ints, checked_array
from .._components import Used
from .._contracts.sampler import DrawKind, Draws, Sampler
from .._errors import InputError, PluginError, blamed, quoted
from .._results.ensemble import Ensemble, SamplingReport
from .._results.summary import as_json
from .._study.judge import Judge
from .engine import Engine, RunLog

_MOST_REASONS, _MOST_LISTED = 20, 1000


def sample(sampler: Used[Sampler], engine: Engine) -> tuple[Ensemble, SamplingReport]:
    problems, budget, judge = engine.problems, sampler.component.budget, engine.problems[0].judge
    engine.progress.stage("Sampling", budget and budget * len(problems))
    logs = [RunLog(engine, number, sampler.component.needs) for number in range(len(problems))]
    every: list[Draws] = []
    for log in logs:
        every.append(draws := _checked(drawn(sampler, log), sampler, log.runs))
        if len(logs) > 1 and draws.kind != "sample" and draws.log_evidence is None:
            raise InputError(
                f"{sampler} cannot weigh structures against each other: its draws are of the kind "
                f'"{draws.kind}", with no weights and no evidence. Run a study for each.'
            )
        if draws.kind != every[0].kind:
            raise PluginError(f"{sampler} returned draws of one kind, and then of another.")
    sizes = [len(draws.ids) for draws in every]
    structures = np.repeat(np.arange(len(logs)), sizes)
    parameters, scores, log_ratios = dict[str, Floats](), [], []
    for number, (log, draws) in enumerate(zip(logs, every, strict=True)):
        (values, its_scores), rows = log.look_up(draws.ids), structures == number
        for name, column in zip(log.problem.space.names, values.T, strict=True):
            parameters.setdefault(name, np.full(len(rows), np.nan))[rows] = column
        # A structure's share is its probability times its mean weight, however many draws it has.
        odds = np.log(log.problem.probability * sum(sizes) / sizes[number])
        log_ratios.append(_log_ratio(draws, judge, its_scores, sampler) + odds)
        scores.append(its_scores)
    ensemble = judged(
        judge,
        np.concatenate(scores),
        np.concatenate([draws.ids for draws in every]),
        structures=structures,
        parameters=parameters,
        log_ratio=np.concatenate(log_ratios),
        chains=every[0].chains if len(every) == 1 else 0,
        kind=every[0].kind,
    )
    named = {log.problem.name: draws for log, draws in zip(logs, every, strict=True)}
    draws = every[0] if len(every) == 1 else _pooled(named, ensemble)
    evidence = {name: (x.log_evidence, x.log_evidence_error) for name, x in named.items()}
    return ensemble, SamplingReport(
        runs=sum(log.runs for log in logs),
        **failures_in(logs),
        effective_size=draws.effective_size,
        problems=draws.problems,
        diagnostics=draws.diagnostics,
        parameter_diagnostics=draws.parameter_diagnostics,
        seconds_a_run=float(np.mean([log.seconds_a_run for log in logs])),
        evidence=evidence if sampler.component.evidence else {},
    )


def drawn(sampler: Used[Sampler], log: RunLog) -> Any:
    rng = np.random.default_rng(log.problem.seed)
    with blamed(sampler):
        return sampler.component.sample(log.problem.space, rng, log)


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
        {"structure": log.problem.name, "run": run, "reason": reason, "details": details}
        for log in logs
        for run in sorted(log.failures)[:_MOST_LISTED]
        for reason, _, details in [log.failures[run].partition("\n")]
    ]
    by_reason = dict(ranked[:_MOST_REASONS]) | ({"other reasons": rest} if rest else {})
    return {"failures": by_reason, "failed_runs": listed}


def _pooled(named: Mapping[str, Draws], ensemble: Ensemble) -> Draws:
    """What was said of several structures. Chains count by their shares, as strata do."""
    pooled = Draws(
        ensemble.run_ids,
        problems=[f"{name}: {x}" for name, draws in named.items() for x in draws.problems],
        diagnostics={name: draws.diagnostics for name, draws in named.items() if draws.diagnostics},
    )
    if not all(draws.chains for draws in named.values()) or not ensemble.weights.any():
        return pooled
    shares = np.bincount(ensemble.structures, ensemble.weights)
    sizes = np.array([draws.effective_size for draws in named.values()], dtype=float)
    return attrs.evolve(pooled, effective_size=float(1 / (shares**2 / sizes.clip(min=1)).sum()))


def _log_ratio(draws: Draws, judge: Judge, scores: Floats, sampler: Used[Sampler]) -> Floats:
    """Any evidence is folded in, so that the mean weight is the evidence under every sampler."""
    log_ratio = np.asarray(draws.log_ratio)
    if (usable := log_ratio < np.inf).all() and draws.log_evidence is None:
        return log_ratio
    # Minus the log of the target is +inf where the target is 0. Such a draw has no weight.
    runs = judge.evaluate(draws.ids, scores)
    for draw in np.flatnonzero(~usable & runs.accepted & (runs.log_likelihood > -np.inf)):
        raise PluginError(
            f"{sampler} returned a log_ratio of {log_ratio[draw]} for run {draws.ids[draw]}, "
            "which is accepted and has a likelihood; it must be a number or -inf."
        )
    log_ratio = np.where(usable, log_ratio, -np.inf)
    log_weights = log_ratio + runs.log_likelihood if draws.kind == "sample" else log_ratio
    log_mean = np.logaddexp.reduce(log_weights[runs.accepted]) - np.log(len(log_ratio))
    if draws.log_evidence is None or log_mean == -np.inf:
        return log_ratio
    return log_ratio + (draws.log_evidence - log_mean)


def _checked(draws: Any, sampler: Used[Sampler], runs: int) -> Draws:
    """With a log-ratio for each id, and plain values in the other fields."""
    if not isinstance(draws, Draws):
        raise PluginError(f"{sampler} returned {draws!r:.60}; it must return equifinal.Draws.")
    for fault in _faults(draws, sampler.component, runs):
        raise PluginError(f"{sampler} returned {fault}.")
    ids, log_ratio = np.asarray(draws.ids).astype(np.int64), draws.log_ratio
    log_ratio = np.full(len(ids), log_ratio) if np.ndim(log_ratio) == 0 else log_ratio
    fields: dict[str, Any] = {
        "ids": ids,
        "chains": int(draws.chains),
        "problems": [*draws.problems],
    }
    fields["log_ratio"] = checked_array(log_ratio, ids.shape, sampler, "a log_ratio for each id")
    if fields["log_ratio"].any() and (sampler.component.ratio == "none" or draws.kind != "sample"):
        why = (
            'it declares ratio = "none"' if draws.kind == "sample" else "only a sample is weighted"
        )
        raise PluginError(f"{sampler} returned a log_ratio, which would be ignored: {why}.")
    for name in ("effective_size", "log_evidence", "log_evidence_error"):
        if (number := getattr(draws, name)) is not None:
            fields[name] = float(checked_array(number, (), sampler, f"one number as {name}"))
    if not np.isfinite(fields.get("effective_size", 0)):
        fields["effective_size"] = 0.0  # Chains that never move must not pass for converged.
    if not fields.get("log_evidence", 0) < np.inf or not fields.get("log_evidence_error", 0) >= 0:
        raise PluginError(
            f"{sampler} returned a log_evidence of {draws.log_evidence} with the error "
            f"{draws.log_evidence_error}; it must be a number or -inf, and its error at least 0."
        )
    for name in ("diagnostics", "parameter_diagnostics"):
        fields[name] = {}
        for key, value in getattr(draws, name).items():
            try:
                fields[name] |= as_json({key: value})
            except TypeError as error:
                fault = f"{name}[{key!r}] = {value!r:.60}, which JSON cannot hold"
                raise PluginError(f"{sampler} returned {fault}.") from error
    return attrs.evolve(draws, **fields)


def _faults(draws: Draws, sampler: Sampler, runs: int) -> Iterator[str]:
    """Each with its remedy. Only the first is to be read, since a check relies on those before."""
    try:
        ids = np.asarray(draws.ids)
    except ValueError:
        yield "ids in parts of different lengths. Join them with numpy.concatenate"
    if ids.ndim != 1:
        yield f"ids of shape {ids.shape}. They must be (draws,), with any chains end to end"
    if not len(ids):
        yield "no ids. If no run is accepted, return rejected ones"
    if ids.dtype.kind not in "iu":
        yield f"ids of type {ids.dtype}. They must be the integers that `evaluate` gave it"
    for unknown in ids[(ids < 0) | (ids >= runs)]:
        yield f"the id {unknown}, which is none of the {runs:,} that `evaluate` gave it"
    if not isinstance(chains := draws.chains, numbers.Integral) or chains < 0:
        yield f"chains = {chains!r:.60}; it must be their number"
    if chains and len(ids) % chains:
        yield f"{len(ids):,} ids, which are not {chains:,} chains of one length"
    if chains and draws.effective_size is None and draws.kind == "sample":
        yield "chains without their effective_size, the least bulk effective size of a parameter"
    problems, by_name = draws.problems, draws.parameter_diagnostics
    if not isinstance(problems, list | tuple) or not all(isinstance(x, str) for x in problems):
        yield f"problems = {problems!r:.60}; it must be a list of sentences"
    if not isinstance(draws.diagnostics, Mapping):
        yield f"diagnostics = {draws.diagnostics!r:.60}; it must be a dict"
    if not isinstance(by_name, Mapping) or not all(
        isinstance(x, Mapping) for x in by_name.values()
    ):
        form = '{parameter: {"r_hat": 1.01}}'
        yield f"parameter_diagnostics = {by_name!r:.60}; it must have the form {form}"
    if draws.kind not in get_args(DrawKind):
        yield f"kind = {draws.kind!r:.60}; the kinds are {quoted(get_args(DrawKind))}"
    if sampler.evidence and draws.log_evidence is None:
        yield "no log_evidence, though it declares evidence = True"
    if not sampler.evidence and (draws.log_evidence, draws.log_evidence_error) != (None, None):
        yield "a log_evidence or its error, so it must declare evidence = True"
