"""All the draws so far, each weighed against all the densities that it might have come from."""

import math

import numpy as np
from scipy.special import ndtr

from equifinal import Floats, ParameterSpace

from .proposal import Proposal

_SHARP_SHARE, _SOFT_SHARE = 0.77, 0.18
_MOST_AT_ONCE = 2**17
_ALLOWED_WANTED, _MOST_TRIES = 100_000, 10_000_000


class Pool:
    """Draws with the weights of a deterministic mixture (Owen and Zhou, 2000).

    A point outside the priors or the constraints is never run, but counts as a draw of no weight.
    """

    def __init__(self, space: ParameterSpace, allowed_share: float) -> None:
        self.points = np.empty((0, len(space.names)))
        self._space, self._allowed_share = space, allowed_share
        self._sources: list[tuple[Proposal | None, int]] = []
        self._log_cover = np.empty(0)
        """At each point, log(the sum over the sources of draws x density / prior density)."""

    @property
    def log_ratio(self) -> Floats:
        """Its mean, over the points that were run, estimates means under the constrained prior."""
        return math.log(max(len(self.points), 1) / self._allowed_share) - self._log_cover

    def grow(
        self, sharp: Proposal | None, soft: Proposal | None, count: int, rng: np.random.Generator
    ) -> Floats:
        """Add `count` points, and return their parameter values. The prior gives what is left."""
        before = len(self.points)
        for proposal, share in (sharp, _SHARP_SHARE), (soft, _SOFT_SHARE):
            if proposal and (wanted := int(share * count)):
                self._add(proposal, wanted, rng)
        if rest := before + count - len(self.points):
            self._add(None, rest, rng)
        return self._space.from_unit(ndtr(self.points[before:]))

    def _add(self, proposal: Proposal | None, count: int, rng: np.random.Generator) -> None:
        points, tried = self._allowed_points(proposal, count, rng)
        self._log_cover = np.logaddexp(self._log_cover, _log_cover(proposal, tried, self.points))
        self._sources.append((proposal, tried))
        covers = np.full(len(points), -np.inf)
        for source in self._sources:
            covers = np.logaddexp(covers, _log_cover(*source, points))
        self.points = np.concatenate([self.points, points])
        self._log_cover = np.concatenate([self._log_cover, covers])

    def _allowed_points(
        self, proposal: Proposal | None, count: int, rng: np.random.Generator
    ) -> tuple[Floats, int]:
        """The points, and how many were tried. Fewer, if the proposal is hardly ever allowed."""
        space, batches, found, tried = self._space, [], 0, 0
        while found < count and (proposal is None or tried < 1000 * count):
            size = min(math.ceil((count - found) * (tried + 1) / (found + 1)), _MOST_AT_ONCE)
            shape = (size, len(space.names))
            points = rng.standard_normal(shape) if proposal is None else proposal.draw(*shape, rng)
            kept = np.flatnonzero(np.isfinite(points).all(axis=1))
            if space.constrained:
                kept = kept[space.allowed(space.from_unit(ndtr(points[kept])))]
            kept = kept[: count - found]
            batches.append(points[kept])
            found += len(kept)
            tried += int(kept[-1]) + 1 if found == count else size
        return np.concatenate(batches), tried


def _log_cover(proposal: Proposal | None, tried: int, points: Floats) -> Floats | float:
    return math.log(tried) + (0 if proposal is None else proposal.log_gain(points))


def allowed_share(space: ParameterSpace, rng: np.random.Generator) -> float:
    """The prior probability that the constraints hold, which takes no model run to estimate."""
    if not space.constrained:
        return 1.0
    priors = {name: space.priors[name] for name in space.constrained}
    part = ParameterSpace(priors, space.fixed, space.constraints)
    part.draw(100, rng)  # This refuses constraints that are too tight.
    found = tried = 0
    while found < _ALLOWED_WANTED and tried < _MOST_TRIES:
        found += int(part.allowed(part.from_unit(rng.random((_MOST_AT_ONCE, len(priors))))).sum())
        tried += _MOST_AT_ONCE
    return found / tried
