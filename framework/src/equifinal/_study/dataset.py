"""The series that a study uses, once read and checked."""

import functools
import itertools
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from .._arrays import Bools, Floats, Ints
from .._contracts.measure import Observations, numbered_cell
from .._contracts.model import Model, ModelData, numbered_row
from .._errors import InputError
from .times import Moment, is_dated, on_calendar, within


@attrs.frozen(eq=False)
class Cells:
    """One output's cells, in the order of the rows: one a row, and one more for each repeat."""

    rows: Ints
    values: Floats
    """What was observed, or NaN."""
    columns: Mapping[str, Floats] = attrs.field(factory=dict)
    """What measures read beside the observations."""
    place: Callable[[int], str] = numbered_cell


@attrs.frozen(eq=False)
class AllCells:
    """Every output's cells, one output after another. A map has too many outputs to loop over."""

    rows: Ints
    values: Floats
    outputs: Ints
    """Each cell's output, by its place."""
    places: Mapping[str, int]
    starts: Ints
    """Each output's first cell, and then the count of all."""

    def of(self, outputs: Iterable[str]) -> Ints:
        """The cells of these outputs, in their order."""
        places = np.array([self.places[name] for name in outputs], dtype=np.int64)
        counts = self.starts[places + 1] - self.starts[places]
        shifts = self.starts[places] - (counts.cumsum() - counts)
        return np.arange(counts.sum()) + shifts.repeat(counts)


@attrs.frozen
class Aggregate:
    """An output that holds, in each row, another's mean or sum over that row's interval."""

    of: str
    statistic: str
    interval: str
    groups: Ints = attrs.field(eq=False)
    """The number of each row's interval, or -1 if the rows do not fill it."""

    def __call__(self, series: Floats) -> Floats:
        """From `(rows, runs)`. A sparse product adds row by row, and so alike in any batch."""
        from scipy.sparse import csr_array

        groups, rows = self.groups + 1, np.arange(len(self.groups))
        totals = np.asarray(csr_array((np.ones(len(rows)), (groups, rows))) @ series)[groups]
        totals[groups == 0] = np.nan
        return totals / np.bincount(groups)[groups, None] if self.statistic == "mean" else totals


@attrs.frozen(eq=False)
class Dataset:
    """A study's data. The arrays have one entry a row, warm-up included. Gaps are NaN."""

    times: NDArray[Any]
    """Numbers, or dates on the study's clock."""
    inputs: Mapping[str, Floats]
    labels: Mapping[str, NDArray[Any]]
    cells: Mapping[str, Cells]
    """By the model's name for the output."""
    warmup: int = 0
    held_out: Bools = attrs.Factory(lambda self: np.zeros(len(self.times), bool), takes_self=True)
    """The rows that are kept for validation, which no measure sees."""
    start: Any = attrs.Factory(lambda self: self.times.min(), takes_self=True)
    """The earliest time of the data that the study was calibrated on: in UTC, if it has a zone."""
    timed: bool = True
    """False if the times merely number the rows."""
    periods: Ints | None = None
    """In a result whose model begins anew within an experiment: each row's period, from 1."""
    matched: bool = False
    """Whether other tables' observations were put on the rows by their times. Not stored."""
    utc_offsets: Ints | None = None
    """If the dates have a zone: the seconds by which each row's clock is ahead of UTC."""
    aggregates: Mapping[str, Aggregate] = attrs.field(factory=dict)
    """Those of the `cells` that are no output of the model, but means or sums of one."""
    interval: str | None = None
    """What each date names, if no instant. Not stored."""
    calendar: str | None = None
    """That of the dates, if it is not the standard one."""
    notes: Sequence[str] = ()
    """What the study's rules left out of its tables, or moved. They join the result's notes."""
    checksum: str = ""
    """Of the tables that it was read from."""
    place: Callable[[str, int], str] = numbered_row

    def __len__(self) -> int:
        return len(self.times)

    def __reduce__(self) -> tuple[Any, ...]:
        """The cells travel joined, since a map's would make too many small arrays. No `place`
        travels, since that holds whole tables."""
        every, fields = self.all_cells, attrs.astuple(attrs.evolve(self, cells={}), recurse=False)
        columns = {name: cells.columns for name, cells in self.cells.items() if cells.columns}
        joined = [*self.cells], every.starts.tolist(), every.rows, every.values, columns
        return _rebuilt, (fields[:-1], *joined)

    @functools.cached_property
    def instants(self) -> NDArray[Any]:
        """The times, in UTC if they have a zone."""
        offsets = self.utc_offsets
        return self.times if offsets is None else self.times - offsets.astype("m8[s]")

    @functools.cached_property
    def all_cells(self) -> AllCells:
        rows = [cells.rows for cells in self.cells.values()]
        values = np.concatenate([cells.values for cells in self.cells.values()])
        counts, places = list(map(len, rows)), {x: i for i, x in enumerate(self.cells)}
        outputs = np.arange(len(rows)).repeat(counts)
        return AllCells(np.concatenate(rows), values, outputs, places, np.cumsum([0, *counts]))

    @functools.cached_property
    def observed_outputs(self) -> list[str]:
        return self._owners(~np.isnan(self.all_cells.values))

    def observed_in(self, rows: Bools) -> list[str]:
        """The outputs of which these rows hold an observation after the warm-up."""
        every = self.all_cells
        return self._owners(
            ~np.isnan(every.values) & rows[every.rows] & (every.rows >= self.warmup)
        )

    def _owners(self, cells: Bools) -> list[str]:
        counts = np.bincount(self.all_cells.outputs[cells])
        return list(itertools.compress(self.cells, counts.tolist()))

    @functools.cached_property
    def elapsed(self) -> Floats:
        """Times as numbers: dates count days from `start`."""
        if not is_dated(self.times):
            return self.times
        times, start = (on_calendar(x, self.calendar) for x in (self.instants, self.start))
        return (times - start) / np.timedelta64(1, "D")

    def holds(self, columns: Iterable[str]) -> bool:
        """Whether a measure could read these columns from it."""
        return set(columns) <= {*self.inputs, *next(iter(self.cells.values())).columns}

    def observes(self, output: str, rows: Bools) -> bool:
        """Whether these rows hold an observation of it after the warm-up."""
        cells = self.cells[output]
        return not np.isnan(cells.values[rows[cells.rows] & (cells.rows >= self.warmup)]).all()

    def rows_behind(self, output: str, rows: Ints) -> Ints:
        """Those whose simulations go into these rows of an output, which may be an aggregate."""
        groups = self.aggregates[output].groups if output in self.aggregates else None
        return rows if groups is None else np.flatnonzero(np.isin(groups, groups[rows]))

    def rows_within(self, period: Sequence[Moment], outputs: Iterable[str] = ()) -> Bools:
        """It may split no interval in which one of these `outputs` was observed."""
        if not self.timed and any(not isinstance(x, Real) or 1800 <= x <= 2200 for x in period):
            raise InputError(
                "the table has no times, so a period counts rows from 0. Give [data] a `time` "
                "column or a first date, as in `start = 1948-10-01`; for rows, `start = 0`."
            )
        inside = within(self.times, period)
        for name in [name for name in outputs if name in self.aggregates]:
            cells, groups = self.cells[name], self.aggregates[name].groups
            split = np.isin(groups[cells.rows], np.intersect1d(groups[inside], groups[~inside]))
            split &= ~np.isnan(cells.values)
            if split.any():
                raise InputError(
                    f"a period begins or ends within the {self.aggregates[name].interval} of this "
                    "observation. Move it to where one begins or ends.",
                    cells.place(int(split.argmax())),
                )
        return inside

    def for_model(self, model: Model) -> ModelData:
        return ModelData(
            times=read_only(self.elapsed),
            inputs={name: read_only(self.inputs[name]) for name in model.inputs},
            labels={name: read_only(self.labels[name]) for name in model.labels},
            dated=is_dated(self.times),
            place=self.place,
            dates=read_only(self.times) if is_dated(self.times) else None,
            timed=self.timed,
            matched=self.matched,
            interval=self.interval,
            utc_offsets=None if self.utc_offsets is None else read_only(self.utc_offsets),
            start=0.0 if is_dated(self.times) else float(self.start),
        )

    def observations(self, outputs: Sequence[str], rows: Bools, gaps: bool = False) -> Observations:
        """These outputs' cells in these rows after the warm-up.

        Those that were observed, or with `gaps` exactly one a row.
        """
        cells = self.cells_as_observations(outputs)
        starts = (np.diff(cells.rows, prepend=-1) > 0) | (np.diff(cells.outputs, prepend=-1) > 0)
        wanted = starts if gaps else ~np.isnan(cells.values)
        which = np.flatnonzero(wanted & rows[cells.rows] & (cells.rows >= self.warmup))
        if not (counts := np.bincount(cells.outputs[which], minlength=len(outputs))).all():
            raise InputError(
                f'"{outputs[int(counts.argmin())]}" has no observations to score, once the '
                "warm-up and any validation period are left out."
            )
        return some_of(cells, which)

    def cells_as_observations(self, outputs: Sequence[str]) -> Observations:
        """All of these outputs' cells, with gaps and the warm-up."""
        every, cells = self.all_cells, self.all_cells.of(outputs)
        origins = cells - every.starts[every.outputs[cells]]
        which, rows = np.cumsum(origins == 0) - 1, every.rows[cells]
        columns = {
            name: np.concatenate([self.cells[output].columns[name] for output in outputs])
            for name in self.cells[outputs[0]].columns
        }

        def place(cell: int) -> str:
            return self.cells[outputs[which[cell]]].place(int(origins[cell]))

        times = self.elapsed[rows]
        return Observations(every.values[cells], rows, times, which, (*outputs,), columns, place)


def _rebuilt(
    fields: Any, names: list[str], starts: list[int], rows: Ints, values: Floats, columns: Any
) -> Dataset:
    parts, none = zip(names, map(slice, starts, starts[1:]), strict=False), dict[str, Floats]()
    cells = {name: Cells(rows[x], values[x], columns.get(name, none)) for name, x in parts}
    return attrs.evolve(Dataset(*fields), cells=cells)


def some_of(cells: Observations, which: Ints) -> Observations:
    arrays: Any = {
        x: read_only(getattr(cells, x)[which]) for x in ("values", "rows", "times", "outputs")
    }
    columns, place = {x: read_only(y[which]) for x, y in cells.columns.items()}, cells.place
    return attrs.evolve(cells, **arrays, columns=columns, place=lambda x: place(which[x]))


def whole_output(name: str, axes: Container[str]) -> str:
    """`cases` for the element `cases[young]`, if that has `axes`; else the name itself. The means
    of elements over intervals are one output too."""
    output, _, rest = name.partition("[")
    return output + rest.rpartition("]")[2] if output in axes else name


def common_outputs(models: Sequence[Model]) -> list[str]:
    """The outputs that every model has, in the first one's order."""
    shared = set.intersection(*(set(model.outputs) for model in models))
    return [name for name in models[0].outputs if name in shared]


def distinct(*lists: Iterable[str]) -> tuple[str, ...]:
    """The names in all the lists, each once, in the order of first appearance."""
    return tuple(dict.fromkeys(name for names in lists for name in names))


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
