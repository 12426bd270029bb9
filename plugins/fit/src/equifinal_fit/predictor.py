"""A fitted learner, applied to tables."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from equifinal import Floats, InputError, did_you_mean, located, quoted
from equifinal_tables import Table, TableLayout

from .capabilities import calling, name_of, supported
from .columns import Encoding, exact_names, kind_of, read_column, read_unordered, read_weights
from .dates import time_index
from .examples import Examples, dropped_text, usable
from .inputs import read_target
from .pipelines import last_step
from .predictions import Predicted, as_given, joined, predict_rows
from .skill import Skill, judge, one_or_all, with_observed

Ranges: TypeAlias = Mapping[str, tuple[float, float]]
Found: TypeAlias = tuple[Table, pd.DataFrame, Predicted]
"""A table, its inputs, and the predictions."""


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

    def predict(
        self, table: Any, layout: Any = None, *, inverse: str | None = None, replicates: Any = None
    ) -> pd.DataFrame:
        """Each row's columns and `prediction`, with its interval or its probabilities.

        With `inverse`, that input is found from the target, which is the mean of `replicates`
        observations: a number, or a column of them.
        """
        data, inputs, found = self._predicted(table, layout, inverse, replicates)
        return joined(as_given(data, table, inputs), found)

    def predict_by_target(self, table: Any, *how: Any) -> tuple[pd.DataFrame, Predicted]:
        """For the command: the table's columns as they came, and the predictions by target.

        It warns of rows outside the fitted ranges, unless the learner marks them itself.
        """
        data, inputs, found = self._predicted(table, *how)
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
        data = self._read(table, layout)
        skills: dict[str, Skill] = {}
        with located(data.name), calling(name_of(self.learner)):
            X, weights = self._encoded(data, self.encoding.read(data))
            found = predict_rows(self.learner, self.targets, X, weights, self.level)
            for name, ours in self._paired(data, exact_names(data, target), list(found)).items():
                text = infer_dtype(found[ours]["prediction"]) == "string"
                observed = read_target(data, name, self.learner, text).to_frame()
                examples = Examples(X, observed, weights, np.arange(len(data)))
                examples, dropped = usable(examples, self.learner)
                if dropped:
                    warnings.warn(f"Rows not judged: {dropped_text(dropped)}.", stacklevel=2)
                made = {name: found[ours].iloc[examples.rows]}
                skills |= judge(self.learner, examples, with_observed(self.learner, examples, made))
        return skills

    def describe(self) -> str:
        """What the learner learned, in its own words if it has any."""
        with calling(name_of(self.learner)):
            last = last_step(self.learner)
            if last is not self.learner and hasattr(last, "describe"):
                return f"{self.learner}\n\n{last.describe()}"
            return getattr(self.learner, "describe", self.learner.__repr__)()

    def _predicted(self, table: Any, layout: Any, inverse: str | None, replicates: Any) -> Found:
        data = self._read(table, layout)
        with located(data.name), calling(name_of(self.learner)):
            if inverse is not None:
                return self._inverted(data, inverse, 1 if replicates is None else replicates)
            if replicates is not None:
                raise InputError("replicates are for inverse prediction. Add --inverse COLUMN.")
            inputs = self.encoding.read(data)
            X, weights = self._encoded(data, inputs)
            found = predict_rows(self.learner, self.targets, X, weights, self.level, details=True)
        return data, inputs, found

    def _inverted(self, data: Table, name: str, count: Any) -> Found:
        method, kinds = getattr(self.learner, "predict_inverse", None), self.encoding.kinds
        if method is None or len(self.targets) != 1:
            raise InputError("inverse prediction needs a learner such as ols, fitted to a table.")
        if name not in kinds:
            raise InputError(f'no input is named "{name}". {did_you_mean(name, kinds)}')
        inputs = self.encoding.only([x for x in kinds if x != name]).read(data)
        y = read_column(data, self.targets[0], "number")
        count = read_column(data, count, "number") if isinstance(count, str) else count
        extra = supported(method, sample_weight=self._weights(data))
        found = method(y, self.level, given=inputs, replicates=count, **extra)
        texts = (" or ".join(f"{a:.6g} to {b:.6g}" for a, b in x) for x in found["pieces"])
        return data, inputs.assign(**{self.targets[0]: y}), {name: found.assign(pieces=list(texts))}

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
        X = self.encoding.encode(inputs)
        if self.time and (data.find(self.time) or not self.optional):
            X = X.set_axis(time_index(data, (self.time,)))
        return X, self._weights(data)

    def _weights(self, data: Table) -> Floats | None:
        present = self.weights and (data.find(self.weights) or not self.optional)
        return read_weights(data, str(self.weights)) if present else None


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
