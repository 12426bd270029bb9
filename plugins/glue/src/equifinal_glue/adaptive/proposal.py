"""Each round's proposal, and its fit to the weighted draws so far.

Points are in probit space, where every prior is a standard normal.
"""

import math
from collections.abc import Iterator

import attrs
import numpy as np
from scipy.special import ndtr, ndtri

from equifinal import Floats, Ints, effective_size, normalised, resampled

from ..mixture_fitting import akaike_penalty, fit_mixtures
from ..mixtures import Mixture, StudentMixture
from .relevance import relevant_columns
from .transport import RationalMap, fit_maps

_CELLS_AT_ONCE = 2**16
_LAST_PROBIT = 38
"""Past this, the prior's density is zero in floating point."""

_MOST_LOCAL = 6
_OUTSIZED = 3
_MOST_LOCAL_SHARE = 0.3
_EVENNESS = 0.2
_COARSE_SHARE = 0.2
_CUBE_BONUS = 0.12
_THICKENINGS, _THICK_SHARE = (5, 25), 0.125
_HEAVY_KURTOSIS, _STRETCHES, _TAIL_SHARE = 5, (4, 16), 0.15


@attrs.frozen(eq=False)
class Coordinates:
    """Coordinates for the parameters that matter, in which ellipsoids are to fit the region."""

    columns: Ints
    in_cube: bool = False
    """Whether they start from the unit cube, where a straight ridge of uniform priors stays
    straight. Probit space suits a region that is pressed against an end of a prior."""
    maps: tuple[RationalMap, ...] = ()

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        """The points' coordinates, and the prior's log-density in those."""
        places = points[:, self.columns]
        if self.in_cube:
            places, log_prior = ndtr(places), np.zeros(len(points))
        else:
            log_prior = -(places**2 + math.log(2 * math.pi)).sum(axis=1) / 2
        for stage in self.maps:
            places[:, stage.column], log_slope = stage.forward(places)
            log_prior -= log_slope
        return places, log_prior

    @np.errstate(all="ignore")
    def backward(self, places: Floats) -> Floats:
        """The `columns` of probit space, and NaN where the prior has nothing."""
        places = places.copy()
        for stage in reversed(self.maps):
            places[:, stage.column] = stage.backward(places)
        probits = ndtri(places) if self.in_cube else places
        return np.where(np.abs(probits) < _LAST_PROBIT, probits, np.nan)


class Proposal:
    """A Student-t mixture over the parameters that matter, and the prior over the others."""

    def __init__(self, coordinates: Coordinates, mixture: Mixture) -> None:
        self.coordinates = coordinates
        # With more parameters, a tail of the same weight wastes more draws.
        self._density = StudentMixture(mixture, [(1.0, 3.0 + 3 * mixture.dimension, 1.0)])
        self._cells_a_point = max(mixture.centres.size, mixture.dimension**2 // 4, 64)

    def _blocks(self, points: Floats) -> list[Floats]:
        return np.array_split(points, 1 + len(points) * self._cells_a_point // _CELLS_AT_ONCE)

    def draw(self, count: int, dimension: int, rng: np.random.Generator) -> Floats:
        """Points of probit space. One that falls outside the priors is not finite."""
        points = rng.standard_normal((count, dimension))
        places = np.concatenate([self._density.draw(len(x), rng) for x in self._blocks(points)])
        points[:, self.coordinates.columns] = self.coordinates.backward(places)
        return points

    def log_density_ratio(self, points: Floats) -> Floats:
        """log(its density / the prior's)."""
        blocks = map(self.coordinates.forward, self._blocks(points))
        return np.concatenate([self._density.log_density(x) - log_prior for x, log_prior in blocks])


def truncated(log_weights: Floats, size: float) -> Floats:
    """Normalised weights, the few largest truncated (Ionides, 2008): more for a larger size."""
    count = min(int(math.sqrt(size) / 2) + 2, int(np.sum(log_weights > -np.inf)))
    ceiling = np.partition(log_weights, -count)[-count] if count else np.inf
    return normalised(np.minimum(log_weights, ceiling))


def fit_proposal(
    points: Floats,
    log_weights: Floats,
    size: float,
    most: int,
    rng: np.random.Generator,
    tails: bool = False,
) -> Proposal | None:
    """A proposal like the weighted points, or None if they give no reason to leave the prior.

    `size` is what they should be worth, but for a few heavy ones. About `most` of them are used.
    `tails` asks for long tails to be covered too, which only the real target is worth.
    """
    weights, dimension = normalised(log_weights), points.shape[1]
    if not (weights.any() and dimension):
        return None
    steady = truncated(log_weights, max(effective_size(weights), size))
    if effective_size(steady) < dimension + 4:
        local = _local_components(points, weights, _heaviest(weights, 0))
        return Proposal(Coordinates(np.arange(dimension)), local)
    rows, kept = thinned(steady, most + 50 * dimension, rng)
    columns = relevant_columns(points[rows], kept)
    if not len(columns):
        return None
    candidates = (
        _fitted(x, points[rows], kept) for x in _candidate_coordinates(columns, points[rows], kept)
    )
    _, coordinates, fits = max(candidates, key=lambda each: each[0])
    mixture = _defensive(fits, [stage.column for stage in coordinates.maps])
    if tails and (stretched := _long_tails(fits[0], coordinates, points[rows], kept)):
        mixture = Mixture.joined((1 - _TAIL_SHARE, mixture), (_TAIL_SHARE, stretched))
    outsized = _heaviest(weights, _OUTSIZED * np.sum(steady**2))
    if len(outsized):
        local = _local_components(coordinates.forward(points)[0], weights, outsized)
        share = min(2 * weights[outsized].sum(), _MOST_LOCAL_SHARE)
        mixture = Mixture.joined((1 - share, mixture), (share, local))
    return Proposal(coordinates, mixture)


def _candidate_coordinates(columns: Ints, points: Floats, weights: Floats) -> Iterator[Coordinates]:
    """Those without maps stay candidates, since a map also threads through separate clusters."""
    for in_cube in False, True:
        yield (coordinates := Coordinates(columns, in_cube))
        if maps := tuple(fit_maps(coordinates.forward(points)[0], weights)):
            yield attrs.evolve(coordinates, maps=maps)


def _fitted(
    coordinates: Coordinates, points: Floats, weights: Floats
) -> tuple[float, Coordinates, list[Mixture]]:
    """The best mixture's score in these coordinates, the coordinates, and the ever finer fits."""
    places, log_prior = coordinates.forward(points)
    size = effective_size(weights)
    fits = fit_mixtures(places, size * weights)
    terms = len(fits[-1]) * akaike_penalty(places.shape[1])
    terms += sum(np.count_nonzero(each.coefficients) for each in coordinates.maps)
    fits = [_predictive(each, size) for each in fits]
    merit = float(weights @ (fits[-1].log_density(places) - log_prior) - terms / size)
    # What spills out of the cube is never run, and it covers the region right up to the walls.
    return merit + _CUBE_BONUS * len(coordinates.columns) * coordinates.in_cube, coordinates, fits


def _predictive(mixture: Mixture, size: float) -> Mixture:
    """Each component widened as a normal's predictive distribution is, if it has few points."""
    sizes = size * mixture.shares[:, None, None]
    widening = (sizes + 1) / np.maximum(sizes - mixture.dimension - 2, (sizes + 1) / 4)
    return attrs.evolve(mixture, factors=mixture.factors * np.sqrt(widening))


def _defensive(fits: list[Mixture], mapped: list[int]) -> Mixture:
    """The finest fit, backed by a coarse, wide one that covers its gaps and passes its ends.

    A map is least true at the rim of its sheet, so the coarse fit also comes thickened across it.
    """
    fine, coarse = fits[-1], fits[max(len(fits) - 3, 0)]
    # A small region gets more than its share, so that it is not lost.
    evened = attrs.evolve(fine, shares=(1 - _EVENNESS) * fine.shares + _EVENNESS / len(fine))
    widths = np.full((coarse.dimension, 1), 1 + 1 / math.sqrt(coarse.dimension))
    backing = [(_COARSE_SHARE, attrs.evolve(coarse, factors=coarse.factors * widths))]
    for thickening in _THICKENINGS if mapped else ():
        widths[mapped] = thickening ** (1 / len(mapped))
        backing.append((_THICK_SHARE, attrs.evolve(coarse, factors=coarse.factors * widths)))
    return Mixture.joined((1 - _COARSE_SHARE, evened), *backing)


def _long_tails(
    single: Mixture, coordinates: Coordinates, points: Floats, weights: Floats
) -> Mixture | None:
    """Copies of one component, each stretched along a coordinate whose tails are heavy.

    A Student-t widens in all directions at once, and so seldom hits a tail that runs along one.
    """
    places = coordinates.forward(points)[0]
    squares = (places - weights @ places) ** 2
    heavy = weights @ squares**2 > _HEAVY_KURTOSIS * (weights @ squares) ** 2
    heavy[[stage.column for stage in coordinates.maps]] = False
    factor = single.factors[0]
    factors = [
        factor + (stretch - 1) * np.outer(factor @ row, row) / (row @ row)
        for row in factor[heavy]
        for stretch in _STRETCHES
    ]
    if not (count := len(factors)):
        return None
    return Mixture(np.full(count, 1 / count), single.centres.repeat(count, 0), np.array(factors))


def thinned(weights: Floats, most: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Systematic resampling, in which a point that is picked keeps its weight if that is more."""
    rows = np.unique(resampled(weights, most, rng.random()))
    kept = np.maximum(weights[rows], 1 / most)
    return rows, kept / kept.sum()


def _heaviest(weights: Floats, above: float) -> Ints:
    rows = np.flatnonzero(weights > above)
    return rows[np.argsort(-weights[rows], kind="stable")[:_MOST_LOCAL]]


def _local_components(points: Floats, weights: Floats, rows: Ints) -> Mixture:
    """A component around each of these points, as wide as its neighbours lie.

    A lone heavy draw marks a place that the proposals have neglected (Raftery and Bao, 2010).
    """
    count = min(3 * points.shape[1] + 3, len(points))
    distances = np.array([np.square(points - points[row]).sum(axis=1) for row in rows])
    neighbours = points[np.argpartition(distances, count - 1)[:, :count]]
    mixture = Mixture.around(points[rows], neighbours, np.ones(count))
    return attrs.evolve(mixture, shares=weights[rows] / weights[rows].sum())
