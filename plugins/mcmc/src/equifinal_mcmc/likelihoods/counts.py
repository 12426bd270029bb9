"""Likelihoods of counts, whose mean is the simulation."""

from collections.abc import Iterator

import attrs
import numpy as np
import scipy

from equifinal import Bools, Floats, Observations, option

from .independent import Independent
from .settings import Setting, Values, refuse

# A solver leaves an emptied compartment a hair either side of zero, and both sides mean zero.
_ROUNDING = 1e-6
# NumPy refuses larger means, whose Poisson noise is under a billionth of them anyway.
_LARGEST_MEAN = 1e18


@attrs.frozen
class Counts(Independent):
    def check(self, observed: Observations, exact: Bools, fixed: Values) -> None:
        values = observed.values
        refuse(
            observed,
            (values < 0) | (exact & (values != np.floor(values))),
            "a count must be a whole number of 0 or more, and this is {value}. "
            'For rates and averages, use "lognormal" or "gaussian".',
        )


@attrs.frozen
class Poisson(Counts):
    """Independent counts whose variance equals their mean (Poisson, 1837)."""

    def log_density(self, y: Floats, simulated: Floats, values: Values) -> Floats:
        mean = _mean_count(simulated)
        return _times_log(y, mean) - mean - scipy.special.gammaln(y + 1)

    def log_tail(self, y: Floats, simulated: Floats, values: Values, side: int) -> Floats:
        if side < 0:
            return np.log(scipy.special.gammaincc(np.floor(y) + 1, _mean_count(simulated)))
        return np.log(scipy.special.gammainc(np.ceil(y), _mean_count(simulated)))

    def deviance(self, y: Floats, simulated: Floats, values: Values) -> Floats:
        return 2 * scipy.special.kl_div(y, _mean_count(simulated))

    def draw(self, simulated: Floats, values: Values, rng: np.random.Generator) -> Floats:
        return _poisson(_mean_count(simulated), rng)


@attrs.frozen
class NegativeBinomial(Counts):
    """Independent counts with variance mean + mean^2 / dispersion (Bliss and Fisher, 1953)."""

    dispersion: str | float = option(
        "dispersion", "A number or an expression. The larger, the nearer to Poisson.", above=0
    )

    def written(self) -> Iterator[Setting]:
        yield Setting("dispersion", self.dispersion, "k in variance = mean + mean^2 / k")

    def log_density(self, y: Floats, simulated: Floats, values: Values) -> Floats:
        mean, k = _mean_count(simulated), values["dispersion"]
        counts, places = np.unique(y, return_inverse=True) if k.shape[1] == 1 else (y, slice(None))
        # As a beta function, the binomial coefficient keeps its digits when k is huge.
        ways = (-scipy.special.betaln(k, counts + 1) - np.log(k + counts))[..., places]
        return _times_log(y, mean / (mean + k)) - k * np.log1p(mean / k) + ways

    def log_tail(self, y: Floats, simulated: Floats, values: Values, side: int) -> Floats:
        mean, k = _mean_count(simulated), values["dispersion"]
        if side < 0:
            return np.log(scipy.special.betaincc(np.floor(y) + 1, k, mean / (mean + k)))
        return np.log(scipy.special.betainc(np.ceil(y), k, mean / (mean + k)))

    def deviance(self, y: Floats, simulated: Floats, values: Values) -> Floats:
        mean, k = _mean_count(simulated), values["dispersion"]
        return 2 * (scipy.special.rel_entr(y, mean) + (y + k) * np.log1p((mean - y) / (y + k)))

    def draw(self, simulated: Floats, values: Values, rng: np.random.Generator) -> Floats:
        k = values["dispersion"]
        return _poisson(_mean_count(simulated) * (rng.standard_gamma(k, simulated.shape) / k), rng)


def _mean_count(simulated: Floats) -> Floats:
    """NaN where there can be no such mean."""
    return np.where(simulated < -_ROUNDING, np.nan, np.maximum(simulated, 0))


def _times_log(counts: Floats, x: Floats) -> Floats:
    """counts x log(x), where a count of 0 gives 0 even if x is 0."""
    return counts * np.log(x + (counts == 0))


def _poisson(mean: Floats, rng: np.random.Generator) -> Floats:
    drawn = rng.poisson(np.minimum(np.nan_to_num(mean), _LARGEST_MEAN))
    return np.where(mean > _LARGEST_MEAN, mean, drawn)
