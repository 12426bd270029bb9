"""The densities that are drawn from, in probit space, where every prior is a standard normal."""

import math

import attrs
import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from equifinal import Floats, Ints, Mixture, shares_and_log_total

_CELLS_AT_ONCE = 2**16


@attrs.frozen(eq=False)
class Proposal:
    """Student-t components over the parameters that matter, and the prior over the others."""

    columns: Ints
    mixture: Mixture
    in_cube: bool = False
    """Whether the components lie in the unit cube, where a straight ridge of uniform priors stays
    straight. Probit space suits a region that is pressed against an end of a prior."""

    @property
    def _freedom(self) -> float:
        # With more parameters, a tail of the same weight wastes more draws.
        return 3.0 + 3 * len(self.columns)

    def draw(self, count: int, dimension: int, rng: np.random.Generator) -> Floats:
        """Points of probit space. One that falls outside the cube is not finite."""
        mixture, points = self.mixture, rng.standard_normal((count, dimension))
        stretch = np.sqrt(self._freedom / rng.chisquare(self._freedom, (count, 1)))
        steps = points[:, self.columns] * stretch
        chosen = rng.choice(len(mixture), count, p=mixture.shares)
        for k, (centre, factor) in enumerate(zip(mixture.centres, mixture.factors, strict=True)):
            steps[chosen == k] = centre + steps[chosen == k] @ factor.T
        points[:, self.columns] = ndtri(steps) if self.in_cube else steps
        return points

    def log_gain(self, points: Floats) -> Floats:
        """log(its density / the prior's)."""
        blocks = 1 + len(points) * self.mixture.centres.size // _CELLS_AT_ONCE
        own = points[:, self.columns]
        parts = np.array_split(ndtr(own) if self.in_cube else own, blocks)
        student = np.concatenate([self._log_density(part) for part in parts])
        return student if self.in_cube else student - log_normal(own)

    def _log_density(self, points: Floats) -> Floats:
        nu, d = self._freedom, len(self.columns)
        constant = gammaln((nu + d) / 2) - gammaln(nu / 2) - d / 2 * math.log(nu * math.pi)
        distances = Mixture.squared_lengths(self.mixture.whitened(points))
        kernels = -(nu + d) / 2 * np.log(1 + distances / nu)
        return constant + shares_and_log_total(self.mixture.log_heights + kernels)[1]


def log_normal(points: Floats) -> Floats:
    """The prior's log-density in probit space."""
    return -(points**2 + math.log(2 * math.pi)).sum(axis=1) / 2
