"""The loop around a method's steps: error control, stops, and the outputs at each row.

The routine's arguments are:

    groups, times   how many groups of runs abreast, and at how many times, in rising order
    parameters      (parameters, runs)
    settings        see `Setting`
    rows            (times, 1 + inputs): each time, and the inputs then
    knots           (knots, 3): the signals' tables, each ending in an infinite time
    values          (results, times, runs), which it fills
    verdicts        (runs,), which it fills
    slopes, next_switch   the Python functions of a system that has a `callback`
"""

import math

import numpy as np

from equifinal import Floats
from equifinal_equations import Cell, Home, Index, Routine, Value, Width, as_value, equal, where
from equifinal_equations.elementary import clip, maximum, minimum, sqrt

from ..system import TIME, Schedule, System
from .peaks import PeakWatch
from .runs import Method, Runs, Setting, Tolerance, Verdict
from .stops import Stops

_COUNTS = ("groups", "times")
_POINTERS = ("parameters", "settings", "rows", "knots", "values", "verdicts")
_CALLBACKS = ("slopes", "next_switch")

_SAFETY, _LEAST_FACTOR, _MOST_FACTOR = 0.85, as_value(0.1), as_value(8)
_OVERFLOWING = 1e280
_PROBE, _ROUNDING = 2.0**-26, 2.0**-50
_UNDERSHOOT = 1e-12


class Solver:
    """A method, compiled with one system."""

    def __init__(
        self, system: System, method: type[Method], tolerance: Tolerance, width: Width
    ) -> None:
        self.code = code = Routine(width, _COUNTS, _POINTERS + _CALLBACKS)
        self.runs = runs = Runs(code, system, tolerance)
        self.method, self.stops = method(runs), Stops(runs)
        self.watches = [PeakWatch(runs, peak) for peak in system.peaks]
        self.shown = runs.scratch()
        self.error, self.worst = code.array(2, scratch=True).cells()

        for group in code.range(code.count("groups")):
            self._begin(group)
            for row in code.range(code.count("times")):
                self._advance_to(code.shared("rows", 1 + len(system.inputs), row, 0))
                self._write_outputs(group, row)
            code.argument("verdicts", code.count("groups"))[group] = runs.verdict.value
        self.routine = code.compile()

    def run(
        self,
        work: Floats,
        schedule: Schedule,
        parameters: Floats,
        callbacks: tuple[object, object] = (None, None),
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
        homes: dict[Value, Home] = {**runs.homes, TIME: start}
        homes |= {x: runs.setting(at) for at, x in enumerate(system.inputs, len(Setting))}
        code.assign(
            [runs.time, runs.step, runs.steps, runs.verdict, runs.largest],
            [start, 0.02 * (end - start), 0, Verdict.SOUND, 0],
        )
        code.assign(runs.y.cells(), code.evaluate(system.initial, homes))
        for i in runs.states():
            runs.peak[i] = 0
            runs.fail(~(abs(runs.y[i]) < math.inf), Verdict.BAD_START)
        runs.fail(code.evaluate([system.mistimed], homes)[0] > 0, Verdict.BAD_TIMING)
        self.stops.begin(homes)
        self.method.begin()
        for watch in self.watches:
            watch.begin()

    def _advance_to(self, wanted: Value) -> None:
        runs, code = self.runs, self.code
        with code.repeat_while(lambda: runs.sound & (runs.time.value < wanted)):
            with code.when(runs.time.value >= runs.limit.value):
                self._pass_a_stop()
            for watch in self.watches:
                watch.note()
            limit = runs.limit.value
            self._try_a_step(limit if self.method.interpolates else minimum(limit, wanted))
            runs.steps.set(runs.steps.value + 1)
            runs.fail(runs.steps.value > runs.setting(Setting.BUDGET), Verdict.OVER_BUDGET)

    def _pass_a_stop(self) -> None:
        runs = self.runs
        for watch in self.watches:
            with self.code.when(runs.steps.value > 0):
                watch.note()
        self.stops.pass_one()
        self._note_sizes()
        runs.slopes_at(runs.time.value, runs.y.__getitem__, runs.slope)

    def _try_a_step(self, limit: Value) -> None:
        runs, code, time, planned = self.runs, self.code, self.runs.time.value, self.runs.step.value
        shortest = code.keep(4 * runs.resolution(time))
        wish = maximum(planned, shortest)
        arrives = code.keep(time + 1.05 * wish >= limit)
        end = code.keep(where(arrives, limit, time + wish))
        h = code.keep(end - time)

        self._probe_noise()
        self.method.attempt(h)
        for i in runs.states():
            runs.trial[i] = where(runs.spent(i), 0, runs.trial[i])
        runs.slopes_at(end, runs.trial.__getitem__, runs.trial_slope)
        self._measure_error(h)
        error = self.error.value
        passed = code.keep(error <= 1)

        # At a jump, a state that starts from zero has a large relative error however short the
        # step. So the shortest step is judged against the largest state, which a pole still fails.
        forced, largest = (planned <= shortest) | (h <= shortest), runs.largest.value
        harmless = (self.worst.value <= runs.tolerance.relative * largest) | equal(largest, 0)
        finite = error < math.inf
        accepted = code.keep(passed | (forced & harmless & finite))
        with code.when(forced & ~accepted):
            runs.fail(~finite, Verdict.NOT_FINITE)
            runs.fail(finite, Verdict.SINGULAR)

        factor = clip(_SAFETY / sqrt(sqrt(error)), _LEAST_FACTOR, _MOST_FACTOR)
        following = h * where(finite, factor, _LEAST_FACTOR)
        runs.step.set(
            where(arrives & passed & (factor > 1), maximum(following, planned), following)
        )
        with code.when(accepted):
            self.method.accept(h)
            runs.time.set(end)
            for i in runs.states():
                runs.y[i], runs.slope[i] = runs.trial[i], runs.trial_slope[i]
        with code.when(passed):
            self._note_sizes()
            runs.fail(runs.largest.value > _OVERFLOWING, Verdict.OVERFLOW)

    def _measure_error(self, h: Value) -> None:
        """The `worst` error of any state, and the largest `error` as a share of what is allowed."""
        runs = self.runs
        self.code.assign([self.error, self.worst], [0, 0])
        for i in runs.states():
            # Zero times the slope is NaN if the next step could not start.
            error = abs(self.method.error(i, h)) + 0 * runs.trial_slope[i]
            allowed = runs.allowed_error(i) + abs(runs.noise[i])
            self.code.assign(
                [self.error, self.worst],
                [maximum(self.error.value, error / allowed), maximum(self.worst.value, error)],
            )
        for watch in self.watches:
            self.error.set(maximum(self.error.value, watch.error(h)))

    def _probe_noise(self) -> None:
        """Find how far rounding states and functions moves each slope: no step can do better.

        This is what lets a relative tolerance cope with a state that should be zero, and whose
        slope is the difference of large terms.
        """
        runs = self.runs
        runs.jitter.set(_PROBE)
        runs.slopes_at(
            runs.time.value, lambda i: runs.y[i] * (1 + _PROBE * runs.irregular[i]), runs.noise
        )
        runs.jitter.set(0)
        for i in runs.states():
            moved = runs.noise[i] - runs.slope[i]
            runs.noise[i] = where(abs(moved) < math.inf, moved * (_ROUNDING / _PROBE), 0)

    def _note_sizes(self) -> None:
        runs = self.runs
        for i in runs.states():
            runs.peak[i] = maximum(runs.peak[i], abs(runs.y[i]))
            runs.largest.set(maximum(runs.largest.value, runs.peak[i]))

    def _write_outputs(self, group: Index, row: Index) -> None:
        runs, code, system = self.runs, self.code, self.runs.system
        columns = 1 + len(system.inputs)
        time, *inputs = (code.shared("rows", columns, row, at) for at in range(columns))
        for i in runs.states():
            self.shown[i] = self.method.state_at(i, time)
            # A store that has run dry may end a hair below zero, where outputs are undefined.
            state = self.shown[i]
            self.shown[i] = where((state < 0) & (state > -_UNDERSHOOT * runs.peak[i]), 0, state)
        homes: dict[Value, Home] = {**runs.homes, TIME: time}
        homes.update(zip(system.inputs, inputs, strict=True))
        homes.update(zip(system.states, self.shown.cells(), strict=True))
        homes.update(zip(system.sizes, runs.peak.cells(), strict=True))
        shape = len(system.results), code.count("times"), code.count("groups")
        values = code.argument("values", *shape)
        cells = [Cell(values, (output, row, group)) for output in range(len(system.results))]
        code.assign(cells, code.evaluate(system.results, homes))
