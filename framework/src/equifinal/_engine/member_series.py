"""The series of an ensemble's members, a window of rows at a time, in bounded memory."""

from collections.abc import Callable, Iterator

import numpy as np

from .._contracts.arrays import Floats, Ints
from .._contracts.model import SteppingSimulator
from .._errors import PluginError, blamed
from .runner import LANES
from .series_store import SeriesStore
from .workers import Workers

_WINDOW_CELLS = 2**21
_LEAST_WINDOW_ROWS = 8
_LARGEST_TEAM = 16 * LANES

_Fill = Callable[[int, Floats], None]


def member_windows(
    workers: Workers, store: SeriesStore, ids: Ints, values: Floats
) -> Iterator[tuple[int, Floats]]:
    """Each window's first row after the warm-up, and its `(rows, outputs, members)`.

    `ids` are sorted. A window is overwritten by the next.
    """
    runner = workers.runner
    rows, outputs = (
        len(runner.problem.dataset) - runner.problem.dataset.warmup,
        len(runner.model.outputs),
    )
    height = min(rows, max(_WINDOW_CELLS // (outputs * len(ids)), _LEAST_WINDOW_ROWS))
    pausable = isinstance(runner.simulator, SteppingSimulator) and not runner.model.stochastic
    if runner.model.compiled and pausable:
        fill = _stepped(workers, values, height)
    else:
        fill = _stored(workers, store, ids, values)
    buffer = np.empty((height, outputs, len(ids)))
    for first in range(0, rows, height):
        window = buffer[: rows - first]
        fill(first, window)
        yield first, window


def _stepped(workers: Workers, values: Floats, height: int) -> _Fill:
    """Run all members again side by side, pausing after each window."""
    runner = workers.runner
    simulator = runner.simulator
    assert isinstance(simulator, SteppingSimulator)
    size = min(-(-len(values) // (4 * workers.count * LANES)) * LANES, _LARGEST_TEAM)
    teams = [slice(first, first + size) for first in range(0, len(values), size)]
    warmup = runner.problem.dataset.warmup

    def start(team: slice) -> Callable[[int], Floats]:
        advance = simulator.start(runner.arguments(values[team]))
        for first in range(0, warmup, stride := max(height, LANES)):
            advance(min(stride, warmup - first))
        return advance

    with blamed(runner.problem.model):
        advances = workers.on_threads(start, teams)

    def fill(first: int, window: Floats) -> None:
        def step(team: int) -> None:
            window[..., teams[team]] = advances[team](len(window)).transpose(1, 2, 0)

        with blamed(runner.problem.model):
            workers.on_threads(step, range(len(teams)))

    return fill


def _stored(workers: Workers, store: SeriesStore, ids: Ints, values: Floats) -> _Fill:
    """Read the series that were kept, after running again whichever were not."""
    missing = ~np.isin(ids, store.ids())
    for outcome in workers.run(ids[missing], values[missing], keep=lambda: True):
        for kept, series in outcome.series:
            store.add(kept, series)
    if not np.isin(ids, store.ids()).all():
        raise PluginError(
            f"{workers.runner.problem.model} gave another answer when a run was repeated. "
            "A model that draws random numbers must declare `stochastic`, and use its seeds."
        )
    return lambda first, window: store.read(ids, first, window)
