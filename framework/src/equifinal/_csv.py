"""Writing columns as CSV: every digit kept, and no text that a spreadsheet would run."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

_SIGNS = "[-=+@\uff1d\uff0b\uff0d\uff20]"
_FORMULA = re.compile(rf"(?![-+](--?|inf|[0-9.,:' ]*([edED][-+]?[0-9]+)?)\Z)\s*{_SIGNS}")
#: What a reader would take for a gap, or for text that has been put behind an apostrophe.
_GAP = r"'*(-+|\?|NA|#?N/A|n/a|#NV|<NA>|NaN|nan|NaT|NULL)\Z"
_MISREAD = re.compile(rf"{_GAP}|'['\s]*{_SIGNS}|'+([#%!]|//|```)")


def write_csv(
    path: str | os.PathLike[str], columns: Mapping[str, ArrayLike], *, verbatim: bool = False
) -> None:
    """Write columns as UTF-8. With `verbatim`, only a formula is guarded, and not the text `NA`."""
    arrays = [_in_coarsest_unit(np.asarray(values)) for values in columns.values()]
    if len(shapes := {array.shape for array in arrays}) != 1 or arrays[0].ndim != 1:
        raise ValueError(f"a CSV file needs flat columns of one length, not the shapes {shapes}")
    step, empty = 1 + 32_768 // len(arrays), b"," * (len(arrays) - 1)
    with Path(path).open("wb") as file:
        file.write(b",".join(_text(name, i == 0) for i, name in enumerate(columns)) + b"\n")
        for start in range(0, len(arrays[0]), step):
            cells = _formatted([array[start : start + step] for array in arrays], verbatim)
            rows = map(b",".join, zip(*cells, strict=True))
            # A reader could not tell a row of empty cells from no row at all.
            file.write(b"\n".join([b"NaN" + x if x == empty else x for x in rows]) + b"\n")


def _in_coarsest_unit(column: NDArray[Any]) -> NDArray[Any]:
    """Dates as days if all are midnight, and otherwise with no more decimals than they need."""
    if column.dtype.kind == "M":
        for unit in "D", "s", "ms", "us":
            coarse = column.astype(f"M8[{unit}]")
            if ((coarse == column) | np.isnat(column)).all():
                return coarse
    return column


def _formatted(columns: list[NDArray[Any]], verbatim: bool) -> Iterator[list[bytes]]:
    for kind, group in itertools.groupby(columns, lambda column: column.dtype.kind):
        if kind in "fiu":  # Neighbours are formatted together, which saves a string for each cell.
            block = np.stack(list(group), axis=1, dtype=f"{kind}8")
            text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
            if nulls := block[~np.isfinite(block)].tolist():  # JSON has no NaN and no infinity.
                text = (text.replace(b"null", b"%r") % tuple(nulls)).replace(b"nan", b"")
            yield text.split(b"],[")
        elif kind == "M":
            yield from (np.where(np.isnat(x), b"", x.astype(bytes)).tolist() for x in group)
        else:
            for column in group:
                values = (None if isinstance(x, float) and x != x else x for x in column.tolist())
                labels = ["" if value is None else str(value) for value in values]
                cells = {x: _text(x, column is columns[0], verbatim) for x in set(labels)}
                yield [cells[label] for label in labels]


def _text(text: str, leading: bool, verbatim: bool = False) -> bytes:
    misread = _MISREAD.match(text) or (leading and text.startswith(("#", "%", "!", "//", "```")))
    if _FORMULA.match(text) or (misread and not verbatim):
        text = f"'{text}"
    if re.search(r'[,;|\t"\r\n]', text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")
