"""Error-based pruning, with subtree raising (Quinlan, 1993, chapter 4).

To judge raising, all of a node's rows must go through its heaviest child's subtree. Most are there
already. A row is *settled* until a test finds its value missing, and a settled row of that child
would reach the same leaf with the same weight. So only the others are sent, on top of the settled
rows' counts, and a deep tree takes no longer to prune than to grow.
"""

from typing import NamedTuple

import numpy as np

from equifinal import Bools, Floats, Ints
from equifinal_kernels import kernel, merged, part

from ..tree import SLACK, Tree
from .cases import ZERO, Cases, misclassified, tally, total
from .forks import Fork, Sorter, enter, fork_at, leave
from .pessimism import Caution, pessimistic_errors

MARGIN = 0.1 + SLACK  # the smaller tree wins unless it is expected to make this many more errors


class Ledger(NamedTuple):
    """What is known of the subtrees that have been pruned so far."""

    errors: Floats  # by node: the pessimistic errors of its leaves
    settled_counts: Floats  # (nodes, classes)
    settled_weight: Floats  # by node
    shared: Bools  # by row: no longer settled
    leaf: Floats  # room for one leaf's counts


def ledger_for(nodes: int, classes: int, rows: int) -> Ledger:
    errors, weight = np.zeros((2, nodes))
    return Ledger(
        errors, np.zeros((nodes, classes)), weight, np.zeros(rows, bool), np.zeros(classes)
    )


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
def prune(
    tree: Tree,
    cases: Cases,
    rows: Ints,
    caution: Caution,
    raising: bool,
    ledger: Ledger,
    sorter: Sorter,
) -> None:
    """Prune in place, children first, a tree whose root is a test."""
    no_residents = ledger.leaf[:0]
    steps = [(fork_at(tree, ZERO, rows, cases, sorter, no_residents), 0)]
    while len(steps):
        fork, branch = steps.pop()
        if branch == 0:
            for row in fork.gaps:
                ledger.shared[row] = True
        else:
            leave(fork, branch - 1, tree, cases)

        if branch < len(fork.shares):
            steps.append((fork, branch + 1))
            node, rows = tree.first_child[fork.node] + branch, enter(fork, branch, cases)
            if tree.branches[node] == 0:
                _count_leaf(tree, node, rows, cases, caution, ledger)
                continue
        else:
            node, rows, as_raised = fork.node, fork.rows, np.inf
            _count_test(tree, node, ledger)
            heaviest = _heaviest_branch(tree, node)
            child = tree.first_child[node] + heaviest
            if raising and tree.branches[child]:
                sent = _rows_to_send(fork, heaviest, ledger.shared)
                as_raised = _errors_with(tree, child, sent, cases, caution, ledger, sorter)
            if not _review(tree, node, child, as_raised, caution, ledger):
                continue
        steps.append((fork_at(tree, node, rows, cases, sorter, no_residents), 0))


@merged()
def _review(
    tree: Tree, node: int, child: int, as_raised: float, caution: Caution, ledger: Ledger
) -> bool:
    """Keep a test, make it a leaf, or raise its heaviest `child`. True: raised, so prune again."""
    as_it_is, as_leaf = ledger.errors[node], _leaf_errors(tree.counts[node], caution)
    if as_leaf <= min(as_it_is, as_raised) + MARGIN:
        tree.branches[node], ledger.errors[node] = 0, as_leaf
    elif as_raised <= as_it_is + MARGIN:
        tree.branches[node], tree.first_child[node] = tree.branches[child], tree.first_child[child]
        tree.column[node] = tree.column[child]
        tree.threshold[node], tree.next_value[node] = tree.threshold[child], tree.next_value[child]
        return True
    return False


@merged()
def _errors_with(
    tree: Tree,
    root: int,
    rows: Ints,
    cases: Cases,
    caution: Caution,
    ledger: Ledger,
    sorter: Sorter,
) -> float:
    """A subtree's pessimistic errors, were `rows` to join its settled rows."""
    errors = 0.0
    steps = [(fork_at(tree, root, rows, cases, sorter, _residents(tree, root, ledger)), 0)]
    while len(steps):
        fork, branch = steps.pop()
        if branch:
            leave(fork, branch - 1, tree, cases)
        if branch == len(fork.shares):
            continue
        steps.append((fork, branch + 1))
        node, rows = tree.first_child[fork.node] + branch, enter(fork, branch, cases)
        if len(rows) == 0:
            errors += ledger.errors[node]
        elif tree.branches[node]:
            residents = _residents(tree, node, ledger)
            steps.append((fork_at(tree, node, rows, cases, sorter, residents), 0))
        else:
            for label in range(len(ledger.leaf)):
                ledger.leaf[label] = ledger.settled_counts[node, label]
            tally(cases, rows, ledger.leaf)
            errors += _leaf_errors(ledger.leaf, caution)
    return errors


@part()
def _rows_to_send(fork: Fork, heaviest: int, shared: Bools) -> Ints:
    """All but the settled rows of the heaviest branch. By now the gaps lie last."""
    start, stop = fork.bounds[heaviest] - len(fork.gaps), fork.bounds[heaviest + 1] - len(fork.gaps)
    rows, size = np.empty(len(fork.rows), np.int64), 0
    for index in range(len(rows)):
        rows[size] = fork.rows[index]
        size += shared[fork.rows[index]] | (index < start) | (index >= stop)
    return rows[:size]


@merged()
def _residents(tree: Tree, node: int, ledger: Ledger) -> Floats:
    first = tree.first_child[node]
    return ledger.settled_weight[first : first + tree.branches[node]]


@merged()
def _count_leaf(
    tree: Tree, node: int, rows: Ints, cases: Cases, caution: Caution, ledger: Ledger
) -> None:
    counts, settled = tree.counts[node], ledger.settled_counts[node]
    for label in range(len(counts)):
        counts[label] = settled[label] = 0.0
    for row in rows:
        counts[cases.labels[row]] += cases.weights[row]
        settled[cases.labels[row]] += 0.0 if ledger.shared[row] else cases.weights[row]
    ledger.settled_weight[node], ledger.errors[node] = total(settled), _leaf_errors(counts, caution)


@merged()
def _count_test(tree: Tree, node: int, ledger: Ledger) -> None:
    """A test's figures are the sums of its children's."""
    counts, settled = tree.counts[node], ledger.settled_counts[node]
    ledger.errors[node] = 0.0
    for label in range(len(counts)):
        counts[label] = settled[label] = 0.0
    for child in range(tree.first_child[node], tree.first_child[node] + tree.branches[node]):
        ledger.errors[node] += ledger.errors[child]
        for label in range(len(counts)):
            counts[label] += tree.counts[child, label]
            settled[label] += ledger.settled_counts[child, label]
    ledger.settled_weight[node] = total(settled)


@part()
def _heaviest_branch(tree: Tree, node: int) -> int:
    """Of equals, the last."""
    heaviest, most = 0, 0.0
    for branch in range(tree.branches[node]):
        weight = total(tree.counts[tree.first_child[node] + branch])
        if weight >= most - SLACK:
            heaviest, most = branch, weight
    return heaviest


@part()
def _leaf_errors(counts: Floats, caution: Caution) -> float:
    return pessimistic_errors(total(counts), misclassified(counts), caution)
