"""New criteria, measures or data for the draws of a finished result."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from equifinal_tables import Data

from .._arrays import Floats
from .._engine.engine import Engine
from .._engine.evaluator import RunLog
from .._engine.journal import stored_outcomes
from .._engine.member_series import runs_of
from .._engine.sampling import failures_in, judged
from .._errors import InputError
from .._options import build, options_of
from .._results.ensemble import Ensemble, SamplingReport
from .._results.folder import files_behind
from .._results.result import Result
from .._study.identity import comparable
from .._study.judge import Judge
from .._study.record import record_of
from .._study.scores import Score
from .._study.times import Moment
from .._study.written import changed
from .._text_table import duration
from .earlier import (
    ResultOrFolder,
    check_repeated,
    check_same_draws,
    inherited,
    keys_of,
    opened,
    origin,
    rebuilt,
    recorded_judge,
)
from .pipeline import How, carry_out
from .recorded_keys import texts_in, without_defaults
from .study import Study
from .tightening import check_tightened
from .trust import is_trusted, trusting
from .updating import updated

# A solver that runs on to later times takes other steps, and so moves the last digits of a score.
_SOLVER_ERROR = 1e-5
_OTHER_MODEL = "So the model has changed, or a file or library that it uses. Run the study again."
_OTHER_INPUTS = "An update must keep the model, the measure and the inputs of the old rows."
_STEERED = (
    "The sampler sought out the runs that were good by the old one, so only a new run can change "
    "it. A further score can be added."
)


def revise(
    result: ResultOrFolder,
    changes: Mapping[str, Any] | Study | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    update: Moment | Sequence[Moment] | None = None,
    data: Any = None,
    trust: bool = False,
    say: Callable[[str], None] = print,
    **how: Any,
) -> Result:
    """What a changed study gives on the same draws, without sampling again.

    `changes` are dotted keys, as in `{"criteria.min": 0.6}`, or the whole changed study. `update`
    is a new period `[from, to]`, whose likelihood multiplies into the weights; `data` is a longer
    table that holds it. New scores need the model run again, and `say` is first told the cost.
    `trust` allows the code of a result that this user did not make. `how` takes the options of
    `Study.run`.
    """
    earlier, notes = opened(result), list[str]()
    updating = update is not None or data is not None
    if out is not None and earlier.folder and Path(out).resolve() == earlier.folder.resolve():
        raise InputError("a revision needs a folder of its own.", str(out))
    with trusting(earlier, trust, say):
        if isinstance(changes, Study):
            if updating:
                raise InputError("give either a changed study, or a period to update with.")
            study = changes
        elif updating:
            keys, notes = updated(earlier, changes or {}, update, data)
            study = rebuilt(earlier, keys)
        else:
            study = rebuilt(earlier, changed(keys_of(earlier), changes))
        before = recorded_judge(earlier) if earlier.record["target"]["targeted"] else None
        trusted = is_trusted(earlier)
    assembly, ensemble = study, earlier.ensemble
    record = record_of(assembly) | inherited(earlier) | {"origin": origin("revision", earlier)}
    check_same_draws(earlier.record, record)
    if before:
        check_tightened(before, assembly.judge, ensemble)
    kept = _kept_scores(earlier, record, assembly.judge)
    tolerance = assembly.written.repeat_tolerance

    def draw(engine: Engine) -> tuple[Ensemble, SamplingReport]:
        report = attrs.evolve(earlier.sampling, notes=notes)
        # A run fails as a whole, so one that failed on a score that is dropped may now succeed.
        revives = ensemble.failed.any() and len(set(kept.values())) < len(ensemble.scores)
        if revives or len(kept) < len(assembly.judge.scores):
            scores, failures = _scores_anew(earlier, engine, say)
            report = attrs.evolve(report, **failures)
        else:
            scores = np.column_stack([ensemble.scores[old] for old in kept.values()])
            if trusted:
                _borrow_series(earlier, engine)
            check_repeated(ensemble, scores, engine, tolerance)
        fields = attrs.asdict(ensemble, recurse=False)
        same = ("run_ids", "structures", "parameters", "log_ratio", "chains", "kind")
        revised = judged(assembly.judge, scores, **{name: fields[name] for name in same})
        _check_same_scores(ensemble, revised, kept, tolerance, _OTHER_MODEL)
        if updating or before:
            names = {name: name for name in ensemble.scores if name in revised.scores}
            why = _OTHER_INPUTS if updating else _STEERED
            _check_same_scores(ensemble, revised, names, max(tolerance, _SOLVER_ERROR), why)
        return _reweighed(ensemble, revised, report)

    options = build(How, {"out": out, **how}, Path())
    return carry_out(study, record, draw, options, inputs=files_behind(earlier))


def _same_data(earlier: Result, record: Mapping[str, Any]) -> bool:
    def data(of: Mapping[str, Any]) -> Any:
        study = comparable(of)
        tables = without_defaults([study["data"], *study.get("observations", ())], Data)
        return of["checksums"]["data"], tables

    return data(earlier.record) == data(record)


def _kept_scores(earlier: Result, record: Mapping[str, Any], judge: Judge) -> dict[str, str]:
    """The new study's scores that the result already holds: each one's new name, and its old."""

    def definition(section: Mapping[str, Any], of: Mapping[str, Any], score: Score) -> Any:
        options = options_of(type(score.used.original)).values()
        idle = {"name", *(option.name for option in options if not option.changes_score)}
        keys = without_defaults({key: x for key, x in section.items() if key not in idle})
        return keys, [of["checksums"]["other"].get(text) for text in texts_in(keys)]

    before = earlier.record["study"]["measures"] if _same_data(earlier, record) else []
    return {
        score.name: old["name"]
        for score, section in zip(judge.scores, record["study"]["measures"], strict=True)
        for old in before
        if definition(old, earlier.record, score) == definition(section, record, score)
    }


def _scores_anew(
    earlier: Result, engine: Engine, say: Callable[[str], None]
) -> tuple[Floats, dict[str, Any]]:
    ensemble = earlier.ensemble
    distinct, places = ensemble.distinct(np.arange(len(ensemble)))
    seconds = len(distinct) * earlier.sampling.seconds_a_run / engine.workers.count
    say(f"New scores need the model again: {len(distinct):,} runs, about {duration(seconds)}.")
    engine.progress.stage("Scoring", len(distinct))
    every = runs_of(ensemble, distinct, engine)
    logs = [RunLog(engine, runs.structure) for runs in every]
    scores = [log.score_again(runs) for log, runs in zip(logs, every, strict=True)]
    return np.concatenate(scores)[places], failures_in(logs)


def _borrow_series(earlier: Result, engine: Engine) -> None:
    """Those of dear runs stand in the result's journal."""
    for outcome in stored_outcomes(earlier.folder, earlier.record) if earlier.folder else ():
        for ids, series in outcome.series:
            engine.stores[outcome.structure].add(ids, series)


def _check_same_scores(
    before: Ensemble, after: Ensemble, names: Mapping[str, str], tolerance: float, why: str
) -> None:
    """`names` gives each score's old name by its new. A score near 0 may be a difference of
    larger numbers, so the tolerance is also taken of a typical score."""
    both = ~before.failed & ~after.failed
    for name, old in names.items() if both.any() and tolerance < 1 else ():
        stored = before.scores[old][both]
        typical = np.nan_to_num(np.median(np.abs(stored)), posinf=0)
        if not np.allclose(after.scores[name][both], stored, tolerance, tolerance * typical):
            raise InputError(f'the score "{name}" has changed. {why}')


def _reweighed(
    before: Ensemble, after: Ensemble, report: SamplingReport
) -> tuple[Ensemble, SamplingReport]:
    """What the sampler said of the old weights no longer holds. Chains whose draws no longer weigh
    the same are an importance sample, and a smaller one."""
    if not np.allclose(before.log_weights, after.log_weights, rtol=0, atol=1e-9):
        report = attrs.evolve(report, evidence={})
    if np.allclose(before.weights, after.weights, rtol=1e-9, atol=0):
        return after, report
    report = attrs.evolve(report, diagnostics={}, parameter_diagnostics={})
    if not before.chains:
        return after, report
    share = after.kish_size / before.kish_size if before.kish_size else 0.0
    size = report.size_of(before) * min(share, 1.0)
    return attrs.evolve(after, chains=0), attrs.evolve(report, effective_size=size)
