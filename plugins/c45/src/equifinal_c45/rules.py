"""A tree as if-then rules: exact ones, or shorter ones that lack the conditions which rows do not
bear out (Quinlan, 1993, chapter 5)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from equifinal import Bools, Floats, InputError, Ints

from .conditions import Allowed, Condition, Span, Wording, allowed_by, narrowed, weight_text
from .induction.pruning import Confidence, confidence_at, error_rate
from .options import Options
from .target import Target, class_weights
from .tree import Tree, most_probable

MOST_WORK = 5_000_000_000  # rules x rows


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


def as_rule(region: Region, wording: Wording) -> Rule:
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
    labels = most_probable(tree.proportions()).tolist()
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


@attrs.frozen(eq=False)
class LabelledRows:
    """Encoded rows. A row meets no condition on a value that it lacks."""

    values: Floats
    labels: Ints
    rows: Floats  # how many each stands for
    weights: Floats  # those times any class weights
    tolerance: float

    def meets(self, column: int, allowed: Allowed) -> Bools:
        values = self.values[column]
        if not isinstance(allowed, Span):
            return np.isin(values, list(allowed))
        above, at_most = allowed.above + self.tolerance, allowed.at_most + self.tolerance
        return (values > above) & (values <= at_most)

    def weigh(self, chosen: Ints, label: int) -> Floats:
        """Some rows' weight, the part of it that has the class, and how many they stand for."""
        weights = self.weights[chosen]
        right = weights[self.labels[chosen] == label]
        return np.array([weights.sum(), right.sum(), self.rows[chosen[weights > 0]].sum()])


def generalised(
    regions: Sequence[Region], data: LabelledRows, target: Target, options: Options
) -> list[Region]:
    """Widened regions, the surest first. They may overlap, and then the earliest decides.

    One is kept if, of the rows that earlier ones leave, it gets `min_cases` and the most right.
    """
    if len(regions) * len(data.labels) > MOST_WORK:
        raise InputError(
            f"{len(regions):,} rules can be tried on at most {MOST_WORK // len(regions):,} rows. "
            'Pass a sample of the rows, or grow a smaller tree with "min_cases" or "max_depth".'
        )
    seen = data.labels >= 0
    by_class = class_weights(options.class_weight, target, data.labels[seen], data.rows[seen])
    data = attrs.evolve(data, weights=data.rows * np.append(by_class, 1)[data.labels])
    widened = [_widened(region, data, confidence_at(options.confidence)) for region in regions]
    kept, undecided = [], np.ones(len(data.labels), bool)
    for _, region in sorted(widened, key=lambda pair: pair[0]):
        covered = undecided.copy()
        for column, allowed in region.box.items():
            covered &= data.meets(column, allowed)
        weights = np.bincount(data.labels[covered] + 1, data.weights[covered], region.label + 2)
        right = data.rows[covered & (data.labels == region.label)].sum()
        if weights[region.label + 1] >= weights.max() and right >= options.min_cases:
            kept.append(region)
            undecided &= ~covered
    return kept


def _widened(region: Region, data: LabelledRows, confidence: Confidence) -> tuple[float, Region]:
    """Drop, one by one, the condition whose loss leaves the lowest pessimistic error rate."""
    conditions = list(_one_sided(region.box))
    fails = [~data.meets(*condition) for condition in conditions]
    failures = sum(fails, np.zeros(len(data.labels), np.int32))
    while True:
        met = data.weigh(np.flatnonzero(failures == 0), region.label)
        near = np.flatnonzero(failures == 1)
        gains = (data.weigh(near[failed[near]], region.label) for failed in fails)
        rate, *rates = (_error_rate(met + more, confidence) for more in (0 * met, *gains))
        if len(rates) < 2 or min(rates) > rate:
            break
        weakest = rates.index(min(rates))
        failures -= fails.pop(weakest)
        del conditions[weakest]
    box: dict[int, Allowed] = {}
    for condition in conditions:
        box = narrowed(box, *condition)
    return rate, Region(box, region.label, *met[:2].tolist())


def _one_sided(box: dict[int, Allowed]) -> Iterator[tuple[int, Allowed]]:
    for column, allowed in box.items():
        if isinstance(allowed, Span):
            sides = Span(above=allowed.above), Span(at_most=allowed.at_most)
            yield from ((column, side) for side in sides if side != Span())
        else:
            yield column, allowed


def _error_rate(weighed: Floats, confidence: Confidence) -> float:
    support, right, rows = weighed.tolist()
    return error_rate(rows, 1 - right / support, confidence) if support else 1.0
