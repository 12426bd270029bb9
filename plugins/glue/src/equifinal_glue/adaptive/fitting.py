"""From weighted draws to the proposal for the next round."""

import math

import attrs
import numpy as np
from scipy.special import ndtr

from equifinal import Floats, Ints, Mixture, effective_size, normalised

from .clusters import cholesky_factors, fit_mixtures
from .proposal import Proposal, log_normal
from .relevance import relevant_columns

_MOST_POINTS = 2000
_MOST_SCOUTS = 6
_OUTSIZED = 3
_MOST_FOR_SCOUTS = 0.3
_EVENNESS = 0.2
_COARSE_SHARE = 0.2
_CUBE_BONUS = 0.12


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
        return Proposal(np.arange(dimension), _scouts(points, weights, _heaviest(weights, 0)))
    rows, thinned = _thinned(steady, _MOST_POINTS + 50 * dimension, rng)
    columns = relevant_columns(points[rows], thinned)
    if not len(columns):
        return None
    points = points[:, columns]
    probit_fits, probit_merit = fit_mixtures(points[rows], thinned)
    cube_fits, cube_merit = fit_mixtures(ndtr(points[rows]), thinned)
    probit_merit -= float(thinned @ log_normal(points[rows]))
    # What spills out of the cube is never run, and it covers the region right up to the walls.
    in_cube = bool(cube_merit + _CUBE_BONUS * len(columns) > probit_merit)
    mixture = _hedged(cube_fits if in_cube else probit_fits)
    outsized = _heaviest(weights, _OUTSIZED * np.sum(steady**2))
    if len(outsized):
        scouts = _scouts(ndtr(points) if in_cube else points, weights, outsized)
        share = min(2 * weights[outsized].sum(), _MOST_FOR_SCOUTS)
        mixture = Mixture.joined((1 - share, mixture), (share, scouts))
    return Proposal(columns, mixture, in_cube)


def _hedged(fits: list[Mixture]) -> Mixture:
    """The finest fit, backed by a coarse, wide one that covers its gaps and passes its ends."""
    fine, coarse = fits[-1], fits[max(len(fits) - 3, 0)]
    # A small region gets more than its share, so that it is not lost.
    shares = (1 - _EVENNESS) * fine.shares + _EVENNESS / len(fine)
    wide = attrs.evolve(coarse, factors=coarse.factors * (1 + 1 / math.sqrt(coarse.dimension)))
    evened = attrs.evolve(fine, shares=shares)
    return Mixture.joined((1 - _COARSE_SHARE, evened), (_COARSE_SHARE, wide))


def _thinned(weights: Floats, most: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Systematic resampling, in which a point that is picked keeps its weight if that is more."""
    picks = np.searchsorted(weights.cumsum()[:-1], (rng.random() + np.arange(most)) / most)
    rows = np.unique(picks)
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
