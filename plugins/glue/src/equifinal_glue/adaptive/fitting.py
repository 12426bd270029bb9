"""From weighted draws to the proposal for the next round."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from equifinal import Floats, Ints, Mixture, effective_size, normalised, resampled

from .bends import fit_bends
from .clusters import cholesky_factors, fit_mixtures
from .proposal import Chart, Proposal
from .relevance import relevant_columns

_MOST_POINTS = 2000
_MOST_SCOUTS = 6
_OUTSIZED = 3
_MOST_FOR_SCOUTS = 0.3
_EVENNESS = 0.2
_COARSE_SHARE = 0.2
_CUBE_BONUS = 0.12
_THICKENINGS, _THICK_SHARE = (5, 25), 0.125


def clipped(log_weights: Floats, size: float) -> Floats:
    """Normalised weights, with the few largest cut down: more of them for a larger sample."""
    count = min(int(math.sqrt(size) / 2) + 2, int(np.sum(log_weights > -np.inf)))
    ceiling = np.partition(log_weights, -count)[-count] if count else np.inf
    return normalised(np.minimum(log_weights, ceiling))


def fit_proposal(
    points: Floats, log_weights: Floats, size: float, rng: np.random.Generator
) -> Proposal | None:
    """A proposal like the weighted points, or None if they give no reason to leave the prior.

    `size` is what they should be worth, but for a few heavy ones.
    """
    weights, dimension = normalised(log_weights), points.shape[1]
    if not (weights.any() and dimension):
        return None
    steady = clipped(log_weights, max(effective_size(weights), size))
    if effective_size(steady) < dimension + 4:
        scouts = _scouts(points, weights, _heaviest(weights, 0))
        return Proposal(Chart(np.arange(dimension)), scouts)
    rows, thinned = _thinned(steady, _MOST_POINTS + 50 * dimension, rng)
    columns = relevant_columns(points[rows], thinned)
    if not len(columns):
        return None
    rivals = (_fitted(x, points[rows], thinned) for x in _charts(columns, points[rows], thinned))
    _, chart, fits = max(rivals, key=lambda each: each[0])
    mixture = _hedged(fits, [bend.column for bend in chart.bends])
    outsized = _heaviest(weights, _OUTSIZED * np.sum(steady**2))
    if len(outsized):
        scouts = _scouts(chart.forward(points)[0], weights, outsized)
        share = min(2 * weights[outsized].sum(), _MOST_FOR_SCOUTS)
        mixture = Mixture.joined((1 - share, mixture), (share, scouts))
    return Proposal(chart, mixture)


def _charts(columns: Ints, points: Floats, weights: Floats) -> Iterator[Chart]:
    """The unbent ones stay in the running, since a bend also threads through separate lumps."""
    for in_cube in False, True:
        yield (chart := Chart(columns, in_cube))
        if bends := tuple(fit_bends(chart.forward(points)[0], weights)):
            yield attrs.evolve(chart, bends=bends)


def _fitted(chart: Chart, points: Floats, weights: Floats) -> tuple[float, Chart, list[Mixture]]:
    """The merit of the best mixture in this chart, the chart, and its ever finer mixtures."""
    places, log_prior = chart.forward(points)
    fits, merit = fit_mixtures(places, weights)
    terms = sum(np.count_nonzero(bend.coefficients) for bend in chart.bends)
    merit -= float(weights @ log_prior + terms / effective_size(weights))
    # What spills out of the cube is never run, and it covers the region right up to the walls.
    return merit + _CUBE_BONUS * len(chart.columns) * chart.in_cube, chart, fits


def _hedged(fits: list[Mixture], bent: list[int]) -> Mixture:
    """The finest fit, backed by a coarse, wide one that covers its gaps and passes its ends.

    A bend is least true at the rim of its sheet, so the coarse fit also comes thickened across it.
    """
    fine, coarse = fits[-1], fits[max(len(fits) - 3, 0)]
    # A small region gets more than its share, so that it is not lost.
    evened = attrs.evolve(fine, shares=(1 - _EVENNESS) * fine.shares + _EVENNESS / len(fine))
    widths = np.full((coarse.dimension, 1), 1 + 1 / math.sqrt(coarse.dimension))
    backing = [(_COARSE_SHARE, attrs.evolve(coarse, factors=coarse.factors * widths))]
    for thickening in _THICKENINGS if bent else ():
        widths[bent] = thickening ** (1 / len(bent))
        backing.append((_THICK_SHARE, attrs.evolve(coarse, factors=coarse.factors * widths)))
    return Mixture.joined((1 - _COARSE_SHARE, evened), *backing)


def _thinned(weights: Floats, most: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Systematic resampling, in which a point that is picked keeps its weight if that is more."""
    rows = np.unique(resampled(weights, most, rng.random()))
    kept = np.maximum(weights[rows], 1 / most)
    return rows, kept / kept.sum()


def _heaviest(weights: Floats, above: float) -> Ints:
    rows = np.flatnonzero(weights > above)
    return rows[np.argsort(-weights[rows], kind="stable")[:_MOST_SCOUTS]]


def _scouts(points: Floats, weights: Floats, rows: Ints) -> Mixture:
    """A component around each of these points, as wide as its neighbours lie.

    A lone heavy draw marks a place that the proposals have neglected (Raftery and Bao, 2010).
    """
    count = min(3 * points.shape[1] + 3, len(points))
    covariances = []
    for row in rows:
        offsets = points - points[row]
        nearest = offsets[np.argpartition((offsets**2).sum(axis=1), count - 1)[:count]]
        covariances.append(nearest.T @ nearest / count)
    shares = weights[rows] / weights[rows].sum()
    return Mixture(shares, points[rows], cholesky_factors(np.array(covariances)))
