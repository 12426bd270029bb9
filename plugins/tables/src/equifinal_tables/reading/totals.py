"""Rows of totals or means, which would pass for data."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from equifinal import Floats, shown

from .cells import GAPS, NON_DETECT, CellError, is_number, is_value, is_word
from .layout import TableLayout
from .texts import Cells, Texts, as_texts

SUMMARY = re.compile(
    r"\W*(grand |sub-?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|mean|average|avg|median"
    r"|mittel(wert)?|moyenne|min(imum)?|max(imum)?|std|sd|count)\b.{0,30}",
    re.IGNORECASE,
)


def refuse_totals(
    columns: Sequence[Cells], numbers: Callable[[Cells], Floats], layout: TableLayout
) -> None:
    """Refuse a row of totals or means, whichever columns will be used."""
    # In a leading column of dates or numbers such a word is out of place on any row.
    if isinstance(first := columns[0], Texts) and is_value(first[0]):
        for word in filter(SUMMARY.fullmatch, re.findall(r"\0([^\0-@][^\0]*)", first.joined)):
            raise _labelled(word, first.strings.index(word))
    if (length := len(first)) in (1, layout.rows):
        return
    last_rows = list(zip(*(_tail(x, min(5, length - 1)) for x in columns), strict=True))
    for row, cells in enumerate(last_rows, length - len(last_rows)):
        # A word such as "Total" leads the row's numbers, and is none of its column's categories.
        at = next((i for i, x in enumerate(cells) if x and isinstance(columns[i], Texts)), 0)
        label, values = cells[at], list(map(is_value, cells))
        leads = SUMMARY.fullmatch(label) and any(values) and not any(values[:at])
        if leads and as_texts(columns[at]).strings.count(label) == 1:
            raise _labelled(label, row)
    *leading, last = _tail(first, 50)
    stray = is_word(last) and not NON_DETECT.fullmatch(last) and last not in layout.gap_words
    if len(columns) > 1 and length > 2 and stray and all(map(is_value, leading)):
        raise _labelled(last, length - 1)
    unlabelled = length > 2 and last in GAPS and GAPS.isdisjoint(leading)
    if _ends_in_sums(columns, numbers, unlabelled):
        raise CellError(length - 1, summary_problem("its sums or means mark", length - 1))


def summary_problem(evidence: str, row: int | None = None) -> str:
    stop = "" if row is None else f", or set rows = {row} to stop above it"
    keep = "" if row is None else " If it is data, set rows to the number of all the rows."
    return f"{evidence} this row as totals or a footnote, not data. Delete it{stop}.{keep}"


def _labelled(label: str, row: int) -> CellError:
    return CellError(row, summary_problem(f"{shown(label)} marks", row))


def _tail(cells: Cells, count: int) -> list[str]:
    return (cells if isinstance(cells, Texts) else as_texts(cells[-count:])).tail(count)


def _ends_in_sums(
    columns: Sequence[Cells], numbers: Callable[[Cells], Floats], unlabelled: bool
) -> bool:
    """Whether the last row holds each column's sum or mean, beyond chance.

    Means alone could be the middle of a design, so they count only if the row's label is lost.
    """
    evidence = 0
    for cells in columns:
        [cell] = _tail(cells, 1)
        if not is_number(cell) or np.isnan(last := (values := numbers(cells))[-1]):
            continue
        above = values[:-1][np.isfinite(values[:-1])]
        decimals = re.search(r"[.,](\d+)$", cell.removesuffix(".0"))
        rounding = 0.5 * 10.0 ** -len(decimals[1] if decimals else "")
        with np.errstate(all="ignore"):
            slack = max(1e-4 * abs(last), min(rounding, 0.02 * abs(last)))
            is_sum, is_mean = np.abs(last - above.sum() / np.array([1, len(above)])) <= slack
        if not (is_sum or is_mean) or np.isinf(last):
            return False
        terms = int(np.count_nonzero(above))
        if (is_sum or unlabelled) and terms > 2 and above.min() < above.max():
            evidence += terms
    return evidence >= (1 if unlabelled else 8)
