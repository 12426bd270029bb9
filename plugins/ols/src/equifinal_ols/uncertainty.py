"""How uncertain a fitted line is, in one form for every error model."""

import numbers
from collections.abc import Iterable

import attrs
import numpy as np
from scipy import special

from equifinal import Floats, InputError


@attrs.frozen
class Scenario:
    """One account of the errors, in units of the regression's standard error.

    Errors that are taken as independent have one. A time series has several, because its
    autocorrelation is itself uncertain.
    """

    root: Floats = attrs.field(converter=np.asarray)
    """`root @ root.T` is the covariance of the coefficients."""
    probability: float = 1.0
    noise: float = 1.0
    """The variance of an error of weight 1."""
    persistence: float = 0.0
    """The share of an error's lasting part that is left one step later."""


def pool(
    scenarios: list[Scenario], variances: Iterable[Floats], dof: int
) -> tuple[Floats, Floats | int]:
    """Standard errors and Student-t degrees of freedom, from a variance under each scenario.

    If a variance is known as `s**2` with `v` degrees of freedom, its logarithm has a mean of about
    `log(s**2) + 1 / v` and a variance of about `2 / v`. Matching these two moments turns
    disagreement between scenarios into lost degrees of freedom (after Satterthwaite, 1946).
    """
    if len(scenarios) == 1:
        (variance,) = variances
        return np.sqrt(variance, out=variance), dof
    mean = mean_square = np.zeros(1)
    for scenario, variance in zip(scenarios, variances, strict=True):
        logarithm = np.log(np.maximum(variance, np.finfo(float).tiny))
        mean = mean + scenario.probability * logarithm
        mean_square = mean_square + scenario.probability * logarithm**2
    disagreement = np.maximum(mean_square - mean**2, 0)
    return np.exp((mean - disagreement / 2) / 2), 2 / (disagreement + 2 / dof)


def check_level(level: float) -> None:
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise InputError(f'"level" must lie between 0 and 1, as 0.95 does, not {level!r}.')


def pointwise(level: float, dof: Floats | int) -> Floats:
    """How many standard errors a two-sided interval reaches."""
    return np.asarray(-special.stdtrit(dof, (1 - level) / 2))


def whole_line(level: float, dof: Floats | int, terms: int) -> Floats:
    """The same for a band that holds the true line everywhere (Working and Hotelling, 1929)."""
    return np.sqrt(terms * special.fdtri(terms, dof, level))


def all_of(level: float, dof: Floats | int, count: int) -> Floats:
    """The same for intervals that hold `count` new observations at once (Šidák, 1967)."""
    return pointwise(level ** (1 / max(count, 1)), dof)


def two_sided_p(statistic: Floats, dof: Floats | int) -> Floats:
    return 2 * special.stdtr(dof, -np.abs(statistic))
