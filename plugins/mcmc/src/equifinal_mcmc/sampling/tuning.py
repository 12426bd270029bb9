"""What one chains teaches the next: coordinates, a proposal and a settings."""

import math

import attrs
import numpy as np

from equifinal import Bools, Floats, Mixture

from .chains import Chains, flat
from .fitting import fit, fit_fringe
from .moves import MoveSettings
from .proposal import Proposal
from .transport import TransportMap, fit_transport, pushed_forward


@attrs.frozen(eq=False)
class Tuning:
    gaussians: Mixture
    """What the search found, in plain coordinates. The other mixtures are in mapped ones."""
    fitted: Mixture
    fringe: Mixture
    transport: TransportMap
    settings: MoveSettings

    @classmethod
    def initial(cls, gaussians: Mixture) -> "Tuning":
        return cls(gaussians, gaussians, gaussians, TransportMap(), MoveSettings())

    @property
    def complexity(self) -> int:
        return len(self.fitted) + len(self.transport.stages)

    def proposal(self) -> Proposal:
        gaussians = pushed_forward(self.gaussians, lambda x: self.transport.forward(x)[0])
        return Proposal(self.fitted, self.fringe, gaussians)

    def after(self, chains: Chains, positive: Bools) -> "Tuning":
        """The later draws shape the new tuning, and one ensemble's assess how finely."""
        points, log_density = chains.points, chains.log_density
        kept = points.shape[2]
        every = math.ceil(log_density.size / (3000 + 150 * chains.steps))
        later = np.arange(kept - 1, kept // 3 - 1, -every)
        before = flat(points[:, :, later])
        held = len(before) // len(points)

        plain, log_volume_before = self.transport.backward(before)
        transport = fit_transport(plain[held:], plain[:held], positive)
        mapped, log_volume = transport.forward(plain)
        log_density = log_density[:, :, later].ravel() - log_volume_before + log_volume

        def remapped(x: Floats) -> Floats:
            return transport.forward(self.transport.backward(x)[0])[0]

        fitted = fit(mapped[held:], mapped[:held], pushed_forward(self.fitted, remapped))
        fringe = fit_fringe(mapped, log_density, fitted)
        return Tuning(
            self.gaussians, fitted, fringe, transport, chains.move.tuned(before.var(axis=0))
        )
