"""Finding the posterior's modes from the priors alone."""

import math

import attrs
import numpy as np
from scipy.sparse.csgraph import connected_components

from equifinal import Bools, Floats, Ints
from equifinal_glue import Mixture

from .evolution_strategy import Gaussians, optimise, trials_for
from .posterior import Posterior

_PILOT_A_SEARCH = 128
_LARGEST_PILOT = 16_384
_BLOCK = 32
_MOST_ROUNDS = 4
_MOST_MODES = 64
# In log-mass below the best. A Gaussian understates a crooked mode, so the first is generous.
_WORTH_KEEPING = 15
_WORTH_CONFIRMING = 4
# Uneven shares of the way between two optima, so that evenly spaced modes cannot lie on both.
_WAYPOINTS = (0.29, 0.53)
_VALLEY = 3


@attrs.frozen(eq=False)
class Modes:
    gaussians: Gaussians
    """The modes that may hold mass, then places on their ridges. Empty if none was found."""
    arrivals: Floats
    """Where each search that may have found mass ended."""
    searches: int
    confirmed: bool
    """Whether several searches reached each of the heavy modes."""
    pilot: Ints
    """Runs that were drawn from the prior."""

    def mixture(self) -> Mixture:
        """Weights are flattened, since the masses are rough."""
        weights = np.exp((self.gaussians.log_masses - self.gaussians.log_masses.max()) / 3)
        factors = self.gaussians.factors
        return Mixture(weights / weights.sum(), self.gaussians.centres, factors)


def find_modes(posterior: Posterior, searches: int, runs: int, rng: np.random.Generator) -> Modes:
    """Search in rounds, for as long as some heavy mode has been reached only once or twice."""
    d, stop = posterior.dimensions, posterior.left - runs
    usual_cost = trials_for(d) * 8 * (6 + d)
    searches = min(searches, max(runs // usual_cost, 4))
    found = ridges = Gaussians.none(d)
    pilots = []
    while True:
        posterior.evaluate.announce("searching for modes")
        size = min(_PILOT_A_SEARCH * searches, (posterior.left - stop) // 5, _LARGEST_PILOT)
        starts, pilot = _starts(posterior, size, searches, rng)
        pilots.append(pilot)
        ends, crossed = optimise(posterior, starts, posterior.left - stop, rng)
        found, ridges = found + ends, ridges + crossed
        heavy = found[found.log_masses > found.log_masses.max() - _WORTH_KEEPING]
        distinct, visits = _merged(heavy, posterior, runs // 10)
        important = distinct.log_masses > found.log_masses.max() - _WORTH_CONFIRMING
        confirmed = bool(len(distinct) and visits[important].min() > 2)
        spent = posterior.left - stop < searches * usual_cost / 2
        if confirmed or spent or len(pilots) == _MOST_ROUNDS:
            break
    gaussians = distinct + ridges[ridges.log_masses > found.log_masses.max() - _WORTH_KEEPING]
    gaussians = gaussians[_representatives(gaussians.alike())]
    return Modes(gaussians, heavy.centres, len(found), confirmed, np.concatenate(pilots))


def _starts(
    posterior: Posterior, size: int, count: int, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Of some prior draws, the best, and those furthest from any better one (Preuss, 2010).

    The best may all lie in one broad mode, and the others are the tops of separate basins.
    """
    points = posterior.coordinates.points(posterior.space.draw(size, rng))
    evaluated = posterior(points)
    shortfall = np.where(evaluated.log_density > -np.inf, 0, posterior.shortfall(evaluated))
    usable = max(int(np.sum(shortfall < np.inf)), count)
    ranked = points[np.lexsort((shortfall, -evaluated.log_density))[:usable]]
    # Under the priors these are about uniform, so that no draw is isolated just by being rare.
    isolation = _distance_to_earlier(np.tanh(0.8 * ranked))
    isolation[: count // 3] = np.inf
    return ranked[np.argsort(-isolation, kind="stable")[:count]], evaluated.evaluation.ids


def _distance_to_earlier(points: Floats) -> Floats:
    """Squared, from each point to the nearest of those before it."""
    lengths, nearest = np.square(points).sum(axis=1), np.empty(len(points))
    for first in range(0, len(points), _BLOCK):
        end = min(first + _BLOCK, len(points))
        distances = -2 * points[first:end] @ points[:end].T
        distances += lengths[:end]
        distances[:, first:][~np.tri(end - first, k=-1, dtype=bool)] = np.inf
        nearest[first:end] = distances.min(axis=1) + lengths[first:end]
    return nearest


def _merged(gaussians: Gaussians, posterior: Posterior, runs: int) -> tuple[Gaussians, Ints]:
    """The best optimum of each mode, and how many searches ended on it or one joined to it."""
    if not len(gaussians):
        return gaussians, np.empty(0, dtype=int)
    gaussians = gaussians[np.argsort(-gaussians.log_masses, kind="stable")]
    linked = gaussians.alike()
    few = _representatives(linked)[: math.isqrt(runs // len(_WAYPOINTS))]
    linked[np.ix_(few, few)] |= _no_valley_between(gaussians.centres[few], posterior)
    _, clusters = connected_components(linked, directed=False)
    chosen = _representatives(linked)
    return gaussians[chosen], np.bincount(clusters)[clusters[chosen]]


def _representatives(linked: Bools) -> Ints:
    """Those that are linked to none that was chosen before."""
    free = np.ones(len(linked), dtype=bool)
    chosen: list[int] = []
    while free.any() and len(chosen) < _MOST_MODES:
        chosen.append(int(free.argmax()))
        free &= ~linked[chosen[-1]]
    return np.array(chosen, dtype=int)


def _no_valley_between(centres: Floats, posterior: Posterior) -> Bools:
    first, second = np.triu_indices(len(centres), 1)
    between = [(1 - share) * centres[first] + share * centres[second] for share in _WAYPOINTS]
    log_density = posterior(np.concatenate([centres, *between])).log_density
    ends, way = log_density[: len(centres)], log_density[len(centres) :]
    lowest = way.reshape(len(_WAYPOINTS), len(first)).min(axis=0)
    level = np.zeros((len(centres),) * 2, dtype=bool)
    level[first, second] = lowest > np.minimum(ends[first], ends[second]) - _VALLEY
    return level | level.T
