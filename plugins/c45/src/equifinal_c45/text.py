"""A tree, its rules and the path behind a prediction, as text. A large tree is shown in part."""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from equifinal import Floats

from .conditions import Wording, one_line, weight_text
from .rules import Region, as_rule
from .tree import MISSING, Tree, branch_of, most_probable

_MOST_LEAVES = 150
_MOST_RULES = 150
_MOST_INDENTS = 30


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
    labels = most_probable(tree.proportions()).tolist()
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


def leaf_text(line: Line, wording: Wording) -> str:
    """`class (weight/weight wrong)`, and how many leaves it stands for."""
    assert line.label is not None
    weight = line.counts.sum()
    wrong = weight - line.counts[line.label]
    figures = weight_text(weight) + (f"/{weight_text(wrong)}" if wrong >= 0.005 else "")
    folded = f" ... {line.leaves:,} leaves" if line.leaves > 1 else ""
    return f"{wording.classes[line.label]} ({figures}){folded}"


def description(wording: Wording, regions: Sequence[Region]) -> str:
    tree = wording.tree
    leaves = int((tree.branches == 0).sum())
    size = f"size {len(tree.branches):,}, leaves {leaves:,}, depth {tree.depth():,}"
    cut = ' "..." marks a subtree that is not shown.' * (leaves > _MOST_LEAVES)
    sections = [
        f"C4.5 tree: {size}. Each leaf gives its class (weight/weight wrong).{cut}",
        tree_text(wording, _MOST_LEAVES),
        "\n".join(["Rules:", *_rule_lines(wording, regions)]),
    ]
    if edges := list(_edge_lines(wording)):
        sections.append("\n".join(["Edges between grades (an edge is in the lower):", *edges]))
    return "\n\n".join(sections)


def tree_text(wording: Wording, most_leaves: float = math.inf) -> str:
    root, *branches = outline(wording, most_leaves)
    return "\n".join(_line_text(line, wording) for line in branches) or leaf_text(root, wording)


def _line_text(line: Line, wording: Wording) -> str:
    """Past some depth a number stands for the indent, which would grow with its square."""
    deep = f"[depth {line.depth}] " if line.depth > _MOST_INDENTS + 1 else ""
    text = "|   " * min(line.depth - 1, _MOST_INDENTS) + deep + line.text
    return text if line.label is None else f"{text}: {leaf_text(line, wording)}"


def _rule_lines(wording: Wording, regions: Sequence[Region]) -> Iterator[str]:
    """Each class gets its share of the room, however rare it is."""
    room = len(regions) if len(regions) <= _MOST_RULES else _MOST_RULES // len(wording.classes)
    for label, of_class in itertools.groupby(regions, lambda region: region.label):
        yield from (f"  {as_rule(each, wording)}" for each in itertools.islice(of_class, room or 1))
        if rest := sum(1 for _ in of_class):
            yield f"  ... and {rest:,} with less support for {wording.classes[label]}"


def _edge_lines(wording: Wording) -> Iterator[str]:
    graded = [(column.name, column.edges) for column in wording.columns]
    for name, edges in [*graded, (wording.target.name, wording.target.edges)]:
        if edges is not None:
            listed = ", ".join(f"{edge:.12g}" for edge in edges)
            yield f"  {one_line(name)}: {listed or 'none'}"


def explanation(wording: Wording, values: Floats, shares: Floats) -> str:
    """The tests that one row meets, and the class shares that they lead to."""
    label = int(most_probable(shares))
    conclusion = f"{wording.outcome} = {wording.classes[label]}, probability {shares[label]:.3g}"
    return "\n".join([*(_line_text(line, wording) for line in _path(wording, values)), conclusion])


def _path(wording: Wording, values: Floats) -> Iterator[Line]:
    tree = wording.tree
    labels, weights = most_probable(tree.proportions()), tree.counts.sum(axis=1)
    waiting = [(0, 0, "")]
    while waiting:
        node, depth, text = waiting.pop()
        if node:
            label = None if tree.branches[node] else int(labels[node])
            yield Line(depth, text, tree.counts[node], label, 1)
        if tree.branches[node] == 0:
            continue
        taken = branch_of(values[tree.column[node]], tree.threshold[node], tree.tolerance)
        for branch, child in reversed(list(enumerate(tree.children(node)))):
            if branch == taken:
                waiting.append((child, depth + 1, wording.branch(node, branch)))
            elif taken == MISSING and weights[child] > 0:
                share = f" [value unknown: {weights[child] / weights[node]:.0%} goes this way]"
                waiting.append((child, depth + 1, wording.branch(node, branch) + share))
