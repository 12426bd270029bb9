"""Arrays, DataFrames and single points as one matrix of floats, and the response on its scale.

Dates become days, categories become the numbers of their levels, and a missing value is NaN.
"""

import datetime
import numbers
from collections.abc import Callable, Mapping
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from equifinal import Floats, InputError, did_you_mean, located
from equifinal_fit import are_dates, as_numbers, check_frame, level_name, unmasked

from .times import as_days

_FLAT = (numbers.Real, str, datetime.date, np.generic, list, tuple, range, pd.Series, np.ndarray)
MOST_TERMS = 2_000
MOST_CELLS = 2_000_000_000
_Function = Callable[[Floats], Floats]

# Each is increasing, so that its inverse carries an interval back exactly.
TRANSFORMS: dict[str, tuple[_Function, _Function]] = {
    "log": (np.log, np.exp),
    "log2": (np.log2, np.exp2),
    "log10": (np.log10, lambda values: 10.0**values),
    "log1p": (np.log1p, np.expm1),
    "sqrt": (np.sqrt, lambda values: np.maximum(values, 0) ** 2),
}


def as_table(X: Any) -> Floats | pd.DataFrame:
    """A DataFrame with text for names, or else a matrix."""
    if isinstance(X, Mapping) and not sparse.issparse(X):
        X = pd.DataFrame(X, index=[0] if all(np.ndim(v) == 0 for v in X.values()) else None)
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if not isinstance(X, pd.DataFrame):
        return _as_floats(X, dimensions=2)
    check_frame(X)
    return X


def as_vector(values: Any, name: str, rows: int) -> Floats:
    if isinstance(values, pd.Series):
        with located(f'"{values.name or name}"'):
            values = as_numbers(values)
    elif np.ndim(values := np.asarray(unmasked(values))) != 1:
        values = column_or_1d(values, warn=True)
    if len(values) != rows:
        raise InputError(f"X has {rows:,} rows, but {name} has {len(values):,}.")
    return _as_floats(values, dimensions=1)


def _as_floats(values: Any, dimensions: int) -> Floats:
    ready = type(values) is np.ndarray and values.dtype == float and values.ndim == dimensions
    if ready and values.size:  # scikit-learn's checks take longer than a small fit.
        return values
    values = unmasked(values)
    return check_array(values, dtype=float, ensure_all_finite=False, ensure_2d=dimensions == 2)


def column_names(table: Floats | pd.DataFrame) -> list[str]:
    return list(map(str, table)) if _is_named(table) else [f"x{i}" for i in range(table.shape[1])]


def _all_floats(table: pd.DataFrame) -> bool:
    return all(kind == np.float64 for kind in table.dtypes)


def _is_named(table: Floats | pd.DataFrame) -> bool:
    return isinstance(table, pd.DataFrame) and all(isinstance(name, str) for name in table)


@attrs.frozen
class Inputs:
    """The columns that a fit uses. Named ones are found by name, whatever stands beside them."""

    names: list[str]
    named: bool
    levels: dict[str, list[str]] = attrs.field(factory=dict)
    dated: list[str] = attrs.field(factory=list)

    @classmethod
    def of(cls, table: Floats | pd.DataFrame, used: list[str] | None = None) -> Self:
        named = _is_named(table)
        names = used if named and used is not None else column_names(table)
        if not isinstance(table, pd.DataFrame) or (used is None and _all_floats(table)):
            return cls(names, named)
        columns = dict(zip(names, _series(table, names if named else None), strict=True))
        return cls(
            names,
            named,
            {name: found for name in names if (found := _levels(columns[name], name))},
            [name for name in names if as_days(columns[name][:0]) is not None],
        )

    def read(self, table: Floats | pd.DataFrame) -> Floats:
        by_name = self.named and _is_named(table)
        if by_name:
            self._require_names(column_names(table))
        elif table.shape[1] != len(self.names):
            raise InputError(
                f"X has {table.shape[1]} features, "
                f"but OLSRegressor is expecting {len(self.names)} features as input."
            )
        if not isinstance(table, pd.DataFrame):
            if not self.levels:
                return table
            table = pd.DataFrame(table)
        chosen = table[self.names] if by_name else table
        if not (self.levels or self.dated) and _all_floats(chosen):
            return chosen.to_numpy(dtype=float)
        matrix = np.empty(chosen.shape, order="F")
        for position, series in enumerate(_series(chosen, None)):
            matrix[:, position] = self._column(series, self.names[position])
        return matrix

    def as_rows(self, X: Any) -> Any:
        """Lay flat input out: as many points if there is one input, and otherwise as one point."""
        if isinstance(X, pd.Series) and self.named and set(self.names) <= set(X.index):
            return X.to_dict()
        if isinstance(X, pd.Series) and len(self.names) == 1:
            return X.to_frame(self.names[0])
        if isinstance(X, pd.Index):
            return self.as_rows(X.to_series())
        if isinstance(X, _FLAT):
            mixed = (self.levels or self.dated) and not isinstance(X, np.ndarray | np.generic)
            X = np.asarray(unmasked(X), dtype=object if mixed else None)
            if X.ndim < 2:
                X = X.reshape((-1, 1) if len(self.names) == 1 else (1, -1))
            return pd.DataFrame(X) if self.levels or self.dated else X
        return X

    def decode(self, matrix: Floats) -> dict[str, Any]:
        """The columns of complete rows by name, with categories as text again."""
        return {
            name: pd.Categorical.from_codes(column.astype(int), pd.Index(self.levels[name]))
            if name in self.levels
            else column
            for name, column in zip(self.names, matrix.T, strict=True)
        }

    def _require_names(self, present: list[str]) -> None:
        found = set(present)
        for name in self.names:
            if name not in found:
                others = [other for other in present if other not in self.names]
                hint = did_you_mean(name, others) if others else ""
                raise InputError(f'the input "{name}" is missing. {hint}'.strip())

    def _column(self, series: pd.Series, name: str) -> Floats:
        if name in self.dated:
            return _days(series, name)
        if name not in self.levels:
            with located(f'column "{name}"'):
                return as_numbers(series)
        codes, found = pd.factorize(series)
        known = {level: float(code) for code, level in enumerate(self.levels[name])}
        for level in map(level_name, found):
            if level not in known:
                hint = did_you_mean(level, known)
                raise InputError(f'"{name}" had no level "{level}" when it was fitted. {hint}')
        return np.array([*(known[level_name(level)] for level in found), np.nan])[codes]


def _series(table: pd.DataFrame, names: list[str] | None) -> list[pd.Series]:
    chosen = table if names is None else table[names]
    return [series.infer_objects() for _, series in chosen.items()]


def _levels(series: pd.Series, name: str) -> list[str]:
    """The levels of a categorical or text column, and none for any other."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return [level_name(level) for level in series.cat.categories]
    if series.dtype.kind != "O" or as_days(series[:0]) is not None:
        return []
    values = series.dropna().unique()
    if all(isinstance(value, numbers.Number | np.bool_) for value in values):
        return []
    levels = sorted({level_name(value) for value in values})
    if are_dates(levels):
        raise InputError(
            f'"{name}" holds dates such as "{levels[0]}", which would each become a level. '
            "Convert it with pandas.to_datetime, or make it categorical."
        )
    numeric = pd.to_numeric(pd.Series(levels), errors="coerce").notna().to_numpy()
    if numeric.mean() > 0.5:
        example = levels[numeric.argmin()]
        raise InputError(
            f'"{name}" holds numbers and text, such as the text "{example}". '
            "Convert it to numbers, or make it categorical."
        )
    return levels


def _days(series: pd.Series, name: str) -> Floats:
    days = as_days(series)
    if days is None:
        dates = pd.to_datetime(series.astype(object), format="ISO8601", utc=True, errors="coerce")
        wrong = series[(dates.isna() | (series.dtype.kind != "O")) & series.notna()]
        if len(wrong):
            raise InputError(f'"{name}" must hold dates, as 2030-01-31, not "{wrong.iloc[0]}".')
        days = np.asarray(as_days(dates))
    return days


def require_size(rows: int, terms: int) -> None:
    if terms > MOST_TERMS:
        raise InputError(
            f"this makes {terms:,} terms, and at most {MOST_TERMS:,} can be fitted. "
            "Use fewer columns, or leave out one that has very many levels."
        )
    if rows * terms > MOST_CELLS:
        raise InputError(f"{rows:,} rows of {terms:,} terms exceed {MOST_CELLS:,} values.")


@attrs.frozen
class Response:
    name: str | None = None
    transform: str | None = attrs.field(
        default=None, validator=attrs.validators.in_([None, *TRANSFORMS])
    )

    def __str__(self) -> str:
        name = self.name or "y"
        return f"{self.transform}({name})" if self.transform else name

    def forward(self, target: Floats) -> Floats:
        if self.transform is None:
            return target
        with np.errstate(all="ignore"):
            values = TRANSFORMS[self.transform][0](target)
        undefined = np.flatnonzero(np.isfinite(target) & ~np.isfinite(values))
        if len(undefined):
            raise InputError(
                f"{self} is undefined where the target is {target[undefined[0]]:g}. "
                f"Remove such rows ({len(undefined):,} in all), or change the formula."
            )
        return values

    def mean(self, centre: Floats, variance: Floats) -> Floats:
        """In the response's own units, if on the fitted scale it is normal."""
        if self.transform == "sqrt":
            return self.back(centre) + variance
        log_base = {None: 0, "log2": np.log(2), "log10": np.log(10)}.get(self.transform, 1)
        return self.back(centre + log_base * variance / 2)

    def back(self, values: Floats) -> Floats:
        if self.transform is None:
            return values
        with np.errstate(over="ignore"):
            return TRANSFORMS[self.transform][1](values)
