"""Doses: amounts that enter a state at given times, at once or as infusions."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from equifinal import Bools, Floats, InputError, Ints, StudyNames, did_you_mean, option
from equifinal_equations import Program, fault, parse_expression

from .experiments import Experiment
from .forcing import in_time_order, knots
from .keys import keys_for

MOST_DOSES = 1_000_000
_NONMEMS_CODES = ' For NONMEM\'s codes, write records = "nonmem" in place of "doses".'


@attrs.frozen
class Dose:
    """One course of doses into one state."""

    TITLE = 'the doses of "{}"'

    state: str = option(help="The state that gets them.")
    amount: float | str = option(help="A column; or with `times`, a number or an expression.")
    times: tuple[float, ...] = option((), "When they are given, if not at the rows of a column.")
    only: Mapping[str, tuple[float, ...]] = option({}, "What other columns hold in a dose's row.")
    additional: int | str = option(0, "How many more follow: a number or a column.", at_least=0)
    steady: str | None = option(None, "The column that is 1 where a dose is at steady state.")
    every: float | str | None = option(None, "The dosing interval: a number or a column.", above=0)
    fraction: float | str = option(1.0, "The share that arrives: a number or an expression.")
    lag: float | str = option(0.0, "The delay: a number or an expression.", at_least=0)
    duration: float | str = option(
        0.0, "How long an infusion takes: a number, a column or an expression.", at_least=0
    )
    rate: float | str = option(0.0, "Or its rate: a number or a column.", at_least=0)
    timed_by_expression: bool = attrs.field(default=False, kw_only=True)
    """Whether `duration` is an expression, which is the same for all doses of a run."""

    def __attrs_post_init__(self) -> None:
        if bool(self.additional or self.steady) != (self.every is not None):
            key = "steady" if self.steady else "additional"
            raise InputError(f'"{key}" and "every" go together: more doses, so far apart.')
        if self.duration and self.rate:
            raise InputError('give an infusion its "duration" or its "rate", not both.')
        given = self.amount, self.every, self.fraction, self.lag, self.duration, self.rate
        if not np.isfinite([*self.times, *(x for x in given if isinstance(x, float))]).all():
            raise InputError("its numbers must be finite.")
        if self.times and self.columns:
            raise InputError(f'doses at "times" have no rows, so cannot read "{self.columns[0]}".')
        if not self.times and not isinstance(self.amount, str):
            raise InputError("say when they are given, as in times = [0, 12].")

    @property
    def title(self) -> str:
        return self.TITLE.format(self.state)

    @property
    def columns(self) -> list[str]:
        """Those that it reads in the row of each dose."""
        read = [self.additional, self.steady, self.every, self.rate, *self.only]
        read += [self.amount] * (not self.times) + [self.duration] * (not self.timed_by_expression)
        return [name for name in read if isinstance(name, str)]

    @property
    def expressions(self) -> dict[str, float | str]:
        found = {"fraction": self.fraction, "lag": self.lag}
        found |= {"amount": self.amount} if self.times else {}
        return found | ({"duration": self.duration} if self.timed_by_expression else {})

    @property
    def infused(self) -> bool:
        return bool(self.duration or self.rate)

    def parsed(self, key: str) -> Program:
        return parse_expression(str(self.expressions[key]), f'"{key}" in {self.title}')

    def check_columns(self, names: StudyNames) -> None:
        for column in self.columns:
            if not names.has_column(column):
                advice = did_you_mean(column, names.columns)
                raise fault(
                    f'there is no column "{column}". {advice} To scale a column by a parameter, '
                    'use "fraction". To dose without one, give "times".',
                    self.title,
                )

    def boluses(self, experiment: Experiment) -> Floats:
        """Knots whose values are the amounts that enter at once."""
        times, amounts, durations = self.events(experiment)
        return _from_zero(experiment, times[durations == 0], amounts[durations == 0])

    def infusions(self, experiment: Experiment) -> Floats:
        """Knots whose values are the rate of all the infusions that are running."""
        times, amounts, durations = self.events(experiment)
        starts, rates = times[durations > 0], amounts[durations > 0] / durations[durations > 0]
        ends = starts + durations[durations > 0]
        return infusion_rates(experiment.origin, starts[None], ends[None], rates[None])[0]

    def totals(self, experiment: Experiment) -> Floats:
        """Knots whose values are the amount given so far."""
        times, amounts, _ = self.events(experiment)
        return _from_zero(experiment, times, np.cumsum(amounts))

    def events(self, experiment: Experiment) -> tuple[Floats, Floats, Floats]:
        """The time, amount and duration of each dose, in order."""
        table = self._listed(experiment) if self.times else self._in_rows(experiment)
        times, amounts, additional, every, duration, rate = table
        if len(times) + additional.sum() > MOST_DOSES:
            raise fault(f"the limit is {MOST_DOSES:,} doses in an experiment.", self.title)
        durations = np.divide(np.abs(amounts), rate, out=duration.copy(), where=rate > 0)
        source, times = repeated(times, every, additional.astype(int) + 1)
        if experiment.run_in and self.steady:
            for first in np.flatnonzero(self.intervals(experiment)[self.rows_dosed(experiment)]):
                earlier = experiment.run_in_times(round(experiment.interval / every[first]))[:-1]
                times, source = np.r_[earlier, times], np.r_[np.full(len(earlier), first), source]
        order = np.argsort(times, kind="stable")
        return times[order], amounts[source[order]], durations[source[order]]

    @property
    def details(self) -> list[float | str]:
        duration = 0 if self.timed_by_expression else self.duration
        return [self.additional, self.every or 0, duration, self.rate]

    def _listed(self, experiment: Experiment) -> list[Floats]:
        if min(self.times) < experiment.start and not experiment.restarted:
            raise fault(
                f"the dose at {min(self.times):.15g} comes before the start{experiment.within}, "
                f"{experiment.start:.15g}. Set start = {min(self.times):.15g}.",
                self.title,
            )
        times = np.array([time for time in self.times if time >= experiment.start])
        return [times, *(np.full(len(times), x, float) for x in [1, *self.details])]

    def rows_dosed(self, experiment: Experiment) -> Bools:
        return (np.abs(experiment.column(str(self.amount))) > 0) & experiment.rows_with(self.only)

    def intervals(self, experiment: Experiment) -> Floats:
        """The time between doses in each row where it gives one at steady state, and else 0."""
        column = str(self.steady)
        steady = self.rows_dosed(experiment) & (experiment.column(column) == 1)
        every = experiment.column(self.every) if isinstance(self.every, str) else self.every or 0
        intervals = np.where(steady, every, 0.0)
        problem = "a dose at steady state needs a time between doses."
        usable = (intervals > 0) & np.isfinite(intervals)
        experiment.refuse(steady & ~usable, str(self.every), problem)
        return intervals

    def _in_rows(self, experiment: Experiment) -> list[Floats]:
        column, dosed = str(self.amount), self.rows_dosed(experiment)

        def cells(source: float | str) -> Floats:
            if not isinstance(source, str):
                return np.where(dosed, source, 0.0)
            found = experiment.column(source)
            found = np.where(dosed & ~np.isnan(found), found, 0)
            experiment.refuse(np.isinf(found), source, f"{source} must be finite.")
            if source != column:
                advice = _NONMEMS_CODES * (source == self.rate)
                experiment.refuse(found < 0, source, f"{source} cannot be negative.{advice}")
            return found

        table = np.array([experiment.times, *map(cells, [column, *self.details])])
        additional, every = table[2:4]
        experiment.refuse(additional % 1 > 0, str(self.additional), "it must be a whole number.")
        problem = "additional doses need a time between them."
        experiment.refuse((additional > 0) & (every == 0), str(self.every), problem)
        twice = dosed.copy()
        twice[np.unique(table, axis=1, return_index=True)[1]] = False
        problem = (
            "the same dose stands twice at one time, and may be meant once or twice. Keep one row "
            'with the whole amount, or name the column of subjects in "experiments".'
        )
        experiment.refuse(twice, column, problem)
        return list(table[:, dosed])


def repeated(
    times: Floats, every: Floats, counts: Ints, before: Ints | int = 0
) -> tuple[Ints, Floats]:
    """Each dose's series and time. A series has `counts` doses from its time, and some `before`."""
    source = np.repeat(np.arange(len(counts)), before + counts)
    repeat = np.arange(len(source)) - (np.cumsum(before + counts) - counts)[source]
    return source, times[source] + repeat * every[source]


def infusion_rates(origin: float, starts: Floats, ends: Floats, rates: Floats) -> Floats:
    """For `(runs, infusions)`: each run's knots of the sum of those that are running."""
    table, count = np.zeros((len(starts), 1 + 2 * starts.shape[1], 3)), starts.shape[1]
    begun, ended = table[:, 1 : 1 + count], table[:, 1 + count :]
    table[:, 0, 0], begun[:, :, 0], ended[:, :, 0] = origin, starts, ends
    # They are counted too, so that no rounding is left over once all have ended.
    begun[:, :, 1], begun[:, :, 2] = rates, rates != 0
    ended[:, :, 1:] = -begun[:, :, 1:]
    table = in_time_order(table)
    totals = table.cumsum(axis=1)
    return knots(table[:, :, 0], totals[:, :, 1] * (totals[:, :, 2] > 0))


def read_doses(given: Mapping[str, Any], names: StudyNames) -> tuple[Dose, ...]:
    """For each state: a column, a table of a `Dose`'s keys, or a list of those."""
    return tuple(
        _dose(state, course, names)
        for state, courses in given.items()
        for course in (courses if isinstance(courses, list | tuple) else [courses])
    )


def _dose(state: str, course: Any, names: StudyNames) -> Dose:
    with keys_for(Dose, state, course, 'a column, or with "times" a number') as keys:
        duration = keys.get("duration")
        from_rows = "times" not in keys and duration not in names.parameters
        expression = isinstance(duration, str) and not (from_rows and names.has_column(duration))
        return Dose(state, **keys, timed_by_expression=expression)


def _from_zero(experiment: Experiment, times: Floats, values: Floats) -> Floats:
    return knots(np.r_[experiment.origin, times], np.r_[0, values])
