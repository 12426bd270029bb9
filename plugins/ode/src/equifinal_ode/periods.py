"""The periods of an experiment: a reset or a dose at steady state ends all that came before."""

from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from equifinal import Bools, Ints

from .dose_records import courses_by_column, rows_dosed, steady_intervals
from .doses import Dose
from .experiments import Experiment
from .nonmem import UNNAMED_RESET, is_reset


def periods(
    experiment: Experiment, resets: Mapping[str, Sequence[float]], doses: Sequence[Dose]
) -> list[Experiment]:
    """Each is solved from the initial values, as an experiment is."""
    for name in (name for name in experiment.data.inputs if name.upper() == "EVID"):
        unnamed = is_reset(experiment.column(name)) & ~_resets_in(experiment, resets)
        experiment.refuse(unnamed, name, UNNAMED_RESET)
    found = [
        period
        for clock in _clocks(experiment, resets)
        for period in _cut(clock, _resets_in(clock, resets), doses)
    ]
    if len(found) == 1:
        return found
    return [attrs.evolve(period, period=number) for number, period in enumerate(found, 1)]


def _resets_in(experiment: Experiment, resets: Mapping[str, Sequence[float]]) -> Bools:
    return experiment.rows_with(resets) & bool(resets)


def _clocks(experiment: Experiment, resets: Mapping[str, Sequence[float]]) -> list[Experiment]:
    """The stretches of rows that share a time axis. A reset may set the time back."""
    written = experiment.part(np.sort(experiment.rows))
    times, firsts = written.times, [0]
    for at in np.flatnonzero(_resets_in(written, resets)).tolist():
        if times[at] < times[firsts[-1] : at + 1].max():
            firsts.append(at)
    if len(firsts) == 1:
        return [experiment]
    if experiment.data.matched:
        problem = (
            f"this reset sets the time back{experiment.within}, so a time in another table does "
            "not tell the period. Put the observations in this table, or let the time run on."
        )
        written.refuse(np.arange(len(times)) == firsts[1], next(iter(resets)), problem)
    backwards = np.diff(times, prepend=times[0]) < 0
    backwards[firsts] = False
    problem = (
        f"a reset sets the time back{experiment.within}, so only the order of the rows tells the "
        "periods apart, and this one is out of order. Sort each period by time, with its reset "
        "above its first sample. To predict at other times, put them in a table, for --data."
    )
    written.refuse(backwards, next(iter(resets)), problem)
    return [experiment.part(rows) for rows in np.split(written.rows, firsts[1:])]


def _cut(clock: Experiment, reset: Bools, doses: Sequence[Dose]) -> Iterator[Experiment]:
    times, intervals = clock.times, steady_intervals(doses, clock)
    anew = np.flatnonzero(reset | (intervals > 0))
    _check_no_dose_lost(clock, anew, doses)
    starts, firsts = np.unique(times[anew], return_index=True)
    edges = np.where(starts > times[0], anew[firsts], 0)
    before, *parts = np.split(np.arange(len(times)), edges)
    if len(before):
        yield attrs.evolve(clock, rows=clock.rows[before])
    for start, part in zip(starts.tolist(), parts, strict=True):
        rows, interval = clock.rows[part], float(intervals[part].max())
        yield attrs.evolve(clock, rows=rows, start=start, begun_anew=True, interval=interval)


def _check_no_dose_lost(clock: Experiment, anew: Ints, doses: Sequence[Dose]) -> None:
    ended = np.zeros(len(clock.rows), dtype=bool)
    for at, first in zip(anew, np.searchsorted(clock.times, clock.times[anew]), strict=True):
        ended[first:at] = True
    problem = (
        "a reset or a dose at steady state further down has the same time, and would undo this "
        "dose at once. Put this row after that one, or keep each period's rows together."
    )
    for column, courses in courses_by_column(doses).items():
        clock.refuse(ended & rows_dosed(courses, clock), column, problem)
