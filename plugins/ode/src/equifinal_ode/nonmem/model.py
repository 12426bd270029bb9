"""The `ode` model on NONMEM's records. Each run's doses are timed, and its steady states found."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from equifinal import Bools, Floats, InputError, ModelData
from equifinal_equations import check_time_input

from ..resolved import ResolvedODE
from ..schedule import Plan
from ..simulator import OdeSimulator, solvers_for
from ..solvers import Failures, Solution
from ..stages import Stages
from ..system import Schedule
from .compartments import Compartments, RecordsDefinition, driven
from .records import Period, all_records, check_records, periods
from .schedule import DosedPlan, plan_records

INVALID_TIMING = (
    "a dose's F or ALAG is negative, or its modelled rate or duration is not above 0, or one of "
    "them is not finite"
)
LOST = (
    "an additional or lagged dose would reach a compartment that a negative CMT has turned off; "
    "give it a record of its own"
)
_ByState = dict[int, Floats]
_MOST_KNOTS = 1_000_000
"""Runs are solved so few at a time that their knots are about this many."""


class _Timed(NamedTuple):
    """A plan, with the doses of some runs in it."""

    schedule: Schedule
    own: Floats
    """The solver's further parameters, as `(3, runs)`. One run stands for all if they are alike."""
    faults: dict[str, Bools]
    """By reason, the runs that fail, if any do."""


class RecordsSimulator(OdeSimulator):
    def _solve(self, plan: Plan, parameters: Floats) -> Solution:
        assert isinstance(plan, DosedPlan)
        runs, most = parameters.shape[1], 1 + _MOST_KNOTS // (1 + len(plan.doses.times))
        if runs > most:
            first, reasons = self._solve(plan, parameters[:, : runs // 2])
            rest, more = self._solve(plan, parameters[:, runs // 2 :])
            reasons |= {runs // 2 + run: reason for run, reason in more.items()}
            return np.concatenate([first, rest], axis=2), reasons
        settled, unsettled = self._steady_states(plan, parameters)
        timed = self._shared.get(plan) or _timed(plan, parameters, settled)
        if not plan.steady and not plan.model.built.dosing.varies:
            self._shared[plan] = timed
        given = np.empty((len(parameters) + 3, runs))
        given[:-3], given[-3:] = parameters, timed.own
        values, failures = self.solvers.integrate(timed.schedule, given)
        failures |= unsettled
        for reason, faulty in timed.faults.items():
            failures |= dict.fromkeys(np.flatnonzero(np.resize(faulty, runs)).tolist(), reason)
        return values, failures

    @functools.cached_property
    def _shared(self) -> dict[DosedPlan, _Timed]:
        """The plans whose doses no parameter changes."""
        return {}

    def _steady_states(self, plan: DosedPlan, parameters: Floats) -> tuple[_ByState, Failures]:
        """Each settling state's amounts as `(runs, steady records)`, and why any runs have none."""
        if not plan.steady:
            return {}, {}
        system, states = self.solvers.system, plan.model.built.settled
        positions = [system.results.index(system.states[state]) for state in states]
        settled = np.empty((len(states), parameters.shape[1], len(plan.steady)))
        failures: Failures = {}
        for record, run_ins in enumerate(plan.steady.values()):
            found, reasons = self._solve_steady(run_ins, parameters)
            settled[:, :, record], failures = found[positions, -1], reasons | failures
        settled[:, list(failures)] = 0
        return dict(zip(states, settled, strict=True)), failures


def _timed(plan: DosedPlan, parameters: Floats, settled: _ByState) -> _Timed:
    dosing, faults = plan.model.built.dosing(plan.table, parameters), {}
    if not (valid := (dosing >= 0) & (dosing < np.inf)).all():
        faults[INVALID_TIMING] = np.count_nonzero(~valid, axis=(0, 2)) > 0
        dosing[:, faults[INVALID_TIMING]] = 0
    arrivals = plan.arrivals(dosing)
    if plan.model.compartments.switched:
        faults[LOST] = arrivals.lost(plan.rows[-1, 0])
    schedule, firsts = plan.joined(plan.dose_knots(arrivals, settled))
    own = np.empty((3, len(firsts)))
    own[0], own[1], own[2] = firsts, dosing[1].max(axis=1, initial=0), 2 * plan.tick
    return _Timed(schedule, own, faults)


@attrs.frozen(kw_only=True)
class RecordsODE(ResolvedODE):
    definition: RecordsDefinition
    experiments: str
    start: float | None
    starts_together = False

    def bind(self, data: ModelData) -> RecordsSimulator:
        check_time_input(self.inputs, data)
        if data.dated or not data.timed:
            raise InputError("NONMEM's records need a column TIME of numbers or clock times.")
        if data.matched:
            raise InputError(
                "NONMEM's records are read in their order, which another table does not give. Put "
                "the observations among the doses."
            )
        records = all_records(data)
        check_records(records, len(self.definition.states))
        model = driven(self.definition, Compartments.of(records, self.definition.modelled))
        model.built.dosing  # noqa: B018  Its errors show at once, and threads find it ready.
        stages = Stages(model, len(self.parameters), self.max_steps)
        for period in self.solved(data):
            columns = self._columns(period)
            stages.add(plan_records(period, model, self.max_steps), columns, (*columns.values(),))
        return RecordsSimulator(solvers_for(model, self.tolerance), stages, data.rows)

    def solved(self, data: ModelData) -> Iterator[Period]:
        return periods(data, self.experiments, self.start)
