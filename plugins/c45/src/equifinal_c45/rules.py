"""A tree as if-then rules that say exactly what it says, in fewer words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs

from .conditions import Allowed, Condition, Span, Wording, allowed_by, narrowed, weight_text
from .tree import Tree, likeliest


@attrs.frozen
class Rule:
    """If all the `conditions` hold, the class is `label`.

    `support` is the weight of the rows that meet the conditions, and `confidence` the share of
    that weight which has the class.
    """

    conditions: tuple[Condition, ...]
    label: Any
    support: float
    confidence: float
    text: str

    def __str__(self) -> str:
        figures = f"support {weight_text(self.support)}, confidence {self.confidence:.0%}"
        return f"{self.text}  ({figures})"


class Region(NamedTuple):
    """A box in the space of the inputs, its class, and the weights in it."""

    box: dict[int, Allowed]  # by column
    label: int
    support: float
    right: float


def worded(region: Region, wording: Wording) -> Rule:
    conditions = tuple(wording.condition(*item) for item in region.box.items())
    premise = "if " + " and ".join(map(str, conditions)) + " then" if conditions else "always"
    text = f"{premise} {wording.outcome} = {wording.classes[region.label]}"
    label = wording.target.classes[region.label : region.label + 1].tolist()[0]
    return Rule(conditions, label, region.support, region.right / region.support, text)


def tree_regions(tree: Tree, levels: Sequence[int]) -> list[Region]:
    """The leaves, with neighbours of one class joined: by class, and the best supported first.

    Regions that no training row reached are left out.
    """
    regions = list(_leaves(tree))
    while len(joined := _join_neighbours(regions, levels)) < len(regions):
        regions = joined
    supported = (region for region in regions if region.support > 0)
    return sorted(supported, key=lambda region: (region.label, -region.support))


def _leaves(tree: Tree) -> Iterator[Region]:
    labels = likeliest(tree.proportions()).tolist()
    waiting: list[tuple[int, dict[int, Allowed]]] = [(0, {})]
    while waiting:
        node, box = waiting.pop()
        if tree.branches[node] == 0:
            counts = tree.counts[node]
            yield Region(box, labels[node], float(counts.sum()), float(counts[labels[node]]))
        column = int(tree.column[node])
        for branch, child in reversed(list(enumerate(tree.children(node)))):
            waiting.append((child, narrowed(box, column, allowed_by(tree, node, branch))))


def _join_neighbours(regions: Iterable[Region], levels: Sequence[int]) -> list[Region]:
    """Two regions can be joined if they test the same columns, and differ in one alone."""
    families: dict[Any, list[Region]] = defaultdict(list)
    for region in regions:
        families[region.label, frozenset(region.box)].append(region)
    joined = []
    for family in families.values():
        for column in reversed(family[0].box):
            if len(family) > 1:
                family = _join_along(column, family, levels[column])
        joined += family
    return joined


def _join_along(column: int, family: Iterable[Region], levels: int) -> list[Region]:
    lines: dict[Any, list[Region]] = defaultdict(list)
    for region in family:
        lines[frozenset(region.box.items()) - {(column, region.box[column])}].append(region)
    runs = (
        run for line in lines.values() for run in ([line] if levels else _touching(line, column))
    )
    return [_union(run, column, levels) for run in runs]


def _touching(line: list[Region], column: int) -> list[list[Region]]:
    """The runs of regions whose spans meet end to end."""
    runs: list[list[Region]] = []
    reached = None
    for region in sorted(line, key=lambda region: region.box[column]):
        above, at_most = region.box[column]
        if above != reached:
            runs.append([])
        runs[-1].append(region)
        reached = at_most
    return runs


def _union(run: list[Region], column: int, levels: int) -> Region:
    first, last = run[0].box[column], run[-1].box[column]
    allowed: Allowed
    if isinstance(first, Span) and isinstance(last, Span):
        allowed = Span(first.above, last.at_most)
    else:
        allowed = frozenset(int(code) for region in run for code in region.box[column])
    box = run[0].box | {column: allowed}
    if allowed == Span() or (levels and len(allowed) == levels):
        del box[column]
    support, right = sum(each.support for each in run), sum(each.right for each in run)
    return Region(box, run[0].label, support, right)
