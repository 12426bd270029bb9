"""The loop around a method's steps: error control, stops, and the outputs at each row.

The routine's arguments are:

    groups, times   how many groups of runs abreast, and at how many times, in rising order
    parameters      (parameters, runs)
    settings        see `Setting`
    rows            (times, 1 + inputs): each time, and the inputs then
    knots           (knots, 3): the signals' tables, each ending in an infinite time
    values          (results, times, runs), which it fills
    verdicts        (runs,), which it fills
    slopes, next_switch, switches   the Python functions of a system that has a `callback`
"""

import contextlib
import math
from functools import reduce

import numpy as np

from equifinal import Floats
from equifinal_equations import Cell, Index, Location, Routine, Value, Width, as_value, equal, where
from equifinal_equations.elementary import clip, maximum, minimum, sign, sqrt

from ..system import TIME, Schedule, System
from .closed_form import ClosedForm
from .crossings import Crossings
from .error_test import ErrorTest
from .peaks import PeakWatch
from .roots import with_safe_roots
from .runs import Method, Runs, Setting, Tolerance, Verdict
from .state_dependence import with_boundaries
from .stops import Stops
from .vanishing import Vanishing

_COUNTS = ("groups", "times")
_POINTERS = ("parameters", "settings", "rows", "knots", "values", "verdicts")
_CALLBACKS = ("slopes", "next_switch", "switches")

_SAFETY, _LEAST_FACTOR, _MOST_FACTOR = 0.85, as_value(0.1), as_value(8)
_OVERFLOWING = 1e280
_AT_A_JUMP = 0.01
"""An error estimate may be this share of the true error, if the step holds a jump."""
_SHORTEST_SHARE, _SHORTEST = 2.0**-47, 1e-300
"""The shortest step, as a share of the time since the last stop, and just after one."""


class Solver:
    """A method, compiled with one system."""

    def __init__(
        self, system: System, method: type[Method], tolerance: Tolerance, width: Width
    ) -> None:
        self.code = code = Routine(width, _COUNTS, _POINTERS + _CALLBACKS)
        system = with_safe_roots(with_boundaries(system), tolerance)
        self.runs = runs = Runs(code, system, tolerance)
        self.method = ClosedForm(runs) if runs.all_decay else method(runs)
        self.stops = Stops(runs)
        self.watches = [PeakWatch(runs, peak) for peak in system.peaks]
        self.shown, self.began = runs.scratch(), code.cell()
        """The states at a row, and when the last step began, counted from the last stop."""
        self.test, self.vanishing = ErrorTest(runs, self.method), Vanishing(runs)
        self.crossings = Crossings(runs, self.method) if system.boundaries else None

        for group in code.range(code.count("groups")):
            self._begin(group)
            for row in code.range(code.count("times")):
                self._advance_to(code.shared("rows", 1 + len(system.inputs), row, 0))
                self._write_outputs(group, row)
            self.test.conclude()
            code.argument("verdicts", code.count("groups"))[group] = runs.verdict.value
        self.routine = code.compile()

    def run(
        self,
        work: Floats,
        schedule: Schedule,
        parameters: Floats,
        callbacks: tuple[object, ...] = (None,) * len(_CALLBACKS),
    ) -> tuple[Floats, Floats]:
        """Values as `(results, times, runs)`, and each run's `Verdict`."""
        runs, abreast, times = parameters.shape[1], self.code.width.runs, len(schedule.rows)
        groups = -(-runs // abreast)
        padded = np.empty((len(parameters), groups * abreast))
        padded[:, :runs], padded[:, runs:] = parameters, parameters[:, -1:]
        values = np.empty((len(self.runs.system.results), times, groups * abreast))
        verdicts = np.empty(groups * abreast)
        arrays = padded, schedule.settings, schedule.rows, schedule.knots, values, verdicts
        pointers = [array.ctypes.data for array in arrays]
        self.routine.function(work.ctypes.data, groups, times, *pointers, *callbacks)
        return values[:, :, :runs], verdicts[:runs]

    def _begin(self, group: Index) -> None:
        runs, code, system = self.runs, self.code, self.runs.system
        given = code.argument("parameters", len(system.parameters), code.count("groups"))
        for position, parameter in enumerate(system.parameters):
            runs.homes[parameter].set(given[position, group])
        start, end = runs.setting(Setting.START), runs.setting(Setting.END)
        homes: dict[Value, Location] = {**runs.homes, TIME: start}
        homes |= {x: runs.setting(at) for at, x in enumerate(system.inputs, len(Setting))}
        code.assign(
            [runs.time, runs.step, runs.steps, runs.verdict, runs.largest, runs.unlocked],
            [start, 0.02 * (end - start), 0, Verdict.SOUND, 0, 0],
        )
        code.assign(runs.y.cells(), code.evaluate(system.initial, homes))
        for i in runs.states():
            runs.peak[i] = 0
            runs.fail(~(abs(runs.y[i]) < math.inf), Verdict.BAD_START)
        runs.fail(code.evaluate([system.mistimed], homes)[0] > 0, Verdict.BAD_TIMING)
        self.stops.begin(homes)
        for part in self.method, self.test, self.vanishing, self.crossings, *self.watches:
            if part:
                part.begin()

    def _advance_to(self, wanted: Value) -> None:
        runs, code = self.runs, self.code
        with code.repeat_while(lambda: runs.sound & (runs.time.value < wanted)):
            with code.when(runs.time.value >= runs.limit.value):
                self._pass_a_stop()
            for watch in self.watches:
                watch.note()
            with self._unless_instant(wanted):
                self.vanishing.before_step()
                self._try_a_step(wanted)
            runs.steps.set(runs.steps.value + 1)
            runs.fail(runs.steps.value > runs.setting(Setting.BUDGET), Verdict.OVER_BUDGET)

    def _unless_instant(self, wanted: Value) -> contextlib.AbstractContextManager[None]:
        """Move the clock alone from a stop to another event of the same instant, or else enter."""
        runs, code = self.runs, self.code
        if runs.system.instant is None:
            return contextlib.nullcontext()
        reach = code.keep(minimum(runs.limit.value, wanted))
        brief = reach - runs.time.value < runs.homes[runs.system.instant].value
        instant = code.keep(brief & equal(runs.elapsed.value, 0))
        with code.when(instant):
            code.assign([runs.time, runs.stopped], [reach, reach])
        return code.when(~instant)

    def _pass_a_stop(self) -> None:
        runs = self.runs
        for watch in self.watches:
            with self.code.when(runs.steps.value > 0):
                watch.note()
        self.code.assign([runs.stopped, runs.elapsed], [runs.time.value, 0])
        self.stops.pass_one()
        self._note_sizes()
        runs.decays.begin_step(runs.y)
        runs.slopes_at(0, runs.y.__getitem__, runs.slope)

    def _try_a_step(self, wanted: Value) -> None:
        runs, code = self.runs, self.code
        limit = runs.limit.value if self.method.interpolates else minimum(runs.limit.value, wanted)
        planned, elapsed = runs.step.value, runs.elapsed.value
        shortest = code.keep(_SHORTEST_SHARE * elapsed + _SHORTEST)
        wish = maximum(planned, shortest)
        left = maximum(limit - runs.stopped.value - elapsed, shortest)
        arrives = code.keep(1.05 * wish >= left)
        h = code.keep(where(arrives, left, wish))

        error = self._attempt(h, minimum(limit, wanted) - runs.stopped.value - elapsed)
        passed, finite = code.keep(error <= 1), code.keep(error < math.inf)
        with code.when(~passed & (h <= shortest)):
            runs.fail(~finite, Verdict.NOT_FINITE)
            runs.fail(finite, Verdict.SINGULAR)
        factor = clip(_SAFETY / sqrt(sqrt(error)), _LEAST_FACTOR, _MOST_FACTOR)
        following = h * where(finite, factor, _LEAST_FACTOR)
        runs.step.set(
            where(arrives & passed & (factor > 1), maximum(following, planned), following)
        )
        if runs.system.callback:
            passed = self._ask_python_for_switches(error, h)
        if self.crossings:
            self.crossings.after_attempt(error)
        with code.when(passed):
            self.method.accept(h)
            if self.crossings:
                runs.taken.set(h)
                self.crossings.cut_short(h)
                taken, crossed = runs.taken.value, self.crossings.found.value > 0
                with code.when(taken > 0):
                    self._move_on(taken, arrives & (taken >= h), limit)
                    runs.limit.set(where(crossed, runs.time.value, runs.limit.value))
            else:
                self._move_on(h, arrives, limit)

    def _attempt(self, h: Value, horizon: Value) -> Value:
        """Fill in `trial`, and give its error as a share of what is allowed."""
        runs = self.runs
        runs.decays.begin_step(runs.y)
        self.test.probe_noise()
        self.method.attempt(h)
        runs.slopes_at(h, runs.trial.__getitem__, runs.trial_slope)
        for exact in runs.decays.rates:
            runs.trial[exact] = runs.at[exact]
        self.test.measure(h, horizon)
        errors = (watch.error(h) for watch in self.watches)
        return self.code.keep(reduce(maximum, errors, self.test.error.value))

    def _ask_python_for_switches(self, error: Value, h: Value) -> Value:
        """Whether a step may stand. If it spans a window, the next one ends within that."""
        runs, code, passed = self.runs, self.code, error <= 1
        with code.when(passed):
            for i in runs.states():
                # Where a state turns, the tangents at both ends meet beyond its extreme.
                lead, trail = h * runs.slope[i], h * runs.trial_slope[i]
                meeting = lead * (runs.trial[i] - runs.y[i] - trail) / (lead - trail)
                runs.rates[i] = where(sign(lead) * trail < 0, meeting, 0)
            code.call_back("switches")
        opens, closes = runs.call[0], runs.rates[0]
        doubtful = code.keep(passed & ((closes < 1) | ((opens < 1) & (error > _AT_A_JUMP))))
        with code.when(doubtful):
            # A step that is nearly as long would be stretched to the same stop again.
            runs.step.set(h * minimum(where(closes < 1, (opens + closes) / 2, 0.5), as_value(0.9)))
        return code.keep(passed & ~doubtful)

    def _move_on(self, h: Value, arrives: Value, limit: Value) -> None:
        runs = self.runs
        elapsed = self.code.keep(runs.elapsed.value + h)
        runs.time.set(where(arrives, limit, minimum(runs.stopped.value + elapsed, limit)))
        self.code.assign([self.began, runs.elapsed], [runs.elapsed.value, elapsed])
        for i in runs.states():
            runs.y[i], runs.slope[i] = runs.trial[i], runs.trial_slope[i]
        self._note_sizes()
        runs.fail(runs.largest.value > _OVERFLOWING, Verdict.OVERFLOW)
        self.vanishing.after_step(h)

    def _note_sizes(self) -> None:
        runs = self.runs
        for i in runs.states():
            runs.peak[i] = maximum(runs.peak[i], abs(runs.y[i]))
            runs.largest.set(maximum(runs.largest.value, runs.peak[i]))

    def _write_outputs(self, group: Index, row: Index) -> None:
        runs, code, system = self.runs, self.code, self.runs.system
        columns = 1 + len(system.inputs)
        time, *inputs = (code.shared("rows", columns, row, at) for at in range(columns))
        after = code.keep(time - runs.stopped.value - self.began.value)
        for i in runs.states():
            self.shown[i] = self.method.state_at(i, after)
        runs.decays.fill(self.shown, after)
        for i in runs.states():
            self.shown[i] = where(equal(time, runs.time.value), runs.y[i], self.shown[i])
        homes: dict[Value, Location] = {**runs.homes, TIME: time}
        homes.update(zip(system.inputs, inputs, strict=True))
        homes.update(zip(system.states, self.shown.cells(), strict=True))
        homes.update(zip(system.sizes, runs.peak.cells(), strict=True))
        shape = len(system.results), code.count("times"), code.count("groups")
        values = code.argument("values", *shape)
        cells = [Cell(values, (output, row, group)) for output in range(len(system.results))]
        code.assign(cells, code.evaluate(system.results, homes))
