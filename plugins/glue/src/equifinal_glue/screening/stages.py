"""The stages of screening: train a learner, thin the prior's draws by its verdicts, run them."""

import math
import warnings

import numpy as np

from equifinal import Evaluator, Floats, Ints, Learner, ParameterSpace

from ..evaluations import joined, log_target
from .audit import UNSCREENED, chances_by_tier
from .verdicts import Screen, cuts_for, standings, trained

_MOST_AT_ONCE = 2**15


class Stages:
    """Every array has one entry or row a run."""

    def __init__(
        self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator, pilot: int
    ) -> None:
        self._space, self._rng, self._evaluate = space, rng, evaluate
        self._values = space.draw(pilot, rng)
        self.runs = evaluate(self._values)
        self.tiers = np.full(pilot, UNSCREENED)
        self.ratios = np.ones(pilot)
        """The inverse of the chance that each had of being run."""
        self.candidates = pilot
        """How many sets were drawn from the prior, run or not."""
        self.faults: list[str] = []

    def advance(self, learner: Learner, count: int) -> None:
        """Make `count` more runs."""
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                values, tiers, chances, seen = self._screened(self._train(learner), count)
        except Exception as error:  # Whatever a learner does, the runs so far must not be lost.
            self.faults.append(" ".join(f"{type(error).__name__}: {error}".split())[:200])
            values, seen = self._space.draw(count, self._rng), count
            tiers, chances = np.full(count, UNSCREENED), np.ones(count)
        self.runs = joined(self.runs, self._evaluate(values))
        self._values = np.concatenate([self._values, values])
        self.tiers, self.ratios = np.append(self.tiers, tiers), np.append(self.ratios, 1 / chances)
        self.candidates += seen

    def _train(self, learner: Learner) -> Screen:
        standing = standings(self.runs, self.ratios, self._evaluate.directions)
        cuts, seed = cuts_for(self.runs, self.ratios, standing), int(self._rng.integers(2**31))
        units = self._space.to_unit(self._values)
        return trained(learner, units, self.ratios, standing, cuts, seed)

    def _screened(self, screen: Screen, count: int) -> tuple[Floats, Ints, Floats, int]:
        """`count` sets to run, with their tiers and chances, and how many were looked at."""
        chances = chances_by_tier(self.tiers, log_target(self.runs))
        values, tiers, found, seen = [], [], 0, 0
        while found < count:
            size = min(math.ceil(1.1 * (count - found) * (seen + 1) / (found + 1)), _MOST_AT_ONCE)
            drawn = self._space.draw(size, self._rng)
            verdicts = screen(self._space.to_unit(drawn))
            kept = np.flatnonzero(self._rng.random(size) < chances[verdicts])[: count - found]
            values.append(drawn[kept])
            tiers.append(verdicts[kept])
            found += len(kept)
            seen += int(kept[-1]) + 1 if found == count else size
        return np.concatenate(values), np.concatenate(tiers), chances[np.concatenate(tiers)], seen
