"""A weighted mixture of priors."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from .._arrays import Bools, Floats
from .bisection import first_where
from .prior import Prior, spell

_NEWTON_STEPS = 4


class MixturePrior(Prior):
    """Its quantiles invert the summed distribution, so that a stratified sample stays so."""

    def __init__(self, parts: Sequence[Prior], weights: Sequence[float]) -> None:
        self._parts = [part for part, weight in zip(parts, weights, strict=True) if weight > 0]
        self._weights = [weight for weight in weights if weight > 0]
        total = sum(weights)
        self._shares = [(p, w / total) for p, w in zip(self._parts, self._weights, strict=True)]

    @property
    def low(self) -> float:
        return min(part.low for part in self._parts)

    @property
    def high(self) -> float:
        return max(part.high for part in self._parts)

    @property
    def discrete(self) -> bool:
        return all(part.discrete for part in self._parts)

    @property
    def whole(self) -> bool:
        return all(part.whole for part in self._parts)

    def _quantile(self, p: Floats) -> Floats:
        x = np.empty_like(p)
        upper = (p > 0.5) & (not self.discrete)
        x[~upper] = self._solve(self._cdf, p[~upper], Prior.quantile)
        x[upper] = self._upper_quantile(1 - p[upper])
        return x

    def _upper_quantile(self, q: Floats) -> Floats:
        def of_part(part: Prior, minus_q: Floats) -> Floats:
            return np.clip(part._upper_quantile(-minus_q), *part._extremes)

        return self._solve(lambda x: -self._survival(x), -q, of_part)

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
            step = miss * np.exp(-self._log_density(x))
            x -= step
        settled = (np.abs(miss) <= 1e-13 * np.abs(target)) | (np.abs(step) <= 1e-15 * np.abs(x))
        return x, settled & (self.log_density(x) > -np.inf)

    @functools.cached_property
    def _knots(self) -> Floats:
        levels = 1 / (1 + np.exp(np.linspace(-16, 16, 257)))
        return np.unique([part.quantile(levels) for part in self._parts])

    def _cdf(self, x: Floats) -> Floats:
        return np.sum([share * part.cdf(x) for part, share in self._shares], axis=0)

    def _survival(self, x: Floats) -> Floats:
        return np.sum([share * part.survival(x) for part, share in self._shares], axis=0)

    def _log_density(self, x: Floats) -> Floats:
        terms = (np.log(share) + part.log_density(x) for part, share in self._shares)
        return functools.reduce(np.logaddexp, terms)

    def __str__(self) -> str:
        return spell("mixture", *self._parts, weights=self._weights)
