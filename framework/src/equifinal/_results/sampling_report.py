"""What the sampling cost, and what the sampler said of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs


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
    notes: Sequence[str] = ()
