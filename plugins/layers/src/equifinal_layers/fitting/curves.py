"""The curves that rows form along one input."""

from functools import cached_property

import attrs
import numpy as np
from scipy.spatial.distance import cdist

from equifinal import Floats, Ints

from .data import Data

_ON_CURVES = 0.6  # the share of the rows that must lie on curves of two points or more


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
        places = self.positions
        gaps = (cdist(places[k : k + 1], places[:k], "sqeuclidean") for k in range(1, len(self)))
        return np.array([-1, *(each.argmin() for each in gaps)], np.int64)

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

    def totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.edges[:-1])

    def take(self, chosen: Ints, points: int) -> "Curves":
        """Each cut down to at most `points` evenly spaced rows."""
        whole = np.diff(self.edges)[chosen]
        lengths = np.minimum(whole, points)
        edges, steps = np.append(0, np.cumsum(lengths)), (whole - 1) / np.maximum(lengths - 1, 1)
        own = np.repeat(np.arange(len(chosen)), lengths)
        rows = self.edges[chosen][own] + (np.arange(edges[-1]) - edges[own]) * steps[own]
        data = self.data.take(rows.round().astype(int))
        return Curves(data, self.along, edges, self.positions[chosen], min(self.levels, points))

    def informative(self, count: int, points: int) -> "Curves":
        """`count` informative curves that lie far apart, each cut down to at most `points` rows."""
        weight = (np.argsort(np.argsort(self.information)) + 1.0) ** 3 * np.diff(self.edges)
        chosen, distance = [0], np.full(len(self), np.inf)
        while len(chosen) < min(count, len(self)):
            gaps = np.linalg.norm(self.positions - self.positions[chosen[-1]], axis=1)
            distance = np.minimum(distance, gaps)
            chosen.append(int(np.argmax(distance * weight)))
        return self.take(np.sort(chosen), points)


def curves_along(data: Data, along: int) -> Curves | None:
    """None unless most rows lie on curves of two points or more."""
    count, levels, labels = len(data), data.design.levels, np.zeros(len(data), np.int64)
    for index in data.inputs:
        if index != along and labels.max() < count - 1:
            labels = np.unique(labels * count + levels[index], return_inverse=True)[1]
    points = np.bincount(np.unique(labels * count + levels[along]) // count)
    if np.mean(points[labels] > 1) < _ON_CURVES:
        return None
    rows, edges = np.lexsort((levels[along], labels)), np.append(0, np.cumsum(np.bincount(labels)))
    filled = int(np.quantile(points[labels], 0.6, method="lower"))
    positions = data.design.positions[rows[edges[:-1]]]
    positions[:, data.inputs.index(along)] = 0
    curves = Curves(data.take(rows), along, edges, positions, filled)
    best = np.argmax(np.where(points >= filled, curves.information, -1))
    distance = np.linalg.norm(positions - positions[best], axis=1)
    return curves.take(np.argsort(distance, kind="stable"), count)
