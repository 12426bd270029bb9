"""The names of a table's columns, and which of them a typed name means."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from .text_files import UNKNOWN, in_code_pages

#: For each of the `_spellings`, the positions of the columns by their names.
_Index: TypeAlias = list[dict[str, list[int]]]

_UNIT = re.compile(r"(\([^()]*\)|\[[^\[\]]*\])$")


class Names:
    """`places` are those of the columns in their file, counted from 0."""

    def __init__(self, written: Sequence[str], places: Sequence[int], encoding_known: bool) -> None:
        self.written, self._places, self.encoding_known = tuple(written), places, encoding_known
        #: The positions of the names that have letters of an unknown encoding.
        self.unknown = [i for i, name in enumerate(written) if self.is_unknown(name)]

    def is_unknown(self, text: str) -> bool:
        return not self.encoding_known and bool(UNKNOWN.search(text))

    def with_name(self, name: str) -> "Names":
        places = [*self._places, len(self._places)]
        return Names([*self.written, name], places, self.encoding_known)

    def numbered(self, position: int) -> str:
        return f"column {self._places[position] + 1}"

    @functools.cached_property
    def keys(self) -> tuple[str, ...]:
        """An unknown name goes without its unit, if that leaves it plain, or else by its place."""
        keys = list(self.written)
        for position in self.unknown:
            bare = _UNIT.sub("", keys[position]).strip()
            plain = bare and not self.is_unknown(bare)
            alone = plain and _looked_up(self._as_written, bare) == [position]
            keys[position] = bare if alone else self.numbered(position)
        return tuple(keys)

    def matches(self, name: str) -> list[int]:
        """An unknown name is matched by one that some code page spells with the same bytes."""
        if not self.unknown or name.isascii():
            numbered = [i for i in self.unknown if self.numbered(i) == name]
            return numbered + _looked_up(self._as_written, name)
        return _looked_up(self._as_decoded, name)

    @functools.cached_property
    def _as_written(self) -> _Index:
        return _indexed(enumerate(self.written))

    @functools.cached_property
    def _as_decoded(self) -> _Index:
        decoded = [(i, name) for i in self.unknown for name in in_code_pages(self.written[i])]
        return _indexed([*enumerate(self.written), *decoded])


def _indexed(names: Iterable[tuple[int, str]]) -> _Index:
    ways: _Index = [{} for _ in _spellings("")]
    for position, name in names:
        for way, spelling in zip(ways, _spellings(name), strict=True):
            way.setdefault(spelling, []).append(position)
    return ways


def _looked_up(index: _Index, name: str) -> list[int]:
    exact, *loose = index
    if len(exact.get(name, ())) == 1:
        return exact[name]
    _, letters, _, folded, _ = _spellings(name)
    matches = map(dict.get, loose, (letters, letters, folded, folded))
    return sorted(set(next(filter(None, matches), [])))


def _spellings(name: str) -> tuple[str, str, str, str, str]:
    """A name as it is; its letters, with and without a unit; and those two in any case."""
    letters = "".join(unicodedata.normalize("NFKC", name).split()).replace("_", "").lstrip("#%")
    bare = _UNIT.sub("", letters)
    return name, letters, bare, letters.casefold(), bare.casefold()
