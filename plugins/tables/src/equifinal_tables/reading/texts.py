"""Cells of text as spans of one buffer, so that none becomes a Python string until it must."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TypeAlias, overload

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import Bools, Floats

Bytes: TypeAlias = NDArray[np.uint8]
Offsets: TypeAlias = NDArray[np.integer[Any]]

#: A matrix holds this many bytes of a cell, which is more than a date or a double needs.
WIDEST = 63
_BLOCK_CELLS, _BATCH_CELLS = 16_384, 7_000
_NEVER_IN_UTF8 = 0xFF
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which scatters a hash well


@attrs.define(eq=False)
class Texts:
    """A sequence of cells in UTF-8, without the blanks and quotation marks around them."""

    buffer: bytes
    starts: Offsets
    lengths: Offsets
    #: Short columns are converted several at a time: their cells in a row, and this one's place.
    batch: "tuple[Texts, slice] | None" = None
    #: For each decimal mark, the numbers that have been read with it.
    decimals: dict[str, Floats] = attrs.field(factory=dict, init=False)

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Texts":
        text = "\0".join(["", *(cell.strip().replace("\0", "\ufffd") for cell in cells), ""])
        buffer = text.encode(errors="replace")
        cuts = np.flatnonzero(np.frombuffer(buffer, np.uint8) == 0)
        return cls(buffer, cuts[:-1] + 1, np.diff(cuts) - 1)

    @classmethod
    def columns(cls, buffer: bytes, starts: Offsets, lengths: Offsets) -> list["Texts"]:
        """One for each row of `starts` and `lengths`."""
        columns, length = [], starts.shape[1]
        count = max(1, _BATCH_CELLS // max(1, length))
        for first in range(0, len(starts), count):
            part = slice(first, first + count)
            batch = cls(buffer, starts[part].ravel(), lengths[part].ravel())
            for index, spans in enumerate(zip(starts[part], lengths[part], strict=True)):
                place = slice(index * length, (index + 1) * length)
                columns.append(cls(buffer, *spans, (batch, place)))
        return columns

    def __len__(self) -> int:
        return len(self.starts)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> str: ...
    @overload
    def __getitem__(self, index: slice | NDArray[Any]) -> "Texts": ...
    def __getitem__(self, index: int | np.integer[Any] | slice | NDArray[Any]) -> "str | Texts":
        if isinstance(index, slice | np.ndarray):
            return Texts(self.buffer, self.starts[index], self.lengths[index])
        return self._decoded(int(self.starts[index]), int(self.lengths[index]))

    def __iter__(self) -> Iterator[str]:
        return map(self._decoded, self.starts.tolist(), self.lengths.tolist())

    def _decoded(self, start: int, length: int) -> str:
        cell = self.buffer[start : start + length].decode()
        if '""' in cell and self.buffer[max(0, start - WIDEST) : start].rstrip(b" ")[-1:] == b'"':
            return cell.replace('""', '"')
        return cell

    def byte(self, position: int | Offsets) -> Bytes:
        """Each cell's byte at a position. Outside the cell, that is whatever lies beside it."""
        return np.frombuffer(self.buffer, np.uint8).take(self.starts + position, mode="clip")

    def blocks(self) -> Iterator[tuple[slice, "Texts"]]:
        """Parts that are small enough for the processor's cache, and where each belongs."""
        for start in range(0, len(self), _BLOCK_CELLS):
            part = slice(start, start + _BLOCK_CELLS)
            yield part, self[part]

    def matrix(self, pad: int) -> Bytes:
        """For each cell, up to `WIDEST` of its bytes and one or more of `pad`, in words of 8."""
        lengths = np.minimum(self.lengths, WIDEST, dtype=np.intp)
        width = 8 * (int(lengths.max()) // 8 + 1)
        matrix = _windows(self.buffer, self.starts, width).view(np.uint8)
        beyond = _beyond(width).take(lengths).view(np.uint8)
        matrix |= beyond
        matrix ^= beyond & (0xFF ^ pad)
        return matrix.reshape(-1, width)

    def strings(self) -> list[str]:
        """The same as `list(self)`, decoded in bulk."""
        strings: list[str] = []
        for _, block in self.blocks():
            matrix = block.matrix(_NEVER_IN_UTF8)
            matrix[:, -1] = 0
            text = matrix.tobytes().translate(None, bytes([_NEVER_IN_UTF8]))
            cells = text[:-1].decode(errors="ignore").split("\0")
            redone = block.lengths > WIDEST
            if b'""' in text:
                redone |= (matrix == ord('"')).any(axis=1)
            for row, cell in zip(np.flatnonzero(redone).tolist(), block[redone], strict=True):
                cells[row] = cell
            strings += cells
        return strings

    def objects(self, convert: Callable[[str], object] = str) -> NDArray[np.object_]:
        """An array of the converted cells. Of equal ones, mostly only one is decoded."""
        objects = np.empty(len(self), object)
        for place, block in self.blocks():
            rows, twins = np.arange(len(block)), block._twins()
            decoded, own = np.empty(len(block), object), np.flatnonzero(twins == rows)
            decoded[own] = list(map(convert, block[own].strings()))
            objects[place] = decoded.take(twins)
        return objects

    def _twins(self) -> Offsets:
        """For each cell an equal one, or else itself: the last to land in a small hash table."""
        words, rows = self.matrix(0).view(np.uint64).T, np.arange(len(self))
        hashes = functools.reduce(lambda x, word: (x ^ word) * _GOLDEN, words, np.uint64(0))
        slots, table = (hashes >> 50).view(np.int64), np.empty(2**14, np.intp)
        table[slots] = rows
        twins = table.take(slots)
        equal = (self.lengths <= WIDEST) & (self.lengths == self.lengths.take(twins))
        for word in words:
            equal &= word == word[twins]
        return np.where(equal, twins, rows)

    def among(self, words: Collection[str]) -> Bools:
        """Which cells are one of `words`. Only short ones with the right initial are read."""
        initials = np.zeros(256, bool)
        initials[[word.encode()[0] for word in words if word]] = True
        longest = max(len(word.encode()) for word in {"", *words})
        found = self.lengths <= longest
        found[found] = initials.take(self[found].byte(0)) | (self.lengths[found] == 0)
        found[found] = np.fromiter(map(words.__contains__, self[found].objects()), bool)
        return found


def _windows(buffer: bytes, starts: Offsets, width: int) -> NDArray[np.void]:
    """The `width` bytes from each start on, with zeros past the buffer's end."""

    def all_of(text: bytes) -> NDArray[np.void]:
        return np.ndarray(len(text) - width + 1, f"V{width}", text, strides=(1,))

    if (last := len(buffer) - width) <= 0:
        return all_of(buffer + bytes(width))[starts]
    windows = all_of(buffer)[np.minimum(starts, last, dtype=np.intp)]
    if starts.max() > last:
        late = starts > last
        windows[late] = _windows(buffer[last:], starts[late] - last, width)
    return windows


@functools.cache
def _beyond(width: int) -> NDArray[np.void]:
    """For each length, a row of bytes that is 0 inside a cell so long, and 255 beyond it."""
    return np.triu(np.full((width, width), 0xFF, np.uint8)).view(f"V{width}").ravel()
