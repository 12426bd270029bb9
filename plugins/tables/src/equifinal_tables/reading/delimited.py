"""Text into rows of cells, by the first separator under which it is a table with a header."""

import csv
import io
import itertools
import re
from collections.abc import Iterator

import numpy as np

from equifinal import InputError

from .body import Body
from .cells import is_number, is_value
from .header import TOP_LINES, Shape, find_shape
from .layout import TableLayout
from .lines import BLOCK_ROWS, MISQUOTED, Block, EvenRows, Line, lines_in

#: In NIST's reference datasets, all down to this label is description.
_NIST = re.compile(r"NIST/ITL StRD\s.*?^(Data:)(?:[ \t]+[xy]\d*)+\s*?$", re.DOTALL | re.MULTILINE)
_QUOTED, _UNIT, _CLOCK = r'"(?:[^"]|"")*+"', r" [(\[][^)\]]{0,40}[)\]]", r" (?=\d\d?:\d\d)"
#: A cell of aligned text keeps the blank before a unit; or none; or that before a clock time too;
#: or every single one.
_ALIGNED = [
    re.compile(rf"({_QUOTED}(?!\S)|\S++(?:(?:{kept})\S*+)*+)\s*+")
    for kept in (rf'(?<![")\]]){_UNIT}', "(?!)", rf'(?<![")\]]){_UNIT}|{_CLOCK}', r" (?=\S)")
]
_BEFORE_CLOCK = re.compile(rf"{_CLOCK}(?<=\S )")
_TOP_ROWS, _LETTERS_AT_ONCE = (TOP_LINES // BLOCK_ROWS + 1) * BLOCK_ROWS, 2**15
LONGEST_LINE = 10_000_000


def split_text(text: str, layout: TableLayout) -> tuple[Shape | None, Iterator[Block]]:
    for end in range(LONGEST_LINE, len(text), LONGEST_LINE):
        if all(text.find(mark, end - LONGEST_LINE, end) < 0 for mark in "\n\r"):
            raise InputError(f"a line may have at most {LONGEST_LINE:,} letters. Is this a table?")
    skip, declared = layout.skip, layout.separator
    if not skip and (nist := _NIST.match(text)):
        text = "\n" * text.count("\n", 0, nist.end(1)) + text[nist.end(1) :]
    if not skip and (hint := re.match(r'"?sep=(.)', text)):  # Excel's
        skip, declared = 1, declared or hint[1].strip('"\r') or None
    separators = [x for x in declared or "\t;|," if x != " " and (declared or x in text)]
    found: dict[Shape, tuple[bool, Iterator[Block]]] = {}
    cuts: list[str | re.Pattern[str]] = [*separators, *_ALIGNED * (declared in (None, " "))]
    for cut in cuts:
        separator = cut if isinstance(cut, str) else " "
        raw = _unpadded(text, separator).encode(errors="surrogatepass")
        top = _as_typed(lines_in(_blocks(raw, skip, cut)), raw, separator.replace(" ", ","))
        shape = find_shape(top, layout, separator)
        if shape and (declared or not _is_miscut(shape, list(found), text, layout)):
            fits, blocks = _fits(shape, _blocks(raw, skip, cut), layout), _blocks(raw, skip, cut)
            if fits and shape.row.data and _has_names(shape, layout):
                return shape, blocks
            found[shape] = fits, blocks
    best = max(found, key=lambda x: _preference(x, found[x][0], layout), default=None)
    return best, found[best][1] if best else iter(())


def _unpadded(text: str, separator: str) -> str:
    """Without the blanks around quoted cells, which the csv module takes for a fault."""
    if separator == " " or '"' not in text or '" ' not in text:
        return text
    inside = rf"[^{re.escape(separator)}\r\n]"
    return re.sub(rf"(?<!{inside}) *+({_QUOTED}) *(?!{inside})", r"\1", text)


def _lines(raw: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(raw), "utf-8", "surrogatepass", newline="")


def _blocks(raw: bytes, skip: int, cut: str | re.Pattern[str]) -> Iterator[Block]:
    def by_row(lines: Iterator[str], skip: int) -> Iterator[Block]:
        return _delimited(lines, skip, cut) if isinstance(cut, str) else _aligned(lines, skip, cut)

    file, skip = _lines(raw), min(skip, len(raw))
    done = skip + _TOP_ROWS  # With quotation marks, a cell may run on past any line.
    yield from by_row(itertools.islice(file, skip, None if b'"' in raw else done), skip)
    while text := file.read(_LETTERS_AT_ONCE) + file.readline():
        if rows := _even_rows(text, cut):
            yield np.arange(len(rows)) + done + 1, rows
            done += len(rows)
        else:
            yield from by_row(iter(lines := list(io.StringIO(text, newline=""))), done)
            done += len(lines)


def _even_rows(text: str, cut: str | re.Pattern[str]) -> EvenRows | None:
    """Lines with no quotation mark, cut all at once, if each has the same number of cells."""
    text = text.replace("\r\n", "\n") if "\r" in text else text
    if "\r" in text or not text.endswith("\n") or len(text) >= csv.field_size_limit():
        return None
    if isinstance(cut, str):
        cells = text.replace("\n", f"{cut}\0{cut}").split(cut)[:-1]
    elif cut in _ALIGNED[:3] and "(" not in text and "[" not in text:
        text = _BEFORE_CLOCK.sub('"', text) if cut is _ALIGNED[2] else text
        cells = text.replace("\n", " \0 ").split()
    else:
        return None
    width, count = cells.index("\0"), text.count("\n")
    if width < 2 or cells[width :: width + 1] != ["\0"] * count:
        return None
    columns = ["\0".join(cells[at :: width + 1]).replace('"', " ") for at in range(width)]
    return EvenRows(columns, count)


def _delimited(lines: Iterator[str], skip: int, separator: str) -> Iterator[Block]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        first, rows = skip + reader.line_num + 1, list[list[str]]()
        try:
            rows += itertools.islice(reader, BLOCK_ROWS)
        except csv.Error:
            rows.append([MISQUOTED])
        if not rows:
            return
        numbers = np.arange(first, first + len(rows))
        if numbers[-1] < (last := skip + reader.line_num):  # A quoted cell has several lines.
            heights = [1 + len(re.findall("\r\n?|\n", ",".join(row))) for row in rows[:-1]]
            numbers = np.cumsum([first, *heights])
            rows[-1] += [MISQUOTED] if rows[-1] == [MISQUOTED] and numbers[-1] < last else []
        yield numbers, rows


def _aligned(lines: Iterator[str], skip: int, cell: re.Pattern[str]) -> Iterator[Block]:
    for first in itertools.count(skip + 1, BLOCK_ROWS):
        if not (block := list(itertools.islice(lines, BLOCK_ROWS))):
            return
        rows = list(map(cell.findall, map(str.lstrip, block)))
        if '"' in "".join(block):
            rows = [list(map(_unquoted, row)) for row in rows]
        yield np.arange(first, first + len(rows)), rows


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, cell) else cell


def _as_typed(lines: Iterator[Line], raw: bytes, mark: str) -> Iterator[Line]:
    """With what their cells do not show of them."""
    numbered = enumerate(_lines(raw), 1)
    for line in lines:
        whole = next(text for number, text in numbered if number == line.number)
        line.spaced = whole.partition(mark)[2].startswith(" ")
        line.starts_quoted = whole.lstrip().startswith('"')
        yield line


def _is_miscut(shape: Shape, earlier: list[Shape], text: str, layout: TableLayout) -> bool:
    names = shape.names or ()
    if shape.separator == " ":
        # Nearly any text can be cut at blanks, which must not make a faulty table look sound.
        delimited = [x for x in earlier if x.separator != " "]
        if delimited and any(re.match(r"[^(\[]*[,;](\S|$)", name) for name in names):
            return True
        return any(_has_names(x, layout) and (x.row.data or shape.width == 1) for x in delimited)
    if shape.separator == "\t":
        # Tabs may only align: runs of them push a row beyond the header, or blanks stand for some.
        pushed = rf"(?m)^(?=.*\t\t)(?:[^\t\n]*\t){{{shape.width},}}+\S"
        if "\t\t" in text and re.search(pushed, text):
            return True
        for name, cell in zip(names, shape.row.cells, strict=False):
            several = len(name.split()) == len(cell.split()) > 1 and not is_value(cell)
            if several and all(map(is_number, cell.split())):
                return True
    return shape.width == 1


def _has_names(shape: Shape, layout: TableLayout) -> bool:
    return len(layout.columns) == shape.width if layout.columns else shape.names is not None


def _fits(shape: Shape, blocks: Iterator[Block], layout: TableLayout) -> bool:
    """Whether the first rows can be read like this. A separator that cuts nothing but the header
    is part of a name, as in P(a|b)."""
    if shape.problem or len(shape.row.cells) == 1 < shape.width:
        return False
    if shape.separator == " ":  # Only a later row may show which blanks belong to a cell.
        try:
            Body(shape, layout, None).gather(itertools.islice(blocks, _TOP_ROWS // BLOCK_ROWS))
        except InputError:
            return False
    return shape.row.reach <= shape.width


def _preference(shape: Shape, fits: bool, layout: TableLayout) -> tuple[int, ...]:
    """Among words alone the highest header counts, so that no row passes for a title."""
    named, numeric = _has_names(shape, layout), bool(shape.row.data)
    height = 0 if numeric else -shape.start
    return named and numeric, named and shape.separator != " ", numeric, fits, height
