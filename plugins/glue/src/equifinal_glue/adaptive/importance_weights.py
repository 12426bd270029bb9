"""Importance weights that stay unbiased, although each proposal is fitted to the runs before it.

Weighting a run against all the rounds together (Cornuet et al., 2012) has a low variance, but is
biased: the later proposals are too dense at the very points that they were fitted to. So each round
takes a share of every point's weight, which is fixed before the round is drawn, and the last takes
what is left. The shares sum to 1 however the rounds turn out, so the expected total is exact.
"""

import math

import attrs
import numpy as np

from equifinal import Floats

from .batches import Batch

_LOG_GAIN_ON_FIRST_FINDS = math.log(1e4)
"""Until a run has weight, the region is taken to be tiny, and left to the later rounds."""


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
