"""A column of cells as dates. One spelling must fit the whole column, and only one."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import Bools, Floats, Ints, shown

from .cells import CellError
from .date_spellings import EITHER_WAY, date_parts, interval_of
from .layout import TableLayout
from .texts import Texts

Dates: TypeAlias = NDArray[np.datetime64]

FREQUENCIES = {
    "hour": "h",
    "day": "D",
    "week": "W-SUN",
    "month": "M",
    "quarter": "Q-DEC",
    "year": "Y-DEC",
}
"""The intervals of the calendar, as pandas spells them. Weeks are ISO's, from Monday."""

_UNITS = {"M": "month", "Y": "year"}
#: The directives of strptime that name each interval, from the shortest. A clock time names none.
_DIRECTIVES = {None: "HIMSfXc", "day": "djuwaAx", "month": "mbB", "year": "Yy"}
_PARTS = {
    "year": (100, 9999),
    "month": (1, 12),
    "day": (1, 31),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 59),
}
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_SECOND, _DAY = 1_000_000, 86_400_000_000
#: Each part of a clock time: the most that it can be, and its length in seconds.
_CLOCK = {"hour": (24, 3600), "minute": (59, 60), "second": (59, 1)}


@attrs.frozen(eq=False)
class Times:
    """A column of times, with all that its spelling says."""

    values: NDArray[Any]
    """Numbers, or dates as the clock showed them."""
    utc_offsets: Ints | None = None
    """If they have a zone: the seconds by which that clock was ahead of UTC."""
    interval: str | None = None
    """What each names, if no instant: "day", "week", "month", "year" or a frequency of pandas."""

    @property
    def instants(self) -> NDArray[Any]:
        """Dates with a zone are in UTC."""
        if self.utc_offsets is None:
            return self.values
        return self.values - self.utc_offsets.astype("m8[s]")

    @property
    def daily(self) -> bool:
        """Whether all the dates show one time of day, so that they count calendar days."""
        clock = self.values - self.values.astype("M8[D]")
        return bool((clock == clock[0]).all())


def typed_times(dates: Dates, frequency: str | None = None) -> Times:
    """From an array of dates, or the starts of pandas' periods of this `frequency`.

    Few programs have a type for a day, so timestamps that are all midnight are dates.
    """
    seconds = dates.astype("M8[s]")
    values = seconds if (seconds == dates).all() else dates.copy()
    if frequency:
        named = {alias: name for name, alias in FREQUENCIES.items()}
        return Times(values, None, named.get(frequency, frequency))
    day = "day" if (values == values.astype("M8[D]")).all() else None
    return Times(values, None, _UNITS.get(np.datetime_data(dates.dtype)[0], day))


def parse_dates(cells: Texts, layout: TableLayout) -> Times:
    if layout.date_format:
        return _by_format(cells, layout.date_format)
    order, parts = date_parts(cells)
    clock, on_the_clock = _clock_times(parts)
    readings = [(days, real & on_the_clock) for days, real in _readings(order, parts, layout)]
    possible = [days for days, real in readings if real.all()]
    if not possible:
        row = max(int(real.argmin()) for _, real in readings)
        raise CellError(row, _unreadable(cells[row], row))
    if len(possible) > 1 and (differs := possible[0] != possible[1]).any():
        row = int(differs.argmax())
        one, other = (_EPOCH + timedelta(int(days[row])) for days in possible)
        raise CellError(
            row,
            f"{shown(cells[row])} may be {one.day} {one:%B} or {other.day} {other:%B}, and no "
            "other row settles it. Set dayfirst = true or dayfirst = false.",
        )
    dates = _dates(possible[0] * _DAY + clock)
    if "zone" not in parts:
        return Times(dates, None, None if "hour" in parts else interval_of(order))
    if not (zoned := parts["zone"] != 0).all():
        raise CellError((zoned != zoned[0]).argmax(), "only some of the times have a time zone.")
    minutes = parts["zone"] * (60 * parts["zone_hour"] + parts["zone_minute"])
    return Times(dates, minutes * np.int64(60))


def _readings(
    order: str, parts: Mapping[str, Ints], layout: TableLayout
) -> list[tuple[Ints, Bools]]:
    """For each way to take the parts: the days since 1970, and whether there are such days."""
    year, month, day = parts["year"], parts["month"], parts["day"]
    if "week" in parts:
        return [_days_of_weeks(year, parts["week"], day)]
    if order != EITHER_WAY or layout.dayfirst:
        return [_days(year, month, day)]
    return [_days(year, month, day)] * (layout.dayfirst is None) + [_days(year, day, month)]


def _days(year: Ints, month: Ints, day: Ints) -> tuple[Ints, Bools]:
    months = 12 * (year - 1970) + month - 1
    earliest = months.min()
    calendar = np.arange(earliest, months.max() + 2).astype("M8[M]").astype("M8[D]").view(np.int64)
    months = (months - earliest).astype(np.intp)
    days = calendar.take(months) + (day - 1)
    real = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1)
    return days, real & (days < calendar[1:].take(months))


def _days_of_weeks(year: Ints, week: Ints, weekday: Ints) -> tuple[Ints, Bools]:
    """ISO 8601: the first week holds 4 January, and a week belongs to the year of its Thursday."""
    fourth, real = _days(year, np.ones_like(year), np.full_like(year, 4))
    monday = fourth - (fourth + 3) % 7 + 7 * (week - 1)
    real &= (monday + 3).astype("M8[D]").astype("M8[Y]").view(np.int64) == year - 1970
    return monday + weekday - 1, real & (weekday >= 1) & (weekday <= 7)


def _clock_times(parts: Mapping[str, Ints]) -> tuple[Ints, Bools]:
    """Microseconds since midnight, and whether a clock can show them."""
    seconds, real = np.zeros(1, np.int32), np.ones(1, bool)
    for name, (most, length) in _CLOCK.items():
        if name in parts:
            seconds, real = seconds + parts[name] * length, real & (parts[name] <= most)
    if "noon" in parts:
        noon, hour = parts["noon"], parts["hour"]
        halves = (noon == 2).astype(np.int64) - ((noon > 0) & (hour == 12))
        seconds, real = seconds + halves * (12 * 3600), real & ((noon == 0) | (hour <= 12))
    if "zone" in parts:
        real = real & (parts["zone_hour"] <= 23) & (parts["zone_minute"] <= 59)
    return seconds * np.int64(_SECOND) + parts.get("microsecond", 0), real


def _by_format(cells: Texts, spelling: str) -> Times:
    moments = []
    for row, cell in enumerate(cells.strings()):
        try:
            moments.append(datetime.strptime(cell, spelling))
        except (ValueError, OverflowError, re.error):
            problem = f"{shown(cell)} does not fit date_format = {shown(spelling)}."
            raise CellError(row, problem) from None
    ticks = np.array([(moment.replace(tzinfo=None) - _EPOCH) // _MICROSECOND for moment in moments])
    if moments[0].tzinfo:
        offsets = [(moment.utcoffset() or timedelta()).total_seconds() for moment in moments]
        return Times(_dates(ticks), np.array(offsets, dtype=np.int64))
    used = set(re.findall("%(.)", spelling))
    interval = next((name for name, its in _DIRECTIVES.items() if used & set(its)), None)
    return Times(_dates(ticks), None, interval)


def _unreadable(cell: str, row: int) -> str:
    if row:
        return f"{shown(cell)} is not a real date, spelled like those above it. Correct it."
    if re.fullmatch(r"\d+(:\d\d){1,2}", cell):
        return f"{shown(cell)} is a clock time with no date. Name a date with it, or write hours."
    if parts := re.match(r"\d\d?([-/. ])(\w+)([-/. ])\d\d\b", cell):
        clock = ["", " %H:%M", " %H:%M:%S"][min(cell.count(":"), 2)]
        orders = [("%d", "%m"), ("%m", "%d")] if parts[2].isdigit() else [("%d", "%b")]
        spellings = " or ".join(f'"{a}{parts[1]}{b}{parts[3]}%y{clock}"' for a, b in orders)
        return f"{shown(cell)} has a year of two digits. Set date_format, such as {spellings}."
    return f'{shown(cell)} is not a number or a known kind of date. Set date_format ("%d %m %Y").'


def _dates(ticks: Ints) -> Dates:
    seconds = ticks // _SECOND
    return seconds.view("M8[s]") if (seconds * _SECOND == ticks).all() else ticks.view("M8[us]")


def numeric_times(values: Floats, name: str, layout: TableLayout) -> Times:
    """Numbers stay numbers, unless they spell dates (20240131) or are declared to be dates."""
    if layout.date_format == "serial":
        _require((values > 60) & (values < 2_958_466), values, "a spreadsheet's day number")
        seconds = np.rint(values * 86_400).astype("timedelta64[s]")
        return typed_times(np.datetime64("1899-12-30") + seconds)
    if layout.date_format == "number":
        return Times(values)
    if parts := _compact_parts(values):
        return dates_from_parts(parts)
    if re.search(r"(?<![a-z])dat(e|um)", name.lower()) and ((values > 1e4) & (values < 8e4)).all():
        raise CellError(
            0,
            f"{values[0]:g} looks like a spreadsheet's number for a day. If it is, set "
            'date_format = "serial"; if not, set date_format = "number".',
        )
    return Times(values)


def _compact_parts(values: Floats) -> list[Floats] | None:
    """The parts of 20240131, 2024013106 and so on to the second, if all the values are such."""
    if values.min() < 1e7 or values.max() >= 1e14 or (values != np.rint(values)).any():
        return None
    padded = values * np.select([values < 1e8, values < 1e10, values < 1e12], [1e6, 1e4, 1e2], 1)
    year = padded.astype(np.int64)
    parts: list[Floats] = []
    for _ in range(5):
        year, part = np.divmod(year, 100)
        parts.insert(0, part)
    month, day = parts[:2]
    plausible = (year >= 1700) & (year < 2300) & (month >= 1) & (month <= 12) & (day < 40)
    return [year, *parts[: 2 if values.max() < 1e8 else 5]] if plausible.all() else None


def dates_from_parts(parts: Sequence[Floats]) -> Times:
    """Dates from the year, the month and, as far as given, the day, hour, minute and second."""
    for values, (name, (low, high)) in zip(parts, _PARTS.items(), strict=False):
        valid = (values >= low) & (values <= high) & (values == np.rint(values))
        _require(valid, values, f"a whole {name} from {low} to {high}")
    firsts = [np.array(low) for low, _ in _PARTS.values()][len(parts) :]
    year, month, day, hour, minute, second = (part.astype(int) for part in (*parts, *firsts))
    days, real = _days(year, month, day)
    _require(real, np.broadcast_to(day, real.shape), "a day of that month")
    dates = (86_400 * days + 3600 * hour + 60 * minute + second).view("datetime64[s]")
    return Times(dates, None, {2: "month", 3: "day"}.get(len(parts)))


def _require(valid: Bools, values: Floats, what: str) -> None:
    if not valid.all():
        raise CellError(valid.argmin(), f"{values[valid.argmin()]:g} is not {what}.")
