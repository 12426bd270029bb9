"""Finding the posterior's modes from the priors alone."""

import itertools
import math

import attrs
import numpy as np
from scipy.sparse.csgraph import connected_components

from equifinal import Bools, Floats, Ints
from equifinal_glue import Mixture

from .evolution_strategy import Gaussians, optimise, trials_for
from .posterior import Posterior

_PILOT_A_SEARCH = 512
_MOST_COMPARED = 2048
_CANDIDATES_A_START, _MOST_TESTS = 16, 6
_BLOCK = 32
_ROUNDS_A_PILOT = 3
# Of m like modes, 6 m random starts miss a given one once in 400 times.
_SEARCHES_A_MODE = 6
# In `searches`, since the last new heavy mode.
_MOST_FRUITLESS = 3
_MOST_MODES = 256
# In log-mass below the best. A Gaussian understates a crooked mode, so the first is generous.
_WORTH_KEEPING = 15
_WORTH_CONFIRMING = 4
# Uneven shares of the way between two optima, so that evenly spaced modes cannot lie on all.
_WAYPOINTS = (0.13, 0.29, 0.53, 0.83)
_VALLEY = 3


@attrs.frozen(eq=False)
class Modes:
    gaussians: Gaussians
    """The modes that may hold mass. Empty if none was found."""
    arrivals: Floats
    """Where each search that may have found mass ended. Empty if the modes are too many to keep."""
    searches: int
    confirmed: bool
    """Whether several searches reached each of the heavy modes."""

    def mixture(self) -> Mixture:
        """Weights are flattened, since the masses are rough."""
        weights = np.exp((self.gaussians.log_masses - self.gaussians.log_masses.max()) / 3)
        factors = self.gaussians.factors
        return Mixture(weights / weights.sum(), self.gaussians.centres, factors)


def find_modes(posterior: Posterior, searches: int, runs: int, rng: np.random.Generator) -> Modes:
    """Search in rounds that steer clear of the known modes, until no others turn up.

    A heavy mode is known once two searches have reached it.
    """
    d, stop = posterior.dimensions, posterior.left - runs
    usual_cost = trials_for(d) * 8 * (6 + d)
    searches = min(searches, max(runs // usual_cost, 4))
    found = distinct = known = Gaussians.none(d)
    count = most = fruitless = 0
    for turn in itertools.count():
        posterior.evaluate.announce("searching for modes")
        if turn % _ROUNDS_A_PILOT == 0:
            size = min(_PILOT_A_SEARCH * searches, (posterior.left - stop) // 12)
            pilot = _Pilot(posterior, size, rng)
        affordable = (posterior.left - stop) // usual_cost
        starts = pilot.starts(max(searches // 2, min(2 * most, affordable)), known)
        allowed = (posterior.left - stop) * (3 if turn else 2) // 3
        found += optimise(posterior, starts, distinct, allowed, rng)
        heavy = found[found.log_masses > found.log_masses.max() - _WORTH_KEEPING]
        distinct, clusters, visits = _merged(heavy, posterior, runs // 20)
        light = distinct.log_masses < found.log_masses.max() - _WORTH_CONFIRMING
        sure = light | (visits > 1)
        known, before, count = distinct[sure], count, len(set(clusters[sure]))
        fruitless = 0 if (now := len(set(clusters[~light]))) > most else fruitless + len(starts)
        most = max(most, now)
        confirmed = 0 < len(known) == len(distinct) < _MOST_MODES
        patience = _SEARCHES_A_MODE * most
        settled = confirmed and count <= before and fruitless >= patience
        spent = turn and posterior.left - stop < searches * usual_cost / 4
        crowded = len(distinct) == _MOST_MODES
        if settled or spent or crowded or fruitless > _MOST_FRUITLESS * searches + patience:
            break
    return Modes(distinct, heavy.centres[: len(heavy) * (not crowded)], len(found), confirmed)


class _Pilot:
    """Prior draws, the best first, among which searches start."""

    def __init__(self, posterior: Posterior, size: int, rng: np.random.Generator) -> None:
        points = posterior.coordinates.points(posterior.space.draw(size, rng))
        evaluated = posterior(points)
        shortfall = np.where(evaluated.log_density > -np.inf, 0, posterior.shortfall(evaluated))
        order = np.lexsort((shortfall, -evaluated.log_density))
        self._posterior, self._points = posterior, points[order]
        self._values, self._heights = evaluated.values[order], evaluated.log_density[order]
        self._unused, self._guided = np.ones(size, dtype=bool), int(np.sum(shortfall < np.inf))

    def starts(self, count: int, known: Gaussians) -> Floats:
        """The first few of a ranking may all lie in one basin. Those furthest from any that ranks
        higher are the tops of separate ones (Preuss, 2010)."""
        rows = np.flatnonzero(self._unused & (self._heights > -np.inf))
        if len(known) and len(rows) >= count:
            rows = self._by_valleys(rows, known)[: _CANDIDATES_A_START * count]
        else:
            rows = np.flatnonzero(self._unused)[: max(self._guided, count)]
            # Ever fewer of the worse draws are compared.
            places = (len(rows) - 1) * np.linspace(0, 1, _MOST_COMPARED) ** 2
            rows = rows[np.unique(places.astype(int))]
        # Under the priors their `tanh` is about uniform, so none is isolated just by being rare.
        isolation = _distance_to_earlier(np.tanh(0.8 * self._points[rows]))
        isolation[: count // 3] = np.inf
        rows = rows[np.argsort(-isolation, kind="stable")[:count]]
        self._unused[rows] = False
        return self._points[rows]

    def _by_valleys(self, rows: Ints, known: Gaussians) -> Ints:
        """First those that gain least on the way to any known mode, as in the hill-valley test
        (Ursem, 1999). A draw in another mode's basin need be neither high nor isolated."""
        posterior, tested = self._posterior, rows
        tops, losses = posterior(known.centres), np.full(len(self._points), np.inf)
        for modes in known.distances(self._points).argsort(axis=0)[:_MOST_TESTS]:
            values = self._values[tested]
            between = values + _WAYPOINTS[1] * (tops.values[modes[tested]] - values)
            heights = posterior(posterior.coordinates.points(between)).log_density
            top = tops.log_density[modes[tested]]
            loss = (top - heights) / np.maximum(top - self._heights[tested], 1)
            losses[tested] = np.fmin(losses[tested], loss)
            rows = rows[np.argsort(-losses[rows], kind="stable")]
            tested = rows[: len(tested) // 2]
        return rows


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


def _merged(gaussians: Gaussians, posterior: Posterior, runs: int) -> tuple[Gaussians, Ints, Ints]:
    """The best optimum of each mode, its cluster along ridges, and that cluster's searches."""
    if not len(gaussians):
        return gaussians, np.empty(0, dtype=int), np.empty(0, dtype=int)
    gaussians = gaussians[np.argsort(-gaussians.log_masses, kind="stable")]
    linked = gaussians.alike()
    few = _representatives(linked)[: math.isqrt(runs // len(_WAYPOINTS))]
    linked[np.ix_(few, few)] |= _no_valley_between(gaussians.centres[few], posterior)
    clusters = connected_components(linked, directed=False)[1].astype(np.int64)
    chosen = _representatives(linked)
    return gaussians[chosen], clusters[chosen], np.bincount(clusters)[clusters[chosen]]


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
