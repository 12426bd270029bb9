"""Times, which are numbers or dates: writing and reading them, and periods of them."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import Bools
from .._errors import InputError, shown

Moment = float | str | datetime.date
"""A number, or a date such as 1956-10-01. "1956" and "1956-10" stand for all of that time."""

MONTH_LENGTHS = {
    "noleap": (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31),
    "all_leap": (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31),
    "360_day": (30,) * 12,
}
"""Of the calendars of the CF conventions whose years are all alike."""


def on_calendar(dates: Any, calendar: str | None) -> Any:
    """Dates whose differences are the time that passes between these in that calendar.

    Its 29th and 30th of February, where the year has none, share the last day of that month.
    """
    if calendar is None:
        return dates
    months, lengths = dates.astype("M8[M]"), np.array(MONTH_LENGTHS[calendar])
    year, month = np.divmod(months.astype(int), 12)
    last = (months + 1).astype("M8[D]") - 1
    lacking = np.maximum(lengths[month] - 1 - (last - months).astype(int), 0)
    first = (year * lengths.sum() + (lengths.cumsum() - lengths)[month]).astype("M8[D]")
    return first + (dates - months) + (np.maximum(dates, last) - last) * lacking


def is_dated(times: NDArray[Any]) -> bool:
    """Whether the times are `datetime64` rather than numbers."""
    return times.dtype.kind == "M"


def spelled_time(time: Any) -> str:
    """A date or a number as a user would write it, with no digit lost."""
    if isinstance(time, np.datetime64):
        day = time.astype("datetime64[D]")
        return re.sub(r"\.0+$", "", str(day if day == time else time))
    return repr(float(time)).removesuffix(".0")


def as_time(moment: Moment, like: NDArray[Any]) -> Any:
    """`moment` as a time of the same sort as these."""
    try:
        if not is_dated(like):
            return np.float64(moment)  # type: ignore[arg-type]
        text = spelled_time(moment) if isinstance(moment, int | float) else str(moment)
        if re.fullmatch(r"\d{4}(-\d\d){0,2}([T ][\d:.]+)?", text):
            return np.datetime64(text)
    except (TypeError, ValueError):
        pass
    wanted = "dates: write year-month-day, as in 2001-10-31" if is_dated(like) else "numbers"
    raise InputError(f"{shown(str(moment))} is no time of this data, whose times are {wanted}.")


def within(times: NDArray[Any], period: Sequence[Moment]) -> Bools:
    """Which times lie in `[from, to]`, ends included. With no `to`, the period runs to the end."""
    if len(period) not in (1, 2):
        raise InputError("a period is [from, to], or only its first time.")
    first, *last = (as_time(moment, times) for moment in period)
    inside = times >= first
    if last:
        inside &= times.astype(last[0].dtype) <= last[0]
    if not inside.any():
        raise InputError(
            f"no row lies in the period from {' to '.join(map(spelled_time, [first, *last]))}. "
            f"The data runs from {spelled_time(times.min())} to {spelled_time(times.max())}."
        )
    return inside
