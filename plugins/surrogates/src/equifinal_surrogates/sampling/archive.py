"""The real runs so far, and how any simulation would fare. Points are in probit space, where
every prior is a standard normal."""

from collections.abc import Callable

import attrs
import numpy as np
from scipy.special import log_expit, ndtr

from equifinal import Bools, Evaluation, Evaluator, Floats, Ints, ParameterSpace, check_holds
from equifinal_glue import log_target
from equifinal_optimise import Coordinates, Shortfall

Emulator = Callable[[Floats], Floats]
"""From `Archive.inputs` to `Archive.series`."""

_PROBITS = -30, 8
"""Beyond these, a cumulative probability runs out of digits."""
_CELLS_AT_ONCE = 2**18


class Archive:
    def __init__(self, space: ParameterSpace, evaluate: Evaluator, budget: int) -> None:
        self.space, self.evaluate, self.left = space, evaluate, budget
        self.shortfall = Shortfall(evaluate.directions)
        self.batches, self.dimension = 0, len(space.names)
        self.depth = 10 + 2 * self.dimension
        """How far under a mode's log-density its weight reaches."""
        parents = {x for prior in space.priors.values() for x in prior.parents}
        named = [name in parents or name.partition("[")[0] in parents for name in space.names]
        self.free: Bools = ~evaluate.of_model & ~np.array(named, bool)
        """The coordinates that can change without a run, such as a noise level's."""
        self._coordinates = Coordinates(space, np.zeros(self.dimension, bool))
        self.ids: Ints = np.empty(0, np.int64)
        self.points = np.empty((0, self.dimension))
        self.inputs = np.empty((0, evaluate.of_model.sum()))
        """The model's parameters, each on a linear or a logarithmic scale about 1 wide."""
        self.series = np.empty((0, 0))
        """With a row for each run of the budget, since copying them would cost."""
        self.positive: Bools = np.empty(0, bool)
        """The columns of `series` that are above 0 in every run that has scores."""

    def values(self, points: Floats) -> Floats:
        return self.space.from_unit(ndtr(points))

    def inputs_of(self, values: Floats) -> Floats:
        return self._coordinates.points(values)[:, self.evaluate.of_model]

    @np.errstate(all="ignore")
    def log_prior(self, points: Floats, values: Floats) -> Floats:
        allowed = ((points > _PROBITS[0]) & (points < _PROBITS[1]) & np.isfinite(values)).all(
            axis=1
        )
        if self.space.constrained:
            allowed &= self.space.allowed(values)
        return np.where(allowed, -np.square(points).sum(axis=1) / 2, -np.inf)

    def run(self, points: Floats) -> tuple[Ints, Evaluation]:
        """Their rows here, and what became of them."""
        values, first = self.values(points), len(self.points)
        runs = self.evaluate(values)
        assert runs.series is not None
        if not first:
            check_holds(self.left * runs.series.shape[1], 'Lower "runs", or score fewer rows.')
            self.series = np.empty((self.left, runs.series.shape[1]))
            self.positive = np.ones(runs.series.shape[1], bool)
        self.left, self.batches = self.left - len(points), self.batches + 1
        self.points = np.concatenate([self.points, points])
        self.inputs = np.concatenate([self.inputs, self.inputs_of(values)])
        self.series[first : len(self.points)] = runs.series
        scored = np.isfinite(runs.scores).all(axis=1)
        self.positive = self.positive & (runs.series[scored] > 0).all(axis=0)
        self.ids = np.concatenate([self.ids, runs.ids])
        return np.arange(first, len(self.points)), attrs.evolve(runs, series=None)

    @np.errstate(all="ignore")
    def scored(self, points: Floats, series: Callable[[Floats, Ints], Floats]) -> "Scored":
        """`series(inputs, rows)` gives the simulations of some of the points."""
        values = self.values(points)
        log_prior = self.log_prior(points, values)
        allowed = np.flatnonzero(log_prior > -np.inf)
        inputs, size = self.inputs_of(values), max(_CELLS_AT_ONCE // self.series.shape[1], 64)
        log_likelihood = np.full(len(points), -np.inf)
        nothing = self.evaluate.score(values[:0], self.series[:0])
        scores = np.full((len(points), nothing.scores.shape[1]), np.nan)
        margins = np.full((len(points), nothing.margins.shape[1]), -np.inf)
        for first in range(0, len(allowed), size):
            rows = allowed[first : first + size]
            part = self.evaluate.score(values[rows], series(inputs[rows], rows))
            scores[rows], margins[rows] = part.scores, part.margins
            log_likelihood[rows] = part.log_likelihood
        failed = np.isnan(scores).any(axis=1)
        accepted = ~failed & (margins >= 0).all(axis=1)
        ids = np.full(len(points), -1)
        return Scored(Evaluation(ids, scores, log_likelihood, margins, failed, accepted), log_prior)


@attrs.frozen(eq=False)
class Scored:
    runs: Evaluation
    log_prior: Floats

    @property
    def heights(self) -> Floats:
        """The log of the target's density."""
        return self.log_prior + log_target(self.runs)

    @np.errstate(all="ignore")
    def softened(self, margin_errors: Floats) -> Floats:
        """The same, if each criterion's margin has a logistic error."""
        passing = log_expit(np.nan_to_num(self.runs.margins / margin_errors, nan=np.inf))
        return self.log_prior + self.runs.log_likelihood + passing.sum(axis=1)
