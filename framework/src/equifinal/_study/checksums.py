"""Telling whether a file, or the code behind an object, has changed."""

import ast
import hashlib
import inspect
import sys
import uuid
from pathlib import Path
from typing import Any

import cloudpickle

from .._import_paths import import_path


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str:
    """Of a file, or of every file in a folder."""
    checksums = []
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as content:
                checksums.append(hashlib.file_digest(content, "sha256").hexdigest())
    return digest(" ".join(checksums).encode())


def object_digest(definition: Any, whole: Any) -> str:
    """Code is known by its files; an object that a script made, also by all that it holds."""
    module = sys.modules.get(getattr(definition, "__module__", None) or "")
    file = Path(getattr(module, "__file__", None) or "")
    content = b"".join(x.read_bytes() for x in _with_neighbours(file)) if file.is_file() else b""
    named_by_file = ".py:" in import_path(definition) and "<" not in import_path(definition)
    if not named_by_file and not (content and inspect.isclass(definition)):
        try:
            content += cloudpickle.dumps(whole)
        except Exception:  # Nothing can vouch that it is unchanged.
            content += uuid.uuid4().bytes
    return digest(content)


def _with_neighbours(file: Path) -> list[Path]:
    """A Python file, and the modules and packages beside it that it imports, however indirectly."""
    files = [file]
    for each in files:
        try:
            tree = ast.parse(each.read_bytes())
        except (SyntaxError, ValueError):  # Not Python, such as a compiled extension.
            continue
        for node in ast.walk(tree):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += (
                [node.module or ""] if isinstance(node, ast.ImportFrom) and not node.level else []
            )
            for top in (file.parent / name.partition(".")[0] for name in names):
                found = [top.with_suffix(".py"), *sorted(top.glob("**/*.py"))]
                files += [path for path in found if path.is_file() and path not in files]
    return files
