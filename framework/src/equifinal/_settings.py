"""Values as they are typed on a command line."""

import tomllib
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._option_types import conform
from ._options import Option

_WORDS = {"True": True, "False": False, "None": None}


def parse_setting(setting: str) -> tuple[str, Any]:
    """The value is read as in a study file, except that text needs no quotes."""
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not key or not equals:
        raise InputError(f'"{setting}" must read KEY=VALUE.', "--set")
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key, text


def typed_value(option: Option, text: str) -> Any:
    """The first reading that suits the option: as in a study file, as a list, or as typed."""
    first = _read(text)
    listed = [part.strip() for part in text.split(",")]
    readings = [first, text.replace("\\t", "\t"), [_read(part) for part in listed], listed]
    if first == text.strip():  # Nothing but text, whose blanks or commas may matter.
        readings = readings[1:]
    for reading in readings:
        try:
            conformed = conform(option.name, reading, option.annotation, Path())
        except InputError:
            continue
        if not (isinstance(conformed, list | tuple) and reading == text and len(listed) > 1):
            return reading
    return first


def _read(text: str) -> Any:
    text = text.strip()
    return _WORDS[text] if text in _WORDS else parse_setting(f"value={text}")[1]
