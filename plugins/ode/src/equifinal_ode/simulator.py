"""Simulating batches of runs, period by period."""

import collections
import functools
from collections.abc import Sequence

import numpy as np

from equifinal import Floats, Ints, Simulation

from .changes import difference
from .experiments import RUN_INS
from .schedule import Plan
from .solver.solvers import Failures, Solution, Solvers
from .steady_state import UNSETTLED, RunIns

Planned = tuple[Plan | RunIns, Ints]
"""A period, with the columns that hold its parameters."""

solvers_for = functools.lru_cache(maxsize=8)(Solvers)
"""Uncertain inputs bind a model anew for each run."""


class OdeSimulator:
    """Threads can share it: each call has its own working memory."""

    def __init__(self, solvers: Solvers, periods: Sequence[Planned], rows: int) -> None:
        self.model, self.solvers, self.periods, self.rows = solvers.model, solvers, periods, rows

    def __call__(self, parameters: Floats, /) -> Simulation:
        parameters = np.asarray(parameters, np.float64)
        values = np.empty((len(self.model.outputs), self.rows, len(parameters)))
        failures: Failures = {}
        failed: dict[bytes, list[int]] = {}
        for period, columns in self.periods:
            if isinstance(period, RunIns):
                plan = period.plan(RUN_INS[0])
                solved, reasons = self._solve_steady(period, parameters.T[columns])
            else:
                plan, (solved, reasons) = period, self._solve(period, parameters.T[columns])
            if reasons:
                failures = reasons | failures
                failed.setdefault(columns.tobytes(), []).extend(reasons)
            for output, name in enumerate(self.model.outputs):
                found = solved[output, plan.positions]
                if name in plan.earlier:
                    found = difference(found, solved[output, plan.earlier[name]])
                values[output, plan.table_rows] = found
        for key, runs in failed.items():
            values[:, self._rows_that_fail_together[key][:, None], runs] = np.nan
        return Simulation(values.T, failures)

    @functools.cached_property
    def _rows_that_fail_together(self) -> dict[bytes, Ints]:
        """Those of all the periods that read the same parameters."""
        parts = collections.defaultdict(list)
        for period, columns in self.periods:
            plan = period.plan(RUN_INS[0]) if isinstance(period, RunIns) else period
            parts[columns.tobytes()].append(plan.table_rows)
        return {key: np.concatenate(rows) for key, rows in parts.items()}

    def _solve_steady(self, period: RunIns, parameters: Floats) -> Solution:
        """Each run's results after the shortest run-in in which it settles."""
        outputs, waiting = len(self.model.outputs), np.arange(parameters.shape[1])
        results = len(self.solvers.system.results)
        values = np.empty((results, len(period.plan(RUN_INS[0]).rows), len(waiting)))
        failures: Failures = {}
        for doses in RUN_INS:
            solved, reasons = self._solve(period.plan(doses), parameters[:, waiting])
            values[:, :, waiting] = solved
            failures |= {int(waiting[run]): reason for run, reason in reasons.items()}
            done = period.settled(doses, solved[outputs:], self.solvers.tolerance)
            done[list(reasons)] = True
            waiting = waiting[~done]
            if not len(waiting):
                break
        return values, failures | dict.fromkeys(waiting.tolist(), UNSETTLED)

    def _solve(self, plan: Plan, parameters: Floats) -> Solution:
        return self.solvers.integrate(plan.schedule, parameters)
