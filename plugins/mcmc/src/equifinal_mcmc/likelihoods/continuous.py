"""Likelihoods of measurements with independent errors.

`scipy.special` loads on first use, so plain Gaussian errors never pay for it.
"""

import math
from abc import abstractmethod

import attrs
import numpy as np
import scipy

from equifinal import Bools, Floats, Observations, Scorer, option
from equifinal_glue import squared_errors

from .base import (
    LOG_ROOT_TWO_PI,
    RELATIVE,
    SIGMA,
    SIGMA_COLUMN,
    Quantity,
    Scaled,
    Settings,
    or_impossible,
    refuse,
)
from .independent import Independent


@attrs.frozen
class Additive(Scaled, Independent):
    """The simulation plus a scale times z, whose distribution is symmetric about 0."""

    sigma: str | float | None = option(None, SIGMA, above=0)
    relative: str | float | None = option(None, RELATIVE, above=0)
    sigma_column: str | None = option(None, SIGMA_COLUMN)

    @abstractmethod
    def _log_peak(self, settings: Settings) -> Floats | float: ...

    @abstractmethod
    def _deviance(self, z: Floats, settings: Settings) -> Floats: ...

    @abstractmethod
    def _log_cdf(self, z: Floats, settings: Settings) -> Floats: ...

    def check(self, observed: Observations, exact: Bools) -> None:
        self.check_column(observed)
        if self.relative is not None and self.sigma is None and self.sigma_column is None:
            refuse(
                observed,
                exact & (observed.values == 0),
                "errors that are only `relative` cannot explain an observation of 0. Give the "
                "detection limit as `censored_below`, add `sigma`, or leave the cell empty.",
            )

    def log_density(self, y: Floats, simulated: Floats, settings: Settings) -> Floats:
        scale = self.scale(simulated, settings)
        log_peak = self._log_peak(settings) - np.log(scale)
        return log_peak - 0.5 * self._deviance((simulated - y) / scale, settings)

    def deviance(self, y: Floats, simulated: Floats, settings: Settings) -> Floats:
        return self._deviance((simulated - y) / self.scale(simulated, settings), settings)

    def log_tail(self, y: Floats, simulated: Floats, settings: Settings, side: int) -> Floats:
        return self._log_cdf(side * (simulated - y) / self.scale(simulated, settings), settings)


@attrs.frozen
class Gaussian(Additive):
    """Independent normal errors, with a standard deviation that is constant, proportional or both.

    sd^2 = sigma^2 + (relative x simulated)^2 + sigma_column^2, of the parts that are given
    (Rocke and Lorenzato, 1995).
    """

    def _log_peak(self, settings: Settings) -> float:
        return -LOG_ROOT_TWO_PI

    def _deviance(self, z: Floats, settings: Settings) -> Floats:
        return z * z

    def _log_cdf(self, z: Floats, settings: Settings) -> Floats:
        return scipy.special.log_ndtr(z)

    def draw(self, simulated: Floats, settings: Settings, rng: np.random.Generator) -> Floats:
        return simulated + self.scale(simulated, settings) * rng.standard_normal(simulated.shape)

    def bind(self, observed: Observations) -> Scorer:
        censored = self.censored_below is not None or self.censored_above is not None
        if censored or observed.censored.any() or self.relative is not None or self.columns:
            return super().bind(observed)

        @np.errstate(all="ignore")
        def from_sum_of_squares(simulated: Floats, *own: Floats) -> Floats:
            sd = self.settings(own, observed)["sigma"][:, 0]
            constant = simulated.shape[1] * (np.log(sd) + LOG_ROOT_TWO_PI)
            squares = squared_errors(simulated, observed.values)
            return or_impossible(-0.5 * squares / sd / sd - constant)

        return from_sum_of_squares


@attrs.frozen
class StudentT(Additive):
    """Independent Student-t errors, which outliers sway little (Lange, Little and Taylor, 1989)."""

    df: str | float = option(4.0, "Degrees of freedom: a parameter or a number.", above=0)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return super().quantities | {"df": Quantity(self.df, "degrees of freedom of the errors")}

    def _log_peak(self, settings: Settings) -> Floats:
        return -scipy.special.betaln(settings["df"] / 2, 0.5) - 0.5 * np.log(settings["df"])

    def _deviance(self, z: Floats, settings: Settings) -> Floats:
        return (settings["df"] + 1) * np.log1p(z * z / settings["df"])

    def _log_cdf(self, z: Floats, settings: Settings) -> Floats:
        return np.log(scipy.special.stdtr(settings["df"], z))

    def draw(self, simulated: Floats, settings: Settings, rng: np.random.Generator) -> Floats:
        z = np.nan_to_num(rng.standard_t(settings["df"], simulated.shape))
        return simulated + self.scale(simulated, settings) * z


@attrs.frozen
class Laplace(Additive):
    """Independent double-exponential errors, whose scale is their mean size (Laplace, 1774)."""

    def _log_peak(self, settings: Settings) -> float:
        return -math.log(2)

    def _deviance(self, z: Floats, settings: Settings) -> Floats:
        return 2 * np.abs(z)

    def _log_cdf(self, z: Floats, settings: Settings) -> Floats:
        return np.where(z < 0, z - math.log(2), np.log1p(-np.exp(-np.abs(z)) / 2))

    def draw(self, simulated: Floats, settings: Settings, rng: np.random.Generator) -> Floats:
        return simulated + self.scale(simulated, settings) * rng.laplace(size=simulated.shape)


@attrs.frozen
class LogNormal(Independent):
    """Independent normal errors in the logarithm, with the simulation as the median.

    For positive quantities whose errors are factors (Limpert, Stahel and Abbt, 2001).
    """

    sigma: str | float = option(
        "sigma", "Standard deviation of the logarithm: a parameter or a number.", above=0
    )

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {"sigma": Quantity(self.sigma, "standard deviation of the errors' logarithm")}

    def check(self, observed: Observations, exact: Bools) -> None:
        refuse(
            observed,
            observed.values <= 0,
            "a log-normal observation must be above 0, and this is {value}. Give the detection "
            'limit as `censored_below`, leave the cell empty, or use "gaussian" with `relative`.',
        )

    def _z(self, y: Floats, simulated: Floats, settings: Settings) -> Floats:
        # A median of zero or less explains no measured value, and is under every detection limit.
        return (np.log(np.maximum(simulated, 0)) - np.log(y)) / settings["sigma"]

    def deviance(self, y: Floats, simulated: Floats, settings: Settings) -> Floats:
        return self._z(y, simulated, settings) ** 2

    def log_density(self, y: Floats, simulated: Floats, settings: Settings) -> Floats:
        log_peak = -LOG_ROOT_TWO_PI - np.log(settings["sigma"])
        return log_peak - 0.5 * self.deviance(y, simulated, settings) - np.log(y)

    def log_tail(self, y: Floats, simulated: Floats, settings: Settings, side: int) -> Floats:
        return scipy.special.log_ndtr(side * self._z(y, simulated, settings))

    def draw(self, simulated: Floats, settings: Settings, rng: np.random.Generator) -> Floats:
        return np.maximum(simulated, 0) * rng.lognormal(0, settings["sigma"], simulated.shape)
