"""Growing the full tree. Each numeric column is sorted once, and stays sorted in every node."""

import math

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import kernel, merged, part

from ..tree import SLACK, Tree
from .cases import ZERO, Cases, misclassified, tally, total
from .forks import Fork, Sorter, fork_at, regroup, weigh_gaps
from .splits import ABOVE, BELOW, NO_TEST, Policy, Workspace, best_test

OUT_OF_ROOM = -1


@kernel()
def grow(
    tree: Tree, cases: Cases, lists: Ints, policy: Policy, work: Workspace, sorter: Sorter
) -> int:
    """Fill an empty tree, depth first, and return its size or `OUT_OF_ROOM`.

    The node in hand has the entries `lists[:, start:stop]`. For a numeric test, `threshold` and
    `next_value` get the node's own values on either side of the cut.
    """
    no_residents = np.empty(0, np.float64)
    node, depth, start, stop, size = ZERO, ZERO, ZERO, lists.shape[1], ZERO + 1
    tally(cases, lists[0], tree.counts[0])
    waiting = []
    divisible = _is_divisible(tree.counts[0], depth, policy)
    while divisible:
        column = best_test(cases, lists, start, stop, tree.counts[node], policy, work)
        if column != NO_TEST:
            _set_test(tree, node, column, cases.levels[column], work.scores[column], size)
            size += tree.branches[node]
            if size > len(tree.branches):
                return OUT_OF_ROOM
            fork = fork_at(tree, node, lists[0, start:stop], cases, sorter, no_residents)
            for numeric in range(1, len(lists)):
                regroup(lists[numeric, start:stop], fork.bounds, sorter)
            # The largest branch waits longest, so few lists are held however deep the tree is.
            largest = _largest_branch(fork)
            for turn in range(len(fork.shares)):
                branch = (largest + turn) % len(fork.shares)
                if fork.shares[branch] > 0:
                    waiting.append((fork, branch, depth + 1, lists, start))

        divisible = False
        while len(waiting) and not divisible:
            fork, branch, depth, lists, offset = waiting.pop()
            node = tree.first_child[fork.node] + branch
            start, stop = offset + fork.bounds[branch], offset + fork.bounds[branch + 1]
            weigh_gaps(fork, fork.shares[branch], cases)
            tally(cases, lists[0, start:stop], tree.counts[node])
            tally(cases, fork.gaps, tree.counts[node])
            divisible = _is_divisible(tree.counts[node], depth, policy)
            if divisible and len(fork.gaps):
                lists = _with_gaps(lists, start, stop, offset, offset + len(fork.gaps))
                start, stop = 0, lists.shape[1]
    return size


@part()
def _is_divisible(counts: Floats, depth: int, policy: Policy) -> bool:
    heavy = total(counts) >= 2 * policy.min_cases - SLACK
    return heavy and misclassified(counts) > SLACK and depth < policy.max_depth


@merged()
def _set_test(
    tree: Tree, node: int, column: int, levels: int, score: Floats, first_child: int
) -> None:
    tree.column[node], tree.first_child[node] = column, first_child
    tree.branches[node] = levels if levels else 2
    tree.threshold[node] = math.nan if levels else score[BELOW]
    tree.next_value[node] = math.nan if levels else score[ABOVE]


@part()
def _largest_branch(fork: Fork) -> int:
    largest, most = 0, 0
    for branch in range(len(fork.shares)):
        rows = fork.bounds[branch + 1] - fork.bounds[branch]
        if rows > most:
            largest, most = branch, rows
    return largest


@merged()
def _with_gaps(lists: Ints, start: int, stop: int, gaps_start: int, gaps_stop: int) -> Ints:
    """New sorted lists, of a branch's own entries and those whose value was missing."""
    joined = np.empty((len(lists), stop - start + gaps_stop - gaps_start), np.int64)
    for index in range(len(lists)):
        _merge(lists[index, start:stop], lists[index, gaps_start:gaps_stop], joined[index])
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
