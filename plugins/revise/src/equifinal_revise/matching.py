"""Finding the rows and observations that two datasets share."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from equifinal import Dataset, Floats, Ints, spelled_time
from equifinal_tables import time_keys


def row_keys(data: Dataset, columns: Sequence[Floats]) -> list[tuple[Any, ...]]:
    """Each row's labels, and its values in these columns."""
    return list(zip(*map(time_keys, columns), *data.labels.values(), strict=True))


def paired(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> Ints:
    """The places in each at which they hold equal keys, as `(2, pairs)`. Repeats pair in order."""
    known = {key: place for place, key in enumerate(_numbered(theirs))}
    pairs = [(place, known[key]) for place, key in enumerate(_numbered(ours)) if key in known]
    return np.array(pairs, dtype=np.int64).reshape(-1, 2).T


def _numbered(keys: Sequence[Hashable]) -> Iterator[tuple[Hashable, int]]:
    seen = Counter[Hashable]()
    for key in keys:
        seen[key] += 1
        yield key, seen[key]


def paired_cells(
    new: Dataset, old: Dataset, output: str, ours: Ints, theirs: Ints, by_inputs: bool = False
) -> tuple[Ints, Ints]:
    """Among these cells of each, the pairs that have the same time, labels and value, and then
    those that differ only in value. `by_inputs` puts a row's inputs in the place of its time."""
    keys, values = [], []
    for data, cells in (new, ours), (old, theirs):
        rows = row_keys(data, [data.inputs[x] for x in new.inputs] if by_inputs else [data.elapsed])
        keys.append([rows[row] for row in data.cells[output].rows[cells].tolist()])
        values.append(data.cells[output].values[cells].tolist())
    equal = paired(*(list(zip(*pair, strict=True)) for pair in zip(keys, values, strict=True)))
    left = [np.delete(np.arange(len(x)), taken) for x, taken in zip(keys, equal, strict=True)]
    other = paired(*([x[place] for place in rest] for x, rest in zip(keys, left, strict=True)))
    return (
        np.array([ours[equal[0]], theirs[equal[1]]]),
        np.array([ours[left[0][other[0]]], theirs[left[1][other[1]]]]),
    )


def row_name(data: Dataset, row: int) -> str:
    labels = "".join(f' of {name} "{column[row]}"' for name, column in data.labels.items())
    return f"time {spelled_time(data.times[row])}{labels}"
