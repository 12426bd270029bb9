"""How well predictions match what was observed."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from equifinal import Floats

from .capabilities import supported
from .examples import Examples
from .predictions import Predicted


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


def grades_its_target(learner: Any, examples: Examples) -> bool:
    """Whether the target holds anything but a classifier's classes, as one that it grades does."""
    return _has_one_set_of_classes(learner) and not examples.y.isin(learner.classes_).all()


def accuracy(learner: Any, examples: Examples) -> float | None:
    """A classifier's own `score`, since only it knows how a target becomes a class."""
    if not _has_one_set_of_classes(learner):
        return None
    weighted = supported(learner.score, sample_weight=examples.weights)
    return float(learner.score(examples.X, examples.y, **weighted))


def _has_one_set_of_classes(learner: Any) -> bool:
    return is_classifier(learner) and np.ndim(learner.classes_[0]) == 0


def judge(
    learner: Any, examples: Examples, predicted: Predicted, right: float | None
) -> dict[str, Skill]:
    """By target. `right` is the `accuracy` of the fits that made the predictions, if known."""
    skills = {}
    for target, found in predicted.items():
        made = found["prediction"].notna().to_numpy()
        skills[target] = _skill(learner, examples.take(made), target, found[made], right)
    return skills


def one_or_all(by_name: dict[str, Any]) -> Any:
    """What there is for the only target, or else the dictionary."""
    return next(iter(by_name.values())) if len(by_name) == 1 else by_name


def _skill(
    learner: Any, examples: Examples, target: str, found: pd.DataFrame, right: float | None
) -> Skill:
    if not len(examples):
        return Skill(0, {})
    observed, predicted = examples.targets[target].to_numpy(), found["prediction"].to_numpy()
    if not is_classifier(learner):
        scores = _errors(observed, found, examples.weights)
    else:
        plain = not grades_its_target(learner, examples)
        scores = _agreement(observed, predicted, examples.weights) if plain else {}
        scores |= {} if right is None else {"accuracy": float(right)}
    assess = getattr(learner, "assess", None)
    return Skill(len(examples), scores, assess and assess(observed, predicted))


def _agreement(observed: Any, predicted: Any, weights: Floats | None) -> dict[str, float]:
    totals = np.bincount(pd.factorize(observed)[0], weights)
    return {
        "accuracy": float(np.average(observed == predicted, weights=weights)),
        "baseline": float(totals.max() / totals.sum()),
    }


def _errors(observed: Floats, predicted: pd.DataFrame, weights: Floats | None) -> dict[str, float]:
    def mean(values: Any) -> float:
        return float(np.average(values, weights=weights))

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
