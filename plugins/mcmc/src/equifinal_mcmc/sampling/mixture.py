"""Mixtures of ellipsoids."""

import functools

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints


@attrs.frozen(eq=False, slots=False)
class Mixture:
    """Part k is `centres[k] + factors[k] @ z`. Results are `(parts, points)`."""

    weights: Floats
    centres: Floats
    factors: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: Bools | Ints) -> "Mixture":
        return Mixture(self.weights[which], self.centres[which], self.factors[which])

    @functools.cached_property
    def _inverses(self) -> Floats:
        return np.asarray(np.linalg.inv(self.factors), float)

    @functools.cached_property
    def log_heights(self) -> Floats:
        """Each part's log-weight over its volume, as a column."""
        return (np.log(self.weights) - np.linalg.slogdet(self.factors)[1])[:, None]

    def whitened(self, points: Floats) -> Floats:
        """Each point's z in each part: `(parts, dimensions, points)`."""
        return self._inverses @ (np.ascontiguousarray(points.T) - self.centres[:, :, None])

    def log_density(self, points: Floats) -> Floats:
        """With normal parts, and up to a constant."""
        return self.memberships(self.whitened(points))[1]

    def memberships(self, z: Floats) -> tuple[Floats, Floats]:
        """With normal parts: each one's share in each point, and the points' log-densities."""
        return shares_and_log_total(self.log_heights - 0.5 * squared_lengths(z))


def squared_lengths(z: Floats) -> Floats:
    return np.einsum("kdn,kdn->kn", z, z)


def shares_and_log_total(logs: Floats) -> tuple[Floats, Floats]:
    top = logs.max(axis=0)
    # The floor keeps clear of subnormal numbers, which are slow.
    terms = np.exp(np.maximum(logs - top, -100))
    total = terms.sum(axis=0)
    return terms / total, top + np.log(total)


def joined(*weighted: tuple[float, Mixture]) -> Mixture:
    weights = np.concatenate([share * each.weights for share, each in weighted])
    return Mixture(
        weights / weights.sum(),
        np.concatenate([each.centres for _, each in weighted]),
        np.concatenate([each.factors for _, each in weighted]),
    )
