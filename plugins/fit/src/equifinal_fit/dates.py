"""The dates of a table's rows, which make it a time series."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from equifinal import InputError, quoted
from equifinal_tables import Table

from .arrays import are_dates
from .columns import read_column, refuse

_SAMPLED_ROWS = 20
_REMEDY = "Name the times with --time or, if the rows are no time series, add --shuffle."


def date_columns(table: Table, ignored: Collection[str]) -> list[str]:
    """The columns that hold dates, in whatever format."""
    names = [x for x in table.column_keys if x not in ignored and table.column_keys.count(x) == 1]
    plain = _time_column(table)
    return [name for name in names if _holds_dates(table, name, plainly=name == plain)]


def dating_columns(table: Table, dates: list[str], ignored: Collection[str]) -> tuple[str, ...]:
    """What dates the rows: a column of dates, a date's parts, or years that never repeat."""
    plain = _time_column(table)
    if isinstance(plain, tuple) and not set(plain) & set(ignored):
        return plain
    if plain in dates:
        return (plain,)
    if len(dates) > 1:
        raise InputError(f"any of {quoted(dates)} may date the rows. {_REMEDY}", table.name)
    if dates:
        return (dates[0],)
    date, year = (_numbers(table, name, ignored) for name in ("date", "year"))
    if date is not None:
        return (str(date.name),)
    parts = [x for x in map(table.find, ("month", "quarter")) if x and x not in ignored]
    if year is not None and parts:
        return str(year.name), parts[0]
    return (str(year.name),) if year is not None and year.is_unique else ()


def time_index(table: Table, columns: tuple[str, ...]) -> pd.Index:
    """The times, or else the row numbers, which keep the gaps that dropped rows leave."""
    if not columns:
        return pd.RangeIndex(len(table), name="row")
    if len(columns) == 1:
        return pd.Index(read_column(table, columns[0], "date"))
    return pd.Index(_with_numbered_months(table, columns[1]).times(columns), name="time")


def dated_index(table: Table, columns: tuple[str, ...]) -> pd.Index | None:
    """As `time_index`, for columns that nobody named. Rows of one date, or none, are no series."""
    if not columns:
        return None
    try:
        times = time_index(table, columns)
    except InputError as error:
        problem = f"{error.problem} If the rows are no time series, add --shuffle."
        raise InputError(problem, error.place) from error
    if columns == (table.find("year"),) and times.dtype.kind == "f" and not np.any(times % 1):
        times = pd.Index((times.to_numpy(int) - 1970).astype("M8[Y]"), name=times.name)
    return times if times.nunique() > 1 else None


def _with_numbered_months(table: Table, name: str) -> Table:
    """The reader takes a date's month as a number, but a table may give its name or a quarter."""
    if name == table.find("quarter"):
        quarters = pd.Series(table.text(name)).str.extract(r"(?i)^q?([1-4])(?:[.,]0+)?$")[0]
        months, problem = 3 * quarters.astype(float) - 2, "a quarter must be 1 to 4, or Q1 to Q4."
    elif table.cell(0, name)[:1].isalpha():
        names = pd.Series(table.text(name)).str[:3]
        months = pd.to_datetime(names, format="%b", errors="coerce").dt.month.astype(float)
        problem = "write the months as numbers, or all as English names."
    else:
        return table
    refuse(table, name, months.isna().to_numpy(), problem)
    return table.with_columns({name: months.to_numpy()})


def _time_column(table: Table) -> str | tuple[str, ...] | None:
    with suppress(InputError):  # Candidates are told apart by what they hold.
        return table.time_column
    return None


def _holds_dates(table: Table, name: str, plainly: bool) -> bool:
    try:
        cells = [table.cell(x, name) for x in range(0, len(table), 1 + len(table) // _SAMPLED_ROWS)]
    except InputError:  # Letters of an unknown encoding are refused when the column is used.
        return False
    filled = [cell for cell in cells if any(map(str.isdecimal, cell))]
    if are_dates(filled) and 2 * len(filled) > len(cells):
        return True
    if plainly or (cells[0].isdecimal() and len(cells[0]) >= len("20240131")):
        with suppress(InputError):
            return table.times(name).dtype.kind == "M"
    return False


def _numbers(table: Table, name: str, ignored: Collection[str]) -> pd.Series | None:
    found = table.find(name)
    if found is None or found in ignored:
        return None
    column = table.frame([found])[found]
    return column if column.dtype.kind == "f" else None
