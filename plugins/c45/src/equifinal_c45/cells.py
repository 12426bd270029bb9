"""The cells of a user's table, as numbers or as levels, and the weights of its rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from equifinal import Floats, InputError, Ints
from equifinal_fit import Storable, as_weights, check_frame, input_names, level_name, unmasked

Cells: TypeAlias = Any  # one column: a NumPy array or a pandas Series

_INFERRED_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}


class TableEstimator(Storable, BaseEstimator):
    """It takes a table of numbers, text and gaps."""

    def _cells(self, X: Any, *, reset: bool) -> dict[str, Cells]:
        """The columns by name. Fitting (`reset`) records the names, and later uses check them."""
        if isinstance(X, pd.DataFrame):
            check_frame(X)
            if not X.shape[1]:
                raise InputError("X has no columns.")
            floats = all(kind == np.float64 for kind in X.dtypes)  # A Series a column is slow.
            columns = list(X.to_numpy().T) if floats else [cells for _, cells in X.items()]
        else:
            columns = list(check_array(as_array(X), dtype=None, ensure_all_finite=False).T)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return dict(zip(input_names(self), columns, strict=True))

    def _saved_inputs(self) -> list[str] | int:
        return list(getattr(self, "feature_names_in_", ())) or self.n_features_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def as_array(cells: Any) -> Any:
    """Left to itself, NumPy would make text of a list's numbers and gaps."""
    return np.array(cells, object) if isinstance(cells, list | tuple) else unmasked(cells)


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


def level_codes(levels: Sequence[str], found: Sequence[str]) -> Floats:
    """The place of each of `found` among the `levels`, or NaN.

    Letter case makes no other level, unless the fit saw both: pandas reads TRUE as True.
    """
    exact = {level: code for code, level in enumerate(levels)}
    counts = Counter(map(_folded, exact))
    loose = {_folded(x): code for x, code in exact.items() if counts[_folded(x)] == 1}
    return np.array([exact.get(x, loose.get(_folded(x), np.nan)) for x in found], np.float64)


def _folded(level: str) -> str:
    return level.strip().casefold()


def row_weights(sample_weight: Any, rows: int) -> Floats:
    """Weights count as rows. Those that average less than 1 are shares, and are scaled up to 1."""
    if sample_weight is None:
        return np.ones(rows)
    weights = as_weights(sample_weight, rows, most=1e30)
    if not weights.any():
        raise InputError("every weight is zero. Give some row a weight.", "sample_weight")
    return weights / min(1.0, weights[weights > 0].mean())
