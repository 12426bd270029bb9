"""The densities that are drawn from, in probit space, where every prior is a standard normal."""

import math

import attrs
import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from equifinal import Floats, Ints, Mixture, shares_and_log_total

from .bends import Bend

_CELLS_AT_ONCE = 2**16
_LAST_PROBIT = 38
"""Past this, the prior's density is zero in floating point."""


@attrs.frozen(eq=False)
class Chart:
    """Coordinates for the parameters that matter, in which ellipsoids are to fit the region."""

    columns: Ints
    in_cube: bool = False
    """Whether they start from the unit cube, where a straight ridge of uniform priors stays
    straight. Probit space suits a region that is pressed against an end of a prior."""
    bends: tuple[Bend, ...] = ()

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        """The points' coordinates, and the prior's log-density in those."""
        places = points[:, self.columns]
        if self.in_cube:
            places, log_prior = ndtr(places), np.zeros(len(points))
        else:
            log_prior = -(places**2 + math.log(2 * math.pi)).sum(axis=1) / 2
        for bend in self.bends:
            places[:, bend.column], log_slope = bend.forward(places)
            log_prior -= log_slope
        return places, log_prior

    @np.errstate(all="ignore")
    def backward(self, places: Floats) -> Floats:
        """The `columns` of probit space, and NaN where the prior has nothing."""
        places = places.copy()
        for bend in reversed(self.bends):
            places[:, bend.column] = bend.backward(places)
        probits = ndtri(places) if self.in_cube else places
        return np.where(np.abs(probits) < _LAST_PROBIT, probits, np.nan)


@attrs.frozen(eq=False)
class Proposal:
    """Student-t components over the parameters that matter, and the prior over the others."""

    chart: Chart
    mixture: Mixture

    @property
    def _freedom(self) -> float:
        # With more parameters, a tail of the same weight wastes more draws.
        return 3.0 + 3 * self.mixture.dimension

    def draw(self, count: int, dimension: int, rng: np.random.Generator) -> Floats:
        """Points of probit space. One that falls outside the priors is not finite."""
        mixture, points = self.mixture, rng.standard_normal((count, dimension))
        stretch = np.sqrt(self._freedom / rng.chisquare(self._freedom, (count, 1)))
        steps = points[:, self.chart.columns] * stretch
        chosen = rng.choice(len(mixture), count, p=mixture.shares)
        for k, (centre, factor) in enumerate(zip(mixture.centres, mixture.factors, strict=True)):
            steps[chosen == k] = centre + steps[chosen == k] @ factor.T
        points[:, self.chart.columns] = self.chart.backward(steps)
        return points

    def log_gain(self, points: Floats) -> Floats:
        """log(its density / the prior's)."""
        blocks = 1 + len(points) * max(self.mixture.centres.size, 64) // _CELLS_AT_ONCE
        parts = map(self.chart.forward, np.array_split(points, blocks))
        return np.concatenate([self._log_density(x) - log_prior for x, log_prior in parts])

    def _log_density(self, places: Floats) -> Floats:
        nu, d = self._freedom, self.mixture.dimension
        constant = gammaln((nu + d) / 2) - gammaln(nu / 2) - d / 2 * math.log(nu * math.pi)
        distances = Mixture.squared_lengths(self.mixture.whitened(places))
        kernels = -(nu + d) / 2 * np.log(1 + distances / nu)
        return constant + shares_and_log_total(self.mixture.log_heights + kernels)[1]
