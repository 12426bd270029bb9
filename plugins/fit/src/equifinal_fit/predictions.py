"""All that a fitted learner can say of some rows, beside the table's own columns."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from equifinal import Bools, Floats, InputError, PluginError, Table

from .capabilities import allows_nan, name_of, supported
from .pipelines import last_step, transformed

Predicted: TypeAlias = dict[str, pd.DataFrame]
"""By target: `prediction`, with `lower` and `upper` if the learner gives intervals."""


def predict_rows(
    learner: Any,
    targets: Sequence[str],
    X: pd.DataFrame,
    weights: Floats | None,
    level: float,
    *,
    details: bool = False,
) -> Predicted:
    """`details` adds probabilities and the learner's own columns. Unknown `targets` are numbered.

    A row that the learner cannot take is left empty.
    """
    complete = np.full(len(X), True) if allows_nan(learner) else X.notna().all(axis=1).to_numpy()
    if not complete.all():
        X, weights = X.iloc[complete], None if weights is None else weights[complete]
    if not complete.any():
        raise InputError("every row lacks an input, so none can be predicted.")
    learner, X = last_step(learner), transformed(learner, X)
    predicted = np.asarray(learner.predict(X, **supported(learner.predict, sample_weight=weights)))
    targets = targets or [f"y{n}" for n in range(predicted.shape[1] if predicted.ndim > 1 else 1)]
    shape = int(complete.sum()), len(targets)
    found = [{"prediction": x} for x in _shaped(learner, "predictions", predicted, shape).T]
    if (bounds := _interval(learner, X, weights, level)) is not None:
        lowers, uppers = _shaped(learner, "intervals", bounds, (*shape, 2)).T
        for columns, lower, upper in zip(found, lowers, uppers, strict=True):
            columns |= {"lower": lower, "upper": upper}
    if details:
        _add_details(found, learner, X, weights, level)
    return {x: _in_place(each, complete) for x, each in zip(targets, found, strict=True)}


def _listed(learner_gave: Any, targets: int) -> list[Any]:
    """A scikit-learn classifier has a list for several targets, and no list for one."""
    return list(learner_gave) if targets > 1 else [learner_gave]


def joined(columns: pd.DataFrame, results: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A user's columns, then ours, which start with the target's name if there are several."""
    prefixed = (x.add_prefix(f"{name}_" * (len(results) > 1)) for name, x in results.items())
    ours = pd.concat(prefixed, axis=1)
    clashes = {name: f"{name} (input)" for name in columns.columns if name in ours}
    return pd.concat([columns.rename(columns=clashes), ours], axis=1)


def _shaped(learner: Any, what: str, values: Any, shape: tuple[int, ...]) -> Any:
    if np.squeeze(values).shape != tuple(size for size in shape if size != 1):
        raise PluginError(
            f"the learner {name_of(learner)} gave {what} of shape {np.shape(values)}, "
            f"for {shape[0]:,} rows of {shape[1]} target{'s' * (shape[1] > 1)}."
        )
    return np.reshape(values, shape)


def _interval(learner: Any, X: pd.DataFrame, weights: Floats | None, level: float) -> Any:
    if not hasattr(learner, "predict_interval"):
        return None
    method = learner.predict_interval
    try:
        ends = np.asarray(method(X, level=level, **supported(method, sample_weight=weights)))
    except InputError as error:  # It took these rows to predict, so only intervals are beyond it.
        warnings.warn(f"No intervals: {error}", stacklevel=1)
        return None
    if ends.shape[-1:] == (2,) and (ends[..., 0] > ends[..., 1]).any():
        raise PluginError(
            f"the learner {name_of(learner)} gave intervals with the upper end first."
        )
    return ends


def _add_details(
    found: list[dict[str, Any]], learner: Any, X: pd.DataFrame, weights: Floats | None, level: float
) -> None:
    if hasattr(learner, "predict_proba"):
        classes = _listed(learner.classes_, len(found))
        probabilities = _listed(learner.predict_proba(X), len(found))
        for columns, labels, table in zip(found, classes, probabilities, strict=True):
            columns |= {f"p({x})": p for x, p in zip(labels, np.transpose(table), strict=True)}
    if hasattr(learner, "prediction_details"):
        method = learner.prediction_details
        details, rows = (
            method(X, **supported(method, level=level, sample_weight=weights)),
            X.shape[0],
        )
        for name, values in details.items():
            table = np.broadcast_to(np.asarray(values).reshape(rows, -1), (rows, len(found)))
            for columns, column in zip(found, table.T, strict=True):
                columns[name] = column


def _in_place(columns: dict[str, Any], complete: Bools) -> pd.DataFrame:
    found = pd.DataFrame(columns)
    if complete.all():
        return found
    exact = {name: object for name in found.columns if found[name].dtype.kind in "biu"}
    return found.astype(exact).set_axis(np.flatnonzero(complete)).reindex(range(len(complete)))


def as_given(
    table: Table, source: Any, numbers: pd.DataFrame | None = None, but: Collection[str] = ()
) -> pd.DataFrame:
    """A file's cells as text, or a DataFrame's own columns. The numeric columns of `numbers` take
    the place of theirs. A name that comes again is numbered."""
    read = {} if numbers is None else dict(numbers.select_dtypes("number").items())
    read = {table.find(str(name)): column for name, column in read.items()}
    own = dict(source.items()) if isinstance(source, pd.DataFrame) else {}
    columns: dict[str, Any] = {}
    counts: Counter[str] = Counter()
    for position, name in enumerate(table.column_keys):
        counts[name] += 1
        if name in read:
            columns[name] = read[name]
        elif name in own and table.column_keys.count(name) == 1 and name not in but:
            columns[name] = own[name].iloc[: len(table)].reset_index(drop=True)
        elif name not in but:
            columns[name + f" ({counts[name]})" * (counts[name] > 1)] = table.cells(position)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)))
