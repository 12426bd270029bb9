"""Times, which are numbers or dates: their order, their spacing, and periods of them."""

import datetime
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import Bools, Floats
from .._errors import InputError
from .._option_types import shown

Moment = float | str | datetime.date
"""A number, or a date such as 1956-10-01. "1956" and "1956-10" stand for all of that time."""

# Calendar months differ by a tenth; a skipped row doubles a step.
_LONGEST_EVEN_STEP = 1.2
_MOST_UNEVEN_STEPS = 0.1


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


def evenly_spaced(start: Moment, step: float, count: int) -> NDArray[Any]:
    if isinstance(start, int | float):
        return start + step * np.arange(count)
    seconds = np.rint(86400 * step * np.arange(count)).astype("timedelta64[s]")
    return as_time(start, np.empty(0, "datetime64[s]")) + seconds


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


def check_order(times: NDArray[Any], place: Callable[[int], str]) -> None:
    for row in np.flatnonzero(times[1:] <= times[:-1])[:1] + 1:
        now, before = spelled_time(times[row]), spelled_time(times[row - 1])
        fault = f"{now} stands twice" if now == before else f"{now} comes after {before}"
        problem = f"the time {fault}, and the model takes the rows in order. Sort or mend them"
        problem += ", or set `time = []` if it reads the times as an input."
        raise InputError(problem, place(row))


def days_a_row(dates: NDArray[Any]) -> Floats:
    """How long each row lasts. Rows that are not evenly spaced count as a day each."""
    if not mostly_even(dates) or (dates[1:] < dates[:-1]).any():
        return np.ones(len(dates))
    days = np.diff(dates) / np.timedelta64(1, "D")
    days[_uneven(dates)] = np.median(days)
    if 28 <= np.median(days) <= 31:
        months = dates.astype("M8[M]")
        return ((months + np.timedelta64(1, "M")).astype("M8[D]") - months.astype("M8[D]")).astype(
            float
        )
    return np.append(days, days[-1])


def mostly_even(times: NDArray[Any]) -> bool:
    return len(times) > 1 and bool(_uneven(times).mean() <= _MOST_UNEVEN_STEPS)


def _uneven(times: NDArray[Any]) -> Bools:
    steps = np.diff(times).astype(float)
    usual = np.sort(steps)[(len(steps) - 1) // 2] if len(steps) else 1
    return (steps > usual * _LONGEST_EVEN_STEP) | (steps < usual / _LONGEST_EVEN_STEP)


def check_even(times: NDArray[Any], place: Callable[[int], str], why: str) -> None:
    for row in np.flatnonzero(_uneven(times))[:1] + 1:
        raise InputError(
            f"the time goes from {spelled_time(times[row - 1])} to {spelled_time(times[row])}, "
            f"unlike the other steps, {why}. Add any rows that are missing.",
            place(row),
        )
