"""Mixtures of ellipsoids, the shape of most densities that a sampler draws from."""

import functools

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints
from .weights import shares_and_log_total


@attrs.frozen(eq=False, slots=False)
class Mixture:
    """Part k has the share `shares[k]`, and is `centres[k] + factors[k] @ z` for a round z.

    It gives densities, and leaves drawing and fitting to the sampler. Points are
    `(points, dimensions)`, and figures for each part are `(parts, points)`.
    """

    shares: Floats
    centres: Floats
    factors: Floats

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
        """Each part's log of share over volume, as a column."""
        return (np.log(self.shares) - np.linalg.slogdet(self.factors)[1])[:, None]

    @functools.cached_property
    def _inverses(self) -> Floats:
        return np.asarray(np.linalg.inv(self.factors), float)

    def whitened(self, points: Floats) -> Floats:
        """Each point's z in each part: `(parts, dimensions, points)`."""
        return self._inverses @ (np.ascontiguousarray(points.T) - self.centres[:, :, None])

    @staticmethod
    def squared_lengths(z: Floats) -> Floats:
        """Of whitened points, these are their squared Mahalanobis distances."""
        return np.einsum("kdn,kdn->kn", z, z)

    def memberships(self, z: Floats) -> tuple[Floats, Floats]:
        """With normal parts: each one's share in each whitened point, and their `log_density`."""
        return shares_and_log_total(self.log_heights - self.squared_lengths(z) / 2)

    def log_density(self, points: Floats) -> Floats:
        """With normal parts, and without their constant, -log(2 pi) / 2 a dimension."""
        return self.memberships(self.whitened(points))[1]
