"""A study's own reading of a table in NONMEM's layout, compared with NONMEM's.

The first row that the two read differently is refused. A model whose insides are unknown is taken
to read rightly the columns that it reads, and to miss the rest.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal import Floats, Gathering, InputError, Model, ModelData
from equifinal_tables import TableUse

from ..resolved import ResolvedODE
from . import items
from .items import date_column, elapsed_hours, first_rows
from .manual_mapping import ManualMapping
from .model import RecordsODE
from .reading import AMOUNTS, NO_DOSE, Difference, Reading, unequal

_BY_RECORDS = ' Or let an "ode" model read the table as NONMEM does, with records = "nonmem".'


def compare_readings(use: TableUse) -> None:
    errors = Gathering()
    readers: Sequence[tuple[Model | None, ModelData | None]] = use.models
    for model, data in readers or [(None, None)]:
        advice = "" if isinstance(model, RecordsODE) else _BY_RECORDS
        with errors.check():
            for rows, column, problem in _differences(Reading(use, model), model, data):
                items.refuse(use.table, rows, column, problem + advice)
    errors.settle()


def _differences(
    nonmem: Reading, model: Model | None, data: ModelData | None
) -> Iterator[Difference]:
    table = nonmem.use.table
    if isinstance(model, RecordsODE) and data:
        problem = "the model's EVID says that this row is no observation. Put EVID in the table."
        yield Difference(nonmem.scored & (data.inputs["EVID"][: len(table)] != 0), "EVID", problem)
        yield from _pooled_outputs(nonmem)
        return
    if nonmem.flagged or nonmem.has("AMT"):
        advice = 'Start it with "#", and set comment = "#".'
        problem = f"this row is marked as a comment, but would be read. {advice}"
        yield Difference(items.comment_rows(table), table.column_keys[0], problem)
    if nonmem.complete:
        yield from _void_observations(nonmem)
    if nonmem.complete or nonmem.has("DV"):
        yield from _measured_limits(nonmem)
        yield from _pooled_outputs(nonmem)
    if data is None:
        return
    mapped = isinstance(model, ResolvedODE) and bool(model.definition.doses)
    if nonmem.dosing and (mapped or nonmem.reads(nonmem.amounts)):
        yield from _subjects_and_days(nonmem, data, by_itself=nonmem.reads("ID") and not mapped)
    yield from _lost_doses(nonmem)
    if nonmem.reads(nonmem.amounts) and not (mapped and nonmem.dosing):
        yield from _unread_items(nonmem)
    if isinstance(model, ResolvedODE) and mapped:
        mapping = ManualMapping(nonmem, model, data)
        yield from mapping.differences() if nonmem.dosing else ()
        yield from mapping.doubtful_troughs()


def _void_observations(nonmem: Reading) -> Iterator[Difference]:
    use, table = nonmem.use, nonmem.use.table
    flags = [*filter(None, map(table.find, ("MDV", "EVID")))]
    for column, rows in use.observed.items():
        scored, formula = nonmem.marked(rows), use.formulas.get(column, column)
        formula = f"({formula})" if " if " in formula else formula
        for flag in flags:
            problem = (
                f"{flag} says that this row is no observation. To leave such rows out, write "
                f'`derived = {{ {column} = "{formula} if {flag} == 0 else nan" }}`.'
            )
            yield Difference(scored & (nonmem[flag] != 0), column, problem)
        problem = "this row is a dose, so its value is no observation. Blank it."
        yield Difference(scored & nonmem.dosed & nonmem.dosing, column, problem)
        # NONMEM reads an empty flag as 0. To a formula it is a gap, which blanks the observation.
        behind = use.made_from(column)
        for flag in behind & {*flags, nonmem.amounts}:
            given = [~np.isnan(table.numbers(name)) for name in behind - {flag}]
            lost = np.all([np.isnan(table.numbers(flag)), ~scored, ~nonmem.dosed, *given], axis=0)
            problem = f'{flag} is empty, so "{column}" would lose this observation. Write 0.'
            yield Difference(lost, flag, problem)


def _measured_limits(nonmem: Reading) -> Iterator[Difference]:
    use = nonmem.use
    read = {column for name in (*use.beside, *use.observed) for column in use.made_from(name)}
    followed = nonmem.has("AMT") and use.follows_conventions
    if not followed and use.table.find("CENS") not in read:
        problem = (
            "CENS says that this value is censored, but it would be taken as measured. Derive "
            '`limit = "DV if CENS == 1 else nan"`, and set censored_below = "limit".'
        )
        yield Difference(nonmem.scored & (nonmem["CENS"] != 0), "CENS", problem)


def _pooled_outputs(nonmem: Reading) -> Iterator[Difference]:
    names, model = list(filter(nonmem.has, ("DVID", "YTYPE", "CMT"))), nonmem.model
    for output, rows in nonmem.use.outputs.items():
        inputs = model.inputs if model else ()
        if names and isinstance(model, ResolvedODE):
            inputs = list(model.definition.built.dependence.outputs[output])
        told_apart = nonmem.behind(*inputs) & set(map(nonmem.use.table.find, names))
        for name in names if len(rows) and not told_apart else ():
            codes = nonmem.codes(name)
            problem = (
                f'"{output}" would be scored against observations of several {name}. Set '
                f'names_from = "{name}" and values_from = "DV", with each output\'s {name} in '
                f'"observed", or let the output depend on {name}.'
            )
            yield Difference(nonmem.marked(rows) & (codes != codes[rows[0]]), name, problem)


def _subjects_and_days(nonmem: Reading, data: ModelData, by_itself: bool) -> Iterator[Difference]:
    """A model that reads ID may tell the subjects apart `by_itself`."""
    use, table = nonmem.use, nonmem.use.table
    subjects, firsts = items.subjects(table), np.zeros(len(table), np.int64)
    if nonmem.has("ID") and not nonmem.complete:  # Its rows may come in any order.
        subjects = nonmem.codes("ID")
    for labels in data.labels.values():
        firsts = first_rows(firsts * len(table) + first_rows(labels[: len(table)].astype(str)))
    if nonmem.has("ID") and not by_itself:
        problem = (
            "NONMEM begins another subject here, as it does at each change of ID, but this study "
            'would add its doses to an earlier one\'s. Give the model `experiments = "ID"`, and '
            "each subject its own ID, in rows that stand together."
        )
        yield Difference(subjects != subjects[firsts], "ID", problem)
    date = table.find(date_column(table) or "DATE")
    named = isinstance(use.time, str) and use.time not in use.formulas
    used = table.find(str(use.time)) if named else None
    if date and nonmem.has("TIME") and used in (date, table.find("TIME")):
        hours = _hours(nonmem, subjects)
        times = data.times[: len(table)] * (24 if data.dated else 1)
        problem = (
            f"this row's time needs both {date} and TIME, but only {used} is read. If TIME runs on "
            f'from day to day, set `time = "TIME"` and rename {date}.'
        )
        yield Difference(unequal(times - times[firsts], hours - hours[firsts]), date, problem)


def _hours(nonmem: Reading, subjects: NDArray[Any]) -> Floats:
    with contextlib.suppress(InputError):  # Then TIME is no hour of the day, and runs on.
        return (elapsed_hours(nonmem.use.table, subjects) or {})["TIME"]
    return nonmem["TIME"]


def _lost_doses(nonmem: Reading) -> Iterator[Difference]:
    """A gap in a weight leaves a gap in `AMT * WT`, which to the model is no dose."""
    use = nonmem.use
    columns = {x for x in nonmem.behind(*nonmem.given) if any(y in str(x).upper() for y in AMOUNTS)}
    for amounts in sorted(map(str, columns | ({nonmem.amounts} if nonmem.dosing else set()))):
        lost = (nonmem[amounts] != 0) & ~nonmem.passed_on(amounts)
        for name in nonmem.readers(amounts):
            for other in sorted(use.made_from(name)):
                gaps = np.isnan(use.numbers(name)) & np.isnan(use.table.numbers(other))
                problem = f'{other} is empty, so "{name}" would lose this {amounts}. Fill it in.'
                yield Difference(lost & gaps, other, problem)


def _unread_items(nonmem: Reading) -> Iterator[Difference]:
    matters = {name: nonmem[name] != 0 for name in ("RATE", "ADDL", "SS")}
    matters["EVID"] = nonmem.reset
    if nonmem.dosing:
        lasting = nonmem[nonmem.durations] != 0
        matters[nonmem.durations] = nonmem.dosed & lasting & (nonmem["RATE"] == 0)
        for name in nonmem.routes:
            codes = nonmem.codes(name)
            matters[name] = nonmem.dosed & (codes != codes[nonmem.dosed.argmax()])
    for name in (name for name in matters if not nonmem.reads(name)):
        problem = f"the model does not read {name}, so this record would be wrong."
        yield Difference(matters[name], name, problem)
    if nonmem.has("EVID") and nonmem.dosing and not nonmem[nonmem.amounts].all():
        yield Difference(nonmem.passed_on(nonmem.amounts) & ~nonmem.dosed, nonmem.amounts, NO_DOSE)
