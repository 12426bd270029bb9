"""What may be passed over above a table: titles and details, but nothing that could be data."""

import itertools

from .cells import is_gap
from .lines import Line, is_datum


def data_among(above: list[Line], first: Line, row: Line, aligned: bool) -> Line | None:
    """A line above a table's `first` that is like its `row` of data, or starts another table."""
    lines = [line for line in above if not line.is_setting]
    for index, line in enumerate(lines):
        _, run = next(itertools.groupby(lines[index : index + 3], lambda x: x.reach))
        like_a_row = is_like(line, row) and line.spaced == row.spaced
        if like_a_row or _is_table(list(run), first, row, aligned):
            return line
    return None


def is_like(line: Line, row: Line) -> bool:
    """Whether it is as wide as the row, and has numbers or gaps wherever the row has numbers."""
    cells = [line.at(position) for position in row.data]
    valued = any(map(is_datum, cells)) and all(is_datum(x) or is_gap(x) for x in cells)
    return valued and len(line.cells) == len(row.cells)


def _is_table(run: list[Line], first: Line, row: Line, aligned: bool) -> bool:
    """Whether equally wide lines are more than titles, and labels with one value each."""
    top, *others = run
    if top.is_names and others and others[0].data:
        shares_a_name = not set(top.filled).isdisjoint(first.filled)
        if shares_a_name or sum(len(line.data) for line in others) > 1:
            return True
    if aligned or top.spaced != first.spaced or len(top.filled) < 2:  # Its cells are only words.
        return False
    in_columns = len(run) > 1 and all(len(line.filled) > 2 for line in run[:2])
    return in_columns or 0 in top.data or not row.data
