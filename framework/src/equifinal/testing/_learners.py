"""The rules for learners. scikit-learn is slow to import, so that waits until one is checked."""

import functools
import unittest
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

import equifinal

from .. import Floats, component, did_you_mean
from . import strategies
from ._arrays import TOLERANCE, expect_same, shaped
from ._example import Example
from ._rule import Breach, error_line, given, may_refuse, only_if
from ._search import examples_of, for_all

_FITS = 4
_LEVELS = (0.5, 0.8, 0.95, 0.99)


class LearnerTrial:
    def __init__(self, example: Example) -> None:
        self.learner = component("learner", example.component)
        self.waived: Any = getattr(self.learner, "waived_checks", {})
        self._seeded = equifinal.seeded  # Without the `fit` plugin, this says what to install.

    def on_tables(self, holds: Callable[[Any, Floats, Any], None], count: int = _FITS) -> None:
        """Try `holds(fitted learner, X, y)`."""
        from sklearn.base import is_classifier

        def fit_and_try(X: Floats, y: Any) -> None:
            with may_refuse():
                fitted = self._seeded(self.learner, 0).fit(X.copy(), y.copy())
            holds(fitted, X, y)

        tables = strategies.training_tables(classes=2 if is_classifier(self.learner) else 0)
        for_all(({"X": X, "y": y} for X, y in examples_of(tables, count)), fit_and_try)

    def on_intervals(self, holds: Callable[[Floats, Floats], None]) -> None:
        """Try `holds(points, intervals)`, with `(levels, points, 2)` in and beyond the data."""
        only_if(hasattr(self.learner, "predict_interval"), "it has no predict_interval")

        def predict_and_try(fitted: Any, X: Floats, y: Any) -> None:
            for points in np.vstack([X[:3], 1.2 * X.max(axis=0)]), X[:1]:
                found = [fitted.predict_interval(points.copy(), level=x) for x in _LEVELS]
                holds(points, np.array([shaped(x, (len(points), 2), "(n, 2)") for x in found]))

        self.on_tables(predict_and_try)


def _estimator_checks(learner: Any) -> Iterator[tuple[str, Callable[[], None]]]:
    from sklearn.utils.estimator_checks import estimator_checks_generator

    for estimator, check in estimator_checks_generator(learner):
        named = check
        while isinstance(named, functools.partial):
            named = named.func
        yield named.__name__, functools.partial(check, estimator)


def predicts(trial: LearnerTrial) -> None:
    """It can be cloned, `fit` returns it, and `predict` gives one value a row. This is never
    waived."""

    def holds(fitted: Any, X: Floats, y: Any) -> None:
        if not isinstance(fitted, type(trial.learner)):
            raise Breach("fit did not return the learner.", fitted, "self")
        predicted = shaped(fitted.predict(X), (len(X),), "(n,)")
        if not np.isfinite(predicted).all():
            raise Breach("It predicts no number for a row that it learned.", predicted, "numbers")

    trial.on_tables(holds)


def waivers(trial: LearnerTrial) -> None:
    """Each entry of `waived_checks` names one of scikit-learn's checks, and gives a reason."""
    only_if(trial.waived, "it waives nothing")
    from sklearn.utils import estimator_checks

    if not isinstance(trial.waived, Mapping):
        raise Breach("waived_checks gives no reasons.", trial.waived, '{"check_name": "reason"}')
    known = [name for name in dir(estimator_checks) if name.startswith("check_")]
    for name, reason in trial.waived.items():
        if name not in known:
            raise Breach("scikit-learn has no such check.", name, did_you_mean(name, known))
        if not (isinstance(reason, str) and reason.strip()):
            raise Breach(f"{name} is waived without a reason.", repr(reason), "a sentence")


def estimator_checks(trial: LearnerTrial) -> list[str]:
    """It passes scikit-learn's estimator checks, but for any that it waives by name."""
    notes, failed, passed = [], {}, set()
    with given(learner=trial.learner):
        for name, check in _estimator_checks(trial.learner):
            if name in trial.waived:
                notes.append(f"{name} is waived: {trial.waived[name]}")
                continue
            try:
                check()
            except unittest.SkipTest as skipped:
                notes.append(f"{name} does not apply: {skipped}")
            except Exception as error:
                failed[name] = " ".join(error_line(error).split())[:400]
            else:
                passed.add(name)
        if failed:
            remedy = 'no error, or waived_checks = {"check_name": "reason"}'
            raise Breach(f"It fails {len(failed)} of scikit-learn's checks.", failed, remedy)
        if not any("fit" in name for name in passed):
            problem = "No check that fits it was run: its waivers or its tags turn them all off."
            raise Breach(problem, sorted(passed), "checks such as check_fit_idempotent")
    return list(dict.fromkeys(notes))


def intervals_ordered(trial: LearnerTrial) -> None:
    """`predict_interval(X, level=...)` returns `(n, 2)`, with the lower end first."""

    def holds(points: Floats, intervals: Floats) -> None:
        for level, row in np.argwhere(~(intervals[..., 0] <= intervals[..., 1])):
            with given(point=points[row], level=_LEVELS[level]):
                raise Breach("The ends are out of order.", intervals[level, row], "lower <= upper")

    trial.on_intervals(holds)


def intervals_nested(trial: LearnerTrial) -> None:
    """An interval contains those of every lower level."""

    def holds(points: Floats, intervals: Floats) -> None:
        growth = np.diff(intervals, axis=0) * [-1, 1]
        for level, row, _ in np.argwhere(growth < -TOLERANCE * np.abs(intervals[1:])):
            inner = f"to contain {intervals[level, row]}, of level {_LEVELS[level]}"
            with given(point=points[row], level=_LEVELS[level + 1]):
                raise Breach("A higher level gives less.", intervals[level + 1, row], inner)

    trial.on_intervals(holds)


def describes(trial: LearnerTrial) -> None:
    """If it has `describe()`, that returns text."""
    only_if(hasattr(trial.learner, "describe"), "it has no describe")

    def holds(fitted: Any, X: Floats, y: Any) -> None:
        text = fitted.describe()
        if not (isinstance(text, str) and text.strip()):
            raise Breach("describe() returned no text.", repr(text), "what it learned, in words")

    trial.on_tables(holds, 2)


def saves(trial: LearnerTrial) -> None:
    """If it is `Storable`, it predicts the same after it has been saved and loaded."""
    only_if(isinstance(trial.learner, equifinal.Storable), "it is not Storable")

    def holds(fitted: Any, X: Floats, y: Any) -> None:
        loaded = type(fitted).from_json(fitted.to_json())
        before, after = (shaped(each.predict(X), (len(X),), "(n,)") for each in (fitted, loaded))
        expect_same("Once loaded, it predicts otherwise.", after, before, TOLERANCE)

    trial.on_tables(holds, 2)
