"""Making again the study behind a result, and checking that its models are still the same."""

import os
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import (
    Bools,
    Dataset,
    InputError,
    Result,
    Study,
    TableSection,
    is_dated,
    open_result,
    option_values,
    source_digest,
    spelled_time,
)
from equifinal_tables import Intervals, Times

from .recorded_keys import texts_in
from .trust import check_trusted

ResultOrFolder = Result | str | os.PathLike[str]

# The runs of format 1 came from an ODE solver that took other steps, to the same `rtol`.
_FORMAT_1_TOLERANCE = 1e-4


def opened(result: ResultOrFolder) -> Result:
    if not isinstance(result, Result | str | os.PathLike):
        raise InputError(f"this takes a result or its folder, not a {type(result).__name__}.")
    result = result if isinstance(result, Result) else open_result(result)
    if result.is_prediction:
        raise InputError("this is a prediction. Start from the result that it was made from.")
    return attrs.evolve(result, data=with_intervals(result.data))


def with_intervals(data: Dataset) -> Dataset:
    """With the rows of each of its means and sums grouped by their intervals."""
    rows, labels = (
        Times(data.times, data.utc_offsets, calendar=data.calendar),
        list(data.labels.values()),
    )
    aggregates = {
        name: attrs.evolve(each, groups=Intervals.of(rows, labels, each.interval).groups)
        for name, each in data.aggregates.items()
    }
    return attrs.evolve(data, aggregates=aggregates)


def keys_of(result: Result) -> dict[str, Any]:
    """The recorded study, with the objects that it was given if it was made in this process."""
    keys = {"observations": [], **result.record["study"]}
    for key in "executor", "folder", "source", "dataset":  # Only an edited record has these.
        keys.pop(key, None)
    keys["measures"] = [_around_validation(x, result.data) for x in keys["measures"]]
    keys.setdefault("repeat_tolerance", _FORMAT_1_TOLERANCE)
    return keys if result.study is None else living_keys(result.study, keys)


def living_keys(study: Study, keys: Mapping[str, Any]) -> dict[str, Any]:
    """The study's recorded `keys`, with the objects that it was given."""
    judge = study.judge
    return {
        **keys,
        **{name: _living_section(keys[name], its) for name, its in study.sections.items()},
        **_living_models(keys, study),
        "sampler": study.sampler.original,
        "measures": list(map(_living, keys["measures"], (x.used for x in judge.scores))),
        "criteria": list(map(_living, keys["criteria"], (x.used for x in judge.rules))),
        "analyses": list(map(_living, keys["analyses"], study.analyses)),
    }


def _around_validation(measure: Any, data: Dataset) -> Any:
    """In a result of format 1, a period may enclose held-out rows, which it did not score."""
    if not isinstance(measure, Mapping) or not measure.get("period"):
        return measure
    periods = measure["period"] if isinstance(measure["period"][0], list) else [measure["period"]]
    rows = np.any([data.rows_within(period) for period in periods], axis=0)
    if not (rows & data.held_out).any():
        return measure
    return {**measure, "period": periods_of(rows & ~data.held_out, data.times)}


def periods_of(rows: Bools, times: NDArray[Any]) -> list[Any]:
    """The period that holds just these rows' times, or else a list of periods."""
    distinct = np.unique(times)
    edges = np.flatnonzero(np.diff(np.isin(distinct, times[rows]), prepend=False, append=False))
    # A bare date would stand for the whole of its day.
    hourly = is_dated(times) and (distinct != distinct.astype("M8[D]")).any()
    written: Any = str if hourly else spelled_time if is_dated(times) else float
    periods = [[written(distinct[a]), written(distinct[b - 1])] for a, b in edges.reshape(-1, 2)]
    return periods[0] if len(periods) == 1 else periods


def _living_models(keys: Mapping[str, Any], study: Study) -> dict[str, Any]:
    structures = [
        {
            "use": problem.model.original,
            "name": problem.name,
            "probability": problem.probability,
            "parameters": recorded["parameters"] | dict(problem.space.priors),
            "constraints": recorded["constraints"],
        }
        for problem, recorded in zip(study.problems, keys.get("structures", [keys]), strict=True)
    ]
    if "structures" in keys:
        return {"structures": structures}
    return {"model": structures[0]["use"], "parameters": structures[0]["parameters"]}


def _living_section(recorded: Any, section: Any) -> Any:
    if isinstance(section, tuple):
        return list(map(_living_section, recorded, section))
    if isinstance(section, dict):
        return {name: _living_section(recorded[name], each) for name, each in section.items()}
    is_table = isinstance(section, TableSection)
    return {**recorded, "file": section.file} if is_table else option_values(section)


def _living(recorded: Mapping[str, Any], used: Any) -> dict[str, Any]:
    """A script's class has no name to be found by, and a record cannot hold every option."""
    living = {"use": type(used.original)} if ":" in used.name else {}
    return {**recorded, **option_values(used.original), **living}


def judged_as_before(result: Result, keys: Mapping[str, Any]) -> Study:
    """The result's own study, but for the models in `keys`, which may have been given anew."""
    models = {key: keys[key] for key in ("model", "structures", "parameters") if key in keys}
    return rebuilt(result, keys_of(result) | models)


def rebuilt(result: Result, keys: dict[str, Any]) -> Study:
    """The study with these keys, on the result's own copy of the data unless they name other."""
    recorded, given = result.record["study"].get("model") or {}, keys.get("model")
    is_model = isinstance(given, type) or hasattr(given, "bind") or hasattr(given, "resolve")
    if "function" in recorded and callable(given) and not is_model:  # It keeps its options.
        keys = {**keys, "model": {**recorded, "function": given}}
    check_trusted(result, keys)
    check_same_files(result, keys, Path())
    if _what_is_read(keys) == _what_is_read(keys_of(result)):
        own = attrs.evolve(result.data, checksum=result.record["checksums"]["data"])
        return Study.of(result, trust=True, folder="", dataset=own, **keys)
    tables = [x for x in tables_in(keys) if isinstance(x, Mapping)]
    if any(x.get("file", "") is None for x in tables):
        raise InputError(
            "this change needs the study's tables read again, and one was given in memory. Give it "
            'anew, as "data.file", "forcing.file" or "observations.file".'
        )
    return Study(**keys, source=str(result.folder or ""))


def tables_in(keys: Mapping[str, Any]) -> list[Any]:
    return [keys["data"], *keys.get("forcing", ()), *keys.get("observations", ())]


def _what_is_read(keys: Mapping[str, Any]) -> list[Any] | None:
    """The keys that decide the series in a dataset. A table in memory is known by its identity."""
    sections = tables_in(keys)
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
        file = PureWindowsPath(name).name  # It parts the paths of any system.
        recorded = [x for path, x in sources.items() if PureWindowsPath(path).name == file]
        if recorded and source_digest(name, folder) not in (None, *recorded):
            raise InputError(
                "the model's files have changed since the result was made. Restore them, or run "
                "the study again.",
                name.rpartition(":")[0],
            )
