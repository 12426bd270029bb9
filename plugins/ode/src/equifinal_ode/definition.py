"""A model whose names are all accounted for, and the graphs that it makes for the solver."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import attrs
import numpy as np

from equifinal import Floats
from equifinal_equations import (
    RESULT,
    Call,
    Program,
    Trace,
    Value,
    all_substituted,
    as_value,
    fault,
    in_order,
    initial_programs,
    normal_form,
    parse_expression,
    trace,
    variable,
    variables,
    where,
)
from equifinal_equations import TIME as TIME_NAME
from equifinal_equations.elementary import maximum

from .changes import Change
from .doses import Dose
from .experiments import Experiment
from .forcing import forcing_knots, knots
from .python.function import PythonFunction
from .python.translation import given_names, slope_names
from .system import TIME, Callback, Peak, Signal, System

Knots: TypeAlias = Callable[[Experiment], Floats]


@attrs.frozen(eq=False, kw_only=True)
class Definition:
    program: Program
    states: Mapping[str, float | str]
    python: PythonFunction | None
    translated: Program | None = None
    """The same as `python`, if it could be followed."""
    doses: tuple[Dose, ...]
    changes: tuple[Change, ...]
    peaks: Mapping[str, str]
    peak_times: Mapping[str, str]
    """For each such output, the name whose highest value so far it is, or the time of that."""
    parameters: tuple[str, ...] = ()
    """As the equations name them, whether or not each experiment has its own."""
    forcing: tuple[str, ...] = ()
    interpolated: frozenset[str] = frozenset()
    outputs: tuple[str, ...] = ()

    @property
    def called_back(self) -> PythonFunction | None:
        return None if self.translated else self.python

    def expressions(self) -> Iterator[Program]:
        """All that reads names, besides the program."""
        yield from initial_programs(self.states).values()
        for dose in self.doses:
            yield from (_dose_expression(dose, key) for key in dose.expressions)
        yield from map(_argument, self.python.arguments if self.python else ())

    def system(self) -> tuple[System, list[Knots]]:
        """The system, and how to read the table of each signal. The forcing comes first."""
        builder = self._builder()
        return builder.system(), builder.tables

    @functools.cached_property
    def dependence(self) -> "Dependence":
        return self._builder().dependence()

    def _builder(self) -> "SystemBuilder":
        states = list(map(normal_form, self.states))
        dosed = [states.index(dose.store) for dose in self.doses]
        return SystemBuilder(self, any(dose.steady for dose in self.doses), dosed)


@attrs.frozen
class Dependence:
    """The columns and the states that each part of a model reads, by name."""

    slopes: set[str]
    outputs: Mapping[str, set[str]]
    shares: Sequence[set[str]]
    """For each course of doses: of its fraction, and any listed amount."""
    timings: Sequence[set[str]]
    """And of its lag and duration."""


def _dose_expression(dose: Dose, key: str) -> Program:
    return parse_expression(str(dose.expressions[key]), f'"{key}" in {dose.title}')


def _argument(name: str) -> Program:
    return parse_expression(name, f'the function\'s argument "{name}"')


def begun_knots(experiment: Experiment) -> Floats:
    """Knots that are 0 during the doses that lead to a steady state, and 1 from the start."""
    return knots(np.array([experiment.origin, experiment.start]), np.array([0, 1]))


def _at_start(experiment: Experiment, name: str, interpolated: bool) -> Floats:
    return forcing_knots(experiment, name, interpolated)[:1]


class SystemBuilder:
    def __init__(self, model: Definition, steady: bool, dosed: Sequence[int]) -> None:
        """`dosed` are the positions of the states that doses enter, perhaps at a `steady` state."""
        self.model, self.dosed = model, dosed
        self.signals: list[Signal] = []
        self.tables: list[Knots] = []
        self.calls: dict[Value, Call] = {}
        self.mistimed = self.longest_lag = as_value(0)
        self.parameters = variables("parameter", model.parameters)
        self.states = variables("state", map(normal_form, model.states))
        self.sizes = variables("size", self.states)
        self.inputs = variables("input", model.forcing)
        shared = {TIME_NAME: TIME, **self.parameters, **self.states}
        self.at_rows = self._trace(model.program, shared | self.inputs)
        self.flowing = self._trace(
            model.program, shared | {x: self._forcing(x) for x in self.inputs}
        )
        self.begun = self.signal(begun_knots).value > 0 if steady else None

    def system(self) -> System:
        model = self.model
        slopes, callback = self._slopes()
        slopes = self.with_doses(slopes)
        settling = self._settling(slopes)
        slopes = [
            slope if state in settling else self._once_begun(slope, 0)
            for state, slope in zip(self.states.values(), slopes, strict=True)
        ]
        initial = [self.stateless(x, self.at_rows) for x in initial_programs(model.states).values()]
        peaks, of_peaks = self._peaks()
        sources = {change.name: change.of for change in model.changes}
        outputs = [
            of_peaks[name] if name in of_peaks else self.at_rows[sources.get(name, name)]
            for name in model.outputs
        ]
        return System(
            parameters=tuple(self.parameters.values()),
            states=tuple(self.states.values()),
            sizes=tuple(self.sizes.values()),
            inputs=tuple(self.inputs.values()),
            signals=tuple(self.signals),
            initial=tuple(initial),
            mistimed=self.mistimed,
            slopes=tuple(slopes),
            calls=self.calls,
            peaks=peaks,
            outputs=tuple(outputs),
            settling=settling,
            callback=callback,
        )

    def dependence(self) -> Dependence:
        forcing = zip(self.inputs, self.signals, strict=False)
        names = {value: name for name, value in (self.inputs | self.states).items()}
        names |= {signal.value: name for name, signal in forcing}

        def read(values: Iterable[Value]) -> set[str]:
            return {names[value] for value in in_order(list(values)) if value in names}

        def of_doses(*keys: str) -> list[set[str]]:
            return [
                read(
                    self._value(_dose_expression(dose, key), self.at_rows)
                    for key in dose.expressions.keys() & keys
                )
                for dose in self.model.doses
            ]

        slopes, callback = self._slopes()
        outputs = zip(self.model.outputs, self.system().outputs, strict=True)
        return Dependence(
            read([*slopes, *(callback.arguments if callback else ())]),
            {name: read([value]) for name, value in outputs},
            of_doses("fraction", "amount"),
            of_doses("lag", "duration"),
        )

    def with_doses(self, slopes: list[Value]) -> list[Value]:
        """Add the signals of the doses, and their infusions to the slopes."""
        for dose, state in zip(self.model.doses, self.dosed, strict=True):
            if (inflow := self._dose(dose, state)) is not None:
                slopes[state] += inflow
        return slopes

    def settling_states(self, slopes: list[Value]) -> list[int]:
        """A state that no slope reads and no dose enters is a running total, and never settles."""
        if self.begun is None:
            return []
        read = set(in_order(slopes))
        return [
            position
            for position, state in enumerate(self.states.values())
            if state in read or position in self.dosed or self.model.called_back
        ]

    def _settling(self, slopes: list[Value]) -> tuple[Value, ...]:
        positions, kinds = self.settling_states(slopes), (self.states, self.sizes)
        signs = [list(kind.values())[at] for kind in kinds for at in positions]
        return () if self.begun is None else (self.longest_lag, *signs)

    def _once_begun(self, value: Value, before: float) -> Value:
        return value if self.begun is None else where(self.begun, value, before)

    def _slopes(self) -> tuple[list[Value], Callback | None]:
        model, python, size = self.model, self.model.python, len(self.states)
        if python is None:
            return [self.flowing[model.program.derivatives[x]] for x in self.states], None
        passed = [self._value(_argument(name), self.flowing) for name in python.arguments]
        if model.translated is None:
            returned = [variable("slope", position) for position in range(size)]
            return returned, Callback(tuple(passed), tuple(returned))
        given = zip(given_names(python, size), [TIME, *self.states.values(), *passed], strict=True)
        traced = self._trace(model.translated, dict(given))
        return [traced[name] for name in slope_names(size)], None

    def _peaks(self) -> tuple[tuple[Peak, ...], dict[str, Value]]:
        """Those that the solver must watch, and the outputs that rest on them."""
        heights, times = self.model.peaks, self.model.peak_times
        peaks: dict[str, Peak] = {}
        outputs = {}
        for output, name in {**heights, **times}.items():
            if name not in peaks:
                so_far = (variable(f"peak {x}", len(peaks)) for x in ("height", "time"))
                peaks[name] = Peak(self._once_begun(self.flowing[name], -math.inf), *so_far)
            height, time = peaks[name].including(self.at_rows[name], TIME)
            outputs[output] = height if output in heights else time
        return tuple(peaks.values()), outputs

    def _forcing(self, name: str) -> Value:
        interpolated = name in self.model.interpolated
        signal = self.signal(partial(forcing_knots, name=name, interpolated=interpolated))
        return signal.value + signal.slope * (TIME - signal.since) if interpolated else signal.value

    def _dose(self, dose: Dose, state: int) -> Value | None:
        """Add the signals of a course of doses, and give its rate of infusion."""
        share = self.stateless(_dose_expression(dose, "fraction"), self.flowing)
        if dose.times:
            share *= self.stateless(_dose_expression(dose, "amount"), self.flowing)
        lag = self.stateless(_dose_expression(dose, "lag"), self.at_rows)
        for key in dose.expressions.keys() & {"lag", "duration"}:
            expression = _dose_expression(dose, key)
            if TIME in in_order([self._value(expression, self.at_rows)]):
                raise fault(
                    "it is found once in each period, so cannot depend on t.", expression.title
                )
        self.mistimed += where((lag >= 0) & (lag < math.inf), 0, 1)
        if dose.steady:
            self.longest_lag = maximum(self.longest_lag, lag)
        if dose.timed_by_expression:
            duration = self.stateless(_dose_expression(dose, "duration"), self.at_rows)
            self.mistimed += where((duration > 0) & (duration < math.inf), 0, 1)
            begun, ended = self.signal(dose.totals, lag), self.signal(dose.totals, lag + duration)
            return share * (begun.value - ended.value) / self._held(duration)
        self.signal(dose.boluses, lag, {state: share})
        return share * self.signal(dose.infusions, lag).value if dose.infused else None

    def _held(self, value: Value) -> Value:
        """A value of the inputs at the start, for a slope to read."""
        read = set(in_order([value]))
        held = {
            x: self.signal(
                partial(_at_start, name=name, interpolated=name in self.model.interpolated)
            ).value
            for name, x in self.inputs.items()
            if x in read
        }
        return all_substituted([value], held)[0]

    def signal(
        self,
        table: Knots | None = None,
        delay: Value | float = 0,
        jumps: Mapping[int, Value] | None = None,
        first: Value | float = 0,
    ) -> Signal:
        parts = (variable(f"knot {x}", len(self.signals)) for x in ("time", "value", "slope"))
        since, value, slope = parts
        signal = Signal(since, value, slope, as_value(delay), jumps or {}, as_value(first))
        self.signals.append(signal)
        self.tables += [table] if table else []
        return signal

    def _trace(self, program: Program, given: Mapping[str, Value]) -> Trace:
        traced = trace(program, given)
        for convolution in traced.convolutions:
            problem = '"convolve" needs one step a row. Here, route through a chain of states.'
            raise fault(problem, convolution.place)
        self.calls |= traced.calls
        return traced

    def _value(self, expression: Program, scope: Trace) -> Value:
        given = {name: scope[name] for name in expression.read if name in scope.values}
        return self._trace(expression, given)[RESULT]

    def stateless(self, expression: Program, scope: Trace) -> Value:
        value = self._value(expression, scope)
        needed = set(in_order([value]))
        for name, state in self.states.items():
            if state in needed:
                raise fault(f'it cannot depend on the state "{name}".', expression.title)
        return value
