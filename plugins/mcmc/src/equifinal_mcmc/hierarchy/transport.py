"""How each group's conditional mean and spread follow the shared parameters."""

import attrs
import numpy as np

from equifinal import Floats

from .factorisation import Factorisation
from .laplace import conditionals
from .mixtures import Components, joined

_MOST_WITH_PRODUCTS = 10
_POINTS_A_TERM, _LEAST_POINTS = 3, 48
_DESIGN_SPREAD, _LAST_BEND = 1.25, 3.5
_STEPS = 5
_LARGEST_LOG = 50


@attrs.frozen(eq=False)
class Surface:
    """A quadratic regression of the groups' Laplace approximations, around one shared mode.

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
        count = max(_POINTS_A_TERM * len(self.coefficients[0]), _LEAST_POINTS)
        design = mode.placed(_DESIGN_SPREAD * rng.standard_normal((count, len(mode.centres))))
        starts = self.at(design)
        fits = [conditionals(posterior, design, starts[k], _STEPS)[0] for k in range(len(starts))]
        found = joined(*(x[None] for x in fits))
        usable = (found.log_masses[0] > -np.inf).any(axis=1)
        if usable.sum() < count / _POINTS_A_TERM:
            return self
        solver = np.linalg.pinv(_terms(mode, design[usable]), 1e-3)
        coefficients = (np.tensordot(solver, x, 1) for x in _targets(found[:, usable]))
        return Surface(mode, tuple(coefficients), self.log_masses)


def _terms(mode: Components, shared: Floats) -> Floats:
    """Far out, the surface goes on straight."""
    scores = mode.scores(shared)
    near, (rows, columns) = scores.clip(-_LAST_BEND, _LAST_BEND), np.triu_indices(scores.shape[1])
    kept = (rows == columns) | (scores.shape[1] <= _MOST_WITH_PRODUCTS)
    return np.c_[np.ones(len(shared)), scores, near[:, rows[kept]] * near[:, columns[kept]]]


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
