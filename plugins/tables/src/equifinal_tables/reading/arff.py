"""The reader of Weka's attribute-relation files (ARFF), dense or sparse."""

import datetime
import functools
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from equifinal import InputError, did_you_mean, located, shown

from .body import refuse_oversize
from .cells import GAPS, unguarded
from .decoding import UNKNOWN, UNKNOWN_ENCODING, decoded
from .layout import TableLayout

#: Commas and blanks both part values. A quote that is left alone was never closed.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}'"]|[^ \t,{}'"%]+""")
_NOT_PLAIN = re.compile(r"""[{}'"%]|[^\t -~]""")
_ESCAPE = re.compile(r"\\([0-3]?[0-7]{1,2}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
#: Java's patterns of dates, as `strptime` has them. A year of two digits would need a guess.
_DATE_FIELDS = {
    "yyyy": "%Y",
    "M{1,2}": "%m",
    "MMM": "%b",
    "M{4,}": "%B",
    "d+": "%d",
    "D+": "%j",
    "E{1,3}": "%a",
    "E{4,}": "%A",
    "H+": "%H",
    "h+": "%I",
    "a+": "%p",
    "m+": "%M",
    "s+": "%S",
    "SSS": "%f",
    "Z+|X+": "%z",
}
_ISO = "yyyy-MM-dd'T'HH:mm:ss"


class _Attribute(NamedTuple):
    convert: Callable[[str], Any]
    dtype: Any
    missing: Any
    omitted: str | None = None  # what a sparse row means by leaving it out
    labels: list[str] | None = None


def read_arff(path: Path, layout: TableLayout) -> pd.DataFrame:
    """As in Weka, the last attribute is the target unless another is named."""
    lines = _tokens_by_line(decoded(path.read_bytes(), layout.encoding))
    attributes = _header(lines)
    numbers: list[int] = []
    rows: list[list[str]] = []
    for number, tokens in lines:
        if len(rows) == layout.rows:
            break
        refuse_oversize(len(rows) + 1, len(attributes))
        if len(tokens) != len(attributes) or "{" in tokens:
            with located(f"line {number}"):
                tokens = _dense(tokens, attributes)
        numbers.append(number)
        rows.append(tokens)
    columns = zip(attributes.items(), zip(*rows, strict=True), strict=False)
    frame = pd.DataFrame({name: _column(name, x, cells, numbers) for (name, x), cells in columns})
    levels = {name: x.labels for name, x in attributes.items() if x.labels is not None}
    frame.attrs = {"lines": np.array(numbers), "levels": levels, "target": list(attributes)[-1]}
    return frame


def _tokens_by_line(text: str) -> Iterator[tuple[int, list[str]]]:
    """Quoted ones keep their quotes, since '?' is not missing."""
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not _NOT_PLAIN.search(line):
            tokens = line.replace(",", " ").split()
        else:
            tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
            if "'" in tokens or '"' in tokens:
                problem = "a quote is not closed. Close it or, within a value, write it as \\'."
                raise InputError(problem, f"line {number}")
            if UNKNOWN.search("".join(tokens)):
                raise InputError(UNKNOWN_ENCODING, f"line {number}")
        if tokens:
            yield number, tokens


def _header(lines: Iterator[tuple[int, list[str]]]) -> dict[str, _Attribute]:
    attributes: dict[str, _Attribute] = {}
    for number, (keyword, *rest) in lines:
        with located(f"line {number}"):
            if keyword.lower() == "@data" and attributes and not rest:
                return attributes
            if keyword.lower() == "@attribute" and len(rest) > 1:
                if (name := _unquoted(rest[0])) in attributes:
                    raise InputError(f"two attributes are named {shown(name)}. Rename one.")
                attributes[name] = _attribute(*rest[1:])
            elif keyword.lower() != "@relation":
                raise InputError(
                    "an ARFF header has @relation, then @attribute NAME TYPE for each column, then "
                    "@data on a line of its own. Correct this line, or make it a comment with %."
                )
    raise InputError("there is no line @data. Put one before the rows.")


def _attribute(kind: str, *rest: str) -> _Attribute:
    if kind == "{":
        if rest[-1:] != ("}",) or {"{", "}"}.intersection(rest[:-1]):
            raise InputError("the labels must end with }, on this line, and nothing may follow.")
        labels = list(map(_unquoted, rest[:-1]))
        if len(set(labels) - {""}) < len(labels):
            raise InputError("a label is empty, or is given twice. Give each its own name.")
        convert = functools.partial(_label, dict.fromkeys(labels))
        return _Attribute(convert, "category", "", rest[0] if labels else None, labels)
    match kind.lower():
        case "numeric" | "real" | "integer":  # Weka ignores a range after it.
            return _Attribute(_number, float, np.nan, "0")
        case "string":
            return _Attribute(lambda token: _guarded(_unquoted(token)), "category", "")
        case "date":
            pattern = _unquoted(rest[0]) if rest else _ISO
            parse = functools.partial(_date, pattern, _strptime_format(pattern))
            return _Attribute(parse, "M8[ms]", None)
        case "relational":
            raise InputError("relational attributes are not read. Give each instance its own row.")
    raise InputError(
        f"{shown(kind)} is no type. Write numeric, string, date or {{labels}}, and put a name "
        "that has spaces in quotes."
    )


def _dense(tokens: list[str], attributes: dict[str, _Attribute]) -> list[str]:
    """A value for each attribute, from a row that may be sparse or have a weight."""
    if len(tokens) > 3 and tokens[-3::2] == ["{", "}"]:
        if not re.fullmatch(r"1(\.0*)?", tokens[-2]):
            raise InputError(
                f"instance weights, such as {{{tokens[-2]}}}, are not read. Make them an "
                "attribute, and name that as the weights."
            )
        tokens = tokens[:-3]
    if tokens[0] != "{":
        if len(tokens) != len(attributes) or "{" in tokens:
            raise InputError(
                f"this row has {len(tokens):,} values, but there are {len(attributes):,} "
                "attributes. Write ? for a missing value, and quote one with spaces or braces."
            )
        return tokens
    given = dict(zip(tokens[1:-1:2], tokens[2:-1:2], strict=False))
    complete = tokens[-1] == "}" and 2 * len(given) == len(tokens) - 2
    row = [given.pop(str(place), x.omitted) for place, x in enumerate(attributes.values())]
    if given or not complete:
        raise InputError(
            f"a sparse row is {{INDEX VALUE, ...}}, with each index from 0 to {len(row) - 1} at "
            "most once. Correct this one."
        )
    if None in row:
        name = list(attributes)[row.index(None)]
        raise InputError(f"this sparse row leaves out {shown(name)}, which has no zero. Give it.")
    return row  # type: ignore[return-value]


def _column(name: str, attribute: _Attribute, tokens: tuple[str, ...], lines: list[int]) -> Any:
    """Each different value is converted once."""
    values = dict.fromkeys(tokens)
    try:
        for token in values:
            values[token] = attribute.missing if token == "?" else attribute.convert(token)
    except InputError as error:
        place = f'line {lines[tokens.index(token)]}, column "{name}"'
        raise InputError(error.problem, place) from None
    return pd.Series([values[token] for token in tokens], dtype=attribute.dtype)


def _unquoted(token: str) -> str:
    def meant(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPED.get(code, code)

    text = _ESCAPE.sub(meant, token[1:-1]) if token[0] in "'\"" else token
    return unicodedata.normalize("NFC", text.strip())


def _guarded(text: str) -> str:
    """Behind an apostrophe, the table keeps "NA" as a label."""
    return f"'{text}" if text and (text in GAPS or unguarded(text) != text) else text


def _number(token: str) -> float:
    try:
        return float(token.strip("'\"").replace("_", " "))  # Python would read 1_0 as 10.
    except ValueError:
        problem = f"{shown(token)} is not a number. Correct it, or write ? if it is missing."
        raise InputError(problem) from None


def _label(labels: dict[str, None], token: str) -> str:
    if (label := _unquoted(token)) not in labels:
        advice = did_you_mean(label, labels)
        raise InputError(f"the header declares no label {shown(label)}. {advice}")
    return _guarded(label)


def _strptime_format(pattern: str) -> str:
    def field(found: re.Match[str]) -> str:
        if not found[1]:
            return ("'" if found[0] == "''" else found[0].strip("'")).replace("%", "%%")
        for letters, directive in _DATE_FIELDS.items():
            if re.fullmatch(letters, found[0]):
                return directive
        raise InputError(f'"{found[0]}" in a date\'s format is not read. Use one such as "{_ISO}".')

    return re.sub(r"([A-Za-z])\1*|'[^']*'|%", field, pattern)


def _date(pattern: str, form: str, token: str) -> datetime.datetime:
    """In UTC, if it has a zone."""
    try:
        moment = datetime.datetime.strptime(_unquoted(token), form)
    except (ValueError, re.error):
        problem = f'{shown(_unquoted(token))} is no date of the form "{pattern}". Correct either.'
        raise InputError(problem) from None
    return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
