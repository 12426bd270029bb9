"""The test for a steady state, which is what a row at an infinite time asks for.

A state's *pace* is how far it would move, at the rate of the last step, in as long again as has
passed since the last stop. A run is steady once no stop is left, and every pace has been within
the tolerance and falling while that time grew tenfold. A drift, however slow, has a rising pace.
"""

import math

from equifinal_equations import Value, where

from .rodas import Rodas
from .runs import FOR_EVER, LEAST_ERROR, Runs, Status

_WINDOW = 10
_SHARE_OF_PEAK = 1e-6
"""A state on its way to zero is judged by this share of its peak."""
_ROUNDING = 2.0**-44
_WANDERING = 30
"""The pace, in tolerances, of a state that only rounding moves. It gets nowhere near as far."""


class Settling:
    def __init__(self, runs: Runs, method: Rodas) -> None:
        self.runs, self.code, self.lu = runs, runs.code, method.lu
        self.pace, self.noise = self.code.array(runs.size), runs.scratch()
        self.since = self.code.cell()

    def begin(self) -> None:
        self.runs.fill(self.pace, lambda _: 0)

    def note_noise(self, wanted: Value) -> None:
        """Keep the rounding error in the slopes, which makes conserved sums wander."""
        with self.code.when(wanted >= math.inf):
            self.runs.fill(self.noise, lambda i: abs(self.runs.noise[i]))

    def judge(self, h: Value, wanted: Value) -> None:
        """Judge the step that has passed, before the runs move on."""
        runs, code = self.runs, self.code
        with code.when(wanted >= math.inf):
            elapsed = code.keep(runs.elapsed.value + h)
            fresh = (runs.elapsed.value <= 0) | (runs.limit.value < FOR_EVER)
            self.since.set(where(fresh, elapsed, self.since.value))
            # A slow state wanders with the sum that it shares with fast ones.
            runs.fill(self.lu.x, self.noise.__getitem__)
            self.lu.solve()
            for i in runs.states():
                size, rise = abs(runs.trial[i]), abs(runs.trial[i] - runs.y[i])
                least = runs.tolerance.relative * _SHARE_OF_PEAK * runs.peak[i] + LEAST_ERROR
                least += runs.tolerance.absolute
                # A rise that is lost in rounding is read from the slope, unless that is damped.
                lost, lead = rise <= _ROUNDING * size, h * abs(runs.trial_slope[i])
                rounding = lost & (lead > 4 * _ROUNDING * size)
                rise = where(lost & ~rounding, lead, rise)
                rounding |= rise <= 16 * (h * self.noise[i] + abs(self.lu.x[i]))
                pace = code.keep(rise * (elapsed / h))
                gone = (size <= least) & (size < _SHARE_OF_PEAK * runs.peak[i])
                falling = (pace <= self.pace[i]) | rounding | gone
                allowed = where(rounding, _WANDERING, 1) * runs.tolerance.relative * size + least
                quiet = falling & (pace <= allowed)
                self.since.set(where(quiet, self.since.value, elapsed))
                self.pace[i] = pace

    def conclude(self, wanted: Value) -> None:
        """Take a steady run to the end of time."""
        runs = self.runs
        with self.code.when(wanted >= math.inf):
            lasted = runs.elapsed.value >= _WINDOW * self.since.value
            steady = self.code.keep(lasted & (runs.limit.value >= FOR_EVER))
            runs.fail(~steady & (runs.time.value >= FOR_EVER), Status.UNSETTLED)
            runs.time.set(where(steady, math.inf, runs.time.value))
