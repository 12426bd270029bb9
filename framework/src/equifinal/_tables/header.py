"""Finding the header and the first row of data among titles, comments and units."""

import itertools
import re
from collections.abc import Sequence
from typing import TypeAlias

import attrs

from .cells import is_gap, is_value, is_word

#: The number of a line in the file, and its cells.
Row: TypeAlias = tuple[int, list[str]]

_COMMENT = re.compile(r"\s*(#(?!N/A|NV|[A-Z/0]+[!?]|#*$)|#$|%|//|!|```)[#%!]*")
_UNIT = re.compile(
    r"""[(\[].*[)\]] | :?[-=_]+:? | \d+[sdn] | .*[/%°^²³µ].* | [ymd]{2,4}[-.][-.ymdh:s ]+
    | (?: [kcmhµ]?(?:m|g|l|s|pa|w|j|v|n|mol)[23]? | [cfkhd] | deg\ ?[cf]? | cfs | cms | cumecs?
        | in | ft | min | hrs? | hours? | days? | y(?:ea)?rs? | pp[mb] | units? | utc | ts | rn
        | avg | smp | tot ) (?: [ .*] \w+-\d )*""",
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


def is_comment(cells: list[str]) -> bool:
    return bool(_COMMENT.match(cells[0]))


def find_shape(top: Sequence[Row], columns: Sequence[str] | None) -> Shape | None:
    """The shape of the table in the rows at the `top` of a file, or None if there are none."""
    filled = [(line, [cell.strip() for cell in cells]) for line, cells in top if any(cells)]
    rows = [row for row in filled if any(row[1]) and not is_comment(row[1])]
    if not rows:
        return None
    runs = [list(run) for _, run in itertools.groupby((cells for _, cells in rows), len)]
    body = max(runs, key=lambda run: len(run) * (0.2 + _share_of_values(run[-3:])) ** 2)
    width, valued = len(body[0]), _valued_columns(body)
    if not valued:
        return _shape_of_text([row for row in rows if len(row[1]) == width], width, columns)

    def is_data(cells: list[str]) -> bool:
        own = [cells[i] for i in valued] if len(cells) == width else []
        return any(map(is_value, own)) and 2 * sum(map(is_word, own)) < len(own)

    first = next((i for i, (_, cells) in enumerate(rows) if is_data(cells)), len(rows) - 1)
    labels = {(i, cell) for cells in body[-30:][first + 1 :] for i, cell in enumerate(cells)}
    heading = _heading(rows[:first], width, valued, labels)
    if header := _header(heading, body[-1], valued):
        return Shape(header, heading[0][0] + 1, len(header), valued)

    # With no header to mark the start, nothing that could be data is passed over.
    line, cells = next(
        row for row in rows if row is rows[first] or _could_be_data(row[1], width, valued)
    )
    above = [cells for number, cells in filled if number < line]
    if above and is_comment(above[-1]) and (names := _commented_names(above[-1], width)):
        return Shape(names, line, width, valued)
    if not columns and len(cells) == width and any(is_word(cells[i]) for i in valued):
        return Shape(cells, line + 1, width, valued)
    return Shape(None, line, width, valued, heading[0] if heading else None)


def _share_of_values(rows: list[list[str]]) -> float:
    cells = [cell for cells in rows for cell in cells[:50] if cell]
    return sum(map(is_value, cells)) / max(len(cells), 1)


def _valued_columns(body: list[list[str]]) -> list[int]:
    sample = body[:: -1 - len(body) // 40][::-1]
    sample = list(itertools.dropwhile(lambda cells: not any(map(is_value, cells)), sample))
    columns = enumerate(zip(*sample, strict=True))
    return [
        i for i, cells in columns if sum(map(is_value, cells)) >= max(1, sum(map(is_word, cells)))
    ]


def _could_be_data(cells: list[str], width: int, valued: list[int]) -> bool:
    if len(cells) == width and cells[-1] and not all(is_word(cells[i]) for i in valued):
        return sum(map(bool, cells)) > 1 or width == 1
    return _share_of_values([cells]) > 0.5


def _shape_of_text(rows: list[Row], width: int, columns: Sequence[str] | None) -> Shape:
    """With no numbers to go by, the header is the first of the fullest rows."""
    line, names = max(rows[:10], key=lambda row: sum(map(bool, row[1][1:])))
    if columns and [name.casefold() for name in names] != [name.casefold() for name in columns]:
        return Shape(None, rows[0][0], width, [])
    return Shape(names, line + 1, width, [])


def _heading(
    above: list[Row], width: int, valued: list[int], labels: set[tuple[int, str]]
) -> list[Row]:
    """The rows of words over the data, nearest first. Rows with gaps or faults are not of them."""

    def is_faulty_data(row: Row) -> bool:
        cells = row[1]
        if len(cells) != width:
            return _share_of_values([cells]) >= 0.5
        if width > 1 and all(set(cell) <= {"-"} for cell in cells):
            return False
        repeats = any(
            cell and (i, cell) in labels for i, cell in enumerate(cells) if i not in valued
        )
        own = [cells[i] for i in valued]
        return repeats or any(map(is_value, own)) or all(map(is_gap, own))

    return list(itertools.dropwhile(is_faulty_data, reversed(above)))


def _header(heading: list[Row], sample: list[str], valued: list[int]) -> list[str] | None:
    """The nearest row of names that is not a row of units under another."""
    header = None
    for _, cells in heading:
        if len(cells) == len(sample) + 1 and cells[0].endswith(":"):
            cells = cells[1:]
        named = [cells[i] for i in valued if i < len(cells)]
        fits = not any(sample[len(cells) :]) and 2 * sum(map(bool, named)) >= len(valued)
        if header and not (fits and all(named[1:]) and len(cells) >= len(header)):
            break
        if fits:
            header = cells
        given = [cell for cell in named or cells if cell]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in given)
        if 2 * units <= len(given) - (units > 0) and 2 * len(set(given)) > len(given):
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
