"""What the sampling cost, and what the sampler said of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from .ensemble import Ensemble


@attrs.frozen
class SamplingReport:
    runs: int
    """Model evaluations, whether or not they became draws."""
    failures: Mapping[str, int]
    """How many of them failed, by reason."""
    effective_size: float | None
    problems: Sequence[str]
    diagnostics: Mapping[str, Any]
    parameter_diagnostics: Mapping[str, Mapping[str, float]]
    seconds_a_run: float
    """Roughly, on one core."""
    notes: Sequence[str] = ()
    failed_runs: Sequence[Mapping[str, Any]] = ()
    """The first of those that failed: each one's `structure`, `run`, `reason` and `details`."""

    def size_of(self, ensemble: Ensemble) -> float:
        """The effective size: the sampler's for chains, and otherwise Kish's."""
        return ensemble.kish_size if self.effective_size is None else self.effective_size
