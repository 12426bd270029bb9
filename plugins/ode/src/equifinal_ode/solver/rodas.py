"""Rodas5P, the L-stable Rosenbrock pair of orders 5 and 4 by Steinebach (2023).

It needs no iteration, so the runs in a vector all do the same work. Each stage solves

    (I / (gamma h) - J) k_s = f(t + c_s h, y + sum_j A_sj k_j) + sum_j C_sj k_j / h + d_s h df/dt

In a stiff state the interpolant is far less accurate than the step. It only finds switches.
"""

import math

import numpy as np

from equifinal import Floats
from equifinal_equations import Index, Value, multiply_add, where
from equifinal_equations.elementary import exp, minimum, sign

from .fitting import ExponentialFit
from .jacobian import jacobian_for
from .linear_algebra import weighted
from .runs import Method, Runs

GAMMA = 0.21193756319429014
_LAST = (
    -7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
    0.030198172008377946,
)  # fmt: skip
_A = (
    (),
    (3.0,),
    (2.849394379747939, 0.45842242204463923),
    (-6.954028509809101, 2.489845061869568, -10.358996098473584),
    (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641),
    _LAST,
    (*_LAST, 1),
    (*_LAST, 1, 1),
)
_C = (
    (),
    (-14.155112264123755,),
    (-17.97296035885952, -2.859693295451294),
    (147.12150275711716, -1.41221402718213, 71.68940251302358),
    (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306),
    (24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125,
     -0.6610691825249471),
    (30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783,
     -19.097331116725623, -28.087943162872662),
    (37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047,
     -40.06618937091002, -54.66780262877968, -9.48861652309627),
)  # fmt: skip
_SOLUTION = (*_LAST, 1, 1, 1)
_DENSE_OUTPUT = (
    (25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204,
     0.524948541321073, 1.1241088310450404, 0.4272876194431874, -0.17202221070155493),
    (-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796,
     20.176138334709044, 15.98066361424651, -6.789040303419874, -6.710236069923372),
    (11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643,
     -52.072871366152654, -59.78993625266729, -0.15582684282751913, 4.883087185713722),
)  # fmt: skip


def _square(rows: tuple[tuple[float, ...], ...]) -> Floats:
    return np.array([[*row, *[0.0] * (len(rows) - len(row))] for row in rows])


_D = np.linalg.solve(np.eye(len(_C)) / GAMMA - _square(_C), np.ones(len(_C)))
_D[np.abs(_D) < 1e-12] = 0
_NODES = np.r_[(_square(_A) @ _D)[: len(_LAST)], 1, 1, 1]
_MOST_INHERITED = 1e-14


class Rodas(Method):
    interpolates, implicit, trusted_from = False, True, 0.9

    def __init__(self, runs: Runs) -> None:
        super().__init__(runs)
        self.stages, self.z = [runs.scratch() for _ in _A], runs.scratch()
        self.jacobian, self.fit = jacobian_for(runs), ExponentialFit(runs)
        self.lu, self.df_dt = self.jacobian.lu, runs.scratch()
        self.rate, self.h = self.code.array(runs.size), self.code.cell()
        """The fitted rates and the length of the last step, for its interpolant."""

    def begin(self) -> None:
        self.jacobian.begin()
        self.fit.begin()

    def attempt(self, h: Value) -> None:
        runs, fit, x = self.runs, self.fit, self.lu.x
        self._factorise(h)
        self._follow_noise(h)
        per_time = self.code.keep(1 / h)
        for s, stage in enumerate(self.stages):
            self._find_slopes(s, h)
            for i in runs.states():
                side = runs.rates[i]
                if s:
                    side = multiply_add(weighted(_C[s], self.stages, i), per_time, side)
                x[i] = multiply_add(self.df_dt[i], float(_D[s]), side) if _D[s] else side
            self.lu.solve()
            runs.fill(stage, x.__getitem__)
        runs.fill(runs.trial, lambda i: self.z[i] + x[i])
        with fit.if_any():
            runs.fill(runs.trial, lambda i: runs.trial[i] * fit.factor[i])
        self.jacobian.find_pinned(h)

    def error(self, i: Index, h: Value) -> Value:
        """The last stage, unless the state's rate of relaxation does not hold for the step.

        A rate that is too high pins the state, and damps that estimate with it. So it is then in
        doubt by all that its slope could have moved it. If the slopes at both ends point apart, the
        step has crossed a pole.
        """
        runs, estimate = self.runs, self.stages[-1][i]
        way = sign(runs.trial[i] - runs.y[i])
        apart = (way * runs.slope[i] < 0) & (way * runs.trial_slope[i] > 0)
        doubt = where(apart, math.inf, abs(estimate) + abs(h * runs.slope[i]))
        return where(self.jacobian.pinned[i] > 0, doubt, estimate)

    def accept(self, h: Value) -> None:
        if self.runs.system.boundaries:
            self.runs.fill(self.rate, self.fit.rate.__getitem__)
            self.h.set(h)
        self.fit.accept(h)

    def interpolate(self, i: Index, share: Value) -> Value:
        quadratic, cubic, quartic = (weighted(weights, self.stages, i) for weights in _DENSE_OUTPUT)
        bend = quadratic + share * (cubic + share * quartic)
        z = self.runs.y[i] + share * (weighted(_SOLUTION, self.stages, i) + (1 - share) * bend)
        return z * exp(self.rate[i] * self.h.value * share)

    def _factorise(self, h: Value) -> None:
        """A poor pivot spoils the error estimate, and a shorter step strengthens the diagonal."""
        runs, jacobian, matrix = self.runs, self.jacobian, self.lu.matrix
        for slot in self.code.range(self.lu.size):
            matrix[slot] = -jacobian.entries[slot]
        diagonal = self.code.keep(1 / (GAMMA * h))
        for i in runs.states():
            matrix[self.lu.diagonal(i)] += diagonal + self.fit.rate[i]
            self.df_dt[i] = h * jacobian.df_dt[i]
        with self.fit.if_any():
            self.fit.add_drift(jacobian, self.df_dt, h)
        self.lu.factorise()

    def _find_slopes(self, s: int, h: Value) -> None:
        """Leave a stage's in `rates`."""
        runs, fit, z = self.runs, self.fit, self.z
        if not s:
            runs.fill(runs.rates, lambda i: runs.slope[i] - fit.rate[i] * runs.y[i])
            return
        for i in runs.states():
            onward = len(_A[s]) > len(_LAST)
            rise = self.stages[s - 1][i] if onward else weighted(_A[s], self.stages, i)
            z[i] = runs.at[i] = self.code.keep((z if onward else runs.y)[i] + rise)
        with fit.if_any():
            if _NODES[s] != _NODES[s - 1]:
                fit.set_factors(float(_NODES[s]) * h)
            runs.fill(runs.at, lambda i: z[i] * fit.factor[i])
        runs.rates_after(float(_NODES[s]) * h)
        with fit.if_any():
            runs.fill(runs.rates, lambda i: runs.rates[i] / fit.factor[i] - fit.rate[i] * z[i])

    def _follow_noise(self, h: Value) -> None:
        """A state bears the rounding in its own slope, and in the slopes of those that feed it."""
        runs, x = self.runs, self.lu.x
        runs.fill(x, lambda i: abs(runs.noise[i]) * runs.irregular[i])
        self.lu.solve()
        for i in runs.states():
            inherited = minimum(abs(x[i]) * (1 / GAMMA), _MOST_INHERITED * runs.largest.value)
            memory = h / (1 + h * self.jacobian.rate(i))
            noise = abs(runs.noise[i]) * memory + inherited
            runs.noise[i] = self.jacobian.ulp[i] = self.code.keep(where(noise < math.inf, noise, 0))
