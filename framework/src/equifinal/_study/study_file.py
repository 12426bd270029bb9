"""Reading a study from TOML, with changes given as dotted keys."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import charset_normalizer

from .._errors import InputError, did_you_mean, located
from .._options import options_of
from .sections import Sections
from .study import Study

LARGEST_FILE = 2**22


def load_study(path: str | os.PathLike[str], changes: Mapping[str, Any] | None = None) -> Study:
    """The study in a file. `changes` replaces values, as in `{"sampler.runs": 1000}`."""
    path = Path(path)
    with located(str(path)):
        keys = _parsed(path)
        for key, value in (changes or {}).items():
            _change(keys, key, value)
        _check_top_level(keys)
    return Study(**keys, folder=path.parent, source=str(path))


def _parsed(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"a study file holds at most {LARGEST_FILE >> 20} MB. Is this the data?"
            )
        text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if text is None:
            raise InputError("this is not a text file. Save the study as UTF-8.")
        return tomllib.loads(str(text))
    except OSError as error:
        raise InputError(f"the study file cannot be read: {error.strerror}.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"this is not valid TOML: {error}. Text, priors included, stands in straight quotes, "
            "and a path is written with / rather than \\."
        ) from error
    except RecursionError as error:
        raise InputError("its brackets are nested too deeply.") from error


def _change(keys: dict[str, Any], dotted: str, value: Any) -> None:
    """Sections of a list are numbered from 1, and the only one needs no number."""
    parts = dotted.split(".")
    table: Any = keys
    while True:
        part: Any = parts.pop(0)
        if isinstance(table, list) and part.isdecimal() and 1 <= int(part) <= len(table):
            part = int(part) - 1
        elif isinstance(table, list) and len(table) == 1 and not part.isdecimal():
            parts.insert(0, part)
            part = 0
        elif isinstance(table, list):
            raise InputError(
                f'"{dotted}" must say which, from 1 to {len(table)}, as in "criteria.1.min".'
            )
        elif not isinstance(table, dict):
            raise InputError(f'"{dotted}" goes on past a plain value.')
        if not parts:
            table[part] = value
            return
        table = table[part] if isinstance(table, list) else table.setdefault(part, {})


def _check_top_level(keys: dict[str, Any]) -> None:
    known = options_of(Sections)
    for key, value in keys.items():
        if key not in known:
            raise InputError(f'a study has no "{key}". {did_you_mean(key, known)}')
        for section in value if isinstance(value, list) else [value]:
            for stray in ("likelihood", "constraints", "quantiles"):
                if isinstance(section, dict) and isinstance(section.get(stray), list):
                    raise InputError(
                        f'"{stray}" stands under [{key}]. Move it above the first section.'
                    )
    for key, each in known.items():
        if each.required and key not in keys:
            raise InputError(f'"{key}" is missing. {each.help}')
