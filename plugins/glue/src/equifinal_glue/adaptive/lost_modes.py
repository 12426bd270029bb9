"""A search for modes that tempering has lost.

Tempering follows the mass, and a narrow mode has none until the target is nearly sharp. But a run
that fell in its basin is better than the known modes would have it be. So local ascent starts from
the runs that most exceed that prediction, and each new mode joins the later rounds' proposals.
"""

import math

import attrs
import numpy as np
from scipy.special import logsumexp

from equifinal import Bools, Floats, Ints, effective_size, normalised

from ..mixture_fitting import fit_mixtures
from ..mixtures import Mixture
from .ascent import LogDensity, ascend, laplace, runs_a_step, runs_for_curvature
from .proposal import Coordinates, Proposal, thinned, truncated

_USUAL_STEPS, _MOST_MEAN_STEPS = 7, 12
_SUSPECTS_A_START = 12
_POINTS_FITTED, _MOST_RANKED = 3000, 100_000
_OUTSKIRTS = 0.03
"""The share of the weight that lies outside what counts as known."""
_LOG_NEGLIGIBLE = math.log(1e-3)
_PROPOSAL_SHARES = (0.03, 0.4)


@attrs.frozen(eq=False)
class KnownRegion:
    """Where a proposal that is fitted to the weighted runs draws nearly all of them."""

    _proposal: Proposal
    _edge: float
    sample: Floats
    weights: Floats
    log_evidence: float

    @classmethod
    def of(
        cls, proposal: Proposal, points: Floats, log_weights: Floats, rng: np.random.Generator
    ) -> "KnownRegion":
        """The weights sum to the evidence."""
        steady = truncated(log_weights, effective_size(normalised(log_weights)))
        rows, weights = thinned(steady, _POINTS_FITTED, rng)
        densities = proposal.log_density_ratio(points[rows])
        edge = np.quantile(densities, _OUTSKIRTS, weights=weights, method="inverted_cdf")
        return cls(proposal, float(edge), points[rows], weights, float(logsumexp(log_weights)))

    def holds(self, points: Floats) -> Bools:
        return self._proposal.log_density_ratio(points) >= self._edge


class ModeSearch:
    """A height is a run's log-likelihood, less a penalty for falling short of the criteria."""

    def __init__(self, height_at: LogDensity, dimension: int, runs: float) -> None:
        """`runs` is what the ascents of one search should usually take."""
        self._height_at, self._dimension = height_at, dimension
        self._plain = Coordinates(np.arange(dimension))
        self._starts = int(runs / (_USUAL_STEPS * runs_a_step(dimension)))
        self._points, self._heights = np.empty((0, dimension)), np.empty(0)
        self._modes: list[tuple[float, Floats, Floats]] = []
        """Each one's mass over the evidence before it, its centre and its factor."""
        self.unfinished = bool(self._starts and dimension)
        """Whether a search is owed. A budget too small for one ascent owes none."""

    def explore(self, runs: int, rng: np.random.Generator) -> None:
        """Draw from the priors, so that smaller basins hold a run."""
        self._points = rng.standard_normal((runs, self._dimension))
        self._heights = self._height_at(self._points)

    def search(self, known: KnownRegion, points: Floats, heights: Floats, runs: int) -> bool:
        """Whether these earlier runs lead to a new mode, in at most so many more."""
        each = _MOST_MEAN_STEPS * runs_a_step(self._dimension)
        count = min(self._starts, runs // 2 // (each + 2 * _SUSPECTS_A_START))
        points, heights = np.r_[self._points, points], np.r_[self._heights, heights]
        rows = np.flatnonzero(~known.holds(points) & (heights > -np.inf))[:_MOST_RANKED]
        self.unfinished = not count
        if not (count and len(rows)):
            return False
        rows = rows[self._unexplained(known, points[rows], heights[rows], count)]
        log_densities = heights[rows] + self._log_prior(points[rows])
        ends = ascend(self._log_density, points[rows], log_densities, known.holds, count * each)
        before, most = len(self._modes), runs // 2 // runs_for_curvature(self._dimension)
        self._add_modes(known, *ends, most)
        return len(self._modes) > before

    def proposal(self) -> tuple[Proposal | None, float]:
        """The modes found so far, and the share of a round that they are due."""
        if not self._modes:
            return None, 0.0
        masses, centres, factors = map(np.array, zip(*self._modes, strict=True))
        # The masses are rough, so the shares are more even.
        mixture = Mixture(normalised(np.log(masses) / 2), centres, factors)
        return Proposal(self._plain, mixture), float(masses.sum().clip(*_PROPOSAL_SHARES))

    def _unexplained(self, known: KnownRegion, points: Floats, heights: Floats, count: int) -> Ints:
        """`count` starts: of the runs that most outrank their prediction, those that lie least
        below the point halfway to their mode. That second test is free of the fit's noise."""
        excesses, coordinates, fit = _best_prediction(known, points, heights)
        rows = np.argsort(-excesses, kind="stable")[: _SUSPECTS_A_START * count]
        places = coordinates.forward(points[rows])[0]
        nearest = fit.memberships(fit.whitened(places))[0].argmax(axis=0)
        modes, which = np.unique(nearest, return_inverse=True)
        tops = self._height_at(coordinates.backward(fit.centres[modes]))[which]
        halfway = self._height_at(coordinates.backward((places + fit.centres[nearest]) / 2))
        with np.errstate(all="ignore"):
            fallen = (tops - halfway) / np.maximum(tops - heights[rows], 0)
        return rows[np.argsort(-fallen, kind="stable")[:count]]

    def _add_modes(
        self, known: KnownRegion, ends: Floats, log_densities: Floats, most: int
    ) -> None:
        # No mode's mass is above its likelihood.
        ceilings = log_densities - self._log_prior(ends) - known.log_evidence
        waiting = ~known.holds(ends) & (ceilings > _LOG_NEGLIGIBLE)
        self.unfinished = bool(waiting.any() and not most)
        for _ in range(most):
            if not waiting.any():
                return
            row = np.where(waiting, log_densities, -np.inf).argmax()
            centre, log_density, factor = laplace(self._log_density, ends[row], log_densities[row])
            distances = np.square(np.linalg.solve(factor, (ends - centre).T)).sum(axis=0)
            waiting &= distances > 4 * self._dimension
            waiting[row] = False
            log_volume = np.linalg.slogdet(math.sqrt(2 * math.pi) * factor)[1]
            log_mass = log_density + log_volume - known.log_evidence
            if log_mass > _LOG_NEGLIGIBLE and not known.holds(centre[None])[0]:
                self._modes.append((math.exp(min(log_mass, 0)), centre, factor))

    def _log_prior(self, points: Floats) -> Floats:
        return self._plain.forward(points)[1]

    def _log_density(self, points: Floats) -> Floats:
        return self._height_at(points) + self._log_prior(points)


def _best_prediction(
    known: KnownRegion, points: Floats, heights: Floats
) -> tuple[Floats, Coordinates, Mixture]:
    """The normal mixture that best ranks these runs, after how far each outranks its place."""
    ranks, candidates = _ranks(heights), []
    for in_cube in False, True:
        coordinates = Coordinates(np.arange(points.shape[1]), in_cube)
        places, log_prior = coordinates.forward(points)
        sample = coordinates.forward(known.sample)[0]
        for fit in fit_mixtures(sample, effective_size(known.weights) * known.weights):
            blocks = np.array_split(places, 1 + len(places) // _POINTS_FITTED)
            predicted = np.concatenate([fit.log_density(each) for each in blocks]) - log_prior
            candidates.append((ranks - _ranks(predicted), coordinates, fit))
    return min(candidates, key=lambda each: np.abs(each[0]).sum())


def _ranks(values: Floats) -> Floats:
    """Ties share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2
