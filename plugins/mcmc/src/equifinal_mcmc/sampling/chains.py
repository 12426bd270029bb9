"""Starting the ensembles, stepping them with emcee, and keeping a thinned record."""

from functools import partial

import emcee
import numpy as np

from equifinal import Floats, Ints
from equifinal_glue import StudentMixture

from .posterior import Posterior

_CANDIDATES_A_WALKER = 8


def start(
    posterior: Posterior, proposal: StudentMixture, count: int, rng: np.random.Generator
) -> emcee.State | None:
    """Walkers picked from the proposal by importance, without repeats if there are enough."""
    points = proposal.draw(_CANDIDATES_A_WALKER * count, rng)
    log_density, blobs = _density_and_blobs(points, posterior)
    if not (possible := int(np.sum(log_density > -np.inf))):
        return None
    keys = log_density - proposal.log_density(points) + rng.gumbel(size=len(points))
    picked = rng.permutation(np.resize(np.argsort(-keys, kind="stable")[:possible], count))
    return emcee.State(points[picked], log_density[picked], blobs[picked])


def _density_and_blobs(points: Floats, posterior: Posterior) -> tuple[Floats, Floats]:
    evaluated = posterior(points)
    ids = evaluated.spread(evaluated.evaluation.ids, -1)
    log_likelihood = evaluated.spread(evaluated.evaluation.log_likelihood, -np.inf)
    return evaluated.log_density, np.column_stack([ids, log_likelihood, evaluated.values])


class Chains:
    """A stretch of steps under fixed moves, each of which has its weight.

    Its arrays are `(ensembles, walkers, kept steps, ...)`.
    Whenever it holds more than `most_draws`, it drops every other step that it has kept.
    """

    def __init__(
        self,
        posterior: Posterior,
        state: emcee.State,
        moves: list[tuple[emcee.moves.Move, float]],
        ensembles: int,
        most_draws: int,
        rng: np.random.Generator,
    ) -> None:
        seeded = np.random.RandomState(rng.integers(2**32)).get_state()
        self.state = emcee.State(state.coords, state.log_prob, state.blobs, seeded)
        self.ensembles, self.walkers, self.steps, self.thin = ensembles, len(state.coords), 0, 1
        self._most_kept, self._moved = max(most_draws // self.walkers, 16), 0
        self._posterior = posterior
        self._kept: list[Floats] = []
        density = partial(_density_and_blobs, posterior=posterior)
        self._sampler = emcee.EnsembleSampler(*state.coords.shape, density, moves=moves)
        # emcee's wrappers loop over the walkers, and print every array on any exception.
        self._sampler.log_prob_fn = self._sampler.compute_log_prob = density

    @property
    def acceptance(self) -> float:
        return self._moved / max(self.steps * self.walkers, 1)

    def advance(self, steps: int) -> None:
        before, left = self.state.coords, self._posterior.left
        for state in self._sampler.sample(
            self.state, iterations=steps, store=False, skip_initial_state_check=True
        ):
            self.state, self.steps = state, self.steps + 1
            self._moved += int((state.coords != before).any(axis=1).sum())
            before = state.coords.copy()
            if self.steps % self.thin == 0:
                self._kept.append(np.column_stack([state.log_prob, state.blobs, state.coords]))
            if len(self._kept) > self._most_kept:
                self._kept, self.thin = self._kept[1::2], 2 * self.thin
        # A user's move may make no runs, and must still use up the budget.
        self._posterior.left = min(self._posterior.left, left - steps * self.walkers // 4)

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
        return self._columns(slice(3, -self.state.coords.shape[1]))

    @property
    def points(self) -> Floats:
        return self._columns(slice(-self.state.coords.shape[1], None))

    def _columns(self, which: int | slice) -> Floats:
        by_walker = np.stack([step[:, which] for step in self._kept], axis=1)
        return by_walker.reshape(self.ensembles, -1, *by_walker.shape[1:])


def flat(points: Floats) -> Floats:
    """The chains' points as `(draws, parameters)`."""
    return points.reshape(-1, points.shape[-1])
