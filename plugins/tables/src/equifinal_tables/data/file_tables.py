"""From the tables that a study names to the dataset that its models need."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import cast

import attrs
import numpy as np

from equifinal import (
    CENSORED,
    Aggregate,
    DataReader,
    DataSection,
    Dataset,
    Floats,
    Gathering,
    InputError,
    Ints,
    Model,
    StudyNames,
    common_outputs,
    did_you_mean,
    distinct,
    elements,
    is_dated,
    quoted,
)

from ..reading.dates import Times
from .intervals import Intervals
from .observed import Reading, by_element, cells_of, declared_outputs, readings_of
from .rows import Rows, takes_any_time
from .sources import Source
from .steps import check_even, check_order
from .table_checks import check_table

_MOST_CELLS = 100_000_000
_AGGREGATED = re.compile(r"_(mean|sum)_by_(hour|day|week|month|quarter|year|\d*[A-Z][-A-Z]*)$")


@attrs.frozen(eq=False)
class FileTables(DataReader):
    """A study's tables as they were read, from which its `Dataset` is made."""

    data: DataSection
    sources: Sequence[Source]
    """That of `data`, then the tables of observations."""

    def names(self, scored: Sequence[str]) -> StudyNames:
        """An observed column is an input only if `inputs` says so."""
        main = self.sources[0]
        time = main.time_column()
        unmapped = [source for source in self.sources[1:] if not declared_outputs(source)]
        return StudyNames(
            observed=distinct(
                self._observed_names(), (_AGGREGATED.sub("", name) for name in scored)
            ),
            columns=distinct(self.data.inputs, _unobserved_columns(main)),
            beside=distinct(*map(_unobserved_columns, self.sources[1:])),
            offered=distinct(*(_without_units(x, x.value_columns) for x in unmapped)),
            find=main.find,
            time=time if isinstance(time, str | None) else time[0],
            levels=lambda name: distinct(main.table.text(self._input_column(name)).tolist()),
        )

    def check(self, dataset: Dataset | None) -> None:
        errors = Gathering()
        if dataset is None:
            self._check_columns(errors)
        else:
            readers = [*dataset.inputs, *dataset.cells]
            for source in (*self.sources, *self.sources[0].forcing):
                errors.attempt("", source.check_used, source.formulas, readers)
        errors.settle()

    def _check_columns(self, errors: Gathering) -> None:
        main = self.sources[0]
        if len(self.sources) == 1:  # Other tables may add rows.
            errors.attempt("", self.data.check_warmup, len(main.table))
        for column in self.data.inputs.values():
            if not main.find(column):
                errors.attempt("", main.numbers, column)
        for source in self.sources:
            errors.attempt("", readings_of, source, (), {})
            errors.attempt("", getattr, source, "times")
            for name in source.formulas:
                errors.attempt("", source.numbers, name)

    def dataset(self, models: Sequence[Model], columns: Sequence[str]) -> Dataset:
        main, outputs, errors = self.sources[0], common_outputs(models), Gathering()
        inputs, labels = (
            distinct(*(m.inputs for m in models)),
            distinct(*(m.labels for m in models)),
        )
        for name in self.data.inputs:
            errors.attempt("", _check_known, "input", name, (*inputs, *labels))
        for name in self._observed_names():
            errors.attempt("", _check_known, "output", name, [*outputs, *models[0].axes])
        numbers, texts, readings, by_row, times = {}, {}, [], {}, None
        for name in inputs:
            with errors.check():
                numbers[name] = main.numbers(self._input_column(name))
        for name in labels:
            with errors.check():
                texts[name] = main.table.text(self._input_column(name))
        # A model may read an observed column as a sparse input, to know where it was observed.
        forcing = [x for model in models for x in model.inputs if x not in model.sparse_inputs]
        taken = {*forcing, *labels, *self._observed_names()}
        by_name = [x for x in (*outputs, *models[0].axes) if x not in taken]
        for source in self.sources:
            with errors.check():
                readings.append(self._readings(source, by_name, outputs, models[0]))
        for name in columns:
            with errors.check():
                by_row[name] = self._measure_column(name, inputs)
        with errors.check():
            times = main.times
            _check_timing(models, main, observed=bool(readings and readings[0]))
        errors.settle()
        if any(source.can_censor for source in self.sources):
            by_row[CENSORED] = np.zeros(len(main.table))
        numbered = Times(np.arange(len(main.table), dtype=float))
        label_columns = {name: self._input_column(name) for name in labels}
        rows = Rows(times or numbered, texts, label_columns, all(map(takes_any_time, models)))
        joined = self._joined(rows, models[0], outputs, readings, numbers, by_row)
        dataset = attrs.evolve(joined, timed=times is not None)
        self._check_tables(dataset, models, readings, columns)
        return dataset

    def _check_tables(
        self,
        dataset: Dataset,
        models: Sequence[Model],
        readings: Sequence[Mapping[str, Reading]],
        beside: Sequence[str],
    ) -> None:
        errors, (main, *others) = Gathering(), self.sources
        read = [list(map(self._input_column, x)) for x in (dataset.inputs, dataset.labels)]
        bound = [(model, dataset.for_model(model)) for model in models]
        errors.attempt("", check_table, main, readings[0], beside, *read, bound)
        for source, its in zip(others, readings[1:], strict=True):
            errors.attempt("", check_table, source, its, beside)
        errors.settle()

    def _joined(
        self,
        rows: Rows,
        model: Model,
        outputs: Sequence[str],
        readings: Sequence[Mapping[str, Reading]],
        inputs: Mapping[str, Floats],
        by_row: Mapping[str, Floats],
    ) -> Dataset:
        """Put each table's readings on the model's rows, to which they may add some."""
        table = self.sources[0].table
        placed, aggregates = _placed(rows, model, self.sources, readings)
        clock, count = rows.clock, len(rows.times.values)

        def lengthened(columns: Mapping[str, Floats]) -> dict[str, Floats]:
            gaps = np.full(count - len(table), np.nan)
            return {name: np.concatenate([values, gaps]) for name, values in columns.items()}

        def place(name: str | None, row: int) -> str:
            column = name and self.data.inputs.get(name, name)
            return table.place(row, column) if row < len(table) else f"added row {row + 1}"

        names, tables, found = [*outputs, *aggregates], {}, []
        _check_size(len(names), count, table.name)
        numbers = {name: number for number, name in enumerate(names)}
        for name, column in lengthened(by_row).items():
            tables[name] = np.tile(column, (len(names), 1))
            for output, over in aggregates.items():
                tables[name][numbers[output]] = over(column[:, None])[:, 0]
        for output, own in placed.items():
            for reading, its_rows in own:
                parts = [output] if reading.elements is None else elements(model, output)
                which = (
                    0 * reading.lines
                    if reading.elements is None
                    else reading.elements[reading.lines]
                )
                if lacking := [name for name in parts if name not in numbers][:1]:
                    _check_known("output", lacking[0], names)
                found.append((reading, its_rows, np.array([numbers[x] for x in parts])[which]))

        return Dataset(
            times=clock.values,
            inputs=lengthened(inputs),
            labels=rows.labels,
            cells=cells_of(names, found, count, tables, lambda row: place(None, row)),
            start=clock.instants.min(),
            matched=len(self.sources) > 1,
            utc_offsets=clock.utc_offsets,
            aggregates=aggregates,
            interval=rows.times.interval,
            calendar=clock.calendar,
            notes=[*_on_calendar(clock), *self.sources[0].meaning.notes, *rows.notes],
            checksum=" ".join(source.table.checksum for source in self.sources),
            place=place,
        )

    def _observed_names(self) -> tuple[str, ...]:
        return distinct(*map(declared_outputs, self.sources))

    def _readings(
        self, source: Source, by_name: Sequence[str], outputs: Sequence[str], model: Model
    ) -> dict[str, Reading]:
        readings = readings_of(source, by_name, model.axes)
        if not readings and source is not self.sources[0]:
            output = next(iter(model.axes), outputs[0])
            problem = f'name its observations, as in `observed = {{ {output} = "COLUMN" }}`.'
            raise InputError(problem, source.table.name)
        return readings

    def _input_column(self, name: str) -> str:
        main = self.sources[0]
        if name in self.data.observed.keys() - self.data.inputs.keys() and not main.find(name):
            return self.data.observed[name]
        if name not in self.data.inputs and not main.find(name):
            raise InputError(
                f'the model needs the input "{name}"; {main.table.name} has '
                f"{quoted(main.columns)}. Give its formula in `derived`, or name its column, as in "
                f'`inputs = {{ {name} = "COLUMN" }}`.{main.table.encoding_advice}'
            )
        return self.data.inputs.get(name, name)

    def _measure_column(self, name: str, inputs: Sequence[str]) -> Floats:
        """A measure may call a column by the model's name for it."""
        main = self.sources[0]
        if not main.find(name) and any(source.find(name) for source in self.sources):
            return np.full(len(main.table), np.nan)
        return main.measured(self._input_column(name) if name in inputs else name)


def _unobserved_columns(source: Source) -> list[str]:
    section = source.section
    held = [section.values_from] if section.values_from else section.observed.values()
    taken = {source.find(column) for column in held}
    columns = [column for column in source.columns if column not in taken]
    return [*columns, *_without_units(source, columns)]


def _without_units(source: Source, columns: Sequence[str]) -> list[str]:
    return list(filter(source.find, (re.sub(r"\s*[(\[].*", "", column) for column in columns)))


def _check_size(outputs: int, rows: int, place: str) -> None:
    if outputs > 1 and outputs * rows > _MOST_CELLS:
        raise InputError(
            f"{outputs:,} outputs on {rows:,} rows are more than the {_MOST_CELLS:,} values that a "
            "run may have. [data] lists the rows to simulate; a table with a line for each element "
            "of an array goes under [[observations]].",
            place,
        )


def _check_known(role: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise InputError(
            f'the model has no {role} "{name}". {did_you_mean(name, known)} '
            'Entries read `name in the model = "column"`.'
        )


def _placed(
    rows: Rows, model: Model, sources: Sequence[Source], readings: Sequence[Mapping[str, Reading]]
) -> tuple[dict[str, list[tuple[Reading, Ints]]], dict[str, Aggregate]]:
    """Each output's readings with their rows, and the outputs that observed intervals add."""
    placed = {output: [(x, x.lines)] for output, x in readings[0].items()}
    others = zip(map(rows.interval_of, sources[1:]), sources[1:], readings[1:], strict=True)
    aggregates = {}
    # Instants come first, since they may add rows.
    for interval, source, its in sorted(others, key=lambda other: other[0] is not None):
        lines = np.unique(np.concatenate([reading.lines for reading in its.values()]))
        if interval is None:
            row_of, statistic = rows.at_instants(source, lines), None
        else:
            row_of, statistic = rows.in_intervals(source, lines, interval)
        for output, reading in by_element(model, its) if statistic else its.items():
            if statistic and interval:
                groups = Intervals.of(rows.clock, list(rows.labels.values()), interval).groups
                aggregate = Aggregate(output, statistic, interval, groups)
                aggregates[output := f"{output}_{statistic}_by_{interval}"] = aggregate
            kept = row_of[reading.lines] >= 0
            reading = attrs.evolve(reading, lines=reading.lines[kept], values=reading.values[kept])
            placed.setdefault(output, []).append((reading, row_of[reading.lines]))
    return placed, aggregates


def _on_calendar(rows: Times) -> Iterator[str]:
    if rows.calendar:
        note = f"The dates are of the {rows.calendar} calendar, by which the model counts time."
        shared = " The days that February lacks are written as parts of its last day."
        yield note + shared * (rows.calendar != "noleap")


def _check_timing(models: Sequence[Model], main: Source, observed: bool) -> None:
    """Of a model that reads its rows in order, the host cannot tell whether it steps by them."""
    times, place = main.times, main.table.place
    if times is None:
        return
    if observed and times.interval not in (None, "day") and any(map(takes_any_time, models)):
        raise InputError(
            f"each of these times is a whole {times.interval}, and the model gives values at "
            'instants. To take each at its start, set interval = "instant". For means or sums, '
            "list even rows in [data], and these under [[observations]] with `aggregate`.",
            main.table.name,
        )
    if any(model.timing == "steps" for model in models):
        check_order(times, place)
        check_even(times, place, "and the model takes one equal step a row")
    elif any(model.timing == "rows" and model.inputs for model in models):
        check_order(times, place)
        if is_dated(times.values) and not cast(DataSection, main.section).uneven:
            why = "and a model may count on one equal step a row (if not, set uneven = true)"
            check_even(times, place, why)
