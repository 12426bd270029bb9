"""The target as an emulator predicts it, wherever the real runs have not refuted that."""

import numpy as np
from scipy.spatial.distance import cdist

from equifinal import Floats, Ints

from .archive import Archive, Emulator, Scored
from .ascent import Ascent
from .local_emulator import Whitening

_MISJUDGED = 3
"""An error in the log-likelihood that shows an emulator not to hold at a run."""
_AT_ONCE = 500


class EmulatedTarget:
    def __init__(
        self,
        archive: Archive,
        mode: Ascent,
        emulator: Emulator,
        whitening: Whitening,
        margin_errors: Floats,
    ) -> None:
        self.archive, self.emulator, self._margin_errors = archive, emulator, margin_errors
        self._whitening, self._runs = whitening, whitening(archive.inputs)
        self._power, self._centre = 1 / (1 + 4 / np.sqrt(archive.dimension)), mode.point
        points = np.where(archive.free, mode.point, archive.points)
        promised = self._scored(points).softened(margin_errors)
        real = archive.scored(points, lambda _, rows: archive.series[rows]).softened(margin_errors)
        floor = mode.height - archive.depth
        self._refuting = promised > np.maximum(real + _MISJUDGED, floor)
        misses = np.abs(np.maximum(promised, floor) - np.maximum(real, floor))
        self.misfit = float(np.minimum(misses, _MISJUDGED).sum())
        """How badly it predicts the runs so far."""

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """log(likelihood x accepted), and the margins. It is -inf where the nearest run was
        promised weight, and failed or fell far short."""
        scored = self._scored(points)
        heights = scored.softened(self._margin_errors)
        if self._refuting.any() and len(rows := np.flatnonzero(heights > -np.inf)):
            heights[rows[self._refuting[self._nearest(points[rows])[1]]]] = -np.inf
        return heights + np.square(points).sum(axis=1) / 2, scored.runs.margins

    def tempered(self, points: Floats, logs: Floats) -> Floats:
        """A flatter likelihood, tilted so that the priors do not pull it off the mode. It reaches
        where the emulator may wrongly see no weight, as it does where its errors worsen the fit."""
        return self._power * logs + (1 - self._power) * points @ self._centre

    def tempered_density(self, points: Floats) -> Floats:
        return self.tempered(points, self(points)[0]) - np.square(points).sum(axis=1) / 2

    def novelty(self, points: Floats, logs: Floats) -> Floats:
        """The log of the tempered likelihood over the density of the runs so far."""
        distances = self._nearest(points)[0] + 1e-9
        return self.tempered(points, logs) + min(self._runs.shape[1], 4) * np.log(distances)

    def foresees(self, mode: Ascent) -> bool:
        found = self._scored(mode.point[None])
        return bool(abs(found.log_prior + found.runs.log_likelihood - mode.height) < _MISJUDGED)

    def _scored(self, points: Floats) -> Scored:
        return self.archive.scored(points, lambda inputs, _: self.emulator(inputs))

    def _nearest(self, points: Floats) -> tuple[Floats, Ints]:
        """The distance to the nearest run, and its row."""
        inputs = self._whitening(self.archive.inputs_of(self.archive.values(points)))
        blocks = np.array_split(inputs, 1 + len(inputs) // _AT_ONCE)
        rows = np.concatenate([cdist(x, self._runs, "sqeuclidean").argmin(axis=1) for x in blocks])
        return np.linalg.norm(inputs - self._runs[rows], axis=1), rows
