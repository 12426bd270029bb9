"""How each group's conditional mean and spread follow the shared parameters."""

import attrs
import numpy as np

from equifinal import Floats

from .factorisation import Factorisation
from .laplace import conditionals
from .mixtures import Components, joined, log_total

_MOST_WITH_PRODUCTS = 10
_POINTS_A_TERM = 2
# In standard deviations: where the surface may bend, and where its tails are measured.
_KNOTS, _TAILS = np.array([1.5, 3.0]), np.array([2, 2.5, 3, 4, 5, 6.5])
_STEPS = 10
# In log-density below the design's median: the chains never go there.
_OUT_OF_REACH = 20
_LARGEST_LOG = 50


@attrs.frozen(eq=False)
class Surface:
    """A regression of the groups' Laplace approximations, around one shared mode.

    The means are regressed in units of the groups' overall spread. An effect that the data pin
    down is (value - mean) / sd in its prior's standard scores, and that makes it linear.
    """

    mode: Components
    coefficients: tuple[Floats, ...]
    log_masses: Floats
    """0 for each of a group's modes, and -inf where it has fewer: `(modes, groups)`."""

    @classmethod
    def constant(cls, mode: Components, own: Components) -> "Surface":
        present = np.where(own.log_masses > -np.inf, 0.0, -np.inf)
        first = np.arange(_terms(mode, mode.centres[None]).shape[1]) == 0
        targets = _targets(own[:, None])
        return cls(mode, tuple(np.multiply.outer(first, x[0]) for x in targets), present)

    def at(self, shared: Floats) -> Components:
        """As `(a group's modes, runs, groups)`."""
        terms = _terms(self.mode, shared)
        log_spreads, means, log_diagonals, ratios = (
            np.tensordot(terms, x, 1).swapaxes(0, 1) for x in self.coefficients
        )
        diagonals = np.exp(log_diagonals.clip(-_LARGEST_LOG, _LARGEST_LOG))
        roots = diagonals[..., None] * (ratios + np.eye(means.shape[-1]))
        centres = means * np.exp(log_spreads.clip(-_LARGEST_LOG, _LARGEST_LOG))
        return Components(
            centres, roots, np.broadcast_to(self.log_masses[:, None], means.shape[:-1])
        )

    def refitted(
        self, posterior: Factorisation, mode: Components, rng: np.random.Generator
    ) -> "Surface":
        count, size = len(self.coefficients[0]), len(mode.centres)
        axes = mode.roots / np.linalg.norm(mode.roots, axis=1, keepdims=True)
        tails = np.multiply.outer(np.r_[-_TAILS, _TAILS], axes).reshape(-1, size)
        design = mode.placed(np.r_[rng.standard_normal((_POINTS_A_TERM * count, size)), tails])
        starts = self.at(design)
        fits = [conditionals(posterior, design, starts[k], _STEPS) for k in range(len(starts))]
        found = joined(*(own[None] for own, _ in fits))
        marginal = fits[0][1] + log_total(found.log_masses).sum(axis=1)
        usable = marginal > np.median(marginal) - _OUT_OF_REACH
        if usable.sum() < count:
            return self
        solver = np.linalg.pinv(_terms(mode, design[usable]), 1e-3)
        coefficients = (np.tensordot(solver, x, 1) for x in _targets(found[:, usable]))
        return Surface(mode, tuple(coefficients), self.log_masses)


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
    return [np.log(variances) / 2, centres / np.sqrt(variances), np.log(diagonals), ratios]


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
