"""The one way in for every table: text files, those of other readers, DataFrames and arrays."""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from equifinal import MONTH_LENGTHS, InputError, blamed, listed, quoted

from .alignment import check_aligned
from .body import Body
from .cells import formatted, unguarded
from .decoding import decoded, escaped
from .delimited import split_text
from .grids import read_grid
from .header import TOP_LINES, Shape, find_shape
from .layout import TableLayout
from .lines import Block, lines_in
from .names import Names
from .table import Table
from .texts import Cells, Texts, rows_of

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 1_000_000_000
MOST_COLUMNS = 20_000
_PACKED = re.compile(rb"\x1f\x8b|BZh[1-9](1AY&SY|\x17rE8P\x90)|\xfd7zXZ\0|PK\x03\x04")
#: These formats are known by their first bytes, since many programs give text the suffix .xls.
_SIGNATURES: dict[str, bytes | tuple[bytes, ...]] = {
    ".xlsx": b"PK\x03\x04",
    ".xls": b"\xd0\xcf\x11\xe0",
    ".parquet": b"PAR1\x15",
    ".nc": (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"),
}
_AS_IT_COMES = TableLayout()


def read_table(
    source: "str | os.PathLike[str] | pd.DataFrame | Mapping[str, Any]",
    layout: TableLayout = _AS_IT_COMES,
    remarks: str | None = None,
    *,
    refuse_totals: bool = True,
    called: str = "the data table",
) -> Table:
    """Read a file (text, or any that a plugin reads), a DataFrame or a mapping of names to arrays.

    A line that cannot be a row is passed over if it starts with the regular expression `remarks`.
    A list that is no data, and whose last row may well be named "Mean", turns `refuse_totals` off.
    Messages name a file, and say `called` for any other table.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    name = called if path is None else path.name or str(path)
    try:
        if path is None:
            table = _from_arrays(name, None, source, layout)
        else:
            table = _from_file(name, path, layout, remarks)
    except InputError as error:
        error.place = f"{name}, {error.place}" if error.place else name
        error.problem = escaped(error.problem)
        error.args = (error.problem,)
        raise
    table.check(refuse_totals)
    return table.selected().converted()


def _from_file(name: str, path: Path, layout: TableLayout, remarks: str | None) -> Table:
    content = raw = _read_bytes(path)
    checksum, readers = hashlib.sha256(raw).hexdigest(), listed("reader")
    own = {
        x.removeprefix("tables/"): x for x in readers if x.removeprefix("tables/") in _SIGNATURES
    }
    by_suffix = [x for x in readers if x not in own.values()]
    suffixes = _claiming(path.name, by_suffix)
    if not suffixes and _PACKED.match(raw):
        from .compression import unpacked

        _refuse_large(len(content := unpacked(raw, MOST_BYTES)))
        suffixes = _claiming(path.stem, by_suffix)
    suffixes = suffixes or [own[x] for x, start in _SIGNATURES.items() if content.startswith(start)]
    if not suffixes:
        if grid := read_grid(content):
            return _from_arrays(name, checksum, grid, layout)
        shape, blocks = split_text(decoded(content, layout.encoding), layout)
        return _from_rows(name, checksum, shape, blocks, layout, remarks)
    with contextlib.ExitStack() as stack, blamed(f'the reader of "{suffixes[0]}"'):
        if content != raw:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "unpacked")
            path.write_bytes(content)
        read = readers[suffixes[0]](path, layout)
    if not isinstance(read, list):
        return _from_arrays(name, checksum, read, layout)
    rows = [[formatted(x, layout.decimal).replace("\0", "\ufffd") for x in row] for row in read]
    block = np.arange(layout.skip + 1, len(rows) + 1), rows[layout.skip :]
    shape = find_shape(lines_in([block]), layout, None)
    return _from_rows(name, checksum, shape, [block], layout, remarks)


def _claiming(name: str, readers: Sequence[str]) -> list[str]:
    """The reader of a file's suffix, if there is one. One from another plugin comes before ours."""
    found = [x for x in readers if name.lower().endswith(x.rpartition("/")[2].lower())]
    if len(others := [x for x in found if not x.startswith("tables/")]) > 1:
        raise InputError(f"the readers {quoted(others)} all claim this file. Uninstall one.")
    return others or found


def _read_bytes(path: Path) -> bytes:
    try:
        size = path.stat().st_size  # 0 for a pipe
        with path.open("rb") as file:
            raw = file.read(size or MOST_BYTES + 1) if size <= MOST_BYTES else b""
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot read {path} ({cause}). Check the file's name.") from None
    _refuse_large(size or len(raw))
    return raw


def _refuse_large(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"a table may have at most {MOST_BYTES:,} bytes, unpacked. Split it.")


def _from_rows(
    name: str,
    checksum: str,
    shape: Shape | None,
    blocks: Iterable[Block],
    layout: TableLayout,
    remarks: str | None,
) -> Table:
    if shape is None:
        raise InputError(f"the file is empty, or has no table in its first {TOP_LINES:,} lines.")
    if shape.width > MOST_COLUMNS:
        raise InputError(f"a table may have at most {MOST_COLUMNS:,} columns.")
    if shape.problem:
        raise shape.error(*shape.problem)
    if layout.columns or shape.names is None:
        names = _renamed(shape.width, layout.columns or ())
    else:
        names = [" ".join(unguarded(name).split()) for name in shape.names]
    columns, lines = (body := Body(shape, layout, remarks)).gather(blocks)
    kept = {i: f"column {i + 1}" for i, x in enumerate(columns) if names[i] or x.joined.strip("\0")}
    return Table(
        name=name,
        checksum=checksum,
        names=Names([names[i] or numbered for i, numbered in kept.items()], [*kept.values()]),
        cells=[columns[i] for i in kept],
        lines=lines,
        layout=layout,
        separator=shape.separator,
        empty_line=body.empty_line,
        marked_lines=body.marked,
    )


def _renamed(width: int, columns: Sequence[str]) -> list[str]:
    if len(columns) != width:
        raise InputError(f'"columns" has {len(columns)} names, but the table has {width} columns.')
    return list(columns)


def _from_arrays(name: str, checksum: str | None, source: Any, layout: TableLayout) -> Table:
    named = list(_named_arrays(source))
    names = [str(key).strip() for key, _ in named]
    names = _renamed(len(names), layout.columns) if layout.columns else names
    columns = [_column(key, values, layout) for key, (_, values) in zip(names, named, strict=True)]
    for key, cells in zip(names, columns, strict=True):
        if len(cells) != len(columns[0]):
            lengths = f'"{key}" has {len(cells):,} rows, but "{names[0]}" has {len(columns[0]):,}'
            raise InputError(f"{lengths}. Give all columns the same length.")
    if layout.rows:
        columns = [rows_of(cells, np.arange(len(cells)) < layout.rows) for cells in columns]
    kinds = [str(getattr(values, "dtype", "")) for _, values in named]
    categories = [key for key, kind in zip(names, kinds, strict=True) if kind == "category"]
    texts = [
        key
        for key, cells, (_, values) in zip(names, columns, named, strict=True)
        if not checksum and isinstance(cells, Texts) and any(isinstance(x, str) for x in values)
    ]
    stated = getattr(source, "attrs", {})
    lines = np.arange(len(columns[0]) if columns else 0) + 1
    # A DataFrame that a user has since changed may still have these.
    declared = stated if checksum and isinstance(stated.get("lines"), np.ndarray) else {}
    renamed = {key: name for (key, _), name in zip(named, names, strict=True)}
    return Table(
        levels={renamed[x]: y for x, y in declared.get("levels", {}).items() if x in renamed},
        target=renamed.get(declared.get("target")),
        separator="," if declared else None,
        units=stated["units"] if isinstance(stated.get("units"), Mapping) else {},
        calendar=next((x for x in MONTH_LENGTHS if x == stated.get("calendar")), None),
        name=name,
        checksum=checksum or _checksum(names, columns),
        names=Names(names, [f"column {i + 1}" for i in range(len(names))]),
        cells=columns,
        lines=declared.get("lines", lines)[: len(lines)],
        layout=layout,
        categories=categories,
        text_columns=texts,
        frequencies={x: k[7:-1] for x, k in zip(names, kinds, strict=True) if k[:7] == "period["},
    )


def _named_arrays(source: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(source, Mapping):
        check_aligned({f'"{key}"': values for key, values in source.items()})
        return source.items()
    import pandas as pd

    if not isinstance(source, pd.DataFrame):
        wanted = "a file name, a DataFrame or a mapping of names to arrays"
        raise InputError(f"a table must be {wanted}, not a {type(source).__name__}.")
    index = source.index
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and index.name is None:
        index = index.rename("time" if "time" not in source else "index")
    levels = [(key, level) for level, key in enumerate(index.names) if key is not None]
    indexes = [(key, index.get_level_values(level)) for key, level in levels if key not in source]
    return [*indexes, *source.items()]


def _column(name: str, values: Any, layout: TableLayout) -> Cells:
    """A copy of the values: numbers and dates as they are, and anything else as text."""
    if str(getattr(values, "dtype", "")).startswith("period"):
        values = values.array.to_timestamp()
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.array(values)
    except ValueError:
        array = np.empty(())
    if array.ndim != 1:
        raise InputError(f'"{name}" must be a flat list or array, with one value for each row.')
    if array.dtype.kind in "fiubM":
        return array
    return Texts.of(formatted(value, layout.decimal) for value in values)


def _checksum(names: list[str], columns: list[Cells]) -> str:
    digest = hashlib.sha256()
    for name, cells in zip(names, columns, strict=True):
        if isinstance(cells, Texts):
            kind, content = "text", repr(cells.strings).encode()
        else:
            kind, content = str(cells.dtype), cells.tobytes()
        digest.update(repr((name, kind, len(cells))).encode() + content)
    return digest.hexdigest()
