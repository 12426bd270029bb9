"""A column of cells as numbers: decimal commas, thousands marks, Fortran's exponents and gaps."""

import contextlib
import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import orjson

from equifinal import Floats, shown

from .cells import GAPS, NON_DETECT, CellError, is_gap, is_word
from .layout import TableLayout
from .texts import Cells, Texts

ABOVE_LIMIT = re.compile(r"[>≥]=? ?[-.\d]")
#: For each decimal mark, all the ways to write a number.
_NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eEdD][-+\u2212]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?:[{thousands}'\u2019\s]\d{{3}})+(?:[{mark}]\d*)?)"
    )
    for mark, thousands in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}\u2212dD", ".-ee", f"{thousands}'\u2019")
    for mark, thousands in (".,", ",.")
}
#: Fortran leaves the letter out of an exponent of three digits: 1.234-105.
_BARE_EXPONENT = re.compile(r"([-+]?\d?\.\d\d+)([-+][1-3]\d\d)")
_LIKE_THOUSANDS = r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}(?![^\0])"
#: A cell that JSON has no finite number for. It reads -0 as the integer 0, without its sign.
_NOT_JSON = {
    mark: re.compile(
        rf"\0(?!(?:-?[1-9][0-9]{{0,99}}+|0|-0(?=[{mark}]))(?:[{mark}][0-9]++)?+"
        r"(?:[eE][-+]?[0-9]{1,2}+)?+(?![^\0]))([^\0]*)"
    )
    for mark in ".,"
}


def parse_numbers(cells: Texts, mark: str, layout: TableLayout) -> Floats:
    """Correctly rounded numbers, with NaN for gaps, and the detection limit for non-detects.

    orjson converts them, three times as fast as NumPy. The cells that it cannot take are gaps,
    faults, and the likes of thousands marks: each different one of them is looked at once.
    """
    blocks = [_by_json(block, mark) for block in cells.blocks()]
    values = np.concatenate([numbers for numbers, _ in blocks])
    rows, others = np.flatnonzero(np.isnan(values)), [x for _, left in blocks for x in left]
    meanings = dict.fromkeys(layout.gap_words, np.nan)
    for row, cell in zip(rows.tolist(), others, strict=True):
        if cell not in meanings:
            meanings[cell] = _number_or_limit(row, cell, mark, layout.detection_limit)
    values[rows] = [meanings[cell] for cell in others]
    if layout.missing:
        values[cells.among(layout.gap_words - GAPS)] = np.nan
    return values


def _by_json(joined: str, mark: str) -> tuple[Floats, list[str]]:
    """The numbers, with NaN for each of the other cells, and those cells."""
    letters = joined.translate(str.maketrans("", "", f"\0-+0123456789eE{mark}"))
    if not letters and "-0\0" not in f"{joined}\0":
        with contextlib.suppress(orjson.JSONDecodeError):
            return _loaded(joined, mark), []
    parts = _NOT_JSON[mark].split(joined)
    return _loaded("\0null".join(parts[::2]), mark), parts[1::2]


def _loaded(joined: str, mark: str) -> Floats:
    array = joined.replace(mark, ".").replace("\0", ",")
    return np.array(orjson.loads(f"[0{array}]"), np.float64)[1:]


def _number_or_limit(row: int, cell: str, mark: str, limit: float | None) -> float:
    if not NON_DETECT.fullmatch(cell):
        return _number(row, cell, mark)
    stated = _number(row, cell.lstrip("<≤= "), mark) if re.search(r"\d", cell) else None
    if limit is None:
        problem = f"{shown(cell)} is a limit, not a number, and leaving it out would bias the fit."
        advised = "LIMIT" if stated is None else f"{stated:g}"
        raise CellError(row, f"{problem} Set detection_limit = {advised}.")
    if stated not in (None, limit):
        raise CellError(
            row,
            f"{shown(cell)} is not the detection limit of {limit:g}. Where limits differ, write "
            'each alone, and name a column of limits in the likelihood\'s "censored_below".',
        )
    return limit


def _number(row: int, cell: str, mark: str) -> float:
    cell = re.sub("[\uff01-\uff5e]", lambda wide: unicodedata.normalize("NFKC", wide[0]), cell)
    if _NUMBER[mark].fullmatch(cell) or re.fullmatch("(?ai)[-+]?inf", cell):
        return float("".join(cell.translate(_TO_PYTHON[mark]).split()))
    if is_gap(cell):
        return np.nan
    if mark == "." and (fortran := _BARE_EXPONENT.fullmatch(cell)):
        return float(f"{fortran[1]}e{fortran[2]}")
    if _only_mark(cell):
        problem = f'does not fit the decimal mark "{mark}". Use one mark.'
    elif ABOVE_LIMIT.match(cell):
        problem = "is a limit, not a number. Write the limit alone, and give the likelihood "
        problem += '"censored_above": leaving it out would bias the fit.'
    elif re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", cell):
        problem = "is not a number as it stands. If it is negative, put a minus sign in front."
    else:
        problem = "is not a number. Correct it, or if it marks a gap, "
        problem += f"set missing = [{shown(cell)}]."
        problem += " If it is a unit, set header_rows to take its line in." * (row == 0)
    raise CellError(row, f"{shown(cell)} {problem}")


def decimal_mark(cells: Texts, elsewhere: Callable[[], set[str]], default: str | None) -> str:
    """The mark that a column shows, or else the one that the table shows `elsewhere`."""
    if "." not in cells.joined and "," not in cells.joined:
        return "."
    if own := _mark_shown(cells):
        return own
    if not (doubtful := re.search(rf"\0({_LIKE_THOUSANDS})", cells.joined)):
        return "."
    cell, written = doubtful[1], doubtful[1][-4]
    if len(others := elsewhere()) == 1:
        return next(iter(others))
    if written != default:
        problem = f'the "{written}" in {shown(cell)} may be a decimal mark or a thousands mark.'
        raise CellError(cells.strings.index(cell), f'{problem} Set decimal = "." or decimal = ",".')
    return written


def marks_of_table(columns: Iterable[Cells]) -> set[str]:
    """The marks shown by the columns that start with nothing but numbers."""
    numeric = (x for x in columns if isinstance(x, Texts) and not any(map(is_word, x.head(100))))
    return set(filter(None, map(_mark_shown, numeric)))


def _mark_shown(cells: Texts) -> str | None:
    """The decimal mark of the first cell that can be read with only one of the two."""
    marked = re.finditer(rf"\0(?!{_LIKE_THOUSANDS})([^\0.,]*+[.,][^\0]*)", cells.joined)
    return next(filter(None, (_only_mark(match[1]) for match in marked)), None)


def _only_mark(cell: str) -> str | None:
    marks = [mark for mark, number in _NUMBER.items() if number.fullmatch(cell)]
    return marks[0] if len(marks) == 1 else None


def is_limit(cell: str) -> bool:
    """Whether a cell gives a bound in place of a measurement, as `<0.05`, `BLQ` and `>200` do."""
    return bool(NON_DETECT.fullmatch(cell) or ABOVE_LIMIT.match(cell))
