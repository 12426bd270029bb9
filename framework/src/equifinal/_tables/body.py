"""The rows under the header as columns of cells: empty rows, comments, footnotes and totals."""

import re
from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np

from .._contracts.arrays import Ints
from .._errors import InputError
from .._option_types import shown
from .cells import GAPS, TEXT, CellError, Cells, is_value, is_word
from .header import Row, Shape, is_comment
from .layout import TableLayout
from .numbers import decimal_mark, declared_gaps, parse_numbers

MOST_CELLS = 100_000_000
_BLOCK_CELLS = 4_000
_SUMMARY = re.compile(
    r"\W*(grand |sub-?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|mean|average|avg|median"
    r"|mittel(wert)?|moyenne|min(imum)?|max(imum)?|std|sd|count)\b.{0,30}",
    re.IGNORECASE,
)


@attrs.define
class Body:
    """Gathers the rows of data. A row that cannot be told from data is never dropped."""

    shape: Shape
    layout: TableLayout
    line_word: str
    #: The first empty row between two rows of data that could be a row of gaps.
    empty_line: int | None = None

    def gather(self, rows: Iterable[Row]) -> tuple[list[Cells], Ints]:
        """The columns, and the line of each row."""
        blocks, lines, block = [], [], []
        for line, cells in self._data(rows):
            lines.append(line)
            block.append(cells)
            if len(lines) == self.layout.rows:
                break
            if len(block) * self.shape.width > _BLOCK_CELLS:
                refuse_oversize(len(lines), self.shape.width)
                blocks.append(np.strings.strip(np.array(block, TEXT)))
                block = []
        blocks.append(np.strings.strip(np.array(block, TEXT).reshape(-1, self.shape.width)))
        return list(np.concatenate(blocks).T), np.array(lines, np.int64)

    def _data(self, rows: Iterable[Row]) -> Iterator[Row]:
        width, started = self.shape.width, False
        # Empty rows and notes are held back, because at the end of the file they mean nothing.
        empty: list[int] = []
        note: Row | None = None
        for line, cells in rows:
            if len(cells) != width or not cells[0][:1].isdigit():
                filled = [cell for cell in map(str.strip, cells) if cell]
                if not filled or (not started and set(filled) == {"-"}):
                    if len(cells) >= width or width == 1:
                        empty.append(line)
                    continue
                if is_comment(cells) and not self._is_labelled_data(cells, filled):
                    continue
                if self._is_note(cells, filled):
                    note = note or (line, filled)
                    continue
                cells = self._fitted(line, cells)
            if note:
                problem = f"{shown(' '.join(note[1]))} stands among the rows of data. "
                raise self._error(note[0], problem + 'Delete it, or start it with "#".')
            if empty:
                if self.layout.empty_rows == "gaps":
                    yield from ((number, [""] * width) for number in empty)
                elif self.layout.empty_rows is None:
                    self.empty_line = self.empty_line or empty[0]
                empty = []
            started = True
            yield line, cells

    def _is_labelled_data(self, cells: list[str], filled: list[str]) -> bool:
        """Whether the mark of a comment only starts a label, as in `#12`."""
        valued = self.shape.valued
        if len(cells) != self.shape.width or 0 in valued or "```" in cells[0]:
            return False
        return any(is_value(cells[i].strip()) for i in valued) or len(filled) == len(cells)

    def _is_note(self, cells: list[str], filled: list[str]) -> bool:
        shape = self.shape
        if shape.width == 1 or not shape.valued or not is_word(filled[0]):
            return False
        if len(cells) == shape.width:
            return len(filled) == 1 and shape.valued[0] == 0 and bool(cells[0])
        return not any(map(is_value, filled)) and (shape.valued[0] == 0 or " " in " ".join(filled))

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        width = self.shape.width
        if self.shape.fits(cells):
            return cells[:width] + [""] * (width - len(cells))
        if _SUMMARY.fullmatch(cells[0]):
            raise self._error(line, _summary_problem(f"{shown(cells[0])} marks"))
        count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
        raise self._error(
            line,
            f"this row has {count}, but the table has {width} columns. Write NA for a gap, "
            "and put quotation marks around a cell that holds the separator.",
        )

    def _error(self, line: int, problem: str) -> InputError:
        return InputError(problem, f"{self.line_word} {line}")


def refuse_oversize(rows: int, width: int) -> None:
    if rows * width > MOST_CELLS:
        raise InputError(f"a table may have at most {MOST_CELLS:,} cells. Set rows, or split it.")


def rows_are_labelled(names: Sequence[str], columns: Sequence[Cells]) -> bool:
    """Whether some column holds times or a count, so that a lost row would show."""
    if len(names) > 1 and any(re.match(r"(year|yr|date|time)\b", name.lower()) for name in names):
        return True
    for cells in columns if len(columns) > 1 else ():
        top = cells[:100].tolist()
        if all(re.search(r"\w[-/. ]\w+[-/., ]+\d", cell) and is_value(cell) for cell in top):
            return True
        if len(top) > 2 and (np.diff(_numbers(cells[:100])) > 0).all():
            return True
    return False


def refuse_totals(columns: Sequence[Cells], layout: TableLayout) -> None:
    """Refuse a row of totals or means, whichever columns will be used."""
    length = len(columns[0])
    texts = [cells for cells in columns if cells.dtype == TEXT]
    # In a leading column of dates or numbers such a word is out of place on any row.
    if texts and texts[0] is columns[0] and is_value(texts[0][0]):
        for row in np.flatnonzero(np.strings.isalpha(texts[0].astype("U1"))).tolist():
            if _SUMMARY.fullmatch(label := texts[0][row]):
                raise CellError(row, _summary_problem(f"{shown(label)} marks", row))
    if layout.rows == length:
        return
    for row in range(max(1, length - 5), length):
        cells = next((cells for cells in texts if cells[row]), None)
        if cells is not None and _is_summary_label(cells, row, columns):
            raise CellError(row, _summary_problem(f"{shown(cells[row])} marks", row))
    leading = [str(cell) for cell in columns[0][-50:]]
    under_values = len(columns) > 1 and length > 2 and all(map(is_value, leading[:-1]))
    if under_values and is_word(leading[-1]):
        raise CellError(length - 1, _summary_problem(f"{shown(leading[-1])} marks", length - 1))
    unlabelled = length > 2 and leading[-1] in GAPS and GAPS.isdisjoint(leading[:-1])
    if _ends_in_sums(columns, unlabelled):
        raise CellError(length - 1, _summary_problem("its sums or means mark", length - 1))


def _is_summary_label(cells: Cells, row: int, columns: Sequence[Cells]) -> bool:
    """A word such as "Total" that leads its row, and is not one of the column's categories."""
    if not _SUMMARY.fullmatch(cells[row]) or (cells == cells[row]).sum() > 1:
        return False
    position = next(i for i, other in enumerate(columns) if other is cells)
    numbers = [is_value(str(other[row])) for other in columns]
    return any(numbers[position:]) and not any(numbers[:position])


def _ends_in_sums(columns: Sequence[Cells], unlabelled: bool) -> bool:
    """Whether the last row sums up the others, beyond chance. A lost label is half the proof."""
    summed = 0
    for cells in columns:
        if np.isnan(_numbers(cells[-1:])[0]) or np.isnan(last := (values := _numbers(cells))[-1]):
            continue
        above = values[:-1][np.isfinite(values[:-1])]
        with np.errstate(all="ignore"):
            summaries = above.sum() / np.array([1, len(above)] if unlabelled else [1])
            if not (np.abs(last - summaries) <= 1e-4 * abs(last)).any() or np.isinf(last):
                return False
        if (terms := len(above[above != 0])) > 2 and above.min() < above.max():
            summed += terms
    return summed >= (1 if unlabelled else 8)


def _numbers(cells: Cells) -> Cells:
    """A column as numbers, or NaN throughout if it is anything else."""
    if cells.dtype.kind in "fiu":
        return cells.astype(np.float64)
    try:
        cells = cells.astype(TEXT)
        return parse_numbers(cells, decimal_mark(cells, ".", "."), declared_gaps(cells, None))
    except CellError:
        return np.full(len(cells), np.nan)


def _summary_problem(evidence: str, row: int | None = None) -> str:
    stop = "" if row is None else f", or set rows = {row} to stop above it"
    return f"{evidence} this row as totals or a footnote, not data. Delete it{stop}."
