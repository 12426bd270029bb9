"""The user's table as arrays with a row a column, or an error that names the cell at fault."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from equifinal import Floats, InputError, Ints, did_you_mean
from equifinal_fit import as_weights, input_names, level_name

Levels = dict[int, list[str]]
"""The levels of a category, by its position among the inputs."""

MOST_INPUTS, MOST_OUTPUTS, MOST_LEVELS = 50, 100, 50
_LARGEST = 1e100


def inputs_of_table(learner: BaseEstimator, X: Any, levels: Levels) -> Floats:
    if levels and isinstance(X, pd.DataFrame):  # Its columns, before one is read as the category.
        validate_data(learner, X, reset=False, skip_check_array=True)
    X = _coded(X, levels)
    checked = validate_data(learner, X, dtype=np.float64, reset=False, ensure_all_finite=False)
    return _finite(checked, input_names(learner))


def levels_of(X: Any, sample_weight: Any) -> Levels:
    """A category is a column that pandas calls one, or of text in which no cell is a number."""
    found: Levels = {}
    for index, (name, column) in enumerate(X.items() if isinstance(X, pd.DataFrame) else ()):
        is_text = column.dtype.kind == "O" and pd.to_numeric(column, errors="coerce").isna().all()
        if isinstance(column.dtype, pd.CategoricalDtype) or is_text:
            present = pd.Categorical(column[row_weights(sample_weight, len(column)) > 0])
            found[index] = list(map(level_name, present.remove_unused_categories().categories))
            if len(found) > 1 or len(found[index]) > MOST_LEVELS:
                problem = f"a formula can have one category, of at most {MOST_LEVELS} levels."
                raise InputError(f"{problem} Leave this out, or merge.", f'column "{name}"')
    return found


def training_table(
    learner: BaseEstimator, X: Any, y: Any, levels: Levels, reset: bool = True
) -> tuple[Floats, Floats]:
    X = _coded(X, levels, strict=not reset)
    _require_numbers(y)
    lenient = {"dtype": np.float64, "ensure_all_finite": False}
    separately = (lenient, lenient | {"ensure_2d": False})
    inputs, outputs = validate_data(learner, X, y, reset=reset, validate_separately=separately)
    if len(inputs) != len(outputs):
        raise InputError(f"X has {len(inputs):,} rows, but y has {len(outputs):,}.")
    outputs = outputs.reshape(len(outputs), -1)
    for table, most, kind in ((inputs, MOST_INPUTS, "inputs"), (outputs, MOST_OUTPUTS, "outputs")):
        if table.shape[1] > most:
            count = table.shape[1]
            raise InputError(f"there can be at most {most} {kind}, not {count:,}. Choose some.")
    names = output_names(y, outputs.shape[1])
    return _finite(inputs, input_names(learner)), _finite(outputs, names)


def row_weights(sample_weight: Any, rows: int, otherwise: float = 1.0) -> Floats:
    """A single number serves every row."""
    weights = as_weights(otherwise if sample_weight is None else sample_weight, rows, _LARGEST)
    for row in np.flatnonzero((weights > 0) & (weights < 1 / _LARGEST))[:1]:
        problem = f"a weight must be 0, or at least {1 / _LARGEST:g}, not {weights[row]:g}."
        raise InputError(problem, f"sample_weight, row {row + 1:,}")
    return weights


def weighted_rows(
    x: Floats, outputs: Floats, sample_weight: Any
) -> tuple[Floats, Floats, Floats, Ints]:
    """The inputs, outputs, weights and positions of the rows whose weight is not zero."""
    weights = row_weights(sample_weight, x.shape[1])
    if not weights.any():
        raise InputError("every row has a weight of zero, so there is nothing to fit.")
    if len(rows := np.flatnonzero(weights)) == 1:
        raise InputError("every formula can fit 1 sample. Give it more rows.")
    return x.take(rows, axis=1), outputs.take(rows, axis=1), weights[rows], rows


def output_names(y: Any, count: int) -> list[str]:
    if isinstance(y, pd.Series) and y.name is not None:
        return [str(y.name)]
    names = list(getattr(y, "columns", ()))
    if count == 1 and not isinstance(y, pd.DataFrame):
        return ["y"]
    named = len(names) == count and all(isinstance(name, str) for name in names)
    return names if named else [f"y{index}" for index in range(count)]


def _coded(X: Any, levels: Levels, strict: bool = True) -> Any:
    """With a category's levels as numbers from 0. Unless `strict`, an unknown one has no weight."""
    for index, names in levels.items():
        X = pd.DataFrame(X).copy()
        if index < X.shape[1]:  # else its shape is refused
            cells = X.iloc[:, index].astype(object).map(level_name, na_action="ignore")
            codes = pd.Index(names).get_indexer(pd.Index(cells))
            for cell in cells[(codes < 0) & cells.notna() & strict][:1]:
                problem = f'the level "{cell[:40]}" was not fitted, so it has no constants.'
                raise InputError(f"{problem} {did_you_mean(cell, names)}", f'column "{cells.name}"')
            X.isetitem(index, np.where(cells.isna(), np.nan, codes))
    _require_numbers(X)
    return X


def _require_numbers(table: Any) -> None:
    if not isinstance(table, pd.DataFrame | pd.Series):
        return
    for name, column in pd.DataFrame(table).items():
        dated = column.dtype.kind in "mM"
        if column.dtype.kind in "biufc":
            continue
        wrong = column.notna() & (dated | pd.to_numeric(column, errors="coerce").isna())
        if wrong.any():
            raise InputError(
                f'a formula needs numbers, not "{str(column[wrong].iloc[0])[:40]}". '
                "Leave the column out, or turn it into numbers.",
                f'column "{name}"',
            )


def _finite(table: Floats, names: list[str]) -> Floats:
    for row, column in np.argwhere(~(np.abs(table) <= _LARGEST))[:1]:
        value = table[row, column]
        large = f"{value:g}, and can be at most {_LARGEST:g} in size"
        fault = "missing (NaN)" if np.isnan(value) else large
        place = f'row {row + 1:,}, column "{names[column]}"'
        raise InputError(f"the value is {fault}. Leave the row out, or mend it.", place)
    return np.array(table.T, order="C")
