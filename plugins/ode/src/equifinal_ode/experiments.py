"""The experiments in a table: the rows and the start of each, and the parameters of its own."""

import datetime
import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

import attrs
import numpy as np

from equifinal import Bools, Floats, InputError, Ints, ModelData, Parameter

Start = float | str | np.datetime64
_Period = TypeVar("_Period", bound="Experiment")
RUN_INS = tuple(12 * 2**doubling for doubling in range(10))
"""The numbers of dosing intervals that are tried before a steady state. Their quarters hold whole
days for the usual intervals, so a daily rhythm can settle too."""


@attrs.frozen(eq=False)
class Rows:
    """Some rows of the data."""

    data: ModelData
    rows: Ints

    @property
    def times(self) -> Floats:
        return self.data.times[self.rows]

    def column(self, name: str) -> Floats:
        return self.data.inputs[name][self.rows]

    def refuse(self, faulty: Bools | int, name: str, problem: str) -> None:
        """Raise an error at the first `faulty` cell of a column, by mask or by position."""
        for row in np.atleast_1d(self.rows[faulty])[:1]:
            raise InputError(problem, self.data.place(name, int(row)))


@attrs.frozen(eq=False)
class Experiment(Rows):
    """The rows that share one solution, in the order of their times."""

    label: str
    start: float
    time_axis: Ints = attrs.field(default=attrs.Factory(lambda self: self.rows, takes_self=True))
    """Its rows, and those of the other periods that share its time axis."""
    period: int = 0
    """Its number, if it is one period of several."""
    restarted: bool = False
    """Whether its start is that of a reset or a dose at steady state."""
    interval: float = 0
    """The time in which its doses repeat, if it begins at steady state."""
    run_in: int = 0
    """How many of those intervals are solved before the start."""

    def run_in_times(self, each: int = 1) -> Floats:
        """Those of the earlier doses, at so many in `each` interval, and then the start."""
        return self.start - self.interval * (np.arange(self.run_in * each, -1, -1) / each)

    @property
    def troughs(self) -> Floats:
        """The times after each quarter of the run-in, at which the states are compared."""
        quarter = self.run_in // 4
        return self.run_in_times()[quarter::quarter] if quarter else np.empty(0)

    @property
    def origin(self) -> float:
        """The time of the initial values."""
        return self.start - self.interval * self.run_in

    def part(self, rows: Ints) -> "Experiment":
        return attrs.evolve(self, rows=rows, time_axis=rows)

    def rows_with(self, values: Mapping[str, Sequence[float]]) -> Bools:
        """Those in which each of the columns has one of its values."""
        found = np.ones(len(self.rows), dtype=bool)
        for name, wanted in values.items():
            found &= np.isin(self.column(name), wanted)
        return found

    @property
    def within(self) -> str:
        """Words that say which it is, for the end of a clause."""
        parts = [f"period {self.period}"] * bool(self.period)
        parts += [f'"{self.label}"'] * bool(self.label)
        return f" in {' of '.join(parts)}" if parts else ""


def split(
    data: ModelData, column: str | None, start: Start | None, starts: Mapping[str, float] = {}
) -> list[Experiment]:
    """One experiment for each label in `column`. A `start` that is text names a column. It holds
    for the labels that are not in `starts`."""
    order = np.argsort(data.times, kind="stable")
    labels = data.labels[column][order].astype(str) if column else np.full(data.rows, "")
    names, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
    groups = np.split(order[np.argsort(which, kind="stable")], np.cumsum(counts)[:-1])
    experiments = []
    for label, rows in zip(names.tolist(), groups, strict=True):
        each = Experiment(data, rows, label, data.start)
        if column and not label:
            raise InputError("the row names no experiment.", data.place(column, int(rows.min())))
        if (its_start := starts.get(label, start)) is not None:
            each = attrs.evolve(each, start=_own_start(each, its_start))
        if each.times[0] < each.start:
            raise InputError(
                f"the time {each.times[0]:.15g} comes before the start{each.within}, "
                f'{each.start:.15g}. The model is only solved forwards, from "start".'
            )
        experiments.append(each)
    return experiments


def numbered(periods: list[_Period]) -> list[_Period]:
    """The periods of one experiment. A lone one has no number."""
    return [attrs.evolve(x, period=k * (len(periods) > 1)) for k, x in enumerate(periods, 1)]


def as_start(given: float | str | datetime.date | None) -> Start | None:
    """Text names a column, unless it is a date."""
    if not re.match(r"\d{4}-\d\d-\d\d", str(given)):
        return given  # type: ignore[return-value]
    try:
        return np.datetime64(datetime.datetime.fromisoformat(str(given)).replace(tzinfo=None))
    except ValueError as error:
        raise InputError(f'"start" is no real date: {error}.') from None


def _own_start(experiment: Experiment, start: Start) -> float:
    if isinstance(start, np.datetime64):
        if (dates := experiment.data.dates) is None:
            raise InputError('"start" is a date, but the times are numbers.')
        return float(experiment.data.times[0] + (start - dates[0]) / np.timedelta64(1, "D"))
    if not isinstance(start, str):
        return start
    cells = experiment.column(start)
    given = np.unique(cells[~np.isnan(cells)])
    if len(given) != 1:
        problem = f"the start must be one time{experiment.within}, and this column gives"
        experiment.refuse(0, start, f"{problem} {len(given)}.")
    return float(given[0])


def own_name(parameter: str, label: str) -> str:
    """The name of a parameter in one experiment: "k_site_1" for "k" in "site 1"."""
    return f"{parameter}_" + re.sub(r"\W", "_", label)


def own_parameters(
    names: Sequence[str], own: Sequence[str], labels: Sequence[str], shown: Sequence[str]
) -> tuple[Parameter, ...]:
    """The study's parameters: the shared ones, and for each experiment one like each of `own`.

    A measure that names one of those `shown` as outputs reads the output, and not the parameter.
    """
    parameters, meanings = [], dict.fromkeys(names, "another parameter")
    for name in names:
        if name not in own:
            parameters.append(Parameter(name, like=name if name in shown else ""))
            continue
        for label in filter(None, labels):
            its_name, meaning = own_name(name, label), f'"{name}" in "{label}"'
            if (other := meanings.setdefault(its_name, meaning)) != meaning:
                raise InputError(f'"{its_name}" would be both {other} and {meaning}. Rename one.')
            parameters.append(Parameter(its_name, meaning=meaning, like=name))
    return tuple(parameters)
