"""Cutting text into rows and cells, a block of lines at a time, with masks over its bytes."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from equifinal import Bools, InputError, Ints

from .rows import Rows
from .texts import Bytes, Texts

LONGEST_LINE = 10_000_000
#: Ways to cut aligned text, by the blanks that belong to a cell besides those in quotes.
ALIGNED = ("before a unit", "none", "before a clock time", "single")

#: The first block is small, since it is cut by each separator that is tried.
_FIRST_BYTES, _BLOCK_BYTES = 1 << 15, 1 << 18
_LINE_END = re.compile(rb"\r\n?|\n")
_QUOTE = ord('"')
_WELL_QUOTED = re.compile(rb'"(?:[^"]++|"")*+"')
_IN_QUOTES = re.compile(rb'"(?<!\S")(?:[^"\r\n]|"")*+"(?!\S)')
_UNIT = re.compile(rb' (?<=[^\s")\]] )[(\[][^)\]\r\n]{0,40}[)\]]')
_WIDE_BLANKS = [blank.encode() for blank in map(chr, range(0x80, 0x3001)) if blank.isspace()]


def split(text: bytes, skip: int, separator: str) -> Iterator[Rows]:
    """Blocks of the rows below the first `skip` lines."""
    line_starts = itertools.chain([0], (ending.end() for ending in _LINE_END.finditer(text)))
    start = next(itertools.islice(line_starts, skip, None), len(text))
    line, size = skip + 1, _FIRST_BYTES
    while start < len(text):
        ending = _LINE_END.search(text, start + size)
        stop = ending.end() if ending else len(text)
        if stop - start - size > LONGEST_LINE:
            raise InputError(f"a line may have at most {LONGEST_LINE:,} bytes. Is this a table?")
        block = _Block(text, start, stop, line)
        if separator in ALIGNED:
            rows = block.aligned(separator)
        else:
            rows = block.delimited(separator, to_the_end=stop == len(text) or size > LONGEST_LINE)
        if len(rows):
            yield rows
        size = _BLOCK_BYTES if len(rows) else 2 * size
        start, line = start + block.used, line + int(np.count_nonzero(block.breaks[: block.used]))


class _Block:
    """Whole lines of text, with a line's end before them and after them."""

    def __init__(self, buffer: bytes, start: int, stop: int, line: int) -> None:
        self.buffer, self.offset, self.line = buffer, start - 1, line
        ending = b"" if buffer[stop - 1] in b"\r\n" else b"\n"
        self.text = b"".join([b"\n", memoryview(buffer)[start:stop], ending])
        self.chars = chars = np.frombuffer(self.text, np.uint8)
        self.breaks = chars == ord("\n")
        if b"\r" in self.text:
            self.breaks |= (chars == ord("\r")) & ~np.append(self.breaks[1:], False)
        self.blank = _is_blank(chars)
        if not self.text.isascii():
            self.blank[_bytes_of(_WIDE_BLANKS, chars)] = True
        #: Where the last whole row ends. A quoted cell may run on into the next block.
        self.used = len(chars) - 1

    def aligned(self, way: str) -> Rows:
        self._keep_blanks_in_cells(way)
        edges = np.flatnonzero(self.blank[1:] != self.blank[:-1]) + 1
        starts, ends = edges[::2], edges[1::2]
        bounds = np.searchsorted(starts, np.flatnonzero(self.breaks))
        if b'"' in self.text:
            starts, ends = self._unquoted(starts, ends, _is_blank(self.chars) & ~self.breaks)
        lines = self.line + np.arange(len(bounds) - 1)
        return Rows.between(bounds, self._texts(starts, ends), lines)

    def _keep_blanks_in_cells(self, way: str) -> None:
        chars, blank = self.chars, self.blank
        if way in ("before a clock time", "single"):
            joins = (chars[1:-1] == ord(" ")) & ~blank[:-2] & ~blank[2:]
            blank[1:-1] &= ~(joins if way == "single" else joins & _clock_starts(chars)[2:])
        for match in _IN_QUOTES.finditer(self.text):
            if blank[match.start() - 1]:
                blank[match.start() : match.end()], blank[match.end()] = False, True
        if way != "none" and any(opener in self.text for opener in b"(["):
            for match in _UNIT.finditer(self.text):
                blank[match.start() : match.end()] = False

    def delimited(self, separator: str, *, to_the_end: bool) -> Rows:
        """Quoting is that of RFC 4180, but a quotation mark inside a bare cell is a letter."""
        cut = self.breaks | self._separators(separator.encode())
        starts, ends, bounds = self._cells(cut)
        lines, misquoted = np.arange(len(bounds) - 1), []
        if b'"' in self.text:
            if not self._plainly_quoted(starts, ends):
                cut &= ~_inside_quotes(self.chars, cut, self.blank & ~cut)
                cut[-1] |= to_the_end
                starts, ends, bounds = self._cells(cut)
                lines = np.searchsorted(np.flatnonzero(self.breaks), starts[bounds[:-1]]) - 1
                misquoted = self._misquoted(starts, ends)
            starts, ends = self._unquoted(starts, ends, self.blank & ~cut)
        rows = Rows.between(bounds, self._texts(starts, ends), self.line + lines)
        rows.misquoted[np.searchsorted(bounds, misquoted, "right") - 1] = True
        return rows

    def _cells(self, cut: Bools) -> tuple[Ints, Ints, Ints]:
        """Where the cells of whole rows start and end, and with which cell each row starts."""
        cuts = np.flatnonzero(cut)
        bounds = np.flatnonzero(self.breaks.take(cuts))
        cuts = cuts[: bounds[-1] + 1]
        self.used = int(cuts[-1])
        return *_stripped(cuts[:-1] + 1, cuts[1:], self.blank & ~cut, cut), bounds

    def _separators(self, separator: bytes) -> Bools:
        """Of a separator of several bytes the last one cuts, and the others become blanks."""
        if len(separator) == 1:
            return self.chars == separator[0]
        found = _bytes_of([separator], self.chars)
        self.blank[found] = True
        cut = np.zeros(len(self.chars), bool)
        cut[found[len(separator) - 1 :: len(separator)]] = True
        return cut

    def _enclosed(self, starts: Ints, ends: Ints) -> Bools:
        opened, closed = self.chars.take(starts) == _QUOTE, self.chars.take(ends - 1) == _QUOTE
        return opened & closed & (ends - starts > 1)

    def _plainly_quoted(self, starts: Ints, ends: Ints) -> bool:
        """Whether every quotation mark is one of a pair around a cell."""
        quotes = np.count_nonzero(self.chars == _QUOTE)
        return bool(quotes == 2 * np.count_nonzero(self._enclosed(starts, ends)))

    def _unquoted(self, starts: Ints, ends: Ints, blank: Bools) -> tuple[Ints, Ints]:
        enclosed = self._enclosed(starts, ends)
        return _stripped(starts + enclosed, ends - enclosed, blank, self.chars == _QUOTE)

    def _misquoted(self, starts: Ints, ends: Ints) -> list[int]:
        """The cells that open a quotation, and do not end where it does."""
        quotes = np.flatnonzero(self.chars == _QUOTE)
        opened = np.flatnonzero(self.chars.take(starts) == _QUOTE)
        counts = np.searchsorted(quotes, ends[opened]) - np.searchsorted(quotes, starts[opened])
        doubtful = opened[(counts != 2) | (self.chars.take(ends[opened] - 1) != _QUOTE)].tolist()
        return [i for i in doubtful if not _WELL_QUOTED.fullmatch(self.text, starts[i], ends[i])]

    def _texts(self, starts: Ints, ends: Ints) -> Texts:
        kind = "int32" if len(self.buffer) < 2**31 else "int64"
        return Texts(self.buffer, starts.astype(kind) + self.offset, (ends - starts).astype(kind))


def _is_blank(chars: Bytes) -> Bools:
    """A space, or one of the five controls from tab to carriage return."""
    return (chars == ord(" ")) | (chars - ord("\t") < 5)


def _inside_quotes(chars: Bytes, cut: Bools, blank: Bools) -> Bools:
    """Which bytes lie in a quotation.

    A run of an even number of marks changes nothing. An odd run at what may be a cell's start opens
    a quotation or closes one, and any other odd run leaves none open.
    """
    is_quote = chars == _QUOTE
    edges = np.flatnonzero(is_quote[1:] != is_quote[:-1])
    before_runs = edges[::2][(edges[1::2] - edges[::2]) & 1 == 1]
    toggles = cut.take(_last_ink(blank, before_runs))
    tally = np.cumsum(toggles)
    inside = (tally - np.maximum.accumulate(tally * ~toggles)) & 1 == 1
    return np.repeat(np.append(False, inside), np.diff(before_runs + 1, prepend=0, append=len(cut)))


def _stripped(starts: Ints, ends: Ints, blank: Bools, border: Bools) -> tuple[Ints, Ints]:
    """The cells without their outer blanks, which can only lie beside a `border`."""
    if (border[:-1] & blank[1:]).any():
        starts = _first_ink(blank, starts)
    if (blank[:-1] & border[1:]).any():
        ends = np.maximum(starts, _last_ink(blank, ends - 1) + 1)
    return starts, ends


def _first_ink(blank: Bools, positions: Ints) -> Ints:
    """The first byte that is no blank, at or after each position."""
    positions = positions + blank.take(positions)
    if (further := np.flatnonzero(blank.take(positions))).size:
        inks = np.flatnonzero(blank[:-1] & ~blank[1:]) + 1
        positions[further] = inks[np.searchsorted(inks, positions[further])]
    return positions


def _last_ink(blank: Bools, positions: Ints) -> Ints:
    """The last byte that is no blank, at or before each position."""
    positions = positions - blank.take(positions)
    if (further := np.flatnonzero(blank.take(positions))).size:
        inks = np.flatnonzero(~blank[:-1] & blank[1:])
        positions[further] = inks[np.searchsorted(inks, positions[further]) - 1]
    return positions


def _clock_starts(chars: Bytes) -> Bools:
    """Where `6:30` or `06:30` starts."""
    digit, starts = chars - ord("0") < 10, np.zeros(len(chars), bool)
    starts[:-3] = digit[:-3] & (chars[1:-2] == ord(":")) & digit[2:-1] & digit[3:]
    starts[:-1] |= digit[:-1] & starts[1:]
    return starts


def _bytes_of(characters: list[bytes], chars: Bytes) -> Ints:
    """The positions of all the bytes of those UTF-8 characters."""
    leads = np.flatnonzero(np.logical_or.reduce([chars == x for x in {c[0] for c in characters}]))
    found = []
    for size in {len(character) for character in characters}:
        spans = leads[:, None] + np.arange(size)
        spelled = chars.take(spans, mode="clip").view(f"S{size}")[:, 0]
        found.append(spans[np.isin(spelled, characters)])
    return np.concatenate(found, axis=None)
