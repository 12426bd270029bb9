"""A model whose names are all accounted for, and the graphs that it makes for the solver."""

import math
from collections.abc import Callable, Iterator, Mapping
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
        builder = _SystemBuilder(self)
        return builder.system(), builder.tables


def _dose_expression(dose: Dose, key: str) -> Program:
    return parse_expression(str(dose.expressions[key]), f'"{key}" in {dose.title}')


def _argument(name: str) -> Program:
    return parse_expression(name, f'the function\'s argument "{name}"')


def _begun(experiment: Experiment) -> Floats:
    """Knots that are 0 during the doses that lead to a steady state, and 1 from the start."""
    return knots(np.array([experiment.origin, experiment.start]), np.array([0, 1]))


class _SystemBuilder:
    def __init__(self, model: Definition) -> None:
        self.model = model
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
        steady = any(dose.steady for dose in model.doses)
        self.begun = self._signal(_begun).value > 0 if steady else None

    def system(self) -> System:
        model = self.model
        slopes, callback = self._slopes()
        for dose in model.doses:
            state = list(self.states).index(normal_form(dose.state))
            if (inflow := self._dose(dose, state)) is not None:
                slopes[state] += inflow
        settling = self._settling(slopes)
        slopes = [
            slope if state in settling else self._once_begun(slope, 0)
            for state, slope in zip(self.states.values(), slopes, strict=True)
        ]
        initial = [
            self._stateless(x, self.at_rows) for x in initial_programs(model.states).values()
        ]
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

    def _settling(self, slopes: list[Value]) -> tuple[Value, ...]:
        """A state that no slope reads and no dose enters is a running total, and never settles."""
        if self.begun is None:
            return ()
        read = set(in_order(slopes))
        dosed = {normal_form(dose.state) for dose in self.model.doses}
        names = [
            name
            for name, state in self.states.items()
            if state in read or name in dosed or self.model.called_back
        ]
        return self.longest_lag, *(kind[x] for kind in (self.states, self.sizes) for x in names)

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
        signal = self._signal(partial(forcing_knots, name=name, interpolated=interpolated))
        return signal.value + signal.slope * (TIME - signal.since) if interpolated else signal.value

    def _dose(self, dose: Dose, state: int) -> Value | None:
        """Add the signals of a course of doses, and give its rate of infusion."""
        share = self._stateless(_dose_expression(dose, "fraction"), self.flowing)
        if dose.times:
            share *= self._stateless(_dose_expression(dose, "amount"), self.flowing)
        lag = self._stateless(_dose_expression(dose, "lag"), self.at_rows)
        self.mistimed += where((lag >= 0) & (lag < math.inf), 0, 1)
        if dose.steady:
            self.longest_lag = maximum(self.longest_lag, lag)
        if dose.timed_by_expression:
            duration = self._stateless(_dose_expression(dose, "duration"), self.at_rows)
            self.mistimed += where((duration > 0) & (duration < math.inf), 0, 1)
            begun, ended = self._signal(dose.totals, lag), self._signal(dose.totals, lag + duration)
            return share * (begun.value - ended.value) / duration
        self._signal(dose.boluses, lag, {state: share})
        return share * self._signal(dose.infusions, lag).value if dose.infused else None

    def _signal(
        self, table: Knots, delay: Value | float = 0, jumps: Mapping[int, Value] | None = None
    ) -> Signal:
        parts = (variable(f"knot {x}", len(self.signals)) for x in ("time", "value", "slope"))
        since, value, slope = parts
        self.signals.append(Signal(since, value, slope, as_value(delay), jumps or {}))
        self.tables.append(table)
        return self.signals[-1]

    def _trace(self, program: Program, given: Mapping[str, Value]) -> Trace:
        traced = trace(program, given)
        for convolution in traced.convolutions:
            problem = '"convolve" needs one step a row. Here, route through a chain of states.'
            raise fault(problem, convolution.place)
        self.calls |= traced.calls
        return traced

    def _value(self, expression: Program, scope: Trace) -> Value:
        return self._trace(expression, {name: scope[name] for name in expression.read})[RESULT]

    def _stateless(self, expression: Program, scope: Trace) -> Value:
        value = self._value(expression, scope)
        needed = set(in_order([value]))
        for name, state in self.states.items():
            if state in needed:
                raise fault(f'it cannot depend on the state "{name}".', expression.title)
        return value
