"""Values as they are typed on a command line."""

import tomllib
from typing import Any

from ._errors import InputError


def parse_setting(setting: str) -> tuple[str, Any]:
    """The value is read as in a study file, except that text needs no quotes."""
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not key or not equals:
        raise InputError(f'"{setting}" must read KEY=VALUE.', "--set")
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key, text
