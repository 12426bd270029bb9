"""Tables in NONMEM's layout, whose columns have fixed meanings that a study must not overlook."""

import numpy as np

from equifinal import Gathering, InputError, TableUse

_VOID_UNLESS_ZERO = ("MDV", "EVID")
_PARTS_OF_A_DOSE = {
    "ADDL": 'Name it in the doses, as in `additional = "ADDL", every = "II"`, or give each a row.',
    "RATE": 'Name it in the doses, as in `rate = "RATE"`.',
    "SS": "Begin some half-lives earlier, and give the doses from there.",
}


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
    table = use.table
    read = {table.find(name) for name in use.inputs} - {None}
    if table.find("AMT") not in read:
        return
    for name, advice in _PARTS_OF_A_DOSE.items():
        if table.find(name) and table.find(name) not in read:
            for row in np.flatnonzero(np.abs(use.numbers(name)) > 0)[:1]:
                problem = f"the model does not read {name}, so this dose would be wrong. {advice}"
                raise InputError(problem, table.place(row, name))
