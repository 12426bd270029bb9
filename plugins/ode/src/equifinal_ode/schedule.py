"""One experiment as the tables that the solver reads."""

import math
from collections.abc import Sequence

import numpy as np

from .changes import Change
from .definition import Knots
from .experiments import Experiment
from .forcing import read_at
from .steady_state import RUN_INS, compared_troughs
from .system import Schedule

_STEPS_FOR_EACH_STOP = 100
"""What the budget grows by with each knot, so that a long record never exhausts it."""
_LAST_KNOT = np.array([[math.inf, 0, 0]])


def plan(
    experiment: Experiment,
    tables: Sequence[Knots],
    inputs: int,
    changes: Sequence[Change],
    max_steps: int,
) -> Schedule:
    """The first so many `tables` are those of the `inputs`."""
    since = {change.name: change.since(experiment) for change in changes}
    troughs = compared_troughs(experiment)
    times = np.unique(np.concatenate([experiment.times, troughs, *since.values()]))
    signals = [table(experiment) for table in tables]
    forcing = [read_at(knots, np.r_[experiment.origin, times]) for knots in signals[:inputs]]
    sizes = np.array([len(knots) + 1 for knots in signals], dtype=int)
    budget = max_steps + _STEPS_FOR_EACH_STOP * sizes.sum() + len(times)
    budget += max_steps * (experiment.run_in // RUN_INS[0])
    at_start = [values[0] for values in forcing]
    return Schedule(
        settings=np.r_[experiment.origin, times[-1], budget, at_start, np.cumsum(sizes) - sizes],
        rows=np.column_stack([times, *(values[1:] for values in forcing)]),
        knots=np.concatenate([_LAST_KNOT[:0], *(np.r_[knots, _LAST_KNOT] for knots in signals)]),
        table_rows=experiment.rows,
        positions=np.searchsorted(times, experiment.times),
        earlier={name: np.searchsorted(times, beginnings) for name, beginnings in since.items()},
    )
