"""Solving batches of runs: explicitly at first, and again with the stiff method where needed."""

import collections
import functools
from collections.abc import Sequence

import numpy as np

from equifinal import Floats, Ints, Simulation
from equifinal_equations import Width, in_order, vector_lanes

from .changes import difference
from .definition import Definition
from .experiments import RUN_INS
from .python.callbacks import Calls
from .schedule import Plan
from .solver.dormand_prince import DormandPrince
from .solver.integration import Solver
from .solver.rodas import Rodas
from .solver.runs import Method, Status, Tolerance
from .steady_state import UNSETTLED, RunIns
from .system import Schedule

_REASONS = {
    Status.BAD_START: "an initial value is not finite",
    Status.BAD_TIMING: "a dose's lag is negative, or its duration is not above 0",
    Status.OVERFLOW: "the solution grows without limit",
    Status.UNDERFLOW: "a state falls below the range of floating point and would grow back; "
    "solve for its logarithm",
    Status.CHATTER: "a condition on a state flips back and forth without end",
    Status.NOT_FINITE: "a slope is NaN or infinite, as from the root of a negative state",
    Status.SINGULAR: "the solution becomes infinite, or changes too abruptly to follow",
    Status.OVER_BUDGET: 'the solver needs more than "max_steps" steps, as for a fast oscillation',
}
Planned = tuple[Plan | RunIns, Ints]
"""A period, with the columns that hold its parameters."""
Failures = dict[int, str]
Solution = tuple[Floats, Failures]
"""Values as `(results, times, runs)`, and why any runs failed."""
_FEW_OPERATIONS = 400


class Solvers:
    """A model's compiled methods, which serve any data. Few models ever need the stiff one."""

    def __init__(self, model: Definition, tolerance: Tolerance) -> None:
        self.model, self.system, self.tolerance = model, model.built.system, tolerance
        self.explicit = self._solver(DormandPrince)

    @functools.cached_property
    def implicit(self) -> Solver:
        return self._solver(Rodas)

    def _solver(self, method: type[Method]) -> Solver:
        # A second vector hides the delays of a small system, and takes long to compile for others.
        vectors = 2 if len(in_order(self.system.slopes)) <= _FEW_OPERATIONS else 1
        width = Width() if self.model.called_back else Width(vector_lanes(), vectors)
        return Solver(self.system, method, self.tolerance, width)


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
        return self._integrate(plan.schedule, parameters)

    def _integrate(self, schedule: Schedule, parameters: Floats) -> Solution:
        values, statuses, raised = self._run(self.solvers.explicit, schedule, parameters)
        if not statuses.any():
            return values, {}
        again = np.flatnonzero(statuses >= Status.NOT_FINITE)
        if len(again):
            stiff, given = self.solvers.implicit, parameters[:, again]
            values[:, :, again], statuses[again], raised = self._run(stiff, schedule, given)
        failed = np.flatnonzero(statuses).tolist()
        reasons = {run: _REASONS[Status(int(statuses[run]))] for run in failed}
        return values, reasons | {int(again[run]): reason for run, reason in raised.items()}

    def _run(
        self, solver: Solver, schedule: Schedule, parameters: Floats
    ) -> tuple[Floats, Floats, Failures]:
        """Values, statuses, and the exceptions that made any runs fail."""
        work = solver.routine.work()
        if not self.model.called_back:
            return *solver.run(work, schedule, parameters), {}
        runs = parameters.shape[1]
        values = np.empty((len(self.solvers.system.results), len(schedule.rows), runs))
        statuses, raised = np.empty(runs), {}
        calls = Calls(self.model.called_back, solver.runs, work)
        for run in range(runs):
            one, given = slice(run, run + 1), parameters[:, [run]]
            values[:, :, one], statuses[one] = solver.run(work, schedule, given, calls.pointers)
            if (reason := calls.last_error()) and statuses[run] == Status.NOT_FINITE:
                raised[run] = reason
        return values, statuses, raised
