"""Scoring a block of simulations with a study's measures."""

from typing import Any

import numpy as np

from .._arrays import Bools, Floats
from .._errors import Gathering, blamed, located, quoted
from .._returned import checked_array
from .._study.scores import Score
from .._study.structures import Problem
from .arguments import Arguments

LANES = 64
"""Measures see runs in multiples of this, because NumPy's sums round differently for other
shapes, and a run's score must not depend on how many others there are."""


class _BoundScore:
    def __init__(self, score: Score, problem: Problem) -> None:
        self.score = score
        self.own = Arguments(score.measure.parameters, problem.space)
        cells, self.transform = score.cells(problem.dataset)
        with located(score.place), blamed(score.used):
            self.scorer = score.measure.bind(cells)
        scope = score.scope
        self.key = (scope.output, scope.transform, scope.period, score.measure.needs_observations)
        outputs = np.array([problem.outputs.index(x) for x in score.outputs])
        self.cells: tuple[Any, Any] = outputs[cells.outputs], cells.rows
        if len(outputs) == 1 and (np.diff(cells.rows) == 1).all():  # A view costs no copy.
            self.cells = outputs[0], slice(cells.rows[0], cells.rows[-1] + 1)


class Scoring:
    def __init__(self, problem: Problem) -> None:
        errors, self._scores = Gathering(), []
        for score in problem.judge.scores:
            with errors.check():
                self._scores.append(_BoundScore(score, problem))
        errors.settle()
        self._distinct = {bound.key: bound for bound in self._scores}

    @np.errstate(all="ignore")
    def __call__(
        self, series: Floats, values: Floats, sound: Bools, scores: Floats
    ) -> dict[int, str]:
        """Score the `sound` runs of `(outputs, rows, runs)` into `scores`; say why any fails."""
        faults: dict[int, str] = {}
        cells = {key: x.transform(series[x.cells]) for key, x in self._distinct.items()}
        for (outputs, transform, *_), simulated in cells.items():
            if not np.isfinite(np.einsum("ij->j", simulated)).all():  # One pass finds most sound.
                spoilt = np.flatnonzero(sound & ~np.isfinite(simulated).all(axis=0))
                what = f"the {transform} of " * bool(transform) + quoted(outputs)
                faults |= dict.fromkeys(
                    spoilt.tolist(), f"{what} is NaN or infinite in a scored row"
                )
                sound[spoilt] = False
        runs = np.flatnonzero(sound)
        if not len(runs):
            return faults
        if len(runs) < len(sound) or len(runs) % LANES:
            padded = np.concatenate([runs, np.full(-len(runs) % LANES, runs[0])])
            cells = {key: simulated.take(padded, axis=1) for key, simulated in cells.items()}
            values = values[padded]
        cells = {key: np.ascontiguousarray(simulated).T for key, simulated in cells.items()}
        for column, bound in enumerate(self._scores):
            simulated, used = cells[bound.key], bound.score.used
            simulated.flags.writeable = False
            with blamed(used):
                scored = bound.scorer(simulated, *bound.own(values).T)
            scores[runs, column] = checked_array(scored, (len(values),), used, "(runs,)")[
                : len(runs)
            ]
        if (unscored := np.isnan(scores)).any():
            for run in np.flatnonzero(sound & unscored.any(axis=1)).tolist():
                faults[run] = (
                    f'the score "{self._scores[unscored[run].argmax()].score.name}" is NaN'
                )
                scores[run] = np.nan
        return faults
