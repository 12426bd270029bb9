"""What every prior offers, the care at the ends of its support, and its truncation."""

import functools
import inspect
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Floats
from .._errors import InputError

LARGEST = 1e300
_LEAST_MASS = 1e-280
_LEAST_SHARE_OF_TAIL = 1e-10
_FAR_TAIL = 1e-6


class Prior(ABC):
    """The distribution of one parameter. `equifinal.prior` makes one, and `str` gives its text.

    A family keeps each argument of its constructor as an attribute, and states its mathematics in
    the `raw_` methods. Their answers outside the support are ignored, and warnings are off.
    """

    low: float = -math.inf
    high: float = math.inf
    discrete: bool = False
    """Whether it takes separate values, so that `log_density` is the log of a probability."""
    whole: bool = False
    parents: tuple[str, ...] = ()
    """The parameters that its arguments name."""
    reach: tuple[float, float] = (1e-100, 1 - 2**-53)
    """Quantiles are computed no nearer to 0 and 1 than this, since there they may be infinite."""
    vectorised: ClassVar[bool] = False
    """Whether the family's arguments may be arrays, and so may name other parameters."""
    positive: ClassVar[tuple[str, ...]] = ()
    """The arguments that must be above 0."""
    aliases: ClassVar[Mapping[str, str]] = {}
    """Other tools' names for its arguments."""

    @abstractmethod
    def raw_quantile(self, p: Floats) -> Floats: ...

    @abstractmethod
    def raw_cdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def raw_log_density(self, x: Floats) -> Floats | float: ...

    def raw_survival(self, x: Floats) -> Floats:
        return 1 - self.raw_cdf(x)

    def raw_upper_quantile(self, q: Floats) -> Floats:
        """The inverse of `survival`."""
        return self.raw_quantile(1 - q)

    def faults(self) -> Iterator[tuple[Any, str]]:
        """Where the arguments are wrong (never at NaN), and a message that may hold `{sd:g}`."""
        for name in self.positive:
            if (value := getattr(self, name)) is not None:
                found = f"not {{{name}:g}}."
                yield value <= 0, f"{name} must be above 0, {found}"
                extreme = (value < 1 / LARGEST) | (value > LARGEST)
                yield extreme, f"{name} must lie between 1e-300 and 1e+300, {found}"

    def support_within(self, low: float, high: float) -> tuple[float, float]:
        """Its least and greatest values in this range. A family with gaps must say."""
        low, high = max(low, self.low), min(high, self.high)
        return (float(np.ceil(low)), float(np.floor(high))) if self.whole else (low, high)

    def truncated(self, low: float = -math.inf, high: float = math.inf) -> "Prior":
        """Cut down to this range, ends included, and scaled up to a probability of one."""
        if low > high or (low == high and not self.discrete):
            raise InputError(f"low ({low:g}) must be below high ({high:g}).")
        return self if low <= self.low and high >= self.high else Truncated(self, low, high)

    @np.errstate(all="ignore")
    def quantile(self, u: ArrayLike) -> Floats:
        """The inverse of `cdf`: finite and inside the support for every `u` from 0 to 1."""
        u = np.asarray(u, dtype=float)
        x = self.raw_quantile(np.asarray(u.clip(*self.reach)))
        for at_end, end in (u <= 0, self.low), (u >= 1, self.high):
            if np.count_nonzero(at_end):
                x = np.where(at_end & np.isfinite(end), end, x)
        return np.minimum(np.maximum(x, self._extremes[0]), self._extremes[1])

    @np.errstate(all="ignore")
    def cdf(self, x: ArrayLike) -> Floats:
        """The probability of a value of at most `x`."""
        x = np.asarray(x, dtype=float)
        inside = np.clip(self.raw_cdf(np.clip(x, self.low, self.high)), 0, 1)
        return np.where(x < self.low, 0.0, np.where(x >= self.high, 1.0, inside))[()]

    @np.errstate(all="ignore")
    def survival(self, x: ArrayLike) -> Floats:
        """The probability of a value above `x`, which keeps its digits where `1 - cdf` cannot."""
        x = np.asarray(x, dtype=float)
        inside = np.clip(self.raw_survival(np.clip(x, self.low, self.high)), 0, 1)
        return np.where(x < self.low, 1.0, np.where(x >= self.high, 0.0, inside))[()]

    @np.errstate(all="ignore")
    def log_density(self, x: ArrayLike) -> Floats:
        """Finite, or -inf outside the support. An end with infinite density counts as outside."""
        x = np.asarray(x, dtype=float)
        density = self.raw_log_density(x)
        inside = (x >= self.low) & (x <= self.high) & np.isfinite(density)
        return np.where(inside, density, -np.inf)[()]

    @functools.cached_property
    def _extremes(self) -> tuple[Floats, Floats]:
        """The ends of the support, each moved just inside if it has no finite density itself."""
        return self._attainable(self.low, self.high), self._attainable(self.high, self.low)

    def _attainable(self, end: float, other: float) -> Floats:
        inside = np.where(end, np.nextafter(end, other), np.copysign(sys.float_info.min, other))
        held = np.isfinite(end) & (self.discrete or self.log_density(end) > -np.inf)
        return np.where(held, end, inside)

    @staticmethod
    def format(family: str, /, *placed: Any, **named: Any) -> str:
        """A call as a study file has it, with every digit of its numbers. None is left out."""
        keywords = [f"{name}={_text(x)}" for name, x in named.items() if x is not None]
        return f"{family}({', '.join([*map(_text, placed), *keywords])})"

    def __str__(self) -> str:
        arguments = inspect.signature(type(self)).parameters.values()
        named = {x.name: getattr(self, x.name) for x in arguments}
        placed = [named.pop(x.name) for x in arguments if x.kind is not x.KEYWORD_ONLY]
        return self.format(type(self).__name__.lower(), *placed, **named)

    def __repr__(self) -> str:
        return f"prior({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Prior) and str(self) == str(other))

    def __hash__(self) -> int:
        return hash(str(self))


def _text(value: Any) -> str:
    if isinstance(value, Prior | str):
        return str(value)
    if isinstance(value, Iterable):
        return f"[{', '.join(map(_text, value))}]"
    return repr(float(value)).removesuffix(".0")


class Truncated(Prior):
    """Each probability is counted from the nearer end of `base`, so far tails keep their digits."""

    def __init__(self, base: Prior, low: float, high: float) -> None:
        self._base = base
        self.discrete, self.whole, self.reach = base.discrete, base.whole, base.reach
        before = math.nextafter(low, -math.inf) if base.discrete else low
        self._cdf_before, self._cdf_high = base.cdf([before, high])
        self._survival_before, self._survival_high = base.survival([before, high])
        self._mass = float(self._share_up_to(np.array(high)))
        self._check_mass(low, high)
        self.low, self.high = base.support_within(low, high)
        self._limits = {"low": low} if low > base.low else {}
        self._limits |= {"high": high} if high < base.high else {}
        if self._mass < _FAR_TAIL:
            self._check_quantiles()

    def _check_mass(self, low: float, high: float) -> None:
        span = f"from {low:g} to {high:g}"
        tail = min(self._cdf_high, self._survival_before)
        lost_in_rounding = self._mass > 0 or self._base.log_density(low) > -np.inf
        if self._mass < _LEAST_SHARE_OF_TAIL * tail and lost_in_rounding:
            raise InputError(
                f"{self._base} has too thin a slice {span} to draw from accurately. "
                "Widen the range, or use uniform(low, high)."
            )
        if not self._mass >= _LEAST_MASS:
            raise InputError(
                f"{self._base} has no probability to speak of {span}. "
                "Widen the range, or move the distribution into it."
            )

    @np.errstate(over="ignore")
    def _check_quantiles(self) -> None:
        """Some of SciPy's distributions lose all their digits in a far tail, and say nothing."""
        p = np.array([0.001, 0.5, 0.999])
        x = self.quantile(p)
        before, at = self.cdf(np.nextafter(x, -np.inf)), self.cdf(x)
        if not np.all((before - 1e-5 <= p) & (p <= at + 1e-5)):
            raise InputError(
                f"{self._base} cannot be computed accurately from {self.low:g} to {self.high:g}. "
                "Move the distribution nearer to that range."
            )

    def support_within(self, low: float, high: float) -> tuple[float, float]:
        return self._base.support_within(*super().support_within(low, high))

    def raw_quantile(self, p: Floats) -> Floats:
        return self._invert(p, 1 - p)

    def raw_upper_quantile(self, q: Floats) -> Floats:
        return self._invert(1 - q, q)

    def _invert(self, p: Floats, q: Floats) -> Floats:
        below = np.asarray(self._cdf_before + p * self._mass)
        above = np.asarray(self._survival_high + q * self._mass)
        x, upper = np.empty_like(below), below > above
        x[~upper] = self._base.raw_quantile(below[~upper])
        x[upper] = self._base.raw_upper_quantile(above[upper])
        return x

    def _share_up_to(self, x: Floats) -> Floats:
        if self._cdf_before <= 0.5:
            return self._base.cdf(x) - self._cdf_before
        return self._survival_before - self._base.survival(x)

    def raw_cdf(self, x: Floats) -> Floats:
        return self._share_up_to(x) / self._mass

    def raw_survival(self, x: Floats) -> Floats:
        if self._survival_high <= 0.5:
            return (self._base.survival(x) - self._survival_high) / self._mass
        return (self._cdf_high - self._base.cdf(x)) / self._mass

    def raw_log_density(self, x: Floats) -> Floats | float:
        return self._base.raw_log_density(x) - math.log(self._mass)

    def __str__(self) -> str:
        family, _, arguments = str(self._base).removesuffix(")").partition("(")
        return self.format(family, *filter(None, [arguments]), **self._limits)
