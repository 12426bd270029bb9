"""The emcee move: every walker of every ensemble takes one of three steps, in one batch of runs.

- An independence step is a fresh draw from the proposal (Tierney, 1994). It crosses between modes,
  and where the proposal fits, most are independent draws from the posterior.
- A preconditioned Crank-Nicolson (pCN) step is shorter, and follows the proposal's local shape
  (Cotter et al., 2013).
- A differential-evolution (DE) step is the difference of two other walkers of the ensemble
  (ter Braak, 2006), and needs no proposal at all.
"""

from typing import Any

import attrs
import emcee
import numpy as np

from equifinal import Floats, Ints
from equifinal_glue import StudentMixture

_KINDS = INDEPENDENCE, PCN, DE = range(3)
_LEAST_WEIGHT = 0.08
_WANTED_ACCEPTANCE = 0.3


@attrs.frozen
class MoveSettings:
    """The weights of the independence, pCN and DE moves, and the step sizes of the last two."""

    weights: tuple[float, ...] = (0.5, 0.25, 0.25)
    pcn: float = 0.5
    de: float = 1.0


class MixedMove(emcee.moves.Move):
    """Its own `propose` spares emcee's loop over the walkers.

    A DE step reads only walkers that take another kind, and those read no others. So one step
    equals two updates in turn, each of which preserves the walkers' joint distribution.
    """

    def __init__(
        self,
        proposal: StudentMixture,
        settings: MoveSettings,
        ensembles: int,
        rng: np.random.Generator,
    ) -> None:
        self.proposal, self.settings = proposal, settings
        self.ensembles, self._rng = ensembles, rng
        self._tried, self._accepted = np.zeros((2, len(_KINDS)))
        self._squared_jumps: Any = 0.0

    @property
    def acceptance(self) -> float:
        return float(self._accepted.sum() / max(self._tried.sum(), 1))

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Any]:
        here, rng = state.coords, self._rng
        walkers = rng.permuted(np.arange(len(here)).reshape(self.ensembles, -1), axis=1)
        ends = np.rint(np.cumsum(self.settings.weights) * walkers.shape[1]).astype(int)
        independence, pcn, de = (part.ravel() for part in np.split(walkers, ends[:-1], axis=1))
        settled = walkers[:, : ends[PCN]]

        there = np.empty_like(here)
        there[independence] = self.proposal.draw(len(independence), rng)
        steps = np.minimum(self.settings.pcn * self._jitter(len(pcn)), 1)
        there[pcn] = self.proposal.crank_nicolson(here[pcn], steps, rng)
        there[de] = here[de] + self._differences(here, settled, len(de))

        proposed = emcee.State(there, *model.log_prob_fn(there))
        log_odds = proposed.log_prob - state.log_prob
        guided = settled.ravel()
        forth, back = np.split(self.proposal.log_density(np.r_[there[guided], here[guided]]), 2)
        log_odds[guided] += back - forth
        accepted = -rng.standard_exponential(len(here)) < log_odds

        squares = np.where(accepted[:, None], there - here, 0) ** 2
        self._tried += [len(kind) for kind in (independence, pcn, de)]
        self._accepted += [accepted[kind].sum() for kind in (independence, pcn, de)]
        self._squared_jumps += np.array(
            [squares[kind].sum(axis=0) for kind in (independence, pcn, de)]
        )
        proposed = emcee.State(
            there[accepted], proposed.log_prob[accepted], proposed.blobs[accepted]
        )
        return self.update(state, proposed, accepted, subset=accepted), accepted

    def tuned(self, variances: Floats) -> MoveSettings:
        """Weight independence steps by their acceptance, since where they fail only short steps
        reach the tails.

        pCN and DE share the rest by how far each moved the slowest parameter.
        """
        tried = np.maximum(self._tried, 1)
        acceptance = self._accepted / tried
        independence = np.clip(
            1.8 * acceptance[INDEPENDENCE] - 0.4, 2 * _LEAST_WEIGHT, 1 - 2 * _LEAST_WEIGHT
        )
        reach = (self._squared_jumps / tried[:, None] / (variances + 1e-300)).min(axis=1) + 1e-300
        de = (1 - independence) * reach[DE] / (reach[PCN] + reach[DE])
        de = np.clip(de, _LEAST_WEIGHT, min(1 - independence - _LEAST_WEIGHT, 0.5))
        weights = independence, 1 - independence - de, de
        longer = np.clip(acceptance / _WANTED_ACCEPTANCE, 0.3, 2)
        pcn, de = self.settings.pcn * longer[PCN], self.settings.de * longer[DE]
        return MoveSettings(weights, min(pcn, 0.8), min(de, 1.0))

    def _differences(self, here: Floats, helpers: Ints, count: int) -> Floats:
        ensemble, size = np.repeat(np.arange(len(helpers)), count // len(helpers)), helpers.shape[1]
        first = self._rng.integers(size, size=count)
        second = (first + self._rng.integers(1, size, size=count)) % size
        lengths = self.settings.de * 2.38 / np.sqrt(2 * here.shape[1]) * self._jitter(count)
        return lengths[:, None] * (here[helpers[ensemble, first]] - here[helpers[ensemble, second]])

    def _jitter(self, count: int) -> Floats:
        """Factors around 1, with a tail of short steps for walkers in tight corners."""
        return 1.6 * np.exp(-0.7 * self._rng.standard_exponential(count))
