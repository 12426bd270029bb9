"""A subject's event records, checked, and cut into the periods that are solved one by one."""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints, ModelData

from ..doses import MOST_DOSES
from ..experiments import Experiment, Rows, numbered
from .items import DOSE, DOSE_ITEMS, OBSERVATION, OTHER, RESET, RESET_AND_DOSE

MODELLED_RATE, MODELLED_DURATION = -1, -2
ADDED_STEADY_STATE = 2
_ROUNDED = 0.01
"""How far a DUR may stand from the AMT / RATE beside it, if one was rounded from the other."""


@attrs.frozen(eq=False, slots=False)
class Records(Rows):
    """Rows in the table's order. A null item is 0."""

    def __getitem__(self, name: str) -> Floats:
        return np.nan_to_num(self.column(name))

    def part(self, which: Bools | Ints | slice) -> "Records":
        return Records(self.data, self.rows[which])

    @functools.cached_property
    def dosed(self) -> Bools:
        return np.isin(self["EVID"], [DOSE, RESET_AND_DOSE])

    @property
    def reset(self) -> Bools:
        return np.isin(self["EVID"], [RESET, RESET_AND_DOSE])

    @property
    def steady(self) -> Bools:
        return self["SS"] > 0

    @property
    def restarts(self) -> Bools:
        """Those at which all earlier doses are forgotten."""
        return self.reset | (self.steady & (self["SS"] != ADDED_STEADY_STATE))

    @property
    def states(self) -> Ints:
        """The position of the state that each names. A dose with no CMT enters the first."""
        return np.maximum(np.abs(self["CMT"]), self.dosed).astype(np.int64) - 1

    @property
    def turned_off(self) -> Bools:
        return (self["CMT"] < 0) & np.isin(self["EVID"], [OBSERVATION, OTHER])

    @property
    def turned_on(self) -> Bools:
        return self.dosed | ((self["CMT"] > 0) & (self["EVID"] == OTHER))

    def running(self, state: int) -> Bools:
        """Whether a compartment is on once each record has been taken in."""
        off = self.turned_off & (self.states == state)
        on = self.reset | (self.turned_on & (self.states == state))
        latest = np.maximum.accumulate(np.where(on | off, np.arange(len(off)), -1))
        return (latest < 0) | ~off[latest]


@attrs.frozen(eq=False, kw_only=True)
class Period(Experiment):
    """Its `rows` are its records, and then the times that a prediction adds."""

    records: Records
    subject: Records
    """All the records on its time axis, from the latest reset that set the time back."""


def all_records(data: ModelData) -> Records:
    """The rows that a prediction adds have no EVID."""
    return Records(data, np.flatnonzero(~np.isnan(data.inputs["EVID"])))


def periods(data: ModelData, column: str, start: float | None) -> Iterator[Period]:
    records, labels = all_records(data), data.labels[column].astype(str)
    added = np.setdiff1d(np.arange(data.rows), records.rows)
    changes = np.flatnonzero(labels[records.rows[1:]] != labels[records.rows[:-1]]) + 1
    for rows in np.split(records.rows, changes):
        label = str(labels[rows[0]])
        own = added[labels[added] == label]
        yield from numbered(list(_cut(Records(data, rows), own, label, start)))


def _cut(records: Records, added: Ints, label: str, start: float | None) -> Iterator[Period]:
    data, times = records.data, records.times
    falls = np.diff(times, prepend=times[0]) < 0
    problem = (
        "the time falls here. Sort the subject's records by time, or begin a new period with an "
        "EVID of 3 or 4."
    )
    records.refuse(falls & ~records.reset, "TIME", problem)
    problem = (
        "this reset sets the time back, so a time does not tell its period. To predict at other "
        "times, put one period's doses in a table, for --data."
    )
    records.refuse(falls & bool(len(added)), "EVID", problem)
    if start is not None:
        records.refuse(times < start, "TIME", f'this record comes before "start", {start:.15g}.')
    firsts = np.flatnonzero(records.restarts | (np.arange(len(times)) == 0))
    starts, axes = times[firsts], np.cumsum(falls)
    starts[0] = starts[0] if start is None or records.restarts[0] else start
    periods_of_added = np.maximum(np.searchsorted(starts, data.times[added], side="right") - 1, 0)
    for number, own in enumerate(np.split(np.arange(len(times)), firsts[1:])):
        rows = np.r_[records.rows[own], added[periods_of_added == number]]
        part, subject = records.part(own), records.part(axes == axes[own[0]])
        yield Period(data, rows, label, float(starts[number]), records=part, subject=subject)


def check_records(records: Records, states: int) -> None:
    """Refuse what NONMEM refuses, and what only its later versions read."""
    refuse, dosed, steady = records.refuse, records.dosed, records.steady
    amounts, rates, durations, more, every = (records[x] for x in ("AMT", *DOSE_ITEMS[:-1]))
    refuse(~np.isin(records["EVID"], range(5)), "EVID", "EVID must be 0, 1, 2, 3 or 4.")
    for name in "AMT", *DOSE_ITEMS:
        cells = records.column(name)
        refuse(np.isinf(cells), name, f"{name} must be finite.")
        refuse((cells < 0) & (name != "RATE"), name, f"{name} cannot be negative.")
    for name in "AMT", "ADDL", "SS":
        problem = f"EVID says that this row is no dose. Give it an {name} of 0, or an EVID of 1."
        refuse((records[name] != 0) & ~dosed, name, problem)
    missing = np.isnan(records.column("AMT"))
    refuse(dosed & missing, "AMT", "this dose lacks its amount. Give it, or 0 if none was taken.")
    refuse(records["CMT"] % 1 != 0, "CMT", "CMT must be a whole number.")
    refuse(dosed & (records["CMT"] < 0), "CMT", "a dose cannot turn off its compartment.")
    problem = f'CMT counts the "states" from 1, and there are only {states}.'
    refuse((dosed | records.turned_off) & (records.states >= states), "CMT", problem)
    modelled = np.isin(rates, [MODELLED_RATE, MODELLED_DURATION])
    refuse(dosed & (rates < 0) & ~modelled, "RATE", "a negative RATE must be -1 or -2.")
    differs = np.abs(durations * rates - amounts) > _ROUNDED * amounts
    problem = "DUR is not AMT / RATE. Give only one of them."
    refuse(dosed & (durations > 0) & (rates > 0) & differs, "DUR", problem)
    refuse(~np.isin(records["SS"], range(4)), "SS", "SS must be 0, 1, 2 or 3.")
    refuse(more % 1 != 0, "ADDL", "ADDL must be a whole number.")
    refuse(np.cumsum(more) > MOST_DOSES, "ADDL", f"the limit is {MOST_DOSES:,} additional doses.")
    refuse((more > 0) & (every == 0), "II", "additional doses need a time between them.")
    problem = "a dose at steady state needs a time between doses."
    refuse(steady & (amounts > 0) & (every == 0), "II", problem)
    problem = (
        "an infusion needs an AMT, unless it is steady: SS of 1, II of 0, and RATE above 0 or -1."
    )
    constant = steady & (every == 0) & (rates != MODELLED_DURATION)
    refuse(dosed & (amounts == 0) & (rates > 0) & ~constant, "AMT", problem)
    refuse(steady & (amounts == 0) & (rates < 0) & ~constant, "AMT", problem)
