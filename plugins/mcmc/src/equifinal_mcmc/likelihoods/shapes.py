"""Symmetric laws of errors, and their shifted and scaled forms.

`scipy.special` loads on first use, so plain Gaussian errors never pay for it.
"""

import math
from typing import Protocol

import attrs
import numpy as np
import scipy

from equifinal import Floats

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Shape(Protocol):
    """A law for which z and -z are alike."""

    def log_density(self, z: Floats) -> Floats: ...

    def log_cdf(self, z: Floats) -> Floats: ...

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats: ...


class Bell:
    def log_density(self, z: Floats) -> Floats:
        return -0.5 * z * z - LOG_ROOT_TWO_PI

    def log_cdf(self, z: Floats) -> Floats:
        return scipy.special.log_ndtr(z)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return rng.standard_normal(size)


class Tent:
    def log_density(self, z: Floats) -> Floats:
        return -math.log(2) - np.abs(z)

    def log_cdf(self, z: Floats) -> Floats:
        log_tail = self.log_density(z)
        return np.where(z < 0, log_tail, np.log1p(-np.exp(log_tail)))

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return rng.laplace(size=size)


@attrs.frozen(eq=False)
class HeavyBell:
    df: Floats

    def log_density(self, z: Floats) -> Floats:
        peak = -scipy.special.betaln(self.df / 2, 0.5) - 0.5 * np.log(self.df)
        return peak - (self.df + 1) / 2 * np.log1p(z * z / self.df)

    def log_cdf(self, z: Floats) -> Floats:
        return np.log(scipy.special.stdtr(self.df, z))

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return np.nan_to_num(rng.standard_t(self.df, size))


@attrs.frozen(eq=False)
class Scaled:
    """centre + scale x z."""

    shape: Shape
    centre: Floats
    scale: Floats

    def log_density(self, values: Floats) -> Floats:
        return self.shape.log_density((values - self.centre) / self.scale) - np.log(self.scale)

    def log_at_most(self, values: Floats) -> Floats:
        return self.shape.log_cdf((values - self.centre) / self.scale)

    def log_at_least(self, values: Floats) -> Floats:
        return self.shape.log_cdf((self.centre - values) / self.scale)

    def draw(self, rng: np.random.Generator) -> Floats:
        return self.centre + self.scale * self.shape.draw(rng, self.centre.shape)


@attrs.frozen(eq=False)
class Exponentiated:
    """The law of a value whose logarithm follows `logs`."""

    logs: Scaled

    def log_density(self, values: Floats) -> Floats:
        return self.logs.log_density(np.log(values)) - np.log(values)

    def log_at_most(self, values: Floats) -> Floats:
        return self.logs.log_at_most(np.log(values))

    def log_at_least(self, values: Floats) -> Floats:
        return self.logs.log_at_least(np.log(values))

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.exp(self.logs.draw(rng))
