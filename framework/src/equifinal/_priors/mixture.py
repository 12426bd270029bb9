"""A weighted mixture of priors."""

from collections.abc import Sequence

import numpy as np

from .._contracts.arrays import Floats
from .bisection import first_where
from .prior import Prior, spell


class Mixture(Prior):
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
        lower = p[~upper]
        x[~upper] = first_where(lambda x: self._cdf(x) >= lower, *self._bracket(lower))
        x[upper] = self._upper_quantile(1 - p[upper])
        return x

    def _upper_quantile(self, q: Floats) -> Floats:
        return first_where(lambda x: self._survival(x) <= q, *self._bracket(q))

    def _bracket(self, like: Floats) -> tuple[Floats, Floats]:
        return np.full_like(like, self.low), np.full_like(like, self.high)

    def _cdf(self, x: Floats) -> Floats:
        return np.sum([share * part.cdf(x) for part, share in self._shares], axis=0)

    def _survival(self, x: Floats) -> Floats:
        return np.sum([share * part.survival(x) for part, share in self._shares], axis=0)

    def _log_density(self, x: Floats) -> Floats:
        return np.logaddexp.reduce([np.log(s) + part.log_density(x) for part, s in self._shares])

    def __str__(self) -> str:
        return spell("mixture", *self._parts, weights=self._weights)
