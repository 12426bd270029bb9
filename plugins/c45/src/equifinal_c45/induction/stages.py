"""C4.5 from end to end: grow, place the thresholds, collapse, prune."""

import math

import numpy as np

from equifinal import InputError

from ..options import Options
from ..tree import Tree, breadth_first, empty_tree
from .cases import Cases, sorted_lists
from .growing import TREE_FULL, grow
from .partitions import buffers_for
from .pruning import collapse, prune, start_pruning
from .splits import SplitRules, Workspace

MOST_CELLS = 200_000_000  # nodes x (classes + 5), of 8 bytes each


def induce(cases: Cases, classes: int, declared_classes: int, options: Options) -> Tree:
    tree, size = _grown(cases, classes, _split_rules(cases, declared_classes, options))
    collapse(tree, np.empty(size))
    _place_thresholds(tree, size, cases)
    if options.prune and tree.branches[0]:
        rows = np.arange(len(cases.labels))
        state = start_pruning(options.confidence, options.subtree_raising, size, classes, len(rows))
        prune(tree, cases, rows, state, buffers_for(cases))
    return breadth_first(tree)


def _split_rules(cases: Cases, declared_classes: int, options: Options) -> SplitRules:
    many_levels = 0.3 * float(cases.weights.sum())
    return SplitRules(
        min_cases=options.min_cases,
        min_gap=options.min_gap,
        max_depth=min(options.max_depth or 2**62, 2**62),
        by_ratio=options.criterion == "gain-ratio",
        declared_classes=declared_classes,
        many_levels=math.inf if cases.levels.min() >= many_levels else many_levels,
    )


def _grown(cases: Cases, classes: int, rules: SplitRules) -> tuple[Tree, int]:
    """Room is reserved generously, since memory that is never touched costs nothing."""
    levels, most_nodes = max(2, int(cases.levels.max())), MOST_CELLS // (classes + 5)
    nodes = min(len(cases.labels) * min(levels, 32) + levels, most_nodes)
    if levels > most_nodes:
        raise _too_large(most_nodes)
    scores, table = np.zeros((len(cases.levels), 4)), np.zeros((levels + 1, classes))
    work = Workspace(scores, table, np.zeros((5, classes)))
    while True:
        tree = empty_tree(nodes, classes, rules.min_gap / 10)
        working = cases._replace(weights=cases.weights.copy())
        size = grow(tree, working, sorted_lists(cases), rules, work, buffers_for(cases))
        if size != TREE_FULL:
            return tree, size
        if nodes == most_nodes:
            raise _too_large(most_nodes)
        nodes = min(16 * nodes, most_nodes)


def _too_large(most_nodes: int) -> InputError:
    return InputError(
        f"the tree would have more than {most_nodes:,} nodes. Leave out the columns with the most "
        'levels, raise "min_cases" or set "max_depth".'
    )


def _place_thresholds(tree: Tree, size: int, cases: Cases) -> None:
    """Move each threshold to the largest training value that does not pass the cut's midpoint."""
    cuts = np.flatnonzero((tree.branches[:size] > 0) & ~np.isnan(tree.threshold[:size]))
    for column in np.unique(tree.column[cuts]):
        nodes = cuts[tree.column[cuts] == column]
        values = np.sort(cases.values[column])
        below, above = tree.threshold[nodes], tree.next_value[nodes]
        # A value on the midpoint must count as on it in any units, whichever way they round.
        half_gap = above / 2 - below / 2
        limit = below + half_gap + (tree.tolerance or 1e-6 * half_gap)
        after = np.minimum(values.searchsorted(limit, "right"), values.searchsorted(above))
        tree.threshold[nodes], tree.next_value[nodes] = values[after - 1], values[after]
