"""Fitting a Gaussian mixture to weighted points, with as many components as they support.

Components are split and refined by expectation-maximisation (Dempster, Laird and Rubin, 1977), and
a split is kept if it gains more than its penalty (Verbeek, Vlassis and Kröse, 2003).
"""

from collections.abc import Callable

import numpy as np

from equifinal import Floats

from .mixtures import Mixture

_MOST_COMPONENTS = 32
_ITERATIONS = 4


def fit_mixtures(points: Floats, weights: Floats) -> list[Mixture]:
    """Ever finer mixtures, from one component. A weight of 1 is one whole point."""
    best = Mixture.around(np.average(points, 0, weights)[None], points[None], weights)
    fits = [best]
    for direction in _most_skewed, _longest:
        while len(best) < _MOST_COMPONENTS:
            finer = refined(_split(best, points, weights, direction), points, weights, _ITERATIONS)
            shares, before = best.memberships(best.whitened(points))
            gains = shares @ (weights * (finer.log_density(points) - before))
            if not (kept := gains > akaike_penalty(points.shape[1])).any():
                break
            joined = Mixture.joined((1, best[~kept]), (1, finer[np.tile(kept, 2)]))
            fits.append(best := refined(joined, points, weights, 1))
    return fits


def akaike_penalty(dimension: int) -> float:
    """A component's cost in log-likelihood: twice Akaike's, since its split was chosen too."""
    return float((dimension + 1) * (dimension + 2))


def refined(mixture: Mixture, points: Floats, weights: Floats, iterations: int) -> Mixture:
    """EM, with each component updated in its own z, where no scale or correlation can cost digits.

    Its old shape counts as a few more points, so that few or repeated ones cannot flatten it.
    """
    d = points.shape[1]
    inertia = d + 2.0
    for _ in range(iterations):
        z = mixture.whitened(points)
        shares = mixture.memberships(z)[0] * weights
        counts = shares.sum(axis=1) + 0.1
        means = z @ shares[:, :, None] / counts[:, None, None]
        z -= means
        scatter = (z * shares[:, None]) @ z.mT
        scatter += (inertia + 1e-12 * scatter.diagonal(0, 1, 2))[:, None] * np.eye(d)
        mixture = Mixture(
            counts / counts.sum(),
            mixture.centres + (mixture.factors @ means)[:, :, 0],
            mixture.factors @ np.linalg.cholesky(scatter / (counts + inertia)[:, None, None]),
        )
    return mixture


def _split(
    mixture: Mixture, points: Floats, weights: Floats, direction: Callable[..., Floats]
) -> Mixture:
    """Halve each component, keeping its mean and covariance."""
    z = mixture.whitened(points)
    shares = mixture.memberships(z)[0] * weights
    moments = shares / shares.sum(axis=1, keepdims=True) * Mixture.squared_lengths(z)
    along = direction(mixture, z, moments)
    reach = mixture.factors @ along[:, :, None]
    narrowed = mixture.factors - 0.4 * reach * along[:, None]
    halves = (
        Mixture(mixture.shares, mixture.centres + side * reach[:, :, 0], narrowed)
        for side in (-0.8, 0.8)
    )
    return Mixture.joined(*((0.5, half) for half in halves))


def _most_skewed(mixture: Mixture, z: Floats, moments: Floats) -> Floats:
    """The direction in which each component's spread grows fastest, as it does along a funnel."""
    skew = (z @ moments[:, :, None])[:, :, 0]
    return skew / (np.linalg.norm(skew, axis=1, keepdims=True) + 1e-300)


def _longest(mixture: Mixture, z: Floats, moments: Floats) -> Floats:
    """Each component's longest axis, which a ridge or a gap follows."""
    return np.asarray(np.linalg.svd(mixture.factors).Vh[:, 0], float)
