"""The roles of a table's columns: targets, weights, times, groups and inputs."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from equifinal import InputError, quoted
from equifinal_tables import Table

from .columns import Kind, exact_name, exact_names, kind_of, read_column, read_values
from .levels import refuse_merged
from .pipelines import last_step

FEWEST_IDENTIFIERS = 5
#: A first column with no name, as it is, as the reader calls it, and as `pandas.read_csv` does.
_NO_NAME = ("", "column 1", "Unnamed: 0")


@attrs.frozen
class Roles:
    """Names are as the table writes them."""

    targets: list[str]
    weights: str | None
    time: str | None
    group: str | None
    excluded: list[str]

    @classmethod
    def of(cls, table: Table, target: Any, exclude: Any, *single: str | None) -> Self:
        weights, time, group = (None if x is None else exact_name(table, x) for x in single)
        targets = exact_names(table, target)
        for name in set(targets).intersection((weights, time, group)):
            raise InputError(f'"{name}" is the target, so cannot be the weights, time or group.')
        return cls(targets, weights, time, group, exact_names(table, exclude))

    @property
    def taken(self) -> dict[str, str]:
        """The columns that can be neither inputs nor times, and their roles."""
        weights = {self.weights: "weights"} if self.weights else {}
        return dict.fromkeys(self.targets, "target") | weights


def choose_inputs(
    learner: Any,
    table: Table,
    named: Sequence[str] | None,
    roles: Roles,
    kinds: Mapping[str, Kind],
    times: Collection[str],
) -> pd.DataFrame:
    """The columns that the user or the learner's options name, or else all that have no other role
    and identify no row. A column that is not among `kinds` is taken as it is found."""
    used = dict.fromkeys(roles.excluded, "column to exclude") | roles.taken
    free = [name for name in table.column_keys if name not in used]
    by_options: Any = getattr(learner, "named_inputs", lambda columns: [])
    chosen = by_options(free) if named is None else exact_names(table, named)
    for name in used.keys() & chosen:
        raise InputError(f'"{name}" is the {used[name]}, and cannot be an input too.')
    names = chosen or [name for name in free if name != roles.group]
    columns = {name: read_column(table, name, kinds.get(name)) for name in names}
    inputs = pd.DataFrame(columns, index=pd.RangeIndex(len(table)))
    return inputs if chosen else _without_identifiers(table, inputs, times)


def read_target(table: Table, name: str, learner: Any, text: bool) -> pd.Series:
    """With `text`, a classifier's classes are as written, even if they look like numbers."""
    if not is_classifier(learner):
        return read_values(table, name, "number")
    grades = getattr(last_step(learner), "target_grades", None)
    values = read_values(table, name, "category" if text and grades is None else None)
    if values.dtype.kind == "f" and grades is None:
        refuse_merged(table, values)
    return values


def _without_identifiers(
    table: Table, columns: pd.DataFrame, times: Collection[str]
) -> pd.DataFrame:
    """Row numbers are refused, as they may be real inputs; a table's only candidate is one."""
    useless = [name for name, x in columns.items() if _is_text_identifier(x) or x.isna().all()]
    if len(useless) == columns.shape[1]:
        but = (
            f", but for {quoted(useless)} (empty, or different text on every row)"
            if useless
            else ""
        )
        raise InputError(f"there is no column to learn from{but}.", table.name)
    for name in columns.columns if columns.shape[1] > 1 else ():
        if name not in times and _may_number_the_rows(table, columns[name]):
            raise InputError(
                f'"{name}" may only number the rows, and a learner would then learn their order. '
                f'Leave it out with --exclude "{name}" or, if it is an input, name the inputs '
                "with --columns.",
                table.name,
            )
    if useless:
        note = f"Not used, being empty or different text on every row: {quoted(useless)}."
        warnings.warn(note, stacklevel=1)
    return columns.drop(columns=useless)


def _is_text_identifier(column: pd.Series) -> bool:
    """Text that differs on every row names the rows, and says nothing of a new one."""
    named = kind_of(column) == "category" and column.count() >= FEWEST_IDENTIFIERS
    return named and column.nunique() == column.count()


def _may_number_the_rows(table: Table, column: pd.Series) -> bool:
    """Whole numbers in a first column with no name, or that differ on every row and skip none.
    Those that run in order count too, unless a decimal mark shows them to be measured."""
    name, values = str(column.name), column.dropna()
    if kind_of(column) != "number" or len(values) < 2 or values.min() < 0 or (values % 1).any():
        return False
    if name == table.column_keys[0] and name in _NO_NAME:
        return True
    # Floats merge neighbouring integers beyond 2**53.
    distinct = values.is_unique or values.max() >= 2**53
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    counted = in_order and table.cell(values.index[0], name).isdecimal()
    return distinct and (counted or np.ptp(values) == len(values) - 1)
