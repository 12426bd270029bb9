"""Computing prediction bounds, window by window, on all cores.

A point is one output in one row after the warm-up. Points are numbered row by row.
"""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from .._arrays import Bools, Floats, Ints, checked_array
from .._contracts.measure import FormalMeasure
from .._errors import blamed, located
from .._results.contents import STANDARD_PROBABILITIES, Bounds
from .._results.ensemble import Ensemble, resampled
from .._results.quantiles import Distributions
from .._study.dataset import Dataset, some_of, whole_output
from .._study.scores import Score
from .engine import Engine
from .run_series import measure_parameters, point_windows, runs_of
from .runner import Runs, positions

# Smaller chunks would suit the cache, but threads then queue for the GIL between NumPy's calls.
_CHUNK_VALUES = 3 * 2**17
# Noise is drawn about this many times in all, within these limits for one point.
_NOISE_DRAWS, _LEAST_NOISE, _MOST_NOISE = 4_000_000, 4_000, 50_000
_ROUNDING = 1e-9
_TAIL = STANDARD_PROBABILITIES[0]


def prediction_bounds(
    engine: Engine, ensemble: Ensemble, size: float, quantiles: Sequence[float]
) -> tuple[Bounds, list[str]]:
    """A result's, with notes on them. Optima and designs have only a median: their best run."""
    (draws, weights), judge = ensemble.weighted_runs, engine.problems[0].judge
    probabilities = np.array(sorted({*STANDARD_PROBABILITIES, *quantiles}))
    if ensemble.shows_uncertainty or not len(draws):
        job = BoundsJob(engine, runs_of(ensemble, draws, engine), weights, size, probabilities)
        return job.run(), list(job.notes())
    if ensemble.kind == "design" and not judge.compares:
        return BoundsJob(engine, [], weights[:0], size, probabilities).run(), []
    score = judge.scores[judge.likelihood[0] if judge.likelihood else 0]
    best = runs_of(ensemble, np.array([ensemble.best(score.name, score.measure.direction)]), engine)
    bounds = BoundsJob(engine, best, np.ones(1), 1, probabilities, least_noise=0).run()
    for output, table in bounds.quantiles.items():
        table[:, probabilities != 0.5] = bounds.errors[output][:] = np.nan
        bounds.crps[output][:] = bounds.pit[output][:] = np.nan
    return bounds, []


class BoundsJob:
    """The bounds of `runs`, whose `weights` are worth `size` independent draws.

    A formal measure's noise is drawn at least `least_noise` times for each point, or with 0 never.
    The bounds allow for any value that a run lacks, unless they are only those `of_survivors`.
    """

    def __init__(
        self,
        engine: Engine,
        runs: Sequence[Runs],
        weights: Floats,
        size: float,
        probabilities: Floats,
        least_noise: int = _LEAST_NOISE,
        of_survivors: bool = False,
    ) -> None:
        self._engine, self._runs, self._weights = engine, runs, weights
        self._probabilities, self._of_survivors = probabilities, of_survivors
        data, judge = engine.problems[0].dataset, engine.problems[0].judge
        self._outputs, self._rows = list(data.cells), len(data) - data.warmup
        likelihood = [judge.scores[column] for column in judge.likelihood]
        formal = [score for score in likelihood if score.measure.formal] if least_noise else []
        # Of several for one output, each on its own period, the last speaks for the future.
        self._formal = {output: score for score in formal for output in score.outputs}
        used = {score.name for score in self._formal.values()} if len(weights) else set()
        self._noises = [
            _Noise(x, engine, runs, weights, least_noise) for x in formal if x.name in used
        ]
        self._recordable = {
            output: limits
            for score in formal
            for output, limits in _recordable(score, data)
            if self._formal[output] is score
        }
        self._axes = engine.problems[0].model.component.axes
        self._is_noisy = np.array([output in self._formal for output in self._outputs])
        # A quantile's standard error is half the distance between those one error of p away.
        error = np.sqrt(probabilities * (1 - probabilities) / max(size, 1))
        self._shifts = np.outer([0, -1, 1], error)
        self._lost = np.zeros(self._rows * len(self._outputs))
        self._plain = np.full((len(self._lost), self._shifts.size), np.nan)
        self._noisy = np.full((len(self._lost), len(probabilities)), np.nan)
        self._skill = _Skill(data, self._recordable, engine.problems[0].seed[0])
        self._thread = threading.local()

    def run(self) -> Bounds:
        engine, outputs = self._engine, self._outputs
        engine.progress.stage("Bounds", len(self._lost))
        widest = max([1, len(self._weights), *(len(noise.picks) for noise in self._noises)])
        most = min(max(_CHUNK_VALUES // widest, 1), len(self._lost))
        self._work_size = Distributions.WORK * most * widest
        long = any(len(noise.picks) * noise.points > _NOISE_DRAWS for noise in self._noises)
        rng = np.random.default_rng([engine.problems[0].seed[0], 1 << 19])
        self._normals = rng.standard_normal(_NOISE_DRAWS if long else 0)
        if len(self._weights):
            whole_rows = any(score.measure.further_outputs for score in self._formal.values())
            for start, table in point_windows(engine, self._runs, whole_rows):
                engine.on_threads(partial(self._summarise, start, table), _chunks(len(table), most))
                engine.progress.advance(len(table))
        middle, low, high = np.split(self._plain, 3, axis=1)
        with np.errstate(all="ignore"):
            plain, errors = self._by_output(middle), self._by_output((high - low) / 2)
        noisy = self._by_output(self._noisy)
        return Bounds(
            self._probabilities,
            quantiles={x: noisy[x] if x in self._formal else plain[x] for x in outputs},
            noise_free={x: plain[x] for x in outputs if x in self._formal},
            errors=errors,
            crps=self._skill.crps,
            pit=self._skill.pit,
            recordable=self._recordable,
        )

    def notes(self) -> Iterator[str]:
        """On the rows in which some runs had a value, and others none; or no run had noise."""
        noiseless = (self._lost == 1) & ~np.isnan(self._plain).all(axis=1)
        for output, unit, rows in self._lost_at(noiseless):
            yield (
                f"On {len(rows):,} of the {unit}, {output} has only noise-free bounds: a "
                "setting of its likelihood is missing or invalid there."
            )
        for output, unit, partly in self._lost_at((self._lost > 0) & (self._lost < 1)):
            widened, empty = partly[partly < _TAIL], partly[partly >= _TAIL]
            if len(widened):
                yield (
                    f"On {len(widened):,} of the {unit}, runs with up to "
                    f"{100 * widened.max():.2g}% of the weight had no value of {output}. The "
                    "bounds there are widened, so that they hold whatever those values would be."
                )
            if len(empty):
                yield (
                    f"On {len(empty):,} of the {unit}, {output} has no bounds: runs with up to "
                    f"{empty.max():.0%} of the weight had no value, so the 5% and 95% quantiles "
                    "could lie anywhere. Mend the model, or rule those runs out by a constraint."
                )

    def _lost_at(self, marked: Bools) -> Iterator[tuple[str, str, Floats]]:
        """Each whole output with marked points, what those are called, and their lost weight."""
        if marked.any():
            wholes = np.array([whole_output(name, self._axes) for name in self._outputs])
            owners = wholes[np.flatnonzero(marked) % len(wholes)]
            for output in dict.fromkeys(owners.tolist()):
                unit = "rows" if output in self._outputs else "cells"
                yield output, unit, self._lost[marked][owners == output]

    def _by_output(self, table: Floats) -> dict[str, Floats]:
        step = len(self._outputs)
        return {output: table[place::step] for place, output in enumerate(self._outputs)}

    def _summarise(self, start: int, window: Floats, chunk: slice) -> None:
        """A part of the `window`: `(points, runs)`, from the point `start` on."""
        first, values = start + chunk.start, window[chunk]
        if not hasattr(self._thread, "work"):
            self._thread.work = np.empty(self._work_size)
        points = np.arange(first, first + len(values))
        spread = Distributions(values, self._weights, self._thread.work)
        self._plain[points] = self._quantiles(points, spread, self._shifts)
        self._skill.score(spread, points, ~self._is_noisy[points % len(self._outputs)])
        for noise in self._noises:
            points, noisy = noise.add(first, len(values), start, window, self._normals)
            if len(points):
                spread = Distributions(noisy, np.ones(noisy.shape[1]), self._thread.work)
                self._noisy[points] = self._quantiles(points, spread, self._shifts[:1])
                self._skill.score(spread, points, np.ones(len(points), bool))

    def _quantiles(self, points: Ints, spread: Distributions, shifts: Floats) -> Floats:
        """At the probabilities plus each row of `shifts`. A missing value counts as the lowest for
        a lower bound, and as the highest for an upper one (Manski's worst-case bounds)."""
        shares, lost = self._probabilities, 1 - spread.present[:, None, None]
        if self._of_survivors or (lost < _ROUNDING).all():
            return spread.quantiles((shares + shifts).clip(0, 1).ravel())
        # Rounding must not decide whether five weights of 0.01 reach the tail.
        lost = lost.round(9)
        self._lost[points] = np.maximum(self._lost[points], lost.ravel())
        lost_below = lost * (1 - np.sign(shares - 0.5)) / 2
        levels = (shares - lost_below) / np.maximum(1 - lost, _ROUNDING) + shifts
        found = spread.quantiles(levels.clip(0, 1).reshape(len(lost), -1)).reshape(levels.shape)
        tails = np.minimum(shares, 1 - shares).clip(_ROUNDING, _TAIL)
        return np.where(lost < tails, found, np.nan).reshape(len(lost), -1)


def _chunks(points: int, most: int) -> list[slice]:
    """Equal parts: an even number, so that two cores finish together."""
    size = math.ceil(points / (2 * math.ceil(points / (2 * most))))
    return [slice(start, start + size) for start in range(0, points, size)]


class _CellsByPoint:
    """An index of the cells that lie at `points`, so that a chunk need not look through all."""

    def __init__(self, points: Ints) -> None:
        self.points, self._order = points, points.argsort(kind="stable")

    def between(self, first: int, stop: int) -> Ints:
        low, high = self.points.searchsorted([first, stop], sorter=self._order)
        return np.sort(self._order[low:high])


class _Skill:
    """Each cell's continuous ranked probability score, and its probability integral transform."""

    def __init__(self, data: Dataset, limits: Mapping[str, Floats], seed: int) -> None:
        every = data.all_cells
        # An observed output's gaps are scored too, which is quicker than picking them out.
        rows, counts = every.rows - data.warmup, np.bincount(every.outputs, ~np.isnan(every.values))
        wanted = (rows >= 0) & (counts > 0)[every.outputs]
        self._cells = _CellsByPoint(np.where(wanted, rows * len(data.cells) + every.outputs, -1))
        self._observed, limited = every.values.copy(), every.of(limits)
        if limits:
            self._observed[limited] = every.values[limited].clip(*np.hstack([*limits.values()]))
        self._uniform = np.random.default_rng([seed, 1 << 23]).random(len(self._observed))
        self._scores = np.full((2, len(self._observed)), np.nan)
        parts = list(map(slice, every.starts[:-1].tolist(), every.starts[1:].tolist()))
        self.crps, self.pit = (
            dict(zip(data.cells, map(x.__getitem__, parts), strict=True)) for x in self._scores
        )

    def score(self, spread: Distributions, points: Ints, wanted: Bools) -> None:
        """The cells at the `wanted` ones of these points, which are the rows of `spread`."""
        first, stop = points.min(), points.max() + 1
        row_of_point = np.full(stop - first, -1)
        row_of_point[points[wanted] - first] = np.flatnonzero(wanted)
        cells = self._cells.between(first, stop)
        rows = row_of_point[self._cells.points[cells] - first]
        order = rows.argsort()  # All the rows, in their order, need no copy.
        order = order[rows[order] >= 0]
        cells, rows = cells[order], rows[order]
        if not np.isnan(observed := self._observed[cells]).all():
            self._scores[0, cells] = spread.crps(rows, observed)
            self._scores[1, cells] = spread.pit(rows, observed, self._uniform[cells])


class _Recycling(np.random.Generator):
    """Its tables of normal deviates are random stretches of those given, if there are enough.

    Each point's are still independent, and fresh ones would be half of a long record's time.
    """

    def __init__(self, seed: Sequence[int], normals: Floats) -> None:
        super().__init__(np.random.PCG64(seed))
        self._normals = normals

    def standard_normal(self, size: Any = None, *how: Any, **named: Any) -> Any:
        if how or named or np.size(size) != 2 or 2 * math.prod(size) >= len(self._normals):
            return super().standard_normal(size, *how, **named)
        first = self.integers(len(self._normals) - math.prod(size))
        stretch = self._normals[first : first + math.prod(size)].copy()
        return stretch.reshape(size, order="F" if size[0] > size[1] else "C")  # Runs are adjacent.


class _Noise:
    """A formal measure's. Runs are picked by their weight, so that the draws weigh the same."""

    def __init__(
        self, score: Score, engine: Engine, runs: Sequence[Runs], weights: Floats, least: int
    ) -> None:
        data, self._score, self._seed = engine.problems[0].dataset, score, engine.problems[0].seed
        cells = data.observations(score.outputs, np.ones(len(data), bool), gaps=True)
        self._observed, self._outputs = cells, positions(score.outputs, data.cells)
        row_starts = (cells.rows - data.warmup) * len(data.cells)
        self._cells = _CellsByPoint(points := row_starts + self._outputs[cells.outputs])
        further = positions(score.measure.further_outputs, data.cells)
        self._read = np.array([points, *(row_starts + output for output in further)])
        measures = len(engine.problems[0].judge.likelihood)
        draws = min(max(_NOISE_DRAWS // (measures * len(points)), least), _MOST_NOISE)
        self.points, self.picks = len(points), resampled(weights, draws)
        self._own = measure_parameters(score, engine, runs, self.picks)

    def add(
        self, first: int, count: int, start: int, window: Floats, normals: Floats
    ) -> tuple[Ints, Floats]:
        """Its points among `count` from the `first`, and their `(points, draws)` with noise."""
        which = self._cells.between(first, first + count)
        points, used = self._cells.points[which], self._score.used
        simulated, *further = window[self._read[:, which] - start].take(self.picks, axis=2).mT
        if not len(which):
            return points, simulated.T
        rng = _Recycling([self._seed[0], 1 << 20, self._outputs[0], first], normals)
        with located(self._score.place), blamed(used), np.errstate(all="ignore"):
            noise = cast(FormalMeasure, used.component).noise(some_of(self._observed, which))
            noisy = noise(simulated, rng, *self._own, *further)
        noisy = checked_array(noisy, simulated.shape, used, "noise of (runs, cells)")
        return points, np.ascontiguousarray(noisy.T)


def _recordable(score: Score, data: Dataset) -> Iterator[tuple[str, Floats]]:
    """A formal measure's limits for every cell, as `(2, cells)`, of each output that has any."""
    cells = data.cells_as_observations(score.outputs)
    with located(score.place), blamed(score.used):
        limits = np.array(cast(FormalMeasure, score.measure).recordable(cells))
    limits = checked_array(limits, (2, len(cells.rows)), score.used, "two limits a cell")
    starts = cells.outputs.searchsorted(np.arange(len(score.outputs) + 1))
    for place in np.unique(cells.outputs[np.isfinite(limits).any(axis=0)]).tolist():
        yield score.outputs[place], limits[:, starts[place] : starts[place + 1]]
