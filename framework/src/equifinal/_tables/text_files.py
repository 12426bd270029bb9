"""A text file as rows of cells: its encoding and its separator."""

import csv
import io
import itertools
import re
from collections.abc import Iterator

import attrs
import charset_normalizer

from .._errors import InputError
from .cells import is_value
from .header import TOP_LINES, Row, Shape, find_shape, is_comment
from .layout import TableLayout

# A table has too few letters to tell one legacy code page from another: "°C" passes for Chinese.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
#: Ways to cut aligned text whose cells hold blanks: in quotes, before a unit or a clock, anywhere.
_ALIGNED = {
    "quoted": re.compile(r'"([^"]*)"|([^\s(\[]\S* [(\[][^)\]]{0,40}[)\]]|\S+)'),
    "clocks": re.compile(r'"([^"]*)"|(\S+(?: \d\d?:\d\d\S*| [(\[][^)\]]{0,40}[)\]])?)'),
    "wide": re.compile(r'"([^"]*)"|(\S+(?: \S+)*)'),
}


def as_utf8(raw: bytes, encoding: str | None) -> bytes:
    encodings = [encoding] if encoding else _ENCODINGS
    matches = charset_normalizer.from_bytes(
        raw,
        cp_isolation=encodings,
        threshold=100,
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    # Nearly any bytes are valid cp1252, whereas valid Unicode is no accident.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        raise InputError(
            f"this is not a workbook, a Parquet file or text in {encoding or 'a usual encoding'}. "
            'If it is text, set encoding, such as "shift_jis"; if it is compressed, unpack it.'
        )
    text = str(match).removesuffix("\x1a").encode()
    if b"\0" in text:
        line = text.count(b"\n", 0, text.index(b"\0")) + 1
        problem = 'there is a zero byte. Save the file again, or set encoding, such as "utf-16-le".'
        raise InputError(problem, f"line {line}")
    return text


def split_text(text: bytes, layout: TableLayout) -> tuple[Shape | None, Iterator[Row], str]:
    """The table's shape, its rows of data and its separator: the one that fits best."""
    top = list(itertools.islice(_lines(text, layout.skip), TOP_LINES))
    options = []
    for separator in _separators(top, layout.separator):
        rows = list(_rows(iter(top), separator, layout.skip, strict=False))
        if not (shape := find_shape(rows, layout)):
            continue
        if shape.misfit and len(names := shape.misfit[1]) == shape.width - 1:
            # R leaves the column of quoted row names out of the header.
            lines = (top[line - layout.skip - 1] for line in (shape.misfit[0], shape.first_line))
            if all(line.startswith('"') for line in lines):
                shape = attrs.evolve(shape, names=["", *names])
        options.append((_merit(shape, rows, separator, layout), shape, separator))
        if min(options[-1][0]) == 1:
            break
    if not options:
        return None, iter(()), ""
    _, shape, separator = max(options, key=lambda option: option[0])
    skip = shape.first_line - 1
    return shape, _rows(_lines(text, skip), separator, skip, strict=True), separator


def _separators(top: list[str], declared: str | None) -> list[str]:
    text = "".join(top)
    declared = declared or "".join(re.findall(r'^"?sep=(.)', text))
    blanks = list(_ALIGNED) if '"' in text else [" ", *_ALIGNED]
    if declared:
        return blanks if declared == " " else [declared]
    return [separator for separator in "\t;,|" if separator in text] + blanks


def _merit(shape: Shape, rows: list[Row], separator: str, layout: TableLayout) -> tuple[float, ...]:
    """How well a separator explains the file, the weightiest sign first."""
    rows = [row for row in rows if any(row[1]) and not is_comment(row[1])]
    fits = [shape.fits(cells) for line, cells in rows if line >= shape.first_line] or [True]
    blanks, names = separator == " " or separator in _ALIGNED, shape.names or []
    named = shape.names is not None
    if not shape.valued:  # Any line can pass for the header of a table of words.
        words = " ".join(names + rows[-1][1] * blanks).split()
        on_top = sum(line < shape.first_line for line, _ in rows) <= 1
        named &= 3 * sum(map(is_value, words)) <= len(words) and (on_top or not blanks)
    return (
        not layout.columns or len(layout.columns) == shape.width,
        not (blanks and any(re.match(r"[^(\[]*[,;]\S", name) for name in names)),
        blanks or shape.width > 1,
        2 * sum(fits) >= len(fits),
        named,
        bool(shape.valued),
        shape.width > 1,
        sum(fits) / len(fits),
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
