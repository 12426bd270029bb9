"""The cells of a user's table, as numbers or as levels. Arrays of numbers never need pandas."""

from typing import Any, TypeAlias

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from equifinal import Floats, InputError, Ints
from equifinal_fit import level_name

Cells: TypeAlias = Any  # one column: a NumPy array or a pandas Series

_INFERRED_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}


def cells_by_column(estimator: Any, X: Any, *, reset: bool) -> dict[str, Cells]:
    """A table's columns by name. Fitting (`reset`) records the names, and later uses check them."""
    if hasattr(X, "iloc") and X.ndim == 2:
        if X.columns.has_duplicates:
            twice = X.columns[X.columns.duplicated()][0]
            raise InputError(f'two columns are named "{twice}". Rename one.')
        if 0 in X.shape:
            raise InputError(f"the table has {len(X)} rows and {X.shape[1]} columns of inputs.")
        floats = all(kind == np.float64 for kind in X.dtypes)  # A Series a column is slow.
        columns = list(X.to_numpy().T) if floats else [cells for _, cells in X.items()]
    else:
        columns = list(check_array(cell_by_cell(X), dtype=None, ensure_all_finite=False).T)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return dict(zip(column_names(estimator), columns, strict=True))


def cell_by_cell(cells: Any) -> Any:
    """Left to itself, NumPy would drop a mask, and make text of a list's numbers and gaps."""
    if isinstance(cells, np.ma.MaskedArray):
        return np.ma.filled(cells if cells.dtype.kind == "f" else cells.astype(object), np.nan)
    return np.array(cells, object) if isinstance(cells, list | tuple) else cells


def column_names(estimator: Any) -> list[str]:
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{position}" for position in range(estimator.n_features_in_)]


def inputs_of(estimator: Any) -> list[str] | int:
    """What to save of the inputs: their names, or else their number."""
    named = hasattr(estimator, "feature_names_in_")
    return column_names(estimator) if named else estimator.n_features_in_


def restore_inputs(estimator: Any, inputs: list[str] | int) -> None:
    vars(estimator).pop("feature_names_in_", None)
    estimator.n_features_in_ = inputs if isinstance(inputs, int) else len(inputs)
    if not isinstance(inputs, int):
        estimator.feature_names_in_ = np.array(inputs, object)


def is_categorical(cells: Cells) -> bool:
    return hasattr(getattr(cells, "dtype", None), "categories")


def holds_numbers(cells: Cells) -> bool:
    if cells.dtype.kind in "mMc":
        raise InputError(
            f"a tree cannot test values of type {cells.dtype}. Leave the column out, or turn it "
            "into numbers (such as the day of the year) or text (such as the season)."
        )
    if cells.dtype != object:
        return cells.dtype.kind in "iuf"
    from pandas import Series
    from pandas.api.types import infer_dtype

    return infer_dtype(Series(cells).dropna()) in _INFERRED_NUMBERS


def as_numbers(cells: Cells) -> Floats:
    """NaN where a value is missing."""
    if holds_numbers(cells) and isinstance(cells.dtype, np.dtype) and cells.dtype != object:
        values = np.asarray(cells, np.float64)
    else:
        import pandas as pd

        series = pd.Series(cells, dtype=object)
        values = pd.to_numeric(series, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        _refuse_first(np.isnan(values) & series.notna().to_numpy(), series, "is not a number")
    _refuse_first(np.isinf(values), values, "is not finite")
    return values


def _refuse_first(wrong: Any, cells: Cells, problem: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f'"{np.asarray(cells)[row]}" in row {row + 1} {problem}. Correct it, or leave the '
            "cell empty (NaN) if the value is missing."
        )


def as_levels(cells: Cells) -> tuple[list[str], Ints]:
    """The levels, declared or else sorted, and each cell's place among them (-1: missing)."""
    import pandas as pd

    levels: Any
    if is_categorical(cells):
        found = pd.Categorical(cells)
        codes, levels = found.codes, found.categories
    else:
        cells = pd.Series(cells)
        if cells.dtype == object and not holds_numbers(cells):
            cells = cells.map(level_name, na_action="ignore")
        codes, levels = pd.factorize(cells, sort=True)
    return [level_name(level) for level in levels], np.asarray(codes, np.int64)
