"""A fitted learner, applied to tables."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from equifinal import Floats, InputError, located, quoted
from equifinal_tables import Table, TableLayout

from .capabilities import calling, name_of
from .columns import Encoding, exact_names, kind_of, read_targets, read_unordered, read_weights
from .dates import time_index
from .examples import Examples, dropped_text, usable
from .predictions import Predicted, as_given, joined, predict_rows
from .skill import Skill, accuracy, judge, one_or_all

Ranges: TypeAlias = Mapping[str, tuple[float, float]]


@attrs.frozen
class Predictor:
    """A fitted `learner`, and how to read tables for it.

    A new table needs only the inputs. Its weights and times are used if it has them.
    """

    learner: Any
    targets: tuple[str, ...]
    """Empty for a saved learner that does not say."""
    encoding: Encoding
    weights: str | None
    time: str | None
    level: float
    layout: TableLayout
    ranges: Ranges
    optional: bool = True
    """Whether a table may lack the weights and the times."""
    sources: list[Path] = attrs.field(factory=list, init=False, eq=False)
    """The files that have been read, which no output may replace."""

    def remember(self, table: Any) -> None:
        if isinstance(table, str | os.PathLike):
            self.sources.append(Path(table).absolute())

    def predict(self, table: Any, layout: TableLayout | None = None) -> pd.DataFrame:
        """Each row's columns and `prediction`, with its interval or its probabilities."""
        data, inputs, found = self._predicted(table, layout)
        return joined(as_given(data, table, inputs), found)

    def predict_by_target(
        self, table: Any, layout: TableLayout | None = None
    ) -> tuple[pd.DataFrame, Predicted]:
        """The table's columns as they came, and the predictions by target.

        It warns of rows outside the fitted ranges, unless the learner marks them itself.
        """
        data, inputs, found = self._predicted(table, layout)
        marked = any("extrapolated" in frame for frame in found.values())
        if not marked and (note := extrapolation_note(inputs, self.ranges)):
            warnings.warn(note, stacklevel=2)
        return as_given(data, table), found

    def judge(self, table: Any, target: Sequence[str], layout: TableLayout | None = None) -> Any:
        """The `Skill` on a table that holds the target too; for several, a dictionary of them."""
        return one_or_all(self.judge_by_target(table, target, layout))

    def judge_by_target(
        self, table: Any, target: Sequence[str], layout: TableLayout | None = None
    ) -> dict[str, Skill]:
        """The skill by target. Each is judged on all the rows that have it."""
        data, classes = self._read(table, layout), is_classifier(self.learner)
        skills: dict[str, Skill] = {}
        with located(data.name), calling(name_of(self.learner)):
            X, weights = self._encoded(data, self.encoding.read(data))
            found = predict_rows(self.learner, self.targets, X, weights, self.level)
            for name, ours in self._paired(data, exact_names(data, target), list(found)).items():
                observed = read_targets(data, [name], classes)
                examples = Examples(X, observed, weights, np.arange(len(data)))
                examples, dropped = usable(examples, self.learner)
                if dropped:
                    warnings.warn(f"Rows not judged: {dropped_text(dropped)}.", stacklevel=2)
                predicted = {name: found[ours].iloc[examples.rows]}
                skills |= judge(self.learner, examples, predicted, accuracy(self.learner, examples))
        return skills

    def describe(self) -> str:
        """What the learner learned, in its own words if it has any."""
        with calling(name_of(self.learner)):
            return getattr(self.learner, "describe", self.learner.__repr__)()

    def _predicted(
        self, table: Any, layout: TableLayout | None
    ) -> tuple[Table, pd.DataFrame, Predicted]:
        """The table, its inputs, and the predictions."""
        data = self._read(table, layout)
        with located(data.name), calling(name_of(self.learner)):
            inputs = self.encoding.read(data)
            X, weights = self._encoded(data, inputs)
            found = predict_rows(self.learner, self.targets, X, weights, self.level, details=True)
        return data, inputs, found

    def _paired(self, data: Table, columns: list[str], targets: list[str]) -> dict[str, str]:
        """The target that each column holds: by name, or else in order if none has such a name."""
        named = {data.find(target): target for target in self.targets}
        if all(column in named for column in columns):
            return {column: named[column] for column in columns}
        if len(columns) != len(targets) or any(column in named for column in columns):
            raise InputError(f"this learner predicts {quoted(targets)}, not {quoted(columns)}.")
        return dict(zip(columns, targets, strict=True))

    def _read(self, table: Any, layout: TableLayout | None) -> Table:
        """Of the fitted table's layout, only the format of cells carries over to another."""
        if layout is None:
            layout = attrs.evolve(self.layout, columns=None, sheet=None, skip=0, rows=None)
            inputs = {name.casefold() for name in self.encoding.kinds}
            labels = [name for name in layout.categorical if name.casefold() in inputs]
            layout = attrs.evolve(layout, categorical=tuple(labels))
        self.remember(table)
        return read_unordered(table, layout)

    def _encoded(self, data: Table, inputs: pd.DataFrame) -> tuple[pd.DataFrame, Floats | None]:
        """The inputs as the learner takes them, and the weights."""
        X, time, weights = self.encoding.encode(inputs), self.time, self.weights
        if time and (data.find(time) or not self.optional):
            X = X.set_axis(time_index(data, (time,)))
        if weights and (data.find(weights) or not self.optional):
            return X, read_weights(data, weights)
        return X, None


def ranges_of(inputs: pd.DataFrame) -> Ranges:
    """Of the numeric inputs."""
    numeric = ((str(name), x) for name, x in inputs.items() if kind_of(x) == "number" and x.count())
    return {name: (float(x.min()), float(x.max())) for name, x in numeric}


def extrapolation_note(inputs: pd.DataFrame, ranges: Ranges, most: int = 6) -> str | None:
    outside = {
        f'"{name}" ({low:g} to {high:g})': (inputs[name] < low) | (inputs[name] > high)
        for name, (low, high) in ranges.items()
        if name in inputs and kind_of(inputs[name]) == "number"
    }
    named = [label for label, rows in outside.items() if rows.any()]
    if not named:
        return None
    count = pd.DataFrame(outside).any(axis=1).sum()
    listed = named[:most] + [f"{len(named) - most} more"] * (len(named) > most)
    return (
        f"Extrapolated: {count:,} of {len(inputs):,} rows, outside the fitted range of "
        f"{' or '.join(listed)}."
    )
