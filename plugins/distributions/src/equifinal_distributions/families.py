"""Further families with closed forms. A constructor's signature is how a study writes one."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import attrs
import numpy as np
from scipy import special

from equifinal import Floats, InputError, Prior


def _shape_faults(**shapes: float) -> Iterator[tuple[Any, str]]:
    for name, value in shapes.items():
        found = f"not {{{name}:g}}."
        yield value <= 0, f"{name} must be above 0, {found}"
        yield (value < 1e-12) | (value > 1e12), f"{name} must lie between 1e-12 and 1e+12, {found}"


def refuse_stretching(prior: Prior, low: float, high: float) -> None:
    """Other tools take the limits of a prior on the unit line for its new ends."""
    if (prior.low, prior.high) == (0, 1) and (-math.inf < low < 0 or 1 < high < math.inf):
        raise InputError(
            f"{prior} lies between 0 and 1, and low= and high= only cut it. SciPy's form can be "
            "stretched, as in scipy.beta(2, 5, loc=START, scale=WIDTH)."
        )


class _Symmetric(Prior):
    """A bell on the whole line: `location + scale * z`, where z and -z are alike."""

    vectorised = True
    positive = ("scale",)
    aliases: ClassVar[Mapping[str, str]] = {"loc": "location", "mu": "location"}

    def __init__(self, location: float, scale: float) -> None:
        self.location, self.scale = location, scale

    @abstractmethod
    def standard_quantile(self, p: Floats) -> Floats: ...

    @abstractmethod
    def standard_cdf(self, z: Floats) -> Floats: ...

    def raw_quantile(self, p: Floats) -> Floats:
        return self.location + self.scale * self.standard_quantile(p)

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return self.location - self.scale * self.standard_quantile(q)

    def raw_cdf(self, x: Floats) -> Floats:
        return self.standard_cdf((x - self.location) / self.scale)

    def raw_survival(self, x: Floats) -> Floats:
        return self.standard_cdf((self.location - x) / self.scale)


class Cauchy(_Symmetric):
    """Very heavy tails."""

    def standard_quantile(self, p: Floats) -> Floats:
        return np.sin(np.pi * (p - 0.5)) / np.sin(np.pi * np.minimum(p, 1 - p))

    def standard_cdf(self, z: Floats) -> Floats:
        return np.arctan2(1, -z) / np.pi

    def raw_log_density(self, x: Floats) -> Floats:
        return np.log(self.scale / math.pi) - 2 * np.log(np.hypot(self.scale, x - self.location))


class Laplace(_Symmetric):
    """A density in proportion to exp(-|x - location| / scale)."""

    def standard_quantile(self, p: Floats) -> Floats:
        return np.copysign(np.log(2 * np.minimum(p, 1 - p)), p - 0.5)

    def standard_cdf(self, z: Floats) -> Floats:
        tail = 0.5 * np.exp(-np.abs(z))
        return np.where(z < 0, tail, 1 - tail)

    def raw_log_density(self, x: Floats) -> Floats:
        return -np.log(2 * self.scale) - np.abs(x - self.location) / self.scale


class StudentT(_Symmetric):
    """Student's t, with `df` degrees of freedom."""

    aliases: ClassVar[Mapping[str, str]] = {**_Symmetric.aliases, "nu": "df", "sigma": "scale"}

    def __init__(self, df: float, location: float = 0.0, scale: float = 1.0) -> None:
        super().__init__(location, scale)
        self.df: Any = df

    def faults(self) -> Iterator[tuple[Any, str]]:
        yield from (*_shape_faults(df=self.df), *super().faults())

    def standard_quantile(self, p: Floats) -> Floats:
        # SciPy gives the infinite quantiles of the far lower tail the wrong sign.
        return np.copysign(special.stdtrit(self.df, p), p - 0.5)

    def standard_cdf(self, z: Floats) -> Floats:
        return special.stdtr(self.df, z)

    def raw_log_density(self, x: Floats) -> Floats:
        width = self.scale * self.df**0.5
        constant = np.log(width) + special.betaln(0.5, self.df / 2)
        z = np.abs(x - self.location) / width
        # log(1 + z²), in a form that does not overflow in the tails.
        return -constant - (self.df + 1) / 2 * np.logaddexp(0, 2 * np.log(z))

    def __str__(self) -> str:
        return self.format("student_t", self.df, self.location, self.scale)


@attrs.frozen(eq=False, repr=False)
class HalfCauchy(Prior):
    """The positive half of `cauchy(0, scale)`, whose median is `scale`."""

    scale: float

    low = 0.0
    vectorised = True
    positive = ("scale",)

    def raw_quantile(self, p: Floats) -> Floats:
        return self.scale * np.sin(np.pi / 2 * p) / np.sin(np.pi / 2 * (1 - p))

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return self.scale * np.sin(np.pi / 2 * (1 - q)) / np.sin(np.pi / 2 * q)

    def raw_cdf(self, x: Floats) -> Floats:
        return np.arctan2(x, self.scale) / (np.pi / 2)

    def raw_survival(self, x: Floats) -> Floats:
        return np.arctan2(self.scale, x) / (np.pi / 2)

    def raw_log_density(self, x: Floats) -> Floats:
        return np.log(2 * self.scale / math.pi) - 2 * np.log(np.hypot(self.scale, x))


class Exponential(Prior):
    """Takes `rate=` or `scale=`, since tools differ. The scale is the mean, and 1 / rate."""

    low = 0.0
    vectorised = True
    positive = ("rate", "scale")

    def __init__(self, *, rate: Any = None, scale: Any = None) -> None:
        if (rate is None) == (scale is None):
            raise InputError("give either rate= or scale=, where the scale is 1 / rate.")
        self.rate, self.scale = rate, np.divide(1, rate) if scale is None else scale

    def raw_quantile(self, p: Floats) -> Floats:
        return -self.scale * np.log1p(-p)

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return -self.scale * np.log(q)

    def raw_cdf(self, x: Floats) -> Floats:
        return -np.expm1(-x / self.scale)

    def raw_survival(self, x: Floats) -> Floats:
        return np.exp(-x / self.scale)

    def raw_log_density(self, x: Floats) -> Floats:
        return -np.log(self.scale) - x / self.scale

    def __str__(self) -> str:
        return self.format("exponential", scale=self.scale)


class Gamma(Exponential):
    """Takes `rate=` or `scale=`, since tools differ. The scale is 1 / rate."""

    def __init__(self, shape: float, *, rate: Any = None, scale: Any = None) -> None:
        super().__init__(rate=rate, scale=scale)
        self.shape: Any = shape

    def faults(self) -> Iterator[tuple[Any, str]]:
        yield from (*_shape_faults(shape=self.shape), *super().faults())

    def raw_quantile(self, p: Floats) -> Floats:
        return self.scale * special.gammaincinv(self.shape, p)

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return self.scale * special.gammainccinv(self.shape, q)

    def raw_cdf(self, x: Floats) -> Floats:
        return special.gammainc(self.shape, x / self.scale)

    def raw_survival(self, x: Floats) -> Floats:
        return special.gammaincc(self.shape, x / self.scale)

    def raw_log_density(self, x: Floats) -> Floats:
        log_gamma = math.lgamma if isinstance(self.shape, float) else special.gammaln
        constant = log_gamma(self.shape) + self.shape * np.log(self.scale)
        return special.xlogy(self.shape - 1, x) - x / self.scale - constant

    def __str__(self) -> str:
        return self.format("gamma", self.shape, scale=self.scale)


@attrs.frozen(eq=False, repr=False)
class Beta(Prior):
    """From 0 to 1. For another range, use `scipy.beta(a, b, loc=START, scale=WIDTH)`."""

    a: float
    b: float

    low, high = 0.0, 1.0
    vectorised = True
    aliases: ClassVar[Mapping[str, str]] = {"alpha": "a", "beta": "b"}

    def faults(self) -> Iterator[tuple[Any, str]]:
        return _shape_faults(a=self.a, b=self.b)

    def truncated(self, low: float = -math.inf, high: float = math.inf) -> Prior:
        refuse_stretching(self, low, high)
        return super().truncated(low, high)

    def raw_quantile(self, p: Floats) -> Floats:
        return special.betaincinv(self.a, self.b, p)

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return special.betainccinv(self.a, self.b, q)

    def raw_cdf(self, x: Floats) -> Floats:
        return special.betainc(self.a, self.b, x)

    def raw_survival(self, x: Floats) -> Floats:
        return special.betaincc(self.a, self.b, x)

    def raw_log_density(self, x: Floats) -> Floats:
        powers = special.xlogy(self.a - 1, x) + special.xlog1py(self.b - 1, -x)
        return powers - special.betaln(self.a, self.b)


class TruncatedNormal(Prior):
    """What `normal(mean, sd, low=..., high=...)` becomes if it names a parameter.

    It works in logarithms, since the range may lie any number of sds from the mean.
    """

    vectorised = True
    positive = ("sd",)

    def __init__(self, mean: float, sd: float, *, low: Any = None, high: Any = None) -> None:
        self.mean, self.sd = mean, sd
        self.low, self.high = -math.inf if low is None else low, math.inf if high is None else high
        ends = np.divide(self.low - mean, sd), np.divide(self.high - mean, sd)
        # Mirrored so that the range lies in the lower tail, where `log_ndtr` keeps its digits.
        self._sign = np.where(ends[0] > -ends[1], -1, 1)
        logs = [special.log_ndtr(self._sign * end) for end in ends]
        self._log_low, self._log_high = logs
        self._log_mass = np.maximum(*logs) + np.log(-np.expm1(-abs(logs[0] - logs[1])))

    def faults(self) -> Iterator[tuple[Any, str]]:
        yield from super().faults()
        yield self.low >= self.high, "low must be below high."

    def raw_quantile(self, p: Floats) -> Floats:
        log_cdf = np.logaddexp(np.log1p(-p) + self._log_low, np.log(p) + self._log_high)
        return self.mean + self._sign * self.sd * special.ndtri_exp(log_cdf)

    def raw_cdf(self, x: Floats) -> Floats:
        log_cdf = special.log_ndtr(self._sign * (x - self.mean) / self.sd)
        return abs(np.exp(log_cdf - self._log_mass) - np.exp(self._log_low - self._log_mass))

    def raw_log_density(self, x: Floats) -> Floats:
        z = (x - self.mean) / self.sd
        return -np.log(self.sd * math.sqrt(2 * math.pi)) - 0.5 * z * z - self._log_mass

    def __str__(self) -> str:
        ends = {"low": self.low, "high": self.high}
        finite = {name: end for name, end in ends.items() if math.isfinite(end)}
        return self.format("truncated_normal", self.mean, self.sd, **finite)
