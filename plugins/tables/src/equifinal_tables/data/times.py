"""Making times for a table that has none, and telling which times are the same."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal import InputError, Moment, as_time, is_dated

from ..reading.dates import Times

AS_DATES = (
    'Numbers such as 2021 or 202101 need date_format = "%Y" or "%Y%m", and two columns '
    'time = ["year", "month"].'
)


def evenly_spaced(start: Moment, step: float, count: int) -> Times:
    if isinstance(start, int | float):
        return Times(start + step * np.arange(count))
    seconds = np.rint(86400 * step * np.arange(count)).astype("timedelta64[s]")
    first = as_time(start, np.empty(0, "datetime64[s]"))
    if first.dtype in ("M8[Y]", "M8[M]"):
        raise InputError(
            f"`step` counts days, so `start` must name one, as in {first.astype('M8[D]')}. Rows "
            "that are months or years need a column of times."
        )
    days = np.can_cast(first.dtype, "M8[D]") and step % 1 == 0
    return Times(first + seconds, None, "day" if days else None)


def time_keys(times: NDArray[Any]) -> list[Any]:
    """Equal for times that are the same. Numbers count to 12 digits, so that a time of
    0.30000000000000004 is the one written as 0.3."""
    if is_dated(times):
        return times.astype("M8[us]").view(np.int64).tolist()
    return [f"{time + 0:.12g}" for time in times.tolist()]
