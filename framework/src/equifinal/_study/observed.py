"""Reading observations from wide or long tables, and finding the rows that they belong to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from .._contracts.arrays import Floats, Ints
from .._errors import InputError, did_you_mean
from .._tables.table import Table
from .data import ObservationTable
from .dataset import Cells
from .times import evenly_spaced, is_dated, spelled


@attrs.frozen(eq=False)
class Reading:
    """Some observations of one output, and the rows of their table that they stand in."""

    source: "Source"
    column: str
    lines: Ints
    values: Floats


@attrs.frozen(eq=False)
class Source:
    """A table, with the section that says what it holds."""

    section: ObservationTable
    table: Table

    def time_column(self) -> str | tuple[str, ...] | None:
        return self.table.time_column if self.section.time is None else self.section.time or None

    def times(self) -> NDArray[Any] | None:
        if self.section.start is not None:
            return evenly_spaced(self.section.start, self.section.step, len(self.table))
        column = self.time_column()
        return self.table.times(column) if column else None

    def outputs(self) -> dict[str, str]:
        """The outputs that it is declared to hold, each with its column or its name in the rows."""
        if self.section.names_from is None or self.section.observed:
            return dict(self.section.observed)
        return {name: name for name in self.table.text(self.section.names_from)}

    def readings(self, by_name: Sequence[str]) -> dict[str, Reading]:
        """`by_name` are the outputs to look for if the section names none."""
        table, section, readings = self.table, self.section, {}
        names = table.text(section.names_from) if section.names_from else None
        long = table.numbers(section.values_from) if section.values_from else None
        for output, name in (self.outputs() or {x: x for x in by_name if table.find(x)}).items():
            if names is not None and name not in names:
                advice = did_you_mean(name, sorted(set(names)))
                raise InputError(f'no row is named "{name}". {advice}', table.name)
            values = table.numbers(name) if long is None else np.where(names == name, long, np.nan)
            lines = np.flatnonzero(~np.isnan(values))
            readings[output] = Reading(self, section.values_from or name, lines, values[lines])
        return readings


class Rows:
    """The rows that the model simulates: those of `[data]`, and any that observations add."""

    def __init__(self, times: NDArray[Any], labels: Mapping[str, NDArray[Any]], grow: bool) -> None:
        self.times, self.labels, self._grow = times, dict(labels), grow

    def of(self, source: Source, label_columns: Mapping[str, str], lines: Ints) -> Ints:
        """The row for each line of another table; -1 for those that are not among `lines`."""
        times, table = source.times(), source.table
        if times is None or is_dated(times) != is_dated(self.times):
            sort = "dates" if is_dated(self.times) else "numbers"
            raise InputError(f'set "time" to a column of {sort}, as in [data].', table.name)
        labels = [
            table.text(name if table.find(name) else column)
            for name, column in label_columns.items()
        ]
        common = np.result_type(times, self.times)
        known = self._index(_keys(self.times.astype(common), list(self.labels.values())))
        keys, rows, added = (
            _keys(times.astype(common), labels),
            np.full(len(table), -1),
            list[int](),
        )
        for line in lines.tolist():
            if keys[line] not in known and not self._grow:
                raise InputError(
                    f"the model has no row at the time {spelled(times[line])}. Its rows run from "
                    f"{spelled(self.times[0])} to {spelled(self.times[-1])}.",
                    table.place(line),
                )
            if keys[line] not in known:
                known[keys[line]] = len(self.times) + len(added)
                added.append(line)
            rows[line] = known[keys[line]]
        self.times = np.concatenate([self.times, times[added]])
        for name, column in zip(self.labels, labels, strict=True):
            self.labels[name] = np.concatenate([self.labels[name], column[added]])
        return rows

    @staticmethod
    def _index(keys: list[tuple[Any, ...]]) -> dict[tuple[Any, ...], int]:
        return {key: row for row, key in reversed(list(enumerate(keys)))}


def _keys(times: NDArray[Any], labels: list[NDArray[Any]]) -> list[tuple[Any, ...]]:
    """To 12 digits, so that a time of 0.30000000000000004 is the one written as 0.3."""
    plain = times.view(np.int64).tolist() if is_dated(times) else [f"{t + 0:.12g}" for t in times]
    return list(zip(plain, *labels, strict=True))


def cells_of(
    readings: Sequence[tuple[Reading, Ints]],
    count: int,
    by_row: Mapping[str, Floats],
    row_place: Callable[[int], str],
) -> Cells:
    """Join one output's readings, each with its rows, and add a gap for each row with none.

    `by_row` holds the columns that measures read. A reading's own table comes before it.
    """
    seen = np.concatenate([np.empty(0, np.int64), *(rows for _, rows in readings)])
    bare = np.setdiff1d(np.arange(count), seen)
    rows = np.concatenate([seen, bare])
    values = np.concatenate([*(x.values for x, _ in readings), np.full(len(bare), np.nan)])
    columns = {}
    for name, column in by_row.items():
        own = [
            x.source.table.numbers(name)[x.lines] if x.source.table.find(name) else column[its]
            for x, its in readings
        ]
        columns[name] = np.concatenate([*own, column[bare]])
    order = np.argsort(rows, kind="stable")

    def place(cell: int) -> str:
        index = order[cell]
        for reading, _ in readings:
            if index < len(reading.lines):
                return reading.source.table.place(reading.lines[index], reading.column)
            index -= len(reading.lines)
        return row_place(bare[index])

    return Cells(rows[order], values[order], {x: c[order] for x, c in columns.items()}, place)
