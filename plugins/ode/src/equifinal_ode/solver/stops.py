"""Where a run must stop: at each knot of its forcing and doses, and at each switch in time."""

import math
from functools import reduce
from operator import or_

from equifinal_equations import Location, Value, as_value, variable, where
from equifinal_equations.elementary import maximum, minimum

from ..system import TIME, Signal
from .runs import Runs, Setting
from .time_dependence import lesser

_KNOT_COLUMNS = 3
_PATIENCE, _PATIENCE_A_STOP = 20_000, 100
_SHARE_OF_AGE = 2.0**-10
"""Bounds on two curves that nearly coincide part only over tiny intervals. A run that has tried so
many intervals judges one by its ends, if it is within this share of the time since the start."""
_FIRST, _LAST, _TRIES_LEFT = (variable("search", position) for position in range(3))


class Stops:
    def __init__(self, runs: Runs) -> None:
        self.runs, self.code = runs, runs.code
        self.readers = [_Reader(runs, signal) for signal in runs.system.signals]
        self.switches = runs.timing.switches(_FIRST, _LAST)
        self.clear, self.width, self.tries_left, self.most_kept = self.code.array(4).cells()

    def begin(self, homes: dict[Value, Location]) -> None:
        first = len(Setting) + len(self.runs.system.inputs)
        for position, reader in enumerate(self.readers, first):
            reader.begin(self.runs.setting(position), homes)
        self.runs.limit.set(self.runs.time.value)
        self.tries_left.set(_PATIENCE)

    def pass_one(self) -> None:
        """Take in all that happens at this stop, and find the next."""
        runs, time = self.runs, self.runs.time.value
        runs.inner.set(time + runs.resolution(time))
        for reader in self.readers:
            reader.catch_up()
        for reader in self.readers:
            reader.give_doses()
        due = [reader.due.value for reader in self.readers]
        runs.limit.set(reduce(minimum, due, runs.setting(Setting.END)))
        runs.hold()
        runs.settle()
        if self.switches:
            self._stop_before_a_switch()
        if runs.system.callback:
            self._ask_python_for_a_switch()

    def _stop_before_a_switch(self) -> None:
        """Extend the time that is known to be `clear`, until not even the least interval is."""
        runs, code = self.runs, self.code
        inner = runs.inner.value
        code.assign([self.clear, self.width, self.most_kept], [inner, runs.limit.value - inner, 1])
        self.tries_left.set(maximum(self.tries_left.value, as_value(0)) + _PATIENCE_A_STOP)
        with code.repeat_while(lambda: self.clear.value < runs.limit.value):
            first = self.clear.value
            least = code.keep(first + runs.resolution(first))
            last = code.keep(minimum(maximum(first + self.width.value, least), runs.limit.value))
            blocked, share = self._examine(first, last)
            guess = first + (last - first) * lesser(share, self.most_kept.value)
            shorter = guess - 0.5 * runs.resolution(guess) - first
            runs.limit.set(where(blocked & (last <= least), first, runs.limit.value))
            self.clear.set(where(blocked, first, last))
            self.width.set(where(blocked, shorter, 8 * (last - first)))
            self.most_kept.set(where(blocked, 0.5, 1))
            self.tries_left.set(self.tries_left.value - 1)

    def _examine(self, first: Value, last: Value) -> tuple[Value, Value]:
        """Whether a switch may lie between two times, and a guess at the share that precedes it."""
        age = _FIRST - self.runs.setting(Setting.START) + _SHARE_OF_AGE * self.runs.span
        thorough = (_TRIES_LEFT > 0) | (_SHARE_OF_AGE * age < _LAST - _FIRST)
        possible = [switch.possible(thorough) for switch in self.switches]
        share = as_value(1)
        for switch, matters in zip(self.switches, possible, strict=True):
            its_share = switch.share_before()
            share = lesser(where(matters, where(its_share <= 1, its_share, 0.5), 1), share)
        homes: dict[Value, Location] = {_FIRST: first, _LAST: last, _TRIES_LEFT: self.tries_left}
        homes |= self.runs.homes
        found = self.code.evaluate([reduce(or_, possible), share], homes)
        return self.code.keep(found[0]), found[1]

    def _ask_python_for_a_switch(self) -> None:
        runs = self.runs
        runs.call[0] = runs.inner.value
        for i in runs.states():
            runs.at[i] = runs.y[i]
        runs.pass_arguments()
        self.code.call_back("next_switch")
        switch = runs.call[0]
        before = maximum(switch - 0.5 * runs.resolution(switch), runs.inner.value)
        runs.limit.set(lesser(before, runs.limit.value))


class _Reader:
    """A run's place in the table of one signal."""

    def __init__(self, runs: Runs, signal: Signal) -> None:
        self.runs, self.code, self.signal = runs, runs.code, signal
        self.row, self.due, self.delay, self.passed = self.code.array(4).cells()

    def begin(self, first_row: Value, homes: dict[Value, Location]) -> None:
        delay, own = self.code.evaluate([self.signal.delay, self.signal.first], homes)
        self.code.assign([self.row, self.due, self.delay], [first_row + own, -math.inf, delay])

    def catch_up(self) -> None:
        runs, code, signal = self.runs, self.code, self.signal
        self.passed.set(0)
        with code.repeat_while(lambda: self.due.value <= runs.time.value):
            row = self.row.value
            for column, part in enumerate([signal.since, signal.value, signal.slope]):
                runs.homes[part].set(code.look_up("knots", _KNOT_COLUMNS, row, column))
            self.passed.set(self.passed.value + runs.homes[signal.value].value)
            self.row.set(row + 1)
            self.due.set(code.look_up("knots", _KNOT_COLUMNS, row + 1, 0) + self.delay.value)

    def give_doses(self) -> None:
        runs = self.runs
        for state, factor in self.signal.jumps.items():
            with self.code.when(abs(self.passed.value) > 0):
                homes: dict[Value, Location] = {**runs.homes, TIME: runs.time}
                homes[runs.system.states[state]] = runs.y[state]
                runs.y[state] += self.passed.value * self.code.evaluate([factor], homes)[0]
