"""The rows of one problem: the design, which all outputs share, and one output's values."""

from functools import cached_property

import attrs
import numpy as np
from scipy.spatial import KDTree

from equifinal import Bools, Floats, Ints

_SAME_LEVEL = 1e-9  # of an input's size: 0.1 + 0.2 and 0.3 are one level


@attrs.frozen(eq=False, slots=False)
class Design:
    """`x` has a row for each input of the whole search, of which `inputs` vary here."""

    x: Floats
    inputs: tuple[int, ...]

    @classmethod
    def of(cls, x: Floats) -> "Design":
        varying = (index for index, column in enumerate(x) if np.ptp(column) > 0)
        return cls(np.ascontiguousarray(x), tuple(varying))

    def __len__(self) -> int:
        return self.x.shape[1]

    def take(self, rows: Ints) -> "Design":
        return Design(np.ascontiguousarray(self.x[:, rows]), self.inputs)

    def sample(self, most: int, random: np.random.Generator) -> Ints:
        return np.arange(len(self)) if len(self) <= most else random.choice(len(self), most, False)

    def thinning(self, most: int) -> Ints:
        """At most `most` rows. Whole levels are dropped, so that curves stay curves."""
        design, rows = self, np.arange(len(self))
        while len(design) > most:
            levels = max(design.levels.values(), key=np.max, default=np.zeros(1, np.int64))
            count = levels.max() + 1
            if count <= 6:
                return rows[design.sample(most, np.random.default_rng(0))]
            kept = np.linspace(0, count - 1, int(count * max(0.7 * most / len(design), 0.7)))
            rows = rows[np.isin(levels, kept.round())]
            design = self.take(rows)
        return rows

    @cached_property
    def levels(self) -> dict[int, Ints]:
        """For each input, the rank of each row's value among the distinct ones."""
        return {index: _levels_of(self.x[index]) for index in self.inputs}

    def level_values(self, index: int) -> Floats:
        return self.x[index, np.unique(self.levels[index], return_index=True)[1]]

    @cached_property
    def positions(self) -> Floats:
        """`(rows, inputs)`: the levels on a scale from 0 to 1."""
        scaled = [levels / max(levels.max(), 1) for levels in self.levels.values()]
        return np.column_stack(scaled or [np.zeros(len(self))])

    @cached_property
    def pairs(self) -> Ints:
        """`(2, pairs)`: rows that lie next to each other."""
        positions, rows = self.positions, len(self)
        count = min(rows, positions.shape[1] + 2, 6)
        nearest = KDTree(positions).query(positions, range(1, count + 1))[1]
        pairs = np.column_stack([np.repeat(np.arange(rows), count), nearest.ravel()])
        codes = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]) @ [rows, 1])
        return np.array(np.divmod(codes, rows))

    @cached_property
    def pairs_along(self) -> list[Bools]:
        """For each input, which of the `pairs` agree in all the other inputs."""
        differ = [np.diff(levels[self.pairs], axis=0)[0] != 0 for levels in self.levels.values()]
        differences = np.sum(differ, axis=0)
        return [differences == own for own in differ]


def _levels_of(values: Floats) -> Ints:
    distinct, ranks = np.unique(values, return_inverse=True)
    apart = np.diff(distinct) > _SAME_LEVEL * np.minimum(np.abs(distinct[1:]), np.ptp(distinct))
    return np.concatenate([[0], np.cumsum(apart)])[ranks]


@attrs.frozen(eq=False, slots=False)
class Data:
    """Residuals count as `w * (y - formula)`. In those units, misfit below `resolution` is none."""

    design: Design
    y: Floats
    w: Floats
    resolution: float

    def __len__(self) -> int:
        return len(self.y)

    @property
    def x(self) -> Floats:
        return self.design.x

    @property
    def inputs(self) -> tuple[int, ...]:
        return self.design.inputs

    @property
    def precise_rss(self) -> float:
        """What the search takes for no misfit. Being exact asks for more."""
        return len(self) * self.resolution**2

    def take(self, rows: Ints) -> "Data":
        return Data(self.design.take(rows), self.y[rows], self.w[rows], self.resolution)

    def sample(self, most: int, random: np.random.Generator) -> "Data":
        return self if len(self) <= most else self.take(self.design.sample(most, random))

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.y, weights=(self.w / self.w.max()) ** 2))

    @cached_property
    def spread(self) -> float:
        """The root mean square residual of a constant."""
        return float(np.sqrt(np.mean((self.w * (self.y - self.mean)) ** 2)))
