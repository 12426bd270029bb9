"""The `input-error` model: any model, driven by inputs that may be wrong."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, cast

import attrs
import numpy as np

from equifinal import (
    Example,
    Floats,
    InputError,
    Ints,
    Model,
    ModelData,
    Parameter,
    ScalableModel,
    Simulation,
    Simulator,
    SteppingSimulator,
    StudyNames,
    did_you_mean,
    option,
)

from .hashing import hashes, normals, resampled
from .inadequacy import Inadequacy
from .wrapping import RAIN, Stepping, Term, TermSeries, Wrapped, Wrapper, as_simulation, tank

MOST_LABELLED_EVENTS = 1000

_PRIOR = "lognormal(0, 0.2)"


@attrs.frozen
class UncertainInputs(Wrapper):
    """Another model, with uncertain multipliers on its inputs (Kavetski, Kuczera and Franks, 2006).

    A `constant` input NAME gains the parameter NAME_multiplier. One that is `per_event` gains
    NAME_spread and NAME_pattern, from which each event's multiplier is drawn, or else with `events`
    a parameter NAME_event_LABEL for each event.
    """

    constant: tuple[str, ...] = option((), "The inputs that get one multiplier for the record.")
    per_event: tuple[str, ...] = option((), "The inputs that get a multiplier for each event.")
    gap: int = option(1, "How many rows of zero end an event.", at_least=1, at_most=1_000_000)
    events: str | None = option(None, "A column that names each row's event, in place of `gap`.")

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not self.constant + self.per_event:
            raise InputError(
                'name the uncertain inputs: constant = ["rain"] or per_event = ["rain"].'
            )
        if any(len(set(names)) < len(names) for names in (self.constant, self.per_event)):
            raise InputError("an input is listed twice.")
        if self.events is not None and not self.per_event:
            raise InputError('"events" needs inputs under "per_event".')

    @classmethod
    def examples(cls) -> list[Example]:
        models = (
            cls(tank(), constant=("rain",), per_event=("rain",)),
            cls(tank(), per_event=("rain",), events="storm"),
        )
        data: dict[str, Sequence[Any]] = {"rain": RAIN, "storm": list("aaaabbbb")}
        return [Example(model, parameters={"k": "uniform(0, 1)"}, data=data) for model in models]

    def resolve(self, names: StudyNames) -> Model:
        if isinstance(wrapped := cast(object, self.model), Inadequacy):
            # The two commute, and only the model itself can scale its inputs at full speed.
            inner = cast(Model, attrs.evolve(self, model=wrapped.model))
            return attrs.evolve(wrapped, model=inner).resolve(names)
        terms = multipliers(names.levels, self.constant, self.per_event, self.gap, self.events)
        own = {x for term in terms for each in term.parameters for x in (each.name, each.like)}
        model = self._inner(names, own.__contains__)
        for term in terms:
            if term.name not in model.inputs:
                advice = did_you_mean(term.name, model.inputs)
                raise InputError(f'the model has no input "{term.name}". {advice}')
            if len(term.parameters) > MOST_LABELLED_EVENTS:
                raise InputError(
                    f'"{self.events}" names {len(term.parameters):,} events, and at most '
                    f'{MOST_LABELLED_EVENTS:,} can have a parameter each. Leave out "events".'
                )
        return _Scaled(model, terms)


@attrs.frozen
class _Scaled(Wrapped):
    @property
    def labels(self) -> Sequence[str]:
        own = [term.column for term in self.terms if isinstance(term, Labelled)]
        return list(dict.fromkeys([*self.model.labels, *own]))

    @property
    def timing(self) -> Literal["steps", "rows", "any"]:
        """Events are found in the order of the rows."""
        drawn = any(isinstance(term, Drawn) for term in self.terms)
        return "rows" if drawn and self.model.timing == "any" else self.model.timing

    @property
    def _scalable(self) -> bool:
        return hasattr(self.model, "bind_scaled")

    @property
    def batched(self) -> bool:
        return self._scalable and self.model.batched

    @property
    def compiled(self) -> bool:
        return self._scalable and self.model.compiled

    def bind(self, data: ModelData) -> Simulator:
        split, evaluators = self._splitter(), [term.bind(data) for term in self.terms]
        names = list(dict.fromkeys(term.name for term in self.terms))
        data = attrs.evolve(data, labels={name: data.labels[name] for name in self.model.labels})
        simulator: Any = (
            cast(ScalableModel, self.model).bind_scaled(data, names)
            if self._scalable
            else _one_by_one(self.model, data)
        )

        def factors(own: Sequence[Floats], rows: slice) -> dict[str, Floats]:
            found: dict[str, Floats] = {}
            for term, evaluate, its in zip(self.terms, evaluators, own, strict=True):
                factor = evaluate(its, rows)
                found[term.name] = factor * found[term.name] if term.name in found else factor
            return found

        def simulate(parameters: Floats, *seeds: np.ndarray) -> Floats | Simulation:
            inner, *own = split(parameters)
            return simulator(inner, *seeds, factors=factors(own, slice(None)))

        def begin(parameters: Floats) -> Callable[[slice], Floats]:
            inner, *own = split(parameters)
            advance = simulator.start(inner)
            return lambda rows: advance(rows.stop - rows.start, factors=factors(own, rows))

        return Stepping(simulate, begin) if isinstance(simulator, SteppingSimulator) else simulate


def _one_by_one(model: Model, data: ModelData) -> Simulator:
    """For a model that cannot scale its inputs, bind it anew to each run's own."""
    model.bind(data)  # Its objections to the data come before any run.

    def simulate(
        parameters: Floats, *seeds: np.ndarray, factors: Mapping[str, Floats]
    ) -> Simulation:
        values = np.empty((len(parameters), data.rows, len(model.outputs)))
        failures: dict[int, str] = {}
        for run in range(len(parameters)):
            scaled = {x: data.inputs[x] * f[:, run] for x, f in factors.items()}
            simulator = model.bind(attrs.evolve(data, inputs={**data.inputs, **scaled}))
            alone = as_simulation(simulator(*(x[run : run + 1] for x in (parameters, *seeds))))
            values[run : run + 1] = alone.values
            failures |= {run + at: reason for at, reason in alone.failures.items()}
        return Simulation(values, failures)

    return simulate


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

    def bind(self, data: ModelData) -> TermSeries:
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

    def bind(self, data: ModelData) -> TermSeries:
        starts = _event_starts(data.inputs[self.name], self.gap)
        event = (starts.searchsorted(np.arange(data.rows), side="right") - 1).clip(min=0)
        keys = hashes(data.times[starts, None] - data.start)

        def evaluate(own: Floats, rows: slice) -> Floats:
            events, spread = event[rows], own[:, 0]
            first, last = events.min(initial=len(starts)), events.max(initial=0)
            logs = normals(keys[first : last + 1], hashes(own[:, 1:]))
            logs -= spread / 2
            logs *= spread
            return np.exp(logs, out=logs).take(events - first, axis=0)

        return evaluate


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

    def bind(self, data: ModelData) -> TermSeries:
        labels = data.labels[self.column].tolist()
        every = list(dict.fromkeys([*self.levels, *labels]))
        places = {label: place for place, label in enumerate(every)}
        event = np.array([places[label] for label in labels])
        new = [zlib.crc32(label.encode()) for label in every[len(self.levels) :]]
        keys = hashes(np.array(new, float)[:, None])

        def evaluate(own: Floats, rows: slice) -> Floats:
            table = np.concatenate([own.T, resampled(own, keys)]) if new else own.T
            return table.take(event[rows], axis=0)

        return evaluate
