"""Finding the header and the first row of data among titles, comments and units."""

import itertools
import re
from collections.abc import Sequence
from typing import TypeAlias

import attrs

from .cells import is_gap, is_value, is_word
from .layout import TableLayout

#: The number of a line in the file, and its cells.
Row: TypeAlias = tuple[int, list[str]]

#: The shape is judged from this many lines, so the data must start within them.
TOP_LINES = 1_000

_COMMENT = re.compile(r"\s*(#(?!N/A|NV|[A-Z/0]+[!?]|#*$)|#$|%|//|!|```)[#%!]*")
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

    def fits(self, cells: list[str]) -> bool:
        """A row may leave off remarks at its end, or add empty cells, but no number may move."""
        needed = self.valued[-1] + 1 if self.valued else self.width
        return len(cells) >= needed and not any(cells[self.width :])


def is_comment(cells: list[str]) -> bool:
    return bool(_COMMENT.match(cells[0]))


def find_shape(top: Sequence[Row], layout: TableLayout) -> Shape | None:
    """The shape of the table in the rows at the `top` of a file, or None if there are none."""
    stripped = ((line, list(map(str.strip, cells))) for line, cells in top)
    if codes := {code: "NA" for code in layout.missing or () if isinstance(code, str)}:
        stripped = ((line, [codes.get(cell, cell) for cell in cells]) for line, cells in stripped)
    filled = [row for row in stripped if any(row[1])]
    rows = [row for row in filled if not is_comment(row[1])]
    if not rows:
        return None
    # The data is the longest run of equally wide rows, where prose counts for little.
    runs = [list(run) for _, run in itertools.groupby((cells for _, cells in rows), len)]
    body = max(runs, key=lambda run: len(run) * (0.2 + _share_of_values(run[-3:])) ** 2)
    width, valued = len(body[0]), _valued_columns(body)
    if not valued:
        return _shape_of_text([row for row in rows if len(row[1]) == width], layout.columns)

    first = next((i for i, row in enumerate(rows) if _is_data(row[1], width, valued)), -1)
    below = [cells for _, cells in rows[first:]]
    heading = _heading(rows[:first], below, width, valued)
    if header := _header(heading, below, body[-1], valued):
        valued = _valued_columns([cells[: len(header)] for cells in below])
        return Shape(header, heading[0][0] + 1, len(header), valued)

    # With no header to mark the start, nothing that could be data is passed over.
    line, cells = next((r for r in rows[:first] if _may_be_data(r[1], width, valued)), rows[first])
    above = [cells for number, cells in filled if number < line]
    names = _commented_names(above[-1], width) if above and is_comment(above[-1]) else None
    if names or layout.columns:
        return Shape(names, line, width, valued)
    if (
        len(cells) == width
        and is_word(cells[0])
        and (header_line := _header_below(rows[first:], valued))
    ):
        return find_shape([row for row in rows if row[0] >= header_line], layout)
    if len(cells) == width and any(is_word(cells[i]) for i in valued):
        return Shape(cells, line + 1, width, valued)  # some names are numbers: date,2001,2002
    return Shape(None, line, width, valued, heading[0] if heading else None)


def _header_below(rows: list[Row], valued: list[int]) -> int | None:
    """The line of a header under details that passed for data, such as `Station,4711`."""
    wordy = (row for row in rows[1:30] if len(row[1]) > valued[-1] and all(map(is_word, row[1])))
    return next((line for line, _ in wordy), None)


def _share_of_values(rows: list[list[str]]) -> float:
    cells = [cell for cells in rows for cell in cells[:50] if cell]
    return sum(map(is_value, cells)) / max(len(cells), 1)


def _valued_columns(body: list[list[str]]) -> list[int]:
    sample = body[:: -1 - len(body) // 40][::-1]
    data = itertools.dropwhile(lambda cells: not any(map(is_value, cells)), sample)
    columns = enumerate(itertools.zip_longest(*data, fillvalue=""))
    return [i for i, cells in columns if _is_valued(cells)]


def _is_valued(cells: Sequence[str]) -> bool:
    """A column that has only gaps so far counts too: its record may begin further down."""
    return any(cells) and sum(map(is_value, cells)) >= sum(map(is_word, cells))


def _is_data(cells: list[str], width: int, valued: list[int]) -> bool:
    own = [cells[i] for i in valued] if len(cells) == width else []
    return sum(map(is_word, own)) < sum(map(is_value, own))


def _may_be_data(cells: list[str], width: int, valued: list[int]) -> bool:
    if len(cells) == width and cells[-1] and not all(is_word(cells[i]) for i in valued):
        return sum(map(bool, cells)) > 1 or width == 1
    return _share_of_values([cells]) > 0.5


def _shape_of_text(rows: list[Row], columns: Sequence[str] | None) -> Shape:
    """With no numbers to go by, the header is the first of the fullest rows."""
    line, names = max(rows[:10], key=lambda row: sum(map(bool, row[1][1:])))
    if columns and [name.casefold() for name in names] != [name.casefold() for name in columns]:
        return Shape(None, rows[0][0], len(names), [])
    return Shape(names, line + 1, len(names), [])


def _heading(above: list[Row], below: list[list[str]], width: int, valued: list[int]) -> list[Row]:
    """The rows over the data, nearest first. Rows with gaps or faults belong to the data."""

    def is_faulty_data(row: Row) -> bool:
        cells = row[1]
        if len(cells) != width:
            return len(cells) == 1 or _share_of_values([cells]) >= 0.5
        own = [cells[i] for i in valued]
        if set(own) <= {"-", ""}:
            return True
        if _is_units(own) and all(cell == "1" for cell in filter(is_value, own)):
            return False
        labels = [(i, cell) for i, cell in enumerate(cells) if cell and i not in valued]
        return (
            any(map(is_value, own))
            or all(map(is_gap, own))
            or (len(own) > 1 and len(set(own)) == 1 and row is not above[0])
            or any(
                other[i : i + 1] == [cell]
                for other in below[:30]
                if other != cells
                for i, cell in labels
            )
        )

    return list(itertools.dropwhile(is_faulty_data, reversed(above)))


def _is_units(cells: list[str]) -> bool:
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return 2 * units >= max(1, sum(map(bool, cells)))


def _header(
    heading: list[Row], below: list[list[str]], typical: list[str], valued: list[int]
) -> list[str] | None:
    """The nearest row of names that is not a row of units under another."""
    header, previous = None, 0
    for line, cells in heading:
        if len(cells) == len(typical) + 1 and cells[0].endswith(":"):
            cells = cells[1:]
        named = [cells[i] for i in valued if i < len(cells)]
        fits = not any(typical[len(cells) :]) and not any(cells[max(map(len, below)) :])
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
