"""The reader of workbooks: xlsx, xls, xlsb and ods."""

import functools
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from equifinal import InputError, did_you_mean, quoted

from .header import TOP_LINES
from .layout import TableLayout

_NO_XLSX = zipfile.BadZipFile, KeyError, ElementTree.ParseError
# A formula whose result is empty text has the type "str".
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(path: Path, layout: TableLayout) -> list[list[Any]]:
    """The rows of a workbook's sheet."""
    try:
        with path.open("rb") as file:  # By a path, calamine would trust the suffix.
            sheet = _sheet(calamine.CalamineWorkbook.from_filelike(file), layout.sheet)
    except calamine.CalamineError as error:
        problem = f"this is not a workbook that can be read ({error}). Save it again, or as CSV."
        raise InputError(problem) from None
    _refuse_uncalculated(path, sheet.name)
    if not sheet.start:
        return []
    rows: list[list[Any]] = [[]] * sheet.start[0] + sheet.to_python(preserve_errors=True)
    return [[x.value if isinstance(x, calamine.CellError) else x for x in row] for row in rows]


def _sheet(book: calamine.CalamineWorkbook, wanted: str | int | None) -> calamine.CalamineSheet:
    names = book.sheet_names
    load = functools.partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        if str(wanted) in names:
            return load(str(wanted))
        if isinstance(wanted, int) and wanted <= len(names):
            return load(names[wanted - 1])
        raise InputError(f'there is no sheet "{wanted}". {did_you_mean(str(wanted), names)}')
    shown = [s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]
    sheets = list(map(load, shown or names))
    tables = [sheet for sheet in sheets if _has_table(sheet)] or [s for s in sheets if s.height]
    if len(tables) > 1:
        choices = quoted(sheet.name for sheet in tables)
        raise InputError(f"the sheets {choices} all hold data. Set sheet to one of them.")
    return (tables or sheets)[0]


def _has_table(sheet: calamine.CalamineSheet) -> bool:
    """Two rows, each with a number or with several cells. A sheet of notes has neither."""
    rows = ([value for value in row if value != ""] for row in sheet.to_python(nrows=TOP_LINES))
    return sum(len(row) > 1 or not all(isinstance(x, str) for x in row) for row in rows) > 1


def _refuse_uncalculated(path: Path, sheet: str) -> None:
    """Libraries write formulas into an xlsx file without their values, which would read as gaps."""
    with suppress(*_NO_XLSX), zipfile.ZipFile(path) as book:
        if found := _UNCALCULATED.search(book.read(_part_of(sheet, book))):
            raise InputError(
                "this formula has never been calculated. Open the workbook in a spreadsheet "
                "program, and save it.",
                f"cell {found[1].decode()}",
            )


def _part_of(sheet: str, book: zipfile.ZipFile) -> str:
    """Where an xlsx file keeps a sheet."""
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    ids = {x.get("name"): value for x in sheets for key, value in x.items() if key.endswith("}id")}
    target = {link.get("Id"): link.attrib["Target"] for link in links}[ids[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
