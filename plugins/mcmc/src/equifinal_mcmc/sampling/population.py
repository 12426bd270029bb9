"""Population Monte Carlo (Cappé et al., 2008): a Gaussian mixture is fitted to the density itself.

A mixture that is fitted to walkers, and then moves them, never learns of a tail that they lack.
Here a component has as many draws as any other, however little its mass. One that fits badly is
split, and a new one is put where most mass is left uncovered. So the mixture grows along a tail, or
into a funnel's neck, as fast as it fits the bulk.
"""

import math

import attrs
import numpy as np
from scipy.special import logsumexp

from equifinal import Bools, Floats
from equifinal_glue import Mixture

from .components import Strata
from .posterior import Posterior

_MOST_COMPONENTS, _MOST_COVARIANCES = 1024, 102_400
_DRAWS_A_DIMENSION = 16
# A component that is not about to be split is refitted once in so many rounds.
_PERIOD = 6
# In Kullback-Leibler divergence. A component whose misfit is still falling is only refitted.
_MOST_MISFIT, _FALLING = 0.5, 0.7
_WORTH_SPLITTING, _WORTH_COVERING, _WORTH_KEEPING = 1e-4, 1e-5, 1e-6
_MOST_LOG_FALL = 3.0
# Mass is uncovered by as much as it exceeds this many times the mixture's.
_COVERED = 4
_RESAMPLED = 4000


class Population:
    """The components wait in a queue: those that have just been refitted are last."""

    def __init__(self, posterior: Posterior, mixture: Mixture, runs_a_round: int) -> None:
        self._posterior, self.mixture, self._runs_a_round = posterior, mixture, runs_a_round
        self._misfits, self._doubts = np.full(len(mixture), np.inf), np.ones(len(mixture))
        self._log_mass = 0.0
        self.most_components = min(_MOST_COMPONENTS, _MOST_COVARIANCES // mixture.dimension**2)
        self.merit = -np.inf
        """The log of the mass that it has found, less its components' mean misfit."""

    @property
    def doubt(self) -> float:
        """The share of the mass that is uncovered, or in components that fit badly."""
        return float(self.mixture.shares @ self._doubts)

    @property
    def cost(self) -> int:
        """The runs that the next round will take."""
        count = int(self._due().sum())
        return count * self._draws_each(count)

    def advance(self, rng: np.random.Generator) -> None:
        """One step of expectation-maximisation for the components that are due."""
        due = self._due()
        strata, log_ratios = self._explore(due, rng)
        log_gains = np.full(len(due), self._log_mass)
        log_gains[due] = logsumexp(log_ratios, axis=1, b=strata.base)
        if log_gains.max() == -np.inf:
            self.mixture = attrs.evolve(self.mixture, factors=self.mixture.factors / 2)
            return
        self._log_mass = float(logsumexp(log_gains, b=self.mixture.shares))
        log_gains, log_ratios = log_gains - self._log_mass, log_ratios - self._log_mass
        shares = self.mixture.shares * np.exp(np.maximum(log_gains, -_MOST_LOG_FALL))
        self.mixture = attrs.evolve(self.mixture, shares=shares)
        strata = attrs.evolve(strata, mixture=self.mixture[due])

        weights, tempered = strata.weights(log_ratios), strata.tempered(log_ratios)
        uncovered = weights * np.maximum(1 - _COVERED * np.exp(-log_ratios), 0)
        before, misfits = self._misfits[due], strata.divergences(weights)
        self._misfits[due] = misfits
        self._doubts[due] = np.where(misfits > _MOST_MISFIT, 1, uncovered.sum(axis=1))
        self.merit = self._log_mass - float(shares @ self._misfits)

        split = self._to_split(shares[due], misfits, before)
        born = strata[split].halves(tempered[split])
        if len(due) + split.sum() < self.most_components:
            born.append(_covering(strata[~split], uncovered[~split]))
        kept = ~split & ((shares[due] > _WORTH_KEEPING) | (log_gains[due] > 0) | (before == np.inf))
        parts = self.mixture[~due], strata[kept].refitted(tempered[kept]), *born
        self.mixture = Mixture.joined(*((1, each) for each in parts))
        queue, count = np.r_[np.flatnonzero(~due), np.flatnonzero(due)[kept]], sum(map(len, born))
        self._misfits = np.r_[self._misfits[queue], np.full(count, np.inf)]
        self._doubts = np.r_[self._doubts[queue], np.ones(count)]

    def resampled(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws that lean towards the tails, and others that are held out from them."""
        strata, log_ratios = self._explore(np.ones(len(self.mixture), dtype=bool), rng)
        odds = (np.sqrt(self.mixture.shares)[:, None] * strata.tempered(log_ratios)).cumsum()
        rows = odds.searchsorted(odds[-1] * (np.arange(_RESAMPLED) + rng.random()) / _RESAMPLED)
        points, held = strata.points.reshape(len(odds), -1)[rows], rows % 4 == 0
        return points[~held], points[held]

    def _explore(self, which: Bools, rng: np.random.Generator) -> tuple[Strata, Floats]:
        """Draws of these components, and the log of the posterior's density over the mixture's."""
        strata = Strata.drawn(self.mixture[which], self._draws_each(int(which.sum())), rng)
        points = strata.points.reshape(-1, self.mixture.dimension)
        log_ratios = self._posterior(points).log_density - self.mixture.log_density(points)
        return strata, log_ratios.reshape(strata.base.shape)

    def _due(self) -> Bools:
        count = len(self.mixture)
        turns = max(count / _PERIOD, self._runs_a_round // self._draws_each(_MOST_COMPONENTS))
        unfit = (self._misfits > _MOST_MISFIT) & (self.mixture.shares > _WORTH_SPLITTING)
        unfit &= count < self.most_components
        return (np.arange(count) < turns) | unfit | (self._misfits == np.inf)

    def _draws_each(self, count: int) -> int:
        return max(_DRAWS_A_DIMENSION * (self.mixture.dimension + 2), self._runs_a_round // count)

    def _to_split(self, shares: Floats, misfits: Floats, before: Floats) -> Bools:
        """The worst few of those that refitting has not mended."""
        most = min(math.ceil(0.3 * len(shares)) + 1, self.most_components - len(self.mixture))
        ready = (misfits > np.fmax(_MOST_MISFIT, _FALLING * before)) & (shares > _WORTH_SPLITTING)
        places = np.argsort(np.argsort(np.where(ready, -np.sqrt(shares) * misfits, 0)))
        return ready & (places < most)


def _covering(strata: Strata, uncovered: Floats) -> Mixture:
    """A component for the most mass that any has left uncovered, if that is worth one."""
    masses = strata.mixture.shares * uncovered.sum(axis=1)
    most = masses == masses.max(initial=_WORTH_COVERING)
    fitted = strata[most].refitted(uncovered[most] / uncovered[most].sum(axis=1, keepdims=True))
    return attrs.evolve(fitted, shares=masses[most])
