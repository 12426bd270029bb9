"""PEtab's tab-separated tables, as rows that know their place."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NoReturn

import attrs

from equifinal import InputError, did_you_mean, shown

NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE | re.ASCII)
_ID = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_GAPS = ("", "nan", "NaN")


@attrs.frozen
class Cell:
    text: str
    """Empty for a gap."""
    place: str

    def __bool__(self) -> bool:
        return bool(self.text)

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(problem.strip(), self.place)

    def required(self) -> str:
        return self.text or self.refuse("this cell needs a value.")

    def id(self) -> str:
        if not _ID.fullmatch(self.required()):
            problem = "is no id, which has only letters, digits and _, and starts with no digit."
            self.refuse(f"{shown(self.text)} {problem}")
        return self.text

    def number(self, *infinities: float) -> float:
        if not NUMBER.fullmatch(self.required()):
            self.refuse(f"{shown(self.text)} is not a number, written as 1234.5 or 1.2e3.")
        if math.isinf(value := float(self.text)) and value not in infinities:
            self.refuse(f"{shown(self.text)} cannot stand here.")
        return value

    def among(self, known: Collection[str], what: str, default: str = "") -> str:
        if (text := self.text or default or self.required()) not in known:
            self.refuse(f"{shown(text)} is not {what}. {did_you_mean(text, known)}")
        return text

    def parts(self) -> list["Cell"]:
        """Those of a list with semicolons."""
        return [Cell(part.strip(), self.place) for part in self.text.split(";") if self.text]


@attrs.frozen
class Row:
    cells: Mapping[str, str]
    place: str

    def __getitem__(self, column: str) -> Cell:
        text = self.cells.get(column, "")
        return Cell("" if text in _GAPS else text, f'{self.place}, column "{column}"')


def read_text(file: Path) -> str:
    """Ids and numbers are ASCII, so no letter of another encoding can be misread."""
    if not file.is_file():
        raise InputError("there is no such file.", str(file))
    if "\0" in (text := file.read_text("utf-8-sig", "replace")):
        raise InputError("this is not text in UTF-8. Save it so.", str(file))
    return text


def read_rows(files: Iterable[Path], required: str, optional: str = "") -> Iterator[Row]:
    """Each file has the `required` columns. Any others may be left out."""
    for file in files:
        reader = csv.reader(io.StringIO(read_text(file)), delimiter="\t", strict=True)
        header: list[str] = []
        try:
            for line in reader:
                cells, place = [cell.strip() for cell in line], f"{file}, line {reader.line_num}"
                if not header and any(cells):
                    _check_header(header := cells, required.split(), optional.split(), place)
                elif any(cells[len(header) :]):
                    raise InputError("this row has more cells than the header.", place)
                elif any(cells):
                    yield Row(dict(zip(header, cells, strict=False)), place)
        except csv.Error as error:
            place = f"{file}, line {reader.line_num}"
            raise InputError(f"the table cannot be read: {error}.", place) from None


def _check_header(header: list[str], required: list[str], optional: list[str], place: str) -> None:
    """A standard column that is spelt otherwise would be passed over as the user's own."""
    standard = {name.casefold(): name for name in (*required, *optional)}
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"there are two columns {shown(name)}.", place)
        if (meant := standard.get(re.sub(r"[\W_]", "", name).casefold(), name)) not in header:
            raise InputError(f'PEtab spells the column {shown(name)} as "{meant}".', place)
    for name in required:
        if name not in header:
            advice = did_you_mean(name, header) if len(header) > 1 else "Tabs separate the cells."
            raise InputError(f'the header has no column "{name}". {advice}'.strip(), place)


def by_id(rows: Iterable[Row], column: str) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        if (first := found.setdefault(row[column].id(), row)) is not row:
            row[column].refuse(f'"{row[column].text}" is also defined at {first.place}.')
    return found
