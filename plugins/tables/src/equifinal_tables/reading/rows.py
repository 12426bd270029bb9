"""Rows of cells, as they stand in a file: of any width, and with their lines' numbers."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import Bools, Ints

from .texts import Offsets, Texts

#: The number of a line in the file, and its cells.
Row: TypeAlias = tuple[int, list[str]]
#: The cell of a line whose quotation marks are wrong, and twice if they take in more lines.
MISQUOTED = "\0"


@attrs.define(eq=False)
class Rows:
    """Row `i` has the `counts[i]` cells from `cells[firsts[i]]` on, and `filled[i]` hold text."""

    cells: Texts
    firsts: Ints
    counts: Ints
    filled: Ints
    lines: Ints
    #: Whether a row has a quotation mark that is misplaced or never closed.
    misquoted: Bools

    @classmethod
    def between(cls, bounds: Ints, cells: Texts, lines: Ints) -> "Rows":
        """The rows that start at `cells[bounds[:-1]]`. The last bound is the number of cells."""
        firsts, counts = bounds[:-1], bounds[1:] - bounds[:-1]
        filled = counts
        if not cells.lengths.all():
            filled = np.diff(np.concatenate([[0], np.cumsum(cells.lengths > 0)])[bounds])
        return cls(cells, firsts, counts, filled, lines, np.zeros(len(lines), bool))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: slice | NDArray[Any]) -> "Rows":
        firsts, counts, filled = self.firsts[index], self.counts[index], self.filled[index]
        lines, misquoted = self.lines[index], self.misquoted[index]
        return Rows(self.cells, firsts, counts, filled, lines, misquoted)

    def __iter__(self) -> Iterator[Row]:
        return map(self.row, range(len(self)))

    def row(self, index: int) -> Row:
        first = self.firsts.item(index)
        cells = list(self.cells[first : first + self.counts.item(index)])
        if self.misquoted[index]:
            cells = [MISQUOTED] * (1 + any("\n" in cell or "\r" in cell for cell in cells))
        return self.lines.item(index), cells

    def column(self, position: int) -> Texts:
        """The cell at a position of each row: an empty one, if the row is too short."""
        starts, lengths = self.spans(range(position, position + 1))
        return Texts(self.cells.buffer, starts[0], lengths[0])

    def spans(self, positions: range) -> tuple[Offsets, Offsets]:
        """The starts and the lengths of those columns' cells, each as `(columns, rows)`."""
        offsets = np.arange(positions.start, positions.stop)[:, None]
        if not len(self.cells):
            nothing = np.zeros((len(offsets), len(self)), np.int32)
            return nothing, nothing
        index = self.firsts + offsets
        starts = self.cells.starts.take(index, mode="clip")
        lengths = self.cells.lengths.take(index, mode="clip")
        if self.counts.min(initial=positions.stop) < positions.stop:
            lengths *= offsets < self.counts
        return starts, lengths

    def spill(self, width: int) -> Bools:
        """Which rows have text beyond their first `width` cells."""
        spills = self.counts > width
        if spills.any():
            spills[spills] = self.filled[spills] > (self[spills].spans(range(width))[1] > 0).sum(0)
        return spills
