"""The errors to expect of a leaf on new rows (Quinlan, 1993, chapter 4)."""

import math
from statistics import NormalDist
from typing import NamedTuple

from equifinal_kernels import part


class Caution(NamedTuple):
    confidence: float
    z: float  # the normal deviate that is exceeded with that probability


def caution_at(confidence: float) -> Caution:
    return Caution(confidence, -NormalDist().inv_cdf(confidence))


@part()
def pessimistic_errors(weight: float, errors: float, caution: Caution) -> float:
    """The upper confidence limit of the errors among `weight` rows, where `errors` were seen."""
    if weight <= 0:
        return 0.0
    if errors >= 1:
        return _wilson_limit(weight, errors, caution.z)
    with_none = weight * (1 - caution.confidence ** (1 / weight))
    return with_none + errors * (_wilson_limit(weight, 1.0, caution.z) - with_none)


@part()
def _wilson_limit(weight: float, errors: float, z: float) -> float:
    seen = errors + 0.5  # the continuity correction
    if seen >= weight:
        return max(weight, errors)
    spread = z * math.sqrt(seen * (1 - seen / weight) + z * z / 4)
    return weight * (seen + z * z / 2 + spread) / (weight + z * z)
