"""The search for modes: draws from the priors, and waves of ascents from the most promising."""

import itertools
import math

import numpy as np
from scipy.spatial.distance import cdist

from equifinal import Floats
from equifinal_glue import Batch

from .archive import Archive
from .ascent import Ascent, advance, cost_of_step, standing

_PILOT_SHARE, _EXPLORING_SHARE = 0.06, 0.06
_SEARCH_SHARE, _MOST_SHARE = 0.385, 0.6
"""The search aims at the first once it has found weight, and never passes the second."""
_EXPECTED_STEPS = 5
_PATIENT_STEPS = 14
"""After so many, an ascent that is still far under the best is given up."""
_MOST_ASCENTS = 12
_FARTHEST_OF = 10


class Search:
    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        self._archive, self._rng, self._budget = archive, rng, archive.left
        self.ascents: list[Ascent] = []
        self._starts: list[Ascent] = []
        self.prior_draws, self._step = 0, cost_of_step(archive.inputs.shape[1])
        self._explore(self._from_priors(math.ceil(_PILOT_SHARE * self._budget)))
        while not self._starts and self._spare() > 1:
            self._explore(self._from_priors(min(self.prior_draws, int(self._spare()))))
        cost = self._wave(self._best(max(self._affordable(_EXPECTED_STEPS * self._step), 1)))
        far = math.ceil(_EXPLORING_SHARE * self._budget)
        if self.ascents and self._spare() > far:
            self._explore(self._far_from_modes(far))
        while count := min(self._affordable(cost), len(self._starts)):
            surprising = self._most_surprising()
            cost = self._wave([*surprising, *self._best(count - len(surprising))])

    @property
    def unfinished(self) -> bool:
        return not all(each.ended for each in self.ascents)

    @property
    def modes(self) -> list[Ascent]:
        """Best first, the ends that are high enough to hold weight if they are broad."""
        ends = sorted(self.ascents, key=lambda each: each.rank)
        return [x for x in ends if x.height > ends[0].height - self._archive.depth]

    def _spare(self) -> float:
        share = _MOST_SHARE if self.ascents and not self.modes else _SEARCH_SHARE
        return share * self._budget - len(self._archive.points)

    def _affordable(self, cost: float) -> int:
        """The next wave takes about half of what is left, since it may cost more than the last."""
        most = max(_MOST_ASCENTS, self._budget // 100) - len(self.ascents)
        return max(min(int(self._spare() / cost / 2 + 0.7), most), 0)

    def _from_priors(self, count: int) -> Floats:
        return Batch.drawn(self._archive.space, [], count, self._rng).points

    def _far_from_modes(self, count: int) -> Floats:
        """Another mode is likeliest to show where the known ones explain least."""
        archive, points = self._archive, self._from_priors(_FARTHEST_OF * count)
        ends = archive.inputs[[each.row for each in self.ascents]]
        distances = cdist(archive.inputs_of(archive.values(points)), ends).min(axis=1)
        return points[np.argsort(-distances, kind="stable")[:count]]

    def _explore(self, points: Floats) -> None:
        rows, _ = self._archive.run(points)
        self.prior_draws += len(points)
        self._starts += [x for x in standing(self._archive, rows, points) if x.shortfall < np.inf]
        self._starts.sort(key=lambda each: each.rank)

    def _best(self, count: int) -> list[Ascent]:
        """Of whole numbers, which may act as switches, values not yet tried come first."""
        archive, chosen = self._archive, list[Ascent]()
        whole = [prior.discrete for prior in archive.space.priors.values()]
        values = archive.values(archive.points)[:, whole]
        while self._starts and len(chosen) < count:
            tried = values[[each.row for each in (*self.ascents, *chosen)]]
            repeats = (values[[x.row for x in self._starts], None] == tried).all(axis=2).sum(axis=1)
            chosen.append(self._starts.pop(repeats.argmin()))
        return chosen

    def _most_surprising(self) -> list[Ascent]:
        """The start that most exceeds what one normal mode, fitted to the other runs, predicts.
        A run in the basin of a narrow mode may be far from the best."""
        from sklearn.linear_model import RidgeCV
        from sklearn.preprocessing import PolynomialFeatures, scale

        archive = self._archive
        every = standing(archive, np.arange(len(archive.points)), archive.points)
        logs = np.array([x.height + x.point @ x.point / 2 for x in every])
        rows = np.flatnonzero(np.abs(logs) < 1e100)
        if len(rows) < 2 or not (starts := [x for x in self._starts if x.row in rows]):
            return []
        terms = PolynomialFeatures(2).fit_transform(scale(archive.inputs[rows]))
        fitted = RidgeCV(1e-3, store_cv_results=True, scoring="neg_mean_squared_error")
        logs[rows] -= fitted.fit(terms, logs[rows]).cv_results_[:, 0]
        self._starts.remove(start := max(starts, key=lambda each: logs[each.row]))
        return [start]

    def _wave(self, starts: list[Ascent]) -> float:
        """The runs that each took."""
        archive, before = self._archive, len(self._archive.points)
        self.ascents += starts
        for step in itertools.count():
            live = [each for each in starts if not each.ended]
            if step >= _PATIENT_STEPS and (modes := self.modes):
                for each in live:
                    each.ended = each not in modes
                live = [each for each in live if not each.ended]
            allowed = int(_MOST_SHARE * self._budget) - len(archive.points)
            if not live or allowed < self._step:
                break
            archive.evaluate.announce(f"seeking modes: {len(self.ascents)} starts")
            advance(archive, live[: allowed // self._step])
        return (len(archive.points) - before + 1) / max(len(starts), 1)
