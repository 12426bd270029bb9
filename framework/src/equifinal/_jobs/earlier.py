"""Making again the study behind a result, and checking that its models are still the same."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from .._arrays import Bools, Floats
from .._components import Used
from .._engine.engine import Engine
from .._engine.member_series import runs_of
from .._engine.repeating import NotRepeated, check_repeats
from .._errors import InputError
from .._options import option_values, options_of
from .._registry import registry
from .._results.ensemble import Ensemble
from .._results.folder import open_result
from .._results.result import Result
from .._study.checked import CheckedStudy
from .._study.checksums import source_digest
from .._study.data import TableSection
from .._study.dataset import Dataset
from .._study.identity import comparable, identity
from .._study.judge import Judge, judge_of, read_rule
from .._study.scores import Scope, read_score
from .._study.times import is_dated, spelled_time
from .._study.written import StudyKeys
from .recorded_keys import texts_in, without_defaults
from .study import Study
from .trust import check_trusted

ResultOrFolder = Result | str | os.PathLike[str]

# The runs of format 1 came from an ODE solver that took other steps, to the same `rtol`.
_FORMAT_1_TOLERANCE = 1e-4
_CHANGED_CODE = (
    "the model's code or files have changed since the result was made. Restore them, or run the "
    "study again."
)


def opened(result: ResultOrFolder) -> Result:
    if not isinstance(result, Result | str | os.PathLike):
        raise InputError(f"this takes a result or its folder, not a {type(result).__name__}.")
    result = result if isinstance(result, Result) else open_result(result)
    if result.is_prediction:
        raise InputError("this is a prediction. Start from the result that it was made from.")
    return result


def keys_of(result: Result) -> dict[str, Any]:
    """The recorded study, with the objects that it was given if it was made in this process."""
    # No study records where it ran, so a record that does was edited.
    recorded = {*options_of(StudyKeys), *(x.name for x in registry().listings("study-section"))}
    keys = {k: x for k, x in result.record["study"].items() if k in recorded - {"executor"}}
    keys.setdefault("observations", [])
    keys["measures"] = [_around_validation(x, result.data) for x in keys["measures"]]
    keys.setdefault("repeat_tolerance", _FORMAT_1_TOLERANCE)
    if result.study is None:
        return keys
    assembly: CheckedStudy = result.study
    judge = assembly.judge
    return keys | {
        **_living_models(keys, assembly),
        "sampler": assembly.sampler.original,
        "data": _living_table(keys["data"], assembly.data),
        "observations": list(
            map(_living_table, keys["observations"], assembly.sections.get("observations", ()))
        ),
        "measures": list(map(_living, keys["measures"], (x.used for x in judge.scores))),
        "criteria": list(map(_living, keys["criteria"], (x.used for x in judge.rules))),
        "analyses": list(map(_living, keys["analyses"], assembly.analyses)),
        **{
            name: [option_values(x) for x in its] if isinstance(its, tuple) else option_values(its)
            for name, its in assembly.sections.items()
            if name not in ("data", "observations")
        },
    }


def _around_validation(measure: Any, data: Dataset) -> Any:
    """In a result of format 1, a period may enclose held-out rows, which it did not score."""
    if not isinstance(measure, Mapping) or not measure.get("period"):
        return measure
    rows = Scope(period=measure["period"]).rows(data)
    if not (rows & data.held_out).any():
        return measure
    return {**measure, "period": periods_of(rows & ~data.held_out, data.times)}


def periods_of(rows: Bools, times: NDArray[Any]) -> list[Any]:
    """The period that holds just these rows' times, or else a list of periods."""
    distinct = np.unique(times)
    edges = np.flatnonzero(np.diff(np.isin(distinct, times[rows]), prepend=False, append=False))
    # A bare date would stand for the whole of its day.
    hourly = is_dated(times) and (distinct != distinct.astype("M8[D]")).any()
    spell: Any = str if hourly else spelled_time if is_dated(times) else float
    periods = [[spell(distinct[a]), spell(distinct[b - 1])] for a, b in edges.reshape(-1, 2)]
    return periods[0] if len(periods) == 1 else periods


def _living_models(keys: Mapping[str, Any], assembly: CheckedStudy) -> dict[str, Any]:
    structures = [
        {
            "use": problem.model.original,
            "name": problem.name,
            "probability": problem.probability,
            "parameters": recorded["parameters"] | dict(problem.space.priors),
            "constraints": recorded["constraints"],
        }
        for problem, recorded in zip(assembly.problems, keys.get("structures", [keys]), strict=True)
    ]
    if "structures" in keys:
        return {"structures": structures}
    return {"model": structures[0]["use"], "parameters": structures[0]["parameters"]}


def _living_table(recorded: Mapping[str, Any], section: TableSection) -> dict[str, Any]:
    return {**recorded, "file": section.file}


def _living(recorded: Mapping[str, Any], used: Used[Any]) -> dict[str, Any]:
    """A script's class has no name to be found by, and a record cannot spell every option."""
    living = {"use": type(used.original)} if ":" in used.name else {}
    return {**recorded, **option_values(used.original), **living}


def recorded_judge(result: Result) -> Judge:
    """The result's own measures and criteria, without its model."""
    keys = keys_of(result)
    check_trusted(result, {key: keys[key] for key in ("measures", "criteria")})
    scores = [read_score(x, Path(), "") for x in keys["measures"]]
    rules = [read_rule(x, Path(), "") for x in keys["criteria"]]
    return judge_of(scores, keys["likelihood"], rules, None, Path())


def rebuilt(result: Result, keys: dict[str, Any]) -> Study:
    """The study with these keys, on the result's own copy of the data unless they name other."""
    check_trusted(result, keys)
    check_same_files(result, keys, Path())
    same = _what_is_read(keys) == _what_is_read(keys_of(result))
    tables = [x for x in (keys["data"], *keys["observations"]) if isinstance(x, Mapping)]
    if not same and any(x.get("file", "") is None for x in tables):
        raise InputError(
            "this change needs the study's tables read again, and one was given in memory. Give it "
            'anew, as "data.file" or "observations.file".'
        )
    stored = (
        attrs.evolve(result.data, checksum=result.record["checksums"]["data"]) if same else None
    )
    return Study(**keys, source=str(result.folder or ""), dataset=stored)


def _what_is_read(keys: Mapping[str, Any]) -> list[Any] | None:
    """The keys that decide the series in a dataset. A table in memory is known by its identity."""
    sections = [keys["data"], *keys["observations"]]
    if not all(isinstance(section, Mapping) and "file" in section for section in sections):
        return None
    # These only divide the rows, or say that rows without times are counted from 0.
    sections[0] = {"start": 0} | {
        key: value
        for key, value in sections[0].items()
        if key not in ("warmup", "validation") and (key != "start" or value is not None)
    }
    return [
        {**x, "file": x["file"] if isinstance(x["file"], str) else id(x["file"])} for x in sections
    ]


def check_same_files(earlier: Result, keys: Mapping[str, Any], folder: Path) -> None:
    """Refuse a model whose Python files have changed, before they are run."""
    sources = earlier.record["checksums"].get("sources", {})
    for name in texts_in([keys.get("model"), keys.get("structures")]):
        recorded = [x for path, x in sources.items() if Path(path).name == Path(name).name]
        if recorded and source_digest(name, folder) not in (None, *recorded):
            raise InputError(_CHANGED_CODE, name.rpartition(":")[0])


def check_same_draws(earlier: Mapping[str, Any], record: Mapping[str, Any]) -> None:
    """Refuse a change to anything that the draws came from."""
    before, after = (comparable(x) for x in (earlier, record))
    for key in ("model", "structures", "parameters", "constraints", "sampler", "seed"):
        if without_defaults(before.get(key)) != without_defaults(after.get(key)):
            raise InputError(
                f'"{key}" differs from that of the result, whose draws came from it. '
                "Only a new run can change it."
            )
    old_code, new_code = (list(x["checksums"]["models"].values()) for x in (earlier, record))
    if old_code != new_code:
        raise InputError(_CHANGED_CODE)


def check_repeated(ensemble: Ensemble, scores: Floats, engine: Engine, tolerance: float) -> None:
    """Make one run of each structure again. `scores` has the columns of the engine's measures."""
    distinct, _ = ensemble.distinct(np.arange(len(ensemble)))
    for runs in runs_of(ensemble, distinct, engine):
        own = distinct[ensemble.structures[distinct] == runs.structure]
        try:
            check_repeats(engine, runs, scores[own], tolerance)
        except NotRepeated as error:
            raise InputError(f"{error.problem} Otherwise, run the study again.") from None


def inherited(result: Result) -> dict[str, Any]:
    """What a rebuilt study cannot know, since its record spells every prior out."""
    return {"default_priors": result.record.get("default_priors", {})}


def origin(kind: str, result: Result) -> dict[str, Any]:
    of = identity(result.record)
    return {"kind": kind, "of": [of.fingerprint, of.runs]}
