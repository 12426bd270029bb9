"""Metropolis-within-Gibbs, for all chains and all groups at once."""

import math

import numpy as np

from equifinal import Bools, Floats, Ints

from .factorisation import Factorisation
from .mixtures import Components
from .transport import Transport

_INDEPENDENCE, _WALK, _NON_CENTRED = range(3)
_SHARED_MOVES_A_SWEEP = 2
_NON_CENTRED_SHARE, _LEAST_SHARE = 0.1, 0.15
_TARGET_ACCEPTANCE, _ADAPTATION = 0.3, 0.5
_TRIES_TO_START = 10
# In draws for each parameter: what a mode's last fit counts for, beside the new draws.
_INERTIA = 10
_LEAST_MODE_SHARE = 0.05


class _Tuning:
    """The random walk's step, and how often to try it: one of each for each of `shape`."""

    def __init__(self, shape: tuple[int, ...], size: int) -> None:
        self.step = np.full(shape, 2.4 / math.sqrt(size))
        self.independence = np.full(shape, 0.7)
        self._tries, self._jumps = np.zeros((2, *shape)), np.zeros((2, *shape))

    def learn(self, independent: Bools, walked: Bools, taken: Bools, jumps: Floats) -> None:
        surplus = (walked * (taken - _TARGET_ACCEPTANCE)).sum(axis=0) / (walked.sum(axis=0) + 2)
        self.step = self.step * np.exp(_ADAPTATION * surplus)
        kinds = np.array([independent, walked])
        self._tries += kinds.sum(axis=1)
        self._jumps += np.where(kinds & taken, jumps, 0).sum(axis=1)

    def share_out(self) -> None:
        """In proportion to the mean squared jump that each move has made."""
        independent, walked = (self._jumps + 1e-9) / (self._tries + 1)
        self.independence = np.clip(
            independent / (independent + walked), _LEAST_SHARE, 1 - _LEAST_SHARE
        )
        self._tries[:] = self._jumps[:] = 0


class Chains:
    """They start twice as far apart as the approximation is wide, and in all of its modes."""

    def __init__(
        self, posterior: Factorisation, transport: Transport, count: int, rng: np.random.Generator
    ) -> None:
        self._posterior, self.transport, self._rng = posterior, transport, rng
        groups, size = posterior.own.shape
        self._own_tuning, self._tuning = (
            _Tuning((groups,), size),
            _Tuning((), posterior.shared.size),
        )
        self.shared, self.own = (
            np.zeros((count, posterior.shared.size)),
            np.zeros((count, groups, size)),
        )
        self._common, self._factors = np.full(count, -np.inf), np.zeros((count, groups))
        modes = transport.shared[np.arange(count) % len(transport.shared)]
        for spread in 2.0 * 0.5 ** np.arange(_TRIES_TO_START):
            shared = modes.placed(spread * rng.standard_normal(self.shared.shape))
            mixtures = transport.own(shared)
            labels = (
                (mixtures.log_masses > -np.inf) + rng.random(mixtures.log_masses.shape)
            ).argmax(axis=0)
            own = mixtures.picked(labels).placed(spread * rng.standard_normal(self.own.shape))
            self._take(~np.isfinite(self.log_density), shared, own, *posterior(shared, own))
            if np.isfinite(self.log_density).all():
                break

    @property
    def log_density(self) -> Floats:
        return self._common + self._factors.sum(axis=1)

    def sweep(self, tune: bool = False) -> None:
        self._move_groups(tune)
        for _ in range(_SHARED_MOVES_A_SWEEP):
            self._move_shared(tune)

    def retune(self, draws: Floats) -> None:
        """Fit the proposals to these draws of the shared parameters."""
        last = self.transport.shared
        labels, fitted = last[:, None].nearest(draws), []
        for k, (centre, root) in enumerate(zip(last.centres, last.roots, strict=True)):
            near, inertia = draws[labels == k], _INERTIA * len(centre)
            centre = (near.sum(axis=0) + inertia * centre) / (len(near) + inertia)
            scatter = (near - centre).T @ (near - centre) + inertia * root @ root.T
            log_share = math.log(len(near) / len(draws) + _LEAST_MODE_SHARE)
            fitted.append((centre, np.linalg.cholesky(scatter / (len(near) + inertia)), log_share))
        shared = Components(*map(np.array, zip(*fitted, strict=True)))
        self.transport = self.transport.refitted(self._posterior, shared, self._rng)
        self._tuning.share_out()
        self._own_tuning.share_out()

    def _move_groups(self, tune: bool) -> None:
        """One run holds a proposal for every group, and each is accepted or rejected alone."""
        rng, tuning, mixtures = self._rng, self._own_tuning, self.transport.own(self.shared)
        proposal, main = mixtures.defended(), mixtures[0]
        independent = rng.random(self._factors.shape) < tuning.independence
        drawn = proposal.draw(rng.random((*independent.shape, 1 + self.own.shape[-1])))
        steps = tuning.step[:, None] * rng.standard_normal(self.own.shape)
        own = np.where(independent[..., None], drawn, self.own + main.placed(steps) - main.centres)
        _, factors = self._posterior(self.shared, own, sound=self.own)
        hastings = proposal.log_density(self.own) - proposal.log_density(own)
        taken = self._accepts(factors - self._factors + np.where(independent, hastings, 0))
        if tune:
            jumps = ((main.scores(own) - main.scores(self.own)) ** 2).sum(axis=-1)
            tuning.learn(independent, ~independent, taken, jumps)
        self.own = np.where(taken[..., None], own, self.own)
        self._factors = np.where(taken, factors, self._factors)

    def _move_shared(self, tune: bool) -> None:
        """Most moves carry each group along, at the same scores in its conditional approximation.

        The rest hold its scores in its prior: the non-centred form, which suits weak data.
        """
        rng, count = self._rng, len(self.shared)
        kinds = np.where(rng.random(count) < self._tuning.independence, _INDEPENDENCE, _WALK)
        kinds[rng.random(count) < _NON_CENTRED_SHARE] = _NON_CENTRED
        shared, hastings = self._proposed(kinds)
        carried, log_jacobian = self._carried(shared)
        own = np.where((kinds == _NON_CENTRED)[:, None, None], self.own, carried)
        hastings += np.where(kinds == _NON_CENTRED, 0, log_jacobian)
        common, factors = self._posterior(shared, own)
        taken = self._accepts(common + factors.sum(axis=1) - self.log_density + hastings)
        if tune:
            main = self.transport.shared[0]
            jumps = ((main.scores(shared) - main.scores(self.shared)) ** 2).sum(axis=-1)
            self._tuning.learn(kinds == _INDEPENDENCE, kinds == _WALK, taken, jumps)
        self._take(taken, shared, own, common, factors)

    def _proposed(self, kinds: Ints) -> tuple[Floats, Floats]:
        """Shared parameters, and the log of the Hastings ratio."""
        rng, (count, size) = self._rng, self.shared.shape
        modes = self.transport.shared[:, None]
        proposal, labels = modes.defended(), modes.nearest(self.shared)
        drawn = proposal.draw(rng.random((count, 1 + size)))
        here, normal = modes.picked(labels), rng.standard_normal((count, size))
        walk = here.placed(self._tuning.step * normal) - here.centres
        # How far one parameter can go alone differs greatly along a funnel.
        reach = np.linalg.norm(here.roots, axis=-1) * np.exp(rng.uniform(-2, 1.5, (count, 1)))
        alone = np.eye(size)[rng.integers(size, size=count)] * reach * normal
        shared = np.choose(kinds[:, None], [drawn, self.shared + walk, self.shared + alone])
        hastings = proposal.log_density(self.shared) - proposal.log_density(shared)
        symmetric = np.where(modes.nearest(shared) == labels, 0, -np.inf)
        return shared, np.where(kinds == _INDEPENDENCE, hastings, symmetric)

    def _carried(self, shared: Floats) -> tuple[Floats, Floats]:
        """Each group follows the mode that it is in. A move that ends in another has no reverse."""
        before, after = self.transport.own(self.shared), self.transport.own(shared)
        labels = before.nearest(self.own)
        source, target = before.picked(labels), after.picked(labels)
        own = target.placed(source.scores(self.own))
        log_jacobian = (target.log_volumes - source.log_volumes).sum(axis=1)
        return own, np.where((after.nearest(own) == labels).all(axis=1), log_jacobian, -np.inf)

    def _accepts(self, log_ratios: Floats) -> Bools:
        return -self._rng.standard_exponential(log_ratios.shape) < log_ratios

    def _take(
        self, which: Bools, shared: Floats, own: Floats, common: Floats, factors: Floats
    ) -> None:
        self.shared = np.where(which[:, None], shared, self.shared)
        self.own = np.where(which[:, None, None], own, self.own)
        self._common = np.where(which, common, self._common)
        self._factors = np.where(which[:, None], factors, self._factors)
