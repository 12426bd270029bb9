"""All that a fitted learner can say of some rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from .._contracts.arrays import Floats
from .._errors import InputError, PluginError
from .abilities import name_of, offer, takes_gaps


def predict_rows(
    learner: Any, X: pd.DataFrame, weights: Floats | None, level: float, *, details: bool = False
) -> pd.DataFrame:
    """`prediction`, with `lower` and `upper`; with `details`, probabilities and the learner's own.

    A row that the learner cannot take is left empty.
    """
    complete = np.full(len(X), takes_gaps(learner)) | X.notna().to_numpy().all(axis=1)
    if not complete.any():
        raise InputError("every row lacks an input, so none can be predicted.")
    X, weights = X.iloc[complete], None if weights is None else weights[complete]
    predicted = learner.predict(X, **offer(learner.predict, sample_weight=weights))
    if np.size(predicted) != len(X):
        wanted = f"one value for each of {len(X):,} rows"
        raise PluginError(
            f"the learner {name_of(learner)} predicted shape {np.shape(predicted)}, not {wanted}."
        )
    columns = {"prediction": np.ravel(predicted)} | _interval(learner, X, weights, level)
    if details and hasattr(learner, "predict_proba"):
        names = (f"p({label})" for label in learner.classes_)
        columns |= dict(zip(names, np.transpose(learner.predict_proba(X)), strict=True))
    if details and hasattr(learner, "prediction_details"):
        method = learner.prediction_details
        columns |= method(X, **offer(method, level=level, sample_weight=weights))
    found = pd.DataFrame(columns, index=np.flatnonzero(complete))
    if complete.all():
        return found
    exact = {name: object for name in found.columns if found[name].dtype.kind in "biu"}
    return found.astype(exact).reindex(range(len(complete)))


def _interval(
    learner: Any, X: pd.DataFrame, weights: Floats | None, level: float
) -> dict[str, Any]:
    if not hasattr(learner, "predict_interval"):
        return {}
    method = learner.predict_interval
    try:
        lower, upper = np.transpose(method(X, level, **offer(method, sample_weight=weights)))
    except InputError as error:  # It took these rows to predict, so only intervals are beyond it.
        warnings.warn(f"No intervals: {error}", stacklevel=1)
        return {}
    return {"lower": lower, "upper": upper}
