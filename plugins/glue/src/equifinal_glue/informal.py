"""What the informal measures share: how scores become weights, and checks on observations."""

import math
from collections.abc import Callable
from typing import ClassVar

import attrs
import numpy as np

from equifinal import Direction, Floats, InputError, Measure, Observations, Scorer, option

LARGEST_SCORE = 1e300


@np.errstate(divide="ignore")
def log_skill(scores: Floats) -> Floats:
    """The log-likelihood of a score that is better when higher, and worthless at or below 0."""
    return np.log(np.minimum(np.fmax(scores, 0), LARGEST_SCORE))


def log_inverse_error(scores: Floats) -> Floats:
    """The log-likelihood of a score that is best at 0. A floor keeps a perfect run's finite."""
    size = np.maximum(np.abs(scores), 1e-150)
    return np.where(size < LARGEST_SCORE, -np.log(size), -np.inf)


@attrs.frozen
class Informal(Measure):
    shape: float = option(
        1.0, "Exponent that sharpens the weights.", above=0, at_most=1_000_000, changes_score=False
    )


@attrs.frozen
class Skill(Informal):
    """A score that is better when higher, and weighs max(score, 0)^shape."""

    direction: ClassVar[Direction] = "higher"

    def log_likelihood(self, scores: Floats) -> Floats:
        return self.shape * log_skill(scores)


@attrs.frozen
class Error(Informal):
    """A score that is best at zero, and weighs |score|^-shape, with a floor for perfect runs."""

    direction: ClassVar[Direction] = "lower"

    def log_likelihood(self, scores: Floats) -> Floats:
        return self.shape * log_inverse_error(scores)


def finite_scorer(formula: Callable[[Floats], Floats], worst: float = -LARGEST_SCORE) -> Scorer:
    """Scores that stay finite. Where `formula` is undefined, a run scores `worst`."""

    @np.errstate(all="ignore")
    def score(simulated: Floats) -> Floats:
        scores = formula(simulated)
        return np.where(np.isnan(scores), worst, scores).clip(-LARGEST_SCORE, LARGEST_SCORE)

    return score


def values_of(observed: Observations) -> Floats:
    if not len(observed.values):
        raise InputError("there are no observations to score. Shorten the warm-up, or fill gaps.")
    return np.array(observed.values, dtype=float)


@np.errstate(all="ignore")
def spread_of(values: Floats, measure: str) -> float:
    """The sum of squares about the mean, which `measure` divides by."""
    if values.min() == values.max():
        raise InputError(
            f'{measure} needs observations that vary; use "rmse" for a constant series.'
        )
    spread = float(np.sum((values - values.mean()) ** 2))
    if not 1e-290 < spread < math.inf:
        raise InputError(
            f"the observations are too large or too small for {measure} to square them. "
            "Give them in other units."
        )
    return spread


def refuse_logarithms(observed: Observations, measure: str) -> None:
    """A ratio of logarithms changes with the unit."""
    if observed.logarithms:
        raise InputError(
            f"{measure} of logarithms would depend on the unit of the observations. Use transform "
            '= "sqrt" or "inverse", or judge the differences of the logarithms, as "nse" does.'
        )


@np.errstate(all="ignore")
def check_mean(observed: Observations, measure: str) -> None:
    """`measure` divides by it, so it must not be zero but for rounding, nor follow the unit."""
    refuse_logarithms(observed, measure)
    values = observed.values
    if not abs(values.mean()) > 1e-12 * np.abs(values).mean():
        raise InputError(
            f"{measure} divides by the mean of the observations, which is zero. "
            'Use "nse" or "rmse" for such a series.'
        )
