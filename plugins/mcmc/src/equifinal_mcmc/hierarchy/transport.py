"""How each group's conditional mean and spread follow the shared parameters."""

import attrs
import numpy as np

from equifinal import Bools, Floats

from .factorisation import Factorisation
from .laplace import conditionals, stencil
from .mixtures import Components, joined, log_total

_MOST_WITH_PRODUCTS = 10
_POINTS_A_TERM = 2
# In standard deviations: where the surface may bend, and where its tails are measured.
_KNOTS, _TAILS = np.array([1.5, 3.0]), np.array([2, 2.5, 3, 4, 5, 6.5])
_STEPS = 10
# In log-density below the design's median: the chains never go there.
_OUT_OF_REACH = 20
_SHORT_STEP = 0.2
_LARGEST_LOG, _LEAST_LOG_SHARE = 50, -4


@attrs.frozen(eq=False)
class Surface:
    """A regression of the groups' Laplace approximations, around one shared mode.

    The means are regressed in units of the groups' overall spread. An effect that the data pin
    down is (value - mean) / sd in its prior's standard scores, and that makes it linear.
    """

    mode: Components
    coefficients: tuple[Floats, ...]
    present: Bools
    """False where a group has fewer modes than another: `(modes, 1, groups)`."""

    @classmethod
    def tangent(cls, posterior: Factorisation, mode: Components, own: Components) -> "Surface":
        """A linear one, from steps so short that no group leaves its mode."""
        size, present = len(mode.centres), own.log_masses[:, None] > -np.inf
        design = mode.placed(_SHORT_STEP * stencil(size)[: 1 + 2 * size])
        starts = own[:, None][:, np.zeros(len(design), int)]
        terms = _terms(mode, design)
        terms[:, 1 + size :] = 0
        return cls(mode, _regressed(posterior, design, terms, starts, present), present)

    def at(self, shared: Floats) -> Components:
        """As `(a group's modes, runs, groups)`."""
        terms = _terms(self.mode, shared)
        log_spreads, means, log_diagonals, ratios, log_shares = (
            np.tensordot(terms, x, 1).swapaxes(0, 1) for x in self.coefficients
        )
        diagonals = np.exp(log_diagonals.clip(-_LARGEST_LOG, _LARGEST_LOG))
        roots = diagonals[..., None] * (ratios + np.eye(means.shape[-1]))
        centres = means * np.exp(log_spreads.clip(-_LARGEST_LOG, _LARGEST_LOG))
        log_shares = np.where(self.present, log_shares.clip(_LEAST_LOG_SHARE, 0), -np.inf)
        return Components(centres, roots, log_shares)

    def refitted(
        self, posterior: Factorisation, mode: Components, rng: np.random.Generator
    ) -> "Surface":
        count, size = _POINTS_A_TERM * len(self.coefficients[0]), len(mode.centres)
        axes = mode.roots / np.linalg.norm(mode.roots, axis=1, keepdims=True)
        tails = np.multiply.outer(np.r_[-_TAILS, _TAILS], axes).reshape(-1, size)
        design = mode.placed(np.r_[rng.standard_normal((count, size)), tails])
        found = _regressed(posterior, design, _terms(mode, design), self.at(design), self.present)
        return Surface(mode, found, self.present)


def _regressed(
    posterior: Factorisation, design: Floats, terms: Floats, starts: Components, present: Bools
) -> tuple[Floats, ...]:
    fits = [conditionals(posterior, design, starts[k], _STEPS) for k in range(len(starts))]
    found = joined(*(own[None] for own, _ in fits))
    found = attrs.evolve(found, log_masses=np.where(present, found.log_masses, -np.inf))
    marginal = fits[0][1] + log_total(found.log_masses).sum(axis=1)
    possible = marginal[marginal > -np.inf]
    usable = marginal >= (np.median(possible) - _OUT_OF_REACH if len(possible) else -np.inf)
    solver = np.linalg.pinv(terms[usable], 1e-3)
    return tuple(np.tensordot(solver, x, 1) for x in _targets(found[:, usable]))


def _terms(mode: Components, shared: Floats) -> Floats:
    """Quadratic near the mode, with a linear spline in each parameter for the tails."""
    scores = mode.scores(shared)
    near, (rows, columns) = scores.clip(-_KNOTS[-1], _KNOTS[-1]), np.triu_indices(scores.shape[1])
    kept = (rows == columns) | (scores.shape[1] <= _MOST_WITH_PRODUCTS)
    alone = (shared - mode.centres) / np.linalg.norm(mode.roots, axis=1)
    hinges = [np.maximum(side * alone - knot, 0) for side in (-1, 1) for knot in _KNOTS]
    products = near[:, rows[kept]] * near[:, columns[kept]]
    return np.column_stack([np.ones(len(shared)), scores, products, *hinges])


def _targets(own: Components) -> list[Floats]:
    """What is regressed, with the runs first."""
    centres, roots = own.centres.swapaxes(0, 1), own.roots.swapaxes(0, 1)
    variances = centres.var(axis=2, keepdims=True) + (roots**2).sum(-1).mean(axis=2, keepdims=True)
    diagonals = np.einsum("...ii->...i", roots)
    ratios = np.tril(roots / diagonals[..., None], -1)
    shares = np.fmax(own.log_masses - log_total(own.log_masses), _LEAST_LOG_SHARE).swapaxes(0, 1)
    return [np.log(variances) / 2, centres / np.sqrt(variances), np.log(diagonals), ratios, shares]


@attrs.frozen(eq=False)
class Transport:
    """A mixture for the shared parameters, and for the groups the surface of its nearest mode."""

    shared: Components
    surfaces: list[Surface]

    def own(self, shared: Floats) -> Components:
        if len(self.surfaces) == 1:
            return self.surfaces[0].at(shared)
        every = joined(*(surface.at(shared)[None] for surface in self.surfaces))
        labels, runs = self.shared[:, None].nearest(shared), np.arange(len(shared))
        return Components(*(x[labels, :, runs].swapaxes(0, 1) for x in every.arrays))

    def refitted(
        self, posterior: Factorisation, shared: Components, rng: np.random.Generator
    ) -> "Transport":
        surfaces = [x.refitted(posterior, shared[k], rng) for k, x in enumerate(self.surfaces)]
        return Transport(shared, surfaces)
