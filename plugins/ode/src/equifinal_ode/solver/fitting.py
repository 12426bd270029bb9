"""Exponential fitting: following a steady decay through many e-folds a step (Lawson, 1967).

A state that has long been falling as exp(m t) is solved for as z = y exp(-m t), which hardly
changes. The choice rests on the rate alone, so states in a fast equilibrium make it together.
"""

from contextlib import AbstractContextManager

from equifinal_equations import Array, Value, multiply_add, where
from equifinal_equations.elementary import exp, log, minimum

from .jacobian import Jacobian
from .runs import Runs

_LONG, _STEADY = 6, 0.05
"""E-folds within the `age`, and the share by which the rate may change in one."""
_MOST_E_FOLDS = 8
"""In a step, so that its stages cannot miss what a curve in the state does on the way."""


class ExponentialFit:
    def __init__(self, runs: Runs) -> None:
        self.runs, self.code = runs, runs.code
        self.seen, self.rate = (self.code.array(runs.size) for _ in range(2))
        """Each state's rate over the last step, and the one that it is fitted with, or 0."""
        self.fastest, self.age = self.code.array(2).cells()
        """The time since a stop. One during a fit does not count, since each underflow is one."""
        self.factor = runs.scratch()

    def begin(self) -> None:
        for i in self.runs.states():
            self.seen[i], self.rate[i] = 0, 0
        self.fastest.set(0)

    def if_any(self) -> AbstractContextManager[None]:
        """Within, a run with no fitted state must only multiply by 1 and add 0."""
        return self.code.when(self.fastest.value < 0)

    def add_drift(self, jacobian: Jacobian, change: Array, h: Value) -> None:
        """Add what the factors' own change does to the slopes of z, over the step."""
        runs = self.runs
        for i in runs.states():
            change[i] -= (h * self.rate[i]) * runs.slope[i]
            self.factor[i] = (h * self.rate[i]) * runs.y[i]
        for slot, i, j in jacobian.lu.entries():
            change[i] = multiply_add(jacobian.entries[slot], self.factor[j], change[i])

    def set_factors(self, after: Value) -> None:
        for i in self.runs.states():
            self.factor[i] = 1
            with self.code.when(self.rate[i] < 0):
                self.factor[i] = exp(self.rate[i] * after)

    def accept(self, h: Value) -> None:
        runs, code = self.runs, self.code
        # The least fall that a step shows if its rate has lasted for `_LONG` e-folds.
        per_time = code.keep(1 / h)
        goes_on = (runs.elapsed.value > 0) | (self.fastest.value < 0)
        self.age.set(where(goes_on, self.age.value, 0) + h)
        kept = code.keep(exp(-_LONG * h / self.age.value))
        self.fastest.set(0)
        for i in runs.states():
            first, last = abs(runs.y[i]), where(runs.y[i] < 0, -runs.trial[i], runs.trial[i])
            falls = code.keep((last > 0) & (last < kept * first))
            with code.when(falls | (self.seen[i] < 0)):
                rate = code.keep(where(falls, log(last / first) * per_time, 0))
                steady = abs(rate - self.seen[i]) < _STEADY * (rate * h) * rate
                self.seen[i], self.rate[i] = rate, where(steady, rate, 0)
                self.fastest.set(minimum(self.fastest.value, self.rate[i]))
        with self.if_any():
            runs.step.set(minimum(runs.step.value, -_MOST_E_FOLDS / self.fastest.value))
