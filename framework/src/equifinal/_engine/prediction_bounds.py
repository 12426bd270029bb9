"""Computing prediction bounds, window by window, on all cores."""

from collections.abc import Sequence
from typing import cast

import attrs
import numpy as np

from .._contracts.arrays import Floats, Ints
from .._contracts.measure import FormalMeasure, Observations
from .._errors import blamed, located
from .._results.bounds import Bounds
from .._results.quantiles import weighted_quantiles
from .._returned import checked_array
from .._study.scores import Score
from .member_series import member_windows
from .progress import Progress
from .runner import Arguments, Runner
from .series_store import SeriesStore
from .workers import Workers

_CHUNK_CELLS = 2**16
# Noise is drawn about this many times in all, within these limits for one row.
_NOISE_DRAWS = 4_000_000
_NOISE_DRAWS_A_ROW = (4_000, 100_000)


@attrs.frozen(eq=False)
class Members:
    """The distinct runs that carry weight, in the order of their ids."""

    ids: Ints
    values: Floats
    weights: Floats


def prediction_bounds(
    workers: Workers,
    store: SeriesStore,
    members: Members,
    probabilities: Sequence[float],
    progress: Progress,
) -> Bounds:
    runner, shares = workers.runner, np.array(probabilities)
    outputs, judge = list(runner.model.outputs), runner.problem.judge
    rows = len(runner.problem.dataset) - runner.problem.dataset.warmup
    formal = [score for c in judge.likelihood if (score := judge.scores[c]).measure.formal]
    plain = np.full((rows, len(outputs), len(shares)), np.nan)
    noisy = plain.copy()
    progress.stage("Bounds", rows)
    if len(members.ids):
        noises = [_Noise(score, runner, members) for score in formal]
        widest = max([len(members.ids), *(len(noise.picks) for noise in noises)])
        height = max(_CHUNK_CELLS // (widest * len(outputs)), 1)

        def summarise(chunk: tuple[int, Floats]) -> None:
            first, series = chunk
            here = slice(first, first + len(series))
            plain[here] = _quantiles(series, members.weights, shares)
            for noise in noises:
                drawn = noise.draw(first, series)
                noisy[here, noise.outputs] = _quantiles(drawn, np.ones(drawn.shape[2]), shares)

        for first, window in member_windows(workers, store, members.ids, members.values):
            starts = range(0, len(window), height)
            workers.on_threads(summarise, [(first + s, window[s : s + height]) for s in starts])
            progress.advance(len(window))
    with_noise = {output for score in formal for output in score.outputs}
    return Bounds(
        shares,
        {x: (noisy if x in with_noise else plain)[:, i] for i, x in enumerate(outputs)},
        {x: plain[:, i] for i, x in enumerate(outputs) if x in with_noise},
    )


def _quantiles(series: Floats, weights: Floats, probabilities: Floats) -> Floats:
    cells = np.ascontiguousarray(series).reshape(-1, series.shape[2])
    return weighted_quantiles(cells, weights, probabilities).reshape(*series.shape[:2], -1)


class _Noise:
    """A formal measure's noise, added to members that are picked in proportion to their weight."""

    def __init__(self, score: Score, runner: Runner, members: Members) -> None:
        self._score, self._seed = score, runner.problem.seed
        self._cells = runner.problem.dataset.observations(score.outputs, gaps=True)
        self._rows = len(self._cells.rows) // len(score.outputs)
        self.outputs = [runner.model.outputs.index(output) for output in score.outputs]
        draws = int(np.clip(_NOISE_DRAWS // self._rows, *_NOISE_DRAWS_A_ROW))
        reached = np.cumsum(members.weights)
        self.picks = np.searchsorted(reached, (np.arange(draws) + 0.5) / draws * reached[-1])
        self._own = Arguments(score.measure.parameters, runner.problem)(
            members.values[self.picks]
        ).T

    def draw(self, first: int, series: Floats) -> Floats:
        """`(rows, its outputs, picks)` for the rows that start at `first`."""
        used, shape = self._score.used, (len(self.outputs), len(series), len(self.picks))
        cells = np.add.outer(np.arange(shape[0]) * self._rows, first + np.arange(shape[1])).ravel()
        simulated = series[:, self.outputs].swapaxes(0, 1).take(self.picks, axis=2)
        simulated = simulated.reshape(len(cells), -1).T
        rng = np.random.default_rng([self._seed, self.outputs[0], first])
        with located(self._score.place), blamed(used), np.errstate(all="ignore"):
            noise = cast(FormalMeasure, used.component).noise(_some(self._cells, cells))
            drawn = noise(simulated, rng, *self._own)
        drawn = checked_array(drawn, simulated.shape, used, "noise of (runs, cells)")
        return drawn.T.reshape(shape).swapaxes(0, 1)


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
