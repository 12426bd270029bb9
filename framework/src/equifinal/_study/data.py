"""The `[data]` section: which columns of a table play which part."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from .._contracts.arrays import Floats
from .._contracts.model import Model
from .._errors import InputError, did_you_mean, quoted
from .._options import option
from .._tables.layout import TableLayout
from .._tables.table import Table
from .dataset import Dataset

# Calendar months differ by a tenth; a skipped row doubles a step.
_LONGEST_EVEN_STEP = 1.2


@attrs.frozen
class Data(TableLayout):
    """A table, and the part that its columns play in a study."""

    file: Path | Any = option(help="The table. In Python, also a DataFrame or a dict of arrays.")
    time: str | tuple[str, ...] | None = option(
        None,
        "The column of dates or numbers, or the year, month and day columns. "
        'By default a column named "date", "time" or "t", or else the row number from 0.',
    )
    inputs: Mapping[str, str] = option({}, "Model's name = column. Equal names need no entry.")
    observed: Mapping[str, str] = option({}, "Model's output = column. By default, equal names.")
    warmup: int = option(0, "Rows that are simulated but not scored.", at_least=0)


def input_names(data: Data, table: Table) -> tuple[str, ...]:
    """The names that a model may read. An observed column is one only if `inputs` says so."""
    observed = {table.find(column) for column in data.observed.values()}
    columns = [column for column in table.columns if column not in observed]
    without_units = [re.sub(r"\s*[(\[].*", "", column) for column in columns]
    return tuple(dict.fromkeys([*data.inputs, *columns, *filter(table.find, without_units)]))


def read_dataset(data: Data, table: Table, model: Model, columns: Iterable[str]) -> Dataset:
    """What `model` needs of the table, and the other `columns` that measures name."""
    _check_known("input", data.inputs, (*model.inputs, *model.labels))
    _check_known("output", data.observed, model.outputs)
    if data.warmup >= len(table):
        raise InputError(f"a warm-up of {data.warmup:,} leaves none of the {len(table):,} rows.")
    read = {name: _input_column(name, data, table) for name in (*model.inputs, *model.labels)}
    unmapped = [name for name in model.outputs if name not in read and not data.observed]
    observed = {name: name for name in unmapped if table.find(name)} | dict(data.observed)
    time = data.time or _usual_time_column(table)
    dataset = Dataset(
        times=table.times(time) if time else np.arange(len(table), dtype=float),
        inputs={name: table.numbers(read[name]) for name in model.inputs},
        labels={name: table.text(read[name]) for name in model.labels},
        observed={name: table.numbers(column) for name, column in observed.items()},
        columns={name: table.numbers(name) for name in columns},
        warmup=data.warmup,
        place=lambda name, row: table.place(row, table.find((observed | read).get(name, name))),
    )
    for name in model.inputs:
        gaps = np.flatnonzero(np.isnan(dataset.inputs[name]))
        if len(gaps) and name not in model.sparse_inputs:
            more = f" {len(gaps):,} rows lack it." * (len(gaps) > 1)
            problem = f"{name} is missing, and the model needs it on every row.{more}"
            raise InputError(problem, dataset.place(name, gaps[0]))
    if model.timing == "steps" or (model.timing == "rows" and model.inputs):
        _check_order(dataset.times, table)
    if model.timing == "steps":
        _check_even(dataset.times, dataset.elapsed, table)
    return dataset


def _check_known(role: str, mapped: Iterable[str], known: Sequence[str]) -> None:
    for name in mapped:
        if name not in known:
            raise InputError(
                f'the model has no {role} "{name}". {did_you_mean(name, known)} '
                'Entries read `name in the model = "column"`.'
            )


def _input_column(name: str, data: Data, table: Table) -> str:
    if name not in data.inputs and not table.find(name):
        raise InputError(
            f'the model needs the input "{name}", and {table.name} has {quoted(table.columns)}. '
            f'Name its column, as in `inputs = {{ {name} = "COLUMN" }}`.'
        )
    return data.inputs.get(name, name)


def _usual_time_column(table: Table) -> str | None:
    """Only a small "t" is taken for time: "T" is as often a temperature."""
    return table.find("date") or table.find("time") or ("t" if "t" in table.columns else None)


def _check_order(times: NDArray[Any], table: Table) -> None:
    for row in np.flatnonzero(times[1:] <= times[:-1])[:1] + 1:
        now, before = _spelled(times[row]), _spelled(times[row - 1])
        fault = f"{now} stands twice" if now == before else f"{now} comes after {before}"
        problem = f"the time {fault}, and the model takes the rows in order. Sort or mend them."
        raise InputError(problem, table.place(row))


def _check_even(times: NDArray[Any], elapsed: Floats, table: Table) -> None:
    steps = np.diff(elapsed)
    usual = np.sort(steps)[(len(steps) - 1) // 2] if len(steps) else 1
    uneven = (steps > usual * _LONGEST_EVEN_STEP) | (steps < usual / _LONGEST_EVEN_STEP)
    for row in np.flatnonzero(uneven)[:1] + 1:
        raise InputError(
            f"the time goes from {_spelled(times[row - 1])} to {_spelled(times[row])}, unlike the "
            "other steps, and the model takes one equal step a row. Add any rows that are missing.",
            table.place(row),
        )


def _spelled(time: Any) -> str:
    dated = isinstance(time, np.datetime64)
    return str(np.datetime_as_string(time, unit="auto")) if dated else f"{time:.15g}"
