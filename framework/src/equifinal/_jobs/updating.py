"""Updating the weights with a new period: the study that scores both periods apart."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import InputError
from .._results.result import Result
from .._study.times import Moment, as_time, spelled


def updated(
    keys: dict[str, Any], earlier: Result, period: Moment | Sequence[Moment] | None, table: Any
) -> dict[str, Any]:
    """Each measure keeps the rows that it scored. Those that weigh or reject runs by observations
    get a twin on the new period, and so do their criteria.

    With no `period`, the new one is all that follows the last scored row.
    """
    times, about = earlier.data.times, earlier.record["scores"]
    scored = {
        name: times[first : last + 1]
        for name, each in about.items()
        for first, last in [each["rows"]]
    }
    spans = {name: (rows.min(), rows.max()) for name, rows in scored.items()}
    new = _new_period(
        period,
        times,
        [x for name, x in spans.items() if about[name]["observed"]] or list(spans.values()),
    )
    judged = {name for each in keys["criteria"] for name in _scores_named(each, list(spans))}
    firsts = [x for x in keys["measures"] if "@" not in x["name"] and about[x["name"]]["observed"]]
    twins = {
        each["name"]: f"{each['name']}@{new[0]}"
        for each in firsts
        if each["name"] in (*keys["likelihood"], *judged)
    }
    criteria = [_naming(each, _scores_named(each, list(spans)), {}) for each in keys["criteria"]]
    twinned = [[name for name in _scores_named(each, []) if name in twins] for each in criteria]
    data = {**keys["data"], "validation": _still_held_out(earlier, new)}
    if not earlier.data.timed:  # The periods below do count rows.
        data["start"] = 0
    if table is not None:
        data |= {
            "file": Path(table) if isinstance(table, str | os.PathLike) else table,
            "rows": None,
        }
    return keys | {
        "data": data,
        "measures": [
            *({**x, "period": list(map(spelled, spans[x["name"]]))} for x in keys["measures"]),
            *({**x, "name": twins[x["name"]], "period": new} for x in firsts if x["name"] in twins),
        ],
        "criteria": [
            *criteria,
            *(_naming(x, twinned[i], twins) for i, x in enumerate(criteria) if twinned[i]),
        ],
        "likelihood": [*keys["likelihood"], *(twins[x] for x in keys["likelihood"] if x in twins)],
    }


def _new_period(period: Any, times: Any, spans: list[tuple[Any, Any]]) -> list[str]:
    last = max(end for _, end in spans)
    if period is None:
        later = times[times > last]
        step = np.diff(np.unique(times)).min() if len(times) > 1 else 1
        return [spelled(later.min() if len(later) else last + step)]
    ends = [as_time(x, times) for x in (period if isinstance(period, list | tuple) else [period])]
    for start, end in spans:
        if ends[0] <= end and (len(ends) < 2 or start.astype(ends[1].dtype) <= ends[1]):
            raise InputError(
                f"the result has already scored {spelled(start)} to {spelled(end)}, and no "
                "observation may count twice. Update with a period outside that."
            )
    return [str(end) if isinstance(end, np.datetime64) else spelled(end) for end in ends]


def _still_held_out(earlier: Result, new: list[str]) -> list[str]:
    """What remains of the validation period: its part after the new one, or else before it."""
    data = earlier.data
    judged = [data.cells[x].rows[earlier.judged_cells(x, held_out=True)] for x in data.cells]
    held = data.times[np.concatenate(judged)]
    first, *last = (as_time(end, held) for end in new)
    after = held[held.astype(last[0].dtype) > last[0]] if last else held[:0]
    left = after if len(after) else held[held < first]
    return [spelled(left.min()), spelled(left.max())] if len(left) else []


def _scores_named(criterion: dict[str, Any], every: list[str]) -> list[str]:
    named = criterion.get("measures") or criterion.get("measure") or every
    return [named] if isinstance(named, str) else list(named)


def _naming(criterion: dict[str, Any], scores: list[str], twins: dict[str, str]) -> dict[str, Any]:
    """The criterion on these scores, or on their twins."""
    names = [twins.get(name, name) for name in scores]
    return criterion | ({"measures": names} if "measures" in criterion else {"measure": names[0]})
