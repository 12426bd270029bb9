"""A polynomial response surface."""

import math
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import PolynomialFeatures

from equifinal import Floats, InputError

from .standardising import StandardisingRegressor

MOST_TERMS = 5000
_HIGHEST_CHOSEN, _MOST_CHOSEN_TERMS = 6, 500
_PENALTIES = np.logspace(-10, 3, 14)
_CELLS_AT_ONCE = 2**18


class Polynomial(StandardisingRegressor):
    """All products of the inputs up to a degree, fitted by ridge regression.

    The penalty is the one with the least leave-one-out error. Targets share it, and the degree.

    Parameters
    ----------
    degree : int, default=None
        By default, that with the least leave-one-out error, up to 6, with at most 500 terms
        and two rows for each.
    """

    def __init__(self, degree: int | None = None) -> None:
        self.degree = degree

    def _terms(self, degree: int) -> int:
        return math.comb(self.n_features_in_ + degree, degree)

    def _products(self, degree: int) -> PolynomialFeatures:
        if not isinstance(degree, int | np.integer) or degree < 1:
            raise InputError(f"`degree` is a whole number from 1, not {degree!r}.")
        if self._terms(degree) > MOST_TERMS:
            raise InputError(
                f"a polynomial of degree {degree} in {self.n_features_in_} inputs has "
                f"{self._terms(degree):,} terms, and the limit is {MOST_TERMS:,}."
            )
        return PolynomialFeatures(degree, order="F").fit(np.zeros((1, self.n_features_in_)))

    def _learn(self, X: Floats, y: Floats) -> dict[str, Any]:
        most = min(_MOST_CHOSEN_TERMS, len(X) // 2)
        higher = [x for x in range(2, _HIGHEST_CHOSEN + 1) if self._terms(x) <= most]
        fits = {
            degree: RidgeCV(_PENALTIES, gcv_mode="svd").fit(self._products(degree).transform(X), y)
            for degree in ([1, *higher] if self.degree is None else [self.degree])
        }
        # Of degrees that differ only by rounding, the lowest.
        degree = min(fits, key=lambda each: max(-fits[each].best_score_, 1e-16))
        coefficients = fits[degree].coef_.reshape(y.shape[1], -1).T.copy()
        coefficients[0] += fits[degree].intercept_
        return {"degree": int(degree), "coefficients": coefficients}

    def _adopt(self, learned: dict[str, Any]) -> None:
        self.products_ = self._products(learned["degree"])
        self.coefficients_ = np.array(learned["coefficients"], float)

    def _predict(self, X: Floats) -> Floats:
        blocks = np.array_split(X, 1 + len(X) * len(self.coefficients_) // _CELLS_AT_ONCE)
        return np.concatenate([self.products_.transform(x) @ self.coefficients_ for x in blocks])

    def describe(self) -> str:
        degree, terms = self.products_.degree, len(self.coefficients_)
        return f"A polynomial of degree {degree}, with {terms:,} terms."
