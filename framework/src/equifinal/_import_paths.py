"""Objects named by text: `"package.module:name"` or `"file.py:name"`."""

import hashlib
import importlib
import sys
import types
from pathlib import Path
from typing import Any

from ._errors import InputError, did_you_mean, explain

_FILE_MODULE = "_equifinal_file_"


def import_object(path: str, folder: Path) -> Any:
    """Import what `path` names; a file is relative to `folder`. This runs that file's code."""
    source, _, name = path.rpartition(":")
    if not source or not name:
        raise InputError(f'"{path}" must name a file or module and an object, as "model.py:name".')
    file = folder / source
    if source.endswith(".py") and not file.is_file():
        raise InputError(f'there is no file "{file}".')
    try:
        found: Any = _run_file(file) if source.endswith(".py") else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"{source} could not be imported: {explain(error)}") from error
    for part in name.split("."):
        if not hasattr(found, part):
            public = (each for each in dir(found) if not each.startswith("_"))
            raise InputError(f'{source} has no "{name}". {did_you_mean(part, public)}')
        found = getattr(found, part)
    return found


def import_path(target: Any) -> str:
    """The text that names a class or function: the reverse of `import_object`."""
    module = getattr(target, "__module__", None) or type(target).__module__
    source = sys.modules[module].__file__ if module.startswith(_FILE_MODULE) else module
    return f"{source}:{getattr(target, '__qualname__', type(target).__qualname__)}"


def _run_file(file: Path) -> types.ModuleType:
    """Run a user's file once for each content, so that an edit is never missed."""
    file = file.resolve()
    code = file.read_bytes()
    name = _FILE_MODULE + hashlib.sha256(bytes(file) + code).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(file)
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))  # So that it can import its neighbours.
        try:
            exec(compile(code, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
