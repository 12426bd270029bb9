"""What a learner is given in Python, as numbers or levels. Learners share these checks."""

import numbers
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from equifinal import Bools, Floats, InputError, did_you_mean, located, shown
from equifinal_tables import check_aligned as check_aligned

_MONTH = r"(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = rf"""(?xi) ([a-z]{{3,9}},?\ )? (  # after any day of the week
    \d{{4}} [-/.年] \d\d? [-/.月] \d\d? 日?
    | \d\d? (st|nd|rd|th)? [-/.\ ]+ (\d\d? | [^\W\d]{{3,9}}) [-/.,\ ]+ \d\d(\d\d)?
    | [^\W\d]{{3,9}} \.?\ \d\d? (st|nd|rd|th)? ,?\ \d{{4}}
    | \d\d? {_MONTH} \d\d(\d\d)? | \d{{4}} [-/\ ] {_MONTH} ([-/\ ]\d\d?)? | \d{{8}} (?=T\d)
  ) ([T\ ,:].*)?
  | [12]\d{{3}} ([-/M] (0?\d | 1[0-2]) | [-\ ]? Q[1-4] | -? W\d\d (-?\d)?)  # no day
  | (\d\d? [-/] | Q[1-4] [-/\ ]) [12]\d{{3}} | {_MONTH} [-/\ ] \d\d(\d\d)?"""


def unmasked(cells: Any) -> Any:
    """A masked array with gaps for its masked values, which NumPy's conversions would restore."""
    if not np.ma.isMaskedArray(cells):
        return cells
    return np.ma.filled(cells.astype(float if cells.dtype.kind == "f" else object), np.nan)


def as_numbers(cells: Any, finite: bool = False) -> Floats:
    """An array or a Series as floats, with NaN where a value is missing."""
    if cells.dtype.kind in "biuf" and isinstance(cells.dtype, np.dtype):
        values = np.asarray(cells, np.float64)
    else:
        given = pd.Series(cells).astype(object)
        real = given if cells.dtype.kind not in "mMc" else given.where(given.isna(), "")
        values = pd.to_numeric(real, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        _refuse_first(np.isnan(values) & given.notna().to_numpy(), given, "is not a number")
    if finite:
        _refuse_first(np.isinf(values), values, "is not finite")
    return values


def _refuse_first(wrong: Bools, cells: Any, problem: str) -> None:
    if wrong.any():
        raise InputError(
            f'"{np.asarray(cells)[wrong.argmax()]}" in row {wrong.argmax() + 1:,} {problem}. '
            "Correct it, or leave the cell empty (NaN) if the value is missing."
        )


def as_weights(given: Any, rows: int, most: float = 1e308, missing: bool = False) -> Floats:
    """One weight a row, from 0 to `most`, or NaN if they may be `missing`. A number serves all."""
    cells = given if isinstance(given, pd.Series) else np.asarray(unmasked(given))
    with located("sample_weight"):
        if cells.shape not in ((), (rows,)):
            raise InputError(f"X has {rows:,} rows, but this has the shape {cells.shape}.")
        weights = as_numbers(cells if cells.ndim else np.full(rows, cells))
    wrong = (weights < 0) | (weights > most) | (np.isnan(weights) & (not missing))
    for row in np.flatnonzero(wrong)[:1]:
        problem = f"a weight must be from 0 to {most:g}, not {weights[row]:g}."
        raise InputError(problem, f"sample_weight, row {row + 1:,}")
    return weights


def check_frame(frame: pd.DataFrame) -> None:
    """Refuses a table that has no rows, or two columns of one name."""
    if not len(frame):
        raise InputError("X has no rows.")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f'two columns are named "{twice}". Rename one.')


def check_level(level: float) -> None:
    """Refuses an interval's level unless it lies strictly between 0 and 1."""
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise InputError(f'"level" must lie between 0 and 1, as 0.95 does, not {shown(level)}.')


def input_names(learner: Any) -> list[str]:
    """The names of a fitted learner. An array's columns are x0, x1, ..."""
    numbered = (f"x{position}" for position in range(learner.n_features_in_))
    return list(getattr(learner, "feature_names_in_", numbered))


def set_inputs(learner: Any, inputs: Sequence[str] | int) -> None:
    """Give a learner the names of its inputs, or else their number, as scikit-learn keeps them."""
    vars(learner).pop("feature_names_in_", None)
    learner.n_features_in_ = inputs if isinstance(inputs, int) else len(inputs)
    if not isinstance(inputs, int):
        learner.feature_names_in_ = np.array(inputs, object)


def input_position(column: str | int, names: Sequence[str]) -> int:
    """The position of a column that an option gives by its name, or by its position from 0."""
    if isinstance(column, int):
        if not 0 <= column < len(names):
            raise InputError(f"positions run from 0 to {len(names) - 1}, not {column}.")
        return column
    if column not in names:
        raise InputError(f'no input is named "{column}". {did_you_mean(column, names)}')
    return names.index(column)


def level_name(value: Any) -> str:
    """Levels match by name, so 3 is the same level whether a reader made it 3, 3.0 or "3"."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value)


def are_dates(cells: Iterable[str]) -> bool:
    """Whether the first cell with a digit looks like a date, even one that needs `date_format`."""
    first = next((cell for cell in cells if any(map(str.isdecimal, cell))), "")
    return bool(re.fullmatch(_DATE, first))
