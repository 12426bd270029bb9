"""A decision tree as flat arrays, so that no depth needs recursion, and its predictions."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from equifinal import Floats, Ints
from equifinal_kernels import empty, kernel, part

MISSING = -1
EPSILON = 1e-6  # weights and gains closer than this are equal, so that rounding settles no tie


class Tree(NamedTuple):
    """One entry a node. The root is node 0, and a node's children lie together, after it."""

    branches: Ints  # 0 at a leaf
    first_child: Ints
    column: Ints
    threshold: Floats  # NaN for a nominal test
    next_value: Floats  # the smallest training value above the threshold
    counts: Floats  # (nodes, classes): the training weight that reaches the node
    tolerance: float  # how far above a threshold a value still counts as equal to it

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.branches[node])

    def parents(self) -> Ints:
        """Each node's parent in a breadth-first tree. The root is its own."""
        return np.append(0, np.repeat(np.arange(len(self.branches)), self.branches))

    def depth(self) -> int:
        parents, node, depth = self.parents(), len(self.branches) - 1, 0
        while node:
            node, depth = parents[node], depth + 1
        return depth

    def leaves_below(self) -> list[int]:
        leaves, parents = (self.branches == 0).astype(int).tolist(), self.parents().tolist()
        for node in range(len(leaves) - 1, 0, -1):
            leaves[parents[node]] += leaves[node]
        return leaves

    def proportions(self) -> Floats:
        """The class shares at each node. An empty leaf has its parent's."""
        reached = self.counts.any(axis=1, keepdims=True)
        counts = np.where(reached, self.counts, self.counts[self.parents()])
        return counts / counts.sum(axis=1, keepdims=True)

    def importances(self, columns: int) -> Floats:
        """Each column's share of the information that the tests gain."""
        entropy = self.counts.sum(axis=1) * entr(self.proportions()).sum(axis=1)
        left = np.bincount(self.parents()[1:], entropy[1:], len(entropy))
        tests = self.branches > 0
        gains = np.bincount(self.column[tests], (entropy - left)[tests].clip(0), columns)
        return gains / (gains.sum() or 1.0)

    def to_dict(self) -> dict[str, Any]:
        tests, cuts = self.branches > 0, (self.branches > 0) & ~np.isnan(self.threshold)
        return {
            "column": np.where(tests, self.column, -1).tolist(),
            "threshold": self.threshold[cuts].tolist(),
            "next_value": self.next_value[cuts].tolist(),
            "counts": self.counts.tolist(),
            "tolerance": self.tolerance,
        }


def restored_tree(saved: dict[str, Any], levels: Ints, classes: int) -> Tree:
    """The inverse of `Tree.to_dict`. The kernels check no index, so this checks them all."""
    column = np.array(saved["column"], np.int64)
    counts = np.array(saved["counts"], np.float64)
    if column.ndim != 1 or counts.shape != (len(column), classes) or column.max() >= len(levels):
        raise ValueError("its nodes do not match its columns and classes")
    tests = column >= 0
    column = column.clip(0)
    cuts = tests & (levels[column] == 0)
    branches = np.where(cuts, 2, tests * levels[column])
    first_child = _first_children(branches)
    if branches.sum() != len(column) - 1 or np.any(first_child <= np.arange(len(column))):
        raise ValueError("its nodes do not form a tree")
    threshold, next_value = np.full((2, len(column)), np.nan)
    threshold[cuts], next_value[cuts] = saved["threshold"], saved["next_value"]
    weights = counts.sum(axis=1)
    finite = np.isfinite(weights).all() and np.isfinite([threshold[cuts], next_value[cuts]]).all()
    if not (finite and counts.min() >= 0 and weights[0] > 0 and weights[tests].all()):
        raise ValueError("it has impossible weights or thresholds")
    tolerance = float(saved["tolerance"])
    return Tree(branches, first_child, column, threshold, next_value, counts, tolerance)


def breadth_first(tree: Tree, size: int) -> tuple[Tree, Ints]:
    """Only the nodes that can be reached from the root, level by level, and their old numbers."""
    order, first, counts = [0], tree.first_child[:size].tolist(), tree.branches[:size].tolist()
    for node in order:
        order += range(first[node], first[node] + counts[node])
    kept = np.array(order)
    branches = tree.branches[kept]
    others = tree.column[kept], tree.threshold[kept], tree.next_value[kept], tree.counts[kept]
    return Tree(branches, _first_children(branches), *others, tree.tolerance), kept


def _first_children(branches: Ints) -> Ints:
    return 1 + np.cumsum(branches) - branches


def most_probable(proportions: Floats) -> Ints:
    """The class of the largest share in each row; of equals, the earliest."""
    return np.argmax(proportions >= proportions.max(axis=-1, keepdims=True) - EPSILON, axis=-1)


@part(forceinline=True)
def branch_of(value: float, threshold: float, tolerance: float) -> int:
    """The branch that a value takes at a test."""
    if math.isnan(value):
        return MISSING
    if math.isnan(threshold):
        return np.intp(value)  # type: ignore[return-value]
    return 1 if value > threshold + tolerance else 0


def probabilities(values: Floats, tree: Tree) -> Floats:
    """`(rows, classes)`, for encoded `values` of shape `(columns, rows)`."""
    found = np.zeros((values.shape[1], tree.counts.shape[1]))
    weights = tree.counts.sum(axis=1)
    _sum_leaves(tree, weights, tree.proportions(), values, found)
    return found


@kernel(views=True)
def _sum_leaves(tree: Tree, weights: Floats, by_class: Floats, values: Floats, out: Floats) -> None:
    """Where its value is missing, a row takes every branch, in the training rows' proportions."""
    # The stack of the parts of a row that are still on their way.
    nodes, shares = empty(len(weights), np.int64), empty(len(weights), np.float64)
    for row in range(len(out)):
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
                for label in range(len(out[row])):
                    out[row, label] += share * by_class[node, label]
            for branch in range(tree.branches[node]):
                child = tree.first_child[node] + branch
                nodes[waiting], shares[waiting] = child, share * weights[child] / weights[node]
                waiting += 1
