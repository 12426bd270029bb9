"""Updating the weights with a new period: the study that scores both periods apart."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError
from .._results.result import Result
from .._study.times import Moment, as_time, is_dated, spelled_time


def updated(
    keys: dict[str, Any], earlier: Result, period: Moment | Sequence[Moment] | None, table: Any
) -> dict[str, Any]:
    """Each measure keeps the rows that it scored. Those that weigh or reject runs by observations
    get a twin on the new period, and so do their criteria.

    With no `period`, the new one is all that follows the last scored row.
    """
    spans = _scored_spans(earlier)
    observed = [name for name in spans if earlier.record["scores"][name]["observed"]]
    new = _new_period(period, earlier.data.times, [spans[name] for name in observed or spans])
    criteria = [_naming(each, _scores_named(each) or list(spans)) for each in keys["criteria"]]
    deciding = {*keys["likelihood"], *(name for each in criteria for name in _scores_named(each))}
    twins = {x: f"{x}@{new[0]}" for x in observed if x in deciding and "@" not in x}
    measures = [
        {**x, "period": list(map(spelled_time, spans[x["name"]]))} for x in keys["measures"]
    ]
    measures += [
        {**x, "name": twins[x["name"]], "period": new} for x in measures if x["name"] in twins
    ]
    twinned = [[twins[x] for x in _scores_named(each) if x in twins] for each in criteria]
    criteria += [_naming(each, x) for each, x in zip(criteria, twinned, strict=True) if x]
    return keys | {
        "data": _data_keys(keys["data"], earlier, new, table),
        "measures": measures,
        "criteria": criteria,
        "likelihood": [*keys["likelihood"], *(twins[x] for x in keys["likelihood"] if x in twins)],
    }


def _scored_spans(earlier: Result) -> dict[str, tuple[Any, Any]]:
    """The first and last time of each score."""
    spans = {}
    for name, about in earlier.record["scores"].items():
        first, last = about["rows"]
        times = earlier.data.times[first : last + 1]
        spans[name] = times.min(), times.max()
    return spans


def _data_keys(old: dict[str, Any], earlier: Result, new: list[str], table: Any) -> dict[str, Any]:
    data = {**old, "validation": _still_held_out(earlier, new)}
    if not earlier.data.timed:  # The periods do count rows.
        data["start"] = 0
    if table is not None:
        data["file"] = Path(table) if isinstance(table, str | os.PathLike) else table
        data["rows"] = None
    return data


def _new_period(period: Any, times: Any, spans: list[tuple[Any, Any]]) -> list[str]:
    last = max(end for _, end in spans)
    if period is None:
        later = times[times > last]
        one = np.timedelta64(1, "D") if is_dated(times) else 1
        step = min(np.diff(np.unique(times)), default=one)
        return [spelled_time(later.min() if len(later) else last + step)]
    ends = [as_time(x, times) for x in (period if isinstance(period, list | tuple) else [period])]
    for start, end in spans:
        if ends[0] <= end and (len(ends) < 2 or start.astype(ends[1].dtype) <= ends[1]):
            raise InputError(
                f"the result has already scored {spelled_time(start)} to {spelled_time(end)}, and "
                "no observation may count twice. Update with a period outside that."
            )
    return [str(end) if isinstance(end, np.datetime64) else spelled_time(end) for end in ends]


def _still_held_out(earlier: Result, new: list[str]) -> list[str]:
    """What remains of the validation period: its part after the new one, or else before it."""
    data = earlier.data
    judged = [data.cells[x].rows[earlier.judged_cells(x, held_out=True)] for x in data.cells]
    held = data.times[np.concatenate(judged)]
    first, *last = (as_time(end, held) for end in new)
    after = held[held.astype(last[0].dtype) > last[0]] if last else held[:0]
    left = after if len(after) else held[held < first]
    return [spelled_time(left.min()), spelled_time(left.max())] if len(left) else []


def _scores_named(criterion: dict[str, Any]) -> list[str]:
    named = criterion.get("measures") or criterion.get("measure") or []
    return [named] if isinstance(named, str) else list(named)


def _naming(criterion: dict[str, Any], scores: list[str]) -> dict[str, Any]:
    return criterion | ({"measures": scores} if "measures" in criterion else {"measure": scores[0]})
