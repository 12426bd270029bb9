"""Reading a program's output table, and matching its rows to the study's by time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal import Floats, InputError, Ints, ModelData, Table

# Programs print times to a few digits: this share of the shortest step is still the same time.
_SAME_TIME = 0.01


def series_in(
    table: Table, columns: Mapping[str, str], time: str | Sequence[str] | None, data: ModelData
) -> Floats:
    """`(rows, outputs)`. Rows before the program's first time, such as a warm-up, are NaN."""
    values = np.column_stack([table.numbers(column) for column in columns.values()])
    if time is None and data.timed:
        time = table.time_column
    if not time:
        if len(table) != data.rows:
            raise InputError(f"it has {len(table):,} rows, not {data.rows:,}.", table.name)
        return values
    written = _as_numbers(table.times(time), data, table)
    rows = _nearest(written, data.times)
    steps = np.diff(np.unique(written))
    missed = np.abs(written[rows] - data.times) > _SAME_TIME * (steps.min() if len(steps) else 1e-6)
    for row in np.flatnonzero(missed & ((data.times > written.min()) | missed.all()))[:1]:
        wanted = data.times[row] if data.dates is None else data.dates[row]
        raise InputError(f"it has no row for the time {wanted}.", table.name)
    return np.where(missed[:, None], np.nan, values[rows])


def _as_numbers(times: NDArray[Any], data: ModelData, table: Table) -> Floats:
    if (times.dtype.kind == "M") != (data.dates is not None):
        wanted = "numbers" if data.dates is None else "dates"
        problem = f"its times must be {wanted}, as the study's are. To match by row, set time = []."
        raise InputError(problem, table.name)
    if data.dates is None:
        return times
    return (times - data.dates[0]) / np.timedelta64(1, "D") + data.times[0]


def _nearest(written: Floats, wanted: Floats) -> Ints:
    order = np.argsort(written, kind="stable")
    midpoints = (written[order][1:] + written[order][:-1]) / 2
    return order[np.searchsorted(midpoints, wanted)]
