"""A tree, its rules and the path behind a prediction, as text."""

import itertools
import math
from collections.abc import Iterator, Sequence

from equifinal import Floats

from .conditions import Wording, one_line
from .outline import Line, outline, verdict
from .rules import Region, worded
from .tree import MISSING, branch_of, likeliest

_MOST_LEAVES = 150
_MOST_RULES = 150
_MOST_INDENTS = 30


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
    return "\n".join(_line_text(line, wording) for line in branches) or verdict(root, wording)


def _line_text(line: Line, wording: Wording) -> str:
    """Past some depth a number stands for the indent, which would grow with its square."""
    deep = f"[depth {line.depth}] " if line.depth > _MOST_INDENTS + 1 else ""
    text = "|   " * min(line.depth - 1, _MOST_INDENTS) + deep + line.text
    return text if line.label is None else f"{text}: {verdict(line, wording)}"


def _rule_lines(wording: Wording, regions: Sequence[Region]) -> Iterator[str]:
    """Each class gets its share of the room, however rare it is."""
    room = len(regions) if len(regions) <= _MOST_RULES else _MOST_RULES // len(wording.classes)
    for label, of_class in itertools.groupby(regions, lambda region: region.label):
        yield from (f"  {worded(each, wording)}" for each in itertools.islice(of_class, room or 1))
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
    label = int(likeliest(shares))
    conclusion = f"{wording.outcome} = {wording.classes[label]}, probability {shares[label]:.3g}"
    return "\n".join([*(_line_text(line, wording) for line in _path(wording, values)), conclusion])


def _path(wording: Wording, values: Floats) -> Iterator[Line]:
    tree = wording.tree
    labels, weights = likeliest(tree.proportions()), tree.counts.sum(axis=1)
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
