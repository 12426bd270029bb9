"""Which observations in a prediction's table can test its bounds."""

from collections import Counter
from typing import Any

import attrs
import numpy as np

from .._arrays import Bools, Floats, Ints
from .._results.result import Result
from .._study.dataset import Dataset

_SCENARIO = (
    "This is a scenario: its inputs are not those under which the table's observations were made, "
    "so the bounds are not judged against them."
)
# A table that was saved again may have lost digits: up to this share of a column's spread.
_ROUNDING = 0.005


def with_known_rows(new: Dataset, earlier: Result, scenario: bool) -> tuple[Dataset, list[str]]:
    """Those that the study scored are not held out, nor the gaps among them.

    None is judged in a `scenario`, which the study's own observations with other inputs are too.
    """
    old, held_out = earlier.data, new.held_out.copy()
    for output in new.observed_outputs:
        ours, theirs = _same_observations(new, old, output)
        held_out[new.cells[output].rows[ours[earlier.judged_cells(output)[theirs]]]] = False
        scenario |= len(ours) > 0 and _other_inputs(new, old)
    if scenario and new.observed_outputs:
        blank = {x: attrs.evolve(c, values=c.values * np.nan) for x, c in new.cells.items()}
        return attrs.evolve(new, cells=blank), [_SCENARIO]
    observed = np.concatenate([x.rows[~np.isnan(x.values)] for x in new.cells.values()])
    held_out[np.setdiff1d(np.arange(np.flatnonzero(~held_out).max(initial=0)), observed)] = False
    return attrs.evolve(new, held_out=held_out), []


def _same_observations(new: Dataset, old: Dataset, output: str) -> tuple[Ints, Ints]:
    """The cells of each that hold them, if at the times that both have they are one record."""
    cells = new.cells[output], old.cells[output]
    filled = [np.flatnonzero(~np.isnan(each.values)) for each in cells]
    pairs = _paired(new, cells[0].rows[filled[0]], old, cells[1].rows[filled[1]])
    ours, theirs = filled[0][pairs[0]], filled[1][pairs[1]]
    if len(ours):
        now, before = cells[0].values[ours], cells[1].values[theirs]
        alike = _alike(now, before)
        # Any two records of a dry river share their zeros.
        telling = (now != np.median(before)) | (before != np.median(before))
        if 2 * np.count_nonzero(alike & telling) > np.count_nonzero(telling):
            return ours[alike], theirs[alike]
    return ours[:0], theirs[:0]


def _other_inputs(new: Dataset, old: Dataset) -> bool:
    ours, theirs = _paired(new, np.arange(len(new)), old, np.arange(len(old)))
    if _has_other_events(new, ours) or _has_other_events(old, theirs):
        return True
    return not all(
        _alike(np.nan_to_num(values[ours]), np.nan_to_num(old.inputs[name][theirs])).all()
        for name, values in new.inputs.items()
    )


def _has_other_events(data: Dataset, shared: Ints) -> bool:
    """Whether a dose, or the like, stands amid the `shared` rows, in one that is not shared."""
    filled = [np.abs(values) > 0 for values in data.inputs.values()]
    events = np.any([np.zeros(len(data), bool), *(x for x in filled if x.mean() < 0.5)], axis=0)
    events[shared] = False
    times = data.elapsed
    events &= (times > times[shared].min()) & (times < times[shared].max())
    for row in np.flatnonzero(events):
        alike = [labels[shared] == labels[row] for labels in data.labels.values()]
        if np.all([times[shared] > times[row], *alike], axis=0).any():
            return True
    return False


def _alike(now: Floats, before: Floats) -> Bools:
    return np.isclose(now, before, rtol=1e-6, atol=_ROUNDING * before.std())


def _paired(new: Dataset, rows: Ints, old: Dataset, old_rows: Ints) -> Ints:
    """The places among each's rows that have the same time and labels, as `(2, pairs)`."""
    known = {key: place for place, key in enumerate(_keys(old, old_rows))}
    pairs = [(place, known[key]) for place, key in enumerate(_keys(new, rows)) if key in known]
    return np.array(pairs, dtype=np.int64).reshape(-1, 2).T


def _keys(data: Dataset, rows: Ints) -> list[tuple[Any, int]]:
    """Repeats are numbered, so that they pair in order."""
    columns = (x[rows].tolist() for x in (data.elapsed, *data.labels.values()))
    seen, keys = Counter[Any](), []
    for key in zip(*columns, strict=True):
        keys.append((key, seen[key]))
        seen[key] += 1
    return keys
