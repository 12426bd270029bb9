"""Class probabilities from a tree."""

import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import kernel

from .tree import MISSING, Tree, branch_of


def probabilities(tree: Tree, values: Floats) -> Floats:
    """`(rows, classes)`, for encoded `values` of shape `(columns, rows)`."""
    mixed = np.zeros((values.shape[1], tree.counts.shape[1]))
    weights = tree.counts.sum(axis=1)
    nodes, shares = np.empty(len(weights), np.int64), np.empty(len(weights))
    _mix_leaves(tree, weights, tree.proportions(), values, nodes, shares, mixed)
    return mixed


@kernel()
def _mix_leaves(
    tree: Tree,
    weights: Floats,
    proportions: Floats,
    values: Floats,
    nodes: Ints,
    shares: Floats,
    mixed: Floats,
) -> None:
    """Where its value is missing, a row takes every branch, in the training rows' proportions.

    `nodes` and `shares` are the stack of the parts of a row that are still on their way.
    """
    for row in range(len(mixed)):
        nodes[0], shares[0], waiting = 0, 1.0, 1
        while waiting:
            waiting -= 1
            node, share = nodes[waiting], shares[waiting]
            while tree.branches[node]:
                value = values[tree.column[node], row]
                branch = branch_of(value, tree.threshold[node], tree.tolerance)
                if branch == MISSING:
                    break
                node = tree.first_child[node] + branch
            if tree.branches[node] == 0:
                for label in range(mixed.shape[1]):
                    mixed[row, label] += share * proportions[node, label]
            for branch in range(tree.branches[node]):
                child = tree.first_child[node] + branch
                nodes[waiting], shares[waiting] = child, share * weights[child] / weights[node]
                waiting += 1
