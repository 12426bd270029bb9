"""What the solver keeps for each run, and the right-hand side that its methods call."""

import enum
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import attrs

from equifinal_equations import (
    Array,
    Cell,
    Index,
    Location,
    Operand,
    Routine,
    Value,
    all_substituted,
    as_value,
    in_order,
    substituted,
    variable,
    where,
)
from equifinal_equations.elementary import clip, floor, maximum

from ..system import TIME, UNLOCKED, System
from .decays import Decays, steady_rates
from .time_dependence import TimeDependence

_JITTER = variable("jitter", 0)
_LONGEST_INLINED = 40
LEAST_ERROR = 1e-282
"""An error that is always allowed, since smaller numbers are near the end of floating point."""


class Verdict(enum.IntEnum):
    SOUND = 0
    BAD_START = enum.auto()
    BAD_TIMING = enum.auto()
    OVERFLOW = enum.auto()
    UNDERFLOW = enum.auto()
    CHATTER = enum.auto()
    NOT_FINITE = enum.auto()
    SINGULAR = enum.auto()
    OVER_BUDGET = enum.auto()
    STIFF = enum.auto()


class Setting(enum.IntEnum):
    """The caller's table of settings. The inputs at the start and each signal's row follow."""

    START = 0
    END = enum.auto()
    BUDGET = enum.auto()


@attrs.frozen
class Tolerance:
    relative: float
    absolute: float


class Runs:
    """The runs abreast. Each has its own time and step size."""

    def __init__(self, code: Routine, system: System, tolerance: Tolerance) -> None:
        self.code, self.system, self.tolerance = code, system, tolerance
        self.size = size = len(system.states)
        self.time, self.step, self.steps, self.verdict = code.array(4).cells()
        self.inner, self.limit = code.array(2).cells()
        """The stretch of time between two stops, on which the right-hand side is smooth."""
        self.stopped, self.elapsed = code.array(2).cells()
        """The time of the last stop, and the time since. Steps add to that, however short."""
        self.taken = code.cell()
        """How much of the step being tried is accepted."""
        self.y, self.slope, self.peak = (code.array(size) for _ in range(3))
        self.largest = code.cell()
        self.trial = code.array(size, scratch=not system.boundaries)
        self.trial_slope, self.noise = self.scratch(), self.scratch()
        """The end of the step being tried, and the rounding error in `slope`."""

        signals = [x for each in system.signals for x in (each.since, each.value, each.slope)]
        kept = *system.parameters, *signals, *system.held
        self.homes: dict[Value, Cell] = {x: code.cell() for x in kept}
        self.unlocked = code.cell()
        self._passed = system.callback.arguments if system.callback else ()
        self.timing = TimeDependence(system)
        self.steady = {value: code.cell() for value in self.timing.worth_keeping}
        self.decays = Decays(code, steady_rates(system, self.steady))
        self.all_decay = len(self.decays.rates) == size
        self.call = code.array(1 + len(self._passed), scratch=True)
        """The time at which slopes are wanted, then the arguments of a Python function."""
        self.at, self.rates = self.scratch(), self.scratch()
        self.irregular = self._irregular()
        self.jitter = code.cell(scratch=True)
        """A relative error that is given to the result of each function, to find its effect."""
        self._slopes = self._with_jitter(system.slopes)
        brief = len(in_order(self._slopes, self.steady)) <= _LONGEST_INLINED
        self._call_for_rates = code.subroutine(self._write_rates)
        self._compute_rates = self._write_rates if brief else self._call_for_rates

    @property
    def sound(self) -> Value:
        return self.verdict.value <= Verdict.SOUND

    def fail(self, condition: Value, verdict: Verdict) -> None:
        with self.code.when(condition & self.sound):
            self.verdict.set(verdict)

    def setting(self, position: int) -> Value:
        return self.code.shared("settings", 1, position, 0)

    @property
    def span(self) -> Value:
        return self.setting(Setting.END) - self.setting(Setting.START)

    def resolution(self, time: Value) -> Value:
        """The shortest interval that is told apart: some units in the last place of the time."""
        return 2.0**-49 * maximum(abs(time), 1e-60 * self.span)

    def scratch(self) -> Array:
        return self.code.array(self.size, scratch=True)

    def states(self) -> Iterator[Index]:
        return self.code.range(self.size)

    def allowed_error(self, i: Index) -> Value:
        size = maximum(abs(self.y[i]), abs(self.trial[i]))
        return self.tolerance.relative * size + (self.tolerance.absolute + LEAST_ERROR)

    def within_stretch(self, time: Value) -> Value:
        """The time, kept off the far side of a switch at either end."""
        inner = self.inner.value
        return clip(time, inner, maximum(inner, self.limit.value))

    def slopes_at(self, after: Operand, state: Callable[[Index], Value], into: Array) -> None:
        """The slopes so long after the beginning of the step."""
        self.call[0] = self.within_stretch(self.time.value + after)
        for i in self.states():
            self.at[i] = state(i)
        self.decays.fill(self.at, as_value(after))
        self._compute_rates()
        for i in self.states():
            into[i] = self.rates[i]

    def probe(
        self, time: Value, state: Callable[[Index], Value], but: tuple[Index, Value] | None = None
    ) -> None:
        """Leave the slopes in `rates`, with one state replaced. For branches seldom taken."""
        self.call[0] = self.within_stretch(time)
        for i in self.states():
            self.at[i] = state(i)
        if but:
            self.at[but[0]] = but[1]
        self._call_for_rates()

    def homes_at(self, time: Value, states: Array) -> dict[Value, Location]:
        """Where the system's `flowing` values find what they need, within a step."""
        homes: dict[Value, Location] = {**self.homes, TIME: self.within_stretch(time)}
        homes.update(zip(self.system.states, states.cells(), strict=True))
        return homes | {UNLOCKED: as_value(0)}

    def hold(self) -> None:
        """Ask anew each question about the states whose answer is held until the next stop."""
        homes = self.homes_at(self.time.value, self.y) | {UNLOCKED: as_value(1)}
        answers = self.code.evaluate(list(self.system.held.values()), homes)
        self.code.assign([self.homes[x] for x in self.system.held], answers)

    def settle(self) -> None:
        """Compute what stays the same until the next stop."""
        numbers = [where(x, 1, 0) if x.is_mask else x for x in self.steady]
        numbers += self.decays.rates.values()
        found = self.code.evaluate(numbers, {**self.homes, TIME: self.inner})
        self.code.assign([*self.steady.values(), *self.decays.rate.cells()], found)

    def pass_arguments(self) -> None:
        """Complete the `call` of a Python function, at its time and the states in `at`."""
        passed = self.code.evaluate(self._passed, self._homes_in_call())
        self.code.assign(self.call.cells()[1:], passed)

    def _irregular(self) -> Array:
        """A number near 1 or -1 for each state, in no pattern that could cancel."""
        numbers, phase = self.scratch(), self.code.cell()
        phase.set(0)
        for i in self.states():
            turned = phase.value + (math.sqrt(5) - 1) / 2
            phase.set(turned - floor(turned))
            numbers[i] = phase.value - where(phase.value < 0.5, 1, 0)
        return numbers

    def _with_jitter(self, slopes: Sequence[Value]) -> list[Value]:
        shaken = {value: value for value in self.steady}
        for position, value in enumerate(self.timing.changing_calls):
            shaken[value] = substituted(value, shaken) * (1 + _JITTER * math.cos(position))
        return all_substituted(slopes, shaken)

    def _homes_in_call(self) -> dict[Value, Location]:
        homes: dict[Value, Location] = {**self.homes, TIME: self.call[0], _JITTER: self.jitter}
        homes[UNLOCKED] = self.unlocked
        homes.update(zip(self.system.states, self.at.cells(), strict=True))
        homes |= {x: cell.value > 0 if x.is_mask else cell for x, cell in self.steady.items()}
        return homes

    def _write_rates(self) -> None:
        code, system, homes = self.code, self.system, self._homes_in_call()
        if system.callback:
            self.pass_arguments()
            code.call_back("slopes")
            homes.update(zip(system.callback.returned, self.rates.cells(), strict=True))
        code.assign(self.rates.cells(), code.evaluate(self._slopes, homes))


class Method(Protocol):
    """One kind of step, with an estimate of its error."""

    interpolates: bool
    """Whether it gives the states within a step. If not, the solver stops at every row."""
    trusted_from: float
    """The share of a step from which `within` is accurate enough to go on from."""

    def __init__(self, runs: Runs) -> None: ...

    def begin(self) -> None:
        """Forget the runs before."""

    def attempt(self, h: Value) -> None:
        """Fill in `trial`, and turn `noise` into its effect on `trial`."""

    def error(self, i: Index, h: Value) -> Value:
        """The estimated error of a state in `trial`."""

    def accept(self, h: Value) -> None:
        """Take note of a step that has passed, before the runs move on."""

    def within(self, i: Index, share: Value) -> Value:
        """A state after a share of the step that has just passed."""

    def state_at(self, i: Index, after: Value) -> Value:
        """A state so long after the beginning of the last step."""
