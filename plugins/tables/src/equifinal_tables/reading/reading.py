"""The one way in for every table: text files, workbooks, Parquet, DataFrames and arrays."""

import hashlib
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from equifinal import InputError, Ints

from .body import Body, refuse_oversize, rows_are_labelled
from .cells import CellError, Cells, spelled, unguarded
from .compression import unpacked
from .header import Shape, find_shape
from .layout import TableLayout
from .lines import TOP_LINES, lines_in, top_rows
from .names import Names
from .rows import Rows
from .separators import split_text
from .table import Table
from .text_files import as_utf8, escaped
from .texts import Texts
from .totals import refuse_totals

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 1_000_000_000
MOST_COLUMNS = 20_000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_AS_IT_COMES = TableLayout()


def read_table(
    source: "str | os.PathLike[str] | pd.DataFrame | Mapping[str, Any]",
    layout: TableLayout = _AS_IT_COMES,
    remarks: str | None = None,
) -> Table:
    """Read a file (text, workbook or Parquet), a DataFrame or a mapping of names to arrays.

    A line that cannot be a row is passed over if it starts with the regular expression `remarks`.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    name = "the data table" if path is None else path.name or str(path)
    try:
        if path is None:
            return _from_arrays(name, None, source, layout)
        return _from_file(name, _read_bytes(path), layout, remarks)
    except InputError as error:
        error.place = f"{name}, {error.place}" if error.place else name
        error.problem = escaped(error.problem)
        error.args = (error.problem,)
        raise


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size <= MOST_BYTES and len(raw := file.read(size or MOST_BYTES + 1)) <= MOST_BYTES:
                return raw
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot read {path} ({cause}). Check the file's name.") from None
    raise _too_large()


def _too_large() -> InputError:
    return InputError(f"a table's file may have at most {MOST_BYTES:,} bytes, unpacked. Split it.")


def _from_file(name: str, raw: bytes, layout: TableLayout, remarks: str | None) -> Table:
    checksum = hashlib.sha256(raw).hexdigest()
    if len(raw := unpacked(raw, MOST_BYTES)) > MOST_BYTES:
        raise _too_large()
    if raw.startswith(b"PAR1") and b"\0" in raw:
        return _from_arrays(name, checksum, _parquet_frame(raw), layout)
    rows: Iterable[Rows]
    if raw.startswith(_WORKBOOKS):
        from .workbooks import sheet_rows

        rows, known = [sheet_rows(raw, layout)], True
        shape = find_shape(lines_in(top_rows(rows, layout.skip)), layout, None)
    else:
        text, known = as_utf8(raw, layout.encoding)
        shape, rows = split_text(text, layout)
    if shape is None:
        raise InputError(f"the file is empty, or has no table in its first {TOP_LINES:,} lines.")
    names, body = _names(shape, layout), Body(shape, layout, remarks)
    (columns, lines), empty_line = body.gather(rows), body.empty_line
    kept = [i for i, cells in enumerate(columns) if names[i] or cells.lengths.any()]
    doubtful = empty_line and not rows_are_labelled(names, columns)
    return _checked(
        name=name,
        checksum=checksum,
        names=Names([names[i] or f"column {i + 1}" for i in kept], kept, known),
        cells=[columns[i] for i in kept],
        lines=lines,
        layout=layout,
        line_word="line" if shape.separator else "row",
        separator=shape.separator,
        doubtful_line=empty_line if doubtful else None,
        marked_lines=body.marked,
    )


def _names(shape: Shape, layout: TableLayout) -> list[str]:
    if shape.width > MOST_COLUMNS:
        raise InputError(f"a table may have at most {MOST_COLUMNS:,} columns.")
    if shape.problem:
        raise shape.error(*shape.problem)
    if layout.columns or shape.names is None:
        return _renamed(shape.width, layout.columns or ())
    return [" ".join(unguarded(name).split()) for name in shape.names]


def _renamed(width: int, columns: Sequence[str]) -> list[str]:
    if len(columns) != width:
        raise InputError(f'"columns" has {len(columns)} names, but the table has {width} columns.')
    return list(columns)


def _parquet_frame(raw: bytes) -> "pd.DataFrame":
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError('Parquet files need pyarrow. Run "pip install pyarrow".') from None
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(raw))
        refuse_oversize(file.metadata.num_rows, file.metadata.num_columns)
        return file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file is damaged ({error}). Save it again.") from None


def _from_arrays(name: str, checksum: str | None, source: Any, layout: TableLayout) -> Table:
    named = list(_named_arrays(source))
    names = [str(key).strip() for key, _ in named]
    names = _renamed(len(names), layout.columns) if layout.columns else names
    columns = [_column(key, values, layout) for key, (_, values) in zip(names, named, strict=True)]
    for key, cells in zip(names, columns, strict=True):
        if len(cells) != len(columns[0]):
            lengths = f'"{key}" has {len(cells):,} rows, but "{names[0]}" has {len(columns[0]):,}'
            raise InputError(f"{lengths}. Give all columns the same length.")
    columns = [cells[: layout.rows] for cells in columns]
    kinds = [str(getattr(values, "dtype", "")) for _, values in named]
    categories = [key for key, kind in zip(names, kinds, strict=True) if kind == "category"]
    return _checked(
        name=name,
        checksum=checksum or _checksum(names, columns),
        names=Names(names, range(len(names)), encoding_known=True),
        cells=columns,
        lines=np.arange(len(columns[0]) if columns else 0) + 1,
        layout=layout,
        categories=categories,
        frequencies={x: k[7:-1] for x, k in zip(names, kinds, strict=True) if k[:7] == "period["},
    )


def _named_arrays(source: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(source, Mapping):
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
    return Texts.of(spelled(value, layout.decimal) for value in values)


def _checksum(names: list[str], columns: list[Cells]) -> str:
    digest = hashlib.sha256()
    for name, cells in zip(names, columns, strict=True):
        if isinstance(cells, Texts):
            kind, content = "text", repr(cells.strings()).encode()
        else:
            kind, content = str(cells.dtype), cells.tobytes()
        digest.update(repr((name, kind, len(cells))).encode() + content)
    return digest.hexdigest()


def _checked(
    *, cells: list[Cells], lines: Ints, layout: TableLayout, line_word: str = "row", **fields: Any
) -> Table:
    if not len(lines) or not cells:
        raise InputError("the table has no rows of data.")
    try:
        refuse_totals(cells, layout)
    except CellError as error:
        raise InputError(error.problem, f"{line_word} {lines[error.row]}") from None
    return Table(cells=cells, lines=lines, layout=layout, line_word=line_word, **fields)
