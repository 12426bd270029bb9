"""States that vanish: by underflow, or by reaching zero in a finite time, as a draining tank does.

Such a state is set to zero. From then on, a run fails if what was lost could grow back.
"""

import math

from equifinal_equations import Index, Value, equal, where
from equifinal_equations.elementary import maximum, sign

from .jacobian import Jacobian
from .runs import LEAST_ERROR, Runs, Setting, Status

_TINY = 1e7 * LEAST_ERROR
"""Below this, a state has lost its relative accuracy."""
_HARMLESS_GROWTH = 100
"""The e-folds over a whole run that leave a tiny state of no account."""
_BRIEF, _DRAINED = 2.0**-36, 2.0**-33
_BRIEFEST, _TOLERANCES_LEFT = 2.0**-44, 16
"""A state whose slope grows as it drains, as in a conical tank, runs out of digits in the time."""
_STEPS_IN_AGE = 4


class Underflow:
    def __init__(self, runs: Runs) -> None:
        self.runs, self.code = runs, runs.code
        self.lost, self.any_lost = self.code.array(runs.size), self.code.cell()
        """The sign that each lost state had, and 0 for the others."""
        self.unwatched = self.code.cell()
        """How many of them have no closed form."""
        self.tiny = self.code.cell(scratch=True)

    def begin(self) -> None:
        runs = self.runs
        for i in runs.states():
            self.lost[i] = where(abs(runs.y[i]) < _TINY, sign(runs.y[i]), 0)
        self.code.assign([self.any_lost, self.unwatched], [1, 0])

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

    def longest_step(self) -> Value:
        """No error holds the steps to the changes in a lost state's rates."""
        age = self.runs.time.value - self.runs.setting(Setting.START)
        return where((self.unwatched.value > 0) & (age > 0), age / _STEPS_IN_AGE, math.inf)

    def before_step(self, jacobian: Jacobian | None) -> None:
        """Check that no lost state would grow back, or leave that to the implicit method."""
        runs, code = self.runs, self.code
        if runs.tolerance.absolute:
            return
        with code.when(self.any_lost.value > 0):
            self.any_lost.set(0)
            runs.fill(self.lost, lambda j: where(abs(runs.y[j]) < _TINY, self.lost[j], 0))
            for at, i in enumerate(runs.decays.rates):
                runs.fail(self._is_lost(i) & (runs.decays.rate[at] > 0), Status.STIFF)
            for j in runs.states():
                self.any_lost.set(self.any_lost.value + abs(self.lost[j]))
            exact = sum(abs(self.lost[j]) for j in runs.decays.rates)
            self.unwatched.set(self.any_lost.value - exact)
            with code.when(self.unwatched.value > 0):
                if jacobian:
                    self._check_growth(jacobian)
                else:
                    runs.fail(runs.valid, Status.STIFF)

    def _check_growth(self, jacobian: Jacobian) -> None:
        """Fail if a lost state feeds itself, or if several feed each other (a negative pivot).

        The matrix is (a harmless rate) - (the Jacobian), among the lost states.
        """
        runs, lu = self.runs, jacobian.lu
        for slot, i, j in lu.entries():
            among = ~equal(self.lost[i] * self.lost[j], 0)
            lu.matrix[slot] = where(among, -jacobian.entries[slot], 0)
        harmless = self.code.keep(_HARMLESS_GROWTH / maximum(runs.span, runs.elapsed.value))
        for j in runs.states():
            lu.matrix[lu.diagonal(j)] += harmless
        self._check_diagonal(jacobian)
        lu.factorise()
        self._check_diagonal(jacobian)

    def _check_diagonal(self, jacobian: Jacobian) -> None:
        runs, lu = self.runs, jacobian.lu
        for j in runs.states():
            grows = (lu.matrix[lu.diagonal(j)] < 0) & (abs(runs.slope[j]) < math.inf)
            runs.fail(grows, Status.UNDERFLOW)

    def _is_lost(self, i: Index) -> Value:
        return ~equal(self.lost[i], 0)
