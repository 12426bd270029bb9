"""C4.5 from end to end: grow, place the thresholds, collapse, prune."""

import math

import numpy as np

from equifinal import Floats, InputError, located
from equifinal_fit import input_position

from ..options import Options
from ..tree import Tree, breadth_first
from .cases import Cases, sorted_lists
from .growing import TREE_FULL, grow
from .partitions import buffers_for
from .pruning import Pruning, collapse, confidence_at, prune
from .splits import ABOVE, BELOW, GAIN, NO_TEST, SCORES, SplitRules, Workspace

MOST_CELLS = 200_000_000  # of 8 bytes each: nodes x (classes + 5), or tests x columns x 5


def induce(
    cases: Cases, names: list[str], declared_classes: int, options: Options
) -> tuple[Tree, Floats]:
    """The tree, and a row for each test that was admissible at each of its inner nodes: the node,
    the column, the weight at the node when its test was chosen, and the `SCORES`."""
    with located("first_split"):
        fixed = options.first_split is not None
        first = input_position(options.first_split, names) if fixed else NO_TEST  # type: ignore[arg-type]
    tree, size, scores = _grown(cases, _split_rules(cases, declared_classes, first, options))
    if fixed and size == 1:
        problem = f'no test of "{names[first]}" gives two branches {options.min_cases:g} rows each.'
        raise InputError(f'{problem} Choose another column, or lower "min_cases".', "first_split")
    tests = np.flatnonzero(tree.branches[:size])
    tests = tests[tree.first_child[tests].argsort()]  # in the order of their scores
    first_children, weights = tree.first_child[tests], tree.counts[tests].sum(axis=1)
    _place_thresholds(scores[: len(tests)], cases, tree.tolerance)
    chosen = scores[np.arange(len(tests)), tree.column[tests]]
    tree.threshold[tests], tree.next_value[tests] = chosen[:, BELOW], chosen[:, ABOVE]

    collapse(tree, size, fixed)
    if options.prune and tree.branches[0]:
        rows, classes = len(cases.labels), len(cases.unweighting)
        settings = confidence_at(options.confidence), options.subtree_raising, fixed
        by_node = np.zeros(size), np.zeros((size, classes)), np.zeros(size)
        state = Pruning(*settings, *by_node, np.zeros(rows, bool), np.zeros(classes))
        prune(tree, cases, np.arange(rows), state, buffers_for(cases))

    pruned, kept = breadth_first(tree, size)
    nodes = np.flatnonzero(pruned.branches)
    made = first_children.searchsorted(tree.first_child[kept[nodes]])  # Raising moves a test.
    at, column = np.nonzero(~np.isnan(scores[made, :, GAIN]))
    return pruned, np.column_stack([nodes[at], column, weights[made[at]], scores[made[at], column]])


def _split_rules(cases: Cases, classes: int, first_split: int, options: Options) -> SplitRules:
    many_levels = 0.3 * float(cases.weights.sum())
    return SplitRules(
        min_cases=float(options.min_cases),
        min_gap=float(options.min_gap),
        max_depth=min(options.max_depth or 2**62, 2**62),
        by_ratio=options.criterion == "gain-ratio",
        first_split=first_split,
        declared_classes=classes,
        many_levels=math.inf if cases.levels.min() >= many_levels else many_levels,
    )


def _grown(cases: Cases, rules: SplitRules) -> tuple[Tree, int, Floats]:
    """Room is reserved generously, since memory that is never touched costs nothing."""
    (columns, rows), classes = cases.values.shape, len(cases.unweighting)
    levels, most_nodes = max(2, int(cases.levels.max())), MOST_CELLS // (classes + 5)
    tests, most_tests = rows + 1, max(rows + 1, MOST_CELLS // (columns * len(SCORES)))
    nodes = min(rows * min(levels, 32) + levels, most_nodes)
    while levels <= most_nodes:
        links, cuts = np.zeros((3, nodes), np.int64), np.zeros((2, nodes))
        tree = Tree(*links, *cuts, np.zeros((nodes, classes)), rules.min_gap / 10)  # type: ignore[call-arg]
        scores = np.zeros((tests, columns, len(SCORES)))
        work = Workspace(rules, scores, np.zeros((levels + 1, classes)), np.zeros((5, classes)))
        working = cases._replace(weights=cases.weights.copy())
        size = grow(tree, working, sorted_lists(cases), work, buffers_for(cases))
        if size != TREE_FULL:
            return tree, size, scores
        if (nodes, tests) == (most_nodes, most_tests):
            break
        nodes, tests = min(16 * nodes, most_nodes), min(16 * tests, most_tests)
    raise InputError(
        f"the tree would have more than {most_nodes:,} nodes or {most_tests:,} tests. Leave out "
        'the columns with the most levels, raise "min_cases" or set "max_depth".'
    )


def _place_thresholds(scores: Floats, cases: Cases, tolerance: float) -> None:
    """Move each threshold to the largest training value that does not pass the cut's midpoint."""
    cuts = ~np.isnan(scores[:, :, BELOW])
    for column in np.flatnonzero(cuts.any(axis=0)):
        values, tests = np.sort(cases.values[column]), np.flatnonzero(cuts[:, column])
        below, above = scores[tests, column, BELOW:].T
        # A value on the midpoint must count as on it in any units, whichever way they round.
        half_gap = above / 2 - below / 2
        limit = below + half_gap + (tolerance or 1e-6 * half_gap)
        after = np.minimum(values.searchsorted(limit, "right"), values.searchsorted(above))
        scores[tests, column, BELOW:] = values[after[:, None] + [-1, 0]]
