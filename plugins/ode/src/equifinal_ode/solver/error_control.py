"""The local error test. Each state is judged by its own size, and by nothing else."""

import math
from functools import partial

from equifinal_equations import Index, Value, as_value, equal, where
from equifinal_equations.elementary import maximum, minimum, sign

from .rewriting import CallView
from .runs import LEAST_ERROR, Method, Runs, Status

_PROBE, _ROUNDING = 2.0**-26, 2.0**-50
_COARSE_TIME, _JUST_AFTER_STOP = 2.0**24, 2.0**10
"""In units of the time's resolution: steps that feel its rounding, and the time after a stop."""
_HIDDEN_JUMP = 2.0**-40
_SOONEST_SWITCH = 2.0**-30
"""A switch on a state may end a growth that soon, and rounding would blur one that came sooner."""
_HIGHEST_POWER = 1e4
_TURNED_BACK = 16
"""An error that about halves the step."""


class ErrorTest:
    def __init__(self, runs: Runs, method: Method) -> None:
        self.runs, self.method, self.code = runs, method, runs.code
        self.error, self.rejected = self.code.array(2).cells()
        """The largest error as a share of what is allowed, and the step just rejected, or 0."""
        self.from_zero, self.crosses_zero = self.code.array(2, scratch=True).cells()
        self.shape, self.unresolved = self.code.array(runs.size), self.code.array(runs.size)
        self.timed = runs.timing.varies or bool(runs.system.callback)

    def begin(self) -> None:
        self.runs.fill(self.unresolved, lambda _: 0)
        self.rejected.set(0)

    def probe_noise(self) -> None:
        """Find how far rounding states and functions moves each slope: no step can do better.

        This is what lets a relative tolerance cope with a state that should be zero, and whose
        slope is the difference of large terms.
        """
        runs = self.runs
        runs.jitter.set(_PROBE)
        runs.slopes_at(0, lambda i: runs.y[i] * (1 + _PROBE * runs.irregular[i]), runs.noise)
        runs.jitter.set(0)
        for i in runs.states():
            moved = runs.noise[i] - runs.slope[i]
            runs.noise[i] = where(abs(moved) < math.inf, moved * (_ROUNDING / _PROBE), 0)

    def measure(self, h: Value, horizon: Value) -> None:
        """Find the `error` of the step that has been attempted.

        The `horizon` is the time until the next row or stop.
        """
        runs, code = self.runs, self.code
        if self.timed:
            self._allow_for_rounded_time(h)
        for exact in runs.decays.rates:
            runs.noise[exact] = math.inf
        saturates = self._may_saturate()
        code.assign([self.error, self.from_zero, self.crosses_zero], [0, 0, 0])
        for i in runs.states():
            self.error.set(maximum(self.error.value, self._share(i, h)))
            if saturates:
                self.crosses_zero.set(where(self._crosses_zero(i), 1, self.crosses_zero.value))
        with code.when(self.error.value > 1):
            for i in runs.states():
                self.from_zero.set(where(self._starts_from_zero(i, h), 1, self.from_zero.value))
        rescalable = code.keep((self.from_zero.value > 0) & (self.error.value > 1))
        with code.when(rescalable):
            self._rescale_from_zero(h, horizon)
        self.rejected.set(where(rescalable & (self.error.value > 1), h, 0))
        if not runs.all_decay:
            self._limit_step_by_decay(h)
        if saturates:
            with code.when((self.crosses_zero.value > 0) & (self.error.value <= 1)):
                self._check_zeros(h)

    def finish(self) -> None:
        """Fail a run in which too much happened between two times that are not told apart."""
        runs = self.runs
        for i in runs.states() if self.timed else ():
            allowed = runs.tolerance.relative * runs.peak[i] + runs.tolerance.absolute
            runs.fail(self.unresolved[i] > 10 * (allowed + LEAST_ERROR), Status.SINGULAR)

    def _share(self, i: Index, h: Value) -> Value:
        runs = self.runs
        # Zero times the slope is NaN if the next step could not start.
        error = abs(self.method.error(i, h)) + 0 * runs.trial_slope[i]
        return error / (runs.allowed_error(i) + abs(runs.noise[i]))

    def _limit_step_by_decay(self, h: Value) -> None:
        """An exact decay has no error, but the interpolant of what it feeds must follow it."""
        runs, pace = self.runs, 5 * self.runs.tolerance.relative**0.2
        for at, i in enumerate(runs.decays.rates):
            paces = h * runs.decays.rate[at] / pace
            left = abs(runs.y[i]) / (abs(runs.y[i]) + 0.01 * runs.peak[i] + LEAST_ERROR)
            self.error.set(maximum(self.error.value, left * paces * paces * paces * paces))

    def _starts_from_zero(self, i: Index, h: Value) -> Value:
        runs = self.runs
        from_zero = abs(runs.y[i]) <= _ROUNDING * abs(runs.trial[i])
        return from_zero | self._at_hidden_jump(h) if runs.system.callback else from_zero

    def _at_hidden_jump(self, h: Value) -> Value:
        """A Python function's jumps can be found only by closing in on them, to so many digits."""
        return h <= _HIDDEN_JUMP * self.runs.elapsed.value

    def _rescale_from_zero(self, h: Value, horizon: Value) -> None:
        """Judge each state that starts from zero by the size that it is bound to reach.

        If it grows as a power of the time, its relative error is the same however short the step.
        How little that error has changed since the rejected step tells for how long the power will
        hold, and for so long the state grows at least as the time does, or as its square.
        """
        runs = self.runs
        if runs.system.boundaries or runs.system.callback:
            horizon *= _SOONEST_SWITCH
        self.error.set(0)
        for i in runs.states():
            rise, lead = runs.trial[i] - runs.y[i], h * runs.trial_slope[i]
            shape = self.code.keep(self.method.error(i, h) / (abs(rise) + abs(lead)))
            lasts = self.rejected.value / abs(shape / self.shape[i] - 1)
            lasts = where(self.rejected.value > 4 * h, minimum(lasts, horizon), 0)
            # A power beyond the method's order comes out as anything. So does an unstable step,
            # but its error would have changed by 1 / power.
            certain, power = lasts > 100 * _HIGHEST_POWER * h, lead / rise
            beyond_order = equal(rise, 0) | (certain & ((abs(shape) > 1) | (power < -1)))
            power = where(beyond_order, 3, power)
            speeds_up = (power > 0.9) & (power < _HIGHEST_POWER)
            speeds_up &= abs(runs.slope[i]) <= abs(runs.trial_slope[i])
            squared = power > 2
            if runs.system.callback:
                lasts = where(self._at_hidden_jump(h), runs.elapsed.value, lasts)
                squared &= ~self._at_hidden_jump(h)
            rescaled = self._starts_from_zero(i, h) & speeds_up & (lasts > h)
            share = self._share(i, h)
            scale = (h / lasts) * where(squared, h / lasts, 1)
            later = abs(shape) * scale / runs.tolerance.relative
            share = where(rescaled & (later < share), later, share)
            self.error.set(maximum(self.error.value, share))
            self.shape[i] = shape

    def _allow_for_rounded_time(self, h: Value) -> None:
        """A slope that reads the time sees it rounded, which shows in very short steps."""
        runs, code, time = self.runs, self.code, self.runs.time.value
        resolution = code.keep(runs.resolution(time))
        with code.when(h < _COARSE_TIME * resolution):
            runs.probe(time + h, runs.y.__getitem__)
            for i in runs.states():
                # Scratch memory is written for the masked lanes too.
                moved = resolution * abs(runs.rates[i] - runs.slope[i])
                felt = (h < _COARSE_TIME * resolution) & (moved < math.inf)
                moved = code.keep(where(felt, moved, 0))
                runs.noise[i] = abs(runs.noise[i]) + moved / 8
                singular = runs.elapsed.value + h < _JUST_AFTER_STOP * resolution
                singular &= abs(runs.rates[i]) < abs(runs.slope[i])
                unresolved = where(singular, moved, as_value(0))
                self.unresolved[i] = maximum(self.unresolved[i], unresolved)

    def _may_saturate(self) -> bool:
        """Whether the slopes are anything but polynomials in the states."""
        system, view = self.runs.system, CallView(self.runs.system.calls)
        stateful = view.resting_on(system.states, system.slopes)
        return bool(system.callback) or any(
            x in view.calls or (x.operation == "div" and x.operands[1] in stateful)
            for x in stateful
        )

    def _crosses_zero(self, i: Index) -> Value:
        return sign(self.runs.y[i]) * self.runs.trial[i] < -self.runs.tolerance.absolute

    def _on_chord(self, share: Value, i: Index) -> Value:
        return self.runs.y[i] + share * (self.runs.trial[i] - self.runs.y[i])

    def _check_zeros(self, h: Value) -> None:
        """Reject a step that takes a state through zero, where its slope would turn it back.

        A saturated loss such as `y / (K + y)` is the same on both sides, so no stage need notice.
        """
        runs, code = self.runs, self.code
        for j in runs.states():
            first, last = runs.y[j], runs.trial[j]
            with code.when(self._crosses_zero(j) & (abs(last) > abs(runs.noise[j]) + LEAST_ERROR)):
                share, onward = code.keep(first / (first - last)), code.keep(sign(last))
                between = partial(self._on_chord, share)
                runs.probe(runs.time.value + share * h, between, (j, onward * LEAST_ERROR))
                with code.when(onward * runs.rates[j] < 0):
                    self.error.set(_TURNED_BACK)
