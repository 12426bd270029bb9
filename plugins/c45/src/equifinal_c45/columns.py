"""A tree's input columns: their cells as the numbers that it tests, and any unseen levels."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils.validation import check_array, validate_data

from equifinal import Floats, InputError, Ints, located
from equifinal_fit import (
    are_dates,
    as_numbers,
    check_frame,
    input_names,
    input_position,
    level_name,
    unmasked,
)

from .grading import edges_for, grades_of, gradings_by_column
from .options import Options

Cells: TypeAlias = Any  # one column: a NumPy array or a pandas Series

_INFERRED_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
Unseen: TypeAlias = dict[str, dict[str, int]]
"""By column, how many rows have each level, commonest first."""

MOST_NAMED = 5


def cells_by_column(estimator: Any, X: Any, *, reset: bool) -> dict[str, Cells]:
    """A table's columns by name. Fitting (`reset`) records the names, and later uses check them."""
    if isinstance(X, pd.DataFrame):
        check_frame(X)
        if not X.shape[1]:
            raise InputError("X has no columns.")
        floats = all(kind == np.float64 for kind in X.dtypes)  # A Series a column is slow.
        columns = list(X.to_numpy().T) if floats else [cells for _, cells in X.items()]
    else:
        columns = list(check_array(as_array(X), dtype=None, ensure_all_finite=False).T)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return dict(zip(input_names(estimator), columns, strict=True))


def as_array(cells: Any) -> Any:
    """Left to itself, NumPy would make text of a list's numbers and gaps."""
    return np.array(cells, object) if isinstance(cells, list | tuple) else unmasked(cells)


def saved_inputs(estimator: Any) -> list[str] | int:
    """Their names, or else their number."""
    return list(getattr(estimator, "feature_names_in_", ())) or estimator.n_features_in_


def is_categorical(cells: Cells) -> bool:
    return isinstance(getattr(cells, "dtype", None), pd.CategoricalDtype)


def holds_numbers(cells: Cells) -> bool:
    if cells.dtype.kind in "mMc":
        raise InputError(
            f"a tree cannot test values of type {cells.dtype}. Leave the column out, or turn it "
            "into numbers (such as the day of the year) or text (such as the season)."
        )
    if cells.dtype != object:
        return cells.dtype.kind in "iuf"
    return infer_dtype(pd.Series(cells).dropna()) in _INFERRED_NUMBERS


def as_levels(cells: Cells) -> tuple[list[str], Ints]:
    """The levels, declared or else sorted, and each cell's code among them (-1: missing)."""
    if cells.dtype == object and not holds_numbers(cells):
        cells = pd.Series(cells).map(level_name, na_action="ignore")
    found = pd.Categorical(cells)
    return list(map(level_name, found.categories)), found.codes.astype(np.int64)


@attrs.frozen
class Column:
    """Nominal if it has `levels`, graded if it has `edges`, and otherwise numeric."""

    name: str
    levels: Sequence[str] | None = None
    edges: Sequence[float] | None = None

    def encode(self, cells: Cells) -> Floats:
        """Numbers, grades or the codes of levels. NaN is a missing value, or an unseen level."""
        if self.levels is not None:
            return self.codes(*as_levels(cells))
        values = as_numbers(cells, finite=True)
        return values if self.edges is None else grades_of(values, self.edges)

    def codes(self, found: Sequence[str], places: Ints) -> Floats:
        """The codes of cells that are given as `places` among the levels `found`."""
        exact = {level: code for code, level in enumerate(self.levels or ())}
        counts = Counter(map(_folded, exact))
        loose = {_folded(x): code for x, code in exact.items() if counts[_folded(x)] == 1}
        codes = (exact.get(level, loose.get(_folded(level), np.nan)) for level in found)
        return np.array([*codes, np.nan])[places]


def level_counts(columns: Sequence[Column]) -> Ints:
    return np.array([len(column.levels or ()) for column in columns], np.int64)


def _folded(level: str) -> str:
    """Letter case makes no other level, unless the fit saw both: pandas reads TRUE as True."""
    return level.strip().casefold()


def encode(columns: Sequence[Column], table: Mapping[str, Cells]) -> Floats:
    """`(columns, rows)`."""
    values = np.empty((len(columns), len(table[columns[0].name])))
    for encoded, column in zip(values, columns, strict=True):
        with in_column(column.name):
            encoded[:] = column.encode(table[column.name])
    return values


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
                column, encoded[:] = Column(name, edges=edges), grades_of(encoded, edges)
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


def count_unseen(columns: Sequence[Column], table: Mapping[str, Cells], values: Floats) -> Unseen:
    """`values` is the encoded table, in which such a level is NaN."""
    unseen = {}
    for column, encoded in zip(columns, values, strict=True):
        if column.levels is not None and (gaps := np.isnan(encoded)).any():
            found, places = as_levels(table[column.name])
            counts = Counter(found[place] for place in places[gaps & (places >= 0)].tolist())
            if counts:
                unseen[column.name] = dict(counts.most_common())
    return unseen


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
