"""How well predictions match what was observed."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from .abilities import is_classifier, offer
from .examples import Examples


@attrs.frozen
class Skill:
    """Scores over the `rows` that got a prediction, weighted as those are.

    A regressor has `rmse`, `mae`, `r2` and, if it gives intervals, their `coverage` and mean
    `width`. A classifier has `accuracy`, beside the `baseline` of always naming the commonest
    class.
    """

    rows: int
    scores: dict[str, float]
    assessment: str | None = None
    """The learner's own words on these predictions."""


def accuracy(learner: Any, examples: Examples) -> float:
    """The learner's own `score`, since only it knows how a target becomes a class."""
    weighted = offer(learner.score, sample_weight=examples.weights)
    return float(learner.score(examples.X, examples.y, **weighted))


def judge(
    learner: Any, examples: Examples, predicted: pd.DataFrame, right: float | None = None
) -> Skill:
    """`right` is a classifier's accuracy, where other fits than this one made the predictions."""
    made = predicted["prediction"].notna().to_numpy()
    examples, predicted = examples.take(made), predicted[made]
    if not len(examples):
        return Skill(0, {})
    if is_classifier(learner):
        scores = {"accuracy": accuracy(learner, examples) if right is None else right}
        scores |= _baseline(learner, examples)
    else:
        scores = _errors(examples, predicted)
    assess = getattr(learner, "assess", None)
    assessment = assess and assess(examples.y.to_numpy(), predicted["prediction"].to_numpy())
    return Skill(len(examples), scores, assessment)


def _baseline(learner: Any, examples: Examples) -> dict[str, float]:
    if not examples.y.isin(learner.classes_).all():
        return {}
    totals = np.bincount(pd.factorize(examples.y)[0], examples.weights)
    return {"baseline": float(totals.max() / totals.sum())}


def _errors(examples: Examples, predicted: pd.DataFrame) -> dict[str, float]:
    def mean(values: Any) -> float:
        return float(np.average(values, weights=examples.weights))

    observed = examples.y.to_numpy()
    unit = float(np.abs(observed).max()) or 1.0  # So that no square overflows.
    errors = (predicted["prediction"].to_numpy(dtype=float) - observed) / unit
    variance = mean((observed / unit - mean(observed / unit)) ** 2) if np.ptp(observed) else np.nan
    scores = {
        "rmse": unit * mean(errors**2) ** 0.5,
        "mae": unit * mean(np.abs(errors)),
        "r2": 1 - mean(errors**2) / variance,
    }
    if "lower" in predicted and predicted["lower"].notna().any():
        lower, upper = predicted["lower"].to_numpy(), predicted["upper"].to_numpy()
        inside = (lower <= observed) & (observed <= upper)
        scores["coverage"] = float(inside[~np.isnan(lower)].mean())
        scores["width"] = float(np.nanmean(upper - lower))
    return scores
