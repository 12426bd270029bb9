"""The rows of a table that a learner is fitted to, or judged on."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection._search import BaseSearchCV

from equifinal import Bools, Floats, InputError, Ints, quoted

from .capabilities import allows_nan, name_of, supported
from .class_weights import weights_by_row
from .pipelines import last_step, prefix


@attrs.frozen
class Examples:
    """Inputs as the learner takes them. For a time series, their index holds the times."""

    X: pd.DataFrame
    targets: pd.DataFrame
    weights: Floats | None
    rows: Ints
    """Where each stands in the table, from 0."""
    groups: Any = None
    """An array with a label for each."""
    class_weight: Any = None
    """For a classifier that has no such option, and so gets it as the rows' weights."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def y(self) -> Any:
        """As a learner takes them: a Series for one target, and a DataFrame for several."""
        return self.targets.squeeze(axis="columns")

    def fit(self, learner: Any) -> Any:
        """A fresh copy of the learner, fitted to these."""
        weights, copy = self.weights, clone(learner)
        if self.class_weight is not None:
            weights = weights_by_row(self.class_weight, self.y, weights)
        copy.fit(self.X, self.y, **_fit_arguments(learner, weights, self.groups))
        return copy

    def in_order(self, times: pd.Index) -> Self:
        timed = attrs.evolve(self, X=self.X.set_axis(times), targets=self.targets.set_axis(times))
        return timed.take(np.argsort(times.to_numpy(), kind="stable"))

    def take(self, chosen: Ints | Bools) -> Self:
        if chosen.dtype == bool and chosen.all():
            return self
        X, targets = self.X.iloc[chosen], self.targets.iloc[chosen]
        weights, groups = (None if x is None else x[chosen] for x in (self.weights, self.groups))
        return type(self)(X, targets, weights, self.rows[chosen], groups, self.class_weight)


def _fit_arguments(learner: Any, weights: Floats | None, groups: Any) -> dict[str, Any]:
    """A search gives the groups to its own splitter, and the weights to what it tunes."""
    last = last_step(learner)
    if isinstance(last, BaseSearchCV):
        extra = _fit_arguments(last.estimator, weights, None)
        extra |= {} if groups is None else {"groups": groups}
    else:
        extra = supported(last.fit, sample_weight=weights, groups=groups)
        if weights is not None and "sample_weight" not in extra:
            raise InputError(f"{name_of(last)} takes no weights. Leave them out.")
    return {prefix(learner) + name: x for name, x in extra.items()}


def usable(examples: Examples, learner: Any) -> tuple[Examples, dict[str, int]]:
    """The examples that can be learned from, and how many others were dropped, by cause."""
    causes: dict[str, Any] = {"no target": examples.targets.isna().to_numpy().any(axis=1)}
    if examples.weights is not None:
        causes["no weight"] = ~(examples.weights > 0)
    if examples.groups is not None:
        causes["no group"] = pd.isna(examples.groups)
    if not allows_nan(learner):
        causes["a missing input"] = examples.X.isna().to_numpy().any(axis=1)
    kept, dropped = np.ones(len(examples), dtype=bool), {}
    for cause, wrong in causes.items():
        if count := int((kept & wrong).sum()):
            dropped[cause] = count
        kept &= ~wrong
    if not kept.any():
        empty = [name for name, x in examples.X.items() if x.isna().all()]
        cause = f" There is no value at all in {quoted(empty)}." * bool(empty)
        raise InputError(f"no row is left to use: {dropped_text(dropped)}.{cause}")
    examples = examples.take(kept)
    if is_classifier(learner):
        examples = attrs.evolve(examples, targets=examples.targets.apply(_as_classes))
    return examples, dropped


def _as_classes(y: pd.Series) -> pd.Series:
    """Class 3 is not class 3.0."""
    whole = y.dtype.kind == "f" and (y.abs() < 2**53).all() and (y % 1 == 0).all()
    return y.astype(int) if whole else y


def dropped_text(dropped: dict[str, int]) -> str:
    return ", ".join(f"{count:,} with {cause}" for cause, count in dropped.items())
