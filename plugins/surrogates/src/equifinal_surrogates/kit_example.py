"""A small result for the contract kit to emulate, with a sampler and a measure of its own."""

import functools
from typing import Any

import attrs
import numpy as np

from equifinal import (
    Draws,
    Evaluator,
    Floats,
    Measure,
    Observations,
    ParameterSpace,
    Result,
    Sampler,
    Scorer,
    Study,
)


@attrs.frozen
class _FromPriors(Sampler):
    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        return Draws(evaluate(space.draw(200, rng)).ids)


@attrs.frozen
class _Flat(Measure):
    direction = "higher"

    def bind(self, observed: Observations) -> Scorer:
        return lambda simulated: np.zeros(len(simulated))

    def log_likelihood(self, scores: Floats) -> Floats:
        return scores


@functools.cache
def trained() -> tuple[Result, dict[str, Any]]:
    times = [1.0, 2.0, 3.0, 4.0, 5.0]
    study = Study(
        data={"file": {"t": times, "y": times}, "observed": {"y": "y"}},
        model=lambda t, start, rate: start * np.exp(-rate * t),
        parameters={"start": "uniform(1, 2)", "rate": "uniform(0, 1)"},
        sampler=_FromPriors(),
        measures=_Flat(),
        learners={"use": "sklearn.linear_model:LinearRegression", "target": "y"},
    )
    return study.run(workers=1, progress=False), {"t": times}
