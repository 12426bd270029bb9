"""RODAS, the L-stable Rosenbrock pair of orders 4 and 3 by Hairer and Wanner (1996).

It needs no iteration, so the runs in a vector all do the same work. Each stage solves

    (I / (gamma h) - J) k_s = f(t + c_s h, y + sum_j A_sj k_j) + sum_j C_sj k_j / h + d_s h df/dt

Steps are so long that the interpolant is far less accurate than they are. It only finds switches.
Rodas5 would take fewer steps, but its error estimate is zero for a state that only accumulates.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from equifinal import Floats
from equifinal_equations import Array, Index, Operand, Value, as_value, where
from equifinal_equations.elementary import maximum, minimum

from .linear_algebra import factorise, weighted
from .runs import LEAST_ERROR, Method, Runs
from .time_dependence import greater, lesser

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
    (8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
     -6.058818238834054),
)  # fmt: skip
_SOLUTION = (*_LAST, 1, 1)
_DENSE_OUTPUT = (
    (10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823,
     1.025137723295662),
    (-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386,
     -6.594389125716872),
)  # fmt: skip


def _square(rows: tuple[tuple[float, ...], ...]) -> Floats:
    return np.array([[*row, *[0.0] * (len(rows) - len(row))] for row in rows])


_D = np.linalg.solve(np.eye(len(_C)) / _GAMMA - _square(_C), np.ones(len(_C)))
_NODES = _square(_A) @ _D
_INCREMENT = 2.0**-17
_MOST_INHERITED = 1e-14
_ULPS_AN_INCREMENT, _FEWEST_ULPS = 1000, 16
_LEAST_REFINEMENT = as_value(2.0**-26)
_STRAIGHT, _FELT = 2.0**-8, 2.0**-8


class Rodas(Method):
    interpolates, settles, trusted_from = False, True, 0.9

    def __init__(self, runs: Runs) -> None:
        super().__init__(runs)
        self.stages = [runs.scratch() for _ in _A]
        self.matrix = self.code.array(runs.size, runs.size, scratch=True)
        self.df_dt, self.near, self.far, self.moved, self.x = (runs.scratch() for _ in range(5))
        self.rate, self.refinement = self.code.array(runs.size), self.code.array(runs.size)
        """How fast each state relaxes, and by what its increment is cut to see a linear slope."""
        self.curvature, self.increment = runs.scratch(), runs.scratch()
        """By what share that rate changes over the increment, where the step relies on it."""
        self.sharpest = self.code.cell(scratch=True)
        self.ulp = self.code.array(runs.size)
        """The change in each state that is lost in rounding, as the last step found it."""
        self._substitute = self.code.subroutine(self._write_substitution)

    def begin(self) -> None:
        for i in self.runs.states():
            self.ulp[i], self.rate[i], self.refinement[i] = 0, 0, 1

    def attempt(self, h: Value) -> None:
        runs = self.runs
        self._differentiate(h)
        # A poor pivot spoils the error estimate, and a shorter step strengthens the diagonal.
        factorise(self.matrix)
        self._follow_noise(h)
        per_time = self.code.keep(1 / h)
        for s, stage in enumerate(self.stages):
            if s:
                runs.slopes_at(float(_NODES[s]) * h, partial(self._state, _A[s]), stage)
            self._solve(partial(self._right_side, s, h, per_time), stage)
        runs.fill(runs.trial, partial(self._state, _SOLUTION))

    def error(self, i: Index, h: Value) -> Value:
        """The last stage, unless the state's rate of relaxation does not hold for the step.

        A rate that is too high pins the state, and damps that estimate with it. So it is then in
        doubt by all that its slope could have moved it.
        """
        runs, estimate = self.runs, self.stages[-1][i]
        moved = lesser(abs(runs.trial[i] - runs.y[i]), 100 * runs.allowed_error(i))
        pinned = self.curvature[i] * greater(moved, self.increment[i]) > 0.25 * self.increment[i]
        return where(pinned, abs(estimate) + abs(h * runs.slope[i]), estimate)

    def interpolate(self, i: Index, share: Value) -> Value:
        quadratic, cubic = (weighted(weights, self.stages, i) for weights in _DENSE_OUTPUT)
        rise = weighted(_SOLUTION, self.stages, i)
        return self.runs.y[i] + share * (rise + (1 - share) * (quadratic + share * cubic))

    def _state(self, weights: tuple[float, ...], i: Index) -> Value:
        return self.runs.y[i] + weighted(weights, self.stages, i)

    def _right_side(self, s: int, h: Value, per_time: Value, i: Index) -> Value:
        df_dt = h * float(_D[s]) * self.df_dt[i]
        if not s:
            return self.runs.slope[i] + df_dt
        return self.stages[s][i] + weighted(_C[s], self.stages, i) * per_time + df_dt

    def _differentiate(self, h: Value) -> None:
        """Fill in the matrix, and df/dt, by differences of the second order.

        They lead away from zero, below which many equations mean nothing.
        """
        runs, time, keep = self.runs, self.runs.time.value, self.code.keep
        diagonal = keep(1 / (_GAMMA * h))
        for i in runs.states():
            self.moved[i], self.df_dt[i] = runs.y[i], 0
        for j in runs.states():
            y = runs.y[j]
            reach = 2.0**-10 * abs(runs.slope[j]) * self._memory(j, h)
            size = greater(abs(y) * self.refinement[j], reach)
            ulps = _FEWEST_ULPS + _ULPS_AN_INCREMENT * self.refinement[j]
            size += LEAST_ERROR + ulps * (1 / _INCREMENT) * self.ulp[j]
            increment = keep((y + _INCREMENT * where(y < 0, -size, size)) - y)
            for times, into in (1, self.near), (2, self.far):
                self.moved[j] = y + times * increment
                runs.slopes_at(0, self.moved.__getitem__, into)
            self.moved[j] = y
            per_increment = keep(1 / increment)
            for i in runs.states():
                self.matrix[i, j] = -self._difference(i) * per_increment
            self._note_curvature(j, h, abs(increment))
            self.matrix[j, j] += diagonal
        timed = runs.timing.varies or runs.system.callback
        if timed or runs.decays.rates:
            increment = 2.0**-10 * h
            later = time + maximum(increment, runs.resolution(time))
            increment = keep(later - time if timed else increment)
            per_increment = 1 / increment
            if timed:  # Within a step too short for its digits, the time stands still.
                per_increment = where(8 * h < runs.resolution(time), 0, per_increment)
            for times, into in (1, self.near), (2, self.far):
                runs.slopes_at(times * increment, runs.y.__getitem__, into)
            runs.fill(self.df_dt, lambda i: self._difference(i) * per_increment)

    def _note_curvature(self, j: Index, h: Value, increment: Value) -> None:
        runs, rate, refinement = self.runs, abs(self.matrix[j, j]), self.refinement[j]
        loose = h * rate < 1
        curvature = self.code.keep(self._curvature(j, where(loose, _FELT, 0)))
        self.curvature[j], self.increment[j] = where(loose, 0, curvature), increment
        self.rate[j] = where(rate < math.inf, rate, 0)
        self.sharpest.set(curvature)
        # Elsewhere, no other state's slope can change much within an increment.
        if runs.system.callback or any(x.in_pulse for x in runs.system.boundaries):
            for i in runs.states():
                curvature = self._curvature(i, _FELT)
                self.sharpest.set(maximum(self.sharpest.value, curvature))
                jumps = curvature > 0.5  # A jump has no derivative.
                self.matrix[i, j] = where(jumps, 0, self.matrix[i, j])
        self.refinement[j] = where(
            self.sharpest.value < _STRAIGHT,
            lesser(1.5 * refinement, as_value(1)),
            greater(refinement * (1 / 16), _LEAST_REFINEMENT),
        )

    def _curvature(self, i: Index, felt: Operand) -> Value:
        """A slope's second difference beyond rounding, as a share of its first.

        At the slope's turning point that is nothing, so the `felt` share of the slope is added.
        """
        here = self.runs.slope[i]
        near, far = self.near[i] - here, self.far[i] - here
        rounding = 8 * abs(self.runs.noise[i]) + 2.0**-48 * abs(here)
        first = greater(abs(near), 0.5 * abs(far)) + felt * abs(here) + LEAST_ERROR
        return (abs(far - 2 * near) - rounding) / first

    def _memory(self, i: Index, h: Value) -> Value:
        """For how long a state keeps an error: the step, or less if it relaxes sooner."""
        return h / (1 + h * self.rate[i])

    def _follow_noise(self, h: Value) -> None:
        """A state bears the rounding in its own slope, and in the slopes of those that feed it."""
        runs = self.runs
        self._solve(lambda i: abs(runs.noise[i]) * runs.irregular[i], self.near)
        for i in runs.states():
            inherited = abs(self.near[i]) * (1 / _GAMMA)
            inherited = minimum(inherited, _MOST_INHERITED * runs.largest.value)
            noise = abs(runs.noise[i]) * self._memory(i, h) + inherited
            runs.noise[i] = self.ulp[i] = self.code.keep(where(noise < math.inf, noise, 0))

    def _difference(self, i: Index) -> Value:
        here = self.runs.slope[i]
        return 2 * (self.near[i] - here) - 0.5 * (self.far[i] - here)

    def _solve(self, right_side: Callable[[Index], Value], into: Array) -> None:
        self.runs.fill(self.x, right_side)
        self._substitute()
        self.runs.fill(into, self.x.__getitem__)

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
