"""One experiment as the tables that the solver reads."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from equifinal import Floats, Ints

from .definition import Definition
from .experiments import RUN_INS, Experiment
from .forcing import read_at
from .system import Schedule

_STEPS_FOR_EACH_STOP, _STEPS_FOR_EACH_DOSE = 100, 3_000
"""What the budget grows by with each knot, so that a long record never exhausts it. After
a dose, a state may have to be followed until it underflows."""
_LAST_KNOT = np.array([[math.inf, 0, 0]])


@attrs.frozen(eq=False, kw_only=True, slots=False)
class Plan:
    """A `Schedule` before its tables of knots are joined, and the rows that it serves."""

    rows: Floats
    """Each time at which outputs are needed, in rising order, with the inputs then."""
    table_rows: Ints = attrs.field(factory=lambda: np.empty(0, np.int64))
    """Which rows of the study's table are the experiment's."""
    positions: Ints = attrs.field(factory=lambda: np.empty(0, np.int64))
    """Where each of those stands among `rows`."""
    earlier: Mapping[str, Ints] = attrs.field(factory=dict)
    """The same for the beginnings of each change's intervals."""
    origin: float
    at_start: Floats
    """The inputs at the origin."""
    signals: Sequence[Floats]
    """The knots of those that all runs share."""
    max_steps: int
    run_in: int = 0

    @functools.cached_property
    def _shared(self) -> Floats:
        return np.concatenate([_LAST_KNOT[:0], *(np.r_[x, _LAST_KNOT] for x in self.signals)])

    @functools.cached_property
    def schedule(self) -> Schedule:
        return self.joined(())[0]

    def joined(self, own: Sequence[Floats]) -> tuple[Schedule, Ints]:
        """`own` are the remaining signals, as `(runs, knots, 3)`. It also gives how far each run's
        knots stand from those of the first."""
        runs, shared = max(map(len, own), default=1), len(self._shared)
        sizes = [x.shape[-2] + 1 for x in (*self.signals, *own)]
        *firsts, size = itertools.accumulate(sizes, initial=0)
        knots = np.empty((shared + runs * (size - shared), 3))
        knots[:shared], blocks = self._shared, knots[shared:].reshape(runs, -1, 3)
        for first, table in zip(firsts[len(self.signals) :], own, strict=True):
            last = first - shared + table.shape[1]
            blocks[:, first - shared : last], blocks[:, last] = table, _LAST_KNOT
        budget = self.max_steps + _STEPS_FOR_EACH_STOP * size + len(self.rows)
        budget += _STEPS_FOR_EACH_DOSE * sum(sizes[len(self.at_start) :])
        budget += self.max_steps * (self.run_in // RUN_INS[0])
        end, lenient = self.rows[-1, 0], True
        settings = np.array([self.origin, end, budget, lenient, *self.at_start, *firsts])
        return Schedule(settings, self.rows, knots), np.arange(runs) * blocks.shape[1]


def plan(model: Definition, max_steps: int, experiment: Experiment, *until: float) -> Plan:
    """For the experiment's rows, and `until` any later time."""
    since = {change.name: change.since(experiment) for change in model.changes}
    needed = [experiment.times, experiment.troughs, *since.values(), np.array(until)]
    times = np.unique(np.concatenate(needed))
    signals = [table(experiment) for table in model.built.tables]
    forcing = [read_at(x, np.r_[experiment.origin, times]) for x in signals[: len(model.forcing)]]
    return Plan(
        origin=experiment.origin,
        at_start=np.array([values[0] for values in forcing]),
        rows=np.column_stack([times, *(values[1:] for values in forcing)]),
        signals=signals,
        max_steps=max_steps,
        run_in=experiment.run_in,
        table_rows=experiment.rows,
        positions=np.searchsorted(times, experiment.times),
        earlier={name: np.searchsorted(times, beginnings) for name, beginnings in since.items()},
    )


def steady_plan(model: Definition, max_steps: int, experiment: Experiment, rows: Ints) -> Plan:
    """For some rows that show the steady state, with no doses and the columns as at the start."""
    signals = [table(experiment)[:1] * [1, 1, 0] for table in model.built.tables]
    forcing = [table[0, 1] for table in signals[: len(model.forcing)]]
    return Plan(
        origin=experiment.origin,
        at_start=np.array(forcing),
        rows=np.array([[math.inf, *forcing]]),
        signals=signals,
        max_steps=max_steps,
        table_rows=rows,
        positions=np.zeros_like(rows),
    )
