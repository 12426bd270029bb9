"""An experiment's rows of doses, checked so that none is lost, and cut into periods.

A reset or a dose at steady state begins a period, and ends all that came before.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs
import numpy as np

from equifinal import Bools, Floats, InputError

from .definition import Definition
from .doses import Dose
from .experiments import Experiment, numbered
from .forcing import forcing_knots, read_at

_MOST_DOSES_IN_A_CYCLE = 100
_IN_DAYS = {"II": ("every", "II / 24"), "RATE": ("rate", "RATE * 24")}


def periods(
    experiment: Experiment, resets: Mapping[str, Sequence[float]], doses: Sequence[Dose]
) -> list[Experiment]:
    """Each is solved from the initial values, as an experiment is."""
    axes = _time_axes(experiment, resets)
    return numbered([x for axis in axes for x in _cut(axis, _resets_in(axis, resets), doses)])


def _resets_in(experiment: Experiment, resets: Mapping[str, Sequence[float]]) -> Bools:
    return experiment.rows_with(resets) & bool(resets)


def _time_axes(experiment: Experiment, resets: Mapping[str, Sequence[float]]) -> list[Experiment]:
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
        written.refuse(firsts[1], next(iter(resets)), problem)
    backwards = np.diff(times, prepend=times[0]) < 0
    backwards[firsts] = False
    for at in np.flatnonzero(backwards)[:1].tolist():
        _refuse_out_of_order(written, at, next(iter(resets)))
    return [experiment.part(rows) for rows in np.split(written.rows, firsts[1:])]


def _refuse_out_of_order(written: Experiment, at: int, column: str) -> None:
    """The times that a prediction adds stand below the table's rows, and are blank."""
    blank = np.isnan(written.column(column))
    problem = f"a reset sets the time back{written.within}, so a time does not tell its period."
    if not blank[at:].all() or blank[:at].any():
        problem += " This row is out of order: sort each period by time, with its reset on top."
    if blank[at:].all():
        problem += " To predict at other times, put one period's doses in a table, for --data."
    written.refuse(at, column, problem)


def _cut(axis: Experiment, reset: Bools, doses: Sequence[Dose]) -> Iterator[Experiment]:
    times, intervals = axis.times, steady_intervals(doses, axis)
    check_time_not_restarted(doses, axis)
    _check_no_dose_lost(axis, reset, intervals > 0, doses)
    restarts = np.flatnonzero(reset | (intervals > 0))
    starts, firsts = np.unique(times[restarts], return_index=True)
    edges = np.where(starts > times[0], restarts[firsts], 0)
    before, *parts = np.split(np.arange(len(times)), edges)
    earlier = attrs.evolve(axis, rows=axis.rows[before])
    for start, part in zip(starts.tolist(), parts, strict=True):
        period = attrs.evolve(axis, rows=axis.rows[part], start=start, restarted=True)
        if intervals[part].any():
            period = attrs.evolve(period, interval=_common_cycle(period, intervals[part], doses))
        if len(earlier.rows):
            yield earlier
        earlier = period
    yield earlier


def _common_cycle(period: Experiment, intervals: Floats, doses: Sequence[Dose]) -> float:
    """The least common multiple of its rows' `intervals`, of those that are not 0."""
    given = intervals[intervals > 0]
    most = _MOST_DOSES_IN_A_CYCLE * given.min() // given.max()
    for cycle in given.max() * np.arange(1, most + 1):
        if np.allclose(cycle / given, np.rint(cycle / given), rtol=1e-9):
            return float(cycle)
    column = next(dose.steady for dose in doses if dose.steady)
    raise InputError(
        f"these steady states fall together less than once in {_MOST_DOSES_IN_A_CYCLE} doses. "
        'Begin some half-lives earlier, and give the courses as "additional" doses.',
        period.data.place(column, int(period.rows[intervals > 0][-1])),
    )


def _check_no_dose_lost(
    axis: Experiment, reset: Bools, steady: Bools, doses: Sequence[Dose]
) -> None:
    """Only doses at steady state into different states leave each other be."""
    times, by_column = axis.times, courses_by_column(doses)
    courses = list(itertools.chain(*by_column.values()))
    entered = [rows_dosed((x for x in courses if x.state == y.state), axis) for y in courses]
    undone = np.zeros(len(times), dtype=bool)
    for at in np.flatnonzero(reset | steady):
        above = slice(np.searchsorted(times, times[at]), at)
        same_state = np.any([rows[above] & rows[at] for rows in entered], axis=0)
        undone[above] |= reset[at] | ~steady[above] | same_state
    problem = (
        "a reset or a dose at steady state further down has the same time, and would undo this "
        "dose at once. If they were given together, put that row first; they can have only one "
        "reset, and one steady dose in each state. If not, keep each period's rows together."
    )
    for column, its in by_column.items():
        axis.refuse(undone & rows_dosed(its, axis), column, problem)


def courses_by_column(doses: Sequence[Dose]) -> dict[str, list[Dose]]:
    """For each column of amounts, the courses that read it."""
    found: dict[str, list[Dose]] = {}
    for dose in doses:
        if not dose.times:
            found.setdefault(str(dose.amount), []).append(dose)
    return found


def rows_dosed(courses: Iterable[Dose], experiment: Experiment) -> Bools:
    nowhere = np.zeros(len(experiment.rows), dtype=bool)
    return functools.reduce(np.logical_or, (x.rows_dosed(experiment) for x in courses), nowhere)


def check_all_read(doses: Sequence[Dose], experiment: Experiment) -> None:
    for column, courses in courses_by_column(doses).items():
        _check_taken(column, courses, experiment)
        _check_taken_once(column, courses, experiment)
        _check_keys_shared(courses, experiment)
        _check_not_hourly(courses, experiment)


def check_timing_held(model: Definition, period: Experiment) -> None:
    """A lag or a duration is found once, from the columns as they stand at the start."""
    for at, dose in enumerate(model.doses):
        modelled = isinstance(dose.lag, str) or dose.timed_by_expression
        for name in sorted(model.built.dependence.timings[at]) if modelled else ():
            table = forcing_knots(period, name, name in model.interpolated)
            times = dose.events(period)[0]
            changed = times[read_at(table, times) != table[0, 1]]
            problem = (
                f"{name} has changed since the start{period.within}, but {dose.title} have one lag "
                'and one duration. Give each value a course of its own, with "only" and a number, '
                'or read the table with records = "nonmem".'
            )
            period.refuse(period.times >= changed.min(initial=np.inf), name, problem)


def steady_intervals(doses: Sequence[Dose], experiment: Experiment) -> Floats:
    """The time between doses in each row that is at steady state, and else 0."""
    courses = [dose for dose in doses if dose.steady]
    each = np.array([np.zeros(len(experiment.rows)), *(x.intervals(experiment) for x in courses)])
    intervals = each.max(axis=0)
    for dose, its in zip(courses, each[1:], strict=True):
        column = str(dose.steady)
        flags = np.nan_to_num(experiment.column(column))
        problem = (
            f"{column} must be 0 or 1. A steady state cannot be added to another: begin some "
            'half-lives earlier, and give both courses as "additional" doses.'
        )
        experiment.refuse(~np.isin(flags, [0, 1]), column, problem)
        problem = (
            "a steady state needs a dose in its row. For a constant infusion, give the amount of "
            "one interval, at a rate that makes it last the whole interval."
        )
        experiment.refuse((flags == 1) & (intervals == 0), column, problem)
        problem = 'the courses that take this dose at steady state must agree on "every".'
        experiment.refuse((its > 0) & (its != intervals), column, problem)
    return intervals


def _check_taken(column: str, courses: Sequence[Dose], experiment: Experiment) -> None:
    """An amount that meets no course's `only` would be lost."""
    wanted = " or ".join(
        ", ".join(f"{name} = {_either(values)}" for name, values in dose.only.items())
        for dose in courses
    )
    problem = f"no state takes this dose, which needs {wanted}. Mend the row, or blank it."
    given = np.abs(experiment.column(column)) > 0
    experiment.refuse(given & ~rows_dosed(courses, experiment), column, problem)


def _check_taken_once(column: str, courses: Sequence[Dose], experiment: Experiment) -> None:
    """A course that lacks its sibling's `only` would give that one's doses again."""
    selective = rows_dosed((dose for dose in courses if dose.only), experiment)
    for dose in (dose for dose in courses if not dose.only and dose.fraction == 1):
        problem = (
            f"{dose.title} take this row in full, as another course does. Give them their own "
            '"only" too; if both states do get it, list every value there.'
        )
        experiment.refuse(selective & dose.rows_dosed(experiment), column, problem)


def check_time_not_restarted(doses: Sequence[Dose], axis: Experiment) -> None:
    """Rows may come in any order. But a dose at an earlier one's time, below samples from after
    it, begins another period or subject, whose doses would add up unseen."""
    if (np.diff(axis.rows) > 0).all():
        return
    written = axis.part(np.sort(axis.rows))
    from_rows = [dose for dose in doses if not dose.times]
    dosed = rows_dosed(from_rows, written)
    times, firsts = written.times, dict[float, int]()
    problem = (
        f"the time starts again at this dose{axis.within}. For another subject, name the column "
        'in "experiments". For another period, give this row an EVID of 4, with `resets = '
        "{ EVID = [3, 4] }`. If both doses were given together, sort the rows by time."
    )
    for at in np.flatnonzero(dosed).tolist():
        between = slice(firsts.setdefault(times[at], at), at)
        if (~dosed[between] & (times[between] > times[at])).any():
            written.refuse(at, str(from_rows[0].amount), problem)


def _check_keys_shared(courses: Sequence[Dose], experiment: Experiment) -> None:
    """A column that one course reads may be filled in the rows of another too."""
    infused = rows_dosed((dose for dose in courses if dose.infused), experiment)
    for key in "additional", "steady", "rate":
        columns = dict.fromkeys(getattr(dose, key) for dose in courses)
        for column in (column for column in columns if isinstance(column, str)):
            # A dose may be split into a bolus and an infusion.
            filled = (experiment.column(column) > 0) & ~(infused & (key == "rate"))
            for dose in (dose for dose in courses if not getattr(dose, key)):
                problem = f'{dose.title} do not read {column}. Give them {key} = "{column}" too.'
                experiment.refuse(filled & dose.rows_dosed(experiment), column, problem)


def _check_not_hourly(courses: Sequence[Dose], experiment: Experiment) -> None:
    """Beside clock times, NONMEM's II and RATE are in hours. Here, dates count in days."""
    dates = experiment.data.dates
    if dates is None or (dates[experiment.rows] == dates[experiment.rows].astype("M8[D]")).all():
        return
    for dose, (name, (key, formula)) in itertools.product(courses, _IN_DAYS.items()):
        if (column := str(getattr(dose, key))).upper() == name:
            problem = (
                f"the times are dates, so the unit is the day, but {name} is usually by the hour. "
                f'Derive `{name}_days = "{formula}"` (or just "{name}", if it is by the day), and '
                f'give the doses `{key} = "{name}_days"`. The equations count in days too.'
            )
            given = dose.rows_dosed(experiment) & (experiment.column(column) > 0)
            experiment.refuse(given, column, problem)


def _either(values: Sequence[float]) -> str:
    return " or ".join(f"{value:g}" for value in values)
