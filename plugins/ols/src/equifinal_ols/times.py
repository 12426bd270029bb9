"""When the rows of a time series were observed, counted in steps."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from equifinal import Floats, InputError, Ints

# Months are 28 to 31 days long, and each is one step.
NEARLY_WHOLE = 0.12
# Uneven steps keep this many bits, so that a long series has few distinct ones.
STEP_BITS = 12


def as_days(dates: Any) -> Floats | None:
    """Dates as days since 1970, and durations as days. None for anything else."""
    if isinstance(dates.dtype, pd.PeriodDtype):
        dates = pd.PeriodIndex(dates).to_timestamp()
    if dates.dtype.kind == "M":
        dates = pd.to_datetime(pd.Index(dates), utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if dates.dtype.kind != "m":
        return None
    return np.asarray(dates / pd.Timedelta(days=1), dtype=float)


def times_of(table: Any) -> Floats | None:
    """A DataFrame's index, if that holds dates, or numbers and has a name."""
    if not isinstance(table, pd.DataFrame | pd.Series):
        return None
    if table.index.dtype.kind in "iuf" and table.index.name is not None:
        return table.index.to_numpy(dtype=float, na_value=np.nan)
    return as_days(table.index)


def is_dated(table: Any) -> bool:
    """Whether the index gives each row a date of its own."""
    index = getattr(table, "index", None)
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        return False
    return index.is_unique and not index.hasnans


def in_steps(durations: Floats, step: float) -> Floats:
    steps = durations / step
    whole = np.rint(steps)
    return np.where((whole > 0) & (np.abs(steps - whole) <= NEARLY_WHOLE), whole, steps)


def decayed(rho: Floats | float, steps: Floats) -> Floats:
    """`rho**steps`, where a negative one changes sign at each whole step."""
    return np.abs(rho) ** steps * np.copysign(1, rho) ** np.rint(steps)


@attrs.frozen
class TimeSteps:
    """The steps between successive rows. A step is the median time between them."""

    step: float
    distinct: Floats
    which: Ints
    """Each row's place in `distinct`. The first row has no gap, and stands past its end."""

    @classmethod
    def between(cls, times: Floats) -> Self:
        durations = np.diff(times)
        if np.isnan(durations).any():
            raise InputError("a row of the time series has no time. Give it one, or remove it.")
        if not durations.all():
            raise InputError(
                f"in order of time, usable rows {durations.argmin() + 1:,} and "
                f"{durations.argmin() + 2:,} of the series have the same time. "
                "Average repeated observations, and weigh them by their number."
            )
        step = float(np.quantile(durations, 0.5, method="lower"))
        fractions, exponents = np.frexp(in_steps(durations, step))
        steps = np.ldexp(np.rint(np.ldexp(fractions, STEP_BITS)), exponents - STEP_BITS)
        which, distinct = pd.factorize(steps)
        return cls(step, np.asarray(distinct), np.append(len(distinct), which))

    def steps(self) -> Floats:
        """Each row's steps since the first."""
        return np.concatenate(([0.0], self.distinct[self.which[1:]].cumsum()))

    def decays(self, rhos: Floats) -> Floats:
        """The share of the previous row's error that reaches a row: `(which, rhos)`."""
        return np.vstack([decayed(rhos, self.distinct[:, None]), np.zeros(len(rhos))])

    def decay(self, rho: float) -> Floats:
        """The same for one rho, row by row."""
        return self.decays(np.array([rho]))[self.which, 0]
