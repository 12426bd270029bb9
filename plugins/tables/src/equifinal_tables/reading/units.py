"""Rows of units, which stand between a header and its data."""

import re

from .cells import is_date, is_gap
from .lines import Line

_SYMBOL = re.compile(
    r"""(?: (?-i: [smghdlCFJKLNVW] ) | [kdcmnuµ\uf780-\uf7ff] (?:m|g|l|s|mol) | [hkmg]? (?:pa|hz|wh)
        | [kmg][wjv] | m?bar | mol | ha | cfs | cms | cumecs? | deg(?:rees?)?[cf]? | in | ft | sec
        | min | hr | yr | pp[mb] | utc | ts | rn | avg | smp | tot | text
        | ntu | fnu | psu | rpm | mph | celsius | kelvin | fahrenheit | percent | inch(?:es)? | feet
        | (?:second|minute|hour|day|week|month|year|met(?:er|re)|lit(?:er|re)|count|unit|volt)s?
        ) (?: \^?[-\u2212]?\d | [⁻¹²³\uf780-\uf7ff]+ )?""",
    re.IGNORECASE | re.VERBOSE,
)
#: Anything in brackets, a share or a degree, the format of a date, or metres above the sea.
_WHOLE = re.compile(
    r"[(\[].*[)\]] | [%‰°º℃]\ ?[a-z]{0,3} | [ymd]{2,4}[-./][-./ymdh:s ]+ | hh:mm(?::ss)?"
    r"| m\ ?(?:a\.?s\.?l\.? | aod)",
    re.IGNORECASE | re.VERBOSE,
)
_OF_DATED_ROWS = re.compile(r"1|\d+[sdn]")


def is_unit(cell: str) -> bool:
    """Symbols such as `kg m-2`, or anything per a symbol, such as `cells/mL`."""
    _, slash, per = cell.rpartition("/")
    symbols = all(map(_SYMBOL.fullmatch, re.split(r"[/*·. ]+", cell)))
    rate = slash and per not in "dl" and _SYMBOL.fullmatch(per) and not re.match(r"[\d.]{2}", cell)
    return not is_gap(cell) and bool(symbols or rate or _WHOLE.fullmatch(cell))


def is_units(line: Line, row: Line) -> bool:
    """Whether a line holds nothing but the units of rows like `row`.

    Where rows have dates, a line with a unit or nothing in a date's place can be no row of data. So
    there any word over a number is a unit, and so are `1` and the USGS's types, such as `20d`.
    """
    dated = any(
        is_date(cell) and (not line.at(i) or _is_spelled_unit(line.at(i), dated=True))
        for i, cell in enumerate(row.cells)
    )
    found = False
    for position, cell in enumerate(line.cells):
        if cell not in ("", "-"):
            if row.is_text(position):  # where a single letter is a label
                found = len(cell) > 1 and _is_spelled_unit(cell, dated)
            else:
                found = _is_spelled_unit(cell, dated) or (dated and line.is_text(position))
            if not found:
                return False
    return found and line.filled != ["1"] and len(" ".join(line.cells)) > 1


def _is_spelled_unit(cell: str, dated: bool) -> bool:
    return is_unit(cell) or (dated and bool(_OF_DATED_ROWS.fullmatch(cell)))
