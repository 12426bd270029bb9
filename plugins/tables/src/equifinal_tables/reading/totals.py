"""Rows of totals or means, which would pass for data."""

import re
from collections.abc import Sequence

import numpy as np

from equifinal import shown

from .cells import GAPS, CellError, Cells, is_number, is_value, is_word
from .layout import TableLayout
from .numbers import NON_DETECT, numbers_or_nan
from .texts import Texts

SUMMARY = re.compile(
    r"\W*(grand |sub-?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|mean|average|avg|median"
    r"|mittel(wert)?|moyenne|min(imum)?|max(imum)?|std|sd|count)\b.{0,30}",
    re.IGNORECASE,
)


def refuse_totals(columns: Sequence[Cells], layout: TableLayout) -> None:
    """Refuse a row of totals or means, whichever columns will be used."""
    first, length = columns[0], len(columns[0])
    # In a leading column of dates or numbers such a word is out of place on any row.
    if isinstance(first, Texts) and is_value(first[0]):
        for row in np.flatnonzero(first.byte(0) >= ord("A")).tolist():
            if SUMMARY.fullmatch(first[row]):
                raise _labelled(first, row)
    if layout.rows == length:
        return
    for row in range(max(1, length - 5), length):
        filled = (i for i, x in enumerate(columns) if isinstance(x, Texts) and x.lengths[row])
        if (position := next(filled, None)) is not None and _is_label(columns, position, row):
            raise _labelled(columns[position], row)
    *leading, last = map(str, first[-50:])
    stray = is_word(last) and not NON_DETECT.fullmatch(last) and last not in (layout.missing or ())
    if len(columns) > 1 and length > 2 and stray and all(map(is_value, leading)):
        raise _labelled(first, length - 1)
    if _ends_in_sums(columns, unlabelled=length > 2 and last in GAPS and GAPS.isdisjoint(leading)):
        raise CellError(length - 1, summary_problem("its sums or means mark", length - 1))


def summary_problem(evidence: str, row: int | None = None) -> str:
    stop = "" if row is None else f", or set rows = {row} to stop above it"
    keep = "" if row is None else " If it is data, set rows to the number of all the rows."
    return f"{evidence} this row as totals or a footnote, not data. Delete it{stop}.{keep}"


def _labelled(cells: Cells, row: int) -> CellError:
    return CellError(row, summary_problem(f"{shown(str(cells[row]))} marks", row))


def _is_label(columns: Sequence[Cells], position: int, row: int) -> bool:
    """A word such as "Total" that leads its row, and is not one of the column's categories."""
    cells = columns[position]
    if not isinstance(cells, Texts) or not SUMMARY.fullmatch(cells[row]):
        return False
    values = [is_value(str(other[row])) for other in columns]
    leads = any(values[position:]) and not any(values[:position])
    return leads and np.count_nonzero(cells.among({cells[row]})) == 1


def _ends_in_sums(columns: Sequence[Cells], *, unlabelled: bool) -> bool:
    """Whether the last row holds each column's sum or mean, beyond chance.

    Means alone could be the middle of a design, so they count only if the row's label is lost.
    """
    evidence = 0
    for cells in columns:
        if not is_number(str(cells[-1])) or np.isnan(last := (values := numbers_or_nan(cells))[-1]):
            continue
        above = values[:-1][np.isfinite(values[:-1])]
        with np.errstate(all="ignore"):
            slack = max(1e-4 * abs(last), min(_rounding(str(cells[-1])), 0.02 * abs(last)))
            is_sum, is_mean = np.abs(last - above.sum() / np.array([1, len(above)])) <= slack
        if not (is_sum or is_mean) or np.isinf(last):
            return False
        terms = int(np.count_nonzero(above))
        if (is_sum or unlabelled) and terms > 2 and above.min() < above.max():
            evidence += terms
    return evidence >= (1 if unlabelled else 8)


def _rounding(cell: str) -> float:
    """Half a unit in its last place."""
    fraction = re.search(r"[.,](\d+)$", cell.removesuffix(".0"))
    return 0.5 * 10.0 ** -len(fraction[1] if fraction else "")
