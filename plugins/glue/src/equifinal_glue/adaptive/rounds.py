"""The rounds of adaptive importance sampling: fit a proposal, draw, run, weigh."""

import math

import numpy as np
from scipy.special import logsumexp, ndtr

from equifinal import Evaluation, Evaluator, Floats, ParameterSpace, effective_size, normalised

from ..evaluations import joined, log_target
from .diagnostics import Evidence
from .importance_weights import Batch, Forecast, ImportanceWeights, allowed_share
from .lost_modes import KnownRegion, ModeSearch
from .proposal import Proposal, fit_proposal
from .tempering import Tempering, truncated_size

_PILOT_SHARE = 0.08
_BATCH_TO_SIZE = 3
_GROWTH = 1.3

_PRIOR_SHARE = 0.03
_SOFT_SHARES, _SOFT_VOLUMES = (0.02, 0.27), (1.0, 3.5)
_POINTS_FITTED, _SOFT_POINTS_FITTED = 2000, 700
_AMPLE_SIZE = 800
_RECENT_ROUNDS = 2
_HOPED_EFFICIENCY = 0.4
_LEAST_PROGRESS = 0.01
"""This leaves the weight of a mode that is found late to the rounds that sample it."""

_BEFORE_MODE_SEARCH = 0.25
_EXPLORING_SHARE = 0.2
_ASCENT_SHARE, _ASCENT_SHARE_WITH_CRITERIA = 0.05, 0.02

_Shares = list[tuple[Proposal | None, float]]


class Schedule:
    """How the budget of runs is spent, round by round."""

    def __init__(self, budget: int, dimension: int) -> None:
        self.left = self.budget = budget
        wanted = min(30 + 5 * dimension, budget // 40)
        self.fewest = max(wanted, 2 * dimension + 8, budget // 200)
        """The least effective size that a proposal is fitted to."""
        self.size = max(self.fewest, budget // 80)
        """The effective size that the search keeps. A broad start loses no region."""
        self.efficiency = 0.0
        """The effective size that each run last gained for the search's target; 0 after it."""
        self._batch = 0

    def pilot(self) -> int:
        return self._spend(max(math.ceil(_PILOT_SHARE * self.left), 4 * self.fewest))

    def searching(self) -> int:
        return self._spend(_BATCH_TO_SIZE * self.size)

    def sampling(self) -> int:
        self.efficiency = 0.0
        return self._spend(math.ceil(_GROWTH * self._batch))

    def mode_search_due(self, searched: int) -> bool:
        """Once the first of the runs that tempering left have mapped the modes that it found."""
        after = self.left - _GROWTH * self._batch
        return after < (1 - _BEFORE_MODE_SEARCH) * (self.budget - searched)

    def spare(self) -> int:
        """The runs that sampling can do without. A long search leaves none."""
        most = int(_EXPLORING_SHARE * self.budget)
        return min(max(self.left - most, 0) // 2, most)

    def adjust(self, gained: float, dimension: int, mapped: bool) -> None:
        """Temper faster while each round gains much effective size, and slower if it does not.

        A search that outruns its proposals loses the ends of a curved ridge, and a `mapped`
        proposal gains much in the middle of one before it is true at the ends.
        """
        self.efficiency = max(gained / self._batch, 1e-3)
        wanted = (22 if mapped else 12) / (25 + dimension)
        factor = min(max(math.sqrt(wanted / self.efficiency), 0.8), 1.4)
        self.size = max(min(int(self.size * factor), self.left // 25), self.fewest)

    def _spend(self, runs: int) -> int:
        self._batch = self.left if self.left < 1.5 * runs else runs
        self.left -= self._batch
        return self._batch


class Rounds:
    def __init__(
        self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator, budget: int
    ) -> None:
        self._space, self._rng, self._evaluate = space, rng, evaluate
        self._allowed_share, self.allowed_error = allowed_share(space, rng)
        self._weights = ImportanceWeights(len(space.names))
        self._history = [(0, 0.0)]
        """The runs made and their effective size, at the start and after each round."""
        self.schedule = Schedule(budget, len(space.names))
        pilot = self.schedule.pilot()
        # Runs made with no idea of the evidence count for little, so the pilot starts with a few.
        first = pilot // 4 if self.schedule.left else pilot
        self.runs = self._run([], first, Forecast(budget - first, 0, -np.inf))
        if first < pilot:
            self._record_size()
            self.runs = joined(self.runs, self._run([], pilot - first, self._forecast()))
        self.tempering = Tempering(evaluate.directions, self.runs)
        self.searched = pilot
        """How many runs were made before the real target took over."""
        # A region that passes criteria needs volume to have weight. A likelihood's mode does not.
        share = _ASCENT_SHARE_WITH_CRITERIA if self.runs.margins.size else _ASCENT_SHARE
        self.modes = ModeSearch(self._heights_at, len(space.names), share * budget)
        self._explored = bool(self.runs.margins.size)

    @property
    def count(self) -> int:
        return len(self._history)

    @property
    def points(self) -> Floats:
        return self._weights.points

    @property
    def log_ratio(self) -> Floats:
        """For the answer. Its mean over the runs estimates means under the constrained prior."""
        return self._weights.unbiased + math.log(len(self.points) / self._allowed_share)

    @property
    def pooled_ratio(self) -> Floats:
        """The same for fitting proposals, where variance matters more than bias."""
        return self._weights.pooled + math.log(len(self.points) / self._allowed_share)

    @property
    def pooled_weights(self) -> Floats:
        return self.pooled_ratio + log_target(self.runs)

    def advance(self) -> None:
        schedule, tempering = self.schedule, self.tempering
        tempering.sharpen(self.runs, self.pooled_ratio, schedule.size)
        before = tempering.log_weights(self.runs, self.pooled_ratio)
        size = self._record_size()
        sharp = self._proposal(before, _POINTS_FITTED, tails=tempering.arrived)
        due = (
            tempering.arrived and self.modes.unfinished and schedule.mode_search_due(self.searched)
        )
        found = due and self._seek_modes(sharp)
        proposals = self._with_modes(self._with_soft_proposal(sharp, size))
        count = schedule.sampling() if tempering.arrived else schedule.searching()
        self.runs = joined(self.runs, self._run(proposals, count, self._forecast()))
        if found:
            earlier, now = Evidence.of(before), Evidence.of(self.pooled_weights)
            self.modes.unfinished = now.log - earlier.log > 2 * earlier.error
        if not tempering.arrived:
            self.searched = len(self.points)
            after = tempering.log_weights(self.runs, self.pooled_ratio)
            gained = truncated_size(after, schedule.size) - truncated_size(before, schedule.size)
            dimension, mapped = (
                (len(sharp.coordinates.columns), sharp.coordinates.maps) if sharp else (0, ())
            )
            schedule.adjust(gained, dimension, bool(mapped))

    def _seek_modes(self, sharp: Proposal | None) -> bool:
        if not sharp:  # The weight is everywhere.
            self.modes.unfinished = False
            return False
        self._evaluate.announce("seeking other modes")
        if not self._explored:
            self.modes.explore(self.schedule.spare(), self._rng)
            self._explored = True
        log_weights = self._weights.pooled + log_target(self.runs)
        known = KnownRegion.of(sharp, self.points, log_weights, self._rng)
        heights = self.tempering.heights(self.runs)
        return self.modes.search(known, self.points, heights, 2 * self.schedule.left // 3)

    def _heights_at(self, points: Floats) -> Floats:
        """From runs that are no draws, and so are no part of the answer."""
        rows = np.flatnonzero(np.isfinite(points).all(axis=1))
        values = self._space.from_unit(ndtr(points[rows]))
        heights, allowed = np.full(len(points), -np.inf), self._space.allowed(values)
        if allowed.any():
            self.schedule.left -= int(allowed.sum())
            heights[rows[allowed]] = self.tempering.heights(self._evaluate(values[allowed]))
        return heights

    def _with_modes(self, proposals: _Shares) -> _Shares:
        modes, share = self.modes.proposal()
        return [*((each, (1 - share) * its) for each, its in proposals), (modes, share)]

    def _record_size(self) -> float:
        size = effective_size(normalised(self.pooled_weights))
        self._history.append((len(self.points), size))
        self._evaluate.announce(f"effective size {size:,.0f}" if size else "searching")
        return size

    def _proposal(self, log_weights: Floats, most: int, tails: bool = False) -> Proposal | None:
        return fit_proposal(self.points, log_weights, self.schedule.size, most, self._rng, tails)

    def _with_soft_proposal(self, sharp: Proposal | None, size: float) -> _Shares:
        """With a proposal that takes in near misses: the fewer runs map the region, the more."""
        doubt = 1 / (1 + size / _AMPLE_SIZE)
        volume, share = (np.interp(doubt, (0, 1), ends) for ends in (_SOFT_VOLUMES, _SOFT_SHARES))
        softened = self.tempering.softened(self.runs, self.pooled_ratio, volume)
        soft = self._proposal(softened, _SOFT_POINTS_FITTED)
        return [(sharp, 1 - _PRIOR_SHARE - share), (soft, share)]

    def _forecast(self) -> Forecast:
        """Later runs should be as efficient as the search, and the more are left, the more so."""
        (runs_before, size_before), *_, (runs, size) = self._history[-_RECENT_ROUNDS - 1 :]
        efficiency = max(size - size_before, 1) / (runs - runs_before)
        log_evidence = float(logsumexp(self._weights.pooled + log_target(self.runs)))
        shown, left = max(efficiency, self.schedule.efficiency), self.schedule.left
        expected = shown * (_HOPED_EFFICIENCY / shown) ** (left / self.schedule.budget)
        return Forecast(left, max(expected - efficiency, _LEAST_PROGRESS), log_evidence)

    def _run(self, proposals: _Shares, count: int, forecast: Forecast) -> Evaluation:
        batch = Batch.drawn(self._space, proposals, count, self._rng)
        runs = self._evaluate(self._space.from_unit(ndtr(batch.points)))
        self._weights.add(batch, forecast, log_target(runs))
        return runs
