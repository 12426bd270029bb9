"""A column of cells as numbers: decimal commas, thousands marks, Fortran's exponents and gaps."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np

from equifinal import Bools, Floats, shown

from .cells import GAPS, CellError, Cells, is_gap, is_number, is_word
from .decimals import decimals
from .texts import Bytes, Texts

#: What the user has declared to mark a gap.
Codes: TypeAlias = tuple[float | str, ...] | None

#: Fortran leaves the letter out of an exponent of three digits: 1.234-105.
_BARE_EXPONENT = re.compile(r"([-+]?\d?\.\d\d+)([-+][1-3]\d\d)")
NON_DETECT = re.compile(
    r"[<≤]=? ?[-.,\d]+(?:e[-+]?\d+)?|(?:[<≤b] ?)?(?:l?lo[qd]|lq|ql|m?dl)|nd", re.I
)
ABOVE_LIMIT = re.compile(r"[>≥]=? ?[-.\d]")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+\u2212]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eEdD][-+\u2212]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?:[{group}'\u2019\s]\d{{3}})+(?:[{mark}]\d*)?)"
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans(f"{mark}\u2212dD", ".-ee", f"{group}'\u2019 \xa0\u2009\u202f")
    for mark, group in (".,", ",.")
}
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # East Asian full-width forms
_UNICODE_MINUS = "\u2212".encode()


def gap_words(codes: Codes) -> frozenset[str]:
    """The cells that are gaps in a column of any kind."""
    return GAPS.union(code if isinstance(code, str) else f"{code:.15g}" for code in codes or ())


def numeric_codes(codes: Codes) -> list[float]:
    numeric = [c for c in codes or () if not isinstance(c, str) or _SPELLINGS["."].fullmatch(c)]
    return [_number(0, c, ".") if isinstance(c, str) else c for c in numeric]


def decimal_mark(cells: Texts, elsewhere: Callable[[], set[str]], default: str | None) -> str:
    """The mark that a column shows, or else the one that the table shows `elsewhere`."""
    if own := _mark_shown(cells):
        return own
    marked = (cells[row] for row in np.flatnonzero(_like_thousands(cells)))
    if (cell := next(filter(_SPELLINGS["."].fullmatch, marked), None)) is None:
        return "."
    written = "," if "," in cell else "."
    if len(others := elsewhere()) == 1:
        return next(iter(others))
    if written == default:
        return written
    raise CellError(
        cells.among({cell}).argmax(),
        f'the "{written}" in {shown(cell)} may be a decimal mark or a thousands mark. '
        'Set decimal = "." or decimal = ",".',
    )


def marks_of_table(columns: Iterable[Cells]) -> set[str]:
    """The marks shown by the columns that hold nothing but numbers."""
    marks: set[str] = set()
    for sample in (x[:: 1 + len(x) // 500] for x in columns if isinstance(x, Texts)):
        mark = _mark_shown(sample)
        if mark and mark not in marks and not any(map(is_word, sample.strings())):
            marks.add(mark)
    return marks


def _mark_shown(cells: Texts) -> str | None:
    """The decimal mark of the first cell that can be read with only one of the two."""
    return next(filter(None, map(_only_mark, _telling(cells))), None)


def _telling(cells: Texts) -> Iterator[str]:
    """The first cell, which mostly settles it, and then all those that could."""
    yield cells[0]
    for _, block in cells.blocks():
        matrix = block.matrix(0)
        if (marks := np.flatnonzero(_is_mark(matrix))).size:
            rows = marks // matrix.shape[1]
            yield from map(block.__getitem__, rows[~_like_thousands(block)[rows]])


def _is_mark(chars: Bytes) -> Bools:
    return (chars == ord(".")) | (chars == ord(","))


def _like_thousands(cells: Texts) -> Bools:
    """Cells with the form of 1.234 or -123,456, but not 0.123."""
    first = cells.byte(0)
    sign = (first == ord("+")) | (first == ord("-"))
    sign = sign + len(_UNICODE_MINUS) * (first == _UNICODE_MINUS[0])
    size, marked = cells.lengths - sign, _is_mark(cells.byte(cells.lengths - 4))
    for position in 2, 3:
        marked &= cells.byte(cells.lengths - position) - ord("0") < 10
    return marked & (size >= 5) & (size <= 7) & (cells.byte(sign) != ord("0"))


def _only_mark(cell: str) -> str | None:
    point, comma = _SPELLINGS["."].fullmatch(cell), _SPELLINGS[","].fullmatch(cell)
    return None if bool(point) == bool(comma) else "." if point else ","


def is_numeric(cells: Texts, codes: Codes) -> bool:
    """Whether a column has a number, or has nothing but gaps."""
    filled = cells[~cells.among(gap_words(codes))]
    return not len(filled) or is_number(filled[0]) or any(map(is_number, set(filled)))


def numbers_or_nan(cells: Cells) -> Floats:
    """A column as numbers by itself alone, or NaN throughout if it is anything else."""
    if isinstance(cells, Texts):
        with contextlib.suppress(CellError):
            return parse_numbers(cells, decimal_mark(cells, lambda: {"."}, "."), None)
    elif cells.dtype.kind in "fiu":
        return cells.astype(np.float64)
    return np.full(len(cells), np.nan)


def parse_numbers(cells: Texts, mark: str, codes: Codes, limit: float | None = None) -> Floats:
    """Correctly rounded numbers, with NaN for gaps, and any detection `limit` for non-detects.

    What `decimals` leaves are gaps, faults, and the likes of thousands marks and foreign signs.
    Each different one of them is looked at once.
    """
    values = decimals(cells, mark)
    if np.isnan(values.max()):
        left = np.flatnonzero(np.isnan(values))
        texts, meanings = cells[left].objects(), dict.fromkeys(gap_words(codes), np.nan)
        for row, cell in zip(left.tolist(), texts, strict=True):
            if cell not in meanings:
                undetected = NON_DETECT.fullmatch(cell)
                meanings[cell] = (
                    _non_detect(row, cell, mark, limit) if undetected else _number(row, cell, mark)
                )
        values[left] = np.fromiter(map(meanings.__getitem__, texts), np.float64, len(texts))
    if codes:
        values[cells.among(gap_words(codes) - GAPS)] = np.nan
    return values


def _non_detect(row: int, cell: str, mark: str, limit: float | None) -> float:
    stated = _number(row, cell.lstrip("<≤= "), mark) if re.search(r"\d", cell) else None
    if limit is None:
        spelled = "LIMIT" if stated is None else f"{stated:g}"
        raise CellError(
            row,
            f"{shown(cell)} is a limit, not a number, and leaving it out would bias the fit. Set "
            f"detection_limit = {spelled}.",
        )
    if stated not in (None, limit):
        raise CellError(
            row,
            f"{shown(cell)} is not the detection limit of {limit:g}. Where limits differ, write "
            'each alone, and name a column of limits in the likelihood\'s "censored_below".',
        )
    return limit


def _number(row: int, cell: str, mark: str) -> float:
    cell = cell if cell.isascii() else cell.translate(_NARROW)
    if _SPELLINGS[mark].fullmatch(cell) or cell.lower().lstrip("+-") == "inf":
        return float("".join(cell.translate(_PLAIN[mark]).split()))
    if is_gap(cell):
        return np.nan
    if mark == "." and (fortran := _BARE_EXPONENT.fullmatch(cell)):
        return float(f"{fortran[1]}e{fortran[2]}")
    if _only_mark(cell):
        raise CellError(row, f'{shown(cell)} does not fit the decimal mark "{mark}". Use one mark.')
    if ABOVE_LIMIT.match(cell):
        raise CellError(
            row,
            f"{shown(cell)} is a limit, not a number. Write the limit alone, and give the "
            'likelihood "censored_above": leaving it out would bias the fit.',
        )
    if re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", cell):
        problem = "is not a number as it stands. If it is negative, put a minus sign in front."
        raise CellError(row, f"{shown(cell)} {problem}")
    raise CellError(
        row,
        f"{shown(cell)} is not a number. Correct it, or if it marks a gap, "
        f"set missing = [{shown(cell)}]."
        + " If it is a unit, set header_rows to take its line in."
        * (row == 0),
    )


def is_limit(cell: str) -> bool:
    """Whether a cell gives a bound in place of a measurement, as `<0.05`, `BLQ` and `>200` do."""
    return bool(NON_DETECT.fullmatch(cell) or ABOVE_LIMIT.match(cell))
