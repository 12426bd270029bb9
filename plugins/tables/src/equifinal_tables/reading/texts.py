"""A column of text as one string, which is searched and converted whole."""

import functools
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import Bools

_PADDED = re.compile(r"\0(?:\s|(?<=\s\0))")


@attrs.frozen(eq=False)
class Texts:
    """`joined` has a zero character before each cell, since no cell can hold one."""

    joined: str

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Texts":
        return cls("\0".join(["", *(cell.strip().replace("\0", "\ufffd") for cell in cells)]))

    def stripped(self) -> "Texts":
        closed = f"{self.joined}\0"
        padded = len(closed.split(maxsplit=1)) > 1 and _PADDED.search(closed)
        return Texts("\0".join(map(str.strip, self.joined.split("\0")))) if padded else self

    @functools.cached_property
    def strings(self) -> list[str]:
        return self.joined.split("\0")[1:]

    def __len__(self) -> int:
        return self.joined.count("\0")

    def __getitem__(self, row: int) -> str:
        return self.strings[row] if row else self.head(1)[0]

    def head(self, count: int) -> list[str]:
        return self.joined.split("\0", count + 1)[1 : count + 1]

    def tail(self, count: int) -> list[str]:
        return self.joined.rsplit("\0", count)[1:]

    def blocks(self) -> Iterator[str]:
        """Parts of `joined` that are small enough to be converted in the processor's cache."""
        start = 0
        while (stop := self.joined.find("\0", start + 2**15)) > 0:
            yield self.joined[start:stop]
            start = stop
        yield self.joined[start:]

    def among(self, words: Collection[str]) -> Bools:
        return np.fromiter(map(words.__contains__, self.strings), bool)


#: A column. One from a DataFrame or a mapping keeps its own numeric or datetime type.
Cells: TypeAlias = Texts | NDArray[Any]


def as_texts(cells: Cells) -> Texts:
    if isinstance(cells, Texts):
        return cells
    return Texts.of(cell.removesuffix(".0") for cell in cells.astype(str).tolist())


def rows_of(cells: Cells, kept: Bools) -> Cells:
    return Texts.of(compress(cells.strings, kept)) if isinstance(cells, Texts) else cells[kept]
