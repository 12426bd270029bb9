"""Cross-validation: every judged row is predicted by a fit that has not seen it."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs
import numpy as np
import pandas as pd

from equifinal import all_cores

from .abilities import default_folds, is_classifier
from .examples import Examples
from .folds import Folds, forward, shuffled
from .predictions import Predicted, predict_rows
from .skill import Skill, accuracy, has_foreign_classes, judge

FEWEST_THREADED_CELLS = 50_000


@attrs.frozen
class Validation:
    scheme: str
    skills: dict[str, Skill]
    predicted: Predicted
    """Indexed by position among the examples; rows that were never judged are absent."""


def cross_validate(
    learner: Any, examples: Examples, folds: Folds | None, *, timed: bool, seed: int, level: float
) -> Validation:
    """`learner` is the fit to all the examples. Those of a time series are in order of time."""
    default, first = default_folds(learner), examples.targets.iloc[:, 0]
    if timed:
        division = forward(examples.X.index, folds, default)
    else:
        division = shuffled(first, folds, default, is_classifier(learner), seed)
    targets, graded = list(examples.targets.columns), has_foreign_classes(learner, examples)

    def hold_out(fold: int) -> tuple[Predicted, float | None]:
        seen, unseen = map(examples.take, division.split(fold))
        fitted = seen.fit(learner)
        predicted = predict_rows(fitted, targets, unseen.X, unseen.weights, level)
        return predicted, accuracy(fitted, unseen) if graded else None

    numbers = range(division.fold_of.max() + 1)
    if getattr(learner, "releases_gil", False) and examples.X.size > FEWEST_THREADED_CELLS:
        with ThreadPoolExecutor(all_cores()) as pool:
            parts, accuracies = zip(*pool.map(hold_out, numbers), strict=True)
    else:
        parts, accuracies = zip(*map(hold_out, numbers), strict=True)

    judged = examples.take(division.fold_of >= 0)
    fold_of = division.fold_of[division.fold_of >= 0]
    rows = np.argsort(division.fold_of, kind="stable")[-len(judged) :]
    predicted = {x: pd.concat([p[x] for p in parts]).set_axis(rows).sort_index() for x in targets}
    right = np.average(accuracies, weights=np.bincount(fold_of, judged.weights)) if graded else None
    return Validation(division.scheme, judge(learner, judged, predicted, right), predicted)
