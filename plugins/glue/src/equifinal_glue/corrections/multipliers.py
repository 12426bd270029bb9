"""Uncertain multipliers on an input: one for the record, or one for each event."""

import zlib
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from equifinal import Floats, Ints, ModelData, Parameter

from .scrambling import fingerprints, normals, resampled
from .wrapping import Course, Term

_PRIOR = "lognormal(0, 0.2)"


def multipliers(
    levels: Callable[[str], Sequence[str]],
    constant: Sequence[str],
    per_event: Sequence[str],
    gap: int,
    events: str | None = None,
) -> tuple[Term, ...]:
    """The terms that the options of "input-error" ask for. `levels` gives a column's labels."""
    return (
        *map(Constant, constant),
        *(
            Drawn(name, gap) if events is None else Labelled(name, events, tuple(levels(events)))
            for name in per_event
        ),
    )


@attrs.frozen
class Constant:
    name: str

    @property
    def parameters(self) -> Sequence[Parameter]:
        meaning = f"Multiplies {self.name}"
        return [Parameter(f"{self.name}_multiplier", _PRIOR, meaning=meaning, low=0)]

    def bind(self, data: ModelData) -> Course:
        return lambda own, rows: own.T.repeat(len(data.times[rows]), axis=0)


@attrs.frozen
class Drawn:
    """Lognormal multipliers of mean 1, drawn from a run's pattern and each event's first time."""

    name: str
    gap: int

    @property
    def parameters(self) -> Sequence[Parameter]:
        spread = f"Standard deviation of the log of the events' multipliers on {self.name}"
        pattern = "Seeds those multipliers; its value means nothing"
        return [
            Parameter(f"{self.name}_spread", "uniform(0, 0.4)", meaning=spread, low=0),
            Parameter(f"{self.name}_pattern", "uniform(0, 1)", meaning=pattern, low=0, high=1),
        ]

    def bind(self, data: ModelData) -> Course:
        starts = _event_starts(data.inputs[self.name], self.gap)
        event = (starts.searchsorted(np.arange(data.rows), side="right") - 1).clip(min=0)
        keys = fingerprints(data.times[starts, None] - data.start)

        def course(own: Floats, rows: slice) -> Floats:
            events, spread = event[rows], own[:, 0]
            first, last = events.min(initial=len(starts)), events.max(initial=0)
            logs = normals(keys[first : last + 1], fingerprints(own[:, 1:]))
            logs -= spread / 2
            logs *= spread
            return np.exp(logs, out=logs).take(events - first, axis=0)

        return course


def _event_starts(series: Floats, gap: int) -> Ints:
    """The rows that are not zero, and follow at least `gap` that are."""
    wet = np.flatnonzero(np.abs(series) > 0)
    return wet[np.diff(wet, prepend=-gap - 1) > gap] if len(wet) else np.zeros(1, np.int64)


@attrs.frozen
class Labelled:
    """A parameter for each event that a column names. A new name takes one of theirs at random."""

    name: str
    column: str
    levels: tuple[str, ...]

    @property
    def parameters(self) -> Sequence[Parameter]:
        shared, meaning = f"{self.name}_event", f"Multiplies {self.name} in one event"
        return [
            Parameter(f"{shared}_{level}", _PRIOR, meaning=meaning, low=0, like=shared)
            for level in self.levels
        ]

    def bind(self, data: ModelData) -> Course:
        labels = data.labels[self.column].tolist()
        every = list(dict.fromkeys([*self.levels, *labels]))
        places = {label: place for place, label in enumerate(every)}
        event = np.array([places[label] for label in labels])
        new = [zlib.crc32(label.encode()) for label in every[len(self.levels) :]]
        keys = fingerprints(np.array(new, float)[:, None])

        def course(own: Floats, rows: slice) -> Floats:
            table = np.concatenate([own.T, resampled(own, keys)]) if new else own.T
            return table.take(event[rows], axis=0)

        return course
