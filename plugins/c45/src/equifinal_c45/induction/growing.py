"""Growing the full tree. Each numeric column is sorted once, and stays sorted in every node."""

import math

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import kernel, merged, part

from ..tree import EPSILON, Tree
from .cases import ZERO, Cases, count_classes, misclassified, total
from .partitions import Buffers, Partition, partition, regroup, weigh_missing
from .splits import ABOVE, BELOW, NO_TEST, SplitRules, Workspace, best_test

TREE_FULL = -1


@kernel()
def grow(
    tree: Tree, cases: Cases, lists: Ints, rules: SplitRules, work: Workspace, buffers: Buffers
) -> int:
    """Fill an empty tree, depth first, and return its size or `TREE_FULL`.

    The node in hand has the entries `lists[:, start:stop]`. For a numeric test, `threshold` and
    `next_value` get the node's own values on either side of the cut.
    """
    none_settled = np.empty(0, np.float64)
    node, depth, start, stop, size = ZERO, ZERO, ZERO, lists.shape[1], ZERO + 1
    count_classes(cases, lists[0], tree.counts[0])
    waiting = []
    divisible = _is_divisible(tree.counts[0], depth, rules)
    while divisible:
        column = best_test(cases, lists, start, stop, tree.counts[node], rules, work)
        if column != NO_TEST:
            _set_test(tree, node, column, cases.levels[column], work.scores[column], size)
            size += tree.branches[node]
            if size > len(tree.branches):
                return TREE_FULL
            parts = partition(tree, node, lists[0, start:stop], cases, buffers, none_settled)
            for numeric in range(1, len(lists)):
                regroup(lists[numeric, start:stop], parts.bounds, buffers)
            # The largest branch waits longest, so few lists are held however deep the tree is.
            largest = _largest_branch(parts)
            for turn in range(len(parts.shares)):
                branch = (largest + turn) % len(parts.shares)
                if parts.shares[branch] > 0:
                    waiting.append((parts, branch, depth + 1, lists, start))

        divisible = False
        while len(waiting) and not divisible:
            parts, branch, depth, lists, offset = waiting.pop()
            node = tree.first_child[parts.node] + branch
            start, stop = offset + parts.bounds[branch], offset + parts.bounds[branch + 1]
            weigh_missing(parts, parts.shares[branch], cases)
            count_classes(cases, lists[0, start:stop], tree.counts[node])
            count_classes(cases, parts.missing, tree.counts[node])
            divisible = _is_divisible(tree.counts[node], depth, rules)
            if divisible and len(parts.missing):
                lists = _with_missing(lists, start, stop, offset, offset + len(parts.missing))
                start, stop = 0, lists.shape[1]
    return size


@part()
def _is_divisible(counts: Floats, depth: int, rules: SplitRules) -> bool:
    heavy = total(counts) >= 2 * rules.min_cases - EPSILON
    return heavy and misclassified(counts) > EPSILON and depth < rules.max_depth


@merged()
def _set_test(
    tree: Tree, node: int, column: int, levels: int, score: Floats, first_child: int
) -> None:
    tree.column[node], tree.first_child[node] = column, first_child
    tree.branches[node] = levels if levels else 2
    tree.threshold[node] = math.nan if levels else score[BELOW]
    tree.next_value[node] = math.nan if levels else score[ABOVE]


@part()
def _largest_branch(parts: Partition) -> int:
    largest, most = 0, 0
    for branch in range(len(parts.shares)):
        rows = parts.bounds[branch + 1] - parts.bounds[branch]
        if rows > most:
            largest, most = branch, rows
    return largest


@merged()
def _with_missing(lists: Ints, start: int, stop: int, other_start: int, other_stop: int) -> Ints:
    """New sorted lists, of a branch's own entries and those whose value was missing."""
    joined = np.empty((len(lists), stop - start + other_stop - other_start), np.int64)
    for index in range(len(lists)):
        _merge(lists[index, start:stop], lists[index, other_start:other_stop], joined[index])
    return joined


@part()
def _merge(ones: Ints, others: Ints, joined: Ints) -> None:
    one = other = 0
    while one < len(ones) and other < len(others):
        first, second = ones[one], others[other]
        joined[one + other] = min(first, second)
        one += first < second
        other += first >= second
    for rest in range(one, len(ones)):
        joined[rest + other] = ones[rest]
    for rest in range(other, len(others)):
        joined[one + rest] = others[rest]
