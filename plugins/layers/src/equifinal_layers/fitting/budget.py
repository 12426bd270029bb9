"""The work that a search may still do."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

OPERATIONS = 1000  # in one evaluation: a formula of 20 nodes on 50 rows


class Budget:
    """Counts evaluations, so that a seed fixes the result. Only `seconds` looks at a clock."""

    def __init__(self, evaluations: float = math.inf, seconds: float | None = None) -> None:
        self.used = 0.0
        self.limit = evaluations
        self.deadline = math.inf if seconds is None else time.monotonic() + seconds

    def charge(self, evaluations: float) -> None:
        self.used += evaluations

    @property
    def spent(self) -> bool:
        return self.used >= self.limit or time.monotonic() >= self.deadline

    @contextmanager
    def share(self, fraction: float, most: float = math.inf) -> Iterator[None]:
        """Allow only a fraction of what is left, and at most `most` evaluations."""
        limit, deadline, now = self.limit, self.deadline, time.monotonic()
        self.limit = self.used + min(fraction * (limit - self.used), most)
        self.deadline = now + fraction * (deadline - now)
        try:
            yield
        finally:
            self.limit, self.deadline = limit, deadline
