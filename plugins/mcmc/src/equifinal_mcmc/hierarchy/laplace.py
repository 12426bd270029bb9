"""Laplace approximations to many densities at once, by Newton's method on finite differences.

The differences span `width` standard deviations. Wide ones suit a skewed or kinked density, and
narrow ones give a result that is smooth in the shared parameters. They only tune the
proposals: the draws do not rest on them.
"""

import numpy as np

from equifinal import Bools, Floats

from ..likelihoods.base import LOG_ROOT_TWO_PI
from .factorisation import Factorisation
from .mixtures import Components

_FIRST_SPREAD = 0.1
# Wide differences do not lead to the very top, so a step may lose this much log-density.
_SLACK = 0.5
# In one step the variance may grow or shrink by these factors. The priors have a spread of 1.
_MOST_GROWTH, _MOST_SHRINKING, _MOST_SPREAD = 10, 1e3, 2
_DROP_AT_A_WALL = 2
_SETTLED = 0.1


def stencil(size: int) -> Floats:
    """The centre, a step each way along each axis, and one along each pair of axes."""
    axes, (rows, columns) = np.eye(size), np.triu_indices(size, 1)
    return np.r_[np.zeros((1, size)), axes, -axes, axes[rows] + axes[columns]]


class Ascent:
    """Give `update` the log-densities at `points`, in turn. Steps keep to a trust region."""

    def __init__(self, centres: Floats, roots: Floats, width: float = 1.0) -> None:
        self._width = width
        self._best, self._roots = (
            centres,
            np.broadcast_to(roots, (*centres.shape, centres.shape[-1])),
        )
        self._height = self._log_masses = np.full(centres.shape[:-1], -np.inf)
        self._step, self._radius = np.zeros(centres.shape), np.ones(centres.shape[:-1])
        self.settled: Bools = np.zeros(centres.shape[:-1], bool)

    @property
    def found(self) -> Components:
        centres = self._best + self._step * self.settled[..., None]
        return Components(centres, self._roots, self._log_masses)

    def points(self) -> Floats:
        """As `(stencil, ..., size)`."""
        offsets = self._roots @ (self._width * stencil(self._best.shape[-1]).T)
        return self._best + self._step + np.moveaxis(offsets, -1, 0)

    def update(self, heights: Floats) -> Bools:
        """It returns where the step was taken."""
        taken = heights[0] > self._height - _SLACK
        rises = np.where(np.isfinite(heights - heights[0]), heights - heights[0], -_DROP_AT_A_WALL)
        slopes, curvatures, axes = _derivatives(rises.clip(-1e100, 1e100), self._best.shape[-1])
        slopes, curvatures = slopes / self._width, curvatures / self._width**2
        # Along an axis that curves upwards, this still goes uphill.
        bends = np.maximum(np.abs(curvatures), 1 / _MOST_GROWTH)
        axes, gain = self._roots @ axes, (slopes**2 / bends).sum(axis=-1) / 2
        step = np.einsum("...ij,...j->...i", axes, slopes / bends)
        roots = _cholesky(axes / np.sqrt(bends.clip(max=_MOST_SHRINKING))[..., None, :])
        roots /= np.maximum(np.linalg.norm(roots, axis=-1, keepdims=True) / _MOST_SPREAD, 1)
        log_volumes = Components(self._best, roots, gain).log_volumes
        log_masses = heights[0] + gain.clip(max=1) + log_volumes + step.shape[-1] * LOG_ROOT_TWO_PI
        steady = np.abs(log_volumes - self.found.log_volumes) < _SETTLED * step.shape[-1]

        last = np.linalg.norm(self._step, axis=-1)
        self._radius = np.where(taken, np.maximum(self._radius, 2 * last), last / 4 + 1e-12)
        step /= np.maximum(np.linalg.norm(step, axis=-1) / self._radius, 1)[..., None]
        self._best = self._best + self._step * taken[..., None]
        self._step = np.where(taken[..., None], step, self._step / 4)
        self._roots = np.where(taken[..., None, None], roots, self._roots)
        self._height = np.where(taken, heights[0], self._height - _SLACK)
        self._log_masses = np.where(taken, log_masses, self._log_masses)
        self.settled = np.where(taken, steady & (gain < _SETTLED), self.settled)
        return taken


def _derivatives(rises: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    """The slope and the downward curvature along each principal axis, and those axes."""
    _, up, down, pairs = np.split(np.moveaxis(rises, 0, -1), [1, 1 + size, 1 + 2 * size], axis=-1)
    hessians, (rows, columns) = np.eye(size) * (up + down)[..., None], np.triu_indices(size, 1)
    hessians[..., columns, rows] = pairs - up[..., rows] - up[..., columns]
    curvatures, axes = np.linalg.eigh(-hessians)
    return np.einsum("...ji,...j->...i", axes, (up - down) / 2), curvatures, axes


def _cholesky(roots: Floats) -> Floats:
    """The triangular root of the same covariances. A trace of jitter keeps each one definite."""
    covariances = roots @ roots.swapaxes(-1, -2) * (1 + 1e-12 * np.eye(roots.shape[-1]))
    return np.linalg.cholesky(covariances).astype(float)


def conditionals(
    posterior: Factorisation, shared: Floats, start: Components, steps: int, width: float = 1.0
) -> tuple[Components, Floats]:
    """Each group's approximation given each of `shared`, and the shared log-prior there."""
    ascent = Ascent(start.centres, start.roots, width)
    for _ in range(steps):
        points = ascent.points()
        repeated = np.tile(shared, (len(points), 1))
        common, factors = posterior(repeated, points.reshape(-1, *points.shape[2:]))
        ascent.update(factors.reshape(points.shape[:-1]))
        if (ascent.settled | (ascent.found.log_masses == -np.inf)).all():
            break
    return ascent.found, common[: len(shared)]


def unexplored(centres: Floats) -> Components:
    """Points from which to begin."""
    size = centres.shape[-1]
    roots = np.broadcast_to(_FIRST_SPREAD * np.eye(size), (*centres.shape, size))
    return Components(centres, roots, np.full(centres.shape[:-1], -np.inf))
