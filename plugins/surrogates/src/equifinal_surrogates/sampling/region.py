"""The surroundings of one mode: an emulator of them, and a sample of what it predicts."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from equifinal import Floats, Ints, effective_size, normalised, resampled
from equifinal_glue import Batch, fit_proposal

from .archive import Archive, Emulator, Scored
from .ascent import Ascent
from .local_emulator import LocalEmulator, Whitening

_WALKERS = 300
_STEPS, _KEPT_STEPS, _THINNING = 25, 6, 3
_MOST_TRAINING = 350
_BATCH, _MOST_BATCHES, _AMPLE_SIZE = 4000, 6, 1500
_SHARES, _WIDENING = (0.55, 0.3, 0.12), 1.7
"""Of the sharp, the tempered and the widened proposal. The priors have the rest."""
_REACH = 1.2
"""The emulator learns from the runs within so many times the sample's radius."""
_MISJUDGED = 3
"""An error in the log-likelihood that shows an emulator not to hold at a run."""


class Region:
    def __init__(self, archive: Archive, mode: Ascent, rng: np.random.Generator) -> None:
        assert mode.linear
        self._archive, self.mode, self._rng = archive, mode, rng
        self._power = 1 / (1 + 4 / np.sqrt(archive.dimension))
        """The sample is of the likelihood to this power, so it reaches where the emulator may
        wrongly see no weight."""
        self.arrivals = 1
        """How many ascents ended here."""
        self._whitening = Whitening(mode.linear.inputs, np.eye(len(mode.linear.inputs)))
        self._adopt(mode.linear, np.zeros(len(mode.deficits)))
        spread = mode.difference / 10 * rng.standard_normal((_WALKERS, archive.dimension))
        self.points = np.vstack([np.tile(mode.point, (_WALKERS // 10, 1)), mode.point + spread])
        self._adapt(self._walked(_STEPS + 10 * archive.dimension))

    def emulated(self, points: Floats) -> tuple[Floats, Floats]:
        """log(likelihood x accepted), and the margins. The emulator is not believed where
        the nearest run has refuted it."""
        scored = self._scored(points)
        heights = scored.softened(self._margin_errors)
        if self._refuting.any() and len(rows := np.flatnonzero(heights > -np.inf)):
            heights[rows[self._refuting[self._nearest(points[rows])[1]]]] = -np.inf
        return heights + np.square(points).sum(axis=1) / 2, scored.runs.margins

    def novelty(self, points: Floats, heights: Floats) -> Floats:
        """The log of the tempered likelihood, over the density of the runs so far."""
        distances = self._nearest(points)[0] + 1e-9
        return self._power * heights + min(self._runs.shape[1], 4) * np.log(distances)

    def _nearest(self, points: Floats) -> tuple[Floats, Ints]:
        """The distance to the nearest run, and its row."""
        inputs = self._metric(self._archive.inputs_of(self._archive.values(points)))
        found = [cdist(x, self._runs) for x in np.array_split(inputs, 1 + len(inputs) // 500)]
        return np.concatenate([x.min(1) for x in found]), np.concatenate([x.argmin(1) for x in found])

    def distances(self, inputs: Floats) -> Floats:
        """In radii of the sample."""
        return self._whitening.distances(inputs) / self._radius

    def holds(self, mode: Ascent) -> bool:
        """Whether the sample reaches that mode, and the emulator foresees its height."""
        found = self._scored(mode.point[None])
        foreseen = abs(found.log_prior + found.runs.log_likelihood - mode.height) < _MISJUDGED
        return bool(foreseen and self.distances(self._archive.inputs[[mode.row]]) <= 1)

    def refit(self, learner: Any, margin_errors: Floats) -> None:
        """To the latest runs in and around the sample, or else the nearest."""
        archive, emulator = self._archive, self._emulator
        series = archive.series[: len(archive.points)]
        usable = np.isfinite(series).all(axis=1) & ((series > 0) | ~archive.positive).all(axis=1)
        distances = self.distances(archive.inputs[usable])
        count = max(np.sum(distances < _REACH), 3 * archive.inputs.shape[1] + 3)
        nearest = np.flatnonzero(usable)[np.argsort(distances, kind="stable")[:count]]
        if len(rows := np.sort(nearest)[-_MOST_TRAINING:]) > 1:
            training = archive.inputs[rows], series[rows], archive.positive
            emulator = LocalEmulator.fit(learner, self._whitening, *training)
        self._adopt(emulator, margin_errors)
        self._adapt(self._walked(_STEPS))

    def _heights(self, points: Floats) -> Floats:
        return self._power * self.emulated(points)[0] - np.square(points).sum(axis=1) / 2

    def _scored(self, points: Floats) -> Scored:
        return self._archive.scored(points, lambda inputs, _: self._emulator(inputs))

    def _adopt(self, emulator: Emulator, margin_errors: Floats) -> None:
        """A run refutes it if it promises weight there, and the run failed or fell far short."""
        archive, self._emulator, self._margin_errors = self._archive, emulator, margin_errors
        points = np.where(archive.free, self.mode.point, archive.points)
        promised = self._scored(points).softened(margin_errors)
        real = archive.scored(points, lambda _, rows: archive.series[rows]).softened(margin_errors)
        floor = np.maximum(real + _MISJUDGED, self.mode.height - archive.depth)
        self._refuting, self._metric = promised > floor, self._whitening
        self._runs = self._metric(archive.inputs)

    def _walked(self, steps: int) -> Floats:
        """Differential-evolution Metropolis (ter Braak, 2006) on the emulator. It only shapes the
        candidates' density, so one that has not converged costs efficiency, and biases nothing."""
        rng, archive = self._rng, self._archive
        points = self.points[rng.choice(len(self.points), _WALKERS)]
        heights, visited = self._heights(points), []
        for step in range(steps):
            sound = heights > np.quantile(heights, 0.9, method="higher") - archive.depth
            if step < steps - _KEPT_STEPS * _THINNING and sound.any():
                others = rng.choice(np.flatnonzero(sound), np.sum(~sound))
                points[~sound], heights[~sound] = points[others], heights[others]
            first, second = rng.integers(_WALKERS, size=(2, _WALKERS))
            lengths = rng.lognormal(0.2, 0.8, (_WALKERS, 1)) / np.sqrt(archive.dimension)
            jitter = self.mode.difference * rng.lognormal(-8, 3, (_WALKERS, 1))
            trials = points + lengths * (points[first] - points[second])
            trials += jitter * rng.standard_normal(points.shape)
            found = self._heights(trials)
            taken = found > heights - rng.exponential(size=_WALKERS)
            points[taken], heights[taken] = trials[taken], found[taken]
            visited.append(points.copy())
        return np.concatenate(visited[::-_THINNING][:_KEPT_STEPS])

    def _proposal(self, points: Floats, log_weights: Floats, most: int) -> Any:
        """A sample that has collapsed has no density, and None then stands for the priors."""
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            return fit_proposal(points, log_weights, _WALKERS, most, self._rng, tails=True)

    def _adapt(self, walked: Floats) -> None:
        """Fit proposals to the walk, and mend them by adaptive importance sampling."""
        archive, batches = self._archive, []
        centre, even = walked.mean(axis=0), np.zeros(len(walked))
        wide = self._proposal(centre + _WIDENING * (walked - centre), even, _WALKERS)
        sharp = tempered = self._proposal(walked, even, _WALKERS)
        points, heights = walked[:0], even[:0]
        for number in range(_MOST_BATCHES):
            self.proposals = list(zip((sharp, tempered, wide), _SHARES, strict=True))
            batches.append(batch := Batch.drawn(archive.space, self.proposals, _BATCH, self._rng))
            points = np.concatenate([points, batch.points])
            heights = np.concatenate([heights, self.emulated(batch.points)[0]])
            ratios = -np.logaddexp.reduce([each.log_intensity(points) for each in batches])
            if number and effective_size(normalised(ratios + heights)) > _AMPLE_SIZE:
                break
            sharp = self._proposal(points, ratios + heights, _BATCH // 2)
            tempered = self._proposal(points, ratios + self._power * heights, _BATCH // 4)
        self.points, weights = walked, normalised(ratios + self._power * heights)
        if effective_size(weights) > _WALKERS / 3:
            self.points = points[resampled(weights, len(walked))]
        self._whitening = Whitening.of(inputs := archive.inputs_of(archive.values(self.points)))
        self._radius = float(np.quantile(self._whitening.distances(inputs), 0.999)) + 1e-12


def absorbed(mode: Ascent, arrivals: int, regions: Iterable[Region]) -> bool:
    """Whether one of the regions holds the mode. That one gains its arrivals."""
    for region in regions:
        if region.holds(mode):
            region.arrivals += arrivals
            return True
    return False
