"""A period's records as the tables that the solver reads.

Records that share a time are set apart by ticks, each some units in the last place of the time, so
that the solver meets them in their order. No time passes in a tick.
"""

import functools
from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints

from ..definition import begun_knots
from ..doses import infusion_rates, repeated
from ..experiments import RUN_INS, Experiment
from ..forcing import in_time_order, knots
from ..schedule import Plan
from ..steady_state import RunIns
from .compartments import Dosing, RecordsDefinition
from .items import OBSERVATION
from .records import ADDED_STEADY_STATE, Period, Records

_SHORTEST_INFUSION = 1e6
"""In ticks, during which nothing flows. A shorter one is given at once, and loses nothing."""
_TICK = 2.0**-44


@attrs.frozen(eq=False)
class Doses:
    """Single doses, each with what its record says."""

    records: Ints
    """Its record's place among the dose records."""
    states: Ints
    times: Floats
    """When it is given."""
    written: Floats
    """Its record's time."""
    earliest: Floats
    """Its record's own moment, among those that share that time."""
    until: Floats
    """When its compartment is next turned off."""

    def repeated(self, every: Floats, before: Ints | int, counts: Ints) -> "Doses":
        """Of each, so many `before` it, and `counts` from it on."""
        source, times = repeated(self.times, every, counts, before)
        doses = Doses(*(x[source] for x in attrs.astuple(self, recurse=False)))
        return attrs.evolve(doses, times=times)

    def arrivals(self, dosing: Floats, tick: float) -> "Arrivals":
        """`dosing` is the amount, lag and duration, as `(3, runs, records)`.

        What has arrived before its record is part of a steady state already. A dose that is due at
        the time of a later record comes a `tick` before it.
        """
        amounts, lags, durations = dosing.take(self.records, axis=2)
        due = self.times + lags
        past = np.maximum(self.written - due, 0)
        left = np.maximum(durations - past, 0)
        amounts *= np.divide(left, durations, out=1.0 * (past == 0), where=durations > 0)
        starts = np.maximum(due - tick, self.earliest)
        ends = starts + left * (left > _SHORTEST_INFUSION * tick)
        return Arrivals(self.states, starts, ends, amounts, self.until)


@attrs.frozen(eq=False)
class Arrivals:
    """Times and amounts are `(runs, doses)`."""

    states: Ints
    starts: Floats
    ends: Floats
    amounts: Floats
    until: Floats

    def lost(self, end: float) -> Bools:
        """The runs in which one would reach a compartment that has been turned off."""
        late = (self.starts > self.until) & (self.starts < end) & (self.amounts > 0)
        return np.count_nonzero(late, axis=1) > 0

    def boluses(self, state: int, origin: float, times: Floats, amounts: Floats) -> Floats:
        """Knots of the amounts that enter at once, with some more at these `times`."""
        own, more = self.states == state, 1 + len(times)
        table = np.zeros((max(len(self.starts), len(amounts)), more + np.count_nonzero(own), 3))
        table[:, 0, 0], table[:, 1:more, 0], table[:, 1:more, 1] = origin, times, amounts
        table[:, more:, 0] = self.starts[:, own]
        table[:, more:, 1] = (self.amounts * (self.ends == self.starts))[:, own]
        return in_time_order(table)

    def infusions(self, state: int, origin: float) -> Floats:
        own = self.states == state
        starts, ends = self.starts[:, own], self.ends[:, own]
        rates = np.zeros(ends.shape)
        np.divide(self.amounts[:, own], ends - starts, out=rates, where=ends > starts)
        ends = np.maximum(starts, np.minimum(ends, self.until[own]))
        return infusion_rates(origin, starts, ends, rates)


@attrs.frozen(eq=False, kw_only=True, slots=False)
class DosedPlan(Plan):
    """All of a schedule but the knots of its doses, which may differ from run to run."""

    model: RecordsDefinition
    table: Floats
    """The dose records, as `Dosing` takes them."""
    records: Doses
    """The first dose of each."""
    every: Floats
    counts: Ints
    """How many doses each gives."""
    steady: Mapping[int, RunIns] = attrs.field(factory=dict)
    """For each that is at steady state, the doses that lead to it."""
    tick: float = 0

    @functools.cached_property
    def doses(self) -> Doses:
        return self.records.repeated(self.every, self.run_in, self.counts)

    def arrivals(self, dosing: Floats) -> Arrivals:
        """With those doses before each steady state that have not ended by then, in any run."""
        doses = self.doses
        if self.steady:
            ends = (dosing[1] + dosing[2]).max(axis=0)
            running = np.divide(ends, self.every, np.zeros_like(ends), where=self._at_steady_state)
            if (before := np.minimum(np.ceil(running), RUN_INS[-1]).astype(np.int64)).any():
                doses = self.records.repeated(self.every, before, self.counts)
        return doses.arrivals(dosing, self.tick)

    def dose_knots(self, arrivals: Arrivals, settled: Mapping[int, Floats]) -> list[Floats]:
        """`settled` is what the steady states add to each state, as `(runs, steady records)`."""
        built, times = self.model.built, self.records.earliest[self._at_steady_state]
        origin, zeros = self.origin, np.zeros((1, len(times)))
        boluses = [arrivals.boluses(x, origin, times, settled.get(x, zeros)) for x in built.filled]
        return boluses + [arrivals.infusions(x, origin) for x in built.compartments.infused]

    @functools.cached_property
    def _at_steady_state(self) -> Bools:
        return np.isin(np.arange(len(self.table)), list(self.steady))


def plan_records(period: Period, model: RecordsDefinition, max_steps: int) -> DosedPlan:
    records, subject = period.records, period.subject
    own, dosed = np.searchsorted(subject.rows, records.rows), records.dosed
    covariates = _covariates(subject, model)
    running = {x: subject.running(x)[own] for x in model.compartments.switched}
    tick = _TICK * (np.abs([period.start, *period.times]).max() or 1)
    moments = _moments(records, tick)
    times, sources = _readings(period, own, moments, tick)
    order, end = np.argsort(times, kind="stable"), times.max()

    constant = records.steady & (records["II"] == 0)
    # Any interval serves a steady infusion. A long one reaches a slow steady state sooner.
    every = np.where(constant, np.ptp(subject.times) + 1, records["II"])
    table = Dosing.table(records.part(dosed), (every * constant)[dosed], covariates[own[dosed]])

    def run_in_plan(dose: int, at: int, run_in: Experiment) -> DosedPlan:
        """One record's earlier doses alone, with the covariates that it has."""
        origin, troughs, inputs = run_in.origin, run_in.troughs, covariates[own[at]]
        on = {state: flags[at] for state, flags in running.items()}
        off = [not on.get(x, True) for x in model.built.emptied]
        level = [knots(np.array([origin]), float(x)) for x in (*inputs, *on.values(), *off)]
        first = 0, records.states[at], run_in.start, origin, origin, np.inf
        return DosedPlan(
            model=model,
            records=Doses(*(np.full(1, x) for x in first)),
            every=np.full(1, run_in.interval),
            counts=np.full(1, 0),
            table=table[[dose]],
            origin=origin,
            at_start=inputs,
            rows=np.column_stack([troughs, np.tile(inputs, (len(troughs), 1))]),
            signals=[*level[: len(inputs)], begun_knots(run_in), *level[len(inputs) :]],
            max_steps=max_steps,
            run_in=run_in.run_in,
        )

    steady = {}
    for dose, at in enumerate(np.flatnonzero(dosed).tolist()):
        if records.steady[at]:
            run_in = attrs.evolve(period, start=records.times[at], interval=every[at])
            steady[dose] = RunIns(run_in, functools.partial(run_in_plan, dose, at))
    return DosedPlan(
        model=model,
        origin=period.start,
        at_start=covariates[own[0]],
        rows=np.column_stack([times, covariates[sources]])[order],
        signals=[
            *_carried_backwards(subject.times, covariates, period.start, end),
            *[begun_knots(period)] * model.compartments.steady,
            *_switching(period, model, moments, running),
        ],
        max_steps=max_steps,
        table_rows=period.rows,
        positions=np.argsort(order),
        records=Doses(
            records=np.arange(len(table)),
            states=records.states[dosed],
            times=records.times[dosed],
            written=records.times[dosed],
            earliest=moments[dosed],
            until=_next_off(records, moments)[dosed],
        ),
        every=every[dosed],
        counts=_counts(records, constant, end)[dosed],
        table=table,
        tick=tick,
        steady=steady,
    )


def _changes_states(records: Records) -> Ints:
    return (records.dosed | records.turned_off | records.turned_on).astype(np.int64)


def _moments(records: Records, tick: float) -> Floats:
    """When each record takes effect."""
    events, times = _changes_states(records), records.times
    before = np.cumsum(events) - events
    return times + tick * (before - before[np.searchsorted(times, times)])


def _readings(period: Period, own: Ints, moments: Floats, tick: float) -> tuple[Floats, Ints]:
    """When each row's outputs are read, and which of the subject's records gives its covariates.

    An observation is read before it turns anything off, and any other record once it has taken
    effect. An added time comes after the records that share it, and one before the start is read
    there, ahead of them all.
    """
    records, subject = period.records, period.subject
    done = moments + tick * _changes_states(records)
    added = period.times[len(own) :]
    latest = np.searchsorted(records.times, added, side="right") - 1
    after = np.r_[period.start, done][latest + 1]
    following = np.minimum(np.searchsorted(subject.times, added), len(subject.rows) - 1)
    return (
        np.r_[np.where(records["EVID"] == OBSERVATION, moments, done), np.maximum(added, after)],
        np.r_[own, np.where(added < after, own[latest.clip(0)], following)],
    )


def _switching(
    period: Period, model: RecordsDefinition, moments: Floats, running: Mapping[int, Bools]
) -> Iterator[Floats]:
    """Whether each state is on, and then when each is emptied: as it is turned off, or to make
    way for a steady state."""
    times, records = np.r_[period.start, moments], period.records
    yield from (_changing(times, np.r_[1, on]) for on in running.values())
    replaced = records.steady[0] and records["SS"][0] != ADDED_STEADY_STATE
    for state in model.built.emptied:
        on = running.get(state, np.ones(len(moments), bool))
        falls = np.r_[True, on[:-1]] & ~on
        falls[0] |= replaced and state in model.built.settled
        yield knots(times, np.r_[0, falls])[np.r_[True, falls]]


def _counts(records: Records, constant: Bools, end: float) -> Ints:
    """A steady infusion ends at its record, and doses after the `end` change nothing."""
    room = (end - records.times) / np.where(records["II"] > 0, records["II"], np.inf)
    return np.where(constant, 0, 1 + np.minimum(records["ADDL"], room + 1)).astype(np.int64)


def _next_off(records: Records, moments: Floats) -> Floats:
    until = np.full(len(moments), np.inf)
    for at in np.flatnonzero(records.turned_off)[::-1]:
        until[:at][records.states[:at] == records.states[at]] = moments[at]
    return until


def _covariates(records: Records, model: RecordsDefinition) -> Floats:
    """`(records, columns)`."""
    for name in model.forcing:
        lacking = ~np.isfinite(records.column(name))
        records.refuse(lacking, name, f"{name} has no value. Give it in every record.")
    return np.array([records[x] for x in model.forcing]).reshape(-1, len(records.rows)).T


def _carried_backwards(times: Floats, covariates: Floats, start: float, end: float) -> list[Floats]:
    """Each record's values hold since the time before it, and the last one's for ever."""
    edges = np.unique(np.r_[start, times[(times > start) & (times < end)]])
    following = np.minimum(np.searchsorted(times, edges, side="right"), len(times) - 1)
    return [_changing(edges, values) for values in covariates[following].T]


def _changing(times: Floats, values: Floats) -> Floats:
    return knots(times, values)[np.r_[True, np.diff(values) != 0]]
