"""The highest value that a quantity has had, wherever that lies between the rows.

It is read at the ends of steps. What a step would miss of it counts as that step's error, so the
steps close in on a new peak until one ends there.
"""

import math
from collections.abc import Callable

from equifinal_equations import Index, Value, as_value, where
from equifinal_equations.elementary import maximum, sqrt

from ..system import Peak
from .runs import Runs

_INCREMENT = 2.0**-12
"""The share of a step over which a quantity's rise is measured."""


class PeakTracker:
    def __init__(self, runs: Runs, peak: Peak) -> None:
        self.runs, self.code, self.peak = runs, runs.code, peak
        self.height, self.time = self.code.array(2).cells()
        self.states = runs.scratch()
        runs.locations |= {peak.height: self.height, peak.time: self.time}

    def begin(self) -> None:
        self.code.assign([self.height, self.time], [-math.inf, self.runs.time.value])

    def note(self) -> None:
        time = self.runs.time.value
        noted = self.peak.including(self._at(time, self.runs.y.__getitem__), time)
        self.code.assign([self.height, self.time], self.code.evaluate(noted, self.runs.locations))

    def error(self, h: Value) -> Value:
        """What the step being tried would miss, as a share of the error that is allowed."""
        runs, time, dt = self.runs, self.runs.time.value, _INCREMENT * h
        first = self._at(time, runs.y.__getitem__)
        last = self._at(time + h, runs.trial.__getitem__)
        after = self._at(time + dt, lambda i: runs.y[i] + dt * runs.slope[i])
        before = self._at(time + h - dt, lambda i: runs.trial[i] - dt * runs.trial_slope[i])
        rise, lead, trail = last - first, (after - first) / _INCREMENT, (last - before) / _INCREMENT

        # The top of the cubic that has these ends and slopes.
        square, cube = 3 * rise - 2 * lead - trail, lead + trail - 2 * rise
        root = sqrt(square * square - 3 * cube * lead)
        at = where(square > 0, -(square + root) / (3 * cube), lead / (root - square))
        top, end = first + at * (lead + at * (square + at * cube)), maximum(first, last)
        missed = top - maximum(self.height.value, end)
        share = missed / (runs.tolerance.relative * abs(top) + runs.tolerance.absolute)
        return where((at > 0) & (at < 1) & (share < math.inf), share, as_value(0))

    def _at(self, time: Value, state: Callable[[Index], Value]) -> Value:
        runs = self.runs
        runs.fill(self.states, state)
        locations = runs.locations_at(time, self.states)
        return self.code.keep(self.code.evaluate([self.peak.of], locations)[0])
