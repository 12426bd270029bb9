"""The curves that rows form along one input."""

import math
from functools import cached_property

import attrs
import numpy as np

from equifinal import Floats, Ints
from equifinal_kernels import kernel

from .data import Data
from .kernels.interpreter import ANY_ORDER


@attrs.frozen(eq=False, slots=False)
class Curves:
    """Rows sorted into curves along one input, on each of which the other inputs are fixed.

    The curve with the most signal comes first, and the others by their distance from it.
    `levels` is the number of distinct points on a well-filled curve.
    """

    data: Data
    along: int
    edges: Ints
    positions: Floats
    levels: int

    def __len__(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def labels(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.edges))

    @cached_property
    def neighbours(self) -> Ints:
        """For each curve the nearest earlier one, from which its fit starts."""
        nearest = np.empty(len(self), np.int64)
        find_neighbours(np.ascontiguousarray(self.positions), nearest)
        return nearest

    @cached_property
    def information(self) -> Floats:
        """Of each curve about its form: most if it is far from flat and from straight."""
        weights = self.data.w**2

        def centred(values: Floats) -> Floats:
            return values - (self.totals(weights * values) / self.totals(weights))[self.labels]

        x, y = centred(self.data.x[self.along]), centred(self.data.y)
        varying = self.totals(weights * y * y)
        straight = self.totals(weights * x * y) ** 2 / self.totals(weights * x * x)
        return np.nan_to_num(np.sqrt(varying * (varying - 0.999 * straight)))

    @property
    def settings(self) -> Floats:
        """The inputs at each curve's first row."""
        return np.ascontiguousarray(self.data.x[:, self.edges[:-1]])

    @property
    def reach(self) -> float:
        """The most radians that a sinusoid can turn through without aliasing."""
        return math.pi * max(self.levels - 1, 1)

    def totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.edges[:-1])

    def take(self, chosen: Ints) -> "Curves":
        lengths = np.diff(self.edges)[chosen]
        edges = np.concatenate([[0], np.cumsum(lengths)])
        rows = np.arange(edges[-1]) + np.repeat(self.edges[chosen] - edges[:-1], lengths)
        return Curves(self.data.take(rows), self.along, edges, self.positions[chosen], self.levels)

    def informative(self, count: int, points: int) -> "Curves":
        """`count` informative curves that lie far apart, each cut down to at most `points` rows."""
        weight = (np.argsort(np.argsort(self.information)) + 1.0) ** 3 * np.diff(self.edges)
        chosen, distance = [0], np.full(len(self), np.inf)
        while len(chosen) < min(count, len(self)):
            gaps = np.linalg.norm(self.positions - self.positions[chosen[-1]], axis=1)
            distance = np.minimum(distance, gaps)
            chosen.append(int(np.argmax(distance * weight)))
        spans = [(self.edges[curve], self.edges[curve + 1]) for curve in sorted(chosen)]
        rows = [np.linspace(a, b - 1, min(points, b - a)).round().astype(int) for a, b in spans]
        edges = np.cumsum([0, *map(len, rows)])
        data, positions = self.data.take(np.concatenate(rows)), self.positions[sorted(chosen)]
        return Curves(data, self.along, edges, positions, min(self.levels, points))


def curves_along(data: Data, along: int) -> Curves | None:
    """None unless most rows lie on curves of two points or more."""
    grouping = data.design.grouping(along)
    if grouping is None:
        return None
    rows, edges, points, filled = grouping
    positions = data.design.positions[rows[edges[:-1]]]
    positions[:, data.inputs.index(along)] = 0
    curves = Curves(data.take(rows), along, edges, positions, filled)
    best = np.argmax(np.where(points >= filled, curves.information, -1))
    distance = np.linalg.norm(positions - positions[best], axis=1)
    return curves.take(np.argsort(distance, kind="stable"))


@kernel(fastmath=ANY_ORDER)
def find_neighbours(positions: Floats, nearest: Ints) -> None:
    """For each position the nearest earlier one, and -1 for the first."""
    for i in range(len(positions)):
        nearest[i], least = -1, math.inf
        for j in range(i):
            distance = 0.0
            for k in range(positions.shape[1]):
                gap = positions[i, k] - positions[j, k]
                distance += gap * gap
            if distance < least:
                nearest[i], least = j, distance
