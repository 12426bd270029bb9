"""A report gets published, so it names files but never the folders that they lie in."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Any

from equifinal import Result

_ROOT = r"(?:~?/|[A-Za-z]:[\\/]+|\\\\+)"  # Python's messages double each backslash.
_WHOLE_PATH = re.compile(_ROOT + r"[^\n]+")
_FOLDERS = re.compile(r"""(?<![^\s"'=(\[,])""" + _ROOT + r"""(?:[^\s"'\\/]+[\\/]+)+(?=[^\s\\/])""")
_QUOTED_FOLDERS = re.compile(r"""(?<=["'])""" + _ROOT + r"""(?:[^\n"'\\/]+[\\/]+)+""")


def without_folders(text: str, result: Result | None = None) -> str:
    """For a message or an option. Not for mathematics, where `a /b/c` looks like a path."""
    # Only the record can say where a path with spaces in it ends.
    for path in sorted(set(_files(result.record) if result else ()), key=len, reverse=True):
        text = text.replace(path, file_name(path))
    return _FOLDERS.sub("", _QUOTED_FOLDERS.sub("", text))


def file_name(path: str) -> str:
    return PureWindowsPath(path).name


def _files(record: Mapping[str, Any]) -> Iterator[str]:
    study, checksums = record["study"], record["checksums"]
    names = [x.get("file") for x in (study["data"], *study.get("forcing", ()))]
    names += [x.get("file") for x in study.get("observations", ())]
    names += [*checksums["models"], *checksums["other"], record.get("origin", {}).get("data")]
    return (name for name in names if name and _WHOLE_PATH.fullmatch(name))
