"""The YAML file that names the parts of a problem."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import yaml

from equifinal import InputError, did_you_mean, located, shown

from .tables import read_text

_TABLES = "condition", "experiment", "mapping", "measurement", "observable", "parameter"
_OTHER_KEYS = "format_version id problems extensions parameter_file model_files sbml_files"
_KEYS = [*(f"{x}_files" for x in (*_TABLES, "visualization")), *_OTHER_KEYS.split()]


@attrs.frozen
class Files:
    version: int
    model: Path
    tables: Mapping[str, list[Path]]
    """By their kind, such as "condition"."""

    @property
    def all(self) -> list[Path]:
        return [self.model, *(file for files in self.tables.values() for file in files)]


def read_files(file: Path) -> Files:
    with located(str(file)):
        keys = _loaded(file)
        version = str(keys.get("format_version")).partition(".")[0]
        if version not in ("1", "2"):
            raise InputError('"format_version" must be 1 or 2.0.0.')
        if version == "1":
            keys = {"parameter_files": keys.get("parameter_file"), **keys}
            keys |= _table(_only(keys.get("problems"), "problems"), "problems")
        for key in keys.keys() - _KEYS:
            raise InputError(f"PEtab has no key {shown(key)}. {did_you_mean(str(key), _KEYS)}")
        for name, extension in _table(keys.get("extensions") or {}, "extensions").items():
            if _table(extension, name).get("required", True):
                raise InputError(f"the extension {shown(name)} is not supported.")
        tables = {x: _paths(keys.get(f"{x}_files"), f"{x}_files", file) for x in _TABLES}
        for kind in "measurement", "observable", "parameter":
            if not tables[kind]:
                raise InputError(f"it names no {kind} table.")
        return Files(int(version), _model(keys, file), tables)


def _loaded(file: Path) -> dict[str, Any]:
    try:
        keys = yaml.safe_load(read_text(file))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"this is not valid YAML: {getattr(error, 'problem', error)}."
        raise InputError(problem, f"{file}, line {mark.line + 1}" if mark else "") from None
    if not isinstance(keys, dict):
        raise InputError('this is not the YAML file of a PEtab problem, with "format_version".')
    return keys


def _model(keys: Mapping[str, Any], file: Path) -> Path:
    if "model_files" not in keys:
        return _only(_paths(keys.get("sbml_files"), "sbml_files", file), "sbml_files")
    models = list(_table(keys["model_files"], "model_files").values())
    model = _table(_only(models, "model_files"), "model_files")
    if (language := model.get("language")) != "sbml":
        raise InputError(f'models in {shown(language)} are not supported, only "sbml".')
    return _only(_paths(model.get("location"), "location", file), "location")


def _table(given: Any, key: str) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f"{shown(key)} must hold keys with their values.")
    return given


def _only(given: Any, key: str) -> Any:
    if not given or not isinstance(given, list):
        raise InputError(f'"{key}" must list one entry.')
    if len(given) > 1:
        raise InputError(f'"{key}" lists {len(given)}, and several models are not supported.')
    return given[0]


def _paths(given: Any, key: str, file: Path) -> list[Path]:
    names = [given] if isinstance(given, str) else given or []
    if not isinstance(names, list) or not all(isinstance(x, str) and "\0" not in x for x in names):
        raise InputError(f'"{key}" must list the names of files.')
    for name in names:
        if "://" in name:
            raise InputError(f"URLs are not supported. Download {shown(name)}, and name the file.")
    return [file.parent / name for name in names]
