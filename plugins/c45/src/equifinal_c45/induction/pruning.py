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
from equifinal_kernels import kernel, merged, part

from ..tree import EPSILON, Tree
from .cases import ZERO, Cases, count_classes, misclassified, total
from .partitions import Buffers, Partition, enter, leave, partition

MARGIN = 0.1 + EPSILON  # the smaller tree wins unless it is expected to make this many more errors


class Confidence(NamedTuple):
    level: float
    z: float  # the normal deviate that is exceeded with that probability


def confidence_at(confidence: float) -> Confidence:
    return Confidence(confidence, -NormalDist().inv_cdf(confidence))


@part()
def pessimistic_errors(weight: float, errors: float, confidence: Confidence) -> float:
    """The upper confidence limit of the errors among `weight` rows, where `errors` were seen."""
    if weight <= 0:
        return 0.0
    if errors >= 1:
        return _wilson_limit(weight, errors, confidence.z)
    with_none = weight * (1 - confidence.level ** (1 / weight))
    return with_none + errors * (_wilson_limit(weight, 1.0, confidence.z) - with_none)


@part()
def _wilson_limit(weight: float, errors: float, z: float) -> float:
    seen = errors + 0.5  # the continuity correction
    if seen >= weight:
        return max(weight, errors)
    spread = z * math.sqrt(seen * (1 - seen / weight) + z * z / 4)
    return weight * (seen + z * z / 2 + spread) / (weight + z * z)


class Pruning(NamedTuple):
    """The settings, and what is known of the subtrees that have been pruned so far."""

    confidence: Confidence
    raising: bool
    errors: Floats  # by node: the pessimistic errors of its leaves
    settled_counts: Floats  # (nodes, classes)
    settled_weight: Floats  # by node
    shared: Bools  # by row: no longer settled
    leaf: Floats  # room for one leaf's counts


def start_pruning(level: float, raising: bool, nodes: int, classes: int, rows: int) -> Pruning:
    by_node = np.zeros(nodes), np.zeros((nodes, classes)), np.zeros(nodes)
    return Pruning(confidence_at(level), raising, *by_node, np.zeros(rows, bool), np.zeros(classes))


@kernel()
def collapse(tree: Tree, errors: Floats) -> None:
    """Make a leaf of each subtree that gets no more training rows right than a leaf would."""
    for node in range(len(errors) - 1, -1, -1):
        as_leaf = misclassified(tree.counts[node])
        errors[node] = 0.0 if tree.branches[node] else as_leaf
        for branch in range(tree.branches[node]):
            errors[node] += errors[tree.first_child[node] + branch]
        if errors[node] >= as_leaf - 1e-3:
            tree.branches[node] = 0


@kernel()
def prune(tree: Tree, cases: Cases, rows: Ints, state: Pruning, buffers: Buffers) -> None:
    """Prune in place, children first, a tree whose root is a test."""
    none_settled = state.leaf[:0]
    steps = [(partition(tree, ZERO, rows, cases, buffers, none_settled), 0)]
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
            _count_test(tree, node, state)
            heaviest = _heaviest_branch(tree, node)
            child = tree.first_child[node] + heaviest
            if state.raising and tree.branches[child]:
                sent = _rows_to_send(parts, heaviest, state.shared)
                as_raised = _errors_with(tree, child, sent, cases, state, buffers)
            if not _prune_node(tree, node, child, as_raised, state):
                continue
        steps.append((partition(tree, node, rows, cases, buffers, none_settled), 0))


@merged()
def _prune_node(tree: Tree, node: int, child: int, as_raised: float, state: Pruning) -> bool:
    """Keep a test, make it a leaf, or raise its heaviest `child`. True: raised, so prune again."""
    as_it_is, as_leaf = state.errors[node], _leaf_errors(tree.counts[node], state.confidence)
    if as_leaf <= min(as_it_is, as_raised) + MARGIN:
        tree.branches[node], state.errors[node] = 0, as_leaf
    elif as_raised <= as_it_is + MARGIN:
        tree.branches[node], tree.first_child[node] = tree.branches[child], tree.first_child[child]
        tree.column[node] = tree.column[child]
        tree.threshold[node], tree.next_value[node] = tree.threshold[child], tree.next_value[child]
        return True
    return False


@merged()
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
            for label in range(len(state.leaf)):
                state.leaf[label] = state.settled_counts[node, label]
            count_classes(cases, rows, state.leaf)
            errors += _leaf_errors(state.leaf, state.confidence)
    return errors


@part()
def _rows_to_send(parts: Partition, heaviest: int, shared: Bools) -> Ints:
    """All but the settled rows of the heaviest branch. By now the missing rows lie last."""
    start, stop = parts.bounds[heaviest], parts.bounds[heaviest + 1]
    start, stop = start - len(parts.missing), stop - len(parts.missing)
    rows, size = np.empty(len(parts.rows), np.int64), 0
    for index in range(len(rows)):
        rows[size] = parts.rows[index]
        size += shared[parts.rows[index]] | (index < start) | (index >= stop)
    return rows[:size]


@merged()
def _settled_weights(tree: Tree, node: int, state: Pruning) -> Floats:
    first = tree.first_child[node]
    return state.settled_weight[first : first + tree.branches[node]]


@merged()
def _count_leaf(tree: Tree, node: int, rows: Ints, cases: Cases, state: Pruning) -> None:
    counts, settled = tree.counts[node], state.settled_counts[node]
    for label in range(len(counts)):
        counts[label] = settled[label] = 0.0
    for row in rows:
        counts[cases.labels[row]] += cases.weights[row]
        settled[cases.labels[row]] += 0.0 if state.shared[row] else cases.weights[row]
    state.settled_weight[node] = total(settled)
    state.errors[node] = _leaf_errors(counts, state.confidence)


@merged()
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
def _leaf_errors(counts: Floats, confidence: Confidence) -> float:
    return pessimistic_errors(total(counts), misclassified(counts), confidence)
