"""RODAS, the L-stable Rosenbrock pair of orders 4 and 3 by Hairer and Wanner (1996).

It needs no iteration, so stiff runs abreast all do the same work. Each stage solves

    (I / (gamma h) - J) k_s = f(t + c_s h, y + sum_j A_sj k_j) + sum_j C_sj k_j / h + d_s h df/dt

Steps are so long that an interpolant would be far less accurate than they are, so there is none.
Rodas5 would take fewer steps, but its error estimate is zero for a state that only accumulates.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from equifinal import Floats
from equifinal_equations import Array, Index, Value, equal, where
from equifinal_equations.elementary import maximum, minimum

from .runs import Method, Runs
from .tableau import weighted

_GAMMA = 0.25
_LAST = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950)
_A = (
    (),
    (1.544,),
    (0.9466785280815826, 0.2557011698983284),
    (3.314825187068521, 2.896124015972201, 0.9986419139977817),
    _LAST,
    (*_LAST, 1),
)
_C = (
    (),
    (-5.6688,),
    (-2.430093356833875, -0.2063599157091915),
    (-0.1073529058151375, -9.594562251023355, -20.47028614809616),
    (7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160),
    (
        8.083246795921522,
        -7.981132988064893,
        -31.52159432874371,
        16.31930543123136,
        -6.058818238834054,
    ),
)
_SOLUTION = (*_LAST, 1, 1)


def _square(rows: tuple[tuple[float, ...], ...]) -> Floats:
    return np.array([[*row, *[0.0] * (len(rows) - len(row))] for row in rows])


_DRIFTS = np.linalg.solve(np.eye(len(_C)) / _GAMMA - _square(_C), np.ones(len(_C)))
_TIMES = _square(_A) @ _DRIFTS
_NUDGE = 2.0**-17
_MOST_INHERITED = 1e-14
_GRAINS_A_NUDGE = 1000


class Rodas(Method):
    interpolates = False

    def __init__(self, runs: Runs) -> None:
        self.runs, self.code = runs, runs.code
        self.stages = [runs.scratch() for _ in _A]
        self.matrix = self.code.array(runs.size, runs.size, scratch=True)
        self.drift, self.near, self.far, self.moved, self.x = (runs.scratch() for _ in range(5))
        self.memory = runs.scratch()
        """For how long each state keeps an error: the step, or less if it relaxes sooner."""
        self.grain = self.code.array(runs.size)
        """The change in each state that is lost in rounding, as the last step found it."""
        self._substitute = self.code.subroutine(self._write_substitution)

    def begin(self) -> None:
        for i in self.runs.states():
            self.grain[i] = 0

    def attempt(self, h: Value) -> None:
        runs = self.runs
        self._differentiate(h)
        self._factorise()
        self._follow_noise()
        per_time = self.code.keep(1 / h)
        for s, stage in enumerate(self.stages):
            if s:
                time = runs.time.value + float(_TIMES[s]) * h
                runs.slopes_at(time, partial(self._state, _A[s]), stage)
            self._solve(partial(self._right_side, s, h, per_time), stage)
        for i in runs.states():
            runs.trial[i] = self._state(_SOLUTION, i)

    def error(self, i: Index, h: Value) -> Value:
        return self.stages[-1][i]

    def accept(self, h: Value) -> None:
        """Nothing of a step is needed later."""

    def state_at(self, i: Index, time: Value) -> Value:
        return self.runs.y[i]

    def _state(self, weights: tuple[float, ...], i: Index) -> Value:
        return self.runs.y[i] + weighted(weights, self.stages, i)

    def _right_side(self, s: int, h: Value, per_time: Value, i: Index) -> Value:
        drift = h * float(_DRIFTS[s]) * self.drift[i]
        if not s:
            return self.runs.slope[i] + drift
        return self.stages[s][i] + weighted(_C[s], self.stages, i) * per_time + drift

    def _differentiate(self, h: Value) -> None:
        """Fill in the matrix, and df/dt, by differences of the second order.

        They lead away from zero, below which many equations mean nothing.
        """
        runs, time, keep = self.runs, self.runs.time.value, self.code.keep
        for i in runs.states():
            self.moved[i] = runs.y[i]
            self.drift[i] = 0
        for j in runs.states():
            y = runs.y[j]
            size = maximum(abs(y), 2.0**-10 * abs(h * runs.slope[j]))
            size += runs.least_error(j) + _GRAINS_A_NUDGE / _NUDGE * self.grain[j]
            nudge = keep((y + _NUDGE * where(y < 0, -size, size)) - y)
            for times, into in (1, self.near), (2, self.far):
                self.moved[j] = y + times * nudge
                runs.slopes_at(time, self.moved.__getitem__, into)
            self.moved[j] = y
            per_nudge = keep(1 / nudge)
            for i in runs.states():
                self.matrix[i, j] = -self._difference(i) * per_nudge
            self.memory[j] = 1 / (1 / h + abs(self.matrix[j, j]))
            self.matrix[j, j] += 1 / (_GAMMA * h)
        if runs.timing.varies or runs.system.callback:
            nudge = keep((time + maximum(2.0**-10 * h, runs.resolution(time))) - time)
            for times, into in (1, self.near), (2, self.far):
                runs.slopes_at(time + times * nudge, runs.y.__getitem__, into)
            for i in runs.states():
                self.drift[i] = self._difference(i) / nudge

    def _follow_noise(self) -> None:
        """A state bears the rounding in its own slope, and in the slopes of those that feed it."""
        runs = self.runs
        self._solve(lambda i: abs(runs.noise[i]) * runs.irregular[i], self.near)
        for i in runs.states():
            inherited = minimum(abs(self.near[i]) / _GAMMA, _MOST_INHERITED * runs.largest.value)
            runs.noise[i] = self.grain[i] = abs(runs.noise[i]) * self.memory[i] + inherited

    def _difference(self, i: Index) -> Value:
        here = self.runs.slope[i]
        return 2 * (self.near[i] - here) - 0.5 * (self.far[i] - here)

    def _factorise(self) -> None:
        """Gaussian elimination in place, which leaves the pivots' reciprocals on the diagonal.

        Rows are not exchanged, so the states' scales do not matter. A poor pivot spoils the error
        estimate, and the shorter step that follows strengthens the diagonal.
        """
        code, matrix, size = self.code, self.matrix, self.runs.size
        for k in code.range(size):
            matrix[k, k] = 1 / matrix[k, k]
            for i in code.range(size, after=k):
                with code.when(~equal(matrix[i, k], 0)):
                    factor = matrix[i, k] = code.keep(matrix[i, k] * matrix[k, k])
                    for j in code.range(size, after=k):
                        matrix[i, j] -= factor * matrix[k, j]

    def _solve(self, right_side: Callable[[Index], Value], into: Array) -> None:
        for i in self.runs.states():
            self.x[i] = right_side(i)
        self._substitute()
        for i in self.runs.states():
            into[i] = self.x[i]

    def _write_substitution(self) -> None:
        code, matrix, x, size = self.code, self.matrix, self.x, self.runs.size
        for k in code.range(size):
            known = x[k]
            for i in code.range(size, after=k):
                x[i] -= matrix[i, k] * known
        for k in code.range(size, backwards=True):
            known = x[k] = code.keep(x[k] * matrix[k, k])
            for i in code.range(k):
                x[i] -= matrix[i, k] * known
