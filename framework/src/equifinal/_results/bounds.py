"""Prediction bounds: the weighted quantiles of an ensemble's series."""

from collections.abc import Mapping

import attrs
import numpy as np

from .._contracts.arrays import Floats

STANDARD_PROBABILITIES = (0.05, 0.5, 0.95)


@attrs.frozen(eq=False)
class Bounds:
    """Each output's `(rows after the warm-up, probabilities)`; NaN if no run has weight."""

    probabilities: Floats
    quantiles: Mapping[str, Floats]
    """With a formal likelihood, of what would be observed: these include the noise."""
    noise_free: Mapping[str, Floats]
    """Of the model's own values, for the outputs whose `quantiles` include noise."""

    def at(self, output: str, probability: float) -> Floats:
        return self.quantiles[output][:, list(self.probabilities).index(probability)]

    def coverage(self, output: str, observed: Floats) -> float:
        """The share of the observations that lie within the 5-95% bounds, ends included."""
        low, high = self.at(output, 0.05), self.at(output, 0.95)
        seen = ~np.isnan(observed)
        if not seen.any() or np.isnan(low).all():
            return np.nan
        return float(np.mean(((low <= observed) & (observed <= high))[seen]))


def quantile_name(probability: float) -> str:
    """`q05` for 0.05, and `q97.5` for 0.975."""
    return f"q{probability * 100:02.10g}"
