"""The rows under the header as columns: empty rows, comments and footnotes are set aside."""

import enum
import re
import sys
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from equifinal import Bools, InputError, Ints, shown

from .cells import is_date, is_gap, is_word
from .header import Shape
from .layout import TableLayout
from .lines import MISQUOTED_PROBLEM, Line, is_datum
from .numbers import numbers_or_nan
from .rows import MISQUOTED, Rows
from .texts import Texts
from .totals import SUMMARY, summary_problem

MOST_CELLS = 100_000_000
_FOOTNOTE_KEY = re.compile(r"(\*+|[†‡©]|\(?\w\)) ?\w")
_Kind = enum.Enum("_Kind", ["DATA", "MARKED", "EMPTY", "FOOTNOTE", "NOTHING"])


class Body:
    def __init__(self, shape: Shape, layout: TableLayout, remarks: str | None = None) -> None:
        self.shape, self.layout, self._remarks = shape, layout, remarks
        #: The lines of the rows that may have been meant as comments.
        self.marked: list[int] = []
        #: The first skipped empty row that could be one of gaps.
        self.empty_line: int | None = None
        #: For each number of cells short of the header's, the first line that has so many.
        self._short: dict[int, int] = {}
        self._leads_with_data = 0 in shape.row.data
        #: Footnotes and empty rows wait until data follows: at the end they mean nothing.
        self._held: list[tuple[_Kind, Line]] = []
        #: How many rows there are down to the last one of data, and how many are wanted.
        self._length, self._wanted = 0, layout.rows or sys.maxsize

    def gather(self, blocks: Iterable[Rows]) -> tuple[list[Texts], Ints]:
        """The columns, and each row's line."""
        parts, buffer = [], b""
        for rows, is_data in self._kept(blocks):
            starts, lengths = rows.spans(range(self.shape.width))
            parts.append((starts, lengths if is_data.all() else lengths * is_data, rows.lines))
            buffer = rows.cells.buffer
            refuse_oversize(min(self._length, self._wanted), self.shape.width)
        starts, lengths, lines = (
            np.concatenate(part, axis=-1)[..., : min(self._length, self._wanted)]
            for part in zip(*parts, strict=True)
        )
        columns = Texts.columns(buffer, starts, lengths)
        self._refuse_short_rows(columns)
        self._refuse_second_header(columns, lines)
        return columns, lines

    def fits(self, top: list[Rows]) -> bool:
        """Whether these rows can be read as the start of the table."""
        try:
            widths = [rows.counts.max() for rows, _ in self._kept(top) if len(rows)]
        except InputError:
            return False
        # A separator that cuts nothing but the header is part of a name, as in P(a|b).
        return not self.shape.problem and not max(widths, default=0) == 1 < self.shape.width

    def _kept(self, blocks: Iterable[Rows]) -> Iterator[tuple[Rows, Bools]]:
        """The rows of data and of gaps, and which are data. The last may be more than is wanted."""
        for block in blocks:
            rows = block[np.searchsorted(block.lines, self.shape.start) :]
            is_data, is_gaps, done = self._are_plain(rows), np.zeros(len(rows), bool), 0
            blank = (rows.filled == 0) & (rows.counts < self.shape.width) & ~rows.misquoted
            doubtful = ~is_data & ~(blank & (self.shape.width > 1))
            plain_before = np.append(0, np.cumsum(is_data))
            for index in np.flatnonzero(doubtful).tolist():
                self._count(plain_before.item(index) - plain_before.item(done))
                if self._length >= self._wanted:
                    break
                set_off = index > 0 and not rows.filled[index - 1]
                kind, done = self._take(Line(*rows.row(index)), set_off), index
                is_data[index] = kind in (_Kind.DATA, _Kind.MARKED)
                is_gaps[index] = kind == _Kind.EMPTY and self.layout.empty_rows == "gaps"
            else:
                self._count(plain_before.item(-1) - plain_before.item(done))
            kept = is_data | is_gaps
            yield rows if kept.all() else rows[kept], is_data[kept]
            if self._length >= self._wanted:
                return

    def _are_plain(self, rows: Rows) -> Bools:
        """Whether their width and their first letters leave no doubt that they are data."""
        width, cells = self.shape.width, rows.column(0)
        fitting = rows.counts == width
        if not self._remarks:
            fitting |= (rows.counts > width) & ~rows.spill(width)
        signed = cells.byte(0) == ord("-")
        first = cells.byte(signed.view(np.int8))
        plain = first - ord("0") < 10
        if not self._leads_with_data:
            plain |= ((first | 0x20) - ord("a") < 26) | (first > 0x7F)
        for mark in (self.layout.comment or "").encode()[:1]:
            plain &= cells.byte(0) != mark
        return plain & fitting & (cells.lengths > signed) & ~rows.misquoted

    def _take(self, line: Line, set_off: bool) -> _Kind:
        kind = self._kind(line, set_off)
        if kind in (_Kind.DATA, _Kind.MARKED):
            self.marked += [line.number] * (kind == _Kind.MARKED)
            self._check_width(line)
            self._count(1)
        elif kind != _Kind.NOTHING:
            self._held.append((kind, line))
        return kind

    def _count(self, rows: int) -> None:
        """So many rows of data follow, and what was held back turns out to stand among them."""
        for kind, line in self._held if rows else ():
            if kind == _Kind.FOOTNOTE:
                problem = f"{shown(' '.join(line.filled))} stands among the rows of data. Delete it"
                advice = 'or start it with "#". If another table follows, set rows or skip.'
                raise self.shape.error(line.number, f"{problem}, {advice}")
            if self.layout.empty_rows == "gaps":
                self._length += 1
            elif self.layout.empty_rows is None:
                self.empty_line = self.empty_line or line.number
        if rows:
            self._length, self._held = self._length + rows, []

    def _kind(self, line: Line, set_off: bool) -> _Kind:
        # Dashes directly under the header may be its units, or gaps.
        if not line.filled or (line.number == self.shape.start and set(line.filled) == {"-"}):
            return _Kind.EMPTY if len(line.cells) >= self.shape.width else _Kind.NOTHING
        if line.is_marked(self.layout.comment):
            return _Kind.NOTHING if self.layout.comment else self._kind_of_marked(line)
        if line.is_rule(self.shape.separator):
            return _Kind.NOTHING
        footnote = self._is_footnote(line, set_off)
        remark = self._remarks and re.match(self._remarks, line.cells[0])
        if remark and (footnote or len(line.cells) != self.shape.width):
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
                filled = set(cells[cells.lengths > 0].strings())
                if (name and not filled) or any(is_datum(x) or is_gap(x) for x in filled):
                    raise self._misfit(line, count)

    def _refuse_second_header(self, columns: list[Texts], lines: Ints) -> None:
        named = [pair for pair in zip(self.shape.names or (), columns, strict=False) if pair[0]]
        if len(named) < 2 or self.layout.header_rows is not None:
            return
        rows = np.flatnonzero(named[0][1].among({named[0][0]}))
        for name, cells in named[1:]:
            rows = rows[cells[rows].among({name})] if rows.size else rows
        if rows.size:
            advice = (
                f"Delete it, or set rows = {rows[0]} to stop here. If it is data, set header_rows."
            )
            raise self.shape.error(lines[rows[0]], f"the header stands here again. {advice}")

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


def rows_are_labelled(names: Sequence[str], columns: Sequence[Texts]) -> bool:
    """Whether some column holds times or a count, so that a lost row would show."""
    if len(names) > 1 and any(re.match(r"(year|yr|date|time)\b", name.lower()) for name in names):
        return True
    for cells in columns if len(columns) > 1 else ():
        top = cells[:100]
        if all(map(is_date, top)):
            return True
        if len(top) > 2 and (np.diff(numbers_or_nan(top)) > 0).all():
            return True
    return False
