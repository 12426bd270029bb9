"""Importance weights that stay unbiased, although each proposal is fitted to the runs before it.

Weighting a run against all the rounds together (Cornuet et al., 2012) has a low variance, but is
biased: the later proposals are too dense at the very points that they were fitted to. So each round
takes a share of every point's weight, which is fixed before the round is drawn, and the last takes
what is left. The shares sum to 1 however the rounds turn out, so the expected total is exact.
"""

import functools
import math
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from scipy.special import ndtr

from equifinal import Floats, ParameterSpace

from .proposal import Proposal

_MOST_AT_ONCE, _MOST_CELLS = 2**17, 2**22
_ALLOWED_WANTED, _MOST_TRIES = 100_000, 10_000_000

_LOG_GAIN_ON_FIRST_FINDS = math.log(1e4)
"""Until a run has weight, the region is taken to be tiny, and left to the later rounds."""


@attrs.frozen(eq=False)
class _Source:
    """Points from one proposal, or from the prior. Those outside the priors or the constraints
    are never run, but count among the `tries`."""

    proposal: Proposal | None
    points: Floats
    tries: float

    def log_intensity(self, points: Floats) -> Floats:
        gain = self.proposal.log_density_ratio(points) if self.proposal else np.zeros(len(points))
        return math.log(self.tries) + gain


@attrs.frozen(eq=False)
class Batch:
    """A deterministic mixture (Owen and Zhou, 2000) of proposals and the prior."""

    _sources: list[_Source]

    @classmethod
    def drawn(
        cls,
        space: ParameterSpace,
        proposals: Sequence[tuple[Proposal | None, float]],
        count: int,
        rng: np.random.Generator,
    ) -> Self:
        """Each proposal gives its share of the points, and the prior gives the rest."""
        sources = []
        for proposal, share in proposals:
            if proposal and (wanted := int(share * count)):
                sources.append(_allowed_points(space, proposal, wanted, rng))
        rest = count - sum(len(source.points) for source in sources)
        return cls([*sources, _allowed_points(space, None, rest, rng)])

    def __len__(self) -> int:
        return sum(len(source.points) for source in self._sources)

    @property
    def points(self) -> Floats:
        return np.concatenate([source.points for source in self._sources])

    def log_intensity(self, points: Floats) -> Floats:
        """log(the density of its draws, times their number, over the prior's density)."""
        return functools.reduce(
            np.logaddexp, (each.log_intensity(points) for each in self._sources)
        )


def _allowed_points(
    space: ParameterSpace, proposal: Proposal | None, count: int, rng: np.random.Generator
) -> _Source:
    """Fewer than `count`, if the proposal is hardly ever allowed."""
    parts, found, tried = [], 0, 0
    while found < count and (proposal is None or tried < 1000 * count):
        size = min(math.ceil((count - found) * (tried + 1) / (found + 1)), _MOST_AT_ONCE)
        shape = (size, len(space.names))
        points = rng.standard_normal(shape) if proposal is None else proposal.draw(*shape, rng)
        kept = np.flatnonzero(np.isfinite(points).all(axis=1))
        if space.constrained:
            kept = kept[space.allowed(space.from_unit(ndtr(points[kept])))]
        kept = kept[: count - found]
        parts.append(points[kept])
        found += len(kept)
        tried += int(kept[-1]) + 1 if found == count else size
    # The last try is always a success, so it says nothing of their rate (Haldane, 1945).
    tries = (tried - 1) * count / (count - 1) if found == count > 1 else tried
    return _Source(proposal, np.concatenate(parts), tries)


def allowed_share(space: ParameterSpace, rng: np.random.Generator) -> tuple[float, float]:
    """The prior probability that the constraints hold, which takes no model run to estimate, and
    the standard error of its log."""
    if not space.constrained:
        return 1.0, 0.0
    priors = {name: space.priors[name] for name in space.constrained}
    part = ParameterSpace(priors, space.fixed, space.constraints)
    part.draw(100, rng)  # This refuses constraints that are too tight.
    found, tried, count = 0, 0, min(_MOST_AT_ONCE, _MOST_CELLS // len(priors))
    while found < _ALLOWED_WANTED and tried < _MOST_TRIES:
        found += int(part.allowed(part.from_unit(rng.random((count, len(priors))))).sum())
        tried += count
    return found / tried, (1 / found - 1 / tried) ** 0.5


@attrs.frozen
class Forecast:
    """What the later rounds are expected to add. A poor guess costs efficiency alone."""

    runs: int
    progress: float
    """The effective size that each of those runs will gain by better proposals."""
    log_evidence: float

    def log_intensity(self, each_now: Floats, log_target: Floats) -> Floats:
        """Each later run covers what one of this round does, and more where the target is."""
        if not self.runs:
            return np.full(len(each_now), -np.inf)
        if self.log_evidence == -np.inf:
            more = each_now + np.where(log_target > -np.inf, _LOG_GAIN_ON_FIRST_FINDS, -np.inf)
        else:
            more = math.log(self.progress) + log_target - self.log_evidence
        return math.log(self.runs) + np.logaddexp(each_now, more)


class ImportanceWeights:
    """Two log-ratios for each run. Summed over the runs, each integrates over the prior."""

    def __init__(self, dimension: int) -> None:
        self.points = np.empty((0, dimension))
        self.pooled = np.empty(0)
        """Against all the rounds together (Cornuet et al., 2012), to fit the next proposal."""
        self.unbiased = np.empty(0)
        """For its own round's share, to give the answer once no runs are left."""
        self._rounds: list[tuple[Batch, Forecast]] = []

    def add(self, batch: Batch, forecast: Forecast, log_target: Floats) -> None:
        """`forecast` must have been made without these runs. All that follows is in logs."""
        self._rounds.append((batch, forecast))
        points = batch.points
        pooled, unclaimed = np.full(len(points), -np.inf), np.zeros(len(points))
        for each, its_forecast in self._rounds:
            intensity = each.log_intensity(points)
            later = its_forecast.log_intensity(intensity - math.log(len(each)), log_target)
            # Its share of what the earlier rounds left is intensity / (intensity + later).
            ratio = unclaimed - np.logaddexp(intensity, later)
            unclaimed -= np.logaddexp(0, intensity - later)
            pooled = np.logaddexp(pooled, intensity)
        earlier = -np.logaddexp(-self.pooled, batch.log_intensity(self.points))
        self.points = np.concatenate([self.points, points])
        self.pooled = np.concatenate([earlier, -pooled])
        self.unbiased = np.concatenate([self.unbiased, ratio])
