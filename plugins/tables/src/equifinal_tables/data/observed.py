"""Reading observations from wide or long tables, and joining them into cells."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import CENSORED, Cells, Floats, Gathering, InputError, Ints, did_you_mean

from .sources import Source


@attrs.frozen(eq=False)
class Reading:
    """Some observations of one output, and the rows of their table that they stand in."""

    source: Source
    column: str
    lines: Ints
    values: Floats

    def beside(self, name: str) -> NDArray[Any]:
        """What a measure reads of each: a column of their table, or how they are censored."""
        source = self.source
        cells = source.censored(self.column) if name == CENSORED else source.measured(name)
        return cells[self.lines]


def _row_names(source: Source, column: str) -> NDArray[Any]:
    return (source.meaning.names or source.table.text)(column)


def declared_outputs(source: Source) -> dict[str, str]:
    """The outputs that a table is said to hold, each with its column or its name in the rows."""
    section = source.section
    if section.names_from is None or section.observed:
        return dict(section.observed)
    return {name: name for name in _row_names(source, section.names_from)}


def readings_of(
    source: Source, by_name: Sequence[str], axes: Mapping[str, Mapping[str, Sequence[Any]]]
) -> dict[str, Reading]:
    """`by_name` are the outputs to look for if the section names none. `axes` are the model's."""
    section, errors, found = source.section, Gathering(), {}
    names = _row_names(source, section.names_from) if section.names_from else None
    long = source.measured(section.values_from) if section.values_from else None
    present = (x for x in by_name if all(map(source.find, (x, *axes.get(x, ())))))
    wanted = declared_outputs(source) or {name: name for name in present}
    for output, name in wanted.items():
        with errors.check():
            if names is not None and name not in names:
                advice = did_you_mean(name, sorted(set(names)))
                raise InputError(f'no row is named "{name}". {advice}', source.table.name)
            found[output] = (
                source.measured(name) if long is None else np.where(names == name, long, np.nan)
            )
    errors.settle()
    readings = {}
    for output, values in source.meaning.observations(found).items():
        lines, column = np.flatnonzero(~np.isnan(values)), section.values_from or wanted[output]
        _check_filled(source, column, lines)
        for element, its in _by_element(source, output, lines, axes.get(output, {})).items():
            readings[element] = Reading(source, column, its, values[its])
    return readings


def _by_element(
    source: Source, output: str, lines: Ints, axes: Mapping[str, Sequence[Any]]
) -> dict[str, Ints]:
    """A column for each axis says which element of the output a line observes."""
    if not axes:
        return {output: lines}
    columns, found = [source.table.text(axis, gaps=True).copy() for axis in axes], defaultdict(list)
    for (axis, labels), column in zip(axes.items(), columns, strict=True):
        known = dict.fromkeys(map(str, labels))
        if not any(isinstance(label, str) for label in labels):  # So that 2.0 and 2,0 find 2.
            names = {label: str(label) for label in labels}
            column[:] = list(map(names.get, source.table.numbers(axis).tolist(), column))
        for line in (line for line in lines.tolist() if column[line] not in known):
            advice = did_you_mean(column[line], known)
            problem = f'"{output}" has no {axis} "{column[line]}". {advice}'
            raise InputError(problem, source.table.place(line, axis))
    for line in lines.tolist():
        found[f"{output}[{','.join(column[line] for column in columns)}]"].append(line)
    return {element: np.array(its) for element, its in found.items()}


def _check_filled(source: Source, column: str, lines: Ints) -> None:
    """A formula does not say which of its columns is the measurement, and which a flag."""
    for name in sorted(source.made_from(column) & source.meaning.filled.keys()):
        for line in lines[source.meaning.filled[name][lines]][:1].tolist():
            raise InputError(
                f'this cell is empty, and an observation of "{column}" would be made from it. '
                "Write its value, or NA if the sample is missing.",
                source.table.place(line, name),
            )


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
            x.beside(name) if name == CENSORED or x.source.find(name) else column[its]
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
