"""Likelihoods of measurements with independent errors.

`scipy.special` loads on first use, so plain Gaussian errors never pay for it.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Literal

import attrs
import numpy as np
import scipy

from equifinal import Floats, Observations, Scorer, option
from equifinal_glue import squared_errors

from .base import LOG_ROOT_TWO_PI, or_impossible
from .independent import Independent
from .scaled import RELATIVE, SIGMA, SIGMA_COLUMN, Scaled
from .settings import Setting, Source, Values


@attrs.frozen
class Additive(Scaled, Independent):
    """The simulation plus a scale times z, whose density peaks at 0."""

    sigma: str | float | None = option(None, SIGMA, above=0)
    relative: str | float | None = option(None, RELATIVE, above=0)
    sigma_column: str | None = option(None, SIGMA_COLUMN)

    @abstractmethod
    def _log_peak(self, values: Values) -> Floats | float: ...

    @abstractmethod
    def _deviance(self, z: Floats, values: Values) -> Floats: ...

    @abstractmethod
    def _log_cdf(self, z: Floats, values: Values) -> Floats: ...

    @abstractmethod
    def _draw(self, shape: tuple[int, ...], values: Values, rng: np.random.Generator) -> Floats: ...

    def _z(self, y: Floats, simulated: Floats, values: Values) -> Floats:
        return self.errors(y, simulated, values) / self.scale(simulated, values)

    def _mirrored(self, values: Values) -> Values:
        """The settings under which -z has the distribution of z."""
        return values

    def log_density(self, y: Floats, simulated: Floats, values: Values) -> Floats:
        scale = self.scale(simulated, values)
        terms = -0.5 * self._deviance(self.errors(y, simulated, values) / scale, values)
        terms += self._log_peak(values) - np.log(scale)
        return self.in_own_unit(terms, y, values)

    def deviance(self, y: Floats, simulated: Floats, values: Values) -> Floats:
        return self._deviance(self._z(y, simulated, values), values)

    def log_tail(self, y: Floats, simulated: Floats, values: Values, side: int) -> Floats:
        z = self._z(y, simulated, values)
        return self._log_cdf(z, values) if side < 0 else self._log_cdf(-z, self._mirrored(values))

    def draw(self, simulated: Floats, values: Values, rng: np.random.Generator) -> Floats:
        return self.with_errors(simulated, self._draw(simulated.shape, values, rng), values)


@attrs.frozen
class Gaussian(Additive):
    """Independent normal errors, with a standard deviation that is constant, proportional or both.

    sd^2 = sigma^2 + (relative x simulated)^2 + sigma_column^2, of the parts that are given
    (Rocke and Lorenzato, 1995).
    """

    def _log_peak(self, values: Values) -> float:
        return -LOG_ROOT_TWO_PI

    def _deviance(self, z: Floats, values: Values) -> Floats:
        return z * z

    def _log_cdf(self, z: Floats, values: Values) -> Floats:
        return scipy.special.log_ndtr(z)

    def _draw(self, shape: tuple[int, ...], values: Values, rng: np.random.Generator) -> Floats:
        return rng.standard_normal(shape)

    def bind(self, observed: Observations) -> Scorer:
        by_cell, (first, *others) = super().bind(observed), self.settings
        varies = first.option != "sigma" or first.reads("column", "time", "simulated", "output")
        if others or varies or np.isfinite(self.recordable(observed)).any():
            return by_cell
        parameters = [Source("parameter", each.name) for each in self.parameters]

        @np.errstate(all="ignore")
        def from_sum_of_squares(simulated: Floats, *own: Floats) -> Floats:
            sd = first.value(dict(zip(parameters, own, strict=True))).ravel()
            constant = simulated.shape[1] * (np.log(sd) + LOG_ROOT_TWO_PI)
            squares = squared_errors(simulated, observed.values)
            return or_impossible(-0.5 * squares / sd / sd - constant)

        return from_sum_of_squares


@attrs.frozen
class StudentT(Additive):
    """Independent Student-t errors, which outliers sway little (Lange, Little and Taylor, 1989)."""

    df: str | float = option(4.0, "Degrees of freedom: a number or an expression.", above=0)

    def written(self) -> Iterator[Setting]:
        yield from super().written()
        yield Setting("df", self.df, "degrees of freedom of the errors")

    def _log_peak(self, values: Values) -> Floats:
        return -scipy.special.betaln(values["df"] / 2, 0.5) - 0.5 * np.log(values["df"])

    def _deviance(self, z: Floats, values: Values) -> Floats:
        return (values["df"] + 1) * np.log1p(z * z / values["df"])

    def _log_cdf(self, z: Floats, values: Values) -> Floats:
        return np.log(scipy.special.stdtr(values["df"], z))

    def _draw(self, shape: tuple[int, ...], values: Values, rng: np.random.Generator) -> Floats:
        return np.nan_to_num(rng.standard_t(values["df"], shape))


@attrs.frozen
class SkewedStudentT(StudentT):
    """Independent two-piece Student-t errors (Fernández and Steel, 1998), whose mode is 0.

    The half above the mode is stretched by `skew`, and the half below is shrunk by it.
    """

    skew: str | float = option(
        "skew", "A number or an expression. Above 1, the upper tail is the longer.", above=0
    )

    def written(self) -> Iterator[Setting]:
        yield from super().written()
        yield Setting("skew", self.skew, "skew of the errors, which is 1 if they are symmetric")

    def _mirrored(self, values: Values) -> Values:
        return values | {"skew": 1 / values["skew"]}

    def _log_peak(self, values: Values) -> Floats:
        return super()._log_peak(values) + np.log(2 / (values["skew"] + 1 / values["skew"]))

    def _deviance(self, z: Floats, values: Values) -> Floats:
        return super()._deviance(_unstretched(z, values["skew"]), values)

    def _log_cdf(self, z: Floats, values: Values) -> Floats:
        skew = values["skew"]
        beyond = 2 * scipy.special.stdtr(values["df"], -np.abs(_unstretched(z, skew)))
        below, above = 1 / (1 + skew**2), 1 / (1 + skew**-2)
        return np.where(z < 0, np.log(below * beyond), np.log1p(-above * beyond))

    def _draw(self, shape: tuple[int, ...], values: Values, rng: np.random.Generator) -> Floats:
        size, skew = np.abs(super()._draw(shape, values, rng)), values["skew"]
        return np.where(rng.random(shape) < 1 / (1 + skew**2), -size / skew, size * skew)


def _unstretched(z: Floats, skew: Floats) -> Floats:
    return np.where(z < 0, z * skew, z / skew)


@attrs.frozen
class Laplace(Additive):
    """Independent double-exponential errors, whose scale is their mean size (Laplace, 1774)."""

    def _log_peak(self, values: Values) -> float:
        return -math.log(2)

    def _deviance(self, z: Floats, values: Values) -> Floats:
        return 2 * np.abs(z)

    def _log_cdf(self, z: Floats, values: Values) -> Floats:
        return np.where(z < 0, z - math.log(2), np.log1p(-np.exp(-np.abs(z)) / 2))

    def _draw(self, shape: tuple[int, ...], values: Values, rng: np.random.Generator) -> Floats:
        return rng.laplace(size=shape)


@attrs.frozen
class LogNormal(Gaussian):
    """Independent normal errors in the logarithm, with the simulation as the median.

    For positive quantities whose errors are factors (Limpert, Stahel and Abbt, 2001).
    """

    sigma: str | float = option(
        "sigma", "Standard deviation of the logarithm: a number or an expression.", above=0
    )
    transform: Literal["log"] = attrs.field(default="log", init=False)
    power: None = attrs.field(default=None, init=False)
    relative: None = attrs.field(default=None, init=False)
    sigma_column: None = attrs.field(default=None, init=False)
