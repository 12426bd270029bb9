"""What one walk teaches the next: coordinates, a proposal and a gait."""

import math

import attrs
import numpy as np

from equifinal import Bools, Floats, Mixture

from .fitting import fit, fit_fringe
from .moves import Gait
from .proposal import Proposal
from .walkers import Walk, flat
from .warp import Warp, carried, learn


@attrs.frozen(eq=False)
class Tuning:
    landmarks: Mixture
    """What the search found, in plain coordinates. The other mixtures are in warped ones."""
    fitted: Mixture
    fringe: Mixture
    warp: Warp
    gait: Gait

    @classmethod
    def untaught(cls, landmarks: Mixture) -> "Tuning":
        return cls(landmarks, landmarks, landmarks, Warp(), Gait())

    @property
    def intricacy(self) -> int:
        return len(self.fitted) + len(self.warp.stages)

    def proposal(self) -> Proposal:
        landmarks = carried(self.landmarks, lambda x: self.warp.forward(x)[0])
        return Proposal(self.fitted, self.fringe, landmarks)

    def after(self, walk: Walk, positive: Bools) -> "Tuning":
        """The later draws shape the new tuning, and one ensemble's judge how finely."""
        points, log_density = walk.points, walk.log_density
        kept = points.shape[2]
        every = math.ceil(log_density.size / (3000 + 150 * walk.steps))
        later = np.arange(kept - 1, kept // 3 - 1, -every)
        before = flat(points[:, :, later])
        held = len(before) // len(points)

        plain, log_volume_before = self.warp.backward(before)
        warp = learn(plain[held:], plain[:held], positive)
        warped, log_volume = warp.forward(plain)
        log_density = log_density[:, :, later].ravel() - log_volume_before + log_volume

        def rewarped(x: Floats) -> Floats:
            return warp.forward(self.warp.backward(x)[0])[0]

        fitted = fit(warped[held:], warped[:held], carried(self.fitted, rewarped))
        fringe = fit_fringe(warped, log_density, fitted)
        return Tuning(
            self.landmarks, fitted, fringe, warp, walk.move.better_gait(before.var(axis=0))
        )
