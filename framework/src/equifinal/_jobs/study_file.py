"""Reading a study from TOML, with changes given as dotted keys."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._errors import Gathering, InputError, did_you_mean, located
from .._options import options_of
from .._study.sections import Sections
from .._tables.text_files import as_utf8
from .changes import changed
from .study import Study

LARGEST_FILE = 2**22


def load_study(path: str | os.PathLike[str], changes: Mapping[str, Any] | None = None) -> Study:
    """The study in a file. `changes` replaces values, as in `{"sampler.runs": 1000}`."""
    path = Path(path)
    with located(str(path)):
        keys = changed(_parsed(path), changes)
    errors = Gathering()
    with errors.check(str(path)):
        _check_top_level(keys)
    known = {key: value for key, value in keys.items() if key in options_of(Sections)}
    with errors.check():
        study = Study(**known, folder=path.parent, source=str(path))
    errors.settle()
    return study


def _parsed(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"a study file holds at most {LARGEST_FILE >> 20} MB. Is this the data?"
            )
        return tomllib.loads(as_utf8(path.read_bytes(), None).decode())
    except OSError as error:
        raise InputError(f"the study file cannot be read: {error.strerror}.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"this is not valid TOML: {error}. Text, priors included, stands in straight quotes, "
            "and a path is written with / rather than \\."
        ) from error
    except RecursionError as error:
        raise InputError("its brackets are nested too deeply.") from error


def _check_top_level(keys: dict[str, Any]) -> None:
    known, errors = options_of(Sections), Gathering()
    for key, value in keys.items():
        with errors.check():
            if key not in known:
                raise InputError(f'a study has no "{key}". {did_you_mean(key, known)}')
            strays = {"likelihood", "quantiles", *["constraints"] * (key != "structures")}
            for section in value if isinstance(value, list) else [value]:
                for stray in strays & set(section) if isinstance(section, dict) else ():
                    if isinstance(section[stray], list):
                        raise InputError(
                            f'"{stray}" stands under [{key}]. Move it above the first section.'
                        )
    errors.settle()
