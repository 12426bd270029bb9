"""Rodas5, the L-stable Rosenbrock pair of orders 5 and 4 by Di Marzo (1993), for stiff runs.

It needs no iteration, so runs abreast all do the same work. Each stage solves

    (I / (gamma h) - J) k_s = f(t + c_s h, y + sum_j A_sj k_j) + sum_j C_sj k_j / h + d_s h df/dt

Steps are so long that an interpolant would be far less accurate than they are, so there is none.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from equifinal import Floats
from equifinal_equations import Array, Index, Value, equal, where
from equifinal_equations.elementary import maximum

from .runs import Method, Runs
from .tableau import weighted

_GAMMA = 0.19
# fmt: off
_LAST = (-14.09640773051259, 6.925207756232704, -41.47510893210728, 2.343771018586405,
         24.13215229196062)
_A = (
    (),
    (2.0,),
    (3.040894194418781, 1.041747909077569),
    (2.576417536461461, 1.622083060776640, -0.9089668560264532),
    (2.760842080225597, 1.446624659844071, -0.3036980084553738, 0.2877498600325443),
    _LAST,
    (*_LAST, 1),
    (*_LAST, 1, 1),
)
_C = (
    (),
    (-10.31323885133993,),
    (-21.04823117650003, -7.234992135176716),
    (32.22751541853323, -4.943732386540191, 19.44922031041879),
    (-20.69865579590063, -8.816374604402768, 1.260436877740897, -0.7495647613787146),
    (-46.22004352711257, -17.49534862857472, -289.6389582892057, 93.60855400400906,
     318.3822534212147),
    (34.20013733472935, -14.15535402717690, 57.82335640988400, 25.83362985412365,
     1.408950972071624, -6.551835421242162),
    (42.57076742291101, -13.80770672017997, 93.98938432427124, 18.77919633714503,
     -31.58359187223370, -6.685968952921985, -5.810979938412932),
)
# fmt: on
_SOLUTION = (*_LAST, 1, 1, 1)


def _square(rows: tuple[tuple[float, ...], ...]) -> Floats:
    return np.array([[*row, *[0.0] * (len(rows) - len(row))] for row in rows])


_DRIFTS = np.linalg.solve(np.eye(len(_C)) / _GAMMA - _square(_C), np.ones(len(_C)))
_TIMES = _square(_A) @ _DRIFTS
_NUDGE = 2.0**-17


class Rodas(Method):
    interpolates = False

    def __init__(self, runs: Runs) -> None:
        self.runs, self.code = runs, runs.code
        self.stages = [runs.scratch() for _ in _A]
        self.matrix = self.code.array(runs.size, runs.size, scratch=True)
        self.drift, self.near, self.far, self.moved, self.x = (runs.scratch() for _ in range(5))
        self._substitute = self.code.subroutine(self._write_substitution)

    def attempt(self, h: Value) -> None:
        runs = self.runs
        self._differentiate(h)
        self._factorise()
        per_time = self.code.keep(1 / h)
        for s, stage in enumerate(self.stages):
            if s:
                time = runs.time.value + float(_TIMES[s]) * h
                runs.slopes_at(time, partial(self._state, _A[s]), stage)
            self._solve(partial(self._right_side, s, h, per_time), stage)
        self._solve(lambda i: runs.noise[i] / _GAMMA, runs.noise)
        for i in runs.states():
            runs.trial[i] = self._state(_SOLUTION, i)
        runs.slopes_at(runs.time.value + h, runs.trial.__getitem__, runs.trial_slope)

    def error(self, i: Index, h: Value) -> Value:
        return self.stages[-1][i]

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
            size = maximum(abs(y), 2.0**-10 * abs(h * runs.slope[j])) + runs.least_error(j)
            nudge = keep((y + _NUDGE * where(y < 0, -size, size)) - y)
            for times, into in (1, self.near), (2, self.far):
                self.moved[j] = y + times * nudge
                runs.slopes_at(time, self.moved.__getitem__, into)
            self.moved[j] = y
            per_nudge = keep(1 / nudge)
            for i in runs.states():
                self.matrix[i, j] = -self._difference(i) * per_nudge
            self.matrix[j, j] += 1 / (_GAMMA * h)
        if runs.timing.varies or runs.system.callback:
            nudge = keep((time + maximum(2.0**-10 * h, runs.resolution(time))) - time)
            for times, into in (1, self.near), (2, self.far):
                runs.slopes_at(time + times * nudge, runs.y.__getitem__, into)
            for i in runs.states():
                self.drift[i] = self._difference(i) / nudge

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
