"""The kernels skip cuts and reuse counts. C4.5 written with no shortcut must give their tree."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy
from scipy.stats import norm

from equifinal_c45 import C45Classifier

SLACK = 1e-6


@dataclass
class Node:
    counts: np.ndarray
    column: int = -1
    threshold: float | None = None
    children: list = field(default_factory=list)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


def bits(counts):
    total = counts.sum(axis=-1)
    return (xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)) / math.log(2)


def wrong(node):
    return node.counts.sum() - node.counts.max()


class Definition:
    """A node's rows are a weight for every training row, most of them zero."""

    def __init__(self, X, y, model):
        nominal = [isinstance(dtype, pd.CategoricalDtype) for dtype in X.dtypes]
        pairs = list(zip((X[name] for name in X), nominal, strict=True))
        self.levels = [len(x.cat.categories) if is_nominal else 0 for x, is_nominal in pairs]
        self.x = [np.array(x.cat.codes.where(x.notna()) if n else x, float) for x, n in pairs]
        self.classes, self.model = np.eye(y.max() + 1)[y], model
        self.z = norm.isf(model.confidence)

    def tree(self, weights):
        self.rows = weights.sum()
        root = self.grow(weights)
        self.collapse(root)
        return self.prune(root, weights) if self.model.prune else root

    def masks(self, column, threshold):
        x = self.x[column]
        if threshold is None:
            return [x == level for level in range(self.levels[column])]
        return [x <= threshold, x > threshold]

    def divide(self, node, weights):
        known = [weights * mask for mask in self.masks(node.column, node.threshold)]
        gaps = weights * np.isnan(self.x[node.column])
        return [part + gaps * part.sum() / np.sum(known) for part in known]

    def best_cut(self, column, weights):
        x, m = self.x[column], self.model.min_cases
        known = weights * ~np.isnan(x)
        values = np.unique(x[known > 0])
        least = 0.1 * known.sum() / self.classes.shape[1]
        least = (m if least <= m else min(least, 25)) - SLACK
        below = x <= values[:-1, None]
        left, right = (known * below) @ self.classes, (known * ~below) @ self.classes
        cuts = np.flatnonzero((left.sum(axis=1) >= least) & (right.sum(axis=1) >= least))
        gains = (bits(known @ self.classes) - bits(left) - bits(right)) / weights.sum()
        best, chosen = 0, None
        for cut in cuts:
            if gains[cut] > best + SLACK:
                best, chosen = gains[cut], cut
        if chosen is None or (gain := best - math.log2(len(cuts)) / weights.sum()) <= SLACK:
            return None
        return gain, x[x <= values[chosen : chosen + 2].mean() + 1e-12].max()

    def tests(self, weights):
        for column, levels in enumerate(self.levels):
            if levels:
                table = (weights * self.masks(column, None)) @ self.classes
                if (table.sum(axis=1) >= self.model.min_cases - SLACK).sum() >= 2:
                    gain = (bits(table.sum(axis=0)) - bits(table).sum()) / weights.sum()
                    yield column, gain, None
            elif cut := self.best_cut(column, weights):
                yield column, *cut

    def grow(self, weights):
        node = Node(weights @ self.classes)
        if weights.sum() < 2 * self.model.min_cases - SLACK or wrong(node) < SLACK:
            return node
        tests, best = list(self.tests(weights)), 0
        gains = [gain for column, gain, _ in tests if self.levels[column] < 0.3 * self.rows]
        for column, merit, threshold in tests:
            if self.model.criterion == "gain-ratio":
                if not gains or merit < np.mean(gains) - 1e-3:
                    continue
                groups = [*self.masks(column, threshold), np.isnan(self.x[column])]
                merit /= bits(groups @ weights) / weights.sum()
            if merit > best + SLACK:
                best, node.column, node.threshold = merit, column, threshold
        if best:
            node.children = [self.grow(part) for part in self.divide(node, weights)]
        return node

    def collapse(self, node):
        if sum(map(wrong, node.leaves())) >= wrong(node) - 1e-3:
            node.children = []
        for child in node.children:
            self.collapse(child)

    def limit(self, n, e):
        if n == 0:
            return 0
        if e < 1:
            return (1 - e) * n * (1 - self.model.confidence ** (1 / n)) + e * self.limit(n, 1)
        g, z = e + 0.5, self.z
        if g >= n:
            return max(n, e)
        return n * (g + z**2 / 2 + z * math.sqrt(g * (1 - g / n) + z**2 / 4)) / (n + z**2)

    def errors(self, node):
        return sum(self.limit(leaf.counts.sum(), wrong(leaf)) for leaf in node.leaves())

    def refilled(self, node, weights, fill):
        parts = self.divide(node, weights) if node.children else []
        children = [fill(*pair) for pair in zip(node.children, parts, strict=True)]
        return Node(weights @ self.classes, node.column, node.threshold, children)

    def recount(self, node, weights):
        return self.refilled(node, weights, self.recount)

    def prune(self, node, weights):
        node = self.refilled(node, weights, self.prune)
        if not node.children:
            return node
        heaviest = max(reversed(node.children), key=lambda child: round(child.counts.sum(), 7))
        leaf, kept, raised = self.errors(Node(node.counts)), self.errors(node), math.inf
        if self.model.subtree_raising:
            raised = self.errors(self.recount(heaviest, weights))
        if leaf <= min(kept, raised) + 0.1:
            return Node(node.counts)
        return self.prune(heaviest, weights) if raised <= kept + 0.1 else node


def assert_same_tree(X, y, weights, **options):
    model = C45Classifier(**options).fit(X, y, weights)
    nodes = [Definition(X, y, model).tree(weights)]
    for node in nodes:
        nodes += node.children
    saved, tests = model.to_dict()["tree"], [node for node in nodes if node.children]
    assert saved["column"] == [node.column if node.children else -1 for node in nodes]
    assert saved["threshold"] == [node.threshold for node in tests if node.threshold is not None]
    np.testing.assert_allclose(saved["counts"], [node.counts for node in nodes], atol=1e-9)
    return model


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("gaps", [0, 0.02, 0.25])
@pytest.mark.parametrize("weighted", [False, True])
def test_mixed_tables(mixed_table, seed, gaps, weighted):
    X, y = mixed_table(seed, gaps=gaps, classes=2 + seed)
    weights = np.random.default_rng(seed).uniform(0.3, 3, len(y)) if weighted else np.ones(len(y))
    assert assert_same_tree(X, y, weights).tree_size_ > 3


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "gain"},
        {"prune": False},
        {"subtree_raising": False},
        {"confidence": 0.05},
        {"min_cases": 1},
        {"min_cases": 8},
    ],
    ids=str,
)
def test_each_option_changes_the_tree_as_defined(mixed_table, options):
    X, y = mixed_table(7, rows=500, gaps=0.05)
    model = assert_same_tree(X, y, np.ones(len(y)), **options)
    assert model.tree_text() != C45Classifier().fit(X, y).tree_text()


def test_a_column_with_more_levels_than_a_node_has_rows(mixed_table):
    X, y = mixed_table(3, rows=200, gaps=0.1)
    X["site"] = pd.Categorical((np.arange(200) % 23 * 3 + y) % 70, range(70))
    X["site"] = X.site.where(X.u.notna())
    assert "site" in assert_same_tree(X, y, np.ones(200), prune=False).tree_text()
