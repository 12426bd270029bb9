"""A section of the report, and the blocks that it is made of. A plain string is a paragraph."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from equifinal import Result


@attrs.frozen
class Heading:
    """A subheading within a section of the report."""

    text: str


@attrs.frozen
class Caution:
    """Something that a reader must know before trusting the result."""

    text: str


@attrs.frozen
class Table:
    """A table in the report. One with no rows is left out, and so is a column of only ""."""

    heads: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    words: Sequence[int] = (0,)
    """The columns that hold words. The others hold numbers, and are set to the right."""

    def __bool__(self) -> bool:
        return len(self.rows) > 0

    @property
    def filled(self) -> list[int]:
        return [i for i, x in enumerate(zip(*self.rows, strict=True)) if any(map(str, x))]


@attrs.frozen
class Plot:
    """A figure in the report: its caption, and the function that draws it."""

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


@attrs.frozen(eq=False)
class Section:
    """A part of the report. All of its text is shown as text."""

    title: str
    """Neighbours with the same title are joined. With none, and first, it opens the page."""
    paragraphs: Sequence[str] = ()
    tables: Sequence[Mapping[str, Sequence[Any]]] = ()
    """Each maps headings to columns."""
    figures: Sequence[tuple[str, Callable[[], Any]]] = ()
    """Each is a caption, and a function that returns a matplotlib figure."""
    listing: str = ""
    """Text whose spacing matters."""
    blocks: Iterable[Block] = ()
    """What follows those, in any order."""
    order: float = 90
    """Where it stands on the page, from 0 for the finding to 100 for the record of choices."""
    findings: Collection[str] = ()
    """Those that it presents. The text of any other finding is listed as it is."""
    replaces: Collection[str] = ()
    """The names of sections that it makes needless."""

    def __iter__(self) -> Blocks:
        yield from map(str, self.paragraphs)
        for columns in self.tables:
            rows = list(zip(*columns.values(), strict=True))
            words = [i for row in rows for i, cell in enumerate(row) if isinstance(cell, str)]
            yield Table(list(columns), rows, words=sorted(set(words)))
        yield from (Plot(*figure) for figure in self.figures)
        if self.listing:
            yield Listing(self.listing)
        yield from self.blocks


def section(
    title: str, order: float, finding: str = "", replaces: Collection[str] = ()
) -> Callable[[Callable[[Result], Blocks]], Callable[[Result], Section | None]]:
    """Make a section of a function that yields blocks: if it names a `finding`, only with that."""

    def decorate(blocks: Callable[[Result], Blocks]) -> Callable[[Result], Section | None]:
        @functools.wraps(blocks)
        def make(result: Result) -> Section | None:
            if finding and finding not in result.findings:
                return None
            return Section(
                title, blocks=blocks(result), order=order, findings=[finding], replaces=replaces
            )

        return make

    return decorate
