"""The rows of one problem, and the curves that they form along an input."""

import math
from functools import cached_property

import attrs
import numpy as np

from equifinal import Floats, Ints

from .compiling import kernel

_SAME_LEVEL = 1e-9  # of an input's size: 0.1 + 0.2 and 0.3 are one level


@attrs.frozen(eq=False, slots=False)
class Data:
    """`x` has a row for each input of the whole search, of which `inputs` vary here.

    Residuals count as `w * (y - formula)`. In those units, misfit below `resolution` means nothing.
    """

    x: Floats
    y: Floats
    w: Floats
    inputs: tuple[int, ...]
    resolution: float

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints) -> "Data":
        x = np.ascontiguousarray(self.x[:, rows])
        return attrs.evolve(self, x=x, y=self.y[rows], w=self.w[rows])

    def sample(self, most: int, random: np.random.Generator) -> "Data":
        return self if len(self) <= most else self.take(random.choice(len(self), most, False))

    def thinned(self, most: int) -> "Data":
        """At most `most` rows. Whole levels are dropped, so that curves stay curves."""
        data = self
        while len(data) > most:
            levels = max(data.levels.values(), key=np.max, default=np.zeros(1, np.int64))
            count = levels.max() + 1
            if count <= 6:
                return data.sample(most, np.random.default_rng(0))
            kept = np.linspace(0, count - 1, int(count * max(0.7 * most / len(data), 0.7)))
            data = data.take(np.flatnonzero(np.isin(levels, kept.round())))
        return data

    @cached_property
    def levels(self) -> dict[int, Ints]:
        """For each input, the rank of each row's value among the distinct ones."""
        return {index: levels_of(self.x[index]) for index in self.inputs}

    @cached_property
    def positions(self) -> Floats:
        """`(rows, inputs)`: the levels on a scale from 0 to 1."""
        scaled = [levels / max(levels.max(), 1) for levels in self.levels.values()]
        return np.column_stack(scaled or [np.zeros(len(self))])

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.y, weights=(self.w / self.w.max()) ** 2))

    @cached_property
    def spread(self) -> float:
        """The root mean square residual of a constant."""
        return float(np.sqrt(np.mean((self.w * (self.y - self.mean)) ** 2)))

    def groups(self, inputs: list[int]) -> Ints:
        """A label for each row, from 0, that rows share if they agree in `inputs`."""
        labels = np.zeros(len(self), np.int64)
        for index in inputs:
            labels = np.unique(labels * len(self) + self.levels[index], return_inverse=True)[1]
        return labels


def levels_of(values: Floats) -> Ints:
    distinct, ranks = np.unique(values, return_inverse=True)
    apart = np.diff(distinct) > _SAME_LEVEL * np.minimum(np.abs(distinct[1:]), np.ptp(distinct))
    return np.concatenate([[0], np.cumsum(apart)])[ranks]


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
        return _nearest_earlier(self.positions)

    @cached_property
    def strengths(self) -> Floats:
        """How much each curve tells of its form: most if it is far from flat and from straight."""
        weights = self.data.w**2

        def centred(values: Floats) -> Floats:
            return values - (self.totals(weights * values) / self.totals(weights))[self.labels]

        x, y = centred(self.data.x[self.along]), centred(self.data.y)
        varying = self.totals(weights * y * y)
        straight = self.totals(weights * x * y) ** 2 / self.totals(weights * x * x)
        return np.nan_to_num(np.sqrt(varying * (varying - 0.999 * straight)))

    @property
    def reach(self) -> float:
        """The most radians that a wave can turn through without aliasing."""
        return math.pi * max(self.levels - 1, 1)

    def totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.edges[:-1])

    def take(self, chosen: Ints) -> "Curves":
        lengths = np.diff(self.edges)[chosen]
        edges = np.concatenate([[0], np.cumsum(lengths)])
        rows = np.arange(edges[-1]) + np.repeat(self.edges[chosen] - edges[:-1], lengths)
        return Curves(self.data.take(rows), self.along, edges, self.positions[chosen], self.levels)

    def telling(self, count: int, points: int) -> "Curves":
        """`count` strong curves that lie far apart, each cut down to at most `points` rows."""
        weight = (np.argsort(np.argsort(self.strengths)) + 1.0) ** 3 * np.diff(self.edges)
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
    others = [index for index in data.inputs if index != along]
    labels, levels = data.groups(others), data.levels[along]
    points = np.bincount(np.unique(labels * len(data) + levels) // len(data))
    if np.mean(points[labels] > 1) < 0.6:
        return None
    order = np.lexsort((levels, labels))
    edges = np.concatenate([[0], np.cumsum(np.bincount(labels))])
    positions = data.positions[order[edges[:-1]]]
    positions[:, data.inputs.index(along)] = 0
    filled = int(np.quantile(points[labels], 0.6, method="lower"))
    curves = Curves(data.take(order), along, edges, positions, filled)
    strongest = np.argmax(np.where(points >= filled, curves.strengths, -1))
    distance = np.linalg.norm(positions - positions[strongest], axis=1)
    return curves.take(np.argsort(distance, kind="stable"))


@kernel
def _nearest_earlier(positions: Floats) -> Ints:
    nearest = np.empty(len(positions), np.int64)
    for i in range(len(positions)):
        nearest[i], least = -1, math.inf
        for j in range(i):
            distance = 0.0
            for k in range(positions.shape[1]):
                distance += (positions[i, k] - positions[j, k]) ** 2
            if distance < least:
                nearest[i], least = j, distance
    return nearest
