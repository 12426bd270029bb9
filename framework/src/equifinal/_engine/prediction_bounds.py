"""Computing prediction bounds, window by window, on all cores."""

import queue
from collections.abc import Sequence

import numpy as np

from .._arrays import Floats
from .._results.bounds import Bounds
from .._statistics.quantiles import Distributions
from .engine import Engine
from .member_series import windows
from .noise import LEAST_A_ROW, Noise, recordable
from .tasks import Runs

# Smaller chunks would suit the cache, but threads then queue for the GIL between NumPy's calls.
_CHUNK_CELLS = 3 * 2**17


class BoundsJob:
    """The bounds of `members`, whose `weights` are worth `effective_size` independent draws.

    A formal measure's noise is drawn at least `least_noise` times for each row.
    """

    def __init__(
        self,
        engine: Engine,
        members: Sequence[Runs],
        weights: Floats,
        effective_size: float,
        probabilities: Sequence[float],
        least_noise: int = LEAST_A_ROW,
    ) -> None:
        self._least_noise = least_noise
        self._engine, self._members, self._weights = engine, members, weights
        self._dataset, judge = engine.problems[0].dataset, engine.problems[0].judge
        self._outputs = list(self._dataset.cells)
        self._probabilities = shares = np.array(probabilities, dtype=float)
        # A quantile's standard error is half the distance between those one error of p away.
        error = np.sqrt(shares * (1 - shares) / max(effective_size, 1))
        self._asked = np.concatenate([shares, shares - error, shares + error]).clip(0, 1)
        formal = [x for c in judge.likelihood if (x := judge.scores[c]).measure.formal]
        # Of several for one output, each on its own period, the last speaks for the future.
        self._formal = {output: score for score in formal for output in score.outputs}
        rows = len(self._dataset) - self._dataset.warmup
        self._plain = np.full((rows, len(self._outputs), len(self._asked)), np.nan)
        self._noisy = np.full((rows, len(self._outputs), len(shares)), np.nan)
        self._crps = {
            x: np.full(len(cells.rows), np.nan) for x, cells in self._dataset.cells.items()
        }
        limits = {x: recordable(score, self._dataset, x) for x, score in self._formal.items()}
        self._recordable = {x: each for x, each in limits.items() if np.isfinite(each).any()}
        self._idle_work: queue.LifoQueue[Floats] = queue.LifoQueue()
        self._present = np.ones((rows, len(self._outputs)))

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

    @property
    def lost_weight(self) -> float:
        """The largest share of the weight that had no value in a row where some runs had one."""
        return 1 - float(self._present[self._present > 0].min(initial=1))

    def _summarise(self, first: int, series: Floats) -> None:
        here = slice(first, first + len(series))
        try:
            work = self._idle_work.get_nowait()
        except queue.Empty:
            work = np.empty(self._work_size)
        for index, output in enumerate(self._outputs):
            rows = Distributions(np.ascontiguousarray(series[:, index]), self._weights, work)
            self._plain[here, index] = rows.quantiles(self._asked)
            self._present[here, index] = rows.present
            if output not in self._formal:
                self._judge(output, here, rows)
        for noise in self._noises:
            for index, drawn in zip(
                noise.outputs, noise.add(first, series).swapaxes(0, 1), strict=True
            ):
                rows = Distributions(np.ascontiguousarray(drawn), np.ones(noise.draws), work)
                self._noisy[here, index] = rows.quantiles(self._probabilities)
                self._judge(self._outputs[index], here, rows)
        self._idle_work.put(work)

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
