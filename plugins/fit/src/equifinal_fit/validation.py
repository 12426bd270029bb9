"""Cross-validation: every judged row is predicted by a fit that has not seen it."""

import copy
import numbers
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from equifinal import Bools, InputError, Ints, all_cores, definition, shown

from .capabilities import calling, default_folds
from .examples import Examples
from .predictions import Predicted, predict_rows
from .skill import Skill, judge, with_observed

Splits: TypeAlias = tuple[str, Iterable[tuple[Bools | Ints, Bools | Ints]]]
"""The scheme in words; and for each fold, the rows to fit and those to judge."""

MOST_FOLDS = 10_000
FEWEST_THREADED_CELLS = 50_000


def checked_folds(cv: Any, seed: int) -> Any:
    """None, a number, "loo", or a seeded splitter."""
    cv = definition("splitter", cv) if isinstance(cv, str) and ":" in cv else cv
    if hasattr(cv, "get_n_splits"):
        with calling("the splitter"):
            cv = cv() if isinstance(cv, type) else copy.copy(cv)
        if getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True):
            cv.random_state = seed
        return cv
    whole = isinstance(cv, numbers.Integral) and not isinstance(cv, bool)
    if cv is None or (isinstance(cv, str) and cv == "loo") or (whole and (cv == 0 or cv >= 2)):
        return cv
    wanted = '2 or more folds, "loo", 0 for none, or a scikit-learn splitter'
    raise InputError(f'"cv" must be {wanted}, not {shown(cv)}.')


def shuffled(examples: Examples, folds: Any, default: int, stratified: bool, seed: int) -> Splits:
    """Groups, or else rows, go to the folds in turn. Sorted first by their rarest class and their
    mix of classes, they give each fold its share.

    scikit-learn's stratified folds refuse a target whose classes are all rare, as grading's is.
    """
    grouped = examples.groups is not None
    units = pd.factorize(examples.groups)[0] if grouped else np.arange(len(examples))
    order = np.random.default_rng(seed).permutation(units.max() + 1)
    count = _count(folds, default, len(order), "groups" if grouped else "rows")
    if stratified:
        classes = pd.factorize(examples.targets.iloc[:, 0], sort=True)[0]
        rarest = classes[pd.Series(np.bincount(classes)[classes]).groupby(units).idxmin()]
        mix = np.bincount(units, classes) / np.bincount(units)
        order = order[np.lexsort((mix[order], rarest[order]))]
    fold_of = (np.argsort(order) % count)[units]
    scheme = f"{count} {'stratified ' * stratified}folds{' of whole groups' * grouped}, seed {seed}"
    scheme = f"leave one{' group' * grouped} out" if count == len(order) else scheme
    return scheme, ((fold_of != fold, fold_of == fold) for fold in range(count))


def forward(times: pd.Index, folds: Any, default: int) -> Splits:
    """Shuffling would let a fit see each row's neighbours, and its future. `times` are in order."""
    starts = np.flatnonzero(~times.duplicated())
    later = starts[-(-len(starts) // 3) :]
    count = _count(folds, default, len(later), "times after the first third of this time series")
    edges = [block[0] for block in np.array_split(later, count)]
    fold_of = np.digitize(np.arange(len(times)), edges) - 1
    blocks = "one time after another" if count == len(later) else f"in {count} blocks"
    scheme = f"the last two thirds, {blocks}, each predicted from the rows before it"
    return scheme, ((fold_of < fold, fold_of == fold) for fold in range(count))


def by_splitter(splitter: Any, examples: Examples, table_rows: int) -> Splits:
    if hasattr(splitter, "test_fold"):  # It numbers the table's rows, not those that are used.
        if len(splitter.test_fold) != table_rows:
            raise InputError(f'"test_fold" needs a fold for each of the {table_rows:,} rows.')
        splitter = type(splitter)(splitter.test_fold[examples.rows])
    given, name = (
        (examples.X, examples.targets.iloc[:, 0], examples.groups),
        type(splitter).__name__,
    )

    def splits() -> Iterator[Any]:
        with calling(name):
            yield from splitter.split(*given)

    with calling(name):
        count = _few_enough(splitter.get_n_splits(*given))
    if not count:
        raise InputError(f"{name} makes no folds.")
    return f"{count:,} fold{'s' * (count > 1)} by {name}", splits()


def _count(folds: Any, default: int, available: int, what: str) -> int:
    count = available if folds == "loo" else folds or min(default, available)
    if not 2 <= count <= available:
        raise InputError(f"{available:,} {what} are too few for {max(count, 2):,} folds.")
    return _few_enough(count)


def _few_enough(count: int) -> int:
    if count > MOST_FOLDS:
        raise InputError(f"{count:,} folds are too many. Ask for at most {MOST_FOLDS:,}.")
    return count


@attrs.frozen
class Validation:
    scheme: str
    skills: dict[str, Skill]
    predicted: Predicted
    """Indexed by position among the examples. A row comes as often as it was judged."""


def cross_validate(
    learner: Any, examples: Examples, cv: Any, *, timed: bool, rows: int, seed: int, level: float
) -> Validation:
    """`learner` is the fit to all the examples. Those of a time series are in order of time."""
    if hasattr(cv, "get_n_splits"):
        scheme, splits = by_splitter(cv, examples, rows)
    elif timed and examples.groups is None:
        scheme, splits = forward(examples.X.index, cv, default_folds(learner))
    else:
        scheme, splits = shuffled(
            examples, cv, default_folds(learner), is_classifier(learner), seed
        )
    targets, positions = list(examples.targets.columns), np.arange(len(examples))

    def hold_out(split: tuple[Any, Any]) -> Predicted:
        seen, unseen = map(examples.take, split)
        fitted = seen.fit(learner)
        found = predict_rows(fitted, targets, unseen.X, unseen.weights, level)
        found = with_observed(fitted, unseen, found)
        return {target: frame.set_axis(positions[split[1]]) for target, frame in found.items()}

    threaded = getattr(learner, "releases_gil", False) and examples.X.size > FEWEST_THREADED_CELLS
    with ThreadPoolExecutor(all_cores()) as pool:
        parts = list(pool.map(hold_out, splits) if threaded else map(hold_out, splits))
    predicted = {x: pd.concat([p[x] for p in parts]).sort_index(kind="stable") for x in targets}
    judged = examples.take(predicted[targets[0]].index.to_numpy())
    return Validation(scheme, judge(learner, judged, predicted), predicted)
