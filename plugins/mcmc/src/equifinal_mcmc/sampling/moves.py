"""The default move: every walker of every ensemble takes one of three steps, in one batch of runs.

- An independence step is a fresh draw from the proposal (Tierney, 1994). It crosses between modes,
  and where the proposal fits, most are independent draws from the posterior.
- A preconditioned Crank-Nicolson (pCN) step is shorter, and follows the proposal's local shape
  (Cotter et al., 2013).
- A differential-evolution (DE-MC) step is the difference of two other walkers of the ensemble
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

    weights: tuple[float, ...] = (0.6, 0.2, 0.2)
    pcn: float = 0.5
    de: float = 1.0


class MixedMove(emcee.moves.Move):
    """Its own `propose` spares emcee's loop over the walkers.

    A DE step reads only walkers that take no DE step, and those read no others. So one step equals
    two updates in turn, each of which preserves the walkers' joint distribution. Hence at most half
    take one, and the others that drew it rest.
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
        self.log_ratios = [np.empty(0)]
        """Of posterior over proposal, at each independence step's draw."""

    @property
    def acceptance(self) -> Floats:
        """Of each kind of step."""
        return np.asarray(self._accepted / np.maximum(self._tried, 1))

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Any]:
        here, rng = state.coords, self._rng
        walkers = rng.permuted(np.arange(len(here)).reshape(self.ensembles, -1), axis=1)
        size = walkers.shape[1]
        ends = (np.cumsum(self.settings.weights[:DE]) * size + rng.random()).astype(int)
        helpers = max(ends[PCN], size // 2)
        parts = np.split(walkers, [*ends, helpers], axis=1)
        independence, pcn, _, de = (part.ravel() for part in parts)
        kinds, guided = (independence, pcn, de), np.r_[independence, pcn]
        moving = np.r_[guided, de]

        steps = np.minimum(self.settings.pcn * self._jitter(len(pcn)), 1)
        there = np.r_[
            self.proposal.draw(len(independence), rng),
            self.proposal.crank_nicolson(here[pcn], steps, rng),
            here[de] + self._differences(here, walkers[:, :helpers], len(de)),
        ]
        log_density, blobs = model.log_prob_fn(there)
        log_odds = log_density - state.log_prob[moving]
        both = np.r_[there[: len(guided)], here[guided]]
        forth, back = np.split(self.proposal.log_density(both), 2)
        log_odds[: len(guided)] += back - forth
        taken = -rng.standard_exponential(len(moving)) < log_odds

        accepted, jumps = np.zeros(len(here), dtype=bool), np.zeros_like(here)
        moved = moving[taken]
        accepted[moved], jumps[moved] = True, there[taken] - here[moved]
        self.log_ratios.append(log_density[: len(independence)] - forth[: len(independence)])
        self._tried += [len(kind) for kind in kinds]
        self._accepted += [accepted[kind].sum() for kind in kinds]
        self._squared_jumps += np.array([np.square(jumps[kind]).sum(axis=0) for kind in kinds])
        here[moved], state.log_prob[moved] = there[taken], log_density[taken]
        state.blobs[moved] = blobs[taken]
        return state, accepted

    def tuned(self, variances: Floats) -> MoveSettings:
        """Weight independence steps by their acceptance, since where they fail only short steps
        reach the tails.

        pCN and DE share the rest by how far each moved the slowest parameter.
        """
        tried = np.maximum(self._tried, 1)
        acceptance = self.acceptance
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
