"""Times, which are numbers or dates: their spelling, and periods of them."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal_tables.reading.dates import Times

from .._arrays import Bools
from .._errors import InputError
from .._option_types import shown

Moment = float | str | datetime.date
"""A number, or a date such as 1956-10-01. "1956" and "1956-10" stand for all of that time."""

AS_DATES = (
    'Numbers such as 2021 or 202101 need date_format = "%Y" or "%Y%m", and two columns '
    'time = ["year", "month"].'
)


def is_dated(times: NDArray[Any]) -> bool:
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


def evenly_spaced(start: Moment, step: float, count: int) -> Times:
    if isinstance(start, int | float):
        return Times(start + step * np.arange(count))
    seconds = np.rint(86400 * step * np.arange(count)).astype("timedelta64[s]")
    first = as_time(start, np.empty(0, "datetime64[s]"))
    if first.dtype in ("M8[Y]", "M8[M]"):
        raise InputError(
            f"`step` counts days, so `start` must name one, as in {first.astype('M8[D]')}. Rows "
            "that are months or years need a column of times."
        )
    days = np.can_cast(first.dtype, "M8[D]") and step % 1 == 0
    return Times(first + seconds, None, "day" if days else None)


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


def time_keys(times: NDArray[Any]) -> list[Any]:
    """Equal for times that are the same. Numbers count to 12 digits, so that a time of
    0.30000000000000004 is the one written as 0.3."""
    if is_dated(times):
        return times.astype("M8[us]").view(np.int64).tolist()
    return [f"{time + 0:.12g}" for time in times.tolist()]
