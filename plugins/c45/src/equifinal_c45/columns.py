"""A tree's input columns: their cells as the numbers that it tests, and any unseen levels."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from equifinal import Floats, InputError, Ints, located
from equifinal_fit import are_dates, as_numbers, input_position

from .cells import Cells, as_levels, holds_numbers, is_categorical, level_codes
from .grading import edges_for, grades_of, gradings_by_column
from .options import Options

Unseen: TypeAlias = dict[str, dict[str, int]]
"""By column, how many rows have each level, commonest first."""

MOST_NAMED = 5


@attrs.frozen
class Column:
    """Graded if it has `edges`. With `levels` it has a branch for each, and is otherwise cut."""

    name: str
    levels: Sequence[str] | None = None
    edges: Sequence[float] | None = None

    def codes(self, found: Sequence[str], places: Ints) -> Floats:
        """The codes of cells that are given as `places` among the levels `found`."""
        return np.append(level_codes(self.levels or (), found), np.nan)[places]

    def graded(self, numbers: Floats) -> Floats:
        """Grades count from 1, and the codes of levels from 0."""
        return numbers if self.edges is None else grades_of(numbers, self.edges) - bool(self.levels)


def level_counts(columns: Sequence[Column]) -> Ints:
    return np.array([len(column.levels or ()) for column in columns], np.int64)


def encode(columns: Sequence[Column], table: Mapping[str, Cells]) -> tuple[Floats, Unseen]:
    """Numbers, grades or the codes of levels, as `(columns, rows)`. An unseen level is NaN."""
    values, unseen = np.empty((len(columns), len(table[columns[0].name]))), {}
    for encoded, column in zip(values, columns, strict=True):
        with in_column(column.name):
            if column.levels is None or column.edges is not None:
                encoded[:] = column.graded(as_numbers(table[column.name], finite=True))
                continue
            found, places = as_levels(table[column.name])
        encoded[:] = column.codes(found, places)
        if counts := Counter(found[x] for x in places[np.isnan(encoded) & (places >= 0)].tolist()):
            unseen[column.name] = dict(counts.most_common())
    return values, unseen


def learn_columns(
    table: Mapping[str, Cells], used: Any, weights: Floats, labels: Any, options: Options
) -> tuple[tuple[Column, ...], Floats]:
    """The columns that the `used` rows show, and those rows' encoded values."""
    names = list(table)
    with located("nominal"):
        declared = {names[input_position(key, names)] for key in options.nominal or ()}
    numeric = [name for name in numeric_columns(table) if name not in declared]
    gradings = gradings_by_column(options.grades, names, numeric)
    columns, values, is_numeric = [], np.empty((len(names), len(weights))), set(numeric)
    for encoded, (name, cells) in zip(values, table.items(), strict=True):
        with in_column(name):
            if name in is_numeric:
                column, encoded[:] = Column(name), as_numbers(cells, finite=True)[used]
            else:
                column, encoded[:] = _nominal(name, cells, used, name in declared)
            if name in gradings:
                edges = edges_for(gradings[name], encoded, weights, labels)
                grades = tuple(str(grade + 1) for grade in range(len(edges) + 1))
                column = Column(name, grades if options.grade_splits == "multiway" else None, edges)
                encoded[:] = column.graded(encoded)
        columns.append(column)
    return tuple(columns), values


def numeric_columns(table: Mapping[str, Cells]) -> list[str]:
    numeric = []
    for name, cells in table.items():
        with in_column(name):
            if holds_numbers(cells):
                numeric.append(name)
    return numeric


def in_column(name: str) -> Any:
    return located(f'column "{name}"')


def _nominal(name: str, cells: Cells, used: Any, declared: bool) -> tuple[Column, Floats]:
    found, places = as_levels(cells)
    places, levels = places[used], found
    if not is_categorical(cells):
        levels = [found[place] for place in np.flatnonzero(np.bincount(places + 1)[1:])]
        if not declared:
            _refuse_misread(levels)
    column = Column(name, tuple(dict.fromkeys(levels)))
    return column, column.codes(found, places)


def _refuse_misread(levels: Sequence[str]) -> None:
    """Dates, and measurements with a "?" among them, come from a reader as text."""
    if are_dates(levels):
        raise InputError(
            f'this holds dates such as "{levels[0]}", and no new date would have a branch. Turn '
            'them into numbers or seasons or, if they are labels, name the column in "nominal".'
        )
    if len(levels) <= 20:
        return
    words = np.flatnonzero(pd.to_numeric(pd.Series(levels), errors="coerce").isna())
    if 1 <= len(words) <= 3:
        raise InputError(
            f'this holds numbers, but also the text "{levels[words[0]]}". If that marks a missing '
            'value, read it as one (NaN). If the numbers are codes, name the column in "nominal".'
        )


class UnseenLevelWarning(UserWarning):
    """A new row has a level that training did not see, and that so counts as missing."""


def warn_of(unseen: Unseen) -> None:
    if unseen:
        parts = [f'in "{name}", {_listed(counts)}' for name, counts in unseen.items()]
        more = [f"and in {len(parts) - MOST_NAMED:,} more columns"] * (len(parts) > MOST_NAMED)
        listed = "; ".join(parts[:MOST_NAMED] + more)
        message = f"Levels that training did not see count as missing: {listed}."
        warnings.warn(message, UnseenLevelWarning, stacklevel=1)


def _listed(counts: dict[str, int]) -> str:
    levels = list(counts)
    named = [f'"{level[:40]}" ({_rows(counts[level])})' for level in levels[:MOST_NAMED]]
    if others := levels[MOST_NAMED:]:
        named.append(f"and {len(others):,} more ({_rows(sum(map(counts.__getitem__, others)))})")
    return ", ".join(named)


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
