"""The rows that the model simulates, and the one that each observation belongs to."""

import re
from collections.abc import Callable, Mapping
from typing import Any, cast

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import InputError, Ints, Model

from ..reading.dates import Times
from .intervals import Intervals, interval_limits, limits_of
from .keys import ObservationTable
from .sources import Source
from .times import time_keys
from .unmatched import Unmatched

_Key = tuple[Any, ...]


def takes_any_time(model: Model) -> bool:
    """Whether the model can be evaluated between the table's rows, as an ODE can."""
    return model.timing == "any" and set(model.inputs) <= set(model.sparse_inputs)


class Rows:
    """Those of `[data]`, and any that observations add if the model takes `any_time`.

    `label_columns` names the column of each of the `labels`.
    """

    def __init__(
        self,
        times: Times,
        labels: Mapping[str, NDArray[Any]],
        label_columns: Mapping[str, str],
        any_time: bool,
    ) -> None:
        self.times, self.labels = times, dict(labels)
        self._given, self._label_columns, self._any_time = times, label_columns, any_time
        self.notes: list[str] = []
        """What became of the observations that fall on no row."""

    @property
    def clock(self) -> Times:
        """Rows at one time of day are days of the calendar, whatever the clocks do between them."""
        plain = self.times.utc_offsets is None or self.times.daily
        return Times(self.times.values, calendar=self.times.calendar) if plain else self.times

    def interval_of(self, source: Source) -> str | None:
        """What a table's times stand for, if no instants. Among daily rows, a date is a row."""
        interval, section = self._times_of(source).interval, cast(ObservationTable, source.section)
        if interval == "day" and not section.interval and self._given.daily:
            interval = None
        if section.aggregate and not interval and not self._adjacent(source):
            raise InputError(
                "each of these times is a single row of the model, so `aggregate` has nothing to "
                'do. If they stand for more, say so, as in interval = "month".',
                source.table.name,
            )
        return interval

    def at_instants(self, source: Source, lines: Ints) -> Ints:
        """The row for each line of a table; -1 if it is left out, or not among `lines`."""
        times, labels = self._times_of(source), self._labels_of(source, lines)
        known = _first_places(_keys(self.times.instants, list(self.labels.values())))
        keys, rows = _keys(times.instants, labels), np.full(len(source.table), -1)
        added: list[int] = []
        unmatched = Unmatched(source, self.times, list(self.labels.values()), self._any_time)
        for line in lines.tolist():
            if keys[line] not in known:
                row = unmatched.at_instant(line, times, keys[line][1:])
                if row is not None:
                    rows[line] = row
                    continue
                known[keys[line]] = len(self.times.values) + len(added)
                added.append(line)
            rows[line] = known[keys[line]]
        self._add(times, labels, added)
        self.notes += unmatched.notes()
        return rows

    def in_intervals(self, source: Source, lines: Ints, interval: str) -> tuple[Ints, str | None]:
        """The first row of each line's interval, and the statistic that stands for its rows, unless
        each is one row."""
        times, rows = self._times_of(source), np.full(len(source.table), -1)
        keys = _keys(limits_of(times, interval)[0], self._labels_of(source, lines))
        intervals = Intervals.of(self.clock, list(self.labels.values()), interval)
        statistic = cast(ObservationTable, source.section).aggregate
        one_row = intervals.sizes.max() == 1 and intervals.whole.all() and not self._any_time
        if not statistic and not one_row:
            raise InputError(
                f"each of these times is a whole {interval}, unlike the model's rows. Say what was "
                'observed with aggregate = "mean" or "sum", or else set interval = "instant".',
                source.table.name,
            )
        firsts = intervals.first_rows[intervals.whole]
        own = limits_of(self.times, interval)[0][firsts]
        known = _first_places(_keys(own, [column[firsts] for column in self.labels.values()]))
        unmatched = Unmatched(source, self.times, list(self.labels.values()), False)
        starts, ends = interval_limits(times.values, interval)
        for line in lines.tolist():
            if keys[line] in known:
                rows[line] = firsts[known[keys[line]]]
            else:
                unmatched.in_interval(line, interval, starts[line], ends[line], keys[line][1:])
        self.notes += unmatched.notes()
        return rows, None if one_row else statistic

    def _times_of(self, source: Source) -> Times:
        return source.times_on(self._given)

    def _adjacent(self, source: Source) -> bool:
        """Whether two of its times are those of neighbouring rows, and so stand for no more."""
        places = np.searchsorted(np.unique(self.times.instants), self._times_of(source).instants)
        return bool((np.diff(np.unique(places)) == 1).any()) and not self._any_time

    def _labels_of(self, source: Source, lines: Ints) -> list[NDArray[Any]]:
        table, labels = source.table, []
        for name, column in self._label_columns.items():
            labels.append(table.text(name if table.find(name) else column))
            _refuse_respelt(labels[-1], lines, self.labels[name], table.place)
        return labels

    def _add(self, times: Times, labels: list[NDArray[Any]], lines: list[int]) -> None:
        def longer(old: Any, new: Any) -> Any:
            return None if old is None else np.concatenate([old, new[lines]])

        values = longer(self.times.values, times.values)
        offsets = longer(self.times.utc_offsets, times.utc_offsets)
        self.times = attrs.evolve(self.times, values=values, utc_offsets=offsets)
        self.labels = dict(zip(self.labels, map(longer, self.labels.values(), labels), strict=True))


def _keys(times: NDArray[Any], labels: list[NDArray[Any]]) -> list[_Key]:
    return list(zip(time_keys(times), *labels, strict=True))


def _first_places(keys: list[_Key]) -> dict[_Key, int]:
    return {key: place for place, key in reversed(list(enumerate(keys)))}


def _refuse_respelt(
    labels: NDArray[Any], lines: Ints, known: NDArray[Any], place: Callable[[int], str]
) -> None:
    """The subject "1.0" or "s2" would be a new one, with none of the inputs of "1" or "S2"."""
    usual = {_essence(label): label for label in set(known)}
    for label in sorted(set(labels[lines]) - set(known)):
        if meant := usual.get(_essence(label)):
            problem = f'"{label}" is "{meant}" in the table of [data]. Spell them alike.'
            raise InputError(problem, place(int(lines[labels[lines] == label][0])))


def _essence(label: str) -> str | float:
    try:
        return float(label)
    except ValueError:
        return re.sub(r"(?<=[^\W_])[\s_-]+(?=[^\W_])", " ", label).casefold()
