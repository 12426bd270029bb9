"""Arrays of mixtures, whose components are affine images of a standard distribution."""

import math
from typing import Any

import attrs
import numpy as np
from scipy.special import logit

from equifinal import Floats, Ints

# The logistic distribution of this scale is the nearest to the standard normal.
_SCALE = 0.58
_WIDER, _WIDE_SHARE, _PRIOR_SHARE = 2.0, 0.07, 0.03


@attrs.frozen(eq=False)
class Components:
    """`centres` are `(..., size)`, and `roots` are the Cholesky factors of the covariances.

    As a mixture, the first axis counts its components, and each has independent logistic
    coordinates: near enough to normal, but with tails as heavy as those of the priors.
    """

    centres: Floats
    roots: Floats
    log_masses: Floats
    """-inf for a component that only fills a gap."""

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats]:
        return self.centres, self.roots, self.log_masses

    def __getitem__(self, which: Any) -> "Components":
        return Components(*(x[which] for x in self.arrays))

    def __len__(self) -> int:
        return len(self.centres)

    def picked(self, labels: Ints) -> "Components":
        """One component of each mixture."""
        return self[(labels, *np.indices(self.log_masses.shape[1:], sparse=True))]

    @property
    def log_volumes(self) -> Floats:
        return np.log(np.einsum("...ii->...i", self.roots)).sum(axis=-1)

    def placed(self, scores: Floats) -> Floats:
        return self.centres + np.einsum("...ij,...j->...i", self.roots, scores)

    def scores(self, points: Floats) -> Floats:
        """The inverse of `placed`, by forward substitution."""
        scores = points - self.centres
        for i in range(scores.shape[-1]):
            scores[..., i] /= self.roots[..., i, i]
            scores[..., i + 1 :] -= self.roots[..., i + 1 :, i] * scores[..., i, None]
        return scores

    def nearest(self, points: Floats) -> Ints:
        """The component that accounts best for each point."""
        if len(self) == 1:
            return np.zeros(points.shape[:-1], np.int64)
        return self._log_terms(points).argmax(axis=0)

    def log_density(self, points: Floats) -> Floats:
        return log_total(self._log_terms(points)) - log_total(self.log_masses)

    def _log_terms(self, points: Floats) -> Floats:
        distances = np.abs(self.scores(points)) / _SCALE
        logistic = -distances - 2 * np.log1p(np.exp(-distances)) - math.log(_SCALE)
        return np.einsum("...i->...", logistic) - self.log_volumes + self.log_masses

    def draw(self, uniform: Floats) -> Floats:
        """From `(..., 1 + size)` uniform numbers, of which the first picks the component."""
        edges = np.exp(self.log_masses - log_total(self.log_masses)).cumsum(axis=0)
        labels = np.sum([edge / edges[-1] <= uniform[..., 0] for edge in edges], axis=0)
        return self.picked(labels).placed(_SCALE * logit(uniform[..., 1:]))

    def defended(self) -> "Components":
        """With a wider copy of each component, and one like the prior (Hesterberg, 1995)."""
        shares = self.log_masses - log_total(self.log_masses)
        wide = Components(self.centres, _WIDER * self.roots, shares + math.log(_WIDE_SHARE))
        unit = np.broadcast_to(np.eye(self.centres.shape[-1]), self.roots[:1].shape)
        prior = Components(
            0 * self.centres[:1], unit, np.full_like(shares[:1], math.log(_PRIOR_SHARE))
        )
        return joined(attrs.evolve(self, log_masses=shares), wide, prior)


def joined(*parts: Components) -> Components:
    return Components(*map(np.concatenate, zip(*(x.arrays for x in parts), strict=True)))


def log_total(terms: Floats) -> Floats:
    """The log of the sum of the exponentials, along the first axis."""
    largest = terms.max(axis=0).clip(min=-1e300)
    return largest + np.log(np.exp(terms - largest).sum(axis=0))
