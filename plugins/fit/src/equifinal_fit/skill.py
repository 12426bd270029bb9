"""How well predictions match what was observed."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from equifinal import Floats

from .arrays import level_name
from .examples import Examples
from .pipelines import last_step
from .predictions import Predicted


@attrs.frozen
class Skill:
    """Scores over the `rows` that got a prediction, weighted as those are.

    A regressor has `rmse`, `mae`, `r2` and, if it gives intervals, their `coverage` and mean
    `width`. A classifier has `accuracy`, beside the `baseline` of always naming the commonest
    class; `recall(CLASS)` and `precision(CLASS)`; and the mean recall, `balanced_accuracy`.
    """

    rows: int
    scores: dict[str, float]
    assessment: str | None = None
    """The learner's own words on these predictions."""


def with_observed(learner: Any, examples: Examples, predicted: Predicted) -> Predicted:
    """Add what was `observed`. Only a classifier that grades its target knows the true classes."""
    graded = getattr(getattr(last_step(learner), "target_", None), "observed", None)
    return {
        str(name): predicted[str(name)].assign(observed=graded(y)[0] if graded else y.to_numpy())
        for name, y in examples.targets.items()
    }


def judge(learner: Any, examples: Examples, predicted: Predicted) -> dict[str, Skill]:
    """By target, from predictions `with_observed` values."""
    skills, assess = {}, getattr(last_step(learner), "assess", None)
    for target, found in predicted.items():
        made = found["prediction"].notna().to_numpy()
        judged, found, skills[target] = examples.take(made), found[made], Skill(0, {})
        if made.any():
            scores = (_agreement if is_classifier(learner) else _errors)(found, judged.weights)
            given = judged.targets[target].to_numpy(), found["prediction"].to_numpy()
            skills[target] = Skill(len(judged), scores, assess and assess(*given))
    return skills


def one_or_all(by_name: dict[str, Any]) -> Any:
    """What there is for the only target, or else the dictionary."""
    return next(iter(by_name.values())) if len(by_name) == 1 else by_name


def _agreement(found: pd.DataFrame, weights: Floats | None) -> dict[str, float]:
    """A class that never occurs has no recall, and one that is never predicted no precision."""
    codes, classes = pd.factorize(pd.concat([found["observed"], found["prediction"]]), sort=True)
    observed, predicted = codes.reshape(2, -1)
    weights = np.ones(len(found)) if weights is None else weights
    right = np.bincount(observed, weights * (observed == predicted), len(classes))
    totals = [np.bincount(each, weights, len(classes)) for each in (observed, predicted)]
    recall, precision = right / np.where(totals, totals, np.nan)
    scores = {"accuracy": right.sum() / weights.sum(), "baseline": totals[0].max() / weights.sum()}
    scores["balanced_accuracy"] = np.nanmean(recall)
    for name, *values in zip(map(level_name, classes), recall, precision, strict=True):
        scores[f"recall({name})"], scores[f"precision({name})"] = values
    return {name: float(value) for name, value in scores.items()}


def _errors(predicted: pd.DataFrame, weights: Floats | None) -> dict[str, float]:
    def mean(values: Any) -> float:
        return float(np.average(values, weights=weights))

    observed = predicted["observed"].to_numpy()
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
