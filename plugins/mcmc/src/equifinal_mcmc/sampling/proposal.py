"""A heavy-tailed likeness of the posterior, which walkers independence into and pcn around in."""

import math

import numpy as np

from equifinal import Floats, Ints, Mixture, shares_and_log_total

_HEAVY_DF = 3.0
_HEAVY_SHARE = 0.12
_HEAVY_WIDTH = 1.3
_FRINGE_SHARE = 0.12
_MODES_SHARE = 0.04
_PRIOR_SHARE = 0.01


class Proposal:
    """Each ellipsoid is two Student-t parts: one that is nearly normal, and one that is far wider.

    Beside the fit to the walkers stands one to the fringe, which that fit covers worst: it draws
    them out along tails and into necks. The search's modes and the prior's breadth keep any place
    that they have left within one independence.
    """

    def __init__(self, fitted: Mixture, fringe: Mixture, modes: Mixture) -> None:
        d = fitted.centres.shape[1]
        prior = Mixture(np.ones(1), np.zeros((1, d)), np.eye(d)[None])
        guards = (_FRINGE_SHARE, fringe), (_MODES_SHARE, modes), (_PRIOR_SHARE, prior)
        self._mixture = Mixture.joined((1 - sum(share for share, _ in guards), fitted), *guards)
        self._dimensions = d
        shares = np.array([1 - _HEAVY_SHARE, _HEAVY_SHARE])
        self._df = np.array([12.0 + 2 * d, _HEAVY_DF])
        self._widths = np.array([1.0, _HEAVY_WIDTH])
        peaks = [math.lgamma((df + d) / 2) - math.lgamma(df / 2) for df in self._df]
        log_peaks = np.log(shares) + peaks - d / 2 * np.log(self._df * self._widths**2)
        self._log_peaks = log_peaks[:, None, None] + self._mixture.log_heights
        self._cumulative = np.cumsum(np.outer(shares, self._mixture.shares))

    def log_density(self, points: Floats) -> Floats:
        """Up to a constant."""
        return shares_and_log_total(self._by_part(points)[0])[1]

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        parts = np.searchsorted(self._cumulative[:-1], rng.random(count))
        tail, ellipsoid = np.divmod(parts, len(self._mixture))
        scale = self._widths[tail] * np.sqrt(self._df[tail] / rng.chisquare(self._df[tail]))
        return self._mixture.centres[ellipsoid] + scale[:, None] * self._normal(ellipsoid, rng)

    def pcn(self, points: Floats, steps: Floats, rng: np.random.Generator) -> Floats:
        """A Crank-Nicolson step (Cotter et al., 2013), which is reversible under this density.

        A point's part, and its scale within that Student-t, are drawn given the point. It then
        keeps sqrt(1 - step^2) of its offset from the part's centre, and takes the rest afresh.
        """
        logs, lengths = self._by_part(points)
        cumulative = shares_and_log_total(logs)[0].cumsum(axis=0)
        parts = (cumulative[:-1] < rng.random(len(points))).sum(axis=0)
        tail, ellipsoid = np.divmod(parts, len(self._mixture))
        df, centres = self._df[tail], self._mixture.centres[ellipsoid]
        squares = df * self._widths[tail] ** 2 + lengths[ellipsoid, np.arange(len(points))]
        scale = np.sqrt(squares / rng.chisquare(df + self._dimensions))
        kept = np.sqrt(1 - steps**2)[:, None] * (points - centres)
        return centres + kept + (steps * scale)[:, None] * self._normal(ellipsoid, rng)

    def _by_part(self, points: Floats) -> tuple[Floats, Floats]:
        lengths = Mixture.squared_lengths(self._mixture.whitened(points))
        df, widths = self._df[:, None, None], self._widths[:, None, None]
        falls = (df + self._dimensions) / 2 * np.log(1 + lengths / (df * widths**2))
        return (self._log_peaks - falls).reshape(len(self._cumulative), len(points)), lengths

    def _normal(self, ellipsoid: Ints, rng: np.random.Generator) -> Floats:
        z = rng.standard_normal((len(ellipsoid), self._dimensions))
        return np.einsum("nij,nj->ni", self._mixture.factors[ellipsoid], z)
