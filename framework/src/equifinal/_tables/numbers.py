"""A column of cells as numbers: decimal commas, thousands marks, gaps and codes for gaps."""

import contextlib
import re
from collections.abc import Iterable, Iterator

import numpy as np

from .._contracts.arrays import Bools, Floats
from .._option_types import shown
from .cells import GAPS, CellError, Cells, is_gap, spelled

_SPELLINGS = {
    mark: re.compile(
        rf"[-+\u2212]?(?:(?:[1-9]\d{{0,2}}(?:[{group}'\u2019\s]\d{{3}})+|\d+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eEdD][-+\u2212]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {
    mark: str.maketrans(f"{mark}\u2212dD", ".-ee", f"{group}'\u2019 \xa0\u2009\u202f")
    for mark, group in (".,", ",.")
}
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # East Asian full-width forms
_SURE_CODES = [-999, -999.9, -999.99, -999.999, -9999, -9999.9, -9999.99, -99999, -999999]
#: Numbers that are taken for codes only where they lie far outside the rest of their column.
_LIKELY_CODES = [-99, -99.9, -99.99, -8888, -32768, 999, 999.9, 9999, 9999.9, 99999, 999999]
_NEGATIVE_CODES = [-1.0, -2.0, -9.0, -9.9, -9.99, -9.999]
_FILL_VALUE = 1e20


def declared_gaps(cells: Cells, codes: Iterable[float | str] | None) -> Bools:
    """The cells that are gaps in a column of any kind."""
    words = GAPS | {code if isinstance(code, str) else f"{code:.15g}" for code in codes or ()}
    return np.fromiter(map(words.__contains__, cells), bool, len(cells))


def marks_shown(cells: Iterable[str]) -> Iterator[str]:
    """The decimal mark of each cell that can be read with only one of the two."""
    for cell in cells:
        marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
        if len(marks) == 1:
            yield marks[0]


def decimal_mark(cells: Cells, elsewhere: Iterable[str], default: str | None) -> str:
    """The mark that a column shows, or else the one that the table shows `elsewhere`."""
    if own := next(marks_shown(cell for cell in cells if "." in cell or "," in cell), None):
        return own
    marked = np.flatnonzero((np.strings.find(cells, ",") >= 0) | (np.strings.find(cells, ".") >= 0))
    row = next((row for row in marked if _SPELLINGS["."].fullmatch(cells[row])), None)
    if row is None:
        return "."
    others, written = set(elsewhere), "," if "," in cells[row] else "."
    if len(others) == 1:
        return others.pop()
    if written == default:
        return written
    raise CellError(
        row,
        f'the "{written}" in {shown(cells[row])} may be a decimal mark or a thousands mark. '
        'Set decimal = "." or decimal = ",".',
    )


def parse_numbers(cells: Cells, mark: str, gaps: Bools) -> Floats:
    """Correctly rounded numbers, with NaN for gaps."""
    texts = cells.tolist()
    for row in np.flatnonzero(gaps):
        texts[row] = "nan"
    # Python's own spelling of a number needs no translation, but it allows 1_000.
    if mark == "." and "_" not in "".join(texts):
        with contextlib.suppress(ValueError):
            return np.fromiter(map(float, texts), np.float64, len(texts))
    return np.array([_number(row, cell, mark) for row, cell in enumerate(texts)])


def _number(row: int, cell: str, mark: str) -> float:
    cell = cell.translate(_NARROW)
    if _SPELLINGS[mark].fullmatch(cell) or cell.lower().lstrip("+-") == "inf":
        return float("".join(cell.translate(_PLAIN[mark]).split()))
    if is_gap(cell):
        return np.nan
    if any(marks_shown([cell])):
        raise CellError(row, f'{shown(cell)} does not fit the decimal mark "{mark}". Use one mark.')
    if re.match(r"[<>≤≥]=? ?[-.\d]", cell):
        raise CellError(
            row,
            f"{shown(cell)} is a limit, not a number. Write the limit alone, and give the "
            'likelihood "censored_below" or "censored_above": leaving it out would bias the fit.',
        )
    raise CellError(
        row,
        f"{shown(cell)} is not a number. Correct it, or if it marks a gap, "
        f"set missing = [{shown(cell)}].",
    )


def without_codes(values: Floats, codes: tuple[float | str, ...] | None) -> Floats:
    """`values` with NaN for the declared codes. An infinity or an undeclared code is refused."""
    numeric = [c for c in codes or () if not isinstance(c, str) or _SPELLINGS["."].fullmatch(c)]
    declared = [_number(0, c, ".") if isinstance(c, str) else c for c in numeric]
    values = np.where(_among(values, declared), np.nan, values)
    if np.isinf(values).any():
        problem = "the number is infinite. Correct it, or if it marks a gap, set missing = [inf]."
        raise CellError(np.isinf(values).argmax(), problem)
    if codes != () and (suspects := _suspected_codes(values)).any():
        code = spelled(values[suspects.argmax()])
        listed = ", ".join([*map(shown, codes or ()), code])
        raise CellError(
            suspects.argmax(),
            f"{code} looks like a code for a gap. If it is, set missing = [{listed}]; "
            "if it is a real value, set missing = [].",
        )
    return values


def _among(values: Floats, codes: list[float]) -> Bools:
    """Matches also a code that has been through single precision, as in netCDF files."""
    with np.errstate(over="ignore"):
        single = np.array(codes, np.float32)
    return np.isin(values, [*codes, *single[np.isfinite(single)].tolist()])


def _suspected_codes(values: Floats) -> Bools:
    sure, likely = _among(values, _SURE_CODES), _among(values, _LIKELY_CODES)
    huge = np.abs(values) >= _FILL_VALUE
    rest = values[~(sure | likely | huge | np.isnan(values))]
    if rest.size == 0:
        return sure
    largest = np.abs(rest).max()
    apart = (np.abs(values) > 2 * largest) | ((values < 0) & (rest.min() >= 0))
    fill = huge & (largest < 1e9) & (np.unique(values[huge]).size == 1)
    return sure | (likely & apart) | fill | _lone_negative(values)


def _lone_negative(values: Floats) -> Bools:
    """A column's only negative value, such as -1 or -9.99, where as far above 0 there are many."""
    negative = values < 0
    if not negative.any() or (code := values[negative].max()) != values[negative].min():
        return negative & False
    mirrored = np.unique(values[(values >= 0) & (values <= -code)])
    return negative & _among(values, _NEGATIVE_CODES) & (len(mirrored) >= 20)
