"""The emcee move: every walker of every ensemble takes one of three steps, in one batch of runs.

- A leap is a fresh draw from the proposal (Tierney, 1994). It crosses between modes, and where the
  proposal fits, most leaps are independent draws from the posterior.
- A glide is a shorter step that follows the proposal's local shape.
- A stride is the difference of two other walkers of the ensemble (ter Braak, 2006), and needs no
  proposal at all.
"""

from typing import Any

import attrs
import emcee
import numpy as np

from equifinal import Floats, Ints

from .proposal import Proposal

_KINDS = LEAP, GLIDE, STRIDE = range(3)
_LEAST_SHARE = 0.08
_WANTED_ACCEPTANCE = 0.3


@attrs.frozen
class Gait:
    """The shares of walkers that leap, glide and stride, and the lengths of the last two."""

    shares: tuple[float, ...] = (0.5, 0.25, 0.25)
    glide: float = 0.5
    stride: float = 1.0


class Blend(emcee.moves.Move):
    """Its own `propose` spares emcee's loop over the walkers.

    Those that stride look only at those that do not, and those look at nobody. So one step equals
    two updates in turn, each of which leaves the walkers' joint distribution as it is.
    """

    def __init__(
        self, proposal: Proposal, gait: Gait, ensembles: int, rng: np.random.Generator
    ) -> None:
        self.proposal, self.gait = proposal, gait
        self.ensembles, self._rng = ensembles, rng
        self._tried, self._accepted = np.zeros((2, len(_KINDS)))
        self._travelled: Any = 0.0

    @property
    def acceptance(self) -> float:
        return float(self._accepted.sum() / max(self._tried.sum(), 1))

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Any]:
        here, rng = state.coords, self._rng
        walkers = rng.permuted(np.arange(len(here)).reshape(self.ensembles, -1), axis=1)
        ends = np.rint(np.cumsum(self.gait.shares) * walkers.shape[1]).astype(int)
        leap, glide, stride = (part.ravel() for part in np.split(walkers, ends[:-1], axis=1))
        settled = walkers[:, : ends[GLIDE]]

        there = np.empty_like(here)
        there[leap] = self.proposal.draw(len(leap), rng)
        steps = np.minimum(self.gait.glide * self._variety(len(glide)), 1)
        there[glide] = self.proposal.glide(here[glide], steps, rng)
        there[stride] = here[stride] + self._strides(here, settled, len(stride))

        proposed = emcee.State(there, *model.log_prob_fn(there))
        log_odds = proposed.log_prob - state.log_prob
        guided = settled.ravel()
        forth, back = np.split(self.proposal.log_density(np.r_[there[guided], here[guided]]), 2)
        log_odds[guided] += back - forth
        accepted = -rng.standard_exponential(len(here)) < log_odds

        squares = np.where(accepted[:, None], there - here, 0) ** 2
        self._tried += [len(kind) for kind in (leap, glide, stride)]
        self._accepted += [accepted[kind].sum() for kind in (leap, glide, stride)]
        self._travelled += np.array([squares[kind].sum(axis=0) for kind in (leap, glide, stride)])
        proposed = emcee.State(
            there[accepted], proposed.log_prob[accepted], proposed.blobs[accepted]
        )
        return self.update(state, proposed, accepted, subset=accepted), accepted

    def better_gait(self, variances: Floats) -> Gait:
        """Leap as often as leaps succeed. Where they fail, only short steps reach the tails.

        Gliding and striding share the rest by how far each moved the slowest parameter.
        """
        tried = np.maximum(self._tried, 1)
        acceptance = self._accepted / tried
        leap = np.clip(1.8 * acceptance[LEAP] - 0.4, 2 * _LEAST_SHARE, 1 - 2 * _LEAST_SHARE)
        reach = (self._travelled / tried[:, None] / (variances + 1e-300)).min(axis=1) + 1e-300
        striding = (1 - leap) * reach[STRIDE] / (reach[GLIDE] + reach[STRIDE])
        striding = np.clip(striding, _LEAST_SHARE, min(1 - leap - _LEAST_SHARE, 0.5))
        shares = leap, 1 - leap - striding, striding
        longer = np.clip(acceptance / _WANTED_ACCEPTANCE, 0.3, 2)
        glide, stride = self.gait.glide * longer[GLIDE], self.gait.stride * longer[STRIDE]
        return Gait(shares, min(glide, 0.8), min(stride, 1.0))

    def _strides(self, here: Floats, helpers: Ints, count: int) -> Floats:
        ensemble, size = np.repeat(np.arange(len(helpers)), count // len(helpers)), helpers.shape[1]
        first = self._rng.integers(size, size=count)
        second = (first + self._rng.integers(1, size, size=count)) % size
        lengths = self.gait.stride * 2.38 / np.sqrt(2 * here.shape[1]) * self._variety(count)
        return lengths[:, None] * (here[helpers[ensemble, first]] - here[helpers[ensemble, second]])

    def _variety(self, count: int) -> Floats:
        """Factors around 1, with a tail of short steps for walkers in tight corners."""
        return 1.6 * np.exp(-0.7 * self._rng.standard_exponential(count))
