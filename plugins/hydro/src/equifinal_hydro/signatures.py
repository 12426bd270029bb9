"""Flow signatures: one figure of a hydrograph, judged against observations or a given range."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from equifinal import Direction, Example, Floats, InputError, Measure, Observations, Scorer, option
from equifinal_glue import finite_scorer, log_inverse_error, log_skill, run_major, run_totals

_SHORTEST_STRETCH = 10


@attrs.frozen
class _Signature(Measure):
    """The score is the signature's error in percent, positive if the run's is too low, as for bias.

    With a `range`, it falls from 1 in the middle to 0 at the ends, and is below 0 outside.
    """

    range: tuple[float, float] | None = option(
        None, "The [low, high] that it must lie in, in place of observations."
    )
    shape: float = option(
        1.0, "Exponent that sharpens the weights.", above=0, at_most=1_000_000, changes_score=False
    )

    def __attrs_post_init__(self) -> None:
        if self.range and not 0 < self.range[1] - self.range[0] < math.inf:
            raise InputError('"range" must be two finite numbers, the lower first.')

    @classmethod
    def examples(cls) -> list[Example]:
        return [Example(cls()), Example(cls(range=(0.0, 20.0)))]

    @property
    def direction(self) -> Direction:
        return "higher" if self.range else 0.0

    @property
    def needs_observations(self) -> bool:
        return self.range is None

    def criterion(self, score: str) -> dict[str, str] | None:
        return {"use": "glue/limits", "measures": score} if self.range else None

    @abstractmethod
    def signature(self, cells: Observations) -> Callable[[Floats], Floats]:
        """A function from the `(runs, cells)` of these cells to each run's signature."""

    def bind(self, observed: Observations) -> Scorer:
        if observed.logarithms:
            raise InputError("a signature of logarithms would depend on the unit of the flow.")
        signature = np.errstate(all="ignore")(self.signature(observed))
        if self.range:
            low, high = self.range

            def room(flow: Floats) -> Floats:
                values = signature(flow)
                return np.minimum(values - low, high - values) / ((high - low) / 2)

            return finite_scorer(room)
        target = float(signature(observed.values[None])[0])
        if not 0 < abs(target) < math.inf:
            raise InputError(
                f"this signature of the observations is {target:g}, so an error cannot be a share "
                'of it. Give the "range" that it must lie in.'
            )
        return finite_scorer(lambda flow: 100 * (target - signature(flow)) / abs(target))

    def log_likelihood(self, scores: Floats) -> Floats:
        return self.shape * (log_skill if self.range else log_inverse_error)(scores)


@attrs.frozen
class RunoffRatio(_Signature):
    """Total flow over total rain, on the rows that have both (Yadav, Wagener and Gupta, 2007)."""

    rain: str = option("rain", "The column or input with the rain, in the flow's units.")

    @property
    def columns(self) -> Sequence[str]:
        return (self.rain,)

    def signature(self, cells: Observations) -> Callable[[Floats], Floats]:
        known = ~np.isnan(cells.columns[self.rain])
        rain = cells.columns[self.rain][known].sum()
        if not rain > 0:
            raise InputError(f'a runoff ratio needs some "{self.rain}" on the scored rows.')
        return lambda flow: run_totals(flow if known.all() else flow[:, known]) / rain


@attrs.frozen
class BaseflowIndex(_Signature):
    """Baseflow's share of the flow, by the filter of Lyne and Hollick (Ladson et al., 2013).

    Each stretch between gaps is filtered on its own, and one of under 10 rows is left out.
    """

    alpha: float = option(0.925, "The filter's memory; the default suits days.", above=0, below=1)
    passes: int = option(3, "How often it is run; 9 suits hours.", at_least=1, at_most=99)

    def signature(self, cells: Observations) -> Callable[[Floats], Floats]:
        edges = [0, *np.flatnonzero(np.diff(cells.rows) != 1) + 1, len(cells.rows)]
        stretches = [
            x for x in map(slice, edges, edges[1:]) if x.stop - x.start >= _SHORTEST_STRETCH
        ]
        if not stretches:
            raise InputError(
                f"a baseflow index needs {_SHORTEST_STRETCH} rows in a row, each with one flow."
            )
        from .baseflow import baseflow_and_flow

        def index(flow: Floats) -> Floats:
            totals = np.zeros((2, len(flow)))
            for stretch in stretches:
                part = np.ascontiguousarray(flow.T[stretch], dtype=float).view()
                part.flags.writeable = False  # numba would compile each kind of array apart.
                totals += baseflow_and_flow(part, self.alpha, self.passes)
            return totals[0] / totals[1]

        return index


@attrs.frozen
class FlowDurationSlope(_Signature):
    """The slope of the flow-duration curve, in logarithms, between the flows that are exceeded
    33% and 66% of the time (Sawicz et al., 2011)."""

    between: tuple[float, float] = option((0.33, 0.66), "The two shares of the time.")

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not 0 < self.between[0] < self.between[1] < 1:
            raise InputError('"between" must be two rising shares, as in [0.33, 0.66].')

    def signature(self, cells: Observations) -> Callable[[Floats], Floats]:
        seldom, often = self.between
        if self.range is None and np.quantile(cells.values, 1 - often) <= 0:
            raise InputError(
                f"the flow that is exceeded {often:.0%} of the time is not above zero, and has no "
                'logarithm. Set "between" to shares of the time for which the river flows.'
            )
        places = (1 - np.array(self.between)) * (len(cells.rows) - 1)
        below, above = np.floor(places).astype(int), np.ceil(places).astype(int)

        def slope(flow: Floats) -> Floats:
            curve = run_major(flow)
            curve.sort(axis=1)
            high, low = (curve[:, below] + (places - below) * (curve[:, above] - curve[:, below])).T
            return (np.log(high) - np.log(low)) / (often - seldom)

        return slope


@attrs.frozen
class PeakFlow(_Signature):
    """The mean of the highest flows, whenever they come (Yilmaz, Gupta and Wagener, 2008)."""

    share: float = option(0.02, "The share of the rows that count as peaks.", above=0, at_most=1)

    def signature(self, cells: Observations) -> Callable[[Floats], Floats]:
        count = max(round(self.share * len(cells.rows)), 1)

        def peaks(flow: Floats) -> Floats:
            curve = run_major(flow)
            curve.partition(-count, axis=1)
            return run_totals(curve[:, -count:]) / count

        return peaks
