"""A table as programs print it, with rules and fixed-width fields, made into a plain one.

Each line keeps its number, so that an error points into the program's own file.
"""

import re
from collections.abc import Sequence
from itertools import accumulate

_RULE = re.compile(rb"^(?=[-=_ \t+|]+\r?$)[^\r\n]*[-=_]{4}[^\r\n]*", re.MULTILINE)


def plain_table(printed: bytes, widths: Sequence[int]) -> bytes:
    """A blank parts the fields of each line that ends within the last of the `widths`."""
    if any(mark * 4 in printed for mark in (b"-", b"=", b"_")):  # Far quicker than the pattern.
        printed = _RULE.sub(b"", printed)
    if not widths:
        return printed
    ends = list(accumulate(widths))
    fields = list(map(slice, [0, *ends], ends))
    return b"".join(_parted(line.rstrip(), fields) + b"\n" for line in printed.splitlines())


def _parted(line: bytes, fields: Sequence[slice]) -> bytes:
    if not fields[-1].start < len(line) <= fields[-1].stop:
        return line
    return b" ".join(line[field] for field in fields)
