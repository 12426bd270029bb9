"""Rising transforms of the observations, in whose terms the errors are additive."""

import math

import attrs
import numpy as np
import scipy

from equifinal import Floats

from .settings import Values


class Identity:
    def of_observed(self, y: Floats, values: Values) -> Floats:
        return y

    def of_simulated(self, simulated: Floats, values: Values) -> Floats:
        return self.of_observed(simulated, values)

    def inverse(self, transformed: Floats, values: Values) -> Floats:
        return transformed

    def log_slope(self, y: Floats, values: Values) -> Floats | float:
        """The Jacobian, which makes a density of the transformed `y` one of `y` itself."""
        return 0.0


@attrs.frozen
class Logarithm(Identity):
    """A simulation of zero or less explains no measured value, and is under every limit."""

    log_base: float = 1.0

    def of_observed(self, y: Floats, values: Values) -> Floats:
        logged = y + values["offset"]
        np.log(np.maximum(logged, 0, out=logged), out=logged)
        return logged if self.log_base == 1 else logged / self.log_base

    def inverse(self, transformed: Floats, values: Values) -> Floats:
        return np.exp(transformed * self.log_base) - values["offset"]

    def log_slope(self, y: Floats, values: Values) -> Floats:
        return -np.log((y + values["offset"]) * self.log_base)


class BoxCox(Identity):
    """((y + offset)^power - 1) / power, which is the logarithm at a power of 0.

    Its range ends at -1 / power. An error that passes that end gives y + offset = 0, or infinity
    if the power is negative.
    """

    def of_observed(self, y: Floats, values: Values) -> Floats:
        shifted = y + values["offset"]
        return np.where(shifted < 0, -np.inf, scipy.special.boxcox(shifted, values["power"]))

    def of_simulated(self, simulated: Floats, values: Values) -> Floats:
        """Mirrored below zero, so that a solver's -1e-12 is scored much as 0 is."""
        shifted, power = simulated + values["offset"], values["power"]
        above = scipy.special.boxcox(np.abs(shifted), power)
        return np.where(shifted < 0, np.where(power <= 0, -np.inf, -above - 2 / power), above)

    def inverse(self, transformed: Floats, values: Values) -> Floats:
        power = values["power"]
        beyond = (power * transformed <= -1) | (transformed == -np.inf)
        end = np.where(transformed < 0, 0, np.inf)
        shifted = np.where(beyond, end, scipy.special.inv_boxcox(transformed, power))
        return shifted - values["offset"]

    def log_slope(self, y: Floats, values: Values) -> Floats:
        return (values["power"] - 1) * np.log(y + values["offset"])


TRANSFORMS = {
    None: Identity(),
    "log": Logarithm(),
    "log10": Logarithm(math.log(10)),
    "box-cox": BoxCox(),
}
