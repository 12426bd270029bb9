"""From a study's tables, or those stored in a result, to the dataset that its models need."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import attrs
import numpy as np

from .._contracts.arrays import Floats
from .._contracts.model import Model, StudyNames
from .._errors import Gathering, InputError, did_you_mean, quoted
from .data import Data
from .dataset import Cells, Dataset
from .observed import Rows, Source, cells_of
from .times import check_even, check_order


class Tables(Protocol):
    @property
    def checksum(self) -> str: ...

    def names(self, scored: Sequence[str]) -> StudyNames:
        """What the tables offer a model. `scored` are the outputs that measures name."""

    def dataset(self, models: Sequence[Model], columns: Sequence[str]) -> Dataset:
        """What these models need, and the other `columns` that measures name."""


@attrs.frozen(eq=False)
class FileTables:
    data: Data
    sources: Sequence[Source]
    """That of `data`, then the tables of observations."""

    @property
    def checksum(self) -> str:
        return " ".join(source.table.checksum for source in self.sources)

    def names(self, scored: Sequence[str]) -> StudyNames:
        """An observed column is an input only if `inputs` says so."""
        table = self.sources[0].table
        held = [self.data.values_from] if self.data.values_from else self.data.observed.values()
        columns = [column for column in table.columns if column not in map(table.find, held)]
        bare = filter(table.find, (re.sub(r"\s*[(\[].*", "", column) for column in columns))
        time = self.sources[0].time_column()
        return StudyNames(
            observed=_all([self._observed_names(), scored]),
            columns=_all([[*self.data.inputs, *columns, *bare]]),
            time=time if isinstance(time, str | None) else time[0],
            levels=lambda name: _all([table.text(self._input_column(name)).tolist()]),
        )

    def _observed_names(self) -> tuple[str, ...]:
        return _all(list(source.outputs()) for source in self.sources)

    def dataset(self, models: Sequence[Model], columns: Sequence[str]) -> Dataset:
        main, *others = self.sources
        table, outputs = main.table, common_outputs(models)
        inputs, labels = _all(m.inputs for m in models), _all(m.labels for m in models)
        errors, read, numbers, readings = Gathering(), {}, {}, []
        with errors.check():
            _check_known("input", self.data.inputs, (*inputs, *labels))
        with errors.check():
            _check_known("output", self._observed_names(), outputs)
        for name in (*inputs, *labels):
            with errors.check():
                read[name] = self._input_column(name)
                numbers[name] = (table.numbers if name in inputs else table.text)(read[name])
        by_name = [x for x in outputs if x not in read and x not in self._observed_names()]
        for source in self.sources:
            with errors.check():
                readings.append(source.readings(by_name))
                if source is not main and not readings[-1]:
                    problem = (
                        f'name its observations, as in `observed = {{ {outputs[0]} = "COLUMN" }}`.'
                    )
                    raise InputError(problem, source.table.name)
        with errors.check():
            times = main.times()
        errors.settle()

        timed = times is not None
        times = np.arange(len(table), dtype=float) if times is None else times
        if any(m.timing == "steps" or (m.timing == "rows" and m.inputs) for m in models):
            check_order(times, table.place)
        if any(model.timing == "steps" for model in models):
            check_even(times, table.place)
        rows = Rows(
            times, {name: numbers[name] for name in labels}, all(map(takes_any_time, models))
        )
        row_of = [np.arange(len(table))]
        for source, its in zip(others, readings[1:], strict=True):
            lines = np.unique(np.concatenate([reading.lines for reading in its.values()]))
            row_of.append(rows.of(source, {name: read[name] for name in labels}, lines))

        def lengthened(values: Floats) -> Floats:
            return np.pad(values, (0, len(rows.times) - len(values)), constant_values=np.nan)

        def place(name: str | None, row: int) -> str:
            added = row >= len(table)
            return f"added row {row + 1}" if added else table.place(row, read.get(name or "", name))

        by_row = {name: lengthened(self._measure_column(name, numbers)) for name in columns}
        cells = {
            output: cells_of(
                [
                    (x[output], at[x[output].lines])
                    for x, at in zip(readings, row_of, strict=True)
                    if output in x
                ],
                len(rows.times),
                by_row,
                lambda row: place(None, row),
            )
            for output in outputs
        }
        dataset = Dataset(
            times=rows.times,
            inputs={name: lengthened(numbers[name]) for name in inputs},
            labels=rows.labels,
            cells=cells,
            warmup=0,
            held_out=np.zeros(len(rows.times), dtype=bool),
            start=rows.times.min(),
            timed=timed,
            place=place,
        )
        _check_gaps(dataset, models)
        return _divided(dataset, self.data)

    def _input_column(self, name: str) -> str:
        table = self.sources[0].table
        if name not in self.data.inputs and not table.find(name):
            raise InputError(
                f'the model needs the input "{name}"; {table.name} has {quoted(table.columns)}. '
                f'Name its column, as in `inputs = {{ {name} = "COLUMN" }}`.'
            )
        return self.data.inputs.get(name, name)

    def _measure_column(self, name: str, inputs: Mapping[str, Floats]) -> Floats:
        """A measure may call a column by the model's name for it."""
        table = self.sources[0].table
        if not table.find(name) and any(source.table.find(name) for source in self.sources):
            return np.full(len(table), np.nan)
        return inputs[name] if name in inputs else table.numbers(name)


@attrs.frozen(eq=False)
class StoredTables:
    """The dataset in a result, which outlives the files that it was read from."""

    data: Data
    stored: Dataset
    checksum: str

    def names(self, scored: Sequence[str]) -> StudyNames:
        return StudyNames(
            observed=_all([[*self.stored.cells, *scored]]),
            columns=(*self.stored.inputs, *self.stored.labels),
            levels=lambda name: _all([self.stored.labels[name].tolist()]),
        )

    def holds(self, columns: Iterable[str]) -> bool:
        kept = next(iter(self.stored.cells.values())).columns
        return all(name in kept or name in self.stored.inputs for name in columns)

    def dataset(self, models: Sequence[Model], columns: Sequence[str]) -> Dataset:
        def completed(cells: Cells) -> Cells:
            inputs = {name: values[cells.rows] for name, values in self.stored.inputs.items()}
            return attrs.evolve(cells, columns={x: {**inputs, **cells.columns}[x] for x in columns})

        cells = {output: completed(each) for output, each in self.stored.cells.items()}
        timed = self.stored.timed or self.data.start is not None
        return _divided(attrs.evolve(self.stored, cells=cells, timed=timed), self.data)


def common_outputs(models: Sequence[Model]) -> list[str]:
    return [name for name in models[0].outputs if all(name in model.outputs for model in models)]


def takes_any_time(model: Model) -> bool:
    return model.timing == "any" and set(model.inputs) <= set(model.sparse_inputs)


def _all(lists: Iterable[Sequence[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in lists for name in names))


def _check_known(role: str, mapped: Iterable[str], known: Sequence[str]) -> None:
    for name in mapped:
        if name not in known:
            raise InputError(
                f'the model has no {role} "{name}". {did_you_mean(name, known)} '
                'Entries read `name in the model = "column"`.'
            )


def _check_gaps(dataset: Dataset, models: Sequence[Model]) -> None:
    errors = Gathering()
    for name in _all([x for x in m.inputs if x not in m.sparse_inputs] for m in models):
        gaps = np.flatnonzero(np.isnan(dataset.inputs[name]))
        with errors.check():
            if len(gaps):
                more = f" {len(gaps):,} rows lack it." * (len(gaps) > 1)
                problem = f"{name} is missing, and the model needs it on every row.{more}"
                raise InputError(problem, dataset.place(name, gaps[0]))
    errors.settle()


def _divided(dataset: Dataset, data: Data) -> Dataset:
    """Mark the warm-up and the validation period."""
    if data.warmup >= len(dataset):
        raise InputError(f"a warm-up of {data.warmup:,} leaves none of the {len(dataset):,} rows.")
    nothing = np.zeros(len(dataset), dtype=bool)
    held_out = dataset.rows_within(data.validation) if data.validation else nothing
    judged = held_out & (np.arange(len(dataset)) >= data.warmup)
    if (
        data.validation
        and np.isnan(
            np.concatenate([x.values[judged[x.rows]] for x in dataset.cells.values()])
        ).all()
    ):
        raise InputError("the validation period holds no observations after the warm-up.")
    return attrs.evolve(dataset, warmup=data.warmup, held_out=held_out)
