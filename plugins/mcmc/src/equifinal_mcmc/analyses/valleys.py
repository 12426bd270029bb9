"""Parting equally weighted draws into groups, along planes that lie in the posterior's valleys.

A valley is a slab in which draws lie less than a quarter as thick as in the densest half of either
side, beyond chance. It is wider than one of those halves, and no ridge of the posterior crosses it.
"""

import itertools
import math
from collections.abc import Iterator

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints

LEAST_SIZE = 10
"""The effective draws that a group needs."""

_DEPTH = 1 / 4
# A slab and a direction are picked from many, and a valley must be this much rarer still by chance.
_LOG_ODDS = 7.0
# Oblique directions are sought among so many principal components, lest they fit the noise.
_MOST_COMPONENTS, _DRAWS_A_COMPONENT = 40, 25
_STARTS, _ITERATIONS = 6, 8
_DIRECTIONS_AT_ONCE = 32


@attrs.frozen(eq=False)
class Plane:
    normal: Floats
    offset: float

    def above(self, points: Floats) -> Bools:
        return points @ self.normal > self.offset


@attrs.frozen(eq=False)
class Group:
    members: Ints
    cells: list[list[tuple[Plane, bool]]]
    """Its region is the union of these, each of which lies on the given side of some planes."""

    def holds(self, points: Floats) -> Bools:
        inside = [[plane.above(points) == side for plane, side in cell] for cell in self.cells]
        return np.asarray(np.any([np.all(walls, axis=0) for walls in inside], axis=0))


@attrs.frozen(eq=False)
class Sample:
    points: Floats
    log_density: Floats
    worth: float
    """Of one point, in independent draws."""

    def groups(self, members: Ints) -> list[Group]:
        """Halve these draws for as long as a valley parts them."""
        if not (plane := self._parting(members)):
            return [Group(members, [[]])]
        above = plane.above(self.points[members])
        lower, upper = (
            [
                Group(group.members, [[(plane, side), *cell] for cell in group.cells])
                for group in self.groups(members[above == side])
            ]
            for side in (False, True)
        )
        return self._mended(lower, upper, plane)

    def _mended(self, lower: list[Group], upper: list[Group], plane: Plane) -> list[Group]:
        """A plane that parts two modes may cut through a third, whose pieces are joined again."""
        every = lower + upper
        labels = np.arange(len(every))
        for i, j in itertools.product(range(len(lower)), range(len(lower), len(every))):
            both = np.r_[every[i].members, every[j].members]
            across = (self.points[both] @ plane.normal)[None]
            if not any(self._valleys(across, both)) and not self._parting(both):
                labels[labels == labels[j]] = labels[i]
        wholes = [list(itertools.compress(every, labels == label)) for label in np.unique(labels)]
        return [
            Group(np.concatenate([x.members for x in pieces]), [c for x in pieces for c in x.cells])
            for pieces in wholes
        ]

    def _parting(self, members: Ints) -> Plane | None:
        """The plane in the clearest valley: across one parameter, or else across several."""
        if len(members) * self.worth < 2 * LEAST_SIZE:
            return None
        points = self.points[members]
        for axis, offset in self._valleys(points.T, members):
            return Plane(np.eye(1, points.shape[1], axis)[0], offset)
        count = min(int(len(members) * self.worth / _DRAWS_A_COMPONENT), _MOST_COMPONENTS)
        if min(count, points.shape[1]) > 1:
            normals = _least_normal_directions(points, count)
            for direction, offset in self._valleys(normals @ points.T, members):
                return Plane(normals[direction], offset)
        return None

    def _valleys(self, projections: Floats, members: Ints) -> Iterator[tuple[int, float]]:
        """The rows of `(directions, members)` with a valley, clearest first, and where it lies."""
        least, slabs = math.ceil(LEAST_SIZE / self.worth), []
        for first in range(0, len(projections), _DIRECTIONS_AT_ONCE):
            ordered = np.sort(np.ascontiguousarray(projections[first:][:_DIRECTIONS_AT_ONCE]))
            needed = (math.log(projections.size) + _LOG_ODDS) / self.worth
            for evidence, row, low, high in _thin_slabs(ordered, least, needed):
                slabs.append((evidence, first + row, ordered[row, low : high + 1]))
        for _, row, slab in sorted(slabs, key=lambda each: -each[0]):
            if not _has_ridge(projections[row], self.log_density[members], slab[0], slab[-1]):
                widest = np.diff(slab).argmax()
                yield row, (slab[widest] + slab[widest + 1]) / 2


def _thin_slabs(ordered: Floats, least: int, needed: float) -> list[tuple[float, int, int, int]]:
    """Of each sorted row that has one, the slab that is most surely thin: that evidence, the row,
    and the places of the slab's ends. Each side holds at least `least` points."""
    below = _densest_halves(ordered, least)
    above = _densest_halves(-ordered[:, ::-1], least)[..., ::-1]
    size, best = ordered.shape[1], dict[int, tuple[float, int, int, int]]()
    for span in (2**power for power in range(int(math.log2(size)) - 1)):
        widths = ordered[:, span:] - ordered[:, :-span]
        expected = np.minimum(below[1, :, :-span], above[1, :, span:]) * widths
        rows, lows = np.nonzero(expected > max(span / _DEPTH, needed))
        sides = np.stack([below[:, rows, lows], above[:, rows, lows + span]], axis=1)
        (counts, densities), width = sides, widths[rows, lows]
        wide = width > np.min(counts / densities, axis=0)
        evidence = wide * _log_likelihood_ratio(span - 1, width, counts, densities).min(axis=0)
        for row in np.unique(rows[evidence > needed]):
            i = np.where(rows == row, evidence, 0).argmax()
            slab = evidence[i], row, lows[i], lows[i] + span
            best[row] = max(slab, best.get(row, slab))
    return list(best.values())


def _densest_halves(ordered: Floats, least: int) -> Floats:
    """Of the points up to each place: the count and the density of about their densest half."""
    counts, densities = halves = np.zeros((2, *ordered.shape))
    first = least
    while first < ordered.shape[1]:
        half, stop = first // 2, math.ceil(1.3 * first)
        widths = ordered[:, half:stop] - ordered[:, :stop][:, :-half]
        shortest = np.minimum.accumulate(widths, axis=1)[:, first - half :]
        counts[:, first:stop], densities[:, first:stop] = half, half / np.maximum(shortest, 1e-100)
        first = stop
    return halves


def _log_likelihood_ratio(held: int, width: Floats, count: Floats, density: Floats) -> Floats:
    """For a slab that `held` so few points being thinner than a side, against their being alike."""
    common = (held + count) / (width + count / density)
    return count * np.log(density / common) + held * np.log(max(held, 1) / width / common)


def _has_ridge(places: Floats, log_density: Floats, low: float, high: float) -> bool:
    """Whether draws lead across the slab, which may well be half as probable as those of a side.

    A bent ridge seems thick where it is seen end on, and thin where it is seen from the side.
    """
    inside = (low < places) & (places < high)
    if not np.histogram(places[inside], 3, (low, high))[0].all():
        return False
    side = min(log_density[places <= low], log_density[places >= high], key=np.mean)
    error = side.std() / math.sqrt(inside.sum())
    telling = error < -math.log(_DEPTH)  # In many dimensions, a few draws' densities tell nothing.
    # The upper quartiles, since the slab may hold some far tail as well as the ridge.
    drop = np.quantile(side, 0.75) - np.quantile(log_density[inside], 0.75)
    return bool(telling and drop < math.log(2) + error)


def _least_normal_directions(points: Floats, count: int) -> Floats:
    """`(directions, dimensions)`: the first principal components, and among `count` of those the
    directions of extreme skewness and kurtosis, by FastICA's iteration (Hyvärinen, 1999)."""
    centred = points - points.mean(axis=0)
    scales = np.sqrt(np.einsum("nd,nd->d", centred, centred) / len(points)).clip(min=1e-100)
    centred /= scales
    whitening = _principal_components(centred, count)
    z = centred @ whitening
    squares, axes = np.einsum("nd,nd->n", z, z), np.eye(z.shape[1])[:, :_STARTS]
    extremes = np.linalg.eigh(z.T * squares @ z)[1]
    starts = np.column_stack([axes, z.T @ squares + 1e-100, extremes[:, :3], extremes[:, -2:]])
    skewed = peaked = starts / np.linalg.norm(starts, axis=0)
    for _ in range(_ITERATIONS):
        along = z @ peaked
        peaked = z.T @ (along * along * along) / len(z) - 3 * peaked
        skewed = z.T @ (z @ skewed) ** 2 + 1e-100
        skewed, peaked = (each / np.linalg.norm(each, axis=0) for each in (skewed, peaked))
    found = np.hstack([axes, skewed, peaked])
    repeated = np.triu(np.abs(found.T @ found) > 0.9999, 1).any(axis=0)
    return (whitening @ found[:, ~repeated]).T / scales


def _principal_components(centred: Floats, count: int) -> Floats:
    """At most `count` of the first, as columns that give a variance of 1, by subspace iteration."""
    basis = np.eye(centred.shape[1])
    if len(basis) > count:
        basis = np.random.default_rng(0).standard_normal((len(basis), count))
        for _ in range(2):
            basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    scores = centred @ basis
    variances, axes = np.linalg.eigh(scores.T @ scores / len(scores))
    kept = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1]
    return basis @ axes[:, kept] / np.sqrt(variances[kept])
