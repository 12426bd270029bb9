"""A table's columns, in the form that a learner takes."""

import re
from collections.abc import Sequence
from typing import Any, Literal, Self, TypeAlias

import attrs
import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.utils import get_tags

from equifinal import Bools, Floats, InputError
from equifinal_tables import Table, TableLayout, is_limit, read_table

from .arrays import are_dates
from .capabilities import name_of
from .storage import Storable

Kind: TypeAlias = Literal["number", "date", "category"]

MOST_INDICATOR_CELLS = 200_000_000
_CENSORED = (
    "this is a limit, not a measurement, and a learner cannot fit censored values. "
    "Fit them in a study, with `detection_limit`: docs/fit.md has one, under Censored values."
)


def read_unordered(source: Any, layout: TableLayout) -> Table:
    """The rows of examples stand each for itself, so skipping an empty one shifts nothing."""
    return read_table(source, attrs.evolve(layout, empty_rows=layout.empty_rows or "skip"))


def exact_name(table: Table, name: str) -> str:
    """The table's own form of a column's name, or its error about that name."""
    name = str(name)  # A DataFrame's columns may be numbered.
    found = table.find(name)
    if found is None:
        table.frame([name])
    return found or name


def exact_names(table: Table, names: Sequence[str]) -> list[str]:
    """An entry may list several names with commas, unless it is a column's whole name."""
    entries = map(str, names if is_list_like(names) else [names])
    split = ([entry] if table.find(entry) else entry.split(",") for entry in entries)
    parts = (name.strip() for names in split for name in names)
    return list(dict.fromkeys(exact_name(table, name) for name in parts if name))


def read_column(table: Table, name: str, kind: Kind | None = None) -> pd.Series:
    """Numbers, dates or categories: whichever the cells hold, unless `kind` says."""
    values = read_values(table, name, kind)
    if values.dtype.kind in "fM":
        return values
    levels = values.dropna().unique().tolist()
    if kind is None and are_dates(levels):
        return read_column(table, name, "date")
    return values.astype(pd.CategoricalDtype(sorted(levels, key=_numbers_first)))


def read_values(table: Table, name: str, kind: Kind | None) -> pd.Series:
    """Every value that reaches a learner is read here, so that no limit passes for a number."""
    if kind == "category":
        return pd.Series(table.text(name, gaps=True), name=name).replace("", None)
    if kind == "date":
        values = pd.Series(table.times(name), name=name)
    else:
        try:
            values = pd.Series(
                table.numbers(name) if kind else table.frame([name])[name], name=name
            )
        except InputError:  # The reader's remedy for a limit is meant for a study.
            limits = np.array([is_limit(cell) for cell in table.text(name, gaps=True)])
            refuse(table, name, limits, _CENSORED)
            raise
    if values.dtype.kind == "f":
        refuse(table, name, table.undetected(name), _CENSORED)
    return values


def read_weights(table: Table, name: str) -> Floats:
    weights = read_column(table, name, "number").to_numpy()
    refuse(table, name, weights < 0, "a weight cannot be negative.")
    return weights


def refuse(table: Table, name: str, wrong: Bools, problem: str) -> None:
    if wrong.any():
        raise InputError(problem, table.place(int(wrong.argmax()), name))


def kind_of(column: pd.Series) -> Kind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    return "date" if column.dtype.kind == "M" else "number"


@attrs.frozen
class Encoding:
    """How inputs reach one learner. Dates become days, and categories become columns of 0 and 1,
    unless it takes them as they are. A kind of None is judged anew from each table."""

    kinds: dict[str, Kind | None]
    takes_dates: bool
    indicators: dict[str, list[str]] = attrs.field(factory=dict)

    @classmethod
    def of(cls, learner: Any, inputs: pd.DataFrame) -> Self:
        kinds: dict[str, Kind | None] = {name: kind_of(inputs[name]) for name in inputs.columns}
        texts = [name for name, kind in kinds.items() if kind == "category"]
        tags = get_tags(learner).input_tags
        if tags.categorical or tags.string:
            texts = []
        elif texts and isinstance(learner, Storable):
            raise InputError(
                f'"{texts[0]}" holds text, and {name_of(learner)} takes only numbers. '
                "Name the columns to use."
            )
        indicators = {name: list(inputs[name].cat.categories) for name in texts}
        if len(inputs) * sum(map(len, indicators.values())) > MOST_INDICATOR_CELLS:
            widest = max(indicators, key=lambda name: len(indicators[name]))
            raise InputError(f'"{widest}" has too many levels to give each a column. Leave it out.')
        return cls(kinds, getattr(learner, "takes_dates", False), indicators)

    @classmethod
    def of_saved(cls, learner: Any, time: str | None) -> Self:
        known: dict[Any, Kind] = dict.fromkeys(learner.roles_.get("categories", ()), "category")
        known |= dict.fromkeys([time, *learner.roles_.get("dates", ())], "date")
        kinds = {name: known.get(name) for name in learner.feature_names_in_}
        return cls(kinds, getattr(learner, "takes_dates", False))

    def of_kind(self, kind: Kind) -> list[str]:
        return [name for name in self.kinds if self.kinds[name] == kind]

    def only(self, used: Sequence[str]) -> Self:
        """Without the columns that the learner says it does not need."""
        if self.indicators or not set(used) <= set(self.kinds):
            return self
        return attrs.evolve(self, kinds={name: self.kinds[name] for name in used})

    def read(self, table: Table) -> pd.DataFrame:
        columns = {name: read_column(table, name, kind) for name, kind in self.kinds.items()}
        for name, levels in self.indicators.items():
            unseen = (columns[name].notna() & ~columns[name].isin(levels)).to_numpy()
            refuse(table, name, unseen, "the fitted rows had no such level.")
        return pd.DataFrame(columns, index=pd.RangeIndex(len(table)))

    def encode(self, inputs: pd.DataFrame) -> pd.DataFrame:
        columns: dict[str, Any] = {}
        for name in self.kinds:
            column = inputs[name]
            if name in self.indicators:
                for level in self.indicators[name]:
                    columns[f"{name}={level}"] = np.where(column.isna(), np.nan, column == level)
            elif kind_of(column) == "date" and not self.takes_dates:
                columns[name] = (column - pd.Timestamp("1970-01-01")).array / pd.Timedelta(days=1)
            else:
                columns[name] = column.array
        return pd.DataFrame(columns, index=inputs.index)


def _numbers_first(level: str) -> tuple[float, str]:
    return float(level) if re.fullmatch(r"-?\d+(\.\d+)?", level) else np.inf, level
