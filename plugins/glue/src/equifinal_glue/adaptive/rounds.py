"""The rounds of adaptive importance sampling: fit a proposal, draw, run, weigh."""

import numpy as np

from equifinal import Evaluator, Floats, ParameterSpace

from ..evaluations import effective_size, joined, log_target, normalised
from .fitting import fit_proposal
from .pace import Pace
from .pool import Pool, allowed_share
from .proposal import Proposal
from .tempering import Tempering, worth

_SOFTENING = 6

_ByHalf = list[Proposal | None]


class Rounds:
    """The draws fall in two halves, and each half comes from proposals fitted to the other.

    A proposal is too dense at the very points that it was fitted to. Weighing those points
    against it would bias the evidence downwards, and hide the places that it misses.
    """

    def __init__(
        self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator, budget: int
    ) -> None:
        self._rng, self._evaluate = rng, evaluate
        share = allowed_share(space, rng)
        self._pools = Pool(space, share), Pool(space, share)
        self._halves = np.empty(0, dtype=int)
        self.pace = Pace(budget, len(space.names))
        self.runs = evaluate(self._draw([None, None], [None, None], self.pace.pilot()))
        self.tempering = Tempering(evaluate.directions, self.runs)
        self.count = 1
        self.searched = len(self._halves)
        """How many runs were made before the real target took over."""

    @property
    def points(self) -> Floats:
        return self._in_order([pool.points for pool in self._pools])

    @property
    def log_ratio(self) -> Floats:
        return self._in_order([pool.log_ratio for pool in self._pools])

    @property
    def log_weights(self) -> Floats:
        return self.log_ratio + log_target(self.runs)

    def advance(self) -> None:
        pace, tempering = self.pace, self.tempering
        tempering.sharpen(self.runs, self.log_ratio, pace.size)
        before = tempering.log_weights(self.runs, self.log_ratio)
        sharp = self._proposals(before)
        dimension = max(len(each.columns) if each else 0 for each in sharp)
        # Near misses show where a thin ridge goes on, past the last run that hit it.
        factor = 1 + _SOFTENING / max(dimension, 1)
        soft = self._proposals(tempering.softened(self.runs, self.log_ratio, factor))
        size = effective_size(normalised(self.log_weights))
        self._evaluate.announce(f"effective size {size:,.0f}" if size else "searching")
        count = pace.sampling() if tempering.arrived else pace.searching()
        self.runs = joined(self.runs, self._evaluate(self._draw(sharp, soft, count)))
        self.count += 1
        if not tempering.arrived:
            self.searched = len(self._halves)
            after = tempering.log_weights(self.runs, self.log_ratio)
            pace.adjust(worth(after, pace.size) - worth(before, pace.size), dimension)

    def _proposals(self, log_weights: Floats) -> _ByHalf:
        size = self.pace.size
        if not self.tempering.arrived and worth(log_weights, size) < 2 * self.pace.fewest:
            # Half would be too few. Such a round of the search carries little of the final weight.
            return [fit_proposal(self.points, log_weights, size, self._rng)] * 2
        return [
            fit_proposal(self._pools[x].points, log_weights[self._halves == x], size / 2, self._rng)
            for x in (1, 0)
        ]

    def _draw(self, sharp: _ByHalf, soft: _ByHalf, count: int) -> Floats:
        counts = [count - count // 2, count // 2]
        self._halves = np.append(self._halves, np.repeat([0, 1], counts))
        orders = zip(self._pools, sharp, soft, counts, strict=True)
        return np.concatenate([pool.grow(a, b, n, self._rng) for pool, a, b, n in orders])

    def _in_order(self, by_half: list[Floats]) -> Floats:
        ordered = np.empty((len(self._halves), *by_half[0].shape[1:]))
        for half, part in enumerate(by_half):
            ordered[self._halves == half] = part
        return ordered
