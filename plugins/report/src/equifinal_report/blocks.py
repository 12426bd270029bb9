"""What a part of the report is made of. A plain string is a paragraph."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import attrs

MOST_ROWS = 200


@attrs.frozen
class Heading:
    text: str


@attrs.frozen
class Caution:
    """Something that a reader must know before trusting the result."""

    text: str


@attrs.frozen
class Table:
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: Sequence[int] = (0,)
    """The columns that hold words. The others hold numbers, and are set to the right."""


@attrs.frozen
class Plot:
    caption: str
    draw: Callable[[], Any]


@attrs.frozen
class Listing:
    """Text whose spacing matters."""

    text: str


@attrs.frozen
class Choices:
    """Names, each with lines of text or listings."""

    entries: Sequence[tuple[str, Sequence[str | Listing]]]


Block: TypeAlias = str | Heading | Caution | Table | Plot | Listing | Choices
Blocks: TypeAlias = Iterator[Block]
