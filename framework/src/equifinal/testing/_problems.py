"""Small studies for a sampler, whose answers can be had by quadrature."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from .. import Study
from .._arrays import Bools, Floats
from .._contracts.criterion import Criterion
from .._contracts.measure import Direction, Measure, Observations, Scorer
from .._contracts.model import Model, ModelData, Parameter, Simulator
from .._priors.space import ParameterSpace

_GRID = 400


@attrs.frozen(eq=False)
class Problem:
    """A log-likelihood of `(runs, parameters)`, which is NaN where a run fails."""

    name: str
    space: ParameterSpace
    log_likelihood: Callable[[Floats], Floats]
    threshold: float | None = None
    """The least log-likelihood that is accepted."""

    def study(self, sampler: Any, seed: int) -> Study:
        return Study(
            data={"file": {"y": [0.0]}},
            model=_Surface(self),
            parameters={**self.space.priors, **self.space.fixed},
            constraints=self.space.constraints,
            sampler=sampler,
            measures=_Height(),
            criteria=[] if self.threshold is None else [_AtLeast(self.threshold)],
            seed=seed,
        )

    @functools.cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        """Equally likely points of a two-parameter prior, and the likelihood of those accepted."""
        shares = (np.arange(_GRID) + 0.5) / _GRID
        points = self.space.from_unit(np.stack(np.meshgrid(shares, shares), -1).reshape(-1, 2))
        points = points[self.space.allowed(points)]
        logs = self.log_likelihood(points)
        accepted = logs >= (-np.inf if self.threshold is None else self.threshold)
        return points, np.where(accepted, np.exp(logs), 0)

    @property
    def mean_likelihood(self) -> float:
        return float(self._grid[1].mean())

    @functools.cached_property
    def probabilities(self) -> list[tuple[Floats, float]]:
        """The posterior probability below each pair of quantiles, and below each alone."""
        points, likelihood = self._grid
        shares = [0.5, 0.25, 0.75, 0.1, 0.9]
        limits = [
            [np.inf, *np.quantile(column, shares, weights=likelihood, method="inverted_cdf")]
            for column in points.T
        ]
        corners = np.stack(np.meshgrid(*limits), -1).reshape(-1, 2)[1:]
        return [(x, likelihood[below(points, x)].sum() / likelihood.sum()) for x in corners]


def below(values: Floats, corner: Floats) -> Bools:
    return (values[:, 0] <= corner[0]) & (values[:, 1] <= corner[1])


def bowl(space: ParameterSpace) -> Problem:
    """A gentle preference for the lower middle of each prior."""
    return Problem("bowl", space, lambda x: -2 * ((space.to_unit(x) - 0.4) ** 2).sum(axis=1))


_SKEWED = Problem(
    "skewed posterior",
    ParameterSpace({"a": "normal(0, 1)", "b": "halfnormal(1.25)"}),
    lambda x: -((x[:, 0] - x[:, 1] / 2 - 0.5) ** 2) + 1.5 * np.log(x[:, 1]) - x[:, 1],
)
_CUT = Problem(
    "cut by a constraint, failed runs and a threshold",
    ParameterSpace({"a": "uniform(0, 1)", "b": "uniform(0, 2)"}, constraints=["a < b"]),
    lambda x: np.where(x[:, 0] < 0.15, np.nan, x[:, 0] - x[:, 1]),
    threshold=-0.8,
)
KNOWN = (_SKEWED, _CUT)


@attrs.frozen
class _Surface(Model):
    problem: Problem

    @property
    def parameters(self) -> list[Parameter]:
        space = self.problem.space
        return [Parameter(name) for name in (*space.names, *space.fixed)]

    @property
    def outputs(self) -> tuple[str]:
        return ("y",)

    def bind(self, data: ModelData) -> Simulator:
        sampled = len(self.problem.space.names)
        return lambda values: self.problem.log_likelihood(values[:, :sampled])[:, None, None]


class _Height(Measure):
    @property
    def direction(self) -> Direction:
        return "higher"

    def bind(self, observed: Observations) -> Scorer:
        return lambda simulated: simulated[:, 0]

    def log_likelihood(self, scores: Floats) -> Floats:
        return scores


@attrs.frozen
class _AtLeast(Criterion):
    least: float

    def margin(self, scores: Floats, directions: Any) -> Floats:
        return scores[:, 0] - self.least


def space_of(parameters: Mapping[str, str | float]) -> ParameterSpace:
    priors = {name: each for name, each in parameters.items() if isinstance(each, str)}
    fixed = {name: each for name, each in parameters.items() if not isinstance(each, str)}
    return ParameterSpace(priors, fixed)
