"""Reading a program's output table, and matching its rows to the study's by time."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal import Floats, InputError, Ints, ModelData
from equifinal_tables import Table

# Programs print times to a few digits: this share of the shortest step is still the same time.
_SAME_TIME = 0.01
_NONE = -1
_FREQUENCIES = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_BY_ROW = "To match by row, set time = []."
_RULE = re.compile(rb"^(?=[-=_ \t+|]+\r?$)[^\r\n]*[-=_]{4}[^\r\n]*", re.MULTILINE)


def plain_table(printed: bytes, widths: Sequence[int]) -> bytes:
    """Without ruled lines, and with blanks between the fields of each line that ends within the
    last of the `widths`. Lines keep their numbers, so an error points into the program's file."""
    if any(mark in printed and mark * 4 in printed for mark in (b"-", b"=", b"_")):  # Quicker.
        printed = _RULE.sub(b"", printed)
    if not widths:
        return printed
    edges, lines = [0, *accumulate(widths)], [line.rstrip() for line in printed.splitlines()]
    fields = list(map(slice, edges, edges[1:]))
    for number, line in enumerate(lines):
        if edges[-2] < len(line) <= edges[-1]:
            lines[number] = b" ".join(line[field] for field in fields)
    return b"\n".join([*lines, b""])


def series_in(
    table: Table,
    columns: Mapping[str, str],
    time: str | Sequence[str] | None,
    missing: Collection[object],
    data: ModelData,
) -> Floats:
    """`(rows, outputs)`. Rows before the program's first time, such as a warm-up, are NaN."""
    values = np.column_stack([table.numbers(column) for column in columns.values()])
    if named := table.time_column if time is None and data.timed else time:
        rows = _rows_at(*_comparable_times(table, named, data), values, data, table)
    elif len(table) == data.rows:
        if time is None:
            _check_in_order(table, columns.values(), data)
        rows = np.arange(data.rows)
    else:
        raise InputError(f"it has {len(table):,} rows, not {data.rows:,}.", table.name)
    series = values.take(rows, axis=0)
    for position, column in enumerate(columns.values()):
        _refuse_overflow(
            table, column, rows[np.isnan(series[:, position]) & (rows != _NONE)], missing
        )
    series[rows == _NONE] = np.nan
    return series


def _check_in_order(table: Table, outputs: Collection[str], data: ModelData) -> None:
    """Rows are matched by position only if nothing in the table says otherwise."""
    if not data.timed:
        times: Any = table.times(table.time_column) if table.time_column else np.empty(0)
        for row in np.flatnonzero(times[1:] < times[:-1])[:1] + 1:
            problem = "its times go back here, and the study has no times to match them with."
            raise InputError(f"{problem} {_BY_ROW}", table.place(int(row)))
        return
    for column in (x for x in table.column_keys if x not in map(table.find, outputs)):
        try:
            numbers = table.numbers(column)
        except InputError:
            continue
        if (numbers != data.times).any() and (np.sort(numbers) == np.sort(data.times)).all():
            problem = f'"{column}" holds the study\'s times in another order. Name it as `time`.'
            raise InputError(f"{problem} {_BY_ROW}", table.name)


def _rows_at(
    written: Floats, wanted: Floats, values: Floats, data: ModelData, table: Table
) -> Ints:
    """The table's row for each of the study's. If all times are the same, repeats keep order."""
    if np.array_equal(written, wanted):
        return np.arange(data.rows)
    times, firsts, groups = np.unique(written, return_index=True, return_inverse=True)
    steps = np.concatenate([np.diff(times), np.diff(np.unique(wanted))])
    tolerance = _SAME_TIME * (steps.min() if len(steps) else 1e-6)
    if len(written) == data.rows and (np.abs(written - wanted) <= tolerance).all():
        return np.arange(data.rows)
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, wanted)
    missed = np.abs(times[nearest] - wanted) > tolerance
    for row in np.flatnonzero(missed & ((wanted > times[0]) | missed.all()))[:1]:
        time = data.times[row] if data.dates is None else data.dates[row]
        raise InputError(f"it has no row for the time {time}.", table.name)
    if len(times) < len(written):
        differs = ~np.isclose(values, values[firsts[groups]], 0, 0, equal_nan=True).all(axis=1)
        for row in np.flatnonzero(differs & np.isin(groups, nearest[~missed]))[:1]:
            problem = "this time is above too, with other values. Write one row for each time."
            raise InputError(problem, table.place(int(row)))
    return np.where(missed, _NONE, firsts[nearest])


def _refuse_overflow(table: Table, column: str, gaps: Ints, missing: Collection[object]) -> None:
    """In a program's output, asterisks are no gap: Fortran fills a field that is too narrow."""
    for row in gaps.tolist():
        if (cell := table.cell(row, column)).startswith("*") and cell not in missing:
            problem = "the number did not fit its field, which has asterisks. Widen the format."
            raise InputError(problem, table.place(row, column))


def _comparable_times(
    table: Table, column: str | Sequence[str], data: ModelData
) -> tuple[Floats, Floats]:
    """The table's times and the study's, as numbers."""
    times = table.written_times(column)
    written, wanted = times.values, data.dates
    if (written.dtype.kind == "M") != (wanted is not None):
        sort = "numbers" if wanted is None else "dates"
        raise InputError(f"its times must be {sort}, as the study's are. {_BY_ROW}", table.name)
    if wanted is None:
        return written, data.times
    if times.utc_offsets is not None and data.utc_offsets is not None:
        written, wanted = times.instants, wanted - data.utc_offsets.astype("m8[s]")
    elif times.utc_offsets is not None and not times.daily:
        problem = "its times have a zone, and the study's have none. Give [data] a `timezone`."
        raise InputError(problem, table.name)
    elif (
        data.utc_offsets is not None and data.utc_offsets.any() and not (data.inputs or times.daily)
    ):
        problem = "the study's times have a zone, and these have none. Write each with its offset."
        raise InputError(f"{problem} {_BY_ROW}", table.name)
    if data.interval and not np.array_equal(written, wanted):
        _refuse_shorter_rows(times.values, data.dates, data.interval, table)
    day = np.timedelta64(1, "D")
    return (written - wanted[0]) / day, (wanted - wanted[0]) / day


def _refuse_shorter_rows(written: NDArray[Any], starts: Any, interval: str, table: Table) -> None:
    """The first hour of a day, or the first day of a month, does not stand for all of it."""
    others = np.setdiff1d(written, starts)
    if not len(others):
        return
    import pandas as pd

    frequency = _FREQUENCIES.get(interval, interval)
    ours, theirs = (pd.DatetimeIndex(x).to_period(frequency) for x in (starts, others))
    for time in others[theirs.isin(ours)][:1]:
        raise InputError(
            f"each of the study's rows is a whole {interval}, and it has a row within one, at "
            f"{time}. Give [data] the program's rows, and put the observations in [[observations]] "
            'with `aggregate`; or, to take the value at each start, set interval = "instant".',
            table.name,
        )
