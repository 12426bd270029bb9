"""What the text of a single cell can be, and the error that blames one."""

import datetime
import functools
import re
from typing import Any

import numpy as np

GAPS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "#NV", "<NA>", "NaN", "nan", "NaT", "NULL"})
#: These could be labels, so they are gaps only among numbers.
_NUMERIC_GAP = re.compile(r"\*+|[-\u2013\u2014.]{1,3}|n\.?a\.?|[-+]?nan|null|none", re.IGNORECASE)
_VALUE = re.compile(
    r"""[-+\u2212]? (?: [.,]?\d (?:[\d.,'\u2019]|\s\d{3})* (?:[ed][-+\u2212]?\d+)? | inf
        | \d?\.\d\d+ [-+][1-3]\d\d )
    | (?: \d{1,4} [-/.] \d\d? (?:[-/.]\d{1,4})? | \d\d?/\d{4}
        | (?: \d{1,4}[-/. ]* )? (?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*
          [-/. ]* \d{1,4} (?:,?\ \d{4})?
      ) (?: [T\ ]+ \d\d?:[\d:.]+ \ ?[a-z]{0,4} (?:[-+][\d:]+)? )?""",
    re.IGNORECASE | re.VERBOSE,
)
_OF_A_DATE = re.compile(r"\d[/:]|\d-(?![1-3]\d\d$)|[a-z]{3}(?<!inf)|\.\d\d?\.", re.IGNORECASE)
_THREE_PARTS = re.compile(r"\w[-/. ]\w+[-/., ]+\d")
_LIMIT = re.compile(r"[<>≤≥]=? ?")
NON_DETECT = re.compile(
    r"[<≤]=? ?[-.,\d]+(?:e[-+]?\d+)?|(?:[<≤b] ?)?(?:l?lo[qd]|lq|ql|m?dl)|nd", re.IGNORECASE
)
#: What `write_csv` puts behind an apostrophe besides gaps: a formula or a comment.
_GUARDED = re.compile(r"'['\s]*[-=+@\uff1d\uff0b\uff0d\uff20]|'+([#%!]|//|```)")


class CellError(Exception):
    """A fault in one row of a column. The table knows where in the file that is."""

    def __init__(self, row: int | np.integer[Any], problem: str) -> None:
        super().__init__(problem)
        self.row, self.problem = int(row), problem


def is_gap(cell: str) -> bool:
    return cell in GAPS or bool(_NUMERIC_GAP.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any format."""
    return len(cell) < 100 and bool(_VALUE.fullmatch(cell))


def is_number(cell: str) -> bool:
    return is_value(cell) and not _OF_A_DATE.search(cell)


def is_date(cell: str) -> bool:
    """Whether a cell looks like a date with a year, a month and a day."""
    return is_value(cell) and bool(_THREE_PARTS.search(cell)) and not is_number(cell)


def is_word(cell: str) -> bool:
    return not is_gap(cell) and not is_value(cell)


@functools.lru_cache(maxsize=4096)
def is_datum(cell: str) -> bool:
    """A number, a date, or a limit such as `<0.05`."""
    return is_value(_LIMIT.sub("", cell, count=1))


def unguarded(cell: str) -> str:
    guarded = cell.startswith("'") and (_GUARDED.match(cell) or cell.lstrip("'") in GAPS - {""})
    return cell[1:] if guarded else cell


def formatted(value: Any, decimal: str | None = None) -> str:
    """A typed value, from a workbook or a DataFrame, as a text file would have it."""
    if isinstance(value, float | np.floating):
        # A fourth decimal keeps 1.234 from being taken for a number with a thousands mark.
        text = re.sub(r"\.\d{3}$", r"\g<0>0", repr(float(value)).removesuffix(".0"))
        return text.replace(".", decimal or ".")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return "" if value is None else str(value)
