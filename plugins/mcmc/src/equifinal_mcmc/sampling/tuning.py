"""Tuning between stretches of sampling: a transport map, a proposal, and the moves' settings."""

import math

import attrs
import numpy as np

from equifinal import Bools, Floats
from equifinal_glue import Mixture, StudentMixture, fit_mixtures, refined

from .chains import Chains, flat
from .moves import MoveSettings
from .transport import TransportMap, fit_transport, pushed_forward

_HEAVY_SHARE, _HEAVY_DF, _HEAVY_WIDTH = 0.12, 3.0, 1.3
_FRINGE_SHARE, _MODES_SHARE, _PRIOR_SHARE = 0.12, 0.04, 0.01
_FRINGE, _REACH = 0.1, 1.5


@attrs.frozen(eq=False)
class Tuning:
    modes: Mixture
    """What the search found, in plain coordinates. The other mixtures are in mapped ones."""
    fitted: Mixture
    fringe: Mixture
    transport: TransportMap
    settings: MoveSettings

    @classmethod
    def initial(cls, modes: Mixture) -> "Tuning":
        return cls(modes, modes, modes, TransportMap(), MoveSettings())

    @property
    def complexity(self) -> int:
        return len(self.fitted) + len(self.transport.stages)

    def proposal(self) -> StudentMixture:
        """The fit to the walkers, with a nearly normal tail and a far heavier one.

        The fringe draws walkers out along tails and into necks. The search's modes and the prior's
        breadth keep any place that they have left within one independence step.
        """
        d = self.fitted.dimension
        modes = pushed_forward(self.modes, lambda x: self.transport.forward(x)[0])
        prior = Mixture(np.ones(1), np.zeros((1, d)), np.eye(d)[None])
        guards = (_FRINGE_SHARE, self.fringe), (_MODES_SHARE, modes), (_PRIOR_SHARE, prior)
        mixture = Mixture.joined((1 - sum(share for share, _ in guards), self.fitted), *guards)
        tails = (1 - _HEAVY_SHARE, 12.0 + 2 * d, 1.0), (_HEAVY_SHARE, _HEAVY_DF, _HEAVY_WIDTH)
        return StudentMixture(mixture, tails)

    def after(self, chains: Chains, positive: Bools) -> "Tuning":
        """The later draws shape the new tuning, and one ensemble's are held out to test it."""
        points, log_density = chains.points, chains.log_density
        kept = points.shape[2]
        every = math.ceil(log_density.size / (3000 + 150 * chains.steps))
        later = np.arange(kept - 1, kept // 3 - 1, -every)
        before = flat(points[:, :, later])
        held = len(before) // len(points)

        plain, old_jacobian = self.transport.backward(before)
        transport = fit_transport(plain[held:], plain[:held], positive)
        mapped, log_jacobian = transport.forward(plain)
        log_density = log_density[:, :, later].ravel() - old_jacobian + log_jacobian

        def remapped(x: Floats) -> Floats:
            return transport.forward(self.transport.backward(x)[0])[0]

        ones, start = np.ones(len(mapped)), pushed_forward(self.fitted, remapped)
        *_, finest = fit_mixtures(mapped[held:], ones[held:], start, held_out=mapped[:held])
        fitted = refined(finest, mapped, ones, 1)
        fringe = _fringe(mapped, log_density, fitted)
        return Tuning(self.modes, fitted, fringe, transport, chains.move.tuned(before.var(axis=0)))


def _fringe(points: Floats, log_density: Floats, fitted: Mixture) -> Mixture:
    """Each component again, but resized and drawn out towards the points that it covers worst.

    Only one direction is stretched, since in many dimensions one that is wider in all of them
    seldom hits a ridge.
    """
    z = fitted.whitened(points)
    shares, log_fitted = fitted.memberships(z)
    order = np.argsort(log_fitted - log_density, kind="stable")
    z, shares = z[:, :, order], shares[:, order]
    worst = shares * (shares.cumsum(axis=1) - shares < _FRINGE * shares.sum(axis=1, keepdims=True))
    identity, inertia = np.eye(points.shape[1]), 2.0
    scatter = (z * worst[:, None]) @ z.mT + inertia * identity
    variances, axes = np.linalg.eigh(scatter / (worst.sum(axis=1) + inertia)[:, None, None])
    along = axes[:, :, -1:]
    length = _REACH * np.sqrt(variances[:, -1:, None])
    others = variances[:, :-1].sum(axis=1) / max(points.shape[1] - 1, 1)
    width = np.sqrt(others).clip(0.1, None)[:, None, None]
    factors = fitted.factors @ (width * identity + (length - width) * along * along.mT)
    return Mixture(np.full(len(fitted), 1 / len(fitted)), fitted.centres, factors)
