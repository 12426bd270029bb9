"""Prediction bounds: the weighted quantiles of an ensemble's series."""

from collections.abc import Mapping

import attrs

from .._contracts.arrays import Floats

STANDARD_PROBABILITIES = (0.05, 0.5, 0.95)


@attrs.frozen(eq=False)
class Bounds:
    """By output, `(rows after the warm-up, probabilities)`. All is NaN if no run has weight."""

    probabilities: Floats
    quantiles: Mapping[str, Floats]
    """With a formal likelihood, of what would be observed: these include the noise."""
    noise_free: Mapping[str, Floats]
    """Of the model's own values, for the outputs whose `quantiles` include noise."""
    errors: Mapping[str, Floats]
    """The Monte Carlo standard error of each quantile of the model's own values."""
    crps: Mapping[str, Floats]
    """One a cell of the output, warm-up included: NaN where nothing was observed and bounded."""

    def at(self, output: str, probability: float) -> Floats:
        return self.quantiles[output][:, list(self.probabilities).index(probability)]


def quantile_name(probability: float) -> str:
    """`q05` for 0.05, and `q97.5` for 0.975."""
    return f"q{probability * 100:02.10g}"
