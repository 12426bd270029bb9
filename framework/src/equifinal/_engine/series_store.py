"""Simulated series, kept in memory and then on disk, and read back a few rows at a time."""

import math
import tempfile
import weakref
from collections.abc import Iterable, Iterator

import numpy as np

from .._arrays import Floats, Ints
from .._errors import InputError

_IN_MEMORY, _BLOCK = 64 * 2**20, 8 * 2**20


class SeriesStore:
    """Holds blocks of `(rows, outputs, runs)`, so that a window of rows is one read a block."""

    def __init__(self) -> None:
        self.size = self._written = 0
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._blocks: list[tuple[Ints, int, tuple[int, ...]]] = []
        self._waiting: list[tuple[Ints, Floats]] = []

    def add(self, parts: Iterable[tuple[Ints, Floats]]) -> None:
        for ids, series in parts:
            self._waiting.append((ids, series))
            self.size += series.nbytes
            if self.size - self._written > _BLOCK:
                self._flush()

    def forget_from(self, first: int) -> None:
        """These ids are to be given to other runs."""
        self._flush()
        self._blocks = [(np.where(ids < first, ids, -1), x, y) for ids, x, y in self._blocks]

    def ids(self) -> Ints:
        self._flush()
        return np.concatenate([np.empty(0, np.int64), *(ids for ids, _, _ in self._blocks)])

    def blocks(self, runs: Ints, rows: slice = slice(None)) -> Iterator[tuple[Ints, Floats]]:
        """Of the runs with these sorted ids, those that it holds, with these rows of each."""
        self._flush()
        for ids, offset, (height, *shape) in self._blocks:
            wanted = runs.take(runs.searchsorted(ids), mode="clip") == ids
            if wanted.any():
                (first, stop, _), row_bytes = rows.indices(height), 8 * math.prod(shape)
                self._file.seek(offset + first * row_bytes)
                window = np.frombuffer(self._file.read((stop - first) * row_bytes))
                yield ids[wanted], window.reshape(-1, *shape)[..., wanted]

    def _flush(self) -> None:
        if self._waiting:
            ids, series = (np.concatenate(x, axis=-1) for x in zip(*self._waiting, strict=True))
            self._blocks.append((ids, self._written, series.shape))
            self._file.seek(self._written)
            try:
                self._file.write(series.tobytes())
            except OSError as error:
                problem = f"series cannot be stored: {error.strerror}. Make room, or set TMPDIR."
                raise InputError(problem, tempfile.gettempdir()) from error
            self._waiting, self._written = [], self.size
