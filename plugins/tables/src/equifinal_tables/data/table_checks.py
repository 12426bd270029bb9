"""Letting plugins refuse a table whose field's conventions the study would misread."""

from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np

from equifinal import (
    Floats,
    Gathering,
    InputError,
    Ints,
    Model,
    ModelData,
    PluginError,
    blamed,
    listings,
)

from ..reading.table import Table
from .observed import Reading
from .sources import Source


@attrs.frozen(eq=False)
class TableUse:
    """One of a study's tables, and what the study takes from it. Columns may be derived ones."""

    table: Table
    inputs: Sequence[str]
    """The numeric columns that the models read."""
    observed: Mapping[str, Ints]
    """Each column of observations, with the rows whose values count."""
    formulas: Mapping[str, str]
    """Those of the derived columns."""
    numbers: Callable[[str], Floats]
    """Any column by its name, with NaN for gaps."""
    made_from: Callable[[str], set[str]]
    """The table's own columns whose numbers go into a column, derived or not."""
    labels: Sequence[str]
    """The text columns that the models read, such as the one that names the experiments."""
    time: str | tuple[str, ...] | None
    """The column or columns that the times are read from."""
    outputs: Mapping[str, Ints]
    """Each observed output, with the rows whose values count."""
    beside: Sequence[str]
    """The columns that the measures read beside the observations."""
    models: Sequence[tuple[Model, ModelData]]
    """For the table of `[data]`: each model, with what it will be bound to."""

    @property
    def follows_conventions(self) -> bool:
        """Whether a model has read the table by the `conventions` of its field."""
        return any(getattr(model, "conventions", None) for model, _ in self.models)


def check_table(
    source: Source,
    readings: Mapping[str, Reading],
    beside: Sequence[str],
    inputs: Sequence[str] = (),
    labels: Sequence[str] = (),
    models: Sequence[tuple[Model, ModelData]] = (),
) -> None:
    observed: dict[str, Ints] = {}
    for reading in readings.values():
        column = source.derived_name(reading.column) or reading.column
        observed[column] = np.concatenate([observed.get(column, reading.lines[:0]), reading.lines])
    time = source.time_column() if source.section.start is None else None
    use = TableUse(
        source.table,
        inputs,
        observed,
        source.formulas,
        source.numbers,
        source.made_from,
        labels,
        time,
        {output: reading.lines for output, reading in readings.items()},
        list(filter(source.find, beside)),
        models,
    )
    errors = Gathering()
    for listing in listings("table-check"):
        called = f'the table check "{listing.qualified_name}"'
        with errors.check(), blamed(called):
            _apply(listing.load(), use, called)
    errors.settle()


def _apply(check: Callable[[TableUse], object], use: TableUse, called: str) -> None:
    """An error that names no row says whose it is, since the study may never have asked for it."""
    try:
        returned = check(use)
    except InputError as error:
        if error.place in ("", use.table.name):
            error.place = f"{use.table.name}, by {called}"
        raise
    if returned is not None:
        raise PluginError(f"{called} returned {returned!r:.60}; to refuse, it raises InputError.")
