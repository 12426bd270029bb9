"""Computing prediction bounds, window by window, on all cores."""

import queue
from collections.abc import Iterator, Sequence

import numpy as np

from .._arrays import Floats
from .._results.contents import STANDARD_PROBABILITIES, Bounds
from .._results.quantiles import Distributions
from .engine import Engine
from .member_series import windows
from .noise import LEAST_A_ROW, Noise, recordable
from .tasks import Runs

# Smaller chunks would suit the cache, but threads then queue for the GIL between NumPy's calls.
_CHUNK_CELLS = 3 * 2**17
_ROUNDING = 1e-9
_TAIL = STANDARD_PROBABILITIES[0]


class BoundsJob:
    """The bounds of `members`, whose `weights` are worth `effective_size` independent draws.

    A formal measure's noise is drawn at least `least_noise` times for each row. The bounds
    allow for any value that a member lacks, unless they are only those `of_survivors`.
    """

    def __init__(
        self,
        engine: Engine,
        members: Sequence[Runs],
        weights: Floats,
        effective_size: float,
        probabilities: Sequence[float],
        least_noise: int = LEAST_A_ROW,
        of_survivors: bool = False,
    ) -> None:
        self._least_noise, self._of_survivors = least_noise, of_survivors
        self._engine, self._members, self._weights = engine, members, weights
        self._dataset, judge = engine.problems[0].dataset, engine.problems[0].judge
        self._outputs = list(self._dataset.cells)
        self._probabilities = shares = np.array(probabilities, dtype=float)
        # A quantile's standard error is half the distance between those one error of p away.
        error = np.sqrt(shares * (1 - shares) / max(effective_size, 1))
        self._shifts = np.outer([0, -1, 1], error)
        formal = [x for c in judge.likelihood if (x := judge.scores[c]).measure.formal]
        # Of several for one output, each on its own period, the last speaks for the future.
        self._formal = {output: score for score in formal for output in score.outputs}
        rows = len(self._dataset) - self._dataset.warmup
        self._plain = np.full((rows, len(self._outputs), self._shifts.size), np.nan)
        self._noisy = np.full((rows, len(self._outputs), len(shares)), np.nan)
        self._crps = {
            x: np.full(len(cells.rows), np.nan) for x, cells in self._dataset.cells.items()
        }
        limits = {x: recordable(score, self._dataset, x) for x, score in self._formal.items()}
        self._recordable = {x: each for x, each in limits.items() if np.isfinite(each).any()}
        self._idle_work: queue.LifoQueue[Floats] = queue.LifoQueue()
        self._lost = np.zeros((rows, len(self._outputs)))

    def run(self) -> Bounds:
        engine = self._engine
        engine.progress.stage("Bounds", len(self._plain))
        if len(self._weights):
            scores = {score.name: score for score in self._formal.values()}.values()
            self._noises = [
                Noise(x, engine.problems, self._members, self._weights, self._least_noise)
                for x in scores
            ]
            widest = max([len(self._weights), *(noise.draws for noise in self._noises)])
            height = min(max(_CHUNK_CELLS // widest, 1), len(self._plain))
            self._work_size = Distributions.WORK * height * widest
            for first, window in windows(engine, self._members):
                chunks = _chunks(first, window, height)
                engine.workers.on_threads(lambda chunk: self._summarise(*chunk), chunks)
                engine.progress.advance(len(window))
        plain, low, high = np.split(self._plain, 3, axis=2)
        with np.errstate(all="ignore"):
            errors = (high - low) / 2
        places = {output: index for index, output in enumerate(self._outputs)}
        return Bounds(
            self._probabilities,
            {x: (self._noisy if x in self._formal else plain)[:, i] for x, i in places.items()},
            {x: plain[:, i] for x, i in places.items() if x in self._formal},
            {x: errors[:, i] for x, i in places.items()},
            self._crps,
            self._recordable,
        )

    def notes(self) -> Iterator[str]:
        """On the rows in which some members had a value, and others none."""
        for output, lost in zip(self._outputs, self._lost.T, strict=True):
            partly = lost[(lost > 0) & (lost < 1)]
            if len(widened := partly[partly < _TAIL]):
                yield (
                    f"On {len(widened):,} of the rows, runs with up to {100 * widened.max():.2g}% "
                    f"of the weight had no value of {output}. The bounds there are widened, so "
                    "that they hold whatever those values would be."
                )
            if len(empty := partly[partly >= _TAIL]):
                yield (
                    f"On {len(empty):,} of the rows, {output} has no bounds: runs with up to "
                    f"{empty.max():.0%} of the weight had no value, so the 5% and 95% quantiles "
                    "could lie anywhere. Mend the model, or rule those runs out by a constraint."
                )

    def _summarise(self, first: int, series: Floats) -> None:
        here = slice(first, first + len(series))
        try:
            work = self._idle_work.get_nowait()
        except queue.Empty:
            work = np.empty(self._work_size)
        for index, output in enumerate(self._outputs):
            rows = Distributions(np.ascontiguousarray(series[:, index]), self._weights, work)
            self._plain[here, index] = self._quantiles(here, index, rows, self._shifts)
            if output not in self._formal:
                self._judge(output, here, rows)
        for noise in self._noises:
            for index, drawn in zip(
                noise.outputs, noise.add(first, series).swapaxes(0, 1), strict=True
            ):
                rows = Distributions(np.ascontiguousarray(drawn), np.ones(noise.draws), work)
                self._noisy[here, index] = self._quantiles(here, index, rows, self._shifts[:1])
                self._judge(self._outputs[index], here, rows)
        self._idle_work.put(work)

    def _quantiles(self, here: slice, output: int, rows: Distributions, shifts: Floats) -> Floats:
        """At the probabilities plus each row of `shifts`. A missing value counts as the lowest for
        a lower bound, and as the highest for an upper one (Manski's worst-case bounds)."""
        shares, lost = self._probabilities, 1 - rows.present[:, None, None]
        if self._of_survivors or (lost < _ROUNDING).all():
            return rows.quantiles((shares + shifts).clip(0, 1).ravel())
        # Rounding must not decide whether five weights of 0.01 reach the tail.
        lost = lost.round(9)
        self._lost[here, output] = np.maximum(self._lost[here, output], lost.ravel())
        lost_below = lost * (1 - np.sign(shares - 0.5)) / 2
        levels = (shares - lost_below) / np.maximum(1 - lost, _ROUNDING) + shifts
        found = rows.quantiles(levels.clip(0, 1).reshape(len(lost), -1)).reshape(levels.shape)
        tails = np.minimum(shares, 1 - shares).clip(_ROUNDING, _TAIL)
        return np.where(lost < tails, found, np.nan).reshape(len(lost), -1)

    def _judge(self, output: str, here: slice, rows: Distributions) -> None:
        cells, first = self._dataset.cells[output], here.start + self._dataset.warmup
        start, stop = cells.rows.searchsorted([first, here.stop + self._dataset.warmup])
        observed = cells.values[start:stop]
        if output in self._recordable:
            observed = np.clip(observed, *self._recordable[output][:, start:stop])
        if not np.isnan(observed).all():
            self._crps[output][start:stop] = rows.crps(cells.rows[start:stop] - first, observed)


def _chunks(first: int, window: Floats, most_rows: int) -> list[tuple[int, Floats]]:
    """Equal parts with their first rows: an even number, so that two cores finish together."""
    pairs = -(-len(window) // (2 * most_rows))
    height = -(-len(window) // (2 * pairs))
    return [(first + row, window[row : row + height]) for row in range(0, len(window), height)]
