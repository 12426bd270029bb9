"""The best test at a node (Quinlan, 1993, chapter 2; Quinlan, 1996).

Information is in bits times weight; a gain is that divided by the node's weight. A set of
weight N whose classes weigh n_c holds N H = N log N - sum(n_c log n_c).
"""

import math
from typing import NamedTuple

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import part

from ..tree import EPSILON
from .cases import MISSING_RANK, Cases, larger, rank_of, row_of, rows_in, total

NO_TEST = -1
LN_2 = math.log(2)
# A test's scores: its gain (NaN if it is not admissible) and split information in bits, 1 if that
# gain lets it win, and the values on either side of a cut (NaN for a nominal column).
GAIN, SPLIT, ELIGIBLE, BELOW, ABOVE = SCORES = range(5)
# What a scan for cuts keeps for each class: its known weight, the part to the left of the cut,
# 1 / its share, and its n log n terms with the weight on the left when they were worked out.
KNOWN, LEFT, INVERSE, TERMS, TERMS_AT = range(5)


class SplitRules(NamedTuple):
    """What makes a test admissible, and which is best."""

    min_cases: float
    min_gap: float
    max_depth: int
    by_ratio: bool
    first_split: int  # the column that the root must test, or NO_TEST
    declared_classes: int
    many_levels: float  # a nominal column with this many levels stays out of the average gain


class Node(NamedTuple):
    start: int  # of its entries
    stop: int
    counts: Floats
    fixed: int  # the column that it must test, or NO_TEST


class Workspace(NamedTuple):
    rules: SplitRules
    scores: Floats  # (tests, columns, SCORES), in the order in which the tests were made
    table: Floats  # (levels + 1, classes), kept at zero between uses
    scan: Floats  # (5, classes)


@part()
def best_test(cases: Cases, lists: Ints, node: Node, scores: Floats, work: Workspace) -> int:
    """Score each column, and return the one to test or `NO_TEST`. A `fixed` one needs no gain."""
    (start, stop, _, fixed), numeric = node, 0
    for column in range(len(cases.levels)):
        score = scores[column]
        score[GAIN] = score[BELOW] = math.nan
        if cases.levels[column]:
            _score_levels(cases, column, lists[0, start:stop], node, score, work)
        else:
            numeric += 1
            _score_cuts(cases, column, lists[numeric, start:stop], node, score, work)
    chosen = _choose(scores, cases.levels, work.rules)
    if fixed == NO_TEST:
        return chosen
    return NO_TEST if math.isnan(scores[fixed, GAIN]) else fixed


@part(forceinline=True)
def _choose(scores: Floats, levels: Ints, rules: SplitRules) -> int:
    """The highest ratio among the tests of at least average gain, or else the highest gain."""
    gains, tests = 0.0, 0
    for column in range(len(levels)):
        if (levels[column] < rules.many_levels) & (scores[column, GAIN] > -math.inf):
            gains += scores[column, GAIN]
            tests += 1
    least_gain = gains / tests - 1e-3 if rules.by_ratio else 0.0  # With no tests, none can win.
    chosen, best = NO_TEST, 0.0
    for column in range(len(levels)):
        gain = scores[column, GAIN]
        merit = gain / scores[column, SPLIT] if rules.by_ratio else gain
        scores[column, ELIGIBLE] = gain >= least_gain
        if (gain >= least_gain) & (merit > best + EPSILON) & (merit < math.inf):
            chosen, best = column, merit
    return chosen


@part(forceinline=True)
def _score_levels(
    cases: Cases, column: int, rows: Ints, node: Node, score: Floats, work: Workspace
) -> None:
    """A branch for each level."""
    values, levels, counts = cases.values[column], cases.levels[column], node.counts
    table, least = work.table, work.rules.min_cases - EPSILON
    for entry in rows:
        row = row_of(entry)
        table[_level(values[row], levels), cases.labels[row]] += cases.weights[row]

    known, information = 0.0, 0.0
    for label in range(len(counts)):
        count = counts[label] - table[levels, label]
        known += count
        information -= _n_log_n(count)
        table[levels, label] = 0.0
    information += _n_log_n(known)

    branch_terms, heavy_branches = 0.0, 0
    few_rows = len(rows) < levels  # then finding the levels through the rows is quicker
    for index in range(len(rows) if few_rows else levels):
        in_branch = table[_level(values[rows[index]], levels) if few_rows else index]
        size = rows_in(in_branch, cases)
        heavy_branches += (size > 0) & (size >= least)
        branch_terms += _n_log_n(total(in_branch))
        for label in range(len(counts)):
            information += _n_log_n(in_branch[label])
            in_branch[label] = 0.0
    if heavy_branches >= 2:
        _record(score, information - branch_terms, branch_terms, known, total(counts))


@part(forceinline=True)
def _level(value: float, levels: int) -> int:
    """A value's row in the table. Missing values come after the last level."""
    return np.intp(value if value < levels else levels)  # type: ignore[return-value]


@part(forceinline=True)
def _score_cuts(
    cases: Cases, column: int, entries: Ints, node: Node, score: Floats, work: Workspace
) -> None:
    """The cut of highest gain, less the bits that it takes to say which cut it is.

    Few cuts need their logarithms. Since ln x <= x - 1, a cut's information in nats is at most
    Pearson's chi-square, (sum(left_c^2 / share_c) - left^2) known / (left right), which is updated
    in constant time. A cut is skipped if that can beat neither the best so far nor the penalty.
    """
    values, weight, contested = cases.values[column], total(node.counts), column != node.fixed
    in_class, on_left, inverse = work.scan[KNOWN], work.scan[LEFT], work.scan[INVERSE]
    size = _count_known(cases, entries, node.counts, in_class)
    known, rows = total(in_class), rows_in(in_class, cases)
    least = _least_side(rows, work.rules) - EPSILON
    if rows < 2 * least:
        return
    before, per_row = _start_scan(work.scan, known), known / rows  # Class weights buy no cut.
    first = _reach(cases, entries, 0, size, 1, least)
    last = _reach(cases, entries, size - 1, -1, -1, least)

    left, squares, cuts, gap = 0.0, 0.0, 0, work.rules.min_gap
    best, best_index, best_left, to_beat = -weight, 0, 0.0, -math.inf
    for index in range(last):
        entry, following = entries[index], entries[index + 1]
        label, moved = cases.labels[row_of(entry)], cases.weights[row_of(entry)]
        squares += moved * (2 * on_left[label] + moved) * inverse[label]
        on_left[label] += moved
        left += moved
        if (index < first) | (rank_of(entry) == rank_of(following)):
            continue
        if gap and values[row_of(entry)] + gap >= values[row_of(following)]:
            continue
        cuts += 1
        right = known - left
        if (squares - left * left) * known < to_beat * left * right:
            continue
        information = before - _n_log_n(left) - _n_log_n(right) + _class_terms(work.scan)
        if information > best + EPSILON * weight:
            best, best_index, best_left = information, index, left
        to_beat = LN_2 * larger(best, math.log2(cuts) * per_row * contested)

    best -= math.log2(cuts) * per_row
    if (cuts > 0) & ((best > EPSILON * weight) | (not contested)):
        branch_terms = _n_log_n(best_left) + _n_log_n(known - best_left)
        _record(score, best, branch_terms, known, weight)
        score[BELOW] = values[row_of(entries[best_index])]
        score[ABOVE] = values[row_of(entries[best_index + 1])]


@part(forceinline=True)
def _count_known(cases: Cases, entries: Ints, counts: Floats, in_class: Floats) -> int:
    """How many entries have a value. Their class weights go to `in_class`."""
    in_class[:], size = counts, len(entries)
    while size and rank_of(entries[size - 1]) == MISSING_RANK:
        size -= 1
        row = row_of(entries[size])
        in_class[cases.labels[row]] -= cases.weights[row]
    return size


@part(forceinline=True)
def _reach(cases: Cases, entries: Ints, index: int, end: int, step: int, rows: float) -> int:
    """The entry at which so many rows have been passed, on the way from `index` to `end`."""
    while index != end:
        row = row_of(entries[index])
        rows -= cases.weights[row] * cases.unweighting[cases.labels[row]]
        if rows <= 0:
            break
        index += step
    return index


@part(forceinline=True)
def _least_side(rows: float, rules: SplitRules) -> float:
    """The rows that a cut must leave on each side."""
    tenth = 0.1 * rows / rules.declared_classes
    return rules.min_cases if tenth <= rules.min_cases + EPSILON else tenth if tenth < 25 else 25.0


@part(forceinline=True)
def _start_scan(scan: Floats, known: float) -> float:
    """Put all the weight on the right, and return the information that it holds."""
    information = _n_log_n(known)
    for label in range(len(scan[0])):
        count = scan[KNOWN, label]
        scan[LEFT, label] = scan[TERMS_AT, label] = 0.0
        scan[INVERSE, label] = known / count if count > 0 else 0.0
        scan[TERMS, label] = _n_log_n(count)
        information -= scan[TERMS, label]
    return information


@part(forceinline=True)
def _class_terms(scan: Floats) -> float:
    """sum(n log n) over both sides' classes, worked out again only for those that have moved."""
    terms = 0.0
    for label in range(len(scan[0])):
        left = scan[LEFT, label]
        if left != scan[TERMS_AT, label]:
            scan[TERMS_AT, label] = left
            scan[TERMS, label] = _n_log_n(left) + _n_log_n(scan[KNOWN, label] - left)
        terms += scan[TERMS, label]
    return terms


@part(forceinline=True)
def _record(
    score: Floats, information: float, branch_terms: float, known: float, weight: float
) -> None:
    """In the split information, the missing values count as one more branch."""
    split_information = _n_log_n(weight) - branch_terms - _n_log_n(weight - known)
    score[GAIN] = information / weight
    score[SPLIT] = split_information / weight if split_information > EPSILON else 0.0


@part(forceinline=True)
def _n_log_n(n: float) -> float:
    return n * math.log2(n) if n > 0 else 0.0
