"""Growing the full tree. Each numeric column is sorted once, and stays sorted in every node."""

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import empty, kernel, part

from ..tree import EPSILON, Tree
from .cases import Cases, count_classes, misclassified, rows_in
from .partitions import Buffers, partition, regroup, weigh_missing
from .splits import BELOW, NO_TEST, Node, SplitRules, Workspace, best_test

TREE_FULL = -1


@kernel(views=True)
def grow(tree: Tree, cases: Cases, lists: Ints, work: Workspace, buffers: Buffers) -> int:
    """Fill an empty tree, depth first, and return its size or `TREE_FULL`.

    The node in hand has the entries `lists[:, start:stop]`.
    """
    node, depth, start, stop, size, tests = 0, 0, 0, len(lists[0]), 1, 0
    count_classes(cases, lists[0], tree.counts[0])
    waiting, rules = [], work.rules
    divisible = rules.first_split != NO_TEST or _is_divisible(tree.counts[0], depth, cases, rules)
    while divisible:
        fixed, scores = NO_TEST if depth else rules.first_split, work.scores[tests]
        column = best_test(cases, lists, Node(start, stop, tree.counts[node], fixed), scores, work)
        if column != NO_TEST:
            tree.column[node], tree.first_child[node] = column, size
            tree.branches[node] = cases.levels[column] or 2
            tree.threshold[node] = scores[column, BELOW]
            size, tests = size + tree.branches[node], tests + 1
            if size > len(tree.branches) or tests == len(work.scores):
                return TREE_FULL
            parts = partition(tree, node, lists[0, start:stop], cases, buffers, work.scan[0, :0])
            for numeric in range(1, len(lists)):
                regroup(lists[numeric, start:stop], parts.bounds, buffers)
            # The largest branch waits longest, so few lists are held however deep the tree is.
            largest = _largest_branch(parts.bounds)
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
            divisible = _is_divisible(tree.counts[node], depth, cases, rules)
            if divisible and len(parts.missing):
                lists = _with_missing(lists, start, stop, offset, offset + len(parts.missing))
                start, stop = 0, len(lists[0])
    return size


@part()
def _is_divisible(counts: Floats, depth: int, cases: Cases, rules: SplitRules) -> bool:
    heavy = rows_in(counts, cases) >= 2 * rules.min_cases - EPSILON
    return heavy & (misclassified(counts) > EPSILON) & (depth < rules.max_depth)


@part()
def _largest_branch(bounds: Ints) -> int:
    largest, most = 0, 0
    for branch in range(len(bounds) - 1):
        rows = bounds[branch + 1] - bounds[branch]
        if rows > most:
            largest, most = branch, rows
    return largest


@part()
def _with_missing(lists: Ints, start: int, stop: int, other_start: int, other_stop: int) -> Ints:
    """New sorted lists, of a branch's own entries and those whose value was missing."""
    joined = empty((len(lists), stop - start + other_stop - other_start), np.int64)
    for index in range(len(lists)):
        entries, merged, one, other = lists[index], joined[index], start, other_start
        place = 0
        while (one < stop) & (other < other_stop):
            first, second = entries[one], entries[other]
            merged[place] = first if first < second else second
            place, one, other = place + 1, one + (first < second), other + (first >= second)
        merged[place:] = entries[one:stop] if one < stop else entries[other:other_stop]
    return joined
