"""Rows of units, which stand between a header and its data. They are known by their notation."""

import re

from .cells import NON_DETECT, is_date, is_gap
from .lines import Line

TIME_NAME = re.compile(r"t$|(?i:dat[eu]|time|day\b|year\b)")
_LETTERS = r"(?:[^\W\d_]|[\udc80-\udcff]){1,4}"
_POWER = r"(?:\^?[-\u2212]?\d|[⁻¹²³]+)"
#: Such as `mm`, `m3` and `N.m`, or one of the USGS's types of column, such as `20d`.
_SYMBOLS = re.compile(rf"{_LETTERS}{_POWER}?(?:[*·.]{_LETTERS}{_POWER}?)*|\d+[sdn]")
#: What only a unit is written with: brackets, % or °, a slash before a symbol (but n/d and b/d are
#: gaps), a negative power, or the format of a date.
_NOTATION = re.compile(
    rf"[(\[].*[)\]]|[%‰°º℃] ?[a-zA-Z]{{0,3}}|(?![nb]/|[\d.]{{2}}).*/{_LETTERS}{_POWER}?"
    rf"|.* {_LETTERS}[-\u2212⁻].|(?i:[ymd]{{2,4}}[-./][-./ymdh:s ]+|hh:mm(?::ss)?)"
)


def is_units(line: Line, header: Line, row: Line) -> bool:
    """Whether a line under the header holds nothing but the units of rows like `row`.

    One sign is a unit's notation over a number. Another is that the rows have times and this line
    has none. With one sign alone, and no dates, each of its cells must be a symbol.
    """
    cells = {i: cell for i, cell in enumerate(line.cells) if cell not in ("", "-")}
    noted = {i for i, cell in cells.items() if _NOTATION.fullmatch(cell)}
    symbols = noted | {i for i, cell in cells.items() if _SYMBOLS.fullmatch(cell)}
    dates = {i for i in row.data if is_date(row.cells[i])}
    times = {i for i in row.data if TIME_NAME.match(header.at(i))}
    if any(NON_DETECT.fullmatch(x) or is_gap(x) for x in cells.values()):
        return False
    if not times and any(map(TIME_NAME.match, cells.values())):  # The header is this line.
        return False
    has_notation = not noted.isdisjoint(row.data)
    lacks_time = bool(times & symbols or dates - cells.keys())
    any_word = (has_notation and bool(times | dates)) or (lacks_time and bool(dates))

    def is_unit(position: int, cell: str) -> bool:
        if row.is_text(position):  # where a symbol may be a label
            return position in noted or (position in symbols and cell[0].isdigit())
        is_word = line.is_text(position) or (cell == "1" and len(cells) > 1)
        return position in symbols or (any_word and is_word)

    return (has_notation or lacks_time) and bool(cells) and all(map(is_unit, cells, cells.values()))
