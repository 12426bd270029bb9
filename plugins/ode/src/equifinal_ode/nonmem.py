"""Tables in NONMEM's layout, whose columns have fixed meanings that a study must not overlook."""

import numpy as np

from equifinal import Bools, Floats, Gathering, InputError, TableUse

_VOID_UNLESS_ZERO = ("MDV", "EVID")
_AMOUNTS = ("AMT", "AMOUNT", "DOSE")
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
    for check in _check_doses_whole, _check_doses_flagged, _check_no_comment:
        errors.attempt("", check, use)
    for column in use.observed:
        errors.attempt("", _check_not_void, use, column)
        errors.attempt("", _check_none_dropped, use, column)
    errors.settle()


def _check_not_void(use: TableUse, column: str) -> None:
    """The observed column is filled even on rows that are flagged as no observation."""
    rows, flags = use.observed[column], list(filter(use.table.find, _VOID_UNLESS_ZERO))
    for flag in flags[:1]:
        for row in rows[np.abs(use.numbers(flag)[rows]) > 0][:1]:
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
        no_dose = np.isin(use.numbers("EVID"), [0, 2, 3]) & (np.abs(use.numbers("AMT")) > 0)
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
    table, read = use.table, {x for name in use.inputs for x in use.made_from(name)}
    if next(filter(None, map(table.find, _AMOUNTS)), None) not in read:
        return
    unread = [x for x in (*_PARTS_OF_A_DOSE, "EVID") if table.find(x) and table.find(x) not in read]
    for name in unread:
        cells = use.numbers(name)
        if name == "EVID":
            lost, problem = is_reset(cells), UNNAMED_RESET
        else:
            lost, advice = np.abs(cells) > 0, _PARTS_OF_A_DOSE[name]
            problem = f"the model does not read {name}, so this dose would be wrong. {advice}"
        for row in np.flatnonzero(lost)[:1]:
            raise InputError(problem, table.place(row, name))
