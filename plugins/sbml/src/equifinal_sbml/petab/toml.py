"""Writing a study's sections so that they read as if typed: small tables stay on one line."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ..mathml import Formula
from .tables import NUMBER


def section(heading: str, keys: Mapping[str, Any]) -> str:
    return "\n".join([heading, *map(_entry, keys.items()), ""])


def _entry(entry: tuple[str, Any]) -> str:
    key, value = entry
    return f"{key if re.fullmatch(r'[A-Za-z0-9_]+', key) else json.dumps(key)} = {_value(value)}"


def _value(value: Any) -> str:
    match value:
        case Formula(text):
            return _value(float(text) if NUMBER.fullmatch(text) else text)
        case dict():
            return f"{{ {', '.join(map(_entry, value.items()))} }}" if value else "{}"
        case list():
            return f"[{', '.join(map(_value, value))}]"
        case float():
            return repr(value).removesuffix(".0")
        case str() if "\n" in value:
            return '"""\n' + "\n".join(json.dumps(line)[1:-1] for line in value.split("\n")) + '"""'
    return json.dumps(value)
