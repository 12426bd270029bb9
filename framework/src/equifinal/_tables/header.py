"""Finding the header and the first row of data among titles, comments and units."""

import itertools
import re
from collections.abc import Sequence

import attrs
import numpy as np

from .._arrays import Bools
from .cells import is_gap, is_value, is_word
from .layout import TableLayout
from .rows import Row, Rows
from .texts import Texts

#: The shape is judged from this many lines, so the data must start within them.
TOP_LINES = 1_000

_EMPTY, _GAP, _WORD, _VALUE = range(4)
_COMMENT = re.compile(r"(#(?!N/A|NV|[A-Z/0]+[!?]|#*$)|#$|%|//|!|```)[#%!]*")
_UNIT = re.compile(
    r"""[(\[].*[)\]] | :?[-=_]+:? | \d+[sdn] | [ymd]{2,4}[-.][-.ymdh:s ]+
    | (?! \w{4,}[ _] | .+[(\[] ) .*[/%°^²³µ].*
    | (?: (?-i:m) | [kcmh]m[23]? | m[23] | [kmh]?(?:g|l|s|pa|w|j|v|n|mol) | [cfkhd] | cfs | cms
        | deg(?:rees?)?\ ?[cf]? | cumecs? | in | ft | sec | min | hr | yr | pp[mb] | utc | ts | rn
        | (?:second|minute|hour|day|year|met(?:er|re)|count|unit)s? | avg | smp | tot
      ) (?: [ .*] \w+-\d )*""",
    re.IGNORECASE | re.VERBOSE,
)


@attrs.frozen
class Shape:
    """Where a table starts and what its rows look like."""

    names: list[str] | None
    first_line: int
    width: int
    #: The positions of the columns that hold numbers or dates.
    valued: list[int]
    #: A line that would be the header if it had as many names as the rows have cells.
    misfit: Row | None = None

    def fits(self, rows: Rows) -> Bools:
        """A row may leave off remarks at its end, or add empty cells, but no number may move."""
        needed = self.valued[-1] + 1 if self.valued else self.width
        return (rows.counts >= needed) & ~rows.spill(self.width)


def comments(rows: Rows) -> Bools:
    leading = rows.column(0)
    initials = leading.byte(0)
    marked = np.logical_or.reduce([initials == mark for mark in b"#%/!`"])
    if marked.any():
        marked[marked] = [bool(_COMMENT.match(cell)) for cell in leading[marked]]
    return marked


def find_shape(top: Rows, layout: TableLayout) -> Shape | None:
    """The shape of the table in the rows at the `top` of a file, or None if there are none."""
    filled = top[top.filled > 0]
    filled.aliases = {code: "NA" for code in layout.missing or () if isinstance(code, str)}
    rows = filled[~comments(filled)]
    if not len(rows):
        return None
    body = _longest_run(rows)
    width = body.counts.item(0)
    if not (valued := _valued_columns(body, width)):
        return _shape_of_text(list(rows[rows.counts == width][:10]), layout.columns)

    above = list(itertools.takewhile(lambda row: not _is_data(row[1], width, valued), rows))
    above = above[: len(rows) - 1]
    below = rows[len(above) :]
    heading = _heading(above, below, width, valued)
    if header := _header(heading, int(below.counts.max()), body.row(-1)[1], valued):
        if len(header) != width or not np.array_equal(body.lines[1:], below.lines):
            valued = _valued_columns(below, len(header))
        return Shape(header, heading[0][0] + 1, len(header), valued)

    # With no header to mark the start, nothing that could be data is passed over.
    line, cells = next((r for r in above if _may_be_data(r[1], width, valued)), below.row(0))
    previous = filled[filled.lines < line][-1:]
    names = _commented_names(previous.row(0)[1], width) if comments(previous).any() else None
    if names or layout.columns:
        return Shape(names, line, width, valued)
    if len(cells) == width and is_word(cells[0]) and (header_line := _header_below(below, valued)):
        return find_shape(rows[rows.lines >= header_line], layout)
    if len(cells) == width and any(is_word(cells[i]) for i in valued):
        return Shape(cells, line + 1, width, valued)  # some names are numbers: date,2001,2002
    return Shape(None, line, width, valued, heading[0] if heading else None)


def _longest_run(rows: Rows) -> Rows:
    """The data is the longest run of equally wide rows, where prose counts for little."""
    changes = np.flatnonzero(rows.counts[1:] != rows.counts[:-1]) + 1
    if not changes.size:
        return rows
    runs = itertools.starmap(range, itertools.pairwise([0, *changes.tolist(), len(rows)]))
    most, best = 0.0, rows
    for run in sorted(runs, key=len, reverse=True):
        if _weight(len(run), 1) <= most:
            break
        candidate = rows[run.start : run.stop]
        weight = _weight(len(run), _share_of_values([cells for _, cells in candidate[-3:]]))
        if weight > most:
            most, best = weight, candidate
    return best


def _weight(length: int, share_of_values: float) -> float:
    return length * (0.2 + share_of_values) ** 2


def _header_below(rows: Rows, valued: list[int]) -> int | None:
    """The line of a header under details that passed for data, such as `Station,4711`."""
    wordy = (row for row in rows[1:30] if len(row[1]) > valued[-1] and all(map(is_word, row[1])))
    return next((line for line, _ in wordy), None)


def _share_of_values(rows: list[list[str]]) -> float:
    cells = [cell for cells in rows for cell in cells[:50] if cell]
    return sum(map(is_value, cells)) / max(len(cells), 1)


def _valued_columns(rows: Rows, width: int) -> list[int]:
    """Judged from rows that are spread evenly: up to 40, and fewer of a wide table."""
    count = min(max(1_000 // width, 8), 40)
    sample = rows[:: -1 - len(rows) // count][::-1]
    starts, lengths = sample.spans(range(width))
    cells = Texts(rows.cells.buffer, starts.T.ravel(), lengths.T.ravel()).strings()
    kinds = np.array(list(map(_kind, map(rows.aliases.get, cells, cells)))).reshape(-1, width)
    with_values = (kinds == _VALUE).any(axis=1)
    kinds = kinds[np.logical_or.accumulate(with_values)]
    # A column that has only gaps so far counts too: its record may begin further down.
    valued = (kinds == _VALUE).sum(axis=0) >= (kinds == _WORD).sum(axis=0)
    return np.flatnonzero(valued & (kinds != _EMPTY).any(axis=0)).tolist()


def _kind(cell: str) -> int:
    if is_value(cell):
        return _VALUE
    return _EMPTY if not cell else _GAP if is_gap(cell) else _WORD


def _is_data(cells: list[str], width: int, valued: list[int]) -> bool:
    own = [cells[i] for i in valued] if len(cells) == width else []
    values = sum(map(is_value, own))
    return values > 0 and (2 * values > len(own) or sum(map(is_word, own)) < values)


def _may_be_data(cells: list[str], width: int, valued: list[int]) -> bool:
    if len(cells) == width and cells[-1] and not all(is_word(cells[i]) for i in valued):
        return sum(map(bool, cells)) > 1 or width == 1
    return _share_of_values([cells]) > 0.5


def _shape_of_text(rows: list[Row], columns: Sequence[str] | None) -> Shape:
    """With no numbers to go by, the header is the first of the fullest rows."""
    line, names = max(rows, key=lambda row: sum(map(bool, row[1][1:])))
    if columns and [name.casefold() for name in names] != [name.casefold() for name in columns]:
        return Shape(None, rows[0][0], len(names), [])
    return Shape(names, line + 1, len(names), [])


def _heading(above: list[Row], below: Rows, width: int, valued: list[int]) -> list[Row]:
    """The rows over the data, nearest first. Rows with gaps or faults belong to the data."""

    def is_below(label: str, position: int, row: list[str]) -> bool:
        """Whether the data has that label too, other than in a repeated header."""
        alike = [i for i, cell in enumerate(below[:30].column(position)) if cell == label]
        return any(below.row(i)[1] != row for i in alike)

    def is_faulty_data(row: Row) -> bool:
        cells = row[1]
        if len(cells) != width:
            return len(cells) == 1 or _share_of_values([cells]) >= 0.5
        own = [cells[i] for i in valued]
        if set(own) <= {"-", ""}:
            return True
        if _is_units(own) and all(cell == "1" for cell in filter(is_value, own)):
            return False
        labels = [(i, cells[i]) for i in set(range(width)).difference(valued) if cells[i]]
        all_names = row is above[0] and len(set(own)) == len(own) > 1
        return (
            any(map(is_value, own))
            or all(map(is_gap, own))
            or (len(own) > 1 and len(set(own)) == 1 and row is not above[0])
            or (not all_names and any(is_below(cell, i, cells) for i, cell in labels))
        )

    return list(itertools.dropwhile(is_faulty_data, reversed(above)))


def _is_units(cells: list[str]) -> bool:
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return 2 * units >= max(1, sum(map(bool, cells)))


def _header(
    heading: list[Row], widest: int, typical: list[str], valued: list[int]
) -> list[str] | None:
    """The nearest row of names that is not a row of units under another."""
    header, previous = None, 0
    for line, cells in heading:
        if len(cells) == len(typical) + 1 and cells[0].endswith(":"):
            cells = cells[1:]
        named = [cells[i] for i in valued if i < len(cells)]
        fits = not any(typical[len(cells) :]) and not any(cells[widest:])
        full = all(named[1:]) and not any(map(is_value, named)) and line + 1 == previous
        if header and not (fits and full and len(cells) >= len(header)):
            break
        previous = line
        if fits and 2 * sum(map(bool, named)) >= len(valued):
            header = cells
        if not _is_units(named or cells):
            break
    return header


def _commented_names(cells: list[str], width: int) -> list[str] | None:
    """The names in a comment directly over the data, such as `# rain, flow`."""
    cells = [_COMMENT.sub("", cells[0], count=1).strip(), *cells[1:]]
    line = " ".join(cells)
    for names in (cells, line.split(","), line.split()):
        names = [name.strip() for name in names]
        if len(names) == width and all(map(is_word, names[1:])) and not is_value(names[0]):
            return names if ":" not in line and any(names) else None
    return None
