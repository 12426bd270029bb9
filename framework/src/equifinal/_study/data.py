"""The `[data]` and `[[observations]]` sections: which columns of a table play which part."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

from equifinal_tables.reading.layout import TableLayout

from .._errors import InputError
from .._options import option
from .times import Moment
from .zones import zone_named


@attrs.frozen
class TableSection(TableLayout):
    """The keys that `[data]` and `[[observations]]` share."""

    file: Path | Any = option(help="The table. In Python, also a DataFrame or a dict of arrays.")
    time: str | tuple[str, ...] | None = option(
        None,
        "The column of dates or numbers, or the year, month and day columns. "
        'By default one named "date", "time" or "t", or the only one of dates. [] is none.',
    )
    start: Moment | None = option(None, "For a table with no times, its first row's date or time.")
    step: float = option(
        1.0, "With `start`, the time from row to row: for dates, in days.", above=0
    )
    interval: Literal["instant", "hour", "day", "week", "month", "quarter", "year"] | None = option(
        None, 'What each time stands for. By default what it spells: "2021-01" is a month.'
    )
    derived: Mapping[str, str] | None = option(
        None,
        'New columns by name, as in `tmean = "(tmax + tmin) / 2"`. One may use another.',
    )
    observed: Mapping[str, str] = option(
        {}, "Model's output = column, or its name in a long table. By default, equal names."
    )
    names_from: str | None = option(None, "In a long table, the column that names the output.")
    values_from: str | None = option(None, "In a long table, the column of observed values.")

    def __attrs_post_init__(self) -> None:
        if self.start is not None and self.time:
            raise InputError('give either "time" or "start".')
        if (self.names_from is None) != (self.values_from is None):
            raise InputError('a long table needs both "names_from" and "values_from".')


@attrs.frozen
class ObservationTable(TableSection):
    """Observations in a table of their own, matched to the model's rows by time."""

    aggregate: Literal["mean", "sum"] | None = option(
        None, "What an observation of an interval is of the model's rows within it."
    )


@attrs.frozen
class Data(TableSection):
    """The table whose rows the model simulates, and the part that its columns play."""

    inputs: Mapping[str, str] = option({}, "Model's name = column. Equal names need no entry.")
    warmup: int = option(0, "Rows that are simulated but not scored.", at_least=0)
    uneven: bool = option(False, "Dates may be skipped, because the model does not step by rows.")
    validation: tuple[Moment, ...] = option(
        (), "A period [from, to], or its first time, that no measure sees and that is judged apart."
    )
    timezone: str | None = option(
        None, 'The study\'s clock and the zone of all plain times, as "Europe/Berlin" or "+10:00".'
    )
    ranges: Mapping[str, tuple[float, float]] | None = option(
        None, "The [low, high] that inputs and outputs can take, in place of the model's own."
    )

    @timezone.validator
    def _is_a_zone(self, _: object, name: str | None) -> None:
        if name is not None:
            zone_named(name)

    @ranges.validator
    def _rise(self, _: object, ranges: Mapping[str, tuple[float, float]] | None) -> None:
        for name, (low, high) in (ranges or {}).items():
            if not low < high:
                raise InputError(f'the range of "{name}" is [low, high], with the lower first.')
