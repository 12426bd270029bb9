"""Adding a formal measure's noise to an ensemble's series."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from .._arrays import Floats, Ints
from .._contracts.measure import FormalMeasure, Observations
from .._errors import blamed, located
from .._results.ensemble import resampled
from .._returned import checked_array
from .._study.dataset import Dataset
from .._study.scores import Score
from .._study.structures import Problem
from .arguments import Arguments
from .tasks import Runs

# Noise is drawn about this many times in all, within these limits for one row.
_DRAWS = 4_000_000
LEAST_A_ROW, _MOST_A_ROW = 4_000, 50_000


class Noise:
    """Members are picked in proportion to their weight, so that the draws weigh the same."""

    def __init__(
        self,
        score: Score,
        problems: Sequence[Problem],
        members: Sequence[Runs],
        weights: Floats,
        least: int,
    ) -> None:
        dataset = problems[0].dataset
        self._score, self._seed = score, problems[0].seed[0]
        self._cells = dataset.observations(score.outputs, np.ones(len(dataset), bool), gaps=True)
        self._rows = len(dataset) - dataset.warmup
        self.outputs = [list(dataset.cells).index(output) for output in score.outputs]
        self.draws = int(np.clip(_DRAWS // self._rows, least, _MOST_A_ROW))
        self._picks = resampled(weights, self.draws)
        own = [own_parameters(score, problems, runs) for runs in members]
        self._own = np.concatenate(own)[self._picks].T

    def add(self, first: int, series: Floats) -> Floats:
        """`(rows, outputs, members)` from the row `first` on gives `(rows, its outputs, draws)`."""
        used, shape = self._score.used, (len(self.outputs), len(series), self.draws)
        cells = np.add.outer(np.arange(shape[0]) * self._rows, first + np.arange(shape[1])).ravel()
        simulated = series[:, self.outputs].swapaxes(0, 1).take(self._picks, axis=2)
        simulated = simulated.reshape(len(cells), -1).T
        rng = np.random.default_rng([self._seed, 1 << 20, self.outputs[0], first])
        with located(self._score.place), blamed(used), np.errstate(all="ignore"):
            noise = cast(FormalMeasure, used.component).noise(_some(self._cells, cells))
            drawn = noise(simulated, rng, *self._own)
        drawn = checked_array(drawn, simulated.shape, used, "noise of (runs, cells)")
        return drawn.T.reshape(shape).swapaxes(0, 1)


def recordable(score: Score, dataset: Dataset, output: str) -> Floats:
    """A formal measure's limits for every cell of an output, as `(2, cells)`."""
    its = dataset.cells[output]
    times, first = dataset.elapsed[its.rows], np.zeros_like(its.rows)
    cells = Observations(its.values, its.rows, times, first, (output,), its.columns, its.place)
    with located(score.place), blamed(score.used):
        limits = np.array(cast(FormalMeasure, score.measure).recordable(cells))
    return checked_array(limits, (2, len(its.rows)), score.used, "two limits a cell")


def own_parameters(score: Score, problems: Sequence[Problem], runs: Runs) -> Floats:
    return Arguments(score.measure.parameters, problems[runs.structure].space)(runs.values)


def _some(cells: Observations, which: Ints) -> Observations:
    return Observations(
        cells.values[which],
        cells.rows[which],
        cells.times[which],
        cells.outputs[which],
        cells.output_names,
        {name: values[which] for name, values in cells.columns.items()},
        lambda cell: cells.place(int(which[cell])),
    )
