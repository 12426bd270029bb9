"""Where the parts of a date stand in a cell. Cells that differ only in digits share a spelling."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import Ints

from .texts import WIDEST, Bytes, Texts

#: The order in which the first two numbers may be the day and the month, or the month and the day.
EITHER_WAY = "n n Y"
#: Y is four digits, n is one or two, b is a month's name, and W opens an ISO week.
_ORDERS = {
    EITHER_WAY: "day month year",
    "Y n n": "year month day",
    "n b Y": "day month year",
    "b n Y": "month day year",
    "Y b n": "year month day",
    "Y n": "year month",
    "n Y": "month year",
    "b Y": "month year",
    "Y b": "year month",
    "Y W n": "year - week",
    "Y W n n": "year - week day",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WORD = re.compile(rb"(?P<Y>0000(?!0))|(?P<n>00?(?!0))(?:(?:st|nd|rd|th)\b)?|0+|[a-z_]+")
_COMPACT = re.compile(rb"(?P<year>0000)(?P<month>00)(?P<day>00)")
_SECONDS = rb"(?P<second>00)(?:[.,](?P<microsecond>0{1,6})0*)?"
_ZONE = rb" ?(?P<zone>z|utc|gmt|(?:utc|gmt)?[-+](?P<zone_hour>00)(?::?(?P<zone_minute>00))?)?$"
_CLOCKS = (
    re.compile(
        rb"(?:[t_]|,?\s+)(?P<hour>00?):(?P<minute>00)(?::%b)? ?(?P<noon>[ap]m)?%b"
        % (_SECONDS, _ZONE)
    ),
    re.compile(
        rb"(?:(?<=^0000-00-00)|(?<=^0{8}))[t _](?P<hour>00)(?:(?P<minute>00)(?:%b)?)?%b"
        % (_SECONDS, _ZONE)
    ),
)


@attrs.frozen
class _Spelling:
    order: str
    #: The parts that are written in digits, and where; and those that the letters or signs give.
    spans: dict[str, tuple[int, int]]
    constants: dict[str, int]

    def parts(self, digits: Bytes) -> dict[str, NDArray[np.int32] | int]:
        parts: dict[str, NDArray[np.int32] | int] = dict(self.constants)
        for name, (start, stop) in self.spans.items():
            number = digits[:, start].astype(np.int32)
            for position in range(start + 1, stop):
                number *= 10
                number += digits[:, position]
            parts[name] = number * 10 ** (6 - stop + start) if name == "microsecond" else number
        return parts


def date_parts(cells: Texts) -> tuple[str, dict[str, Ints]]:
    """The order of the first cell's parts, and by name the parts that any cell has.

    `noon` is 1 for AM and 2 for PM, and `zone` is 1 or -1 by its side of UTC. A part that a cell
    lacks is 0. So is the year of the first cell that is no date in that order, where reading stops.
    """
    order = ""
    parts: dict[str, Ints] = defaultdict(lambda: np.zeros(len(cells), np.int32))
    for place, block in cells.blocks():
        for pattern, rows, digits in _by_pattern(block):
            spelling = _spelling(pattern)
            if not spelling or spelling.order != (order := order or spelling.order):
                return order, parts
            for name, values in spelling.parts(digits).items():
                parts[name][place][rows] = values
    return order, parts


def interval_of(order: str) -> str:
    """The shortest part of the calendar that dates in this order name."""
    return next(name for name in ("day", "week", "month") if name in _ORDERS[order].split())


def _by_pattern(cells: Texts) -> Iterator[tuple[bytes, slice | Ints, Bytes]]:
    """Each pattern as it first appears, with its cells' rows and the values of their digits."""
    matrix = cells.matrix(0)
    digits = matrix - ord("0")
    patterns = (matrix - digits * (digits < 10)).view(f"S{matrix.shape[1]}")[:, 0]
    if patterns[1:].tobytes() == patterns[:-1].tobytes():
        yield bytes(patterns[0]), slice(None), digits
        return
    rows = np.arange(len(cells))
    while rows.size:
        alike = patterns == patterns[0]
        yield bytes(patterns[0]), rows[alike], digits.take(rows[alike], axis=0)
        rows, patterns = rows[~alike], patterns[~alike]


@functools.lru_cache(maxsize=256)
def _spelling(pattern: bytes) -> _Spelling | None:
    """How to read the cells that look like `pattern` when all their digits are 0."""
    if len(pattern) >= WIDEST:
        return None
    pattern = b"".join(map(_in_ascii, pattern.decode())).lower()
    clock = _CLOCKS[0].search(pattern) or _CLOCKS[1].search(pattern)
    spelling = _spelling_of_day(pattern[: clock.start()] if clock else pattern)
    if spelling and clock:
        found = clock.groupdict()
        if noon := found.pop("noon", None):
            spelling.constants["noon"] = 1 + (noon == b"pm")
        if zone := found.pop("zone"):
            spelling.constants["zone"] = -1 if b"-" in zone else 1
        spelling.spans.update({name: clock.span(name) for name in found if found[name]})
    return spelling


def _in_ascii(character: str) -> bytes:
    """Any other letter becomes x, and any other sign a blank, for as many bytes as it has."""
    encoded = character.encode()
    return (
        encoded if character.isascii() else (b"x" if character.isalnum() else b" ") * len(encoded)
    )


def _spelling_of_day(pattern: bytes) -> _Spelling | None:
    if compact := _COMPACT.fullmatch(pattern):
        return _Spelling("Y n n", {name: compact.span(name) for name in compact.groupdict()}, {})
    words = list(_WORD.finditer(pattern))
    order = " ".join(word.lastgroup or ("W" if word[0] == b"w" else "b") for word in words)
    if order not in _ORDERS or re.search(rb":|^[-+]?0*[.,]0*$", pattern):
        return None
    spans, constants = {}, {"day": 1}
    for name, word in zip(_ORDERS[order].split(), words, strict=True):
        if word.lastgroup:
            spans[name] = word.span(word.lastgroup)
        elif name == "month":
            if (month := word[0][:3].decode()) not in _MONTHS:
                return None
            constants[name] = 1 + _MONTHS.index(month)
    return _Spelling(order, spans, constants)
