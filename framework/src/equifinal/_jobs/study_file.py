"""Reading a study from TOML, with changes given as dotted keys."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from equifinal_tables.reading.text_files import UNKNOWN, as_utf8

from .._errors import InputError, located
from .changes import changed
from .study import Study

LARGEST_FILE = 2**22


def load_study(path: str | os.PathLike[str], changes: Mapping[str, Any] | None = None) -> Study:
    """The study in a file. `changes` replaces values, as in `{"sampler.runs": 1000}`."""
    return Study(**keys_in(Path(path), changes), folder=Path(path).parent, source=str(Path(path)))


def keys_in(path: Path, changes: Mapping[str, Any] | None) -> dict[str, Any]:
    with located(str(path)):
        keys = changed(_parsed(path), changes)
        for key in {"folder", "source", "_stored"} & keys.keys():
            raise InputError(f'a study has no "{key}".')
    return keys


def _parsed(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"a study file holds at most {LARGEST_FILE >> 20} MB. Is this the data?"
            )
        text, known = as_utf8(path.read_bytes(), None)
        parsed = tomllib.loads(text.decode())
        if not known and UNKNOWN.search(json.dumps(parsed, ensure_ascii=False, default=str)):
            raise InputError("it has letters that are not UTF-8. Save it as UTF-8.")
        return parsed
    except OSError as error:
        raise InputError(f"the study file cannot be read: {error.strerror}.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"this is not valid TOML: {error}. Text, priors included, stands in straight quotes, "
            "and a path is written with / rather than \\."
        ) from error
    except RecursionError as error:
        raise InputError("its brackets are nested too deeply.") from error
