"""What a line of a table can be by itself: a comment, a rule, a setting, names or data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from equifinal import Ints

from .cells import is_datum, is_gap, is_word

#: Some rows as they stand in a file: the numbers of their lines, and their cells.
Block: TypeAlias = tuple[Ints, Sequence[Sequence[str]]]
#: Few enough to stay in the processor's cache, and not to wake the garbage collector.
BLOCK_ROWS = 128
#: The cell of a line whose quotation marks are wrong, and twice if they take in more lines.
MISQUOTED = "\0"
MISQUOTED_PROBLEM = (
    "a quotation mark is misplaced or never closed, or a cell has over 131,072 characters. "
    "Correct it."
)
#: What starts a comment. Spreadsheets' errors, such as #N/A and #DIV/0!, are cells.
_MARK = re.compile(r"(#(?!N/A|NV|[A-Z/0]+[!?]|#*$)|#$|%|//|!|```)[#%!]*")
_RULE = re.compile(r"[-=_:+]{3,}")


class EvenRows(Sequence[Sequence[str]]):
    """Rows of one width, held as columns with a zero character between their cells."""

    def __init__(self, columns: list[str], count: int) -> None:
        self.columns, self._count = columns, count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Sequence[str]]:
        return zip(*(column.split("\0") for column in self.columns), strict=True)

    def __getitem__(self, which: Any) -> Any:
        return self if which == slice(0, None) else list(self)[which]


class Line:
    def __init__(self, number: int, cells: Sequence[str]) -> None:
        self.number, self.cells = int(number), [cell.strip() for cell in cells] or [""]
        self.filled = list(filter(None, self.cells))
        #: The positions of its numbers and dates.
        self.data = [i for i, cell in enumerate(self.cells) if is_datum(cell)]
        #: How many cells it has, but for empty ones at its end.
        self.reach = next((i for i in range(len(self.cells), 0, -1) if self.cells[i - 1]), 0)
        #: Whether a blank follows its first separator, as in a sentence, and whether a quotation
        #: mark starts it. They are known only at the top of a text file.
        self.spaced = self.starts_quoted = False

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
        """Such as `Area:,12.5`, `k = 0.3` or `X: 4,Y: 7`."""
        if self.at(1) == "=" or [x[-1] == ":" for x in self.filled[:2]] == [True, False]:
            return True
        values = (cell.partition(": ")[2] for cell in self.filled)
        return all(": " in cell for cell in self.filled) and any(map(is_datum, values))

    def is_marked(self, comment: str | None) -> bool:
        """Whether it starts with the user's mark of a comment, or else with a usual one."""
        if comment is None:
            return bool(_MARK.match(self.cells[0]))
        return bool(comment) and self.cells[0].startswith(comment)

    def is_rule(self, separator: str | None) -> bool:
        """`---` is also a gap, unless the table is drawn with bars or blanks."""
        ruled = all(map(_RULE.fullmatch, self.filled))
        return ruled and (separator in (" ", "|") or not all(map(is_gap, self.filled)))

    def unmarked(self) -> "Line":
        return Line(self.number, [_MARK.sub("", self.cells[0], count=1), *self.cells[1:]])


def lines_in(blocks: Iterable[Block]) -> Iterator[Line]:
    return (Line(*row) for block in blocks for row in zip(*block, strict=True))
