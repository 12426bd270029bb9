"""Observations in a prediction's table that the study has already seen."""

from typing import Any

import attrs
import numpy as np

from .._arrays import Ints
from .._results.result import Result
from .._study.dataset import Dataset

_SCENARIO = (
    "The table holds the study's own observations with other inputs, so it is a scenario, and the "
    "bounds are not judged against them."
)


def with_known_rows(new: Dataset, earlier: Result) -> tuple[Dataset, list[str]]:
    """Those that were scored are not held out, nor the gaps among them. Under other inputs, none
    can test the bounds."""
    old, held_out, scenario = earlier.data, new.held_out.copy(), False
    for output in new.observed_outputs:
        ours, theirs = _same_cells(new, old, output)
        rows, old_rows = new.cells[output].rows[ours], old.cells[output].rows[theirs]
        # A few may be alike by chance, as zeros are.
        if 2 * len(ours) > min(_count(new, output), _count(old, output)):
            held_out[rows[earlier.judged_cells(output)[theirs]]] = False
            scenario |= _other_inputs(new, old, rows, old_rows)
    observed = np.concatenate([x.rows[~np.isnan(x.values)] for x in new.cells.values()])
    gaps = np.setdiff1d(np.arange(np.flatnonzero(~held_out).max(initial=0)), observed)
    held_out[gaps] = False
    if not scenario:
        return attrs.evolve(new, held_out=held_out), []
    cells = {x: attrs.evolve(c, values=np.full(len(c.rows), np.nan)) for x, c in new.cells.items()}
    return attrs.evolve(new, cells=cells), [_SCENARIO]


def _same_cells(new: Dataset, old: Dataset, output: str) -> tuple[Ints, Ints]:
    """The places in each of the observations with the same time, labels and value."""
    known = _observed(old, output)
    pairs = [(cell, known[key]) for key, cell in _observed(new, output).items() if key in known]
    ours, theirs = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return ours, theirs


def _observed(data: Dataset, output: str) -> dict[tuple[Any, ...], int]:
    cells = np.flatnonzero(~np.isnan(data.cells[output].values))
    rows, values = data.cells[output].rows[cells], data.cells[output].values[cells]
    columns = data.elapsed[rows], values, *(labels[rows] for labels in data.labels.values())
    return dict(zip(zip(*(x.tolist() for x in columns), strict=True), cells.tolist(), strict=True))


def _count(data: Dataset, output: str) -> int:
    return int(np.count_nonzero(~np.isnan(data.cells[output].values)))


def _other_inputs(new: Dataset, old: Dataset, rows: Ints, old_rows: Ints) -> bool:
    """On the observed rows or, if the tables have the same times, on any: a dose has its own."""
    if np.array_equal(new.elapsed, old.elapsed):
        rows = old_rows = np.arange(len(new))
    return not all(
        np.allclose(values[rows], old.inputs[name][old_rows], rtol=1e-6, atol=0, equal_nan=True)
        for name, values in new.inputs.items()
    )
