"""The common families of priors. A constructor's signature is how a study writes one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
import scipy  # It loads the slow `scipy.special` on first use, which flat priors never make.

from .._arrays import Floats
from .._errors import InputError
from .prior import LARGEST, Prior

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_ROOT_TWO = math.sqrt(2)


def _log(x: float) -> Any:
    """Quicker than NumPy's for a single number."""
    return math.log(x) if isinstance(x, float) and x > 0 else np.log(x)


@attrs.frozen(eq=False, repr=False)
class Uniform(Prior):
    low: float
    high: float

    vectorised = True

    def faults(self) -> Iterator[tuple[Any, str]]:
        order = "low ({low:g}) must be below high ({high:g})."
        yield self.low > self.high, order
        if not self.discrete:
            yield self.low == self.high, f"{order} To fix a parameter, give the number alone."
        yield self.high - self.low > LARGEST, "the range {low:g} to {high:g} is wider than 1e+300."

    def raw_quantile(self, p: Floats) -> Floats:
        return self.low + p * (self.high - self.low)

    def raw_cdf(self, x: Floats) -> Floats:
        return (x - self.low) / (self.high - self.low)

    def raw_log_density(self, x: Floats) -> Floats:
        return -_log(self.high - self.low)


class LogUniform(Uniform):
    def faults(self) -> Iterator[tuple[Any, str]]:
        rule = "loguniform takes the values themselves, which are above 0, not their logarithms"
        yield self.low <= 0, f"{rule}: for example loguniform(0.001, 10)."
        yield from super().faults()
        yield _log(self.low) == _log(self.high), "low and high are too close to tell apart."

    def raw_quantile(self, p: Floats) -> Floats:
        return np.exp(_log(self.low) + p * (_log(self.high) - _log(self.low)))

    def raw_cdf(self, x: Floats) -> Floats:
        return (np.log(x) - _log(self.low)) / (_log(self.high) - _log(self.low))

    def raw_log_density(self, x: Floats) -> Floats:
        return -_log(_log(self.high) - _log(self.low)) - np.log(x)


class Integer(Uniform):
    discrete = whole = True

    def faults(self) -> Iterator[tuple[Any, str]]:
        for end in self.low, self.high:
            wrong = (end % 1 > 0) | (abs(end) > 1e15)
            yield wrong, "the ends of an integer prior are whole numbers, of at most 15 digits."
        yield from super().faults()

    def raw_quantile(self, p: Floats) -> Floats:
        count = self.high - self.low + 1
        steps = np.rint(p * count)
        # Dividing as `raw_cdf` does keeps the two exact inverses at each jump.
        return self.low + steps - (steps / count >= p)

    def raw_cdf(self, x: Floats) -> Floats:
        return (np.floor(x) - self.low + 1) / (self.high - self.low + 1)

    def raw_log_density(self, x: Floats) -> Floats:
        return np.where(x == np.floor(x), -_log(self.high - self.low + 1), -np.inf)


@attrs.frozen(eq=False, repr=False)
class Normal(Prior):
    mean: float
    sd: float

    vectorised = True
    positive = ("sd",)
    aliases: ClassVar[Mapping[str, str]] = {"mu": "mean", "loc": "mean"} | dict.fromkeys(
        ["sigma", "std", "scale"], "sd"
    )

    def raw_quantile(self, p: Floats) -> Floats:
        return self.mean + self.sd * scipy.special.ndtri(p)

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return self.mean - self.sd * scipy.special.ndtri(q)

    def raw_cdf(self, x: Floats) -> Floats:
        return scipy.special.ndtr((x - self.mean) / self.sd)

    def raw_survival(self, x: Floats) -> Floats:
        return scipy.special.ndtr((self.mean - x) / self.sd)

    def raw_log_density(self, x: Floats) -> Floats:
        z = (x - self.mean) / self.sd
        return -(_LOG_ROOT_TWO_PI + _log(self.sd)) - 0.5 * z * z


class LogNormal(Prior):
    low = 0.0
    vectorised = True
    positive = ("sigma",)
    aliases: ClassVar[Mapping[str, str]] = {"meanlog": "mu", "sdlog": "sigma"}

    def __init__(self, mu: float, sigma: float) -> None:
        self.mu, self.sigma, self._logarithm = mu, sigma, Normal(mu, sigma)

    def faults(self) -> Iterator[tuple[Any, str]]:
        yield from super().faults()
        cause = "mu is the mean of the logarithm, and exp({mu:g}) is beyond what a number can hold"
        yield abs(self.mu) > 700, f"{cause}. For a median of 1000, write mu as log(1000)."

    def raw_quantile(self, p: Floats) -> Floats:
        return np.exp(self._logarithm.raw_quantile(p))

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return np.exp(self._logarithm.raw_upper_quantile(q))

    def raw_cdf(self, x: Floats) -> Floats:
        return self._logarithm.raw_cdf(np.log(x))

    def raw_survival(self, x: Floats) -> Floats:
        return self._logarithm.raw_survival(np.log(x))

    def raw_log_density(self, x: Floats) -> Floats:
        log_x = np.log(x)
        return self._logarithm.raw_log_density(log_x) - log_x


@attrs.frozen(eq=False, repr=False)
class HalfNormal(Prior):
    sd: float

    low = 0.0
    vectorised = True
    positive = ("sd",)
    aliases: ClassVar[Mapping[str, str]] = {"sigma": "sd", "scale": "sd"}

    def raw_quantile(self, p: Floats) -> Floats:
        return self.sd * _ROOT_TWO * scipy.special.erfinv(p)

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return self.sd * _ROOT_TWO * scipy.special.erfcinv(q)

    def raw_cdf(self, x: Floats) -> Floats:
        return scipy.special.erf(x / (self.sd * _ROOT_TWO))

    def raw_survival(self, x: Floats) -> Floats:
        return scipy.special.erfc(x / (self.sd * _ROOT_TWO))

    def raw_log_density(self, x: Floats) -> Floats:
        z = x / self.sd
        return _log(2 / self.sd) - _LOG_ROOT_TWO_PI - 0.5 * z * z


class Choice(Prior):
    discrete = True

    def __init__(self, values: Sequence[float], weights: Sequence[float] | None = None) -> None:
        if not values:
            raise InputError("choice needs some numbers, as in choice([1, 2, 5]).")
        shares = np.ones(len(values)) if weights is None else np.array(weights)
        if len(shares) != len(values):
            raise InputError(f"there are {len(values)} values, but {len(shares)} weights.")
        if shares.min() < 0 or not 0 < shares.sum() < math.inf:
            raise InputError("weights must be 0 or more throughout, and above 0 somewhere.")
        self._values, position = np.unique(np.array(values)[shares > 0], return_inverse=True)
        self._weights = np.bincount(position, shares[shares > 0])
        running = np.cumsum(self._weights)
        self._cumulative = running / running[-1]
        self._log_masses = np.log(self._weights) - np.log(running[-1])
        self.low, self.high = self.support_within(-math.inf, math.inf)
        self.whole = bool(np.all(self._values % 1 == 0))

    def support_within(self, low: float, high: float) -> tuple[float, float]:
        inside = self._values[(low <= self._values) & (self._values <= high)]
        return float(inside.min(initial=math.inf)), float(inside.max(initial=-math.inf))

    def raw_quantile(self, p: Floats) -> Floats:
        return self._values.take(np.searchsorted(self._cumulative, p), mode="clip")

    def raw_cdf(self, x: Floats) -> Floats:
        return self._cumulative[np.searchsorted(self._values, x, side="right") - 1]

    def raw_log_density(self, x: Floats) -> Floats:
        nearest = np.searchsorted(self._values, x, side="right") - 1
        return np.where(self._values[nearest] == x, self._log_masses[nearest], -np.inf)

    def __str__(self) -> str:
        weights = None if np.all(self._weights == 1) else self._weights
        return self.format("choice", self._values, weights=weights)


FAMILIES = {
    family.__name__.lower(): family
    for family in (Uniform, LogUniform, Normal, LogNormal, HalfNormal, Integer, Choice)
}
