"""Triangular transport maps (Parno and Marzouk, 2018) that straighten a curved sheet or ridge.

Ellipsoids reach the corners of such a sheet only once some draw has strayed there, and until then
most seeds give too little evidence. A regression on all the draws predicts where the sheet goes.
It fits a ratio of polynomials, since parameters mostly trade off as products and quotients.
"""

import functools
import itertools
import math
from collections.abc import Iterator

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints, effective_size

_MOST_DEGREE = 6
_MOST_TERMS = 220
_POINTS_A_TERM = 1.5
# In log-density a point, over a straight regression.
_LEAST_GAIN = 0.2


@attrs.frozen(eq=False)
class RationalMap:
    """Replaces one coordinate x by Q x - P, where P and Q are polynomials in the `others`."""

    column: int
    others: Ints
    centre: Floats
    scale: Floats
    degree: int
    coefficients: Floats
    """Those of P, and those of Q."""

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        """The new coordinate, and the log of its slope in the old."""
        p, q = self._polynomials(points)
        return q * (points[:, self.column] - self.centre[self.column]) - p, np.log(np.abs(q))

    def backward(self, points: Floats) -> Floats:
        p, q = self._polynomials(points)
        return (points[:, self.column] + p) / q + self.centre[self.column]

    def _polynomials(self, points: Floats) -> Floats:
        scores = ((points - self.centre) / self.scale).T[self.others]
        return self.coefficients @ _monomials(scores, self.degree)


def fit_maps(points: Floats, weights: Floats) -> Iterator[RationalMap]:
    """The best first, each in the coordinates that are not yet mapped. `weights` sum to 1."""
    left, most = list(range(points.shape[1])), effective_size(weights) / 2 / _POINTS_A_TERM
    degrees = [
        degree
        for degree in range(2, _MOST_DEGREE + 1)
        if _terms(len(left), degree) <= _MOST_TERMS and _terms(len(left) - 1, degree) <= most
    ]
    if not degrees or not np.ptp(points, axis=0).all():
        return
    regressions = _Regressions(points, weights, degrees[-1])
    while len(left) > 1:
        gain, stage = max((regressions.best(x, left) for x in left), key=lambda each: each[0])
        if not gain > _LEAST_GAIN:
            return
        yield stage
        left.remove(stage.column)


class _Regressions:
    """Of any coordinate on any others, all from one table of the monomials' mean products."""

    def __init__(self, points: Floats, weights: Floats, degree: int) -> None:
        self._weights, self._size, self._degree = weights, effective_size(weights), degree
        self._centre = weights @ points
        self._scale = np.sqrt(weights @ (points - self._centre) ** 2)
        self._powers = _powers(points.shape[1], degree)
        self._values = _monomials(((points - self._centre) / self._scale).T, degree)
        rooted = self._values * np.sqrt(weights)
        self._products = rooted @ rooted.T
        self._products += np.diag(1e-12 * self._products.diagonal() + 1e-300)

    def best(self, column: int, among: list[int]) -> tuple[float, RationalMap]:
        """The map that leaves least of this coordinate, and its gain over a straight line."""
        others, degrees = np.setdiff1d(among, column), self._powers.sum(axis=1)
        own, of_others = self._powers[:, column], self._powers[:, others].sum(axis=1)
        plain, times_own = (of_others == degrees), (own == 1) & (of_others == degrees - 1)
        shapes = [(1, 1), *((x, q) for x in range(2, self._degree + 1) for q in (1, x))]
        fits = [self._fit(plain & (degrees <= p), times_own & (degrees <= q)) for p, q in shapes]
        best = int(np.argmin([log_spread for log_spread, _ in fits]))
        log_spread, coefficients = fits[best]
        coefficients[0] *= self._scale[column]
        stage = RationalMap(
            column, others, self._centre, self._scale, shapes[best][0], coefficients
        )
        return fits[0][0] - log_spread, stage

    def _fit(self, of_p: Bools, of_qx: Bools) -> tuple[float, Floats]:
        """Least squares for Q x - P, where Q has a mean of 1, and the log-spread to expect of new
        points about it. Q's terms are the first of P's."""
        p, qx = np.flatnonzero(of_p), np.flatnonzero(of_qx)
        used, q = np.r_[p, qx], p[: len(qx)]
        means = np.r_[np.zeros(len(p)), self._products[0, q]]
        solution = np.linalg.solve(self._products[np.ix_(used, used)], means)
        variance, coefficients = 1 / (solution @ means), np.zeros((2, len(p)))
        coefficients[0], coefficients[1, : len(q)] = np.split(variance * solution, [len(p)])
        coefficients[0] *= -1
        slopes = coefficients[1, : len(q)] @ self._values[q]
        spare = 1 - _POINTS_A_TERM * len(used) / self._size
        if not min(variance, spare, slopes.min()) > 0:
            return math.inf, coefficients
        mean_log_slope = float(self._weights @ np.log(slopes))
        return math.log(math.sqrt(variance) / spare) - mean_log_slope, coefficients


def _terms(variables: int, degree: int) -> int:
    return math.comb(variables + degree, degree)


def _monomials(variables: Floats, degree: int) -> Floats:
    """`(terms, points)`, by degree, and within one as a dictionary would list their factors."""
    levels = [np.ones((1, variables.shape[1]))]
    for below in range(degree):
        tails = [_terms(after, below) for after in reversed(range(len(variables)))]
        products = [x * levels[-1][-tail:] for x, tail in zip(variables, tails, strict=True)]
        levels.append(np.concatenate(products))
    return np.concatenate(levels)


@functools.cache
def _powers(variables: int, degree: int) -> Ints:
    """`(terms, variables)`, in the order of `_monomials`."""
    choose = functools.partial(itertools.combinations_with_replacement, range(variables))
    factors = [each for count in range(degree + 1) for each in choose(count)]
    return np.array([[each.count(x) for x in range(variables)] for each in factors])
