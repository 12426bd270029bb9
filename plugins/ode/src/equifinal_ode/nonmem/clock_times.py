"""NM-TRAN's day-time translation: dates and clock times as hours since a subject's first record."""

import datetime
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal import Floats, InputError
from equifinal_tables import Table

DATES = {"DATE": "mdy", "DAT1": "dmy", "DAT2": "ymd", "DAT3": "ydm"}
"""The order of the fields in each."""
_HOURS = re.compile(r"(\d+):([0-5]?\d)(?::([0-5]?\d(?:\.\d*)?))?")
_LAST_OF_THIS_CENTURY = 50


def date_column(table: Table) -> str | None:
    return next(filter(table.find, DATES), None)


def elapsed_hours(table: Table, subjects: NDArray[Any]) -> dict[str, Floats] | None:
    """TIME and II in hours, if the table has dates or clock times."""
    date = date_column(table)
    if not table.find("TIME"):
        return None
    clocked = [x for x in ("TIME", "II") if table.find(x) and ":" in "".join(table.text(x, True))]
    columns = {name: _parsed(table, name, _hours) for name in clocked}
    if date:
        hours = columns["TIME"] if "TIME" in columns else np.nan_to_num(table.numbers("TIME"))
        for row in np.flatnonzero((hours < 0) | (hours > 24))[:1].tolist():
            problem = f"beside {date}, TIME is the hour of the day. If it is not, rename {date}."
            raise InputError(problem, table.place(row, "TIME"))
        days = _parsed(table, date, lambda cell: _day(cell, DATES[date]))
        columns["TIME"] = _since_first(hours, subjects) + 24 * _since_first(days, subjects)
    elif "TIME" in columns:
        columns["TIME"] = _since_first(columns["TIME"], subjects)
    return columns or None


def _since_first(values: Floats, subjects: NDArray[Any]) -> Floats:
    _, firsts, which = np.unique(subjects.astype(str), return_index=True, return_inverse=True)
    return values - values[firsts][which]


def _parsed(table: Table, name: str, parse: Callable[[str], float]) -> Floats:
    values = np.empty(len(table))
    for row, cell in enumerate(table.text(name, gaps=True)):
        try:
            values[row] = parse(cell)
        except ValueError as error:
            raise InputError(f'"{cell}" {error}', table.place(row, name)) from None
    return values


def _hours(cell: str) -> float:
    if clock := _HOURS.fullmatch(cell):
        return sum(float(part or 0) / 60**power for power, part in enumerate(clock.groups()))
    if re.fullmatch(r"\d*\.?\d*", cell):
        return float(f"0{cell}")
    raise ValueError("is no time. Write hours, or hh:mm with the day in a column DATE.")


def _day(cell: str, order: str) -> float:
    """A lone number counts days. A year of four digits at the front begins an ISO date."""
    if re.fullmatch(r"-?\d+", cell):
        return int(cell)
    fields = re.split(r"[-/.]", re.sub(r"T00:00(:00[.0]*)?$", "", cell))
    order = "ymd" if len(fields[0]) == 4 and order[0] != "y" else order
    try:
        year, month, day = (int(dict(zip(order, fields, strict=True))[part]) for part in "ymd")
        year += 0 if year > 99 else 2000 if year <= _LAST_OF_THIS_CENTURY else 1900
        return datetime.date(year, month, day).toordinal()
    except ValueError:
        raise ValueError(
            "is no date for this column. DATE is month/day/year, DAT1 day/month/year, DAT2 "
            "year/month/day and DAT3 year/day/month."
        ) from None
