"""A learner's fit to the simulations around a mode."""

import warnings
from typing import Any, Self

import attrs
import numpy as np

from equifinal import Bools, Floats, blamed

from ..series import SeriesLearner


@attrs.frozen(eq=False)
class Whitening:
    """Coordinates along the principal axes of some points, in their standard deviations."""

    centre: Floats
    axes: Floats

    @classmethod
    def of(cls, points: Floats) -> Self:
        centre = points.mean(axis=0)
        _, sizes, axes = np.linalg.svd(points - centre, full_matrices=False)
        return cls(centre, axes.T / (sizes / np.sqrt(len(points)) + 1e-12))

    def __call__(self, points: Floats) -> Floats:
        return (points - self.centre) @ self.axes

    def distances(self, points: Floats) -> Floats:
        return np.linalg.norm(self(points), axis=1)


@attrs.frozen(eq=False)
class LocalEmulator:
    """A linear trend, and the learner's fit to the rest. Away from its runs, most learners give a
    typical simulation, which would fit well over a vast region. The trend does not."""

    whitening: Whitening
    learner: SeriesLearner
    coefficients: Floats
    logged: Bools

    @classmethod
    def fit(
        cls, learner: Any, whitening: Whitening, inputs: Floats, series: Floats, logged: Bools
    ) -> Self:
        inputs, series = whitening(inputs), np.log(series, out=series.copy(), where=logged)
        terms = np.column_stack([np.ones(len(inputs)), inputs])
        trend = np.linalg.lstsq(terms, series)[0]
        scales = series.std(axis=0) + 1e-12 * np.abs(trend[0]) + 1e-300
        with blamed("the sampler's learner"), warnings.catch_warnings(action="ignore"):
            rest = SeriesLearner.fit(learner, inputs, (series - terms @ trend) / scales)
        return cls(whitening, rest, np.vstack([trend, rest.components * scales]), logged)

    def __call__(self, inputs: Floats) -> Floats:
        inputs = self.whitening(inputs)
        terms = np.column_stack([np.ones(len(inputs)), inputs, self.learner.scores(inputs)])
        series = terms @ self.coefficients
        return np.exp(series, out=series, where=self.logged) if self.logged.any() else series
