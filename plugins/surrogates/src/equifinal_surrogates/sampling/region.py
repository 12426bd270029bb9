"""The surroundings of one mode: an emulator of them, and a sample of what it predicts."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from equifinal import Floats

from .archive import Archive, Emulator, Scored
from .ascent import Ascent
from .local_emulator import LocalEmulator, Whitening

_WALKERS = 300
_STEPS, _KEPT_STEPS, _THINNING = 35, 6, 3
_MOST_TRAINING = 350
_REACH = 1.5
"""The emulator learns from the runs within so many times the sample's radius."""


class Region:
    def __init__(self, archive: Archive, mode: Ascent, rng: np.random.Generator) -> None:
        assert mode.linear
        self._archive, self.mode, self._rng = archive, mode, rng
        self.emulator: Emulator = mode.linear
        self.arrivals = 1
        """How many ascents ended here."""
        spread = mode.difference / 10 * rng.standard_normal((_WALKERS, archive.dimension))
        self.points = np.vstack([np.tile(mode.point, (_WALKERS // 10, 1)), mode.point + spread])
        self._walk(np.zeros(len(mode.deficits)), _STEPS + 8 * archive.dimension)

    def scored(self, points: Floats) -> Scored:
        return self._archive.scored(points, lambda inputs, _: self.emulator(inputs))

    def distances(self, inputs: Floats) -> Floats:
        """In radii of the sample."""
        return self._whitening.distances(inputs) / self._radius

    def refit(self, learner: Any, margin_errors: Floats) -> None:
        """To the latest runs in and around the sample, or else the nearest."""
        archive = self._archive
        series = archive.series[: len(archive.points)]
        usable = np.isfinite(series).all(axis=1) & ((series > 0) | ~archive.positive).all(axis=1)
        distances = self.distances(archive.inputs[usable])
        count = max(np.sum(distances < _REACH), 3 * archive.inputs.shape[1] + 3)
        nearest = np.flatnonzero(usable)[np.argsort(distances, kind="stable")[:count]]
        if len(rows := np.sort(nearest)[-_MOST_TRAINING:]) > 1:
            training = archive.inputs[rows], series[rows], archive.positive
            self.emulator = LocalEmulator.fit(learner, self._whitening, *training)
        self._walk(margin_errors, _STEPS)

    def _walk(self, margin_errors: Floats, steps: int) -> None:
        """Differential-evolution Metropolis (ter Braak, 2006) on the emulator. It only shapes the
        candidates' density, so one that has not converged costs efficiency, and biases nothing."""
        rng, dimension = self._rng, self._archive.dimension
        points = self.points[rng.choice(len(self.points), _WALKERS)]
        heights, visited = self.scored(points).softened(margin_errors), []
        for step in range(steps):
            floor = np.quantile(heights, 0.9, method="higher") - 10 - 2 * dimension
            if step < steps - _KEPT_STEPS * _THINNING and (sound := heights > floor).any():
                others = rng.choice(np.flatnonzero(sound), np.sum(~sound))
                points[~sound], heights[~sound] = points[others], heights[others]
            first, second = rng.integers(_WALKERS, size=(2, _WALKERS))
            lengths = rng.lognormal(0.2, 0.8, (_WALKERS, 1)) / np.sqrt(dimension)
            trials = points + lengths * (points[first] - points[second])
            found = self.scored(trials).softened(margin_errors)
            taken = found > heights - rng.exponential(size=_WALKERS)
            points[taken], heights[taken] = trials[taken], found[taken]
            visited.append(points.copy())
        self.points = np.concatenate(visited[::-_THINNING][:_KEPT_STEPS])
        inputs = self._archive.inputs_of(self._archive.values(self.points))
        self._whitening = Whitening.of(inputs)
        self._radius = float(np.quantile(self._whitening.distances(inputs), 0.999)) + 1e-12


def absorbed(archive: Archive, mode: Ascent, arrivals: int, regions: Iterable[Region]) -> bool:
    """Whether the mode lies in one of the regions, which then gains its arrivals."""
    for region in regions:
        if region.distances(archive.inputs[[mode.row]])[0] <= 1:
            region.arrivals += arrivals
            return True
    return False
