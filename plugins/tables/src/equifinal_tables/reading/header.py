"""Finding the header. All that stands below it, but for its units, is the table's body."""

import itertools
import re
from collections.abc import Iterator

import attrs

from equifinal import InputError

from .cells import is_date, is_datum, is_gap
from .layout import TableLayout
from .lines import MISQUOTED, MISQUOTED_PROBLEM, Line
from .units import TIME_NAME, is_units

#: The data must start within so many lines, and so many cells.
TOP_LINES, _TOP_CELLS = 1_000, 200_000
_DECLARE = "set skip to the number of lines above the header, and header_rows = 1"


@attrs.frozen(eq=False)
class Shape:
    """Where a table starts and what its rows look like."""

    names: list[str] | None
    #: The first line of the body.
    start: int
    #: A row of data, which shows what the columns hold.
    row: Line
    #: " " for any way to cut at blanks, and None in a workbook.
    separator: str | None
    #: The line at which the table cannot be read like this, and why.
    problem: tuple[int, str] | None = None

    @property
    def width(self) -> int:
        return len(self.names or self.row.cells)

    def error(self, line: int, problem: str) -> InputError:
        return InputError(problem, f"{'line' if self.separator else 'row'} {line}")


def find_shape(lines: Iterator[Line], layout: TableLayout, separator: str | None) -> Shape | None:
    """The shape of the table at the top of these lines, or None if they hold none."""
    top = _Top(lines, layout, separator)
    if not top.lines:
        return None
    shape = top.as_found() if layout.header_rows is None else top.as_declared(layout.header_rows)
    for line in (x for x in top.seen if x.number < shape.start and x.at(0) == MISQUOTED):
        if line.at(1) or shape.names == line.cells:  # A title may have any marks on its own line.
            return attrs.evolve(shape, problem=(line.number, MISQUOTED_PROBLEM))
    return shape


class _Top:
    """The filled lines at the top of a file, which are taken only as far as they are needed."""

    def __init__(self, lines: Iterator[Line], layout: TableLayout, separator: str | None) -> None:
        self.layout, self.separator, self.aligned = layout, separator, separator == " "
        #: All of them, and those that are no comments and no rules.
        self.seen, self.lines, self._more = list[Line](), list[Line](), self._take(lines)
        pairs = itertools.pairwise(itertools.chain(self._more, [None]))
        self._plain_row = next((x for x, after in pairs if x and _is_plain_row(x, after)), None)

    def _take(self, lines: Iterator[Line]) -> Iterator[Line]:
        cells = 0
        for line in lines:
            if line.number > self.layout.skip + TOP_LINES or cells > _TOP_CELLS:
                return
            cells += len(line.filled)
            if line.filled:
                self.seen.append(line)
                if not (line.is_marked(self.layout.comment) or line.is_rule(self.separator)):
                    self.lines.append(line)
                    yield line

    def as_declared(self, header_rows: int) -> Shape:
        first, start = self.seen[0], self.seen[0].number + header_rows
        row = next((x for x in itertools.chain(self.lines, self._more) if x.number >= start), first)
        names = self._names_in_comment(first, row) or first.cells
        return Shape(names if header_rows else None, start, row, self.separator)

    def as_found(self) -> Shape:
        if row := self._plain_row or self._labelled_row():
            header = self._header_over(row)
        else:
            header = self._header_of_words()
            row = next((x for x in self.lines if x.number > header.number), header)
        contested = header and self._has_other_names(header, row)
        if header is None or (contested and self._has_labels(header)):
            return self._without_header(row)
        between = (x for x in self.lines if header.number < x.number < row.number)
        units = itertools.takewhile(lambda line: self._is_units(line, header, row), between)
        start, problem = [header, *units][-1].number + 1, self._data_above(header, row)
        if not row.data and (contested or not _names_all(header, row)):
            doubt = f"no number tells whether this is the header. If there is one, {_DECLARE}"
            problem = header.number, f"{doubt}; if not, set columns, and header_rows = 0."
        return Shape(_with_row_names(header, row), start, row, self.separator, problem)

    def _labelled_row(self) -> Line | None:
        """The first line with a number under as many names, or else with no names below it."""
        widths, fewest = set(), len(self.lines[-1].cells)
        for line in self.lines:
            if line.is_names:
                widths.add(len(line.cells))
            elif line.data and fewest <= len(line.cells) in widths and not line.is_setting:
                return line
        last = itertools.takewhile(lambda line: not line.is_names, reversed(self.lines))
        return next((line for line in reversed(list(last)) if line.data), None)

    def _header_over(self, row: Line) -> Line | None:
        """The first line that names all the row's columns and is no title."""
        above = [x for x in self._above(row) if self._covers(x, row) and not x.is_setting]
        named = [x for x in above if x.is_names]
        partial = [x for x in named if len(x.filled) > 1 and not self._is_units(x, named[0], row)]
        if not (candidates := [x for x in named if _names_all(x, row)] or partial[-1:]):
            numbered = above and is_date(row.at(0)) and above[-1].is_text(0)  # date,2001,2002
            return above[-1] if numbered else None
        header, *others = candidates
        others = [x for x in others if not self._is_units(x, header, row)]
        for line in others if row.all_data or len(others) == 1 else ():
            distinct = len(set(line.filled)) == len(line.filled)
            if distinct and not self._is_units(line, header, row) and not self._has_labels(line):
                header = line if self._is_title(header, line, row) else header
        return header

    def _is_title(self, line: Line, names: Line, row: Line) -> bool:
        """Whether a line of words gives way to the `names` below it, which else are a row."""
        dated = is_date(row.at(0))
        if row.all_data and row.reach > 1 and (dated or (self.aligned and not self.layout.columns)):
            return not (dated and TIME_NAME.match(line.at(0))) or bool(TIME_NAME.match(names.at(0)))
        near = {x.number - names.number: x for x in self.seen}
        set_off = 1 in near and (-1 not in near or near[-1].is_setting)
        return set_off or (line.spaced and not names.spaced)

    def _header_of_words(self) -> Line:
        """Among words alone: the first of two lines with as many cells, or else the first line."""
        lines = [x for x in self.lines if x.reach > 1 and not x.is_setting and not x.data]
        pairs = itertools.pairwise(lines)
        even = (x for x, below in pairs if len(_with_row_names(x, below)) == len(below.cells))
        return next(even, (lines or self.lines)[0])

    def _without_header(self, row: Line) -> Shape:
        """The body starts with the first of the lines that are as wide as the row."""
        first = row
        for line in reversed(self.seen[: self.seen.index(row)]):
            if line.is_marked(self.layout.comment):
                first = line if _is_like(line.unmarked(), row) else first
            elif len(line.cells) == len(row.cells) and len(line.filled) >= min(2, row.reach):
                first = line
            else:
                break
        names, width = self._names_in_comment(self._line_over(first), row), len(row.cells)
        problem = self._data_above(first, row, any_numbers=True)
        if not names and not self.layout.columns:
            cause = "the data starts here, with no header above it"
            for line in [x for x in self._above(first) if x.is_names][-1:]:
                count = len(line.cells)
                cause = f"this row has {width} cells, but line {line.number} has {count} names"
            problem = first.number, f"{cause}. Set columns to the {width} names; or {_DECLARE}."
        return Shape(names, first.number, row, self.separator, problem)

    def _data_above(
        self, first: Line, row: Line, any_numbers: bool = False
    ) -> tuple[int, str] | None:
        """A line above the table's `first` that is like its rows, or starts another table."""
        lines = [line for line in self._above(first) if not line.is_setting]
        for index, line in enumerate(lines):
            _, run = next(itertools.groupby(lines[index : index + 3], lambda x: x.reach))
            like_a_row = _is_like(line, row) and line.spaced == row.spaced
            if like_a_row or (any_numbers and line.all_data) or self._is_table([*run], first, row):
                advice = f"Set skip = {first.number - 1} to pass over it, or give each table a file"
                problem = f"this may be data, but it stands above the table. {advice} of its own."
                return line.number, problem
        return None

    def _is_table(self, run: list[Line], first: Line, row: Line) -> bool:
        """Whether equally wide lines are more than titles, and labels with one value each."""
        top, *others = run
        if top.is_names and others and others[0].data:
            shares_a_name = not set(top.filled).isdisjoint(first.filled)
            if shares_a_name or sum(len(line.data) for line in others) > 1:
                return True
        if self.aligned or top.spaced != first.spaced or len(top.filled) < 2:  # a sentence
            return False
        in_columns = len(run) > 1 and all(len(line.filled) > 2 for line in run[:2])
        return in_columns or 0 in top.data or not row.data

    def _above(self, line: Line) -> list[Line]:
        return [x for x in self.lines if x.number < line.number]

    def _line_over(self, line: Line) -> Line:
        """Or itself, at the very top."""
        return self.seen[max(0, self.seen.index(line) - 1)]

    def _covers(self, line: Line, row: Line) -> bool:
        count = len(_with_row_names(line, row))
        return count == len(row.cells) if self.aligned else count >= row.reach

    def _is_units(self, line: Line, header: Line, row: Line) -> bool:
        return is_units(line, header, row) and self.layout.gap_words.isdisjoint(line.filled)

    def _has_labels(self, line: Line) -> bool:
        """Whether it has a gap, or a word that other rows have in the same column."""
        list(self._more)
        words = [(i, cell) for i, cell in enumerate(line.cells) if line.is_text(i)]
        rows = [x for x in self.lines if x.data] or self.lines
        rows = [x for x in rows if x.number > line.number and x.cells != line.cells]
        recurs = any(row.at(i) == word for row in rows for i, word in words)
        return recurs or not self.layout.gap_words.isdisjoint(line.filled)

    def _has_other_names(self, header: Line, row: Line) -> bool:
        """Whether `columns`, or a comment that is cut like the table, offers other names."""
        names, comment = list(self.layout.columns or ()), self._line_over(header)
        alike = comment.spaced == header.spaced and len(comment.cells) == len(row.cells) > 1
        if alike and not names and not self.aligned:
            names = self._names_in_comment(comment, row) or []
        return [x.casefold() for x in names] not in ([], [x.casefold() for x in header.cells])

    def _names_in_comment(self, comment: Line, row: Line) -> list[str] | None:
        """The names in a line such as `# rain, flow`, whatever the data's separator."""
        first, *others = comment.unmarked().cells
        text = " ".join([first, *others])
        if not comment.is_marked(self.layout.comment) or re.search(":( |$)", text):
            return None
        as_cut = [first or comment.cells[0] * (not self.aligned), *others]
        for names in (Line(0, cells) for cells in (as_cut, text.split(","), text.split())):
            if len(names.filled) == len(names.cells) == len(row.cells):
                return names.cells if names.is_names else None
        return None


def _is_plain_row(line: Line, after: Line | None) -> bool:
    """Whether it has several cells, and can be no title and no detail: it has only numbers, or
    starts with a date, or the next line has its numbers in the same places."""
    detail = line.is_setting or (line.reach == 2 and line.is_text(0))
    if len(line.filled) < 2 or detail or not line.data:
        return False
    alike = after and (after.data, after.reach) == (line.data, line.reach) and not after.is_setting
    return line.all_data or is_date(line.cells[0]) or bool(alike)


def _is_like(line: Line, row: Line) -> bool:
    """Whether it is as wide as the row, and has numbers or gaps wherever the row has numbers."""
    cells = [line.at(position) for position in row.data]
    valued = any(map(is_datum, cells)) and all(is_datum(x) or is_gap(x) for x in cells)
    return valued and len(line.cells) == len(row.cells)


def _names_all(line: Line, row: Line) -> bool:
    """The first column needs no name, since it may be an index."""
    pairs = list(zip(_with_row_names(line, row), row.cells, strict=False))
    return all(name or not cell for name, cell in pairs[1:]) and line.reach >= min(2, row.reach)


def _with_row_names(line: Line, row: Line) -> list[str]:
    """R leaves the column of quoted row names out of the header."""
    lacks_one = len(line.cells) == len(row.cells) - 1 and line.starts_quoted and row.starts_quoted
    return [""] * lacks_one + line.cells
