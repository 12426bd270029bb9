"""Which parts of a tree to show, when there is no room for all."""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

from equifinal import Floats

from .conditions import Wording, weight_text
from .tree import Tree, likeliest


class Line(NamedTuple):
    """A branch, or all the branches of a test that there was no room for."""

    depth: int  # 0 at the root
    text: str
    counts: Floats
    label: int | None  # None if the lines that follow go into it
    leaves: int


def outline(
    wording: Wording, most_ends: float = math.inf, most_depth: float = math.inf
) -> Iterator[Line]:
    """The tree from the root, depth first, with at most `most_ends` lines that give a class."""
    tree = wording.tree
    shown, leaves = _shown_children(tree, most_ends, most_depth), tree.leaves_below()
    labels = likeliest(tree.proportions()).tolist()
    waiting: list[tuple[int, str, list[int]]] = [(0, "", [0])]
    while waiting:
        depth, text, nodes = waiting.pop()
        if len(nodes) > 1:
            counts = tree.counts[nodes].sum(axis=0)
            yield Line(depth, text, counts, int(counts.argmax()), sum(leaves[n] for n in nodes))
            continue
        (node,) = nodes
        label = None if node in shown else labels[node]
        yield Line(depth, text, tree.counts[node], label, leaves[node])
        if node in shown:
            if hidden := sorted(set(tree.children(node)).difference(shown[node])):
                name = wording.name_of(node)
                waiting.append((depth + 1, f"{name} = any of {len(hidden):,} others", hidden))
            for child in reversed(shown[node]):
                branch = child - int(tree.first_child[node])
                waiting.append((depth + 1, wording.branch(node, branch), [child]))


def _shown_children(tree: Tree, most_ends: float, most_depth: float) -> dict[int, list[int]]:
    """Open first the tests that would get most weight wrong as leaves, so rare classes show."""
    weights = tree.counts.sum(axis=1)
    errors = weights - tree.counts.max(axis=1)
    widest = most_ends if (tree.branches == 0).sum() <= most_ends else most_ends // 3
    shown, ends, queue = {}, 1, [(0.0, 0, 0)]
    while queue:
        _, node, depth = heapq.heappop(queue)
        children = list(tree.children(node))
        more_ends = min(len(children), widest) - 1
        if not children or depth >= most_depth or ends + more_ends > most_ends:
            continue
        if len(children) > widest:
            children = sorted(heapq.nlargest(int(more_ends), children, key=weights.__getitem__))
        shown[node], ends = children, ends + int(more_ends)
        for child in children:
            heapq.heappush(queue, (-errors[child], child, depth + 1))
    return shown


def verdict(line: Line, wording: Wording) -> str:
    """`class (weight/weight wrong)`, and how many leaves it stands for."""
    assert line.label is not None
    weight = line.counts.sum()
    wrong = weight - line.counts[line.label]
    figures = weight_text(weight) + (f"/{weight_text(wrong)}" if wrong >= 0.005 else "")
    folded = f" ... {line.leaves:,} leaves" if line.leaves > 1 else ""
    return f"{wording.classes[line.label]} ({figures}){folded}"
