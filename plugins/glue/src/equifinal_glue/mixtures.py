"""Gaussian and Student-t mixtures, from which adaptive samplers draw their proposals."""

import functools
import math
from collections.abc import Sequence

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints


def shares_and_log_total(log_terms: Floats) -> tuple[Floats, Floats]:
    """Each term's share of its column, and the log of each column's sum."""
    largest = log_terms.max(axis=0)
    # The floor keeps clear of subnormal numbers, which are many times slower.
    terms = np.exp(np.maximum(log_terms - largest, -100))
    total = terms.sum(axis=0)
    return terms / total, largest + np.log(total)


@attrs.frozen(eq=False, slots=False)
class Mixture:
    """Component k has `shares[k]`, and is `centres[k] + factors[k] @ z` for a standard z.

    Points are `(points, dimensions)`, and figures for each component are `(components, points)`.
    """

    shares: Floats
    centres: Floats
    factors: Floats

    @classmethod
    def around(cls, centres: Floats, points: Floats, weights: Floats) -> "Mixture":
        """Equal components, each as wide as its own `(components, n, dimensions)` points lie."""
        offsets = points - centres[:, None]
        covariances = offsets.mT * (weights / weights.sum()) @ offsets
        # Just enough on the diagonal that points in a plane, or all alike, have a factor.
        padding = 1e-13 * covariances.diagonal(0, 1, 2) + 1e-26
        factors = np.linalg.cholesky(covariances + padding[..., None] * np.eye(centres.shape[1]))
        return cls(np.full(len(centres), 1 / len(centres)), centres, np.asarray(factors, float))

    @classmethod
    def joined(cls, *weighted: tuple[float, "Mixture"]) -> "Mixture":
        """Several as one, each with its odds."""
        shares = np.concatenate([odds * each.shares for odds, each in weighted])
        return cls(
            shares / shares.sum(),
            np.concatenate([each.centres for _, each in weighted]),
            np.concatenate([each.factors for _, each in weighted]),
        )

    def __len__(self) -> int:
        return len(self.shares)

    def __getitem__(self, which: Bools | Ints) -> "Mixture":
        return Mixture(self.shares[which], self.centres[which], self.factors[which])

    @property
    def dimension(self) -> int:
        return self.centres.shape[1]

    @functools.cached_property
    def log_heights(self) -> Floats:
        """Each component's log of share over volume, as a column."""
        return (np.log(self.shares) - np.linalg.slogdet(self.factors)[1])[:, None]

    @functools.cached_property
    def _inverses(self) -> Floats:
        return np.asarray(np.linalg.inv(self.factors), float)

    def whitened(self, points: Floats) -> Floats:
        """Each point's z in each component: `(components, dimensions, points)`."""
        return self._inverses @ (np.ascontiguousarray(points.T) - self.centres[:, :, None])

    @staticmethod
    def squared_lengths(z: Floats) -> Floats:
        """Of whitened points, these are their squared Mahalanobis distances."""
        return np.einsum("kdn,kdn->kn", z, z)

    def memberships(self, z: Floats) -> tuple[Floats, Floats]:
        """Each normal component's share in each whitened point, and their `log_density`."""
        return shares_and_log_total(self.log_heights - self.squared_lengths(z) / 2)

    def log_density(self, points: Floats) -> Floats:
        """With normal components, and without their constant, -log(2 pi) / 2 a dimension."""
        blocks = self.in_blocks(points)
        return np.concatenate([self.memberships(self.whitened(each))[1] for each in blocks])

    def in_blocks(self, points: Floats) -> list[Floats]:
        """Each so small that its scores in every component stay in the processor's cache."""
        size = max(2**17 // (len(self) * self.dimension or 1), 64)
        return [points[first : first + size] for first in range(0, len(points) or 1, size)]


class StudentMixture:
    """A mixture with heavy tails, which keep importance weights and acceptance ratios bounded.

    Each component comes once for each of `tails`: a share, degrees of freedom and a width.
    """

    def __init__(self, mixture: Mixture, tails: Sequence[tuple[float, float, float]]) -> None:
        self.mixture, d = mixture, mixture.dimension
        shares, self._df, self._widths = np.array(tails).T
        gammas = [math.lgamma((df + d) / 2) - math.lgamma(df / 2) for df in self._df]
        log_peaks = np.log(shares) + gammas - d / 2 * np.log(np.pi * self._df * self._widths**2)
        self._log_peaks = log_peaks[:, None, None] + mixture.log_heights
        self._cumulative = np.cumsum(np.outer(shares, mixture.shares))

    def log_density(self, points: Floats) -> Floats:
        blocks = self.mixture.in_blocks(points)
        return np.concatenate([shares_and_log_total(self._log_terms(x)[0])[1] for x in blocks])

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        terms = np.searchsorted(self._cumulative[:-1], rng.random(count))
        tail, component = np.divmod(terms, len(self.mixture))
        scale = self._widths[tail] * np.sqrt(self._df[tail] / rng.chisquare(self._df[tail]))
        return self.mixture.centres[component] + scale[:, None] * self._normal(component, rng)

    def crank_nicolson(self, points: Floats, steps: Floats, rng: np.random.Generator) -> Floats:
        """A pCN step (Cotter et al., 2013), which is reversible under this density.

        A point's component, and its scale within that Student-t, are drawn given the point. It
        then keeps sqrt(1 - step^2) of its offset from the centre, and takes the rest afresh.
        """
        logs, lengths = self._log_terms(points)
        cumulative = shares_and_log_total(logs)[0].cumsum(axis=0)
        terms = (cumulative[:-1] < rng.random(len(points))).sum(axis=0)
        tail, component = np.divmod(terms, len(self.mixture))
        df, centres = self._df[tail], self.mixture.centres[component]
        squares = df * self._widths[tail] ** 2 + lengths[component, np.arange(len(points))]
        scale = np.sqrt(squares / rng.chisquare(df + self.mixture.dimension))
        kept = np.sqrt(1 - steps**2)[:, None] * (points - centres)
        return centres + kept + (steps * scale)[:, None] * self._normal(component, rng)

    def _log_terms(self, points: Floats) -> tuple[Floats, Floats]:
        lengths = Mixture.squared_lengths(self.mixture.whitened(points))
        df, widths = self._df[:, None, None], self._widths[:, None, None]
        falls = (df + self.mixture.dimension) / 2 * np.log(1 + lengths / (df * widths**2))
        return (self._log_peaks - falls).reshape(len(self._cumulative), len(points)), lengths

    def _normal(self, component: Ints, rng: np.random.Generator) -> Floats:
        z = rng.standard_normal((len(component), self.mixture.dimension))
        return np.einsum("nij,nj->ni", self.mixture.factors[component], z)
