"""Writing columns as CSV: every digit kept, and no text that a spreadsheet would run."""

import itertools
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from equifinal_tables.reading.cells import is_formula, needs_guard

_BLOCK_CELLS = 32_768
# A signed number, or an offset from UTC.
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|\d\d(:\d\d)+)", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[,;|\t"\r\n]')


def write_csv(
    path: str | os.PathLike[str], columns: Mapping[str, ArrayLike], *, verbatim: bool = False
) -> None:
    """Write columns of equal length as UTF-8. A gap is an empty cell.

    `verbatim` is for text that `Table.cells` gave: only a formula is then guarded, and not `NA`.
    """
    arrays = [np.asarray(values) for values in columns.values()]
    if len({array.shape for array in arrays}) != 1 or arrays[0].ndim != 1:
        shapes = {name: array.shape for name, array in zip(columns, arrays, strict=True)}
        raise ValueError(f"a CSV file needs flat columns of one length, not {shapes}")
    # Neighbouring columns of floats are spelled together, which saves a string for each cell.
    groups = []
    for floating, group in itertools.groupby(arrays, lambda array: array.dtype.kind == "f"):
        run = list(map(_in_coarsest_unit, group))
        groups += [run] if floating else [[array] for array in run]
    step, empty = 1 + _BLOCK_CELLS // len(arrays), b"," * (len(arrays) - 1)
    with Path(path).open("wb") as file:
        file.write(b",".join(_text(name, i == 0) for i, name in enumerate(columns)) + b"\n")
        for start in range(0, len(arrays[0]), step):
            blocks = ([array[start : start + step] for array in group] for group in groups)
            parts = [_cells(block, i == 0, verbatim) for i, block in enumerate(blocks)]
            rows = parts[0] if len(parts) == 1 else list(map(b",".join, zip(*parts, strict=True)))
            if empty in rows:  # which a reader could not tell from no row at all
                rows = [b"NaN" + row if row == empty else row for row in rows]
            file.write(b"\n".join(rows) + b"\n")


def _cells(block: list[NDArray[Any]], leading: bool, verbatim: bool) -> list[bytes]:
    speller = _SPELLERS.get(block[0].dtype.kind)
    return speller(*block) if speller else _texts(block[0], leading, verbatim)


def _in_coarsest_unit(column: NDArray[Any]) -> NDArray[Any]:
    """Dates as days if all are midnight, and otherwise with no more decimals than they need."""
    for unit in ("D", "s", "ms", "us") if column.dtype.kind == "M" else ():
        coarse = column.astype(f"datetime64[{unit}]")
        if ((coarse == column) | np.isnat(column)).all():
            return coarse
    return column


def _floats(*columns: NDArray[Any]) -> list[bytes]:
    block = np.stack(columns, axis=1, dtype=np.float64)
    text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    special = block[~np.isfinite(block)]
    if special.size:  # JSON spells them all as null
        words = np.where(np.isnan(special), b"", np.where(special > 0, b"inf", b"-inf"))
        text = text.replace(b"null", b"%b") % tuple(words.tolist())
    return text.split(b"],[")


def _integers(column: NDArray[Any]) -> list[bytes]:
    return orjson.dumps(column.tolist())[1:-1].split(b",")


def _dates(column: NDArray[Any]) -> list[bytes]:
    return np.where(np.isnat(column), b"", column.astype(bytes)).tolist()


def _texts(column: NDArray[Any], leading: bool, verbatim: bool) -> list[bytes]:
    labels = ["" if _is_missing(value) else str(value) for value in column.tolist()]
    spellings = {label: _text(label, leading, verbatim) for label in set(labels)}
    return [spellings[label] for label in labels]


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def _text(text: str, leading: bool, verbatim: bool = False) -> bytes:
    if _NUMBER.fullmatch(text):
        return text.encode()
    if is_formula(text) if verbatim else needs_guard(text, leading or text.startswith("'")):
        text = f"'{text}"
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")


_SPELLERS: dict[str, Callable[..., list[bytes]]] = {
    "f": _floats,
    "i": _integers,
    "u": _integers,
    "M": _dates,
}
