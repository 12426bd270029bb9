"""Choosing the separator of a text file: the first under which it is a table with a header."""

import io
import itertools
import re
from collections.abc import Iterator

import attrs

from .body import Body
from .cells import is_number, is_value
from .header import Shape, find_shape
from .layout import TableLayout
from .lines import Line, lines_in, top_rows
from .rows import Rows
from .splitting import ALIGNED, split

#: In NIST's reference datasets, all down to this label is description.
_NIST = re.compile(rb"NIST/ITL StRD\s.*?^(Data:)(?:[ \t]+[xy]\d*)+\s*?$", re.DOTALL | re.MULTILINE)
_HINT = re.compile(r'"?sep=(.)')


@attrs.frozen
class _Reading:
    way: str
    shape: Shape
    has_names: bool
    fits: bool
    rows: Iterator[Rows]


def split_text(text: bytes, layout: TableLayout) -> tuple[Shape | None, Iterator[Rows]]:
    skip, declared = layout.skip, layout.separator
    if not skip and (nist := _NIST.match(text)):
        text = b"\n" * text.count(b"\n", 0, nist.end(1)) + text[nist.end(1) :]
    if not skip and (hint := _HINT.match(text[:16].decode(errors="ignore"))):  # Excel's
        skip, declared = 1, declared or hint[1].strip('"\r') or None
    ways = [*(separator for separator in "\t;|," if ord(separator) in text), *ALIGNED]
    readings: list[_Reading] = []
    for way in ways if not declared else list(ALIGNED) if declared == " " else [declared]:
        reading = _reading(text, skip, way, layout)
        if not reading or (way in ALIGNED and _hides_a_fault(reading, readings, text)):
            continue
        if reading.shape.width > 1 or way in ALIGNED or declared:
            readings.append(reading)
            if reading.has_names and reading.fits and reading.shape.row.data:
                readings = [reading]
                break
    best = max(readings, key=_preference, default=None)
    return (best.shape, best.rows) if best else (None, iter(()))


def _reading(text: bytes, skip: int, way: str, layout: TableLayout) -> _Reading | None:
    blocks, rows = itertools.tee(split(text, skip, way))
    top = list(top_rows(blocks, skip))
    lines = _as_typed(lines_in(top), text, "," if way in ALIGNED else way)
    if not (shape := find_shape(lines, layout, " " if way in ALIGNED else way)):
        return None
    if way == "\t" and not layout.separator and _has_blanks_for_tabs(shape):
        return None
    has_names = len(layout.columns) == shape.width if layout.columns else shape.names is not None
    return _Reading(way, shape, has_names, Body(shape, layout).fits(top), rows)


def _as_typed(lines: Iterator[Line], text: bytes, separator: str) -> Iterator[Line]:
    """With what their cells do not show of them."""
    typed = enumerate(io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""), 1)
    for line in lines:
        whole = next(x for number, x in typed if number == line.number)
        line.spaced = whole.partition(separator)[2].startswith(" ")
        line.starts_quoted = whole.lstrip().startswith('"')
        yield line


def _has_blanks_for_tabs(shape: Shape) -> bool:
    """Whether a cell is several numbers under as many names, as `1980 01` under `Year Mnth`."""
    return any(
        len(name.split()) == len(cell.split()) and all(map(is_number, cell.split()))
        for name, cell in zip(shape.names or (), shape.row.cells, strict=False)
        if " " in cell and not is_value(cell)
    )


def _hides_a_fault(aligned: _Reading, others: list[_Reading], text: bytes) -> bool:
    """Nearly any text can be cut at blanks, which must not make a faulty table look sound."""
    delimited, shape = [x for x in others if x.way not in ALIGNED], aligned.shape
    if delimited and any(re.match(r"[^(\[]*[,;](\S|$)", name) for name in shape.names or ()):
        return True
    tables = [x for x in delimited if x.has_names and (x.shape.row.data or shape.width == 1)]
    return any(x.way != "\t" or b"\t\t" not in text for x in tables)  # Runs of tabs may align.


def _preference(reading: _Reading) -> tuple[int, ...]:
    """Among words alone the highest header counts, so that no row passes for a title."""
    numeric, delimited = bool(reading.shape.row.data), reading.way not in ALIGNED
    named, height = reading.has_names, 0 if numeric else -reading.shape.start
    return named and numeric, named and delimited, numeric, reading.fits, height
