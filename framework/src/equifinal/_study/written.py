"""A study as it is written. A new key of the top level is a field of `StudyKeys`."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from .._errors import Gathering, InputError, did_you_mean, located
from .._first_party import provider
from .._options import option, options_of, valid_settings
from .._registry import listings, registry

LARGEST_FILE = 2**22


@attrs.frozen(kw_only=True)
class StudyKeys:
    """The top level of a study file. Plain keys stand above the first section."""

    data: Any = option(None, "The [data] section names the table and its columns.")
    model: Any = option(None, "The [model] section names the model with `use`.")
    structures: tuple[Any, ...] = option((), "Several model structures, in place of [model].")
    parameters: Mapping[str, Any] = option({}, "Each parameter's prior, or a number that fixes it.")
    constraints: tuple[str, ...] = option((), 'Conditions on the parameters, such as "ks < kq".')
    sampler: Any = option(help="The [sampler] section names the sampler with `use`.")
    measures: tuple[Any, ...] = option((), "Each [[measures]] section names a measure with `use`.")
    criteria: tuple[Any, ...] = option((), "What a run must meet to be behavioural.")
    likelihood: tuple[str, ...] | None = option(None, "The scores that multiply into the weights.")
    analyses: tuple[Any, ...] = option((), "Analyses to run besides the cheap ones, by `use`.")
    executor: Any = option(None, "Where to run the model, in place of this machine's cores.")
    quantiles: tuple[float, ...] = option(
        (), "Bounds to give besides 0.05, 0.5 and 0.95.", above=0, below=1
    )
    seed: int = option(0, "Fixes every random number.", at_least=0, below=2**63)
    repeat_tolerance: float = option(
        1e-9,
        "The relative difference up to which a repeated run equals the stored one. 1 allows any.",
        at_least=0,
        at_most=1,
    )


def read_keys(keys: Mapping[str, Any], folder: Path, errors: Gathering) -> StudyKeys:
    """The host's keys, as far as they are right. One that is missing or wrong is None, or empty."""
    given = {key: x for key, x in keys.items() if key in options_of(StudyKeys) and x is not None}
    absent: dict[str, Any] = {"sampler": None}
    known = [*options_of(StudyKeys), *(listing.name for listing in listings("study-section"))]
    for key, value in keys.items():
        # A record may list a plugin's section as empty, and that asks nothing of the plugin.
        is_empty_section = provider("study-section", key) and isinstance(value, list) and not value
        if key not in known and not is_empty_section:
            advice = registry().absence("study-section", key) or did_you_mean(key, known)
            errors.add(f'a study has no "{key}". {advice}')
    written = StudyKeys(**absent | valid_settings(StudyKeys, given, folder, errors))
    if (written.model is None) == (not written.structures):
        errors.add("a study has either one [model] or several [[structures]].")
    return written


def read_study_file(path: Path, changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The keys in a study file, with any changes. Nothing that they name is run."""
    with located(str(path)):
        try:
            if path.stat().st_size > LARGEST_FILE:
                limit = f"a study file holds at most {LARGEST_FILE >> 20} MB"
                raise InputError(f"{limit}. Is this the data?")
            content = path.read_bytes()
            keys = tomllib.loads(content.decode(json.detect_encoding(content), "replace"))
        except OSError as error:
            raise InputError(f"the study file cannot be read: {error.strerror}.") from error
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"this is not valid TOML: {error}. Text, priors included, stands in straight "
                "quotes, and a path is written with / rather than \\."
            ) from error
        except RecursionError as error:
            raise InputError("its brackets are nested too deeply.") from error
        if "\N{REPLACEMENT CHARACTER}" in str(keys):
            raise InputError("it has letters that are not UTF-8. Save it as UTF-8.")
        keys = changed(keys, changes)
        for key in "folder", "source", "dataset":  # These are `Study`'s own arguments.
            if key in keys:
                raise InputError(f'a study has no "{key}".')
        return keys


def parse_setting(setting: str) -> tuple[str, Any]:
    """`KEY=VALUE`, whose value is read as in a study file, except that text needs no quotes."""
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not key or not equals:
        raise InputError(f'"{setting}" must read KEY=VALUE.', "--set")
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key, text


def changed(keys: Mapping[str, Any], changes: Mapping[str, Any] | None) -> dict[str, Any]:
    """A copy with changes by dotted names, as in `{"sampler.runs": 1000}`. Sections of a list count
    from 1; the only one needs no number, and the number after the last adds one."""
    result = dict(keys)
    for dotted, value in (changes or {}).items():
        result = _with(result, dotted.split("."), value, dotted)
    return result


def _with(table: Any, parts: list[str], value: Any, dotted: str) -> Any:
    if not parts:
        return value
    first, *rest = parts
    if isinstance(table, Mapping):
        absent: Any = [] if rest[:1] == ["1"] else {}
        return {**table, first: _with(table.get(first, absent), rest, value, dotted)}
    if not isinstance(table, list | tuple):
        raise InputError(f'"{dotted}" goes on past a plain value.')
    if len(table) <= 1 and not first.isdecimal():
        first, rest = "1", parts
    if not first.isdecimal() or not 1 <= int(first) <= len(table) + 1:
        raise InputError(
            f'"{dotted}" must say which of the {len(table)} sections, as in "criteria.1.min".'
        )
    index = int(first) - 1
    return [*table[:index], _with([*table, {}][index], rest, value, dotted), *table[index + 1 :]]
