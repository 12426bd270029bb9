"""Starting the ensembles, stepping them with emcee, and keeping a thinned record."""

from functools import partial

import emcee
import numpy as np

from equifinal import Floats, Ints
from equifinal_glue import StudentMixture

from .moves import MixedMove
from .posterior import Posterior
from .transport import TransportMap

_CANDIDATES_A_WALKER = 4


def start(
    posterior: Posterior, proposal: StudentMixture, count: int, rng: np.random.Generator
) -> emcee.State | None:
    """Walkers picked from the proposal by importance, without repeats if there are enough."""
    points = proposal.draw(_CANDIDATES_A_WALKER * count, rng)
    log_density, blobs = _density_and_blobs(points, posterior, TransportMap())
    if not (possible := int(np.sum(log_density > -np.inf))):
        return None
    keys = log_density - proposal.log_density(points) + rng.gumbel(size=len(points))
    picked = rng.permutation(np.resize(np.argsort(-keys, kind="stable")[:possible], count))
    return emcee.State(points[picked], log_density[picked], blobs[picked])


def _density_and_blobs(
    points: Floats, posterior: Posterior, transport: TransportMap
) -> tuple[Floats, Floats]:
    plain, log_jacobian = transport.backward(points)
    evaluated = posterior(plain)
    ids = evaluated.spread(evaluated.evaluation.ids, -1)
    log_likelihood = evaluated.spread(evaluated.evaluation.log_likelihood, -np.inf)
    log_density = evaluated.log_density + np.nan_to_num(log_jacobian)
    return log_density, np.column_stack([ids, log_likelihood, evaluated.values])


class Chains:
    """A stretch of steps under one fixed move, in the coordinates of one transport map.

    Its arrays are `(ensembles, walkers, kept steps, ...)`.
    Whenever it holds more than `most_draws`, it drops every other step that it has kept.
    """

    def __init__(
        self,
        posterior: Posterior,
        plain: emcee.State,
        transport: TransportMap,
        move: MixedMove,
        most_draws: int,
    ) -> None:
        points, log_jacobian = transport.forward(plain.coords)
        self._state = emcee.State(points, plain.log_prob + log_jacobian, plain.blobs)
        self.transport, self.move = transport, move
        self.walkers, self.steps, self.thin = len(points), 0, 1
        self._most_kept = max(most_draws // self.walkers, 16)
        self._kept: list[Floats] = []
        density = partial(_density_and_blobs, posterior=posterior, transport=transport)
        # The move draws from the study's generator, so emcee's own has nothing to decide.
        self._sampler = emcee.EnsembleSampler(*points.shape, density, moves=move, vectorize=True)
        # emcee wraps it in a function that prints every array on any exception, even on Ctrl-C.
        self._sampler.log_prob_fn = density

    def plain_state(self) -> emcee.State:
        points, log_jacobian = self.transport.backward(self._state.coords)
        return emcee.State(points, self._state.log_prob - log_jacobian, self._state.blobs)

    def advance(self, steps: int) -> None:
        for state in self._sampler.sample(
            self._state, iterations=steps, store=False, skip_initial_state_check=True
        ):
            self._state, self.steps = state, self.steps + 1
            if self.steps % self.thin == 0:
                self._kept.append(np.column_stack([state.log_prob, state.blobs, state.coords]))
            if len(self._kept) > self._most_kept:
                self._kept, self.thin = self._kept[1::2], 2 * self.thin

    @property
    def log_density(self) -> Floats:
        return self._columns(0)

    @property
    def ids(self) -> Ints:
        return self._columns(1).astype(np.int64)

    @property
    def log_likelihood(self) -> Floats:
        return self._columns(2)

    @property
    def values(self) -> Floats:
        return self._columns(slice(3, -self._state.coords.shape[1]))

    @property
    def points(self) -> Floats:
        return self._columns(slice(-self._state.coords.shape[1], None))

    def _columns(self, which: int | slice) -> Floats:
        by_walker = np.stack([step[:, which] for step in self._kept], axis=1)
        return by_walker.reshape(self.move.ensembles, -1, *by_walker.shape[1:])


def flat(points: Floats) -> Floats:
    """The chains' points as `(draws, parameters)`."""
    return points.reshape(-1, points.shape[-1])
