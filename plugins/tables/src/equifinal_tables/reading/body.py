"""The rows under the header as columns: empty rows, comments and footnotes are set aside."""

import enum
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from equifinal import InputError, Ints, shown

from .cells import is_datum, is_gap, is_word
from .header import Shape
from .layout import TableLayout
from .lines import MISQUOTED, MISQUOTED_PROBLEM, Block, EvenRows, Line
from .texts import Texts
from .totals import SUMMARY, summary_problem

MOST_CELLS = 100_000_000
_FOOTNOTE_KEY = re.compile(r"(\*+|[†‡©]|\(?\w\)) ?\w")
_Kind = enum.Enum("_Kind", ["DATA", "MARKED", "EMPTY", "FOOTNOTE", "NOTHING"])


class Body:
    def __init__(self, shape: Shape, layout: TableLayout, remarks: str | None) -> None:
        self.shape, self.layout, self._remarks = shape, layout, remarks
        #: The lines of the rows that may have been meant as comments.
        self.marked: list[int] = []
        #: The first skipped empty row that could be one of gaps.
        self.empty_line: int | None = None
        #: For each number of cells short of the header's, the first line that has so many.
        self._short: dict[int, int] = {}
        #: Footnotes and empty rows wait until data follows: at the end they mean nothing.
        self._held: list[tuple[_Kind, Line]] = []
        self._blank_line, self._leads_with_data = 0, 0 in shape.row.data
        start = r"[-+.]*\d" if self._leads_with_data else r"[-+.]*\d|[^\W_]"
        comment = f"|(?= *{re.escape(layout.comment)})" if layout.comment else ""
        self._doubtful_start = re.compile(rf"\0(?:(?![0-9])(?! *(?:{start})){comment})")

    def gather(self, blocks: Iterable[Block]) -> tuple[list[Texts], Ints]:
        """The columns, and each row's line."""
        parts, lines, count = [[""] * self.shape.width], [np.arange(0)], 0
        for numbers, rows in blocks:
            first = int(numbers.searchsorted(self.shape.start))
            numbers, rows = numbers[first:], rows[first:]
            wanted = (self.layout.rows or MOST_CELLS + 1) - count
            if self._held or len(rows) > wanted or not (columns := self._plain_columns(rows)):
                kept = dict(itertools.islice(self._sorted_out(numbers.tolist(), rows), wanted))
                numbers = np.fromiter(kept, np.int64)
                columns = list(map("\0".join, zip(*kept.values(), strict=True)))
            parts += [columns] if columns else []
            lines.append(numbers)
            refuse_oversize(count := count + len(numbers), self.shape.width)
            if count == self.layout.rows:
                break
        texts = [Texts("\0".join(column)).stripped() for column in zip(*parts, strict=True)]
        self._refuse_short_rows(texts)
        self._refuse_second_header(texts, numbers := np.concatenate(lines))
        return texts, numbers

    def _plain_columns(self, rows: Sequence[Sequence[str]]) -> list[str] | None:
        """Each column joined, if the rows' widths and first letters leave no doubt of them."""
        width, columns = self.shape.width, rows.columns if isinstance(rows, EvenRows) else []
        if not columns and len(set(map(len, rows))) == 1:
            columns = list(map("\0".join, zip(*rows, strict=True)))
        if not columns or len(columns) < width or (self._remarks and len(columns) > width):
            return None
        spills = any(column.strip("\0 ") for column in columns[width:])
        return None if spills or self._doubtful_start.search(f"\0{columns[0]}") else columns[:width]

    def _sorted_out(
        self, numbers: Sequence[int], rows: Sequence[Sequence[str]]
    ) -> Iterator[tuple[int, Sequence[str]]]:
        """The rows of data and of gaps, each as wide as the header."""
        width = self.shape.width
        for number, cells in zip(numbers, rows, strict=True):
            if len(cells) == width and not self._doubtful_start.match(f"\0{cells[0]}"):
                yield from self._released()
                yield number, cells
            elif (kind := self._kind(line := Line(number, cells))) in (_Kind.DATA, _Kind.MARKED):
                self._check_width(line)
                yield from self._released()
                self.marked += [number] * (kind == _Kind.MARKED)
                yield number, [line.at(position) for position in range(width)]
            elif kind != _Kind.NOTHING:
                self._held.append((kind, line))

    def _released(self) -> Iterator[tuple[int, Sequence[str]]]:
        """Data follows, so what was held back turns out to stand among the rows."""
        held, self._held = self._held, []
        for kind, line in held:
            if kind == _Kind.FOOTNOTE:
                problem = f"{shown(' '.join(line.filled))} stands among the rows of data. Delete it"
                advice = 'or start it with "#". If another table follows, set rows or skip.'
                raise self.shape.error(line.number, f"{problem}, {advice}")
            if self.layout.empty_rows == "gaps":
                yield line.number, [""] * self.shape.width
            elif self.layout.empty_rows is None:
                self.empty_line = self.empty_line or line.number

    def _kind(self, line: Line) -> _Kind:
        # Dashes directly under the header may be its units, or gaps.
        if not line.filled or (line.number == self.shape.start and set(line.filled) == {"-"}):
            self._blank_line = line.number
            return _Kind.EMPTY if len(line.cells) >= self.shape.width else _Kind.NOTHING
        if line.is_marked(self.layout.comment):
            return _Kind.NOTHING if self.layout.comment else self._kind_of_marked(line)
        footnote = self._is_footnote(line, set_off=self._blank_line == line.number - 1)
        remark = self._remarks and re.match(self._remarks, line.cells[0])
        if line.is_rule(self.shape.separator) or (
            remark and (footnote or len(line.cells) != self.shape.width)
        ):
            return _Kind.NOTHING
        return _Kind.FOOTNOTE if footnote else _Kind.DATA

    def _kind_of_marked(self, line: Line) -> _Kind:
        """A line that starts like a comment is one only if it cannot be a row."""
        row, width, aligned = self.shape.row, self.shape.width, self.shape.separator == " "
        bare = line.unmarked()
        is_label = bool(bare.cells[0]) and f" {bare.cells[0]}" not in line.cells[0]  # as in #12
        cells = [bare.at(position) for position in row.data]
        values = [is_datum(cell) or bool(cell and is_gap(cell)) for cell in cells]
        values = values or [len(line.filled) >= min(2, width)]
        if line.cells[0].startswith("```") or len(line.cells) == 1 < width:
            return _Kind.NOTHING
        if width not in (len(line.cells), line.reach):
            return _Kind.DATA if is_label and any(values) and not aligned else _Kind.NOTHING
        if is_label and not self._leads_with_data:
            return _Kind.DATA
        return _Kind.MARKED if (all if aligned else any)(values) else _Kind.NOTHING

    def _is_footnote(self, line: Line, set_off: bool) -> bool:
        """Words with no number, which have not the cells of a row or stand where no word can.

        A line is `set_off` if an empty one stands above it.
        """
        first, width, lone = line.filled[0], self.shape.width, len(line.filled) == 1
        keyed = bool(_FOOTNOTE_KEY.match(first))
        headed = keyed or bool(re.search(r":( |$)", first))  # as in "Source: a gauge"
        if len(line.cells) != width:
            prose = lone or " " in first or self.shape.separator == " "
            remark = headed or (set_off and lone and " " in first and bool(self.shape.row.data))
            apart = (self._leads_with_data and prose) or (remark and len(line.cells) < width)
        else:
            prose = headed or (lone and (set_off or " " in first))
            apart = self._leads_with_data and prose and first == line.cells[0]
        wordy = apart and is_word(first) and first not in (MISQUOTED, *(self.layout.missing or ()))
        return wordy and width > 1 and not line.data and (keyed or not first[0].isdigit())

    def _check_width(self, line: Line) -> None:
        """A row may add empty cells or leave off remarks, but no number may move."""
        count, width, data = len(line.cells), self.shape.width, self.shape.row.data
        if line.cells[0] == MISQUOTED:
            raise self.shape.error(line.number, MISQUOTED_PROBLEM)
        if line.reach > width or count <= (data[-1] if data else width - 1):
            if SUMMARY.fullmatch(line.cells[0]):
                raise self.shape.error(
                    line.number, summary_problem(f"{shown(line.cells[0])} marks")
                )
            raise self._misfit(line.number, count)
        if count < width:
            self._short.setdefault(count, line.number)

    def _refuse_short_rows(self, columns: list[Texts]) -> None:
        """Remarks are columns of nothing but words."""
        for count, line in self._short.items():
            for name, cells in list(zip(self.shape.names or (), columns, strict=False))[count:]:
                filled = set(cells.strings) - {""}
                if (name and not filled) or any(is_datum(x) or is_gap(x) for x in filled):
                    raise self._misfit(line, count)

    def _refuse_second_header(self, columns: list[Texts], lines: Ints) -> None:
        named = [pair for pair in zip(self.shape.names or (), columns, strict=False) if pair[0]]
        declared = self.layout.header_rows is not None
        if declared or len(named) < 2 or not all(f"\0{name}" in x.joined for name, x in named):
            return
        for row in np.flatnonzero(np.all([cells.among({name}) for name, cells in named], axis=0)):
            advice = f"Delete it, or set rows = {row} to stop here. If it is data, set header_rows."
            raise self.shape.error(lines[row], f"the header stands here again. {advice}")

    def _misfit(self, line: int, count: int) -> InputError:
        return self.shape.error(
            line,
            f"this row has {count} cell{'s' * (count != 1)}, but the table has {self.shape.width} "
            "columns. Write NA for a gap, and put quotation marks around a cell that holds the "
            "separator. If the table ends above this line, set rows; if it starts here, set skip.",
        )


def refuse_oversize(rows: int, width: int) -> None:
    if rows * width > MOST_CELLS:
        raise InputError(f"a table may have at most {MOST_CELLS:,} cells. Set rows, or split it.")
