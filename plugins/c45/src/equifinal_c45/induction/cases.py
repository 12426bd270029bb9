"""The training rows, as the kernels see them.

Rows are handled in lists of *entries*. An entry has a row's number in its low 32 bits and, in a
list sorted by a numeric column, the rank of the row's value above them. So entries sort as their
values do, and a scan for cuts need not look the values up.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from equifinal import Floats, Ints
from equifinal_kernels import part

ROW_BITS = 32
ROW_MASK = 2**ROW_BITS - 1
MISSING_RANK = 2**31 - 1


class Cases(NamedTuple):
    values: Floats  # (columns, rows): numbers or the codes of levels; NaN where missing
    levels: Ints  # of each column; 0 if it is numeric
    labels: NDArray[np.uint16]
    weights: Floats  # at the node in hand: a row that was shared among branches weighs less there
    unweighting: Floats  # by class: 1 / its class weight


@part(forceinline=True)
def row_of(entry: int) -> int:
    return entry & ROW_MASK


@part(forceinline=True)
def rank_of(entry: int) -> int:
    return entry >> ROW_BITS


def sorted_lists(cases: Cases) -> Ints:
    """The rows in their own order, then sorted by each numeric column, missing values last."""
    numeric = np.flatnonzero(cases.levels == 0)
    lists = np.zeros((1 + len(numeric), len(cases.labels)), np.int64)
    lists[0] = np.arange(len(cases.labels))
    for entries, column in zip(lists[1:], numeric, strict=True):
        values = np.fmin(cases.values[column], np.inf)  # NaN becomes inf, which sorts much faster
        order = values.argsort()
        values = values[order]
        np.cumsum(values[1:] != values[:-1], out=entries[1:])
        entries[values.searchsorted(np.inf) :] = MISSING_RANK
        entries <<= ROW_BITS
        entries |= order
    return lists


@part(forceinline=True)
def count_classes(cases: Cases, entries: Ints, counts: Floats) -> None:
    """Add the rows' weights to `counts`, by class."""
    for entry in entries:
        row = row_of(entry)
        counts[cases.labels[row]] += cases.weights[row]


@part(forceinline=True)
def larger(one: float, other: float) -> float:
    """numba's `max` takes ten times as long to compile."""
    return other if other > one else one


@part(forceinline=True)
def total(counts: Floats) -> float:
    weight = 0.0
    for count in counts:
        weight += count
    return weight


@part(forceinline=True)
def rows_in(counts: Floats, cases: Cases) -> float:
    """The weight without the class weights: how many rows bear the counts out."""
    rows = 0.0
    for label in range(len(counts)):
        rows += counts[label] * cases.unweighting[label]
    return rows


@part(forceinline=True)
def misclassified(counts: Floats) -> float:
    """The weight outside the largest class."""
    largest = 0.0
    for count in counts:
        largest = larger(largest, count)
    return total(counts) - largest
