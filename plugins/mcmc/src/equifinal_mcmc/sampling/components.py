"""Refitting and splitting a mixture's components, each from its own importance-weighted draws.

Arrays are `(components, draws, ...)`, and draws are standard scores in their own component.
"""

import attrs
import numpy as np
from scipy.special import expit, xlogy

from equifinal import Bools, Floats
from equifinal_glue import Mixture

_STRETCHED_SHARE, _STRETCH = 0.3, 2.5
_LEAST_EFFECTIVE_SHARE = 0.25
_LEAST_LOG_POWER, _BISECTIONS = -40.0, 8


@attrs.frozen(eq=False)
class Strata:
    """The same number of draws from every component of a mixture."""

    mixture: Mixture
    scores: Floats
    base: Floats
    """The weights under which each component's draws follow that component."""

    @classmethod
    def drawn(cls, mixture: Mixture, each: int, rng: np.random.Generator) -> "Strata":
        """Some are stretched along one coordinate, to find what lies beyond the component.

        In many dimensions, a draw that is wider in all of them seldom hits a ridge.
        """
        d, count = mixture.dimension, int(_STRETCHED_SHARE * each)
        scores = rng.standard_normal((len(mixture), each, d))
        directions = mixture.factors / np.linalg.norm(mixture.factors, axis=2, keepdims=True)
        along, stretched = (
            directions[:, (np.arange(count) + rng.integers(d)) % d],
            scores[:, :count],
        )
        stretched += (_STRETCH - 1) * along * np.vecdot(stretched, along)[..., None]
        squares = (scores @ directions.mT) ** 2
        odds = np.exp(squares * (1 - _STRETCH**-2) / 2).mean(axis=2) / _STRETCH
        base = 1 / (each - count + count * odds)
        return cls(mixture, scores, base / base.sum(axis=1, keepdims=True))

    def __getitem__(self, which: Bools) -> "Strata":
        return Strata(self.mixture[which], self.scores[which], self.base[which])

    @property
    def points(self) -> Floats:
        return self.mixture.centres[:, None] + self.scores @ self.mixture.factors.mT

    def weights(self, log_ratios: Floats) -> Floats:
        """They sum to 1 in each component. One that hit nothing keeps its `base`."""
        return self._normalised(_below_largest(log_ratios))

    def divergences(self, weights: Floats) -> Floats:
        """Kullback and Leibler's, of each component from its part of the posterior."""
        return np.asarray(xlogy(weights, weights / self.base).sum(axis=1))

    def tempered(self, log_ratios: Floats) -> Floats:
        """Weights from the highest power of the ratios that leaves enough effective draws."""
        logs = _below_largest(log_ratios)
        wanted = _LEAST_EFFECTIVE_SHARE * (self.base * (logs > -np.inf)).sum(axis=1)

        def at(log_powers: Floats) -> Floats:
            return self._normalised(np.exp(log_powers)[:, None] * logs)

        def enough(log_powers: Floats) -> Bools:
            return np.asarray(wanted * (at(log_powers) ** 2 / self.base).sum(axis=1) <= 1)

        high = np.zeros(len(logs))
        low = np.where(enough(high), 0, _LEAST_LOG_POWER)
        for _ in range(_BISECTIONS * low.any()):
            fine = enough(middle := (low + high) / 2)
            low, high = np.where(fine, middle, low), np.where(fine, high, middle)
        return at(low)

    def refitted(self, weights: Floats) -> Mixture:
        """The moments are taken relative to those under `base`, which cancels most of their noise.

        The old shape counts as a few more draws, so that few effective ones cannot flatten it.
        """
        old, d = self.mixture, self.mixture.dimension
        means, covariances = _moments(_whitened(self.scores, self.base), weights)
        sizes = 1 / np.vecdot(weights, weights)[:, None, None]
        covariances = (sizes * covariances + d * np.eye(d)) / (sizes + d)
        centres = old.centres + (means[:, None] @ old.factors.mT)[:, 0]
        return Mixture(old.shares, centres, old.factors @ np.linalg.cholesky(covariances))

    def halves(self, weights: Floats) -> list[Mixture]:
        """Each is cut across the direction that takes most part in its third moments, as the
        length of a curved ridge or of a funnel does."""
        white = _whitened(self.scores, weights)
        products = 0.0
        for column in np.moveaxis(white, 2, 0):
            third = (white.mT * (weights * column)[:, None]) @ white
            products += third @ third
        across = (white @ np.linalg.eigh(products).eigenvectors[:, :, -1:])[:, :, 0]
        halves = []
        for part in weights * expit(-3 * across), weights * expit(3 * across):
            half = self.refitted(part / part.sum(axis=1, keepdims=True))
            halves.append(attrs.evolve(half, shares=half.shares * part.sum(axis=1)))
        return halves

    def _normalised(self, logs: Floats) -> Floats:
        # The floor keeps clear of subnormal numbers, which are many times slower.
        weights = self.base * np.exp(np.maximum(logs, -100))
        return weights / weights.sum(axis=1, keepdims=True)


def _below_largest(logs: Floats) -> Floats:
    largest = logs.max(axis=1, keepdims=True)
    return np.where(largest > -np.inf, logs - largest, 0)


def _moments(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    means = weights[:, None] @ scores
    return means[:, 0], (scores.mT * weights[:, None]) @ scores - means.mT * means


def _whitened(scores: Floats, weights: Floats) -> Floats:
    means, covariances = _moments(scores, weights)
    factors = np.linalg.cholesky(covariances + 1e-6 * np.eye(scores.shape[2]))
    return (scores - means[:, None]) @ np.linalg.inv(factors).mT
