"""A table as NM-TRAN reads it: comments, null items, subjects, observations and clock times."""

import contextlib
import datetime
import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import Bools, Floats, InputError, Ints, did_you_mean
from equifinal_tables import Interpretation, Table

OBSERVATION, DOSE, OTHER, RESET, RESET_AND_DOSE = range(5)
"""The values of EVID."""
DOSE_ITEMS = ("RATE", "DUR", "ADDL", "II", "SS")
"""What a dose record may say, besides AMT and CMT."""
ITEMS = ("EVID", "AMT", "CMT", *DOSE_ITEMS)

_EMPTY = ("", "nan")
_NUMBER = r"[-+]?[\d.]*([eE][-+]?\d+)?"
_UNSUPPORTED = {
    "L1": "Call it ID.",
    "L2": "Errors are independent here, so rename it if they may be.",
    "CONT": "Put each record on one line.",
    "RPT_": "Rename it if records need no repeating.",
    "REPL_": "Repeat the subjects in the table.",
    "XVID1": "Give each event a record of its own.",
    "TINF": "Call it DUR.",
    "ADM": "Give each dose its CMT, and rename this.",
    "YTYPE": "Call it DVID.",
    "LIMIT": "CENS alone censors on one side of DV. Rename it if that is meant.",
}
DATES = {"DATE": "mdy", "DAT1": "dmy", "DAT2": "ymd", "DAT3": "ydm"}
"""The order of the fields in each."""
_HOURS = re.compile(r"(\d+):([0-5]?\d)(?::([0-5]?\d(?:\.\d*)?))?")
_LAST_OF_THIS_CENTURY = 50


@attrs.frozen
class NonmemConventions:
    subjects: str
    """The column that NONMEM would call ID."""
    remarks = r"[#@]|[Cc]\b"
    """What starts a comment that has not the cells of a record."""

    def __call__(self, table: Table) -> Interpretation:
        table = table.without(comment_rows(table))
        if not len(table):
            raise InputError("every row is a comment.", table.name)
        if self.subjects != "ID" and not table.find(self.subjects):
            advice = did_you_mean(self.subjects, table.column_keys)
            raise InputError(f'"experiments" names "{self.subjects}", not a column. {advice}')
        for name in filter(table.find, _UNSUPPORTED):
            refuse(table, ~nulls(table, name), name, f"{name} is not read. {_UNSUPPORTED[name]}")
        if table.find(self.subjects) == table.column_keys[0]:
            numbered = _matches(table.text(self.subjects, gaps=True), _NUMBER)
            problem = 'this column mixes numbers and names. If it is a comment, start it with "#".'
            refuse(table, ~numbered & numbered.any(), self.subjects, problem)
        censored = censored_cells(table)
        if (hours := elapsed_hours(table, subjects(table, self.subjects))) is not None:
            table = table.with_columns(hours)
        columns = _nulls_as_zero(table, but=self.subjects)
        filled = _filled_cells(table, columns)
        columns |= {x: np.full(len(table), np.nan) for x in ITEMS[2:] if not table.find(x)}
        columns["EVID"] = event_ids(table)
        labels = subjects(table, self.subjects)
        if not table.find(self.subjects) or (labels != table.text(self.subjects)).any():
            columns[self.subjects] = labels
        observations = functools.partial(_observations, table)
        meant = table.with_columns(columns)
        names = functools.partial(_row_names, meant)
        return Interpretation(meant, table.find("TIME"), censored, observations, names, filled)


def only_censoring(table: Table) -> Interpretation:
    """For doses that are mapped manually, which have no way to name CENS."""
    with_cens = table.find("AMT") and table.find("CENS") and not comment_rows(table).any()
    return Interpretation(table, censored=censored_cells(table) if with_cens else {})


def refuse(table: Table, faulty: Bools, name: str, problem: str) -> None:
    """Raise an error at the first `faulty` cell of a column, if there is one."""
    for row in np.flatnonzero(faulty)[:1].tolist():
        raise InputError(problem, table.place(row, name if table.find(name) else None))


def comment_rows(table: Table) -> Bools:
    """Those of IGNORE=@ and IGNORE=C, but that a first column may hold names, such as "C2"."""
    first = table.column_keys[0]
    cells = _cells(table, first)
    if first.upper() == "C":
        return _matches(cells, "[#@A-Za-z].*")
    marked = _matches(cells, "[#@].*") | (cells == first)
    lettered = _matches(cells, "C([^A-Za-z].*)?")
    numbers = _matches(cells[~marked & ~lettered], _NUMBER)
    return marked | (lettered & (len(numbers) > 0) & numbers.all())


def _cells(table: Table, name: str) -> NDArray[np.str_]:
    return np.array([table.cell(row, name) for row in range(len(table))])


def _matches(cells: NDArray[Any], pattern: str) -> Bools:
    return np.array([*map(re.compile(pattern).fullmatch, cells)], bool)


def nulls(table: Table, name: str) -> Bools:
    return np.isin(table.text(name, gaps=True), ["", "."])


def item(table: Table, name: str) -> Floats:
    """A column's numbers, which are 0 where it is null or absent."""
    return np.nan_to_num(table.numbers(name)) if table.find(name) else np.zeros(len(table))


def subjects(table: Table, column: str = "ID") -> NDArray[Any]:
    """Each row's label. An ID that comes again after another is a new subject: "7#2".

    A table with no IDs has a label that is no number, so a prediction takes it for none of those.
    """
    if not table.find(column):
        return np.full(len(table), "subject", dtype=object)
    refuse(table, nulls(table, column), column, f"{column} is missing. Give it in every record.")
    labels = table.text(column)
    keys = table.numbers(column) if _matches(labels, _NUMBER).all() else labels
    firsts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    seen, names = Counter[Any](), []
    for key, label in zip(keys[firsts], labels[firsts], strict=True):
        seen[key] += 1
        names.append(label if seen[key] == 1 else f"{label}#{seen[key]}")
    return np.repeat(np.array(names, dtype=object), np.diff(firsts, append=len(table)))


def event_ids(table: Table, amounts: str = "AMT") -> Floats:
    """EVID, or what NM-TRAN supplies without it."""
    if table.find("EVID"):
        return item(table, "EVID")
    dosed = np.any([item(table, name) != 0 for name in (amounts, "RATE", "SS")], axis=0)
    return np.where(dosed, DOSE, np.where(item(table, "MDV") == 0, OBSERVATION, OTHER)) * 1.0


def observation_rows(table: Table, amounts: str = "AMT") -> Bools:
    """MDV of 100 or 101 keeps a record out of the estimation too."""
    flags = item(table, "MDV")
    refuse(table, ~np.isin(flags, [0, 1, 100, 101]), "MDV", "MDV must be 0 or 1.")
    return (event_ids(table, amounts) == OBSERVATION) & (flags == 0)


def censored_cells(table: Table) -> dict[str, Ints]:
    """CENS is 1 where DV is a limit that the true value lies below, and -1 where above."""
    if not table.find("CENS"):
        return {}
    flags = np.where(observation_rows(table), item(table, "CENS"), 0)
    refuse(table, ~np.isin(flags, [-1, 0, 1]), "CENS", "CENS must be 0, 1 or -1.")
    if not table.find("DV"):
        refuse(table, flags != 0, "CENS", "CENS speaks of DV. Give the observations that name.")
        return {}
    refuse(table, (flags != 0) & nulls(table, "DV"), "DV", "give a censored DV as its limit.")
    if table.find("LIMIT"):
        problem = f"LIMIT is not read. {_UNSUPPORTED['LIMIT']}"
        refuse(table, (flags != 0) & ~nulls(table, "LIMIT"), "LIMIT", problem)
    return {"DV": np.where(table.undetected("DV"), -1, -flags).astype(np.int64)}


def _nulls_as_zero(table: Table, but: str) -> dict[str, NDArray[Any]]:
    """The columns that have nulls. They stay text, in which `missing` and non-detects still show.

    An empty DV stays a gap, since only "." is the mark of a null there.
    """
    columns = {}
    for name in (x for x in table.column_keys if table.find(x) and x != table.find(but)):
        marks = ["."] if name == table.find("DV") else [".", *_EMPTY]
        with contextlib.suppress(InputError):  # A column that cannot be read says so if it is used.
            if nulls(table, name).any():
                cells = _cells(table, name).astype(object)
                columns[name] = np.where(np.isin(cells, marks), "0", cells)
    return columns


def _filled_cells(table: Table, columns: Iterable[str]) -> dict[str, Bools]:
    """The empty cells of the columns that are no items, any of which may stand for DV."""
    reserved = set(map(table.find, (*ITEMS, "TIME", "DV", "MDV", "DVID", "CENS")))
    return {name: np.isin(_cells(table, name), _EMPTY) for name in columns if name not in reserved}


def _row_names(table: Table, column: str) -> NDArray[Any]:
    """An observation with a CMT of -3 is one of compartment 3, which it then turns off."""
    if table.find(column) != table.find("CMT"):
        return table.text(column)
    return np.array([f"{code:g}" for code in np.abs(item(table, "CMT"))], dtype=object)


def _observations(table: Table, found: Mapping[str, Floats]) -> dict[str, Floats]:
    """A record that several outputs would take goes to the one that its DVID counts."""
    observed = observation_rows(table)
    values = np.array([np.where(observed, x, np.nan) for x in found.values()])
    values = values.reshape(-1, len(table))
    taken = ~np.isnan(values)
    shared = taken.sum(axis=0) > 1
    if table.find("DVID") and shared.any():
        own = item(table, "DVID") == np.arange(1, len(found) + 1)[:, None]
        problem = (
            f'DVID counts the entries of "observed" from 1 to {len(found)}. For other codes, set '
            'names_from = "DVID" and values_from = "DV", with the codes in "observed".'
        )
        refuse(table, shared & ~(own & taken).any(axis=0), "DVID", problem)
        values[shared & ~own] = np.nan
    elif len({each.tobytes() for each in values[taken.any(axis=1)]}) < taken.any(axis=1).sum():
        problem = (
            "several outputs would take this observation. Add a column DVID, or set names_from = "
            '"CMT" and values_from = "DV", with each output\'s CMT in "observed".'
        )
        refuse(table, shared, "DV", problem)
    return dict(zip(found, values, strict=True))


def date_column(table: Table) -> str | None:
    return next(filter(table.find, DATES), None)


def elapsed_hours(table: Table, subjects: NDArray[Any]) -> dict[str, Floats] | None:
    """Day-time translation: TIME, since a subject's first record, and II in hours."""
    date = date_column(table)
    if not table.find("TIME"):
        return None
    clocked = [x for x in ("TIME", "II") if table.find(x) and ":" in "".join(table.text(x, True))]
    columns = {name: _parsed(table, name, _hours) for name in clocked}
    firsts = first_rows(subjects.astype(str))
    if date:
        hours = columns["TIME"] if "TIME" in columns else np.nan_to_num(table.numbers("TIME"))
        for row in np.flatnonzero((hours < 0) | (hours > 24))[:1].tolist():
            problem = f"beside {date}, TIME is the hour of the day. If it is not, rename {date}."
            raise InputError(problem, table.place(row, "TIME"))
        days = _parsed(table, date, lambda cell: _day(cell, DATES[date]))
        columns["TIME"] = hours - hours[firsts] + 24 * (days - days[firsts])
    elif "TIME" in columns:
        columns["TIME"] -= columns["TIME"][firsts]
    return columns or None


def first_rows(labels: NDArray[Any]) -> Ints:
    """For each row, the first that has its label."""
    _, firsts, which = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[which]


def _parsed(table: Table, name: str, parse: Callable[[str], float]) -> Floats:
    values = np.empty(len(table))
    for row, cell in enumerate(table.text(name, gaps=True)):
        try:
            values[row] = parse(cell)
        except ValueError as error:
            raise InputError(f'"{cell}" {error}', table.place(row, name)) from None
    return values


def _hours(cell: str) -> float:
    if clock := _HOURS.fullmatch(cell):
        return sum(float(part or 0) / 60**power for power, part in enumerate(clock.groups()))
    if re.fullmatch(r"\d*\.?\d*", cell):
        return float(f"0{cell}")
    raise ValueError("is no time. Write hours, or hh:mm with the day in a column DATE.")


def _day(cell: str, order: str) -> float:
    """A lone number counts days. A year of four digits at the front begins an ISO date."""
    if re.fullmatch(r"-?\d+", cell):
        return int(cell)
    fields = re.split(r"[-/.]", re.sub(r"T00:00(:00[.0]*)?$", "", cell))
    order = "ymd" if len(fields[0]) == 4 and order[0] != "y" else order
    try:
        year, month, day = (int(dict(zip(order, fields, strict=True))[part]) for part in "ymd")
        year += 0 if year > 99 else 2000 if year <= _LAST_OF_THIS_CENTURY else 1900
        return datetime.date(year, month, day).toordinal()
    except ValueError:
        raise ValueError(
            "is no date for this column. DATE is month/day/year, DAT1 day/month/year, DAT2 "
            "year/month/day and DAT3 year/day/month."
        ) from None
