"""Doses at steady state, reached as a patient reaches it: by many doses beforehand.

That holds for nonlinear models, lags and overlapping infusions alike, and finds only a steady state
that is stable. Each run doubles its earlier doses until its own troughs have settled.
"""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from equifinal import Bools, Floats

from .experiments import RUN_INS, Experiment
from .schedule import Plan
from .solver.runs import Tolerance

UNSETTLED = (
    f"there is no steady state after {RUN_INS[-1]:,} doses, as when more is given than can be "
    "eliminated"
)
_TOLERANCES, _FINEST = 10, 1e-10
_SHARE_OF_PEAK, _ROUNDING = 1e-3, 1e-13
_UNEXPLAINED = 0.1


class RunIns:
    """The plans of a period that begins at steady state, with ever more doses before it."""

    def __init__(self, period: Experiment, plan: Callable[[Experiment], Plan]) -> None:
        self.period = period
        self.plan = functools.cache(lambda doses: plan(attrs.evolve(period, run_in=doses)))
        self.plan(RUN_INS[0])  # Faults in the table show at once.

    def settled(self, doses: int, settling: Floats, tolerance: Tolerance) -> Bools:
        """Which runs have, by the `System.settling` solved, as `(values, times, runs)`."""
        compared = attrs.evolve(self.period, run_in=doses).troughs
        at = np.searchsorted(self.plan(doses).rows[:, 0], compared)
        lag, (troughs, peaks) = settling[0, 0], np.split(settling[1:, at], 2)
        with np.errstate(all="ignore"):
            # A trough far below its peak may be on its way to zero, unless it is rising.
            rising = (np.diff(np.abs(troughs[:, 1:]), axis=1) > 0).all(axis=1)
            size = np.abs(troughs[:, -1]) + np.where(rising, 0, _SHARE_OF_PEAK * peaks[:, -1])
            allowed = _TOLERANCES * (max(tolerance.relative, _FINEST) * size + tolerance.absolute)
            changes = np.diff(troughs, axis=1).swapaxes(0, 1)
            first, before, lately = np.abs(changes)
            # Changes that shrink geometrically have lately^2 / (before - lately) still to go.
            converged = lately * (lately / allowed) <= before - lately
            # If they shrink ever less, a drift is coming out from behind a transient.
            excess = lately - before * (before / first)
            converged &= excess <= _UNEXPLAINED * np.minimum(lately, allowed)
            # The solver's errors are irregular. Even changes are a drift, however small they are.
            ratio = changes[2] / changes[1]
            irregular = (np.abs(changes) <= allowed).all(axis=0) & ((ratio < 0) | (ratio > 1.5))
            rounding = lately <= _ROUNDING * doses * size + tolerance.absolute
            still = rounding | converged | irregular
        return still.all(axis=0) & (lag < doses / 2 * self.period.interval)
