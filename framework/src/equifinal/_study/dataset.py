"""The series that a study uses, once read and checked."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from .._contracts.arrays import Floats
from .._contracts.measure import Observations
from .._contracts.model import ModelData
from .._errors import InputError


def _numbered(name: str, row: int) -> str:
    return f'"{name}", row {row + 1}'


@attrs.frozen(eq=False)
class Dataset:
    """Every array has one entry a row, warm-up included. Gaps are NaN."""

    times: NDArray[Any]
    """Numbers or dates."""
    inputs: Mapping[str, Floats]
    labels: Mapping[str, NDArray[Any]]
    observed: Mapping[str, Floats]
    """By the model's name for the output."""
    columns: Mapping[str, Floats]
    """Those that measures read."""
    warmup: int
    place: Callable[[str, int], str] = _numbered

    def __len__(self) -> int:
        return len(self.times)

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to workers without `place`, which holds the whole table."""
        return Dataset, attrs.astuple(self, recurse=False)[:-1]

    @property
    def dated(self) -> bool:
        return self.times.dtype.kind == "M"

    @property
    def elapsed(self) -> Floats:
        """Times as numbers: dates count days from the first row."""
        return (self.times - self.times[0]) / np.timedelta64(1, "D") if self.dated else self.times

    def observed_or_gaps(self, output: str) -> Floats:
        return self.observed.get(output, np.full(len(self), np.nan))

    def for_model(self) -> ModelData:
        inputs = {name: _read_only(values) for name, values in self.inputs.items()}
        labels = {name: _read_only(values) for name, values in self.labels.items()}
        return ModelData(_read_only(self.elapsed), inputs, labels, self.dated, self.place)

    def observations(self, outputs: Sequence[str], gaps: bool = False) -> Observations:
        """The cells of these outputs after the warm-up: those observed, or with `gaps` all."""
        table = np.array([self.observed_or_gaps(output) for output in outputs])
        wanted = (np.arange(len(self)) >= self.warmup) & (gaps | ~np.isnan(table))
        for output, cells in zip(outputs, wanted, strict=True):
            if not cells.any():
                raise InputError(f'"{output}" has no observations after the warm-up.')
        which, rows = np.nonzero(wanted)
        return Observations(
            values=_read_only(table[wanted]),
            rows=_read_only(rows),
            times=_read_only(self.elapsed[rows]),
            outputs=_read_only(which),
            output_names=tuple(outputs),
            columns={name: _read_only(values[rows]) for name, values in self.columns.items()},
            place=lambda cell: self.place(outputs[which[cell]], int(rows[cell])),
        )


def _read_only(values: NDArray[Any]) -> NDArray[Any]:
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view
