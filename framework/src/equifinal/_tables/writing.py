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

from .cells import FORMULA

_BLOCK_CELLS = 32_768
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", re.ASCII | re.IGNORECASE)
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')


def write_csv(path: str | os.PathLike[str], columns: Mapping[str, ArrayLike]) -> None:
    """Write columns of equal length as UTF-8. A gap is an empty cell."""
    arrays = [np.asarray(values) for values in columns.values()]
    if len({array.shape for array in arrays}) != 1 or arrays[0].ndim != 1:
        shapes = {name: array.shape for name, array in zip(columns, arrays, strict=True)}
        raise ValueError(f"a CSV file needs flat columns of one length, not {shapes}")
    # Neighbouring columns of floats are spelled together, which saves a string for each cell.
    groups: list[tuple[Callable[[NDArray[Any]], list[bytes]], list[NDArray[Any]]]] = []
    for floating, group in itertools.groupby(arrays, lambda array: array.dtype.kind == "f"):
        groups += [(_floats, list(group))] if floating else [(_speller(a), [a]) for a in group]
    step, empty = 1 + _BLOCK_CELLS // len(arrays), b"," * (len(arrays) - 1)
    with Path(path).open("wb") as file:
        file.write(b",".join(map(_text, columns)) + b"\n")
        for start in range(0, len(arrays[0]), step):
            parts = [
                spell(np.column_stack([array[start : start + step] for array in group]))
                for spell, group in groups
            ]
            rows = parts[0] if len(parts) == 1 else list(map(b",".join, zip(*parts, strict=True)))
            if empty in rows:  # which a reader could not tell from no row at all
                rows = [b"NaN" + row if row == empty else row for row in rows]
            file.write(b"\n".join(rows) + b"\n")


def _floats(block: NDArray[Any]) -> list[bytes]:
    block = np.ascontiguousarray(block, np.float64)
    text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    special = block[~np.isfinite(block)]
    if special.size:  # JSON spells them all as null
        words = np.where(np.isnan(special), b"", np.where(special > 0, b"inf", b"-inf"))
        text = text.replace(b"null", b"%b") % tuple(words.tolist())
    return text.split(b"],[")


def _speller(column: NDArray[Any]) -> Callable[[NDArray[Any]], list[bytes]]:
    if column.dtype.kind in "iub":
        native = column.dtype.newbyteorder("=")
        return lambda block: orjson.dumps(
            block.ravel().astype(native), option=orjson.OPT_SERIALIZE_NUMPY
        )[1:-1].split(b",")
    if column.dtype.kind == "M":
        exact = (u for u in ("D", "s", "ms", "us") if _is_whole(column, u))
        unit = f"datetime64[{next(exact, 'ns')}]"
        return lambda block: (
            np.where(np.isnat(block), b"", block.astype(unit).astype("S")).ravel().tolist()
        )
    return _texts


def _is_whole(dates: NDArray[np.datetime64], unit: str) -> bool:
    return bool(((dates.astype(f"datetime64[{unit}]") == dates) | np.isnat(dates)).all())


def _texts(block: NDArray[Any]) -> list[bytes]:
    labels = ["" if _is_missing(value) else str(value) for value in block.ravel().tolist()]
    spellings = {label: _text(label) for label in set(labels)}
    return [spellings[label] for label in labels]


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def _text(text: str) -> bytes:
    if FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")
