"""Cross-validation: every judged row is predicted by a fit that has not seen it."""

import numbers
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from equifinal import Bools, InputError, Ints, all_cores, shown

from .capabilities import default_folds
from .examples import Examples
from .predictions import Predicted, predict_rows
from .skill import Skill, accuracy, grades_its_target, judge

Folds: TypeAlias = int | Literal["loo"]

MOST_FOLDS = 10_000
FEWEST_THREADED_CELLS = 50_000


@attrs.frozen
class Assignment:
    scheme: str
    fold_of: Ints
    """The fold that judges each row, or -1 for none."""
    forward: bool = False

    def split(self, fold: int) -> tuple[Bools, Bools]:
        """The rows to fit, and those to judge."""
        unseen = self.fold_of == fold
        return self.fold_of < fold if self.forward else ~unseen, unseen


def check_folds(folds: Any) -> None:
    whole = isinstance(folds, numbers.Integral) and not isinstance(folds, bool)
    if not (folds in (None, "loo") or (whole and (folds == 0 or folds >= 2))):
        raise InputError(f'"cv" must be 2 or more folds, "loo", or 0 for none, not {shown(folds)}.')


def shuffled(
    y: pd.Series, folds: Folds | None, default: int, stratified: bool, seed: int
) -> Assignment:
    """Rows go to the folds in turn; sorted by class first, each gets its share of every class.

    scikit-learn's stratified folds refuse a target whose classes are all rare, as grading's is.
    """
    count = _count(folds, default, len(y), "rows")
    order = np.random.default_rng(seed).permutation(len(y))
    if stratified:
        order = order[np.argsort(pd.factorize(y, sort=True)[0][order], kind="stable")]
    fold_of = np.empty(len(y), dtype=int)
    fold_of[order] = np.arange(len(y)) % count
    scheme = f"{count} {'stratified ' * stratified}folds, seed {seed}"
    return Assignment("leave one out" if count == len(y) else scheme, fold_of)


def forward(times: pd.Index, folds: Folds | None, default: int) -> Assignment:
    """Shuffling would let a fit see each row's neighbours, and its future. `times` are in order."""
    starts = np.flatnonzero(~times.duplicated())
    later = starts[-(-len(starts) // 3) :]
    count = _count(folds, default, len(later), "times after the first third of this time series")
    edges = [block[0] for block in np.array_split(later, count)]
    blocks = "one time after another" if count == len(later) else f"in {count} blocks"
    scheme = f"the last two thirds, {blocks}, each predicted from the rows before it"
    return Assignment(scheme, np.digitize(np.arange(len(times)), edges) - 1, forward=True)


def _count(folds: Folds | None, default: int, available: int, what: str) -> int:
    count = available if folds == "loo" else folds or min(default, available)
    if not 2 <= count <= available:
        raise InputError(f"{available:,} {what} are too few for {max(count, 2):,} folds.")
    if count > MOST_FOLDS:
        raise InputError(f"{count:,} folds are too many. Ask for at most {MOST_FOLDS:,}.")
    return count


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
        assignment = forward(examples.X.index, folds, default)
    else:
        assignment = shuffled(first, folds, default, is_classifier(learner), seed)
    targets, graded = list(examples.targets.columns), grades_its_target(learner, examples)

    def hold_out(fold: int) -> tuple[Predicted, float | None]:
        seen, unseen = map(examples.take, assignment.split(fold))
        fitted = seen.fit(learner)
        predicted = predict_rows(fitted, targets, unseen.X, unseen.weights, level)
        return predicted, accuracy(fitted, unseen) if graded else None

    numbers = range(assignment.fold_of.max() + 1)
    if getattr(learner, "releases_gil", False) and examples.X.size > FEWEST_THREADED_CELLS:
        with ThreadPoolExecutor(all_cores()) as pool:
            parts, accuracies = zip(*pool.map(hold_out, numbers), strict=True)
    else:
        parts, accuracies = zip(*map(hold_out, numbers), strict=True)

    judged = examples.take(assignment.fold_of >= 0)
    fold_of = assignment.fold_of[assignment.fold_of >= 0]
    rows = np.argsort(assignment.fold_of, kind="stable")[-len(judged) :]
    predicted = {x: pd.concat([p[x] for p in parts]).set_axis(rows).sort_index() for x in targets}
    right = np.average(accuracies, weights=np.bincount(fold_of, judged.weights)) if graded else None
    return Validation(assignment.scheme, judge(learner, judged, predicted, right), predicted)
