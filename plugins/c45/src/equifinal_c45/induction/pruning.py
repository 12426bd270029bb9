"""Error-based pruning, with subtree raising (Quinlan, 1993, chapter 4).

To judge raising, all of a node's rows must go through its heaviest child's subtree. Most are there
already. A row is *settled* until a test finds its value missing, and a settled row of that child
would reach the same leaf with the same weight. So only the others are sent, on top of the settled
rows' counts, and a deep tree takes no longer to prune than to grow.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from equifinal import Bools, Floats, Ints
from equifinal_kernels import empty, kernel, part

from ..tree import EPSILON, Tree
from .cases import Cases, count_classes, misclassified, rows_in, total
from .partitions import Buffers, Partition, enter, leave, partition

MARGIN = 0.1 + EPSILON  # the smaller tree wins unless it is expected to make this many more errors


class Confidence(NamedTuple):
    level: float
    z: float  # the normal deviate that is exceeded with that probability


def confidence_at(confidence: float) -> Confidence:
    return Confidence(confidence, -NormalDist().inv_cdf(confidence))


@part()
def error_rate(rows: float, wrong: float, confidence: Confidence) -> float:
    """The upper confidence limit of an error rate that was seen to be `wrong` in so many rows.

    Class weights change the share that is wrong, but add no evidence: `rows` is without them.
    """
    errors = wrong * rows
    if errors >= 1:
        return _wilson_limit(rows, errors, confidence.z)
    with_none = 1 - confidence.level ** (1 / rows)
    return with_none + errors * (_wilson_limit(rows, 1.0, confidence.z) - with_none)


@part()
def _wilson_limit(rows: float, errors: float, z: float) -> float:
    seen = errors + 0.5  # the continuity correction
    if seen >= rows:
        return errors / rows if errors > rows else 1.0
    spread = z * math.sqrt(seen * (1 - seen / rows) + z * z / 4)
    return (seen + z * z / 2 + spread) / (rows + z * z)


class Pruning(NamedTuple):
    """The settings, and what is known of the subtrees that have been pruned so far."""

    confidence: Confidence
    raising: bool
    keeps_root: bool
    errors: Floats  # by node: the pessimistic errors of its leaves
    settled_counts: Floats  # (nodes, classes)
    settled_weight: Floats  # by node
    shared: Bools  # by row: no longer settled
    leaf: Floats  # room for one leaf's counts


def collapse(tree: Tree, size: int, keeps_root: bool) -> None:
    """Make a leaf of each subtree that gets no more training rows right than a leaf would."""
    errors = (tree.counts[:size].sum(axis=1) - tree.counts[:size].max(axis=1)).tolist()
    tests = np.flatnonzero(tree.branches[:size])[int(keeps_root) :][::-1]
    spans = np.array([tests, tree.first_child[tests], tree.branches[tests]])
    for node, first, branches in spans.T.tolist():
        as_leaf, errors[node] = errors[node], sum(errors[first : first + branches])
        if errors[node] >= as_leaf - 1e-3:
            tree.branches[node] = 0


@kernel(views=True)
def prune(tree: Tree, cases: Cases, rows: Ints, state: Pruning, buffers: Buffers) -> None:
    """Prune in place, children first, a tree whose root is a test."""
    none_settled = state.leaf[:0]
    steps = [(partition(tree, 0, rows, cases, buffers, none_settled), 0)]
    while len(steps):
        parts, branch = steps.pop()
        if branch == 0:
            for row in parts.missing:
                state.shared[row] = True
        else:
            leave(parts, branch - 1, tree, cases)

        if branch < len(parts.shares):
            steps.append((parts, branch + 1))
            node, rows = tree.first_child[parts.node] + branch, enter(parts, branch, cases)
            if tree.branches[node] == 0:
                _count_leaf(tree, node, rows, cases, state)
                continue
        else:
            node, rows, as_raised = parts.node, parts.rows, np.inf
            if node == 0 and state.keeps_root:
                return
            _count_test(tree, node, state)
            heaviest = _heaviest_branch(tree, node)
            child = tree.first_child[node] + heaviest
            if state.raising and tree.branches[child]:
                sent = _rows_to_send(parts, heaviest, state.shared)
                as_raised = _errors_with(tree, child, sent, cases, state, buffers)
            if not _prune_node(tree, node, child, as_raised, cases, state):
                continue
        steps.append((partition(tree, node, rows, cases, buffers, none_settled), 0))


@part()
def _prune_node(
    tree: Tree, node: int, child: int, as_raised: float, cases: Cases, state: Pruning
) -> bool:
    """Keep a test, make it a leaf, or raise its heaviest `child`. True: raised, so prune again."""
    as_it_is, as_leaf = state.errors[node], _leaf_errors(tree.counts[node], cases, state)
    if as_leaf <= as_it_is + MARGIN and as_leaf <= as_raised + MARGIN:
        tree.branches[node], state.errors[node] = 0, as_leaf
    elif as_raised <= as_it_is + MARGIN:
        tree.branches[node], tree.first_child[node] = tree.branches[child], tree.first_child[child]
        tree.column[node] = tree.column[child]
        tree.threshold[node], tree.next_value[node] = tree.threshold[child], tree.next_value[child]
        return True
    return False


@part()
def _errors_with(
    tree: Tree, root: int, rows: Ints, cases: Cases, state: Pruning, buffers: Buffers
) -> float:
    """A subtree's pessimistic errors, were `rows` to join its settled rows."""
    errors = 0.0
    steps = [(partition(tree, root, rows, cases, buffers, _settled_weights(tree, root, state)), 0)]
    while len(steps):
        parts, branch = steps.pop()
        if branch:
            leave(parts, branch - 1, tree, cases)
        if branch == len(parts.shares):
            continue
        steps.append((parts, branch + 1))
        node, rows = tree.first_child[parts.node] + branch, enter(parts, branch, cases)
        if len(rows) == 0:
            errors += state.errors[node]
        elif tree.branches[node]:
            settled = _settled_weights(tree, node, state)
            steps.append((partition(tree, node, rows, cases, buffers, settled), 0))
        else:
            state.leaf[:] = state.settled_counts[node]
            count_classes(cases, rows, state.leaf)
            errors += _leaf_errors(state.leaf, cases, state)
    return errors


@part()
def _rows_to_send(parts: Partition, heaviest: int, shared: Bools) -> Ints:
    """All but the settled rows of the heaviest branch. By now the missing rows lie last."""
    start, stop = parts.bounds[heaviest], parts.bounds[heaviest + 1]
    start, stop = start - len(parts.missing), stop - len(parts.missing)
    rows, size = empty(len(parts.rows), np.int64), 0
    for index in range(len(rows)):
        rows[size] = parts.rows[index]
        size += shared[parts.rows[index]] | (index < start) | (index >= stop)
    return rows[:size]


@part()
def _settled_weights(tree: Tree, node: int, state: Pruning) -> Floats:
    first = tree.first_child[node]
    return state.settled_weight[first : first + tree.branches[node]]


@part()
def _count_leaf(tree: Tree, node: int, rows: Ints, cases: Cases, state: Pruning) -> None:
    counts, settled = tree.counts[node], state.settled_counts[node]
    for label in range(len(counts)):
        counts[label] = settled[label] = 0.0
    for row in rows:
        counts[cases.labels[row]] += cases.weights[row]
        settled[cases.labels[row]] += 0.0 if state.shared[row] else cases.weights[row]
    state.settled_weight[node] = total(settled)
    state.errors[node] = _leaf_errors(counts, cases, state)


@part()
def _count_test(tree: Tree, node: int, state: Pruning) -> None:
    """A test's figures are the sums of its children's."""
    counts, settled = tree.counts[node], state.settled_counts[node]
    state.errors[node] = 0.0
    for label in range(len(counts)):
        counts[label] = settled[label] = 0.0
    for child in range(tree.first_child[node], tree.first_child[node] + tree.branches[node]):
        state.errors[node] += state.errors[child]
        for label in range(len(counts)):
            counts[label] += tree.counts[child, label]
            settled[label] += state.settled_counts[child, label]
    state.settled_weight[node] = total(settled)


@part()
def _heaviest_branch(tree: Tree, node: int) -> int:
    """Of equals, the last."""
    heaviest, most = 0, 0.0
    for branch in range(tree.branches[node]):
        weight = total(tree.counts[tree.first_child[node] + branch])
        if weight >= most - EPSILON:
            heaviest, most = branch, weight
    return heaviest


@part()
def _leaf_errors(counts: Floats, cases: Cases, state: Pruning) -> float:
    weight, rows, wrong = total(counts), rows_in(counts, cases), misclassified(counts)
    return weight * error_rate(rows, wrong / weight, state.confidence) if weight else 0.0
