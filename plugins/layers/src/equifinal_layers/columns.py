"""The user's table as arrays with a row a column, or an error that names the cell at fault."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from equifinal import Floats, InputError, Ints
from equifinal_fit import as_weights, input_names

MOST_INPUTS, MOST_OUTPUTS = 50, 100
_LARGEST = 1e100


def inputs_of_table(learner: BaseEstimator, X: Any) -> Floats:
    _require_numbers(X)
    checked = validate_data(learner, X, dtype=np.float64, reset=False, ensure_all_finite=False)
    return _finite(checked, input_names(learner))


def training_table(
    learner: BaseEstimator, X: Any, y: Any, reset: bool = True
) -> tuple[Floats, Floats]:
    _require_numbers(X)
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
    rows = np.flatnonzero(weights)
    return x.take(rows, axis=1), outputs.take(rows, axis=1), weights[rows], rows


def output_names(y: Any, count: int) -> list[str]:
    if isinstance(y, pd.Series) and y.name is not None:
        return [str(y.name)]
    names = list(getattr(y, "columns", ()))
    if count == 1 and not isinstance(y, pd.DataFrame):
        return ["y"]
    named = len(names) == count and all(isinstance(name, str) for name in names)
    return names if named else [f"y{index}" for index in range(count)]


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
