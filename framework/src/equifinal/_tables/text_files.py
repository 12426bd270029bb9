"""A text file as rows of cells: its encoding and its separator."""

import csv
import io
import itertools
import re
from collections.abc import Iterator

import charset_normalizer

from .._errors import InputError
from .header import Row, Shape, find_shape
from .layout import TableLayout

MOST_LINES_ABOVE = 1_000
# A table has too few letters to tell one legacy code page from another: "°C" passes for Chinese.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]
#: Ways to cut aligned text whose cells hold blanks: in quotes, before a unit or a clock, anywhere.
_ALIGNED = {
    "quoted": re.compile(r'"([^"]*)"|([^\s(\[]\S* [(\[][^)\]]{0,40}[)\]]|\S+)'),
    "clocks": re.compile(r'"([^"]*)"|(\S+(?: \d\d?:\d\d\S*| [(\[][^)\]]{0,40}[)\]])?)'),
    "wide": re.compile(r'"([^"]*)"|(\S+(?: \S+)*)'),
}


def as_utf8(raw: bytes, encoding: str | None) -> bytes:
    encodings = [encoding] if encoding else _ENCODINGS
    match = charset_normalizer.from_bytes(
        raw,
        cp_isolation=encodings,
        threshold=100,
        preemptive_behaviour=False,
        enable_fallback=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"this is not a workbook, a Parquet file or text in {encoding or 'a usual encoding'}. "
            'If it is text, set encoding, such as "shift_jis"; if it is compressed, unpack it.'
        )
    return text.removesuffix("\x1a").encode()


def split_text(text: bytes, layout: TableLayout) -> tuple[Shape | None, Iterator[Row], str]:
    """The table's shape, its rows of data and its separator: the first that fits a header."""
    top = list(itertools.islice(_lines(text, layout.skip), MOST_LINES_ABOVE + 50))
    separators = ["\t", ";", ",", "|", " "]
    if declared := layout.separator or "".join(re.findall(r'^"?sep=(.)', "".join(top[:1]))):
        separators = [declared]
    if " " in separators:
        separators += _ALIGNED
        if any('"' in line for line in top):
            separators.remove(" ")
    options = []
    for separator in separators:
        if separator in "\t;,|" and not declared and not any(separator in line for line in top):
            continue
        rows = list(_rows(iter(top), separator, layout.skip, strict=False))
        if shape := find_shape(rows, layout.columns):
            options.append((_merit(shape, rows, layout), shape, separator))
            if all(options[-1][0]):
                break
    if not options:
        return None, iter(()), ""
    _, shape, separator = max(options, key=lambda option: option[0])
    skip = shape.first_line - 1
    return shape, _rows(_lines(text, skip), separator, skip, strict=True), separator


def _merit(shape: Shape, rows: list[Row], layout: TableLayout) -> tuple[bool, ...]:
    widths = [len(cells) for line, cells in rows if line >= shape.first_line and any(cells)]
    return (
        not layout.columns or len(layout.columns) == shape.width,
        shape.width > 1 or bool(shape.valued),
        bool(shape.valued),
        shape.names is not None,
        shape.width > 1,
        2 * widths.count(shape.width) >= len(widths),
    )


def _lines(text: bytes, skip: int) -> Iterator[str]:
    return itertools.islice(io.TextIOWrapper(io.BytesIO(text), "utf-8-sig", newline=""), skip, None)


def _rows(lines: Iterator[str], separator: str, skipped: int, *, strict: bool) -> Iterator[Row]:
    if separator == " ":
        return enumerate(map(str.split, lines), skipped + 1)
    if cell := _ALIGNED.get(separator):
        return enumerate(([a or b for a, b in cell.findall(line)] for line in lines), skipped + 1)
    return _delimited_rows(lines, separator, skipped, strict)


def _delimited_rows(
    lines: Iterator[str], separator: str, skipped: int, strict: bool
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, cells
            line = skipped + 1 + reader.line_num
    except csv.Error as error:
        if strict:
            problem = f"a quotation mark is misplaced or never closed ({error}). Correct it."
            raise InputError(problem, f"line {line}") from None
