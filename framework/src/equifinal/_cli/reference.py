"""The reference of a study file's keys and every installed component, as Markdown."""

import inspect
from collections.abc import Iterator
from typing import Any

from equifinal_tables.reading.layout import TableLayout

from .._options import Option, options_of
from .._registry import registry
from .descriptions import about, declarations, default_in_words, public_name, sections

_KINDS = ("model", "sampler", "measure", "criterion", "learner", "executor", "function")
_HEADINGS = {
    "study": "The top level",
    "data": "The keys of `[data]`",
    "table": "Reading a table",
}
_OPENING = (
    "# Reference\n\n`equifinal describe --all` writes this page from the definitions, for whatever "
    "plugins are installed.\n`equifinal describe NAME` shows one entry."
)
_READS_A_TABLE = "It also takes the keys for [reading a table](#reading-a-table)."


def reference() -> str:
    return "\n\n".join(filter(None, _paragraphs()))


def _paragraphs() -> Iterator[str]:
    by_kind = {kind: registry().listings(kind) for kind in _KINDS}
    yield _OPENING
    yield "\n".join(
        f"- [{registry().plurals[kind].capitalize()}](#{registry().plurals[kind]}): "
        + ", ".join(f"`{registry().shortest_name(listing)}`" for listing in listings)
        for kind, listings in by_kind.items()
        if listings
    )
    yield "## The study file"
    for name, section in (sections() | {"table": TableLayout}).items():
        yield f"### {_HEADINGS.get(name, f'The keys of `[[{name}]]`')}"
        yield from _entry(section)
    for kind, listings in by_kind.items():
        yield f"## {registry().plurals[kind].capitalize()}" if listings else ""
        for listing in listings:
            component = listing.load()
            yield f"### `{registry().shortest_name(listing)}`"
            yield f"`{public_name(listing.path)}`, from the plugin `{listing.plugin}`."
            yield from _entry(component)


def _entry(component: Any) -> Iterator[str]:
    yield about(component)
    if not inspect.isclass(component):
        return
    reads = component is not TableLayout and issubclass(component, TableLayout)
    shared = options_of(TableLayout) if reads else {}
    if own := [each for name, each in options_of(component).items() if name not in shared]:
        yield "\n".join(
            ["| Key | Takes | Default | Meaning |", "|---|---|---|---|", *map(_row, own)]
        )
    yield _READS_A_TABLE if reads else ""
    yield "\n".join(
        f"  - {line.strip()}" if line.startswith(" ") else f"- {line}"
        for line in declarations(component)
    )


def _row(option: Option) -> str:
    takes = "" if option.annotation is Any else option.accepts
    cells = (f"`{option.name}`", takes, default_in_words(option), option.help)
    return f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |"
