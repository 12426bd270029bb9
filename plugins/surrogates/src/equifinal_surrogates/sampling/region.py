"""The surroundings of one mode: an emulator of them, and a sample of what it predicts."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from equifinal import Floats

from .archive import Archive
from .ascent import Ascent
from .emulated_target import EmulatedTarget
from .local_emulator import LocalEmulator, Whitening
from .proposals import WALKERS, adapted_proposals, random_walk

_STEPS, _FIRST_STEPS_A_PARAMETER = 25, 10
_MOST_TRAINING = 350
_REACH = 1.2
"""The emulator learns from the runs within so many times the sample's radius."""


class Region:
    """Its first emulator is the linearisation that the mode's ascent ended with."""

    def __init__(self, archive: Archive, mode: Ascent, rng: np.random.Generator) -> None:
        assert mode.linear
        self._archive, self.mode, self._rng = archive, mode, rng
        self.arrivals = 1
        """How many ascents ended here."""
        plain = Whitening(mode.linear.inputs, np.eye(len(mode.linear.inputs)))
        self.target = EmulatedTarget(archive, mode, mode.linear, plain, 0 * mode.deficits)
        spread = mode.difference / 10 * rng.standard_normal((WALKERS, archive.dimension))
        spread[: WALKERS // 10] = 0
        self._sample(mode.point + spread, _STEPS + _FIRST_STEPS_A_PARAMETER * archive.dimension)

    def distances(self, inputs: Floats) -> Floats:
        """In radii of the sample."""
        return self._whitening.distances(inputs) / self._radius

    def reaches(self, mode: Ascent) -> bool:
        return bool(self.distances(self._archive.inputs[[mode.row]]) <= 1)

    def refit(self, learner: Any, margin_errors: Floats) -> None:
        """To the latest runs in and around the sample, or else the nearest. The last emulator
        stays if it predicts the runs better."""
        archive, emulators = self._archive, [self.target.emulator]
        series = archive.series[: len(archive.points)]
        usable = np.isfinite(series).all(axis=1) & ((series > 0) | ~archive.positive).all(axis=1)
        distances = self.distances(archive.inputs[usable])
        count = max(np.sum(distances < _REACH), 3 * archive.inputs.shape[1] + 3)
        nearest = np.flatnonzero(usable)[np.argsort(distances, kind="stable")[:count]]
        if len(rows := np.sort(nearest)[-_MOST_TRAINING:]) > 1:
            training = archive.inputs[rows], series[rows], archive.positive
            emulators.insert(0, LocalEmulator.fit(learner, self._whitening, *training))
        targets = (
            EmulatedTarget(archive, self.mode, x, self._whitening, margin_errors) for x in emulators
        )
        self.target = min(targets, key=lambda each: each.misfit)
        self._sample(self._points, _STEPS)

    def _sample(self, starts: Floats, steps: int) -> None:
        walked = random_walk(self.target, starts, steps, self.mode.difference, self._rng)
        self.proposals, self._points = adapted_proposals(self.target, walked, self._rng)
        inputs = self._archive.inputs_of(self._archive.values(self._points))
        self._whitening = Whitening.of(inputs)
        self._radius = float(np.quantile(self._whitening.distances(inputs), 0.999)) + 1e-12


def absorbed(mode: Ascent, arrivals: int, regions: Iterable[Region]) -> bool:
    """Whether a region reaches the mode, and foresees its height. That one gains its arrivals."""
    for region in regions:
        if region.reaches(mode) and region.target.foresees(mode):
            region.arrivals += arrivals
            return True
    return False
