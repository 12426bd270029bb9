"""Matching the times that a Python model returned with its values to the model's rows."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal import InputError, ModelData, is_dated, spelled_time

from ..reading.dates import Times
from .intervals import interval_limits
from .times import time_keys


def positions_of_rows(index: Any, data: ModelData, output: str) -> Any:
    """Where the index has each row's time."""
    import pandas as pd

    index = pd.Index(index)
    given, wanted = _comparable(index, data, output)
    if np.array_equal(given, wanted):
        return np.arange(len(wanted))
    if index.dtype.kind == "i" and index.name is None and not index.is_monotonic_increasing:
        raise _unmatched(output, "may be times, or the old row numbers of a table that was sorted")
    keys, shown = pd.Index(time_keys(given)), data.times if data.dates is None else data.dates
    positions = keys.get_indexer(pd.Index(time_keys(wanted))) if keys.is_unique else None
    if positions is None or (positions < 0).any():
        fault = "repeats a time"
        if positions is not None:
            fault = f"lacks the time {spelled_time(shown[positions.argmin()])}"
        raise _unmatched(output, fault)
    if data.interval and is_dated(given):
        _refuse_shorter_rows(np.delete(given, positions), wanted, data.interval, output)
    return positions


def _refuse_shorter_rows(
    others: NDArray[Any], rows: NDArray[Any], interval: str, output: str
) -> None:
    """The first hour of a day, or the first day of a month, does not stand for all of it."""
    inside = np.isin(interval_limits(others, interval)[0], interval_limits(rows, interval)[0])
    for time in others[inside][:1]:
        raise InputError(
            f'each row of [data] is a whole {interval}, and the function returned "{output}" at '
            f"{spelled_time(time)}, within one. Return its mean or sum over each; or, to take the "
            'value at each row\'s own time, set interval = "instant".'
        )


def _comparable(index: Any, data: ModelData, output: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The index's times and the rows', on one clock."""
    import pandas as pd

    if pd.api.types.is_numeric_dtype(index):
        return index.to_numpy(float), data.times
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    elif index.inferred_type in ("date", "datetime"):
        index = pd.DatetimeIndex(index)
    elif index.inferred_type == "string":
        with contextlib.suppress(ValueError):
            index = pd.to_datetime(index, format="ISO8601")
    if not isinstance(index, pd.DatetimeIndex) or data.dates is None:
        sort = "numbers" if data.dates is None else "dates"
        raise _unmatched(output, f"holds no {sort}, as the times of [data] do")
    given = index.tz_localize(None).to_numpy()
    if index.tz is not None and data.utc_offsets is not None:
        given = index.tz_convert(None).to_numpy()
    elif data.utc_offsets is not None or (index.tz is not None and not Times(given).daily):
        raise _unmatched(output, "and the times of [data] must both have a time zone, or neither")
    return given.astype("M8[us]"), Times(data.dates, data.utc_offsets).instants.astype("M8[us]")


def _unmatched(output: str, fault: str) -> InputError:
    return InputError(
        f'the index or column of times that the function returned with "{output}" {fault}. It must '
        "hold the time of every row. To give one value a row in their order, return arrays with no "
        "times, as from `.to_numpy()`."
    )
