"""The kinds of prior that text can name: each one's arguments, and what it refuses.

A function's signature is the spelling. `Numbers` marks an argument that is a list.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from .._errors import InputError
from . import continuous
from .discrete import Choice, Integer
from .mixture import MixturePrior
from .piecewise import Piecewise
from .prior import Prior, spell

Numbers: TypeAlias = Sequence[float]

MAX_PARTS = 100

_MOST_SCALE = 1e300
_MOST_SHAPE = 1e12


def uniform(low: float, high: float) -> Prior:
    _check_range(low, high)
    return continuous.Uniform(low, high)


def loguniform(low: float, high: float) -> Prior:
    if low <= 0:
        raise InputError(
            "loguniform takes the values themselves, which are above 0, not their logarithms: "
            "for example loguniform(0.001, 10)."
        )
    _check_range(low, high)
    _check_range(math.log(low), math.log(high))
    return continuous.LogUniform(low, high)


def normal(mean: float, sd: float) -> Prior:
    _check_positive(sd=sd)
    return continuous.Normal(mean, sd)


def lognormal(mu: float, sigma: float) -> Prior:
    _check_positive(sigma=sigma)
    if abs(mu) > 700:
        raise InputError(
            f"mu is the mean of the logarithm, and exp({mu:g}) is beyond what a number can hold. "
            "For a median of 1000, write lognormal(log(1000), sigma)."
        )
    return continuous.LogNormal(continuous.Normal(mu, sigma))


def halfnormal(sd: float) -> Prior:
    _check_positive(sd=sd)
    return continuous.HalfNormal(sd)


def halfcauchy(scale: float) -> Prior:
    _check_positive(scale=scale)
    return continuous.HalfCauchy(scale)


def cauchy(location: float, scale: float) -> Prior:
    _check_positive(scale=scale)
    return continuous.Cauchy(location, scale)


def laplace(location: float, scale: float) -> Prior:
    _check_positive(scale=scale)
    return continuous.Laplace(location, scale)


def student_t(df: float, location: float = 0.0, scale: float = 1.0) -> Prior:
    _check_positive(df=df, scale=scale)
    return continuous.StudentT(location, scale, df)


def triangular(low: float, mode: float, high: float) -> Prior:
    # Tools differ in this order, but any other either fails here or means the same triangle.
    if not low <= mode <= high:
        ordered = spell("triangular", *sorted([low, mode, high]))
        raise InputError(f"the order is triangular(low, mode, high). Did you mean {ordered}?")
    _check_range(low, high)
    return Piecewise([low, mode, high], [0, 1], [1, 0], spell("triangular", low, mode, high))


def beta(a: float, b: float) -> Prior:
    _check_positive(a=a, b=b)
    return continuous.Beta(a, b)


def gamma(shape: float, *, rate: float | None = None, scale: float | None = None) -> Prior:
    _check_positive(shape=shape)
    return continuous.Gamma(shape, _scale_from(rate, scale))


def exponential(*, rate: float | None = None, scale: float | None = None) -> Prior:
    return continuous.Exponential(_scale_from(rate, scale))


def integer(low: float, high: float) -> Prior:
    if low % 1 or high % 1 or max(abs(low), abs(high)) > 1e15:
        raise InputError("the ends of an integer prior are whole numbers, of at most 15 digits.")
    if low != high:
        _check_range(low, high)
    return Integer(low, high)


def choice(values: Numbers, weights: Numbers | None = None) -> Prior:
    if not values:
        raise InputError("choice needs some numbers, as in choice([1, 2, 5]).")
    return Choice(values, _weights_for(len(values), "values", weights))


def mixture(parts: Sequence[Prior], weights: Numbers | None = None) -> Prior:
    if not 1 <= len(parts) <= MAX_PARTS:
        raise InputError(f"a mixture takes from 1 to {MAX_PARTS} priors.")
    if len({part.discrete for part in parts}) > 1:
        raise InputError(
            "a mixture of discrete and continuous priors has no density. "
            "Put a narrow uniform in place of each single value."
        )
    return MixturePrior(parts, _weights_for(len(parts), "priors", weights))


def tabulated(
    values: Numbers,
    *,
    density: Numbers | None = None,
    cdf: Numbers | None = None,
    weights: Numbers | None = None,
) -> Prior:
    if len(values) < 2 or min(b - a for a, b in pairwise(values)) < 1 / _MOST_SCALE:
        raise InputError("tabulated needs two or more values, each above the one before.")
    _check_range(values[0], values[-1])
    given = {"density": density, "cdf": cdf, "weights": weights}
    given = {name: column for name, column in given.items() if column is not None}
    if len(given) != 1:
        raise InputError(
            "tabulated needs one of density= or cdf= (a number for each value), "
            "or weights= (a number for each bin between them)."
        )
    spelling = spell("tabulated", values, **given)
    if density is not None:
        heights = np.divide(_weights_for(len(values), "values", density, "density"), max(density))
        return Piecewise(values, heights[:-1], heights[1:], spelling)
    if cdf is not None:
        weights = _steps_of(_weights_for(len(values), "values", cdf, "cdf"))
    masses = _weights_for(len(values) - 1, "bins", weights)
    heights = np.divide(masses, max(masses)) / np.diff(values)
    return Piecewise(values, heights, heights, spelling)


KINDS: dict[str, Callable[..., Prior]] = {
    kind.__name__: kind
    for kind in (
        *(uniform, loguniform, normal, lognormal, halfnormal, halfcauchy, triangular, beta),
        *(gamma, exponential, cauchy, laplace, student_t, integer, choice, mixture, tabulated),
    )
}


def _check_positive(**arguments: float) -> None:
    for name, value in arguments.items():
        if value <= 0:
            raise InputError(f"{name} must be above 0, not {value:g}.")
        most = _MOST_SHAPE if name in ("a", "b", "shape", "df") else _MOST_SCALE
        if not 1 / most <= value <= most:
            raise InputError(f"{name} must lie between {1 / most:g} and {most:g}, not {value:g}.")


def _check_range(low: float, high: float) -> None:
    if low >= high:
        fix = " To fix a parameter, give the number alone." if low == high else ""
        raise InputError(f"low ({low:g}) must be below high ({high:g}).{fix}")
    if high - low > _MOST_SCALE:
        raise InputError(f"the range from {low:g} to {high:g} is wider than {_MOST_SCALE:g}.")


def _scale_from(rate: float | None, scale: float | None) -> float:
    if scale is not None and rate is None:
        _check_positive(scale=scale)
        return scale
    if rate is not None and scale is None:
        _check_positive(rate=rate)
        return 1 / rate
    raise InputError("give either rate= or scale=, where the scale is 1 / rate.")


def _weights_for(
    count: int, things: str, weights: Numbers | None, name: str = "weights"
) -> Numbers:
    if weights is None:
        return [1.0] * count
    if len(weights) != count:
        raise InputError(f"{name} has {len(weights)} numbers, but there are {count} {things}.")
    if min(weights) < 0 or not 0 < sum(weights) < math.inf:
        raise InputError(f"{name} must be 0 or more throughout, and above 0 somewhere.")
    return weights


def _steps_of(cdf: Numbers) -> Numbers:
    steps = np.diff(cdf)
    if cdf[0] != 0 or abs(cdf[-1] - 1) > 1e-9 or steps.min() < 0:
        raise InputError("cdf must start at 0, never fall, and end at 1.")
    return steps.tolist()
