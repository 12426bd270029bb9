"""What a Python function returned for one output, as a number for each of the model's rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._contracts.model import ModelData
from .._errors import InputError
from .._first_party import how_to_install
from .._registry import hooks


def times_in(table: Any, names: Sequence[str], outputs: Sequence[str], dated: bool) -> Any:
    """Those of a dict or DataFrame: the first entry of these names, or its only one of dates."""
    others = [x for x in getattr(table, "columns", table) if x not in outputs]
    found = [x for x in names if x in others][:1]
    found = found or [x for x in others if dated and _holds_dates(table[x])]
    return table[found[0]] if len(found) == 1 else None


def on_rows(
    returned: Any, shape: tuple[int, ...], axis: int, output: str, data: ModelData, times: Any
) -> NDArray[Any]:
    """It is matched to the rows by an index of dates, or else the `times` that came with it, or
    else an index of numbers, or else by position. The rows lie along `axis` of `shape`."""
    index = _index_of(returned, axis + 1)
    try:
        series = np.asarray(returned)
        if np.ma.is_masked(returned):
            series = np.where(returned.mask, np.nan, series)
    except ValueError:
        series = np.asarray(None)
    if series.dtype.kind == "c":  # As Python makes of a negative number to a fractional power.
        series = np.where(series.imag == 0, series.real, np.nan)
    if series.dtype.kind not in "fiub":
        raise InputError(f'the function must return numbers for "{output}", not {returned!r:.60}.')
    if np.ndim(times) == 1 and series.shape[:1] == (len(times),) and not _holds_dates(index):
        index = times
    if index is not None:
        positions = hooks().equifinal_positions_of_rows(index=index, data=data, output=output)
        if positions is None:
            problem = f'"{output}" came with times, which the "tables" plugin matches to the rows.'
            raise InputError(f"{problem} {how_to_install('tables')}")
        series = series.take(positions, axis=axis)
    if series.shape not in (shape, (*shape, 1)):
        axes = ("(runs, rows)" if axis else "one value a row") + " along its axes" * (
            axis + 1 < len(shape)
        )
        raise InputError(
            f'the function returned shape {series.shape} for "{output}"; it must return {axes}, '
            f"here {shape}, warm-up included."
        )
    return series.reshape(shape)


def _holds_dates(values: Any) -> bool:
    return getattr(getattr(values, "dtype", None), "kind", None) == "M"


def _index_of(returned: Any, axes: int) -> Any:
    """The labels along the rows' axis, unless they are those that pandas supplies by default."""
    if getattr(returned, "ndim", 0) < axes:
        return None
    if hasattr(returned, "indexes"):
        return returned.indexes.get(returned.dims[axes - 1])
    if not hasattr(returned, "iloc"):
        return None
    import pandas as pd

    index = returned.axes[axes - 1]
    counts = isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
    return None if counts and index.name is None else index
