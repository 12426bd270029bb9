"""Which observations in a prediction's table can test its bounds.

At the times that the study scored, the observations are the study's own if all are equal to its
own, and a replicate if none is, zeros aside. Anything else is refused until the user says which.
"""

import itertools
from collections.abc import Iterator
from decimal import Decimal

import attrs
import numpy as np

from equifinal import Dataset, InputError, Ints, Result

from .matching import paired, paired_cells, row_keys, row_name

_SCENARIO = (
    "This is a scenario: its inputs are not those under which the table's observations were made, "
    "so the bounds are not judged against them."
)


def with_known_rows(
    new: Dataset, earlier: Result, scenario: bool, replicate: bool | None
) -> tuple[Dataset, list[str]]:
    """An observation is held out unless the study scored it. None is judged in a `scenario`,
    which the study's own observations with other inputs are too."""
    if scenario and new.observed_outputs:
        return _unjudged(new), [_SCENARIO]
    old, held_out, notes = earlier.data, new.held_out.copy(), []
    shared = [output for output in new.observed_outputs if output in old.cells]
    for output in () if replicate else shared:
        rows, scored = new.cells[output].rows, earlier.judged_cells(output)
        equal, differing = _shared(new, earlier, output)
        if replicate is False or not differing.size:
            own = np.hstack([equal, differing])
            if own.size and (where := next(_other_inputs(new, old, rows[own[0]]), None)):
                return _unjudged(new), [f"{_SCENARIO} {where}"]
        elif not (own := _moved(new, earlier, output)).size and scored[differing[1]].any():
            _check_replicate(new, old, output, equal, differing)
            notes.append(
                f"The table has other values of {output} at times that the study scored, so they "
                "count as a replicate. If they are the same measurements, add --no-replicate."
            )
        held_out[rows[own[0, scored[own[1]]]]] = False
    observed = np.concatenate([x.rows[~np.isnan(x.values)] for x in new.cells.values()])
    held_out[np.setdiff1d(np.arange(np.flatnonzero(~held_out).max(initial=0)), observed)] = False
    return attrs.evolve(new, held_out=held_out), notes


def _unjudged(data: Dataset) -> Dataset:
    blank = {x: attrs.evolve(c, values=c.values * np.nan) for x, c in data.cells.items()}
    return attrs.evolve(data, cells=blank)


def _shared(
    new: Dataset, earlier: Result, output: str, by_inputs: bool = False
) -> tuple[Ints, Ints]:
    """The equal and the differing pairs, among the scored observations if it meets any."""
    old = earlier.data
    ours, theirs = (np.flatnonzero(~np.isnan(x.cells[output].values)) for x in (new, old))
    scored = np.flatnonzero(earlier.judged_cells(output))
    pairs = paired_cells(new, old, output, ours, scored, by_inputs)
    if by_inputs or any(each.size for each in pairs):
        return pairs
    return paired_cells(new, old, output, ours, theirs)


def _moved(new: Dataset, earlier: Result, output: str) -> Ints:
    """Where times only number the rows, a table may begin with any of the scored ones, in any
    order. They are known by their inputs."""
    numbered = not earlier.data.timed or earlier.record["study"]["data"].get("start") == 0
    if numbered and new.inputs:
        equal, differing = _shared(new, earlier, output, by_inputs=True)
        values = new.cells[output].values
        leading = np.flatnonzero(~np.isnan(values))[: equal.shape[1]]
        if not differing.size and np.array_equal(equal[0], leading) and values[leading].any():
            return equal
    return np.empty((2, 0), dtype=np.int64)


def _check_replicate(new: Dataset, old: Dataset, output: str, equal: Ints, differing: Ints) -> None:
    """Counts agree by chance, and a record may have been corrected or rounded."""
    cells = new.cells[output]
    now, before = (
        cells.values[differing[0]].tolist(),
        old.cells[output].values[differing[1]].tolist(),
    )
    if cells.values[equal[0]].any() or all(map(_is_rounded, now, before)):
        raise InputError(
            f'the values of "{output}" agree only in part with those that the study scored: at '
            f"{row_name(new, cells.rows[differing[0, 0]])}, {now[0]} stands for {before[0]}. "
            "If they are new measurements, add --replicate; if they are the same ones, "
            "corrected or rounded, add --no-replicate (in Python, replicate=True or False).",
            "the prediction's data",
        )


def _is_rounded(value: float, exact: float) -> bool:
    decimals = -int(Decimal(repr(value)).normalize().as_tuple().exponent)
    return round(exact, max(decimals, 0)) == value


def _other_inputs(new: Dataset, old: Dataset, observed: Ints) -> Iterator[str]:
    """Where an input differs in a row that both have, or either has a dose that the other lacks.
    A dose is any value of an input that is empty or 0 in some of the `observed` rows."""
    ours, theirs = paired(*(row_keys(x, [x.elapsed]) for x in (new, old)))
    for name, values in new.inputs.items():
        now, before = values[ours], old.inputs[name][theirs]
        for row in ours[(now != before) & ~(np.isnan(now) & np.isnan(before))][:1]:
            yield f'"{name}" differs at {row_name(new, row)}.'
    doses = [name for name, x in new.inputs.items() if not np.nan_to_num(x[observed]).all()]
    first, last = max(new.elapsed.min(), old.elapsed.min()), new.elapsed[observed].max()
    for data, shared in (new, ours), (old, theirs):
        experiments = row_keys(data, [np.zeros(len(data))])
        common = {experiments[row] for row in shared}
        alone = np.setdiff1d(
            np.flatnonzero((first <= data.elapsed) & (data.elapsed < last)), shared
        )
        for row, name in itertools.product(alone, doses):
            if experiments[row] in common and np.nan_to_num(data.inputs[name][row]):
                yield f'Only one table has "{name}" at {row_name(data, row)}.'
