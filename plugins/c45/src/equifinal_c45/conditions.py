"""What a branch or a rule asks of one column, and that in words."""

import decimal
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

from equifinal_fit import level_name

from .columns import Column
from .target import Target
from .tree import Tree


class Span(NamedTuple):
    above: float = -math.inf
    at_most: float = math.inf


Allowed: TypeAlias = Span | frozenset[int]  # of a numeric column, or the codes of a nominal one's


@attrs.frozen
class Condition:
    """`above < value <= at_most` (in grades, if the column is graded), or one of `levels`."""

    column: str
    text: str
    above: float = -math.inf
    at_most: float = math.inf
    levels: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return self.text


def allowed_by(tree: Tree, node: int, branch: int) -> Allowed:
    threshold = float(tree.threshold[node])
    if math.isnan(threshold):
        return frozenset([branch])
    return Span(above=threshold) if branch else Span(at_most=threshold)


def narrowed(box: dict[int, Allowed], column: int, allowed: Allowed) -> dict[int, Allowed]:
    before = box.get(column)
    if isinstance(before, Span) and isinstance(allowed, Span):
        allowed = Span(max(before.above, allowed.above), min(before.at_most, allowed.at_most))
    return box | {column: allowed}


def _grades_left(tree: Tree, columns: Sequence[Column]) -> list[dict[int, Allowed]]:
    """The grades that can reach each node, so that a branch names none that was ruled out above."""
    boxes: list[dict[int, Allowed]] = [{}] * len(tree.branches)
    for node in np.flatnonzero(tree.branches).tolist():
        column, box = int(tree.column[node]), boxes[node]
        graded = columns[column].edges is not None
        for branch, child in enumerate(tree.children(node)):
            boxes[child] = narrowed(box, column, allowed_by(tree, node, branch)) if graded else box
    return boxes


class Wording:
    """A fitted tree's tests and classes in the user's own names."""

    def __init__(self, tree: Tree, columns: Sequence[Column], target: Target) -> None:
        self.tree, self.columns, self.target = tree, columns, target
        self.outcome = one_line(target.name) + " grade" * (target.edges is not None)
        self.classes = [one_line(level_name(each)) for each in target.classes]
        cuts = np.flatnonzero((tree.branches > 0) & ~np.isnan(tree.threshold))
        tests = zip(tree.column[cuts].tolist(), tree.threshold[cuts].tolist(), strict=True)
        self._next_values = dict(zip(tests, tree.next_value[cuts].tolist(), strict=True))
        self._grades_left = _grades_left(tree, columns)

    def name_of(self, node: int) -> str:
        return column_name(self.columns[self.tree.column[node]])

    def branch(self, node: int, branch: int) -> str:
        column, child = int(self.tree.column[node]), self.tree.first_child[node] + branch
        allowed = self._grades_left[child].get(column, allowed_by(self.tree, node, branch))
        return self.condition(column, allowed).text

    def condition(self, position: int, allowed: Allowed) -> Condition:
        column = self.columns[position]
        name = column_name(column)
        if not isinstance(allowed, Span):
            assert column.levels is not None
            levels = tuple(column.levels[code] for code in sorted(allowed))
            listed = ", ".join(map(one_line, levels))
            text = f"{name} = {listed}" if len(levels) == 1 else f"{name} in {{{listed}}}"
            return Condition(column.name, text, levels=levels)
        if column.edges is not None:
            text = _between_grades(name, allowed, len(column.edges) + 1)
        else:
            text = _between(name, *(self._bound(position, bound) for bound in allowed))
        return Condition(column.name, text, *allowed)

    def _bound(self, position: int, bound: float) -> str | None:
        return (
            None if math.isinf(bound) else short_number(bound, self._next_values[position, bound])
        )


def column_name(column: Column) -> str:
    return one_line(column.name) + " grade" * (column.edges is not None)


def _between(name: str, above: str | None, at_most: str | None) -> str:
    if at_most is None:
        return f"{name} > {above}"
    return f"{name} <= {at_most}" if above is None else f"{above} < {name} <= {at_most}"


def _between_grades(name: str, span: Span, grades: int) -> str:
    lowest, highest = int(max(span.above + 1, 1)), int(min(span.at_most, grades))
    return f"{name} = {lowest}" if lowest == highest else f"{name} = {lowest} to {highest}"


def short_number(threshold: float, next_value: float) -> str:
    """A threshold in few digits that still part the training values as the exact one does."""
    exact = decimal.Decimal(repr(threshold)).normalize(decimal.Context(17))
    if len(exact.as_tuple().digits) > 9:
        for digits in range(5, 17):
            rounded = float(decimal.Context(digits, decimal.ROUND_CEILING).plus(exact))
            if rounded < next_value:
                threshold = rounded
                break
    return repr(threshold + 0.0).removesuffix(".0")  # The sum makes 0 of -0.


def one_line(text: str) -> str:
    """A name with its line breaks and control characters escaped."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) or '""'


def weight_text(weight: float) -> str:
    return f"{weight:.2f}".rstrip("0").rstrip(".")
