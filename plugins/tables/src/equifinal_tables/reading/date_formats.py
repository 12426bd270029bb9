"""Text as dates: NumPy reads ISO 8601, and pandas the other formats of a day."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np

from equifinal import Ints, shown

from .cells import CellError, is_gap
from .dates import MISSING, Times, in_seconds
from .layout import TableLayout
from .texts import Texts

_ISO = re.compile(r"\x000000-00(?P<day>-00(?P<clock>[T ]00(:00(:00(\.0{1,6})?)?)?)?)?")
_AS_ZEROS = str.maketrans("123456789", "0" * 9)
#: The formats of a day, once it is `_normalised`.
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%G w %V %u")
_MONTHS = ("%Y %m", "%m %Y", "%b %Y", "%Y %b")
#: What ends a cell's day: its clock time, which needs no colon after an ISO date, or the next cell.
_AFTER_DAY = re.compile(
    r"(?=[Tt_ \0])(?:.(?<!\0)(?:(?=\d\d?:\d\d)|(?<=\d{4}-\d\d-\d\d.)|(?<=\d{8}.))([^\0]*))?\0"
)
_CLOCK = re.compile(
    r"\s*(?P<hour>[01]?\d|2[0-4])(?::?(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d(?:[.,]\d+)?))?)?"
    r"\s?(?P<half>[ap]m)?\s?(?P<zone>z|(?:utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]\d|2[0-3]):?(?P<minutes>[0-5]\d)?)?)",
    re.IGNORECASE | re.ASCII,
)
#: The directives of strptime that name each interval, from the shortest. A clock time names none.
_DIRECTIVES = {None: "HIMSfXc", "day": "djuwaAx", "month": "mbB", "year": "Yy"}


def parse_dates(cells: Texts, layout: TableLayout) -> Times:
    """One format must fit the whole column, and only one."""
    if layout.date_format:
        return _by_format(cells, layout.date_format)
    if plain := _iso(cells):
        return plain
    parts = _AFTER_DAY.split(f"{cells.joined[1:]}\0")
    (days, day_of), (clocks, clock_of) = _distinct(parts[:-1:2]), _distinct(parts[1::2])
    seconds, offsets = np.array(list(map(_clock_time, clocks)))[clock_of].T
    readings = [(x.values[day_of], x.interval) for x in _readings(days, layout.dayfirst)]
    faults = [np.isnat(dates) | np.isnan(seconds) for dates, _ in readings]
    possible = [x for x, faulty in zip(readings, faults, strict=True) if not faulty.any()]
    if not possible:
        row = max((int(faulty.argmax()) for faulty in faults), default=0)
        raise CellError(row, _unreadable(cells[row], row))
    (dates, interval), (other, _) = possible[0], possible[-1]
    for row in np.flatnonzero(dates != other)[:1].tolist():
        either = " or ".join(f"{x.day} {x:%B}" for x in (dates[row].item(), other[row].item()))
        problem = f"{shown(cells[row])} may be {either}, and no other row settles it."
        raise CellError(row, f"{problem} Set dayfirst = true or dayfirst = false.")
    if (mixed := np.isnan(offsets) != np.isnan(offsets[0])).any():
        raise CellError(mixed.argmax(), "only some of the times have a time zone.")
    dates = in_seconds(dates + np.rint(seconds * 1e6).astype("m8[us]"))
    zones = None if np.isnan(offsets[0]) else offsets.astype(np.int64)
    return Times(dates, zones, None if any(clocks) else interval)


def _iso(cells: Texts) -> Times | None:
    """If all are real dates in one form of ISO 8601, with no zone."""
    form = f"\0{cells[0]}".translate(_AS_ZEROS)
    if (iso := _ISO.fullmatch(form)) and cells.joined.translate(_AS_ZEROS) == form * len(cells):
        with contextlib.suppress(ValueError):
            interval = None if iso["clock"] else "day" if iso["day"] else "month"
            # From lists, since NumPy 2.4 crashes on an unreal date in a long array of bytes.
            dates = [np.array(block.split("\0")[1:], "M8[us]") for block in cells.blocks()]
            return Times(in_seconds(np.concatenate(dates)), None, interval)
    return None


def _distinct(texts: list[str]) -> tuple[list[str], Ints]:
    """The different ones, and which of them each is."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, texts), np.int64)


def _readings(days: list[str], dayfirst: bool | None) -> Iterator[Times]:
    """The days in each format that fits the first, with NaT for those that it does not fit."""
    if iso := _iso(Texts.of(days)):
        yield iso
        return
    import pandas as pd

    texts, weekly = list(map(_normalised, days)), re.search(r"(?i)w\W?\d\d?$", days[0])
    ruled_out = {None: None, True: "%m %d %Y", False: "%d %m %Y"}[dayfirst]
    for form in (*_DAYS, *_MONTHS):
        if form != ruled_out and pd.to_datetime(texts[:1], format=form, errors="coerce").notna()[0]:
            dates = pd.to_datetime(texts, format=form, errors="coerce").to_numpy("M8[s]")
            yield Times(dates, None, "week" if weekly else "day" if form in _DAYS else "month")


def _normalised(day: str) -> str:
    """Its numbers, and three letters of each word: `jan 31 2024` for `January 31st, 2024`."""
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)\b", r"\1 \2 \3", day.lower())
    words = re.findall(r"([0-9]+)(?:(?:st|nd|rd|th)\b)?|([a-z]{1,3})[^\W\d]*|([^\W_]|:)", day)
    text = " ".join(number or word or "?" for number, word, _ in words)
    text += " 1" * bool(re.search(r"w \d+$", text))  # A week starts on its first day.
    return text if len(words) > 1 else "?"  # pandas reads "now" in any format.


def _clock_time(clock: str | None) -> tuple[float, float]:
    """Seconds since midnight, or NaN if it is no time; and seconds ahead of UTC, or NaN."""
    if not (parts := _CLOCK.fullmatch(" ".join((clock or "0").split()))):
        return np.nan, np.nan
    hour = float(parts["hour"])
    if half := parts["half"]:
        hour = hour % 12 + 12 * (half.lower() == "pm") if hour <= 12 else np.nan
    second = float((parts["second"] or "0").replace(",", "."))
    offset = 3600 * int(parts["hours"] or 0) + 60 * int(parts["minutes"] or 0)
    ahead = np.nan if not parts["zone"] else -offset if parts["sign"] == "-" else offset
    return 3600 * hour + 60 * int(parts["minute"] or 0) + second, ahead


def _by_format(cells: Texts, form: str) -> Times:
    moments = []
    for row, cell in enumerate(cells.strings):
        try:
            moments.append(datetime.strptime(cell, form))
        except (ValueError, OverflowError, re.error):
            problem = f"{shown(cell)} does not fit date_format = {shown(form)}."
            raise CellError(row, MISSING.format("time") if is_gap(cell) else problem) from None
    dates = in_seconds(np.array([moment.replace(tzinfo=None) for moment in moments], "M8[us]"))
    if moments[0].tzinfo:
        offsets = [(moment.utcoffset() or timedelta()).total_seconds() for moment in moments]
        return Times(dates, np.array(offsets, dtype=np.int64))
    used = set(re.findall("%(.)", form))
    return Times(dates, None, next((x for x, its in _DIRECTIVES.items() if used & set(its)), None))


def _unreadable(cell: str, row: int) -> str:
    if is_gap(cell):
        return MISSING.format("time")
    if row:
        return f"{shown(cell)} is not a real date, written like those above it. Correct it."
    if re.fullmatch(r"\d+(:\d\d){1,2}", cell):
        return f"{shown(cell)} is a clock time with no date. Name a date with it, or write hours."
    if parts := re.match(r"\d\d?([-/. ])(\w+)([-/. ])\d\d\b", cell):
        clock = ["", " %H:%M", " %H:%M:%S"][min(cell.count(":"), 2)]
        orders = [("%d", "%m"), ("%m", "%d")] if parts[2].isdigit() else [("%d", "%b")]
        forms = " or ".join(f'"{a}{parts[1]}{b}{parts[3]}%y{clock}"' for a, b in orders)
        return f"{shown(cell)} has a year of two digits. Set date_format, such as {forms}."
    return f'{shown(cell)} is not a number or a known kind of date. Set date_format ("%d %m %Y").'
