"""Tables in NONMEM's layout, whose columns have fixed meanings that a study must not overlook."""

import re
from collections.abc import Iterable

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
    errors.attempt("", _check_doses_whole, use)
    for column in use.observed:
        errors.attempt("", _check_not_void, use, column)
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


def _check_doses_whole(use: TableUse) -> None:
    """A model that reads the amounts must read what else the table says of them."""
    table, read = use.table, _columns_behind(use.inputs, use)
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


def _columns_behind(names: Iterable[str], use: TableUse) -> set[str]:
    """The table's own, whether they are read as they are or through derived ones."""
    formulas = {name.casefold(): formula for name, formula in use.formulas.items()}
    names = list(names)
    for name in names:
        names += re.findall(r"\w+", formulas.pop(name.casefold(), ""))
    return set(filter(None, map(use.table.find, names)))
