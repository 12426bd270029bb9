"""How a study stood after its first so many runs."""

import numpy as np

from equifinal import Floats, Ints, Result

_STEPS = 40


def steps_of(result: Result) -> Ints:
    """Rising numbers of runs, evenly spaced on a logarithmic scale, up to all of them."""
    runs = result.sampling.runs
    return np.unique(np.geomspace(max(min(10, runs // 10), 1), runs, _STEPS).round().astype(int))


def runs_made(result: Result, draws: Ints) -> Floats:
    """How many runs had been made with each of these, had the structures advanced together."""
    ensemble, count = result.ensemble, len(result.structure_names)
    last = np.array(
        [ensemble.run_ids.max(where=ensemble.structures == n, initial=0) for n in range(count)]
    )
    return (
        (ensemble.run_ids[draws] + 1)
        * result.sampling.runs
        / (last[ensemble.structures[draws]] + 1)
    )


def best_so_far(made: Floats, merits: Floats, values: Floats, steps: Ints) -> Floats:
    """At each step, the value that has the highest merit so far, or NaN if there is none yet."""
    bins, highest = steps.searchsorted(made), np.full(len(steps), -np.inf)
    np.maximum.at(highest, bins, merits)
    records = np.flatnonzero(merits == np.maximum.accumulate(highest)[bins])
    best, latest = np.full(len(steps), np.nan), np.zeros(len(steps), np.int64)
    best[bins[records]], latest[bins[records]] = values[records], bins[records]
    return best[np.maximum.accumulate(latest)]
