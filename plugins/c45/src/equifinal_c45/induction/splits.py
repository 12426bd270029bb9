"""The best test at a node (Quinlan, 1993, chapter 2; Quinlan, 1996).

Information is in bits times weight; a gain is that divided by the node's weight. A set of
weight N whose classes weigh n_c holds N H = N log N - sum(n_c log n_c).
"""

import math
from typing import NamedTuple

from equifinal import Floats, Ints
from equifinal_kernels import merged, part

from ..tree import EPSILON
from .cases import MISSING_RANK, Cases, rank_of, row_of, total

NO_TEST = -1
LN_2 = math.log(2)
GAIN, RATIO, BELOW, ABOVE = range(4)
# What a scan for cuts keeps for each class: its known weight, the part to the left of the cut,
# 1 / its share, and its n log n terms with the weight on the left when they were worked out.
KNOWN, LEFT, INVERSE, TERMS, TERMS_AT = range(5)


class SplitRules(NamedTuple):
    """What makes a test admissible, and which is best."""

    min_cases: float
    min_gap: float
    max_depth: int
    by_ratio: bool
    declared_classes: int
    many_levels: float  # a nominal column with this many levels stays out of the average gain


class Workspace(NamedTuple):
    scores: Floats  # (columns, 4): GAIN (NaN: not admissible), RATIO, values BELOW and ABOVE a cut
    table: Floats  # (levels + 1, classes), kept at zero between uses
    scan: Floats  # (5, classes)


@merged()
def best_test(
    cases: Cases,
    lists: Ints,
    start: int,
    stop: int,
    counts: Floats,
    rules: SplitRules,
    work: Workspace,
) -> int:
    """The column to test, or `NO_TEST`. A numeric column's cut is left in `work.scores`."""
    numeric = 0
    for column in range(len(cases.levels)):
        work.scores[column, GAIN] = math.nan
        if cases.levels[column]:
            _score_levels(cases, column, lists[0, start:stop], counts, rules, work)
        else:
            numeric += 1
            _score_cuts(cases, column, lists[numeric, start:stop], counts, rules, work)
    return _choose(work.scores, cases.levels, rules)


@part(forceinline=True)
def _choose(scores: Floats, levels: Ints, rules: SplitRules) -> int:
    """The highest ratio among the tests of at least average gain, or else the highest gain."""
    gains, tests = 0.0, 0
    for column in range(len(levels)):
        if levels[column] < rules.many_levels and not math.isnan(scores[column, GAIN]):
            gains += scores[column, GAIN]
            tests += 1
    if rules.by_ratio and not tests:
        return NO_TEST
    least_gain = gains / tests - 1e-3 if rules.by_ratio else 0.0
    chosen, best = NO_TEST, 0.0
    for column in range(len(levels)):
        merit = scores[column, RATIO if rules.by_ratio else GAIN]
        if scores[column, GAIN] >= least_gain and merit > best + EPSILON:
            chosen, best = column, merit
    return chosen


@part(forceinline=True)
def _score_levels(
    cases: Cases, column: int, rows: Ints, counts: Floats, rules: SplitRules, work: Workspace
) -> None:
    """A branch for each level."""
    values, levels, table = cases.values[column], cases.levels[column], work.table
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
        level = _level(values[rows[index]], levels) if few_rows else index
        weight = 0.0
        for label in range(len(counts)):
            weight += table[level, label]
            information += _n_log_n(table[level, label])
            table[level, label] = 0.0
        branch_terms += _n_log_n(weight)
        heavy_branches += weight > 0 and weight >= rules.min_cases - EPSILON
    if heavy_branches >= 2:
        _record(work.scores[column], information - branch_terms, branch_terms, known, total(counts))


@part(forceinline=True)
def _level(value: float, levels: int) -> int:
    """A value's row in the table. Missing values come after the last level."""
    return int(value if value < levels else levels)


@part(forceinline=True)
def _score_cuts(
    cases: Cases, column: int, entries: Ints, counts: Floats, rules: SplitRules, work: Workspace
) -> None:
    """The cut of highest gain, less the bits that it takes to say which cut it is.

    Few cuts need their logarithms. Since ln x <= x - 1, a cut's information in nats is at most
    Pearson's chi-square, (sum(left_c^2 / share_c) - left^2) known / (left right), which is updated
    in constant time. A cut is skipped if that can beat neither the best so far nor the penalty.
    """
    values, weight = cases.values[column], total(counts)
    in_class, on_left, inverse = work.scan[KNOWN], work.scan[LEFT], work.scan[INVERSE]
    size = _count_known(cases, entries, counts, in_class)
    known = total(in_class)
    least = _least_side(known, rules) - EPSILON
    if known < 2 * least:
        return
    before = _start_scan(work.scan, known)

    left, squares, cuts = 0.0, 0.0, 0
    best, best_index, best_left, to_beat = 0.0, 0, 0.0, 0.0
    for index in range(size - 1):
        entry, following = entries[index], entries[index + 1]
        label, moved = cases.labels[row_of(entry)], cases.weights[row_of(entry)]
        squares += moved * (2 * on_left[label] + moved) * inverse[label]
        on_left[label] += moved
        left += moved
        right = known - left
        if right < least:
            break
        if left < least or rank_of(entry) == rank_of(following):
            continue
        if rules.min_gap and values[row_of(entry)] + rules.min_gap >= values[row_of(following)]:
            continue
        cuts += 1
        if (squares - left * left) * known < to_beat * left * right:
            continue
        information = before - _n_log_n(left) - _n_log_n(right) + _class_terms(work.scan)
        if information > best + EPSILON * weight:
            best, best_index, best_left = information, index, left
        to_beat = max(best * LN_2, math.log(cuts))

    if cuts and best - math.log2(cuts) > EPSILON * weight:
        branch_terms = _n_log_n(best_left) + _n_log_n(known - best_left)
        _record(work.scores[column], best - math.log2(cuts), branch_terms, known, weight)
        work.scores[column, BELOW] = values[row_of(entries[best_index])]
        work.scores[column, ABOVE] = values[row_of(entries[best_index + 1])]


@part(forceinline=True)
def _count_known(cases: Cases, entries: Ints, counts: Floats, in_class: Floats) -> int:
    """How many entries have a value. Their class weights go to `in_class`."""
    for label in range(len(counts)):
        in_class[label] = counts[label]
    size = len(entries)
    while size and rank_of(entries[size - 1]) == MISSING_RANK:
        size -= 1
        row = row_of(entries[size])
        in_class[cases.labels[row]] -= cases.weights[row]
    return size


@part(forceinline=True)
def _least_side(known: float, rules: SplitRules) -> float:
    """The weight that a cut must leave on each side."""
    tenth = 0.1 * known / rules.declared_classes
    return rules.min_cases if tenth <= rules.min_cases + EPSILON else min(tenth, 25.0)


@part(forceinline=True)
def _start_scan(scan: Floats, known: float) -> float:
    """Put all the weight on the right, and return the information that it holds."""
    information = _n_log_n(known)
    for label in range(scan.shape[1]):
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
    for label in range(scan.shape[1]):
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
    score[RATIO] = information / split_information if split_information > EPSILON else 0.0


@part(forceinline=True)
def _n_log_n(n: float) -> float:
    return n * math.log2(n) if n > 0 else 0.0
