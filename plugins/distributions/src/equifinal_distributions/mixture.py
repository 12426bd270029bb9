"""A weighted mixture of priors."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from equifinal import Bools, Floats, InputError, Prior

from .bisection import first_where
from .piecewise import checked_weights

MAX_PARTS = 100
MAX_NESTING = 5

_NEWTON_STEPS = 4


class Mixture(Prior):
    """Several priors, all continuous or all discrete, each in proportion to its weight.

    Its quantiles invert the summed distribution, so that a stratified sample stays so.
    """

    def __init__(self, parts: Sequence[Prior], weights: Sequence[float] | None = None) -> None:
        _check_parts(parts)
        weights = checked_weights(weights, len(parts), "priors")
        self._parts = [part for part, weight in zip(parts, weights, strict=True) if weight > 0]
        self._weights = [weight for weight in weights if weight > 0]
        total = sum(weights)
        self._shares = [(p, w / total) for p, w in zip(self._parts, self._weights, strict=True)]
        self.low, self.high = self.support_within(-math.inf, math.inf)
        self.discrete, self.whole = parts[0].discrete, all(part.whole for part in self._parts)

    def support_within(self, low: float, high: float) -> tuple[float, float]:
        spans = (part.support_within(low, high) for part in self._parts)
        ends = [end for first, last in spans if first <= last for end in (first, last)]
        return min(ends, default=math.inf), max(ends, default=-math.inf)

    def raw_quantile(self, p: Floats) -> Floats:
        x = np.empty_like(p)
        upper = (p > 0.5) & (not self.discrete)
        x[~upper] = self._solve(self.raw_cdf, p[~upper], Prior.quantile)
        x[upper] = self.raw_upper_quantile(1 - p[upper])
        return x

    def raw_upper_quantile(self, q: Floats) -> Floats:
        def of_part(part: Prior, minus_q: Floats) -> Floats:
            return np.clip(part.raw_upper_quantile(-minus_q), part.low, part.high)

        return self._solve(lambda x: -self.raw_survival(x), -q, of_part)

    def _solve(
        self,
        rising: Callable[[Floats], Floats],
        target: Floats,
        of_part: Callable[[Prior, Floats], Floats],
    ) -> Floats:
        """Where `rising` reaches `target`. The parts' own answers, `of_part`, lie on both sides."""
        if not len(target):
            return target
        x, settled = self._newton(rising, target)
        if not settled.all():
            rest = target[~settled]
            answers = np.array([of_part(part, rest) for part in self._parts])
            x[~settled] = first_where(lambda x: rising(x) >= rest, answers.min(0), answers.max(0))
        return x

    def _newton(self, rising: Callable[[Floats], Floats], target: Floats) -> tuple[Floats, Bools]:
        """Quick where the density is smooth. Says which answers are right but for rounding."""
        if self.discrete:
            return np.empty_like(target), np.zeros(len(target), dtype=bool)
        x = np.interp(target, rising(self._knots), self._knots)
        for _ in range(_NEWTON_STEPS):
            miss = rising(x) - target
            step = miss * np.exp(-self.raw_log_density(x))
            x -= step
        settled = (np.abs(miss) <= 1e-13 * np.abs(target)) | (np.abs(step) <= 1e-15 * np.abs(x))
        return x, settled & (self.log_density(x) > -np.inf)

    @functools.cached_property
    def _knots(self) -> Floats:
        levels = 1 / (1 + np.exp(np.linspace(-16, 16, 257)))
        return np.unique([part.quantile(levels) for part in self._parts])

    def raw_cdf(self, x: Floats) -> Floats:
        return np.sum([share * part.cdf(x) for part, share in self._shares], axis=0)

    def raw_survival(self, x: Floats) -> Floats:
        return np.sum([share * part.survival(x) for part, share in self._shares], axis=0)

    def raw_log_density(self, x: Floats) -> Floats:
        terms = (np.log(share) + part.log_density(x) for part, share in self._shares)
        return functools.reduce(np.logaddexp, terms)

    def __str__(self) -> str:
        return self.format("mixture", *self._parts, weights=self._weights)


def _check_parts(parts: Sequence[Prior]) -> None:
    if not 1 <= len(parts) <= MAX_PARTS:
        raise InputError(f"a mixture takes from 1 to {MAX_PARTS} priors.")
    for part in parts:
        if not isinstance(part, Prior):
            example = "mixture(normal(0, 1), normal(5, 1), weights=[0.7, 0.3])"
            raise InputError(f"{part} is not a prior. Write a mixture like {example}.")
        # A part may be a truncated mixture, which only its text shows.
        depths = itertools.accumulate((letter == "(") - (letter == ")") for letter in str(part))
        if max(depths) > MAX_NESTING:
            raise InputError(f"mixtures may be nested at most {MAX_NESTING} deep.")
    if len({part.discrete for part in parts}) > 1:
        raise InputError(
            "a mixture of discrete and continuous priors has no density. "
            "Put a narrow uniform in place of each single value."
        )
