"""Tables in NONMEM's layout, whose columns have fixed meanings that a study must not overlook."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal import Bools, Floats, Gathering, InputError, Ints, TableUse

_VOID_UNLESS_ZERO = ("MDV", "EVID")
_AMOUNTS = ("AMT", "AMOUNT", "DOSE")
_LIKE_AN_AMOUNT = re.compile("|".join(_AMOUNTS), re.IGNORECASE)
_PARTS_OF_A_DOSE = {
    "ADDL": 'Name it in the doses, as in `additional = "ADDL", every = "II"`, or give each a row.',
    "RATE": 'Name it in the doses, as in `rate = "RATE"`, or where it is -2, as in '
    '`only = { RATE = -2 }, duration = "D1"`.',
    "SS": 'Name it in the doses, as in `steady = "SS", every = "II"`.',
}
UNNAMED_RESET = "EVID says that this row is a reset. Add `resets = { EVID = [3, 4] }` to the model."


def is_reset(evid: Floats) -> Bools:
    return np.isin(evid, [3, 4])


def check_records(use: TableUse) -> None:
    """Refuse a study that scores void values, or that reads only part of each dose."""
    errors = Gathering()
    checks = [_check_doses_flagged, _check_no_comment, _check_derived_doses]
    if _amounts(use) in _read(use):
        checks += [_check_doses_whole]
        checks += [] if _is_covariate(use, _amounts(use)) else [_check_amounts_given, _check_routed]
    for check in checks:
        errors.attempt("", check, use)
    for column in use.observed:
        errors.attempt("", _check_not_void, use, column)
        errors.attempt("", _check_none_dropped, use, column)
    errors.settle()


def _amounts(use: TableUse) -> str:
    return next(filter(None, map(use.table.find, _AMOUNTS)), "")


def _read(use: TableUse) -> set[str]:
    return {column for name in use.inputs for column in use.made_from(name)}


def _readers(use: TableUse, column: str) -> list[str]:
    return [name for name in use.inputs if column in use.made_from(name)]


def _filled(cells: Floats) -> Bools:
    return np.abs(cells) > 0


def _check_not_void(use: TableUse, column: str) -> None:
    """The observed column is filled even on rows that are flagged as no observation."""
    rows, flags = use.observed[column], list(filter(use.table.find, _VOID_UNLESS_ZERO))
    for flag in flags[:1]:
        for row in rows[_filled(use.numbers(flag)[rows])][:1]:
            formula = use.formulas.get(column, column)
            formula = f"({formula})" if " if " in formula else formula
            raise InputError(
                f"{flag} says that this row is no observation. To leave such rows out, write "
                f'`derived = {{ {column} = "{formula} if {flag} == 0 else nan" }}`.',
                use.table.place(row, column),
            )


def _check_none_dropped(use: TableUse, column: str) -> None:
    """NONMEM reads an empty flag as 0. To a formula it is a gap, which blanks the observation."""
    behind = use.made_from(column)
    for flag in behind & set(filter(None, map(use.table.find, _VOID_UNLESS_ZERO))):
        lost = np.isnan(use.numbers(flag)) & np.isnan(use.numbers(column))
        for name in behind - {flag}:
            lost &= ~np.isnan(use.table.numbers(name))
        for row in np.flatnonzero(lost)[:1]:
            problem = f'{flag} is empty, so "{column}" would lose this observation. Write 0.'
            raise InputError(problem, use.table.place(row, flag))


def _check_doses_flagged(use: TableUse) -> None:
    table = use.table
    if table.find("EVID") and table.find("AMT") and "AMT" in map(str.upper, use.inputs):
        no_dose = np.isin(use.numbers("EVID"), [0, 2, 3]) & _filled(use.numbers("AMT"))
        for row in np.flatnonzero(no_dose)[:1]:
            problem = "EVID says that this row is no dose. Blank the amount, or mend EVID."
            raise InputError(problem, table.place(row, "AMT"))


def _check_no_comment(use: TableUse) -> None:
    table = use.table
    if table.columns[0] == "C" and table.find("AMT"):
        for row in np.flatnonzero(table.text("C", gaps=True) == "C")[:1]:
            problem = 'this row is marked as a comment, but would be read. Start it with "#".'
            raise InputError(problem, table.place(row, "C"))


def _check_doses_whole(use: TableUse) -> None:
    """A model that reads the amounts must read what else the table says of them."""
    table, read = use.table, _read(use)
    unread = [x for x in (*_PARTS_OF_A_DOSE, "EVID") if table.find(x) and table.find(x) not in read]
    for name in unread:
        cells = use.numbers(name)
        if name == "EVID":
            lost, problem = is_reset(cells), UNNAMED_RESET
        else:
            lost, advice = _filled(cells), _PARTS_OF_A_DOSE[name]
            problem = f"the model does not read {name}, so this dose would be wrong. {advice}"
        for row in np.flatnonzero(lost)[:1]:
            raise InputError(problem, table.place(row, name))


def _check_amounts_given(use: TableUse) -> None:
    if use.table.find("EVID"):
        blank = [np.isnan(use.table.numbers(name)) for name in _amounts_given(use)]
        for row in np.flatnonzero(np.isin(use.numbers("EVID"), [1, 4]) & np.all(blank, axis=0))[:1]:
            problem = "EVID says that this row is a dose. Give its amount, or 0 if none was taken."
            raise InputError(problem, use.table.place(row, _amounts(use)))


def _check_derived_doses(use: TableUse) -> None:
    """A gap in a weight leaves a gap in `AMT * WT`, which to the model is no dose."""
    table, amounts = use.table, _amounts_given(use)
    parts = [name for name in sorted(_read(use)) if amounts and name.upper() in _PARTS_OF_A_DOSE]
    for column in amounts + parts:
        readers = _readers(use, column)
        taken = np.any([_filled(use.numbers(name)) for name in readers], axis=0)
        lost = _filled(table.numbers(column)) & ~taken
        for name in readers:
            for other in sorted(use.made_from(name)):
                gaps = lost & np.isnan(use.numbers(name)) & np.isnan(table.numbers(other))
                for row in np.flatnonzero(gaps)[:1]:
                    problem = f'{other} is empty, so "{name}" would lose this {column}. Fill it in.'
                    raise InputError(problem, table.place(row, other))


def _amounts_given(use: TableUse) -> list[str]:
    """All that are read, as of several drugs."""
    amounts = filter(_LIKE_AN_AMOUNT.search, sorted(_read(use)))
    return [name for name in amounts if not _is_covariate(use, name)]


def _is_covariate(use: TableUse, column: str) -> bool:
    """A subject's dose may be repeated on every row, and is then held over gaps."""
    cells, samples = use.table.numbers(column), use.observed.values()
    beside_most = any(2 * _filled(cells[rows]).sum() > len(rows) for rows in samples)
    return beside_most and not np.isnan(cells).any()


def _check_routed(use: TableUse) -> None:
    """Doses into different compartments must be told apart by something that the model reads."""
    table = use.table
    if not table.find("CMT") or table.find("CMT") in _read(use):
        return
    compartments, readers = table.text("CMT", gaps=True), _readers(use, _amounts(use))
    for name in readers:
        rows = np.flatnonzero(_filled(use.numbers(name)) & (compartments != ""))
        its = compartments[rows]
        if not any(_codes_for(its, use, x, rows) for x in use.inputs if x not in readers):
            for row in rows[its != its[:1]][:1]:
                raise InputError(
                    f"this dose has CMT {compartments[row]} and an earlier one {its[0]}, but the "
                    "model would give both alike. Give each course its own, as in `only = "
                    "{ CMT = 1 }`, or `only = { CMT = [1, 2] }` if one takes both.",
                    table.place(row, "CMT"),
                )


def _codes_for(compartments: NDArray[Any], use: TableUse, name: str, rows: Ints) -> bool:
    """Whether a column holds codes, as for a route, that tell the compartments of these rows."""
    cells = np.nan_to_num(use.numbers(name)[rows])
    largest = 0 if name.upper() in (*_PARTS_OF_A_DOSE, "II", "EVID") else 9
    coded = np.isin(cells, range(-2, largest + 1)).all()
    return bool(coded) and len(set(zip(cells, compartments, strict=True))) == len(set(cells))
