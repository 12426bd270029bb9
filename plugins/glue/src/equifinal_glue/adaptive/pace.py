"""How the budget of runs is spent, round by round."""

import math

_PILOT_SHARE = 0.08
_BATCH_TO_SIZE = 3
_GROWTH = 1.3


class Pace:
    def __init__(self, budget: int, dimension: int) -> None:
        self.left = budget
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

    def adjust(self, gained: float, dimension: int, bent: bool) -> None:
        """Hurry while each round gains much effective size, and linger where the shape is hard.

        A search that outruns its proposals loses the ends of a curved ridge, and a `bent`
        proposal gains much in the middle of one before it is true at the ends.
        """
        self.efficiency = max(gained / self._batch, 1e-3)
        wanted = (22 if bent else 12) / (25 + dimension)
        factor = min(max(math.sqrt(wanted / self.efficiency), 0.8), 1.4)
        self.size = max(min(int(self.size * factor), self.left // 25), self.fewest)

    def _spend(self, runs: int) -> int:
        self._batch = self.left if self.left < 1.5 * runs else runs
        self.left -= self._batch
        return self._batch
