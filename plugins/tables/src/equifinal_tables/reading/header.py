"""Finding the header. All that stands below it, but for its units, is the table's body."""

import functools
import itertools
import re
from collections.abc import Iterator

import attrs

from equifinal import InputError

from .cells import GAPS, is_date
from .layout import TableLayout
from .lines import MISQUOTED_PROBLEM, Line
from .preamble import data_among, is_like
from .rows import MISQUOTED
from .units import is_units

_TIME = re.compile("date|time", re.IGNORECASE)
_DECLARE = "set skip to the number of lines above the header, and header_rows = 1"


@attrs.frozen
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


def find_shape(top: Iterator[Line], layout: TableLayout, separator: str | None) -> Shape | None:
    """The shape of the table in the `top` lines of a file, or None if they hold none."""
    search = _Search(top, layout, separator)
    if not search.lines:
        return None
    shape = (
        search.as_found() if layout.header_rows is None else search.as_declared(layout.header_rows)
    )
    for line in (x for x in search.top if x.number < shape.start and x.at(0) == MISQUOTED):
        if line.at(1) or shape.names == line.cells:  # A title may have any marks on its own line.
            return attrs.evolve(shape, problem=(line.number, MISQUOTED_PROBLEM))
    return shape


class _Search:
    """Lines are taken from the top only as far as they are needed."""

    def __init__(self, top: Iterator[Line], layout: TableLayout, separator: str | None) -> None:
        self._rest, self.layout, self.separator = top, layout, separator
        self.aligned, self.codes = separator == " ", set(layout.missing or ())
        self.top, self.lines, self.comments = list[Line](), list[Line](), dict[int, Line]()
        pairs = itertools.pairwise(itertools.chain(self._taken(), [None]))
        self._plain_row = next((x for x, after in pairs if x and _is_plain_row(x, after)), None)

    def _taken(self) -> Iterator[Line]:
        """The next lines that are no comments and no rules."""
        for line in self._rest:
            self.top.append(line)
            if line.is_marked(self.layout.comment):
                self.comments[line.number] = line
            elif not line.is_rule(self.separator):
                self.lines.append(line)
                yield line

    @functools.cached_property
    def _all_lines(self) -> list[Line]:
        list(self._taken())
        return self.lines

    def as_declared(self, header_rows: int) -> Shape:
        first, start = self.top[0], self.top[0].number + header_rows
        lines = itertools.chain(self.lines, self._taken())
        row = next((x for x in lines if x.number >= start), first)
        names = first.number in self.comments and self._names_in(first, row)
        return Shape(names or first.cells if header_rows else None, start, row, self.separator)

    def as_found(self) -> Shape:
        if row := self._plain_row or self._labelled_row():
            header = self._header_over(row)
        else:
            header = self._header_of_text()
            row = next(iter(self._below(header)), header)
        if header is None or (self._has_rival(header, row) and self._has_labels(header)):
            return self._without_header(row)
        units = itertools.takewhile(lambda x: self._is_units(x, row), self._below(header))
        start, problem = [header, *units][-1].number + 1, self._lost_above(header, row)
        if not row.data and (self._has_rival(header, row) or not _names_all(header, row)):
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
        """The first line that names all the row's columns, since words below it may be data."""
        above = [x for x in self._above(row) if self._covers(x, row) and not x.is_setting]
        named = [x for x in above if x.is_names]
        partial = [x for x in named if len(x.filled) > 1 and not self._is_units(x, row)]
        heads, dated = [x for x in named if _names_all(x, row)] or partial[-1:], is_date(row.at(0))
        if not heads:  # Names may be numbers, as in date,2001,2002.
            return above[-1] if dated and above and above[-1].is_text(0) else None
        if row.all_data:  # Details may be words alone, but the header stands after their end.
            heads = heads[
                max((i for i, x in enumerate(heads) if i and self._opens(x, row)), default=0) :
            ]
        first, *others = heads
        others = [x for x in others if not self._is_units(x, row)]
        rivals = [
            x for x in others if len(set(x.filled)) == len(x.filled) and not self._has_labels(x)
        ]
        if row.all_data and row.reach > 1 and (dated or (self.aligned and not self.layout.columns)):
            timed = [x for x in (first, *rivals) if dated and _TIME.match(x.at(0))]
            return (timed or [first, *rivals])[-1]  # Words alone make no such row.
        return (
            rivals[0]
            if len(others) == len(rivals) == 1 and self._is_title(first, *rivals)
            else first
        )

    def _header_of_text(self) -> Line:
        """Among words alone: the first of two lines with as many cells, or else the first line."""
        lines = [x for x in self.lines if x.reach > 1 and not x.is_setting and not x.data]
        even = (
            x for x, y in itertools.pairwise(lines) if len(_with_row_names(x, y)) == len(y.cells)
        )
        return next(even, (lines or self.lines)[0])

    def _without_header(self, row: Line) -> Shape:
        """The body starts with the first of the lines that are as wide as the row."""
        first = row
        for line in reversed(self.top[: self.top.index(row)]):
            if line.number in self.comments:
                first = line if is_like(line.unmarked(), row) else first
            elif len(line.cells) == len(row.cells) and len(line.filled) >= min(2, row.reach):
                first = line
            else:
                break
        comment, width = self._comment_over(first), len(row.cells)
        names = self._names_in(comment, row) if comment else None
        problem = self._lost_above(first, row, any_numbers=True)
        if not names and not self.layout.columns:
            cause = "the data starts here, with no header above it"
            for line in [x for x in self._above(first) if x.is_names][-1:]:
                count = len(line.cells)
                cause = f"this row has {width} cells, but line {line.number} has {count} names"
            problem = first.number, f"{cause}. Set columns to the {width} names; or {_DECLARE}."
        return Shape(names, first.number, row, self.separator, problem)

    def _lost_above(
        self, first: Line, row: Line, any_numbers: bool = False
    ) -> tuple[int, str] | None:
        above = self._above(first)
        plain = (x for x in above if any_numbers and x.all_data)
        if line := next(plain, None) or data_among(above, first, row, self.aligned):
            return line.number, (
                f"this may be data, but it stands above the table. Set skip = {first.number - 1} "
                "to pass over it, or give each table a file of its own."
            )
        return None

    def _above(self, line: Line) -> list[Line]:
        return [x for x in self.lines if x.number < line.number]

    def _below(self, line: Line) -> list[Line]:
        return [x for x in self.lines if x.number > line.number]

    def _covers(self, line: Line, row: Line) -> bool:
        count = len(_with_row_names(line, row))
        return count == len(row.cells) if self.aligned else count >= row.reach

    def _opens(self, line: Line, row: Line) -> bool:
        """Whether these names come after a setting or an empty line, and directly before more."""
        near = {x.number - line.number: x for x in self.top}
        after_end = -1 not in near or near[-1].is_setting
        return after_end and 1 in near and not (self._is_units(line, row) or self._has_labels(line))

    def _is_title(self, line: Line, header: Line) -> bool:
        """It is punctuated as the table is not, or an empty line sets it off."""
        filled = {x.number for x in self.top}
        set_off = line.number + 1 not in filled and header.number + 1 in filled
        return set_off or (line.spaced and not header.spaced)

    def _is_units(self, line: Line, row: Line) -> bool:
        return line.number < row.number and is_units(line, row) and not self._has_labels(line)

    def _has_labels(self, line: Line) -> bool:
        """Whether it has a gap, or a word that other rows have in the same column."""
        words = [(i, cell) for i, cell in enumerate(line.cells) if line.is_text(i)]
        below = (x for x in self._all_lines if x.number > line.number)
        rows = (x for x in below if any(x.at(i) == cell for i, cell in words))
        valued = any(x.data for x in self.lines)
        recurs = any(x.cells != line.cells and (x.data or not valued) for x in rows)
        return recurs or not (GAPS | self.codes).isdisjoint(line.filled)

    def _has_rival(self, header: Line, row: Line) -> bool:
        """Whether `columns`, or a comment that is cut like the table, offers other names."""
        names, comment = list(self.layout.columns or ()), self._comment_over(header)
        alike = comment and comment.spaced == header.spaced and len(comment.cells) == len(row.cells)
        if comment and alike and not names and not self.aligned and len(row.cells) > 1:
            names = self._names_in(comment, row) or []
        return [x.casefold() for x in names] not in ([], [x.casefold() for x in header.cells])

    def _comment_over(self, line: Line) -> Line | None:
        index = self.top.index(line)
        return self.comments.get(self.top[index - 1].number) if index else None

    def _names_in(self, comment: Line, row: Line) -> list[str] | None:
        """The names in a comment such as `# rain, flow`, whatever the data's separator."""
        first, *others = comment.unmarked().cells
        text = " ".join([first, *others])
        if re.search(":( |$)", text):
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
    if line.all_data or is_date(line.cells[0]):
        return True
    return bool(
        after and (after.data, after.reach) == (line.data, line.reach) and not after.is_setting
    )


def _names_all(line: Line, row: Line) -> bool:
    """The first column needs no name, since it may be an index."""
    pairs = list(zip(_with_row_names(line, row), row.cells, strict=False))
    return all(name or not cell for name, cell in pairs[1:]) and line.reach >= min(2, row.reach)


def _with_row_names(line: Line, row: Line) -> list[str]:
    """R leaves the column of quoted row names out of the header."""
    lacks_one = len(line.cells) == len(row.cells) - 1 and line.starts_quoted and row.starts_quoted
    return [""] * lacks_one + line.cells
