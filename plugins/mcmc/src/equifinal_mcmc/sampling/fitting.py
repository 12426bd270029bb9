"""Fitting mixtures to the walkers' positions, by expectation-maximisation."""

from collections.abc import Callable

import numpy as np

from equifinal import Floats, Mixture

_MOST_PARTS = 32
_ROUNDS = 5
# In held-out log-density: what halving a part must gain for each of its points, and in all.
_GAIN_A_POINT = 0.06
_GAIN_A_PART = 5
_FRINGE = 0.1
_REACH = 1.5


def fit(points: Floats, held_out: Floats, start: Mixture) -> Mixture:
    """From `start`, halving each part for as long as `held_out` bears that out."""
    best = _improved(_peopled(start, points), points, 2)
    if len(best) > 1:
        single = _improved(best[np.array([0])], points, 2)
        if np.mean(best.log_density(held_out) - single.log_density(held_out)) < _GAIN_A_POINT / 2:
            best = single
    for direction in _most_skewed, _least_bell_shaped:
        while len(best) < _MOST_PARTS:
            finer = _improved(_split(best, points, direction), points, _ROUNDS)
            shares, before = best.memberships(best.whitened(held_out))
            gains = shares @ (finer.log_density(held_out) - before)
            worthy = gains > _GAIN_A_PART + _GAIN_A_POINT * shares.sum(axis=1)
            if not worthy.any():
                break
            kept = Mixture.joined((1, best[~worthy]), (1, finer[np.tile(worthy, 2)]))
            best = _improved(kept, points, 1)
    return _improved(best, np.concatenate([points, held_out]), 1)


def fit_fringe(points: Floats, log_density: Floats, fitted: Mixture) -> Mixture:
    """Each part again, but resized and drawn out towards the points that it covers worst.

    Only one direction is stretched, since in many dimensions a part that is wider in all of them
    seldom hits a ridge.
    """
    z = fitted.whitened(points)
    shares, log_fitted = fitted.memberships(z)
    order = np.argsort(log_fitted - log_density, kind="stable")
    z, shares = z[:, :, order], shares[:, order]
    worst = shares * (shares.cumsum(axis=1) - shares < _FRINGE * shares.sum(axis=1, keepdims=True))
    identity, inertia = np.eye(points.shape[1]), 2.0
    scatter = (z * worst[:, None]) @ z.mT + inertia * identity
    variances, axes = np.linalg.eigh(scatter / (worst.sum(axis=1) + inertia)[:, None, None])
    along = axes[:, :, -1:]
    length = _REACH * np.sqrt(variances[:, -1:, None])
    others = variances[:, :-1].sum(axis=1) / max(points.shape[1] - 1, 1)
    width = np.sqrt(others).clip(0.1, None)[:, None, None]
    factors = fitted.factors @ (width * identity + (length - width) * along * along.mT)
    return Mixture(np.full(len(fitted), 1 / len(fitted)), fitted.centres, factors)


def _peopled(mixture: Mixture, points: Floats) -> Mixture:
    """The parts that hold some points. If none survived a new map, one that covers them all."""
    if not len(mixture):
        spreads = np.diag(np.maximum(points.std(axis=0), 1e-150))
        return Mixture(np.ones(1), points.mean(axis=0)[None], spreads[None])
    counts = mixture.memberships(mixture.whitened(points))[0].sum(axis=1)
    return mixture[counts >= min(points.shape[1] + 2, counts.max())]


def _improved(mixture: Mixture, points: Floats, rounds: int) -> Mixture:
    """Each part is updated in its own z, where no scale or correlation can cost digits.

    It keeps some of its shape, so that a few points, or one walker's repeats, cannot flatten it.
    """
    d = points.shape[1]
    inertia = d + 2.0
    for _ in range(rounds):
        z = mixture.whitened(points)
        shares, _ = mixture.memberships(z)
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
    mixture: Mixture, points: Floats, direction: Callable[[Floats, Floats], Floats]
) -> Mixture:
    """Halve each part, keeping its mean and covariance."""
    z = mixture.whitened(points)
    shares, _ = mixture.memberships(z)
    along = direction(z, shares / shares.sum(axis=1, keepdims=True))[:, :, None]
    reach = mixture.factors @ along
    narrowed = mixture.factors - 0.4 * reach * along.mT
    halves = (
        Mixture(mixture.shares, mixture.centres + side * reach[:, :, 0], narrowed)
        for side in (-0.8, 0.8)
    )
    return Mixture.joined(*((0.5, half) for half in halves))


def _most_skewed(z: Floats, shares: Floats) -> Floats:
    """The direction in which each part's spread grows fastest, as it does along a funnel."""
    skew = (z @ (shares * Mixture.squared_lengths(z))[:, :, None])[:, :, 0]
    return skew / (np.linalg.norm(skew, axis=1, keepdims=True) + 1e-300)


def _least_bell_shaped(z: Floats, shares: Floats) -> Floats:
    """The direction whose kurtosis is furthest from a normal's, as it is across two lumps."""
    kurtosis, axes = np.linalg.eigh((z * (shares * Mixture.squared_lengths(z))[:, None]) @ z.mT)
    return axes[np.arange(len(z)), :, np.abs(kurtosis - z.shape[1] - 2).argmax(axis=1)]
