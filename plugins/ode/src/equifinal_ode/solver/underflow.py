"""States that vanish: by underflow, or by reaching zero in a finite time, as a draining tank does.

Such a state is set to zero. From then on, a run fails if what was lost could grow back.
"""

import math

from equifinal_equations import Index, Value, equal, where
from equifinal_equations.elementary import maximum, minimum, sign

from .linear_algebra import factorise
from .runs import LEAST_ERROR, Runs, Setting, Status

_TINY = 1e7 * LEAST_ERROR
"""Below this, a state has lost its relative accuracy."""
_HARMLESS_GROWTH = 100
"""The e-folds over a whole run that leave a tiny state of no account."""
_BRIEF, _DRAINED = 2.0**-36, 2.0**-33
_BRIEFEST, _TOLERANCES_LEFT = 2.0**-44, 16
"""A state whose slope grows as it drains, as in a conical tank, runs out of digits in the time."""
_STEPS_IN_AGE = 16


class Underflow:
    def __init__(self, runs: Runs) -> None:
        self.runs, self.code = runs, runs.code
        self.lost, self.any_lost = self.code.array(runs.size), self.code.cell()
        """The sign that each lost state had, and 0 for the others."""
        self.matrix = self.code.array(runs.size, runs.size)
        self.tiny = self.code.cell(scratch=True)

    def begin(self) -> None:
        runs = self.runs
        for i in runs.states():
            self.lost[i] = where(abs(runs.y[i]) < _TINY, sign(runs.y[i]), 0)
        self.any_lost.set(1)

    def after_step(self, h: Value) -> None:
        """A state has drained if it is all but gone, and falls in steps that take no time."""
        runs, code = self.runs, self.code
        brief = code.keep(h <= _BRIEF * runs.elapsed.value)
        self.tiny.set(0)
        for i in runs.states():
            size = abs(runs.y[i])
            self.tiny.set(where(size < _TINY, self.tiny.value + size, self.tiny.value))
        with code.when(brief | (self.tiny.value > 0)):
            for i in runs.states():
                y, peak = runs.y[i], runs.peak[i]
                falling = -sign(y) * runs.slope[i] * h > 0.01 * abs(y)
                last = max(_TOLERANCES_LEFT * runs.tolerance.relative, _DRAINED)
                left = where(h <= _BRIEFEST * runs.elapsed.value, last, _DRAINED)
                drained = brief & falling & (abs(y) < left * peak)
                with code.when(drained | ((abs(y) < _TINY) & (abs(y) > 0) & (peak >= _TINY))):
                    self.lost[i] = sign(y)
                    self.any_lost.set(1)
                    with code.when(drained | (abs(y) < LEAST_ERROR)):
                        runs.y[i] = 0
                        runs.limit.set(runs.time.value)

    def before_step(self) -> None:
        """Fail if a lost state feeds itself, or if several feed each other (a negative pivot)."""
        runs, code = self.runs, self.code
        if runs.tolerance.absolute:
            return
        with code.when(self.any_lost.value > 0):
            self.any_lost.set(0)
            for j in runs.states():
                self.lost[j] = where(abs(runs.y[j]) < _TINY, self.lost[j], 0)
                self.any_lost.set(maximum(self.any_lost.value, abs(self.lost[j])))
        with code.when(self.any_lost.value > 0):
            self._differentiate()
            self._check_diagonal()
            factorise(self.matrix, self._is_lost)
            self._check_diagonal()
            # No error holds the steps to the changes in their rates any longer.
            age = runs.time.value - runs.setting(Setting.START)
            step = runs.step.value
            runs.step.set(where(age > 0, minimum(step, age / _STEPS_IN_AGE), step))

    def _check_diagonal(self) -> None:
        runs = self.runs
        for j in runs.states():
            defined = abs(runs.slope[j]) < math.inf
            runs.fail(self._is_lost(j) & defined & (self.matrix[j, j] < 0), Status.UNDERFLOW)

    def _is_lost(self, i: Index) -> Value:
        return ~equal(self.lost[i], 0)

    def _differentiate(self) -> None:
        """Fill in the lost states' columns of (a harmless rate) - (the Jacobian)."""
        runs = self.runs
        for j in runs.states():
            with self.code.when(self._is_lost(j)):
                seed = self.code.keep(self.lost[j] * _TINY)
                runs.probe(runs.time.value, runs.y.__getitem__, (j, runs.y[j] + seed))
                for i in runs.states():
                    self.matrix[i, j] = (runs.slope[i] - runs.rates[i]) / seed
                self.matrix[j, j] += _HARMLESS_GROWTH / maximum(runs.span, runs.elapsed.value)
