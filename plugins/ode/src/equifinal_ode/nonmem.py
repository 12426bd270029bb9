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
        # DOSE and AMOUNT, with no blanks, are as often what a regression explains things by.
        if use.table.find("AMT") or np.isnan(use.table.numbers(_amounts(use))).any():
            checks += [_check_subjects_apart, _check_periods_apart, _check_date_kept]
    for check in checks:
        errors.attempt("", check, use)
    for column in use.observed:
        errors.attempt("", _check_not_void, use, column)
        errors.attempt("", _check_none_dropped, use, column)
    errors.settle()


def _amounts(use: TableUse) -> str:
    return _found(use, *_AMOUNTS)


def _read(use: TableUse) -> set[str]:
    return {column for name in use.inputs for column in use.made_from(name)}


def _readers(use: TableUse, column: str) -> list[str]:
    return [name for name in use.inputs if column in use.made_from(name)]


def _filled(cells: Floats) -> Bools:
    return np.abs(cells) > 0


def _found(use: TableUse, *names: str) -> str:
    return next(filter(None, map(use.table.find, names)), "")


def _unread(use: TableUse, name: str) -> bool:
    """Whether the table has this column, and no model takes it as an input to tell rows apart."""
    return bool(use.table.find(name)) and use.table.find(name) not in map(
        use.table.find, use.inputs
    )


def _experiments(use: TableUse) -> list[Ints]:
    """The rows of each."""
    found: dict[tuple[str, ...], list[int]] = {}
    for row, *labels in zip(range(len(use.table)), *map(use.table.text, use.labels), strict=True):
        found.setdefault(tuple(labels), []).append(row)
    return list(map(np.array, found.values()))


def _dosed(use: TableUse) -> Bools:
    return _filled(use.table.numbers(_amounts(use)))


def _check_not_void(use: TableUse, column: str) -> None:
    """The observed column is filled even on rows that are flagged as no observation."""
    rows, flags = use.observed[column], list(filter(use.table.find, _VOID_UNLESS_ZERO))
    for flag in flags:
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
    table, amounts = use.table, _amounts(use)
    if not (table.find("EVID") and amounts in _read(use)) or _is_covariate(use, amounts):
        return
    for name in _readers(use, amounts):
        no_dose = np.isin(use.numbers("EVID"), [0, 2, 3]) & _dosed(use) & _filled(use.numbers(name))
        for row in np.flatnonzero(no_dose)[:1]:
            problem = "EVID says that this row is no dose. Blank the amount, or mend EVID."
            raise InputError(problem, table.place(row, amounts))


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


def _check_subjects_apart(use: TableUse) -> None:
    if not _unread(use, "ID") or _is_covariate(use, _amounts(use)):
        return
    subjects, dosed = use.table.text("ID", gaps=True), _dosed(use)
    if len(set(subjects)) == len(subjects) and not dosed.all():
        return  # It only numbers the rows.
    for rows in _experiments(use):
        rows = rows[dosed[rows] & (subjects[rows] != "")]
        for row in rows[subjects[rows] != subjects[rows[:1]]][:1]:
            raise InputError(
                f'this dose would be added to those of ID "{subjects[rows[0]]}". Give the model '
                '`experiments = "ID"`, or rename the column if it names no subjects.',
                use.table.place(row, "ID"),
            )


def _check_periods_apart(use: TableUse) -> None:
    """Once a crossover is sorted by time, nothing else shows that its time starts again."""
    if not (column := _found(use, "PER", "PERIOD", "OCC")) or not use.time:
        return
    derived = isinstance(use.time, str) and use.time in use.formulas
    times = use.numbers(str(use.time)) if derived else use.table.times(use.time)
    periods, dosed = use.table.text(column, gaps=True), _dosed(use)
    for rows in _experiments(use):
        moments = np.cumsum(np.r_[True, times[rows[1:]] != times[rows[:-1]]])
        doses = dosed[rows] & (periods[rows] != "")
        rows, together = rows[doses], np.diff(moments[doses]) == 0
        for row in rows[1:][together & (periods[rows[1:]] != periods[rows[:-1]])][:1]:
            raise InputError(
                f"this dose would be added to that of another {column} at the same time. Keep "
                "each period's rows together, and give its first dose an EVID of 4, with "
                "`resets = { EVID = [3, 4] }`.",
                use.table.place(row, column),
            )


def _check_date_kept(use: TableUse) -> None:
    """Hours of the day need their date, and a date needs its hours."""
    table, date = use.table, _found(use, "DATE", "DAT1", "DAT2", "DAT3", "DAY")
    time, used = _found(use, "TIME"), isinstance(use.time, str) and _found(use, use.time)
    if not (date and time) or used not in (date, time) or used in use.formulas:
        return
    dates, hours = table.text(date, gaps=True), table.text(time, gaps=True)
    for rows in _experiments(use):
        if used == date:
            lost = (dates[rows[1:]] == dates[rows[:-1]]) & (hours[rows[1:]] != hours[rows[:-1]])
        else:
            lost = (dates[rows[1:]] != dates[rows[0]]) & (dates[rows[1:]] != "")
        if lost.any() and (used == date or _hours_of_the_day(use, date, rows)):
            raise InputError(
                f"this row's time needs both {date} and {time}, but only {used} is read. Write "
                f'{time} as the hours since the first dose, and set `time = "{time}"`.',
                table.place(rows[1:][lost][0], date),
            )


def _hours_of_the_day(use: TableUse, date: str, rows: Ints) -> bool:
    """Elapsed times have a dose at 0, or pass 24, or count days as the dates do."""
    if ":" in use.table.cell(rows[0], "TIME"):
        return False
    times = use.table.numbers("TIME")[rows]
    if not (0 <= times.min() <= times.max() <= 24 and times[_dosed(use)[rows]][:1].sum() > 0):
        return False
    days = use.table.times(date)[rows]
    days = (days - days[0]) / (np.timedelta64(1, "D") if days.dtype.kind == "M" else 1)
    return bool(np.ptp(times - days) >= 1)
