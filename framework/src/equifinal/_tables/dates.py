"""A column of cells as dates. One spelling must fit the whole column, and only one."""

import functools
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._contracts.arrays import Floats
from .._option_types import shown
from .cells import CellError
from .layout import TableLayout

Dates: TypeAlias = NDArray[np.datetime64]
_Reader: TypeAlias = Callable[[str], datetime]

_DAY_FIRST, _MONTH_FIRST = "%d %m %Y", "%m %d %Y"
_OTHER_ORDERS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%Y %m", "%m %Y", "%b %Y", "%Y %b")
_CLOCK = re.compile(
    r"(?:T|,?\s+)(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([AP]M)? ?(Z|UTC|GMT)?$", re.I
)
_COMPACT = re.compile(r"(1[7-9]|2[0-2])\d\d(0[1-9]|1[0-2])[0-3]\d(\d\d){0,3}")
_PARTS = {
    "year": (100, 9999),
    "month": (1, 12),
    "day": (1, 31),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 59),
}
_EPOCH, _MICROSECOND, _DAY = datetime(1970, 1, 1), timedelta(microseconds=1), 86_400_000_000


def parse_dates(cells: list[str], layout: TableLayout) -> Dates:
    readings, reached = [], 0
    for reader in _readers(layout):
        moments: list[datetime] = []
        try:
            moments.extend(map(reader, cells))
            readings.append(moments)
        except (ValueError, OverflowError, re.error):
            reached = max(reached, len(moments))
        if readings and reader == datetime.fromisoformat:
            break
    if not readings:
        raise CellError(reached, _unreadable(cells[reached], reached, layout))
    for row, (one, other) in enumerate(zip(readings[0], readings[-1], strict=True)):
        if one != other:
            raise CellError(
                row,
                f"{shown(cells[row])} may be {one.day} {one:%B} or {other.day} {other:%B}, and no "
                "other row settles it. Set dayfirst = true or dayfirst = false.",
            )
    return _on_one_clock(readings[0])


def _readers(layout: TableLayout) -> list[_Reader]:
    if spelling := layout.date_format:
        return [lambda cell: datetime.strptime(cell, spelling)]
    orders = {None: [_DAY_FIRST, _MONTH_FIRST], True: [_DAY_FIRST], False: [_MONTH_FIRST]}
    return [datetime.fromisoformat, *map(_reader, [*orders[layout.dayfirst], *_OTHER_ORDERS])]


def _reader(order: str) -> _Reader:
    """Reads the parts of a date in this order, whatever stands between them, and any clock time."""

    @functools.lru_cache(maxsize=64)
    def day(text: str) -> datetime:
        parts = re.findall(r"[^\W\d]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
        if ":" in text or re.fullmatch(r"[-+]?\d*[.,]\d*", text):
            raise ValueError(text)
        return datetime.strptime(" ".join(p if p.isdigit() else p[:3] for p in parts), order)

    def read(cell: str) -> datetime:
        if not (clock := _CLOCK.search(cell, max(0, len(cell) - 40))):
            return day(cell)
        hour, minute, second = int(clock[1]), int(clock[2]), float(clock[3] or 0)
        if hour > (12 if clock[4] else 24):
            raise ValueError(cell)
        if clock[4]:
            hour = hour % 12 + 12 * (clock[4].upper() == "PM")
        moment = day(cell[: clock.start()]) + timedelta(0, 3600 * hour + 60 * minute + second)
        return moment.replace(tzinfo=UTC) if clock[5] else moment

    return read


def _unreadable(cell: str, row: int, layout: TableLayout) -> str:
    if layout.date_format:
        return f"{shown(cell)} does not fit date_format = {shown(layout.date_format)}."
    if row:
        return f"{shown(cell)} is not a real date, spelled like those above it. Correct it."
    if re.match(r"\d\d?[-/. ]\w+[-/. ]\d\d\b", cell):
        return f'{shown(cell)} has a year of two digits. Set date_format, such as "%d/%m/%y".'
    return f'{shown(cell)} is not a number or a known kind of date. Set date_format ("%d %m %Y").'


def _on_one_clock(moments: list[datetime]) -> Dates:
    """Times with a zone become UTC, unless all are midnight: those are calendar days."""
    zoned = [moment.tzinfo is not None for moment in moments]
    offsets = []
    if any(zoned):
        if not all(zoned):
            raise CellError(zoned.index(not zoned[0]), "only some of the times have a time zone.")
        offsets = [(moment.utcoffset() or timedelta()) // _MICROSECOND for moment in moments]
        moments = [moment.replace(tzinfo=None) for moment in moments]
    ticks = np.array([(moment - _EPOCH) // _MICROSECOND for moment in moments])
    if offsets and (ticks % _DAY).any():
        ticks -= offsets
    return in_seconds(ticks.astype("datetime64[us]"))


def in_seconds(dates: Dates) -> Dates:
    """`dates` as `datetime64[s]`, unless that would lose a fraction of a second."""
    seconds = dates.astype("datetime64[s]")
    return seconds if (seconds == dates).all() else dates


def numeric_times(values: Floats, name: str, layout: TableLayout) -> Floats | Dates:
    """Numbers stay numbers, unless they spell dates (20240131) or are declared to be dates."""
    if layout.date_format == "serial":
        _require((values > 60) & (values < 2_958_466), values, "a spreadsheet's day number")
        return np.datetime64("1899-12-30") + np.rint(values * 86_400).astype("timedelta64[s]")
    if layout.date_format == "number":
        return values
    if all(_COMPACT.fullmatch(f"{value:.15g}") for value in values):
        digits = [f"{value:.0f}" for value in values.tolist()]
        return parse_dates([f"{d[:8]}T{d[8:] or '00'}" for d in digits], layout)
    if re.search(r"(?<![a-z])dat(e|um)", name.lower()) and ((values > 1e4) & (values < 8e4)).all():
        raise CellError(
            0,
            f"{values[0]:g} looks like a spreadsheet's number for a day. If it is, set "
            'date_format = "serial"; if not, set date_format = "number".',
        )
    return values


def dates_from_parts(parts: Sequence[Floats]) -> Dates:
    """Dates from the year, the month and, as far as given, the day, hour, minute and second."""
    for values, (name, (low, high)) in zip(parts, _PARTS.items(), strict=False):
        valid = (values >= low) & (values <= high) & (values % 1 == 0)
        _require(valid, values, f"a whole {name} from {low} to {high}")
    firsts = [np.array(low) for low, _ in _PARTS.values()][len(parts) :]
    year, month, day, hour, minute, second = (part.astype(int) for part in (*parts, *firsts))
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months + (day - 1).astype("timedelta64[D]")
    _require(days.astype("datetime64[M]") == months, day, "a day of that month")
    return days + (3600 * hour + 60 * minute + second).astype("timedelta64[s]")


def _require(valid: NDArray[np.bool_], values: Floats, what: str) -> None:
    if not valid.all():
        raise CellError(valid.argmin(), f"{values[valid.argmin()]:g} is not {what}.")
