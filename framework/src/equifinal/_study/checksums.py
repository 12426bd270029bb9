"""The files and the code that a study reads, and whether they have changed."""

import hashlib
import importlib.util
import inspect
import os
import sys
import sysconfig
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import cloudpickle

from .._import_paths import import_path, origin_of, with_imports
from .dataset import Dataset

_LIBRARIES = {Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def dataset_digest(data: Dataset) -> str:
    arrays = [data.times, *data.inputs.values(), *(cells.values for cells in data.cells.values())]
    labels = repr([column.tolist() for column in data.labels.values()]).encode()
    return digest(b"".join([labels, *(array.tobytes() for array in arrays)]))


def files_in(path: Path) -> list[Path]:
    """A file, or every file in a folder."""
    return [x for x in (sorted(path.rglob("*")) if path.is_dir() else [path]) if x.is_file()]


def file_digest(path: Path) -> str:
    checksums = []
    for file in files_in(path):
        with file.open("rb") as content:
            checksums.append(hashlib.file_digest(content, "sha256").hexdigest())
    return digest(" ".join(checksums).encode())


def source_digest(path: str, folder: Path) -> str | None:
    """A checksum of the files behind an import path, if it has any, found without running them."""
    source = path.rpartition(":")[0]
    files = [folder / source] if source.endswith(".py") else _files_of_module(source)
    return next((digest(_source(file.resolve())) for file in files if file.is_file()), None)


def _files_of_module(module: str) -> list[Path]:
    """Where it may be. Asking for a dotted name would import its packages."""
    package, *inner = module.split(".")
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # No name, or a script's.
        return []
    if spec is None or not inner:
        return [Path(spec.origin)] if spec and spec.origin else []
    stems = [Path(folder, *inner) for folder in spec.submodule_search_locations or ()]
    return [file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py"))]


def _source(file: Path) -> bytes:
    files = [file] if file.parent in _LIBRARIES else with_imports(file)
    return b"".join(each.read_bytes() for each in files)


def object_digest(definition: Any, whole: Any) -> str:
    """Code is known by its files; an object that a script made, also by all that it holds."""
    module = sys.modules.get(getattr(definition, "__module__", None) or "")
    origin = origin_of(definition)
    file = origin.file if origin else Path(getattr(module, "__file__", None) or "")
    content = _source(file) if file.is_file() else b""
    named_by_file = ".py:" in import_path(definition) and "<" not in import_path(definition)
    if not named_by_file and not (content and inspect.isclass(definition)):
        try:
            content += cloudpickle.dumps(whole)
        except Exception:  # Nothing can vouch that it is unchanged.
            content += uuid.uuid4().bytes
    return digest(content)


def inputs_of(record: Mapping[str, Any], *others: object) -> list[Path]:
    """Every file that the record names by its whole path, the folders that its models copy, and
    those of the `others` that name a file, rather than being tables in memory."""
    named = [text for text in _texts(record) if os.path.isabs(text)]  # noqa: PTH117 - quicker
    named += [os.path.expanduser(x) for x in others if isinstance(x, str | os.PathLike)]  # noqa: PTH111
    files = filter(os.path.isfile, named)  # Unlike Path's method, this bears any text.
    return list(map(Path, [*files, *record["checksums"].get("folders", ())]))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from (value, value.rpartition(":")[0])  # Also the file of "model.py:name".
    elif isinstance(value, Mapping):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
