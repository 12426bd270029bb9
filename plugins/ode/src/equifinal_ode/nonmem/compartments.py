"""The system that a table's records drive, and what the model says of each dose."""

import functools
import re
from collections.abc import Iterable, Iterator

import attrs
import numpy as np

from equifinal import Bools, Floats, InputError
from equifinal_equations import (
    Program,
    Routine,
    Value,
    Width,
    as_value,
    equal,
    in_order,
    parse_expression,
    variable,
    variables,
    where,
)

from ..definition import Definition, SystemBuilder
from ..system import TIME
from .records import MODELLED_DURATION, MODELLED_RATE, Records

FIRST_KNOT, LAG, INSTANT = _OF_A_RUN = [variable("of a run", at) for at in range(3)]
"""Parameters beside the model's: where the run's own knots begin, its lag at steady state, and the
system's `instant`."""
_TIMINGS = {MODELLED_RATE: ("R", "rate"), MODELLED_DURATION: ("D", "duration")}
_OF_A_DOSE = variables("item", ["CMT", "AMT", "RATE", "DUR", "constant"])


def modelled_names(known: Iterable[str], states: int) -> tuple[str, ...]:
    """Those of F1, ALAG1, R1, D1 and so on that are among the `known` names."""
    found = []
    for name in known:
        reserved = re.fullmatch(r"(F|ALAG|R|D)([1-9]\d*)", name, re.IGNORECASE)
        if reserved and int(reserved[2]) <= states:
            if name.isupper():
                found.append(name)
            elif reserved[1].upper() in ("F", "ALAG"):
                raise InputError(
                    f'NONMEM would apply "{name}" to the doses. If that is meant, write '
                    f'"{name.upper()}", and otherwise rename it.'
                )
    return tuple(dict.fromkeys(found))


@attrs.frozen
class Compartments:
    """What some records do to the states, by position. It decides the solver's signals."""

    dosed: tuple[int, ...] = ()
    infused: tuple[int, ...] = ()
    switched: tuple[int, ...] = ()
    steady: bool = False
    timings: tuple[str, ...] = ()
    """The rates and durations that the doses take from the model."""

    @classmethod
    def of(cls, records: Records, modelled: tuple[str, ...]) -> "Compartments":
        def states(rows: Bools) -> tuple[int, ...]:
            return tuple(np.unique(records.states[rows]).tolist())

        dosed, timings = records.dosed, []
        for code, (letter, meaning) in _TIMINGS.items():
            for state in states(asking := dosed & (records["RATE"] == code)):
                timings.append(name := f"{letter}{state + 1}")
                problem = f'a RATE of {code} takes the {meaning} from "{name}". Assign that name.'
                if name not in modelled:
                    records.refuse(asking & (records.states == state), "RATE", problem)
        infused = dosed & ((records["RATE"] != 0) | (records["DUR"] > 0))
        steady = bool(records.steady.any())
        return cls(states(dosed), states(infused), states(records.turned_off), steady, (*timings,))


@attrs.frozen(eq=False, kw_only=True, slots=False)
class RecordsDefinition(Definition):
    modelled: tuple[str, ...]
    compartments: Compartments = Compartments()

    def expressions(self) -> Iterator[Program]:
        yield from super().expressions()
        yield from map(_expression, self.modelled)

    @functools.cached_property
    def built(self) -> "RecordsBuilder":
        return RecordsBuilder(self)


@functools.lru_cache(maxsize=8)
def driven(model: RecordsDefinition, compartments: Compartments) -> RecordsDefinition:
    return attrs.evolve(model, compartments=compartments)


def _expression(name: str) -> Program:
    return parse_expression(name, f'"{name}", which applies to the doses')


class RecordsBuilder(SystemBuilder):
    """After the forcing and the mark of the start come these signals, each for some states:
    whether it is on, when it is emptied, its boluses, and its rate of infusion. Their tables
    are made in `schedule.py`."""

    def __init__(self, model: RecordsDefinition) -> None:
        self.compartments, self.modelled = model.compartments, model.modelled
        super().__init__(model, self.compartments.steady, self.compartments.dosed)
        parameters = (*self.system.parameters, *_OF_A_RUN)
        self.system = attrs.evolve(self.system, parameters=parameters, instant=INSTANT)

    def with_doses(self, slopes: list[Value]) -> list[Value]:
        states, used = list(self.states.values()), self.compartments
        self.settled, self.longest_lag = self.settling_states(slopes), LAG
        self.emptied = sorted({*used.switched, *self.settled})
        self.filled = sorted({*used.dosed, *self.settled})
        switches = {state: self.signal().value > 0 for state in used.switched}
        for state in self.emptied:
            self.signal(jumps={state: -states[state]})
        for state in self.filled:
            self.signal(jumps={state: as_value(1)}, first=FIRST_KNOT)
        for state in used.infused:
            slopes[state] += self.signal(first=FIRST_KNOT).value
        return [where(switches[i], x, 0) if i in switches else x for i, x in enumerate(slopes)]

    @functools.cached_property
    def dosing(self) -> "Dosing":
        compartment, amount, rate, duration, constant = _OF_A_DOSE.values()

        def modelled(letters: str, usual: float) -> Value:
            value = as_value(usual)
            for state in self.compartments.dosed:
                name = f"{letters}{state + 1}"
                if name in (self.compartments.timings if letters in "RD" else self.modelled):
                    its = self.stateless(_expression(name), self.at_rows)
                    value = where(equal(compartment, state), its, value)
            return value

        by_rate = (rate > 0) | equal(rate, MODELLED_RATE)
        by_duration = equal(rate, MODELLED_DURATION)
        rate = where(rate > 0, rate, modelled("R", 1))
        duration = where(by_duration, modelled("D", 1), duration)
        # What is not above 0 becomes NaN, so that the run fails.
        rate = where(rate > 0, rate, np.nan)
        duration = where(by_duration & (duration <= 0), np.nan, duration)
        amount = amount * modelled("F", 1)
        results = [
            where(constant > 0, where(by_rate, rate * constant, 0), amount),
            where(constant > 0, 0, modelled("ALAG", 0)),
            where(constant > 0, constant, where(by_rate, amount / rate, duration)),
        ]
        return Dosing(results, [*self.parameters.values()], [TIME, *self.inputs.values()])


class Dosing:
    """Computes the amount that arrives, the lag and the duration, for each dose record and run."""

    def __init__(self, results: list[Value], parameters: list[Value], inputs: list[Value]) -> None:
        self.varies = not set(parameters).isdisjoint(in_order(results))
        code = Routine(Width(), ("runs", "doses"), ("parameters", "records", "values"))
        runs, doses = code.count("runs"), code.count("doses")
        columns = [*_OF_A_DOSE.values(), *inputs]
        given = code.argument("parameters", len(parameters), runs)
        values = code.argument("values", len(results), runs, doses)
        for run in code.range(runs):
            for dose in code.range(doses):
                locations = {x: given[at, run] for at, x in enumerate(parameters)}
                for at, column in enumerate(columns):
                    locations[column] = code.shared("records", len(columns), dose, at)
                for at, value in enumerate(code.evaluate(results, locations)):
                    values[at, run, dose] = value
        self._routine = code.compile()

    @staticmethod
    def table(doses: Records, constant: Floats, inputs: Floats) -> Floats:
        """`constant` is the interval into which a steady infusion is cut, and else 0."""
        items = (doses[name] for name in ("AMT", "RATE", "DUR"))
        return np.column_stack([doses.states, *items, constant, doses.times, inputs])

    def __call__(self, table: Floats, parameters: Floats) -> Floats:
        """`(3, runs, doses)`, with one run for all if they do not differ."""
        parameters = np.ascontiguousarray(parameters if self.varies else parameters[:, :1])
        values, work = np.empty((3, parameters.shape[1], len(table))), self._routine.work()
        pointers = (array.ctypes.data for array in (parameters, table, values))
        self._routine.function(work.ctypes.data, *values.shape[1:], *pointers)
        return values
