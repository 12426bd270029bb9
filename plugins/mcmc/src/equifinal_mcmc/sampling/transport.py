"""A change of coordinates, fitted to the draws, that straightens ridges and evens out funnels.

Ellipsoids fit a tail only once walkers have moved along it. A regression on all the draws
predicts where the tail goes. This is a triangular transport map (Parno and Marzouk, 2018).
"""

from collections.abc import Callable, Sequence
from functools import partial

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints
from equifinal_glue import Mixture

from .reparameterisation import (
    Stage,
    fit_rescalings,
    fit_unskewings,
    normal_fit,
    solved,
    with_column,
)

# In log-density a held-out point, over a straight regression with one spread.
_LEAST_GAIN = 0.08
# A slope of the log-spread gains about its square, so a slighter one is never worth fitting.
_LEAST_FUNNEL = 0.1
_MOST_CURVED = 5
_MOST_LOG_SPREAD = 30


@attrs.frozen(eq=False)
class _Regression:
    """One coordinate as a trend in others plus a residual, whose spread follows one of them."""

    column: int
    others: Ints
    centre: Floats
    scale: Floats
    products: Ints
    """The pairs of `others` whose products are terms of the trend: `(2, terms)`."""
    trend: Floats
    log_spread: Floats

    def terms(self, points: Floats) -> Floats:
        x = (points.T[self.others] - self.centre) / self.scale
        return np.concatenate([np.ones((1, len(points))), x, x[self.products].prod(axis=0)])

    def expected(self, points: Floats) -> tuple[Floats, Floats]:
        terms = self.terms(points)
        log_spread = self.log_spread @ terms[: len(self.log_spread)]
        return self.trend @ terms, log_spread.clip(-_MOST_LOG_SPREAD, _MOST_LOG_SPREAD)

    def log_density(self, points: Floats) -> Floats:
        trend, log_spread = self.expected(points)
        return -0.5 * ((points[:, self.column] - trend) * np.exp(-log_spread)) ** 2 - log_spread

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        trend, log_spread = self.expected(points)
        residuals = (points[:, self.column] - trend) * np.exp(-log_spread)
        return with_column(points, self.column, residuals), log_spread

    def backward(self, points: Floats) -> tuple[Floats, Floats]:
        trend, log_spread = self.expected(points)
        plain = trend + points[:, self.column] * np.exp(log_spread)
        return with_column(points, self.column, plain), log_spread


@attrs.frozen(eq=False)
class TransportMap:
    """Stages in turn, which together are one."""

    stages: tuple[Stage, ...] = ()

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        return _through([stage.forward for stage in self.stages], points)

    @np.errstate(all="ignore")
    def backward(self, points: Floats) -> tuple[Floats, Floats]:
        return _through([stage.backward for stage in reversed(self.stages)], points)


def _through(
    maps: list[Callable[[Floats], tuple[Floats, Floats]]], points: Floats
) -> tuple[Floats, Floats]:
    points, log_jacobian = points.copy(), np.zeros(len(points))
    for each in maps:
        points, its_jacobian = each(points)
        log_jacobian += its_jacobian
    return points, log_jacobian


def pushed_forward(mixture: Mixture, function: Callable[[Floats], Floats]) -> Mixture:
    """Each ellipsoid as `function` maps it near its centre, unless that leaves it no digits."""
    step, centres = 0.01, function(mixture.centres)
    ends = mixture.centres[:, None] + step * mixture.factors.mT
    moved = function(ends.reshape(-1, centres.shape[1])).reshape(ends.shape)
    factors = (moved - centres[:, None]).mT / step
    return Mixture(mixture.shares, centres, factors)[np.isfinite(np.linalg.slogdet(factors)[1])]


@np.errstate(all="ignore")
def fit_transport(points: Floats, held_out: Floats, positive: Bools) -> TransportMap:
    if points.shape[1] == 1 or not points.std(axis=0).all():
        return TransportMap()
    rescalings = partial(fit_rescalings, positive=positive)
    # Unskewing first spoils a funnel, and regression first mistakes skewness for a curve.
    maps = (
        _in_turn([rescalings, fit_unskewings, _fit_regressions], points, held_out),
        _in_turn([rescalings, _fit_regressions, fit_unskewings], points, held_out),
    )
    return max(maps, key=partial(normal_fit, points, held_out))


def _in_turn(
    learners: list[Callable[[Floats, Floats], Sequence[Stage]]], points: Floats, held_out: Floats
) -> TransportMap:
    stages: list[Stage] = []
    for learner in learners:
        transport = TransportMap(tuple(learner(points, held_out)))
        points, held_out = transport.forward(points)[0], transport.forward(held_out)[0]
        stages += transport.stages
    return TransportMap(tuple(stages))


def _fit_regressions(points: Floats, held_out: Floats) -> list[_Regression]:
    """One for each coordinate that is far from linear in the others, the best first."""
    left = list(range(points.shape[1]))
    gains = {column: _best_regression(column, left, points, held_out)[0] for column in left}
    regressions = []
    for column in sorted(gains, key=lambda column: -gains[column]):
        if gains[column] > _LEAST_GAIN and len(left) > 1:
            gain, regression = _best_regression(column, left, points, held_out)
            if gain > _LEAST_GAIN:
                regressions.append(regression)
                left.remove(column)
    return regressions


def _best_regression(
    column: int, among: list[int], points: Floats, held_out: Floats
) -> tuple[float, _Regression]:
    others = np.array([each for each in among if each != column])
    x, y = points.T[others], points[:, column]
    centre, scale = x.mean(axis=1, keepdims=True), x.std(axis=1, keepdims=True)
    blank = _Regression(column, others, centre, scale, np.empty((2, 0), dtype=int), y[:0], y[:0])
    terms = blank.terms(points)
    straight, residuals = _homoscedastic(blank, terms, y)

    squares = terms[1:] ** 2
    curved = np.argsort(-np.abs(squares @ residuals) / squares.std(axis=1))[:_MOST_CURVED]
    blank = attrs.evolve(blank, products=curved[np.array(np.triu_indices(len(curved)))])
    regressions = (
        _homoscedastic(blank, blank.terms(points), y)[0],
        _heteroscedastic(straight, terms, y),
    )
    plain = straight.log_density(held_out)
    gains = [np.nan_to_num((each.log_density(held_out) - plain).mean()) for each in regressions]
    return max(gains), regressions[np.argmax(gains)]


def _homoscedastic(regression: _Regression, terms: Floats, y: Floats) -> tuple[_Regression, Floats]:
    trend = _least_squares(terms, y)
    residuals = y - trend @ terms
    return attrs.evolve(regression, trend=trend, log_spread=np.log([residuals.std()])), residuals


def _heteroscedastic(straight: _Regression, terms: Floats, y: Floats) -> _Regression:
    """The trend and the spread are fitted in turn (Harvey, 1976)."""
    trend = straight.trend
    for _ in range(4):
        residuals = np.abs(y - trend @ terms)
        sizes = np.log(residuals + 1e-9 * residuals.mean())
        slopes = terms[1:] @ sizes / len(y)
        steepest, log_spread = np.abs(slopes).argmax(), np.zeros(len(terms))
        if abs(slopes[steepest]) < _LEAST_FUNNEL:
            return straight
        log_spread[1 + steepest] = slopes[steepest]
        weights = np.exp(-log_spread @ terms)
        trend = _least_squares(terms * weights, y * weights)
    log_spread[0] = np.log(np.std((y - trend @ terms) * weights))
    return attrs.evolve(straight, trend=trend, log_spread=log_spread)


def _least_squares(terms: Floats, y: Floats) -> Floats:
    return solved(terms @ terms.T, terms @ y)
