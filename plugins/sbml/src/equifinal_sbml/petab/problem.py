"""A problem's tables, in one form for both formats."""

import collections
import itertools
import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import attrs

from equifinal import InputError

from .files import Files
from .tables import Cell, Row, by_id, read_rows

_PARAMETER_COLUMNS = "lowerBound upperBound nominalValue parameterScale objectivePriorType"
_PARAMETER_COLUMNS += " objectivePriorParameters priorDistribution priorParameters"
_OBSERVABLE_COLUMNS = "observableTransformation noiseDistribution"
_OBSERVABLE_COLUMNS += " observablePlaceholders noisePlaceholders"
_MEASUREMENT_COLUMNS = "observableParameters noiseParameters preequilibrationConditionId"
KINDS = "observable", "noise"
"""Of formulas, and so of placeholders."""


class Period(NamedTuple):
    time: float
    """Minus infinity for a pre-equilibration."""
    conditions: tuple[str, ...]


@attrs.frozen
class Measurement:
    row: Row
    observable: str
    experiment: str
    time: float
    value: float
    overrides: Mapping[str, Cell]
    """By placeholder."""


@attrs.frozen
class Problem:
    files: Files
    aliases: Mapping[str, Cell]
    """The model's ids for those of the mapping table."""
    parameters: Mapping[str, Row]
    observables: Mapping[str, Row]
    conditions: Mapping[str, Mapping[str, Cell]]
    """By target. In format 1, a gap leaves a state be and gives a parameter the model's value."""
    target_cells: Mapping[str, Mapping[str, Cell]]
    """The same, with the cells at which a fault in the target itself is shown."""
    experiments: Mapping[str, tuple[Period, ...]]
    """Those that have measurements. Each one's last period has a finite time."""
    measurements: list[Measurement]


def read_problem(files: Files) -> Problem:
    tables, first = files.tables, files.version == 1
    mapping = read_rows(tables["mapping"], "petabEntityId modelEntityId")
    aliases = {x: row["modelEntityId"] for x, row in by_id(mapping, "petabEntityId").items()}
    required = "parameterId estimate" + " parameterScale" * first
    parameters = by_id(read_rows(tables["parameter"], required, _PARAMETER_COLUMNS), "parameterId")
    required = "observableId observableFormula noiseFormula"
    rows = read_rows(tables["observable"], required, _OBSERVABLE_COLUMNS)
    observables = by_id(rows, "observableId")
    conditions, targets = (_wide_conditions if first else _long_conditions)(files)

    required = f"observableId measurement time {'simulationConditionId' if first else ''}"
    measured = list(
        read_rows(tables["measurement"], required, f"{_MEASUREMENT_COLUMNS} experimentId")
    )
    if not measured:
        raise InputError("there are no measurements.", str(tables["measurement"][0]))
    ids, experiments = (_paired if first else _listed)(files, measured, conditions)
    names = {x: {y: placeholders(row, y, first) for y in KINDS} for x, row in observables.items()}
    measurements = [
        _measurement(x, y, experiments[y], names) for x, y in zip(measured, ids, strict=True)
    ]
    aliases = {name: cell for name, cell in aliases.items() if cell}
    return Problem(
        files, aliases, parameters, observables, conditions, targets, experiments, measurements
    )


def start_of(periods: tuple[Period, ...]) -> float:
    return next(period.time for period in periods if period.time > -math.inf)


def placeholders(observable: Row, kind: str, numbered: bool) -> list[str]:
    """Format 1 knows them by their `numbered` names, and format 2 lists them."""
    if not numbered:
        return [cell.id() for cell in observable[f"{kind}Placeholders"].parts()]
    id = observable["observableId"].text
    formulas = " ".join(observable[f"{x}Formula"].text for x in KINDS)
    count = len(set(re.findall(rf"\b{kind}Parameter\d+_{id}\b", formulas)))
    return [f"{kind}Parameter{number}_{id}" for number in range(1, count + 1)]


def _measurement(
    row: Row,
    experiment: str,
    periods: tuple[Period, ...],
    names: Mapping[str, Mapping[str, list[str]]],
) -> Measurement:
    observable = row["observableId"].among(names, "in the observable table")
    start = start_of(periods)
    if (time := row["time"].number(math.inf)) < start:
        row["time"].refuse(f"this is before the start of its experiment, at {start:g}.")
    overrides: dict[str, Cell] = {}
    for kind, its in names[observable].items():
        cell = row[f"{kind}Parameters"]
        if len(cell.parts()) != len(its):
            counts = f"{len(its)}, and this gives {len(cell.parts())}"
            cell.refuse(f'the number of {kind} placeholders in "{observable}" is {counts}.')
        overrides |= zip(its, cell.parts(), strict=True)
    return Measurement(row, observable, experiment, time, row["measurement"].number(), overrides)


_Cells = dict[str, dict[str, Cell]]
"""By condition and target."""


def _wide_conditions(files: Files) -> tuple[_Cells, _Cells]:
    rows = by_id(
        read_rows(files.tables["condition"], "conditionId", "conditionName"), "conditionId"
    )
    columns = dict.fromkeys(column for row in rows.values() for column in row.cells)
    targets = [x for x in columns if x not in ("", "conditionId", "conditionName")]
    cells = {id: {target: row[target] for target in targets} for id, row in rows.items()}
    return cells, cells


def _long_conditions(files: Files) -> tuple[_Cells, _Cells]:
    values: _Cells = {}
    targets: _Cells = {}
    for row in read_rows(files.tables["condition"], "conditionId targetId targetValue"):
        id, target = row["conditionId"].id(), row["targetId"].id()
        if target in values.setdefault(id, {}):
            row["targetId"].refuse(f'the condition sets "{target}" twice.')
        row["targetValue"].required()
        values[id][target] = row["targetValue"]
        targets.setdefault(id, {})[target] = row["targetId"]
    return values, targets


_Experiments = tuple[list[str], dict[str, tuple[Period, ...]]]
"""Each measurement's, and their periods."""


def _paired(_: Files, measured: list[Row], conditions: Mapping[str, object]) -> _Experiments:
    """In format 1, an experiment is a condition, perhaps after a pre-equilibration."""
    pairs, what = [], "in the condition table"
    for row in measured:
        cell = row["preequilibrationConditionId"]
        its = row["simulationConditionId"].among(conditions, what)
        pairs.append((cell.among(conditions, what) if cell else "", its))
    uses = collections.Counter(its for _, its in set(pairs))
    ids, experiments = {}, dict[str, tuple[Period, ...]]()
    for before, its in dict.fromkeys(pairs):
        id = its
        if before and uses[its] > 1:
            id = unused(f"{its}_after_{before}", {*conditions, *experiments})
        ids[before, its] = id
        experiments[id] = (*[Period(-math.inf, (before,))] * bool(before), Period(0, (its,)))
    return [ids[pair] for pair in pairs], experiments


def _listed(
    files: Files, measured: list[Row], conditions: Mapping[str, Mapping[str, Cell]]
) -> _Experiments:
    times: dict[str, dict[float, list[str]]] = collections.defaultdict(dict)
    for row in read_rows(files.tables["experiment"], "experimentId time conditionId"):
        applied = times[row["experimentId"].id()].setdefault(row["time"].number(-math.inf), [])
        if cell := row["conditionId"]:
            targets = conditions[cell.among(conditions, "in the condition table")].keys()
            for target in sorted(targets & {x for other in applied for x in conditions[other]}):
                cell.refuse(f'another condition sets "{target}" at the same time.')
            applied.append(cell.text)
    plain = unused("default", {*times, *conditions})
    cells = [row["experimentId"] for row in measured]
    ids = [x.among(times, "in the experiment table") if x else plain for x in cells]
    experiments = {}
    for id in dict.fromkeys(ids):
        periods = [Period(time, tuple(applied)) for time, applied in sorted(times[id].items())]
        timed = any(period.time > -math.inf for period in periods)
        experiments[id] = tuple(periods if timed else [*periods, Period(0, ())])
    return ids, experiments


def unused(name: str, taken: set[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(x for x in itertools.chain([name], numbered) if x not in taken)
