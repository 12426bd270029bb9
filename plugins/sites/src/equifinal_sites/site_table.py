"""The table of sites: each row's name, and the keys that it changes."""

import os
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from equifinal import Gathering, InputError, did_you_mean, parse_setting, shown
from equifinal_tables import Table, TableLayout, read_table

from .outcomes import FILES

MOST_SITES = 100_000
_LONGEST_NAME = 255
# What any of Linux, macOS and Windows refuses, hides, or takes for another name.
_NO_FOLDER = re.compile(
    r'[\x00-\x1f\x7f\ud800-\udfff/\\:*?"<>|]|^\.|[. ]\Z|^(con|prn|aux|nul|com\d|lpt\d) *(\.|\Z)',
    re.IGNORECASE,
)
_Row = tuple[str, Mapping[str, Any]]
"""Its place in messages, and its cells that are not empty, as text or as Python's objects."""


def read_sites(table: Any, set_for_all: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each site's changes, by its name. They follow those that are `set_for_all`."""
    is_file = isinstance(table, str | os.PathLike)
    columns, rows = _from_file(table) if is_file else _from_memory(table)
    place = os.fspath(table) if is_file else "the table of sites"
    if not 0 < len(rows) <= MOST_SITES:
        raise InputError(f"it must have from 1 to {MOST_SITES:,} rows.", place)
    _check_columns(columns, set_for_all, place)
    errors, sites = Gathering(), {}
    taken = {_as_on_disk(name): f'the file "{name}"' for name in FILES}
    for place, cells in rows:
        with errors.check(place):
            name = _checked_name(str(cells.get("name", "")), taken)
            sites[name] = {key: _value(key, x) for key, x in cells.items() if key != "name"}
    errors.settle()
    return sites


def _from_file(path: str | os.PathLike[str]) -> tuple[list[str], list[_Row]]:
    """A table of words has nothing to tell its header by, so that is its first line."""
    layout = TableLayout(header_rows=1, comment="", empty_rows="skip")
    table = read_table(path, layout, refuse_totals=False)
    keys = ["name" if x == table.find("name") else x for x in table.columns]
    rows = zip(*(_texts(table, position) for position in range(len(keys))), strict=True)
    return keys, [
        (table.place(row), {key: cell for key, cell in zip(keys, cells, strict=True) if cell})
        for row, cells in enumerate(rows)
    ]


def _texts(table: Table, position: int) -> Iterator[str]:
    """As written, since "NA" may be a name; but a number with a comma is read as tables do."""
    column = table.columns[position]
    for row, cell in enumerate(str(x) if x == x else "" for x in table.cells(position)):
        has_comma = re.fullmatch(r"[-+]?[\d.]*,[\d.,]+([eE][-+]?\d+)?", cell)
        yield str(table.numbers(column)[row]) if has_comma and not _is_label(column) else cell


def _from_memory(table: Any) -> tuple[list[str], list[_Row]]:
    import pandas as pd

    try:
        frame = pd.DataFrame(table, dtype=object)
    except (TypeError, ValueError):
        wanted = "a file name, a DataFrame, a list of dicts or a dict of columns"
        raise InputError(f"a table of sites is {wanted}, not {table!r:.60}.") from None
    if frame.index.name == "name" and "name" not in frame:
        frame = frame.reset_index()
    keys = list(map(str, frame.columns))

    def filled(cell: Any) -> bool:
        return not (pd.api.types.is_scalar(cell) and (pd.isna(cell) or cell == ""))

    return keys, [
        (
            f"the table of sites, row {n}",
            {k: x for k, x in zip(keys, row, strict=True) if filled(x)},
        )
        for n, row in enumerate(frame.to_numpy(), 1)
    ]


def _check_columns(columns: list[str], set_for_all: Mapping[str, Any], place: str) -> None:
    errors = Gathering()
    if "name" not in columns:
        advice = did_you_mean("name", columns)
        errors.add(
            f'its first line needs a column "name", for each site\'s folder. {advice}', place
        )
    for key, count in Counter(columns).items():
        if count > 1:
            errors.add(f'{count} columns are named "{key}". Keep one.', place)
        if key in set_for_all:
            errors.add(f'"{key}" is a column, and is also set for all sites. Keep one.', place)
        if key.partition(".")[0] == "executor":
            errors.add(f'all sites share one executor, so move "{key}" to the study.', place)
    errors.settle()


def _checked_name(name: str, taken: dict[str, str]) -> str:
    if not name:
        raise InputError("this site has no name. Give it one.")
    if _NO_FOLDER.search(name) or len(name.encode()) > _LONGEST_NAME:
        raise InputError(
            f"{shown(ascii(name)[1:-1])} cannot name a folder on every system. A name has at most "
            f'{_LONGEST_NAME} bytes, none of / \\ : * ? " < > | and no point at either end, and is '
            "no device of Windows, such as CON. Rename this site."
        )
    if name.encode(encoding := sys.getfilesystemencoding(), "replace").decode(encoding) != name:
        problem = f'"{name}" cannot name a folder in this locale, whose encoding is {encoding}.'
        raise InputError(f"{problem} Set the environment variable PYTHONUTF8=1.")
    if other := taken.get(_as_on_disk(name)):
        raise InputError(
            f'"{name}" would share its folder with {other}, since some disks ignore case. '
            "Rename it."
        )
    taken[_as_on_disk(name)] = f'the site "{name}"'
    return name


def _as_on_disk(name: str) -> str:
    """Windows compares capitals, and macOS folded letters apart from their accents."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


def _is_label(key: str) -> bool:
    """As labels, "1.10" and "1.1" differ."""
    return key == "name" or key.split(".")[-2:-1] == ["select"]


def _value(key: str, cell: Any) -> Any:
    value = parse_setting(f"key={cell}")[1] if isinstance(cell, str) else cell
    return cell if _is_label(key) and not isinstance(value, str) else value
