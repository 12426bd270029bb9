"""What a line of a table can be by itself: a comment, a rule, a detail, or names."""

import functools
import re
from collections.abc import Iterable, Iterator

import numpy as np

from .cells import is_gap, is_value, is_word
from .rows import Rows

MISQUOTED_PROBLEM = "a quotation mark is misplaced or never closed. Correct it."
#: The data must start within this many lines.
TOP_LINES = 1_000

_TOP_CELLS = 200_000
#: What starts a comment. Spreadsheets' errors, such as #N/A and #DIV/0!, are cells.
_MARK = re.compile(r"(#(?!N/A|NV|[A-Z/0]+[!?]|#*$)|#$|%|//|!|```)[#%!]*")
_RULE = re.compile(r"[-=_:+]{3,}")
#: What says where a station is, and how much it drains.
_OF_A_SITE = re.compile(
    r"(lat(itude)?|lon(g|gitude)?|elev(ation)?|alt(itude)?|easting|northing"
    r"|(catchment|drainage|basin)[ _]area)\.? ?([(\[].*)?",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"[<>≤≥]=? ?")


@functools.lru_cache(maxsize=4096)
def is_datum(cell: str) -> bool:
    """A number, a date, or a limit such as `<0.05`."""
    return is_value(_LIMIT.sub("", cell, count=1))


class Line:
    def __init__(self, number: int, cells: list[str]) -> None:
        self.number, self.cells = number, [cell.strip() for cell in cells] or [""]
        self.filled = list(filter(None, self.cells))
        #: Whether a blank follows its first separator, or comma among blanks, as in a sentence.
        self.spaced = False
        self.starts_quoted = False

    @functools.cached_property
    def data(self) -> list[int]:
        """The positions of its numbers and dates."""
        return [i for i, cell in enumerate(self.cells) if is_datum(cell)]

    @functools.cached_property
    def reach(self) -> int:
        """How many cells it has, but for empty ones at its end."""
        return next((i for i in range(len(self.cells), 0, -1) if self.cells[i - 1]), 0)

    def at(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    def is_text(self, position: int) -> bool:
        return is_word(self.at(position)) and not is_datum(self.at(position))

    @property
    def all_data(self) -> bool:
        return bool(self.data) and all(is_datum(x) or is_gap(x) for x in self.filled)

    @property
    def is_names(self) -> bool:
        return not self.data and not all(map(is_gap, self.filled))

    @property
    def is_setting(self) -> bool:
        """Such as `Area:,12.5`, `k = 0.3`, `Latitude,47.1` or `X: 4,Y: 7`."""
        if self.at(1) == "=" or [x[-1] == ":" for x in self.filled[:2]] == [True, False]:
            return True
        if _OF_A_SITE.fullmatch(self.cells[0]):
            return self.data == [1] and self.reach <= 3
        values = (cell.partition(": ")[2] for cell in self.filled)
        return all(": " in cell for cell in self.filled) and any(map(is_datum, values))

    def is_marked(self, comment: str | None) -> bool:
        """Whether it starts with the user's mark of a comment, or else with a usual one."""
        first = self.cells[0]
        return bool(
            _MARK.match(first) if comment is None else comment and first.startswith(comment)
        )

    def is_rule(self, separator: str | None) -> bool:
        """`---` is also a gap, unless the table is drawn with bars or blanks."""
        ruled = all(map(_RULE.fullmatch, self.filled))
        return ruled and (separator in (" ", "|") or not all(map(is_gap, self.filled)))

    def unmarked(self) -> "Line":
        return Line(self.number, [_MARK.sub("", self.cells[0], count=1), *self.cells[1:]])


def top_rows(blocks: Iterable[Rows], skip: int) -> Iterator[Rows]:
    """The filled rows from which a table's shape is told: fewer if they are very wide."""
    cells = 0
    for block in blocks:
        before = cells + np.cumsum(block.filled) - block.filled
        within = (block.lines <= skip + TOP_LINES) & (before <= _TOP_CELLS)
        yield block[within & ((block.filled > 0) | block.misquoted)]
        if not within.all():
            return
        cells += int(block.filled.sum())


def lines_in(blocks: Iterable[Rows]) -> Iterator[Line]:
    return (Line(*row) for rows in blocks for row in rows)
