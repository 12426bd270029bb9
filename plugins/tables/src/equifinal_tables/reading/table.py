"""A table that has been read. Its columns are converted only when they are asked for."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import Bools, Floats, InputError, Ints, did_you_mean, located, quoted, shown

from .cells import CellError, is_date, is_number, unguarded
from .date_formats import parse_dates
from .dates import MISSING, Dates, Times, dates_from_parts, numeric_times, typed_times
from .decoding import UNKNOWN, UNKNOWN_ENCODING, escaped
from .gap_codes import without_codes
from .layout import TableLayout
from .names import Names, unit_in
from .numbers import decimal_mark, marks_of_table, parse_numbers
from .texts import Cells, Texts, as_texts, rows_of
from .totals import refuse_totals

if TYPE_CHECKING:
    import pandas as pd

_DATE_PARTS = (("year", "yr"), ("month", "mnth", "mon"), ("day",), ("hour",))


class Borrowed(Protocol):
    """Another table's column, on this one's rows. It is read by that table's own layout."""

    def numbers(self) -> Floats: ...
    def text(self) -> NDArray[Any]: ...
    def unit(self) -> str | None: ...
    def aggregation(self) -> tuple[str, Floats] | None: ...
    def place(self, row: int) -> str: ...


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Table:
    """Named columns that remember where each row came from. `read_table` makes one."""

    name: str
    checksum: str
    #: The labels that a file's header declares, in its order, by column.
    levels: Mapping[str, Sequence[str]] = {}
    #: The column to predict if none is named, where a file's format has such a custom.
    target: str | None = None
    #: Those in which a DataFrame or a mapping holds text, whatever it looks like.
    text_columns: Sequence[str] = ()
    _names: Names
    _cells: Sequence[Cells]
    _lines: Ints
    _layout: TableLayout
    _categories: Sequence[str] = ()
    #: Of the columns that were given as pandas' periods.
    _frequencies: Mapping[str | None, str] = {}
    #: Those that a reader states, or that columns were converted to.
    _units: Mapping[str, str] = {}
    _calendar: str | None = None
    #: By position. Their own cells are gaps.
    _borrowed: Mapping[int, Borrowed] = {}
    #: None, unless it is a text file.
    _separator: str | None = None
    #: The first empty row that was skipped, though it may stand for a row of gaps.
    _empty_line: int | None = None
    #: The lines that have the cells of a row, but start like a comment.
    _marked_lines: Sequence[int] = ()
    #: The columns of text that have been converted.
    _numbers: dict[Texts, Floats] = attrs.field(factory=dict, init=False)

    def __len__(self) -> int:
        return len(self._lines)

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self):,} rows of {quoted(self.column_keys)}>"

    @property
    def columns(self) -> tuple[str, ...]:
        """The names in the header. They are refused if one has letters of an unknown encoding."""
        for position in self._names.unknown:
            self._refuse_unknown_name(position)
        return self._names.written

    @property
    def column_keys(self) -> tuple[str, ...]:
        """What to ask for each column by: its name or, if that has letters of an unknown encoding,
        the name without its unit or else the likes of `column 3`."""
        return self._names.keys

    def check(self, totals: bool = True) -> None:
        """Refuse a table with no data, or with totals among it."""
        if not len(self) or not self._cells:
            raise InputError("the table has no rows of data.", self.name)
        try:
            if totals and not self.levels:
                refuse_totals(self._cells, self._numbers_or_nan, self._layout)
        except CellError as error:
            raise InputError(escaped(error.problem), self.place(error.row)) from None

    def find(self, name: str) -> str | None:
        """The key of the column of that name, or the only one that differs in case, spacing or a
        unit."""
        keys = {self.column_keys[position] for position in self._names.matches(name)}
        return keys.pop() if len(keys) == 1 else None

    @property
    def time_column(self) -> str | tuple[str, ...] | None:
        """What plainly holds the time: a column so named, the only one of dates, or a date's parts.

        "T" is as often a temperature, so only a small "t" counts.
        """
        date, time = self.find("date"), self.find("time")
        if date and time:
            if ":" in self.cell(0, time) and not is_date(self.cell(0, time)):
                return date, time
            problem = f'either "{date}" or "{time}" may hold the times. Say which with `time`.'
            raise InputError(problem, self.name)
        if named := date or time or "t" * ("t" in self.column_keys):
            return named
        dated = [key for i, key in enumerate(self.column_keys) if _is_date(self._cells[i][0])]
        if len(dated) == 1:
            return dated[0]
        year, month, day, hour = (next(filter(None, map(self.find, x)), "") for x in _DATE_PARTS)
        return (year, month, day, *[hour] * bool(hour)) if year and month and day else None

    def place(self, row: int, column: str | None = None) -> str:
        """Where row number `row`, counted from 0, stands in the file."""
        if column is not None and (borrowed := self._borrowed_as(column)):
            return borrowed.place(row)
        place = f"{self.name}, {self._line_word} {self._lines[row]}"
        if column is not None and set(self._names.matches(column)).isdisjoint(self._names.unknown):
            column = self.find(column) or column
        return place if column is None else f'{place}, column "{column}"'

    def cell(self, row: int, column: str) -> str:
        """What stands there, as text."""
        if UNKNOWN.search(cell := str(self._cells[self._index(column)][row])):
            raise InputError(UNKNOWN_ENCODING, self.place(row, column))
        return cell

    def cells(self, position: int) -> NDArray[Any]:
        """The column at that position, uninterpreted: a file's text, or an array's own values."""
        cells = self._cells[position]
        if not isinstance(cells, Texts):
            return cells.copy()
        self._refuse_unknown_name(position % len(self._cells))
        return self._objects(cells, self.column_keys[position], str)

    def without(self, rows: Bools) -> "Table":
        """The other rows, each with its place in the file."""
        cells = [rows_of(column, ~rows) for column in self._cells]
        return attrs.evolve(self, cells=cells, lines=self._lines[~rows])

    def with_columns(self, columns: Mapping[str, NDArray[Any]]) -> "Table":
        """With these numbers, or object arrays of `str`, in place of its own or beside them."""
        names, cells, borrowed = self._names, list(self._cells), dict(self._borrowed)
        for name, values in columns.items():
            at = self._index(name) if self._names.matches(name) else len(cells)
            if at == len(cells):
                names = Names([*names.written, name], [*names.numbered, f"column {at + 1}"])
            cells[at : at + 1] = [Texts.of(values) if values.dtype.kind == "O" else values]
            borrowed.pop(at, None)
        levels = {x: y for x, y in self.levels.items() if x not in map(self.find, columns)}
        return attrs.evolve(self, names=names, cells=cells, borrowed=borrowed, levels=levels)

    def joined(self, columns: Mapping[str, Borrowed], checksum: str) -> "Table":
        """With another table's columns beside its own, even where their names are the same."""
        added = dict(enumerate(columns.values(), len(self._cells)))
        numbered = [*self._names.numbered, *(f"column {position + 1}" for position in added)]
        return attrs.evolve(
            self,
            checksum=f"{self.checksum} {checksum}",
            names=Names([*self._names.written, *columns], numbered),
            cells=[*self._cells, *[np.full(len(self), np.nan)] * len(added)],
            borrowed={**self._borrowed, **added},
        )

    def selected(self) -> "Table":
        """The rows that the layout's `select` asks for: by their text, or by a number's value.

        A word for a gap, such as "NA", is a label like any other here.
        """
        table = self
        for name, value in (self._layout.select or {}).items():
            cells = table._cells[table._index(name)]
            labels = table._objects(as_texts(cells), name, _as_label)
            found = labels == _as_label(str(value))
            if not isinstance(value, str):
                found |= table._numbers_or_nan(cells) == value
            elif not (found.any() or isinstance(cells, Texts)):  # Typed numbers have no spelling.
                with suppress(ValueError):
                    found = table._numbers_or_nan(cells) == float(value)
            if len(spellings := sorted(set(labels[found]))) > 1:
                raise InputError(
                    f'{shown(value)} fits {quoted(spellings)} in "{name}". Select one as text, in '
                    "quotes, or spell them alike if they are the same.",
                    self.name,
                )
            if not found.any():
                advice = did_you_mean(str(value), labels)
                raise InputError(f'"{name}" is never {shown(value)}. {advice}', self.name)
            table = table.without(~found)
        return table

    def converted(self) -> "Table":
        """With its columns in the layout's `units`."""
        if not self._layout.units:
            return self
        from .conversions import converted

        columns, units = {}, dict(self._units)
        for name, unit in self._layout.units.items():
            key = self.column_keys[self._index(name)]
            with located(f'{self.name}, column "{key}"'):
                if not (stated := self.unit(key) or unit_in(key)):
                    raise InputError("the file states no unit for it. Convert in a derived column.")
                if self.undetected(key).any():
                    raise InputError("it has non-detects. Convert those in a derived column.")
                columns[key], units[key] = converted(self.numbers(key), stated, unit), unit
        return attrs.evolve(self.with_columns(columns), units=units)

    def unit(self, name: str) -> str | None:
        """That which the file's format states for a column, or which it was converted to. It holds
        for the file's own rows, before any `aggregation`."""
        borrowed = self._borrowed_as(name)
        return borrowed.unit() if borrowed else self._units.get(self.find(name) or "")

    def aggregation(self, name: str) -> tuple[str, Floats] | None:
        """For a column made of shorter rows: "mean" or "sum", and the days that those last."""
        borrowed = self._borrowed_as(name)
        return borrowed.aggregation() if borrowed else None

    def may_be_in(self, name: str, *units: str) -> bool:
        """False only if the column's `unit` is known, and is none of these by any spelling."""
        if (stated := self.unit(name)) is None or stated in units:
            return True
        from .conversions import converted

        for unit in units:
            with suppress(InputError):
                if np.allclose(converted(np.arange(2.0), stated, unit), np.arange(2.0)):
                    return True
        return False

    def _borrowed_as(self, name: str) -> Borrowed | None:
        matches = self._names.matches(name) if self._borrowed else []
        return self._borrowed.get(matches[0]) if len(matches) == 1 else None

    def numbers(self, name: str) -> Floats:
        """A column as numbers, with NaN for gaps."""
        if borrowed := self._borrowed_as(name):
            return borrowed.numbers()
        self._refuse_marked()
        if self._empty_line and not self._has_labelled_rows:
            raise InputError(
                "this row is empty, and skipping it may shift the rows below. Set empty_rows = "
                '"gaps" if its values are missing, or empty_rows = "skip" if it is only a space '
                "or a row of units.",
                f"{self.name}, {self._line_word} {self._empty_line}",
            )
        with self._column(name) as cells:
            return without_codes(self._parsed(cells), self._layout.missing)

    def undetected(self, name: str) -> Bools:
        """Which of a column's numbers stand for a non-detect, such as `<0.05`."""
        found = self.numbers(name) == self._layout.detection_limit
        found[found] = [not is_number(self.cell(x, name)) for x in np.flatnonzero(found).tolist()]
        return found

    def text(self, name: str, gaps: bool = False) -> NDArray[Any]:
        """A column as an object array of `str`. A gap is refused, or with `gaps` is empty."""
        with self._column(name) as cells:
            if borrowed := self._borrowed_as(name):
                cells = Texts.of(borrowed.text())
            labels = self._objects(as_texts(cells), name, self._label(gap=""))
            if not gaps:
                _refuse_gaps(labels == "", "value")
            return labels

    def times(self, names: str | Sequence[str]) -> Floats | Dates:
        """Numbers or dates from one column, or dates from several. A gap is refused.

        Several columns are a date and a clock time, or the year, the month and, as far as they
        are given, the day, hour, minute and second. Times with a zone become UTC, unless all are
        midnight: those are calendar days.
        """
        times = self.written_times(names)
        plain = times.utc_offsets is None or (times.values == times.values.astype("M8[D]")).all()
        return times.values if plain else times.instants

    def written_times(self, names: str | Sequence[str]) -> Times:
        """The `times` on their own clock, with their zone and the interval that each names."""
        first, *others = [names] if isinstance(names, str) else names
        if len(others) > 5:
            raise InputError("a time has at most six columns, from year to second.", self.name)
        with self._column(first) as cells:
            if not isinstance(cells, Texts):
                _refuse_gaps(np.isnan(cells))
            elif self._layout.missing:
                _refuse_gaps(cells.among(self._layout.gap_words))
            if not isinstance(cells, Texts) and cells.dtype.kind == "M" and not others:
                return typed_times(cells, self._frequencies.get(self.find(first)), self._calendar)
            if len(others) == 1 and ":" in self.cell(0, others[0]):
                days = [day.removesuffix("T00:00:00") for day in as_texts(cells).strings]
                moments = map(" ".join, zip(days, self.text(others[0]), strict=True))
                return parse_dates(Texts.of(moments), self._layout)
            if others:
                return dates_from_parts([self._time_numbers(name) for name in (first, *others)])
            declared = self._layout.date_format not in (None, "serial", "number")
            if declared or not is_number(str(cells[0])):
                return parse_dates(as_texts(cells), self._layout)
            return numeric_times(self._time_numbers(first), first, self._layout)

    def frame(self, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        """Columns for a learner: numbers where any cell is a number, and otherwise text.

        Those with declared `levels` are categoricals.
        """
        import pandas as pd

        self._refuse_marked()
        categorical = {self._index(name) for name in (*self._layout.categorical, *self._categories)}
        converted: dict[str, Any] = {}
        for name in self.columns if columns is None else columns:
            if name == self._names.numbered[position := self._index(name)]:
                self._refuse_unknown_name(position)
            with self._column(name) as cells:
                levels = self.levels.get(self.column_keys[position])
                if levels or position in categorical or not self._is_numeric(cells):
                    labels = self._objects(as_texts(cells), name, self._label(gap=None))
                    converted[name] = pd.Categorical(labels, pd.Index(levels)) if levels else labels
                    continue
                try:
                    values = self._parsed(cells)
                except CellError as error:
                    error.problem += f' If the column holds labels, set categorical = ["{name}"].'
                    raise
                converted[name] = without_codes(values, self._layout.missing)
        return pd.DataFrame(converted)

    def _refuse_marked(self) -> None:
        for row in np.flatnonzero(np.isin(self._lines, self._marked_lines))[:1].tolist():
            raise InputError(
                "this line starts like a comment, but has the cells of a row. If it is a comment, "
                f'set comment = "{self._cells[0][row][0]}"; if it is data, set comment = "".',
                self.place(row),
            )

    def _objects(self, cells: Texts, name: str, convert: Callable[[str], Any]) -> NDArray[Any]:
        """Each different cell is converted once."""
        converted = {cell: convert(cell) for cell in dict.fromkeys(cells.strings)}
        for cell in filter(UNKNOWN.search, converted):
            raise InputError(UNKNOWN_ENCODING, self.place(cells.strings.index(cell), name))
        return np.fromiter(map(converted.__getitem__, cells.strings), object)

    def _label(self, gap: str | None) -> Callable[[str], str | None]:
        gaps = self._layout.gap_words
        return lambda cell: gap if cell in gaps else _as_label(cell)

    @property
    def _line_word(self) -> str:
        return "line" if self._separator else "row"

    def _refuse_unknown_name(self, position: int) -> None:
        if position in self._names.unknown:
            place = f"{self.name}, the name of {self._names.numbered[position]}"
            raise InputError(UNKNOWN_ENCODING, place)

    def _index(self, name: str) -> int:
        matches = self._names.matches(name)
        if len(matches) == 1:
            return matches[0]
        if self._borrowed.keys() & matches:
            problem = (
                f'"{name}" is a column of several tables. Say which each [[forcing]] gives, and '
                f'under what name, as in `inputs = {{ other = "{name}" }}`.'
            )
        elif matches:
            fitting = quoted(self.column_keys[index] for index in matches)
            problem = f'"{name}" fits the columns {fitting}. Name one in full, or rename them.'
        else:
            problem = f'there is no column "{name}". {did_you_mean(name, self.column_keys)}'
            top = [as_texts(x[:20]) if isinstance(x, np.ndarray) else x for x in self._cells]
            for line, *cells in zip(self._lines, *(x.head(20) for x in top), strict=False):
                if name.casefold() in map(str.casefold, cells) and not any(map(is_number, cells)):
                    problem += f" If {self._line_word} {line} is the header, set skip = {line - 1}."
                    break
        raise InputError(problem + self.encoding_advice, self.name)

    @property
    def encoding_advice(self) -> str:
        """For the end of a message that a column is not found. Mostly there is none."""
        names = quoted(escaped(self._names.written[i]) for i in self._names.unknown[:3])
        return f" To read {names} in the header, set encoding." if self._names.unknown else ""

    @contextmanager
    def _column(self, name: str) -> Iterator[Cells]:
        try:
            yield self._cells[self._index(name)]
        except CellError as error:
            self.cell(error.row, name)  # Unknown letters are the first thing to mend.
            raise InputError(escaped(error.problem), self.place(error.row, name)) from None

    def _parsed(self, cells: Cells) -> Floats:
        if not isinstance(cells, Texts):
            if cells.dtype.kind == "M":
                raise CellError(0, "this column holds dates, not numbers.")
            return cells.astype(np.float64)
        if cells not in self._numbers:
            # Files with semicolons mostly come from places where 1.234 is a whole number.
            default = None if self._separator == ";" else "."
            mark = self._layout.decimal or decimal_mark(cells, lambda: self._decimal_marks, default)
            self._numbers[cells] = parse_numbers(cells, mark, self._layout)
        return self._numbers[cells].copy()

    def _numbers_or_nan(self, cells: Cells) -> Floats:
        with suppress(CellError):
            return self._parsed(cells)
        return np.full(len(cells), np.nan)

    @functools.cached_property
    def _has_labelled_rows(self) -> bool:
        """Whether some column holds times or a count, so that a lost row would show."""
        named = any(re.match(r"(?i)(year|yr|date|time)\b", name) for name in self._names.written)
        tops = [as_texts(cells).head(100) for cells in self._cells]
        steps = (np.diff(self._numbers_or_nan(Texts.of(top))) for top in tops if len(top) > 2)
        dated = any(all(map(is_date, top)) for top in tops)
        return len(tops) > 1 and (named or dated or any((step > 0).all() for step in steps))

    @functools.cached_property
    def _decimal_marks(self) -> set[str]:
        return marks_of_table(self._cells)

    def _time_numbers(self, name: str) -> Floats:
        with self._column(name) as cells:
            values = self._parsed(cells)
            _refuse_gaps(~np.isfinite(values))
            return values

    def _is_numeric(self, cells: Cells) -> bool:
        if not isinstance(cells, Texts):
            return cells.dtype.kind in "fiu"
        if is_number(cells[0]) and cells[0] not in self._layout.gap_words:
            return True
        filled = set(cells.strings) - self._layout.gap_words
        return not filled or any(map(is_number, filled))


def _as_label(cell: str) -> str:
    """macOS may keep an accent apart from its letter, which makes no other label."""
    return unicodedata.normalize("NFC", unguarded(cell))


def _is_date(cell: Any) -> bool:
    return is_date(cell) if isinstance(cell, str) else isinstance(cell, np.datetime64)


def _refuse_gaps(gaps: Bools, what: str = "time") -> None:
    if gaps.any():
        raise CellError(gaps.argmax(), MISSING.format(what))
