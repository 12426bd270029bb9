"""Machine code in the user's cache folder, under a key that names all that went into it."""

import contextlib
import hashlib
import os
import re
from pathlib import Path

import platformdirs

MOST_KERNELS = 2_000
_DIGEST_BYTES = hashlib.sha256().digest_size
_OUR_FILE = re.compile(r"[0-9a-f]{64}\.kernel")
_UNUSABLE = OSError, RuntimeError  # The second is raised for a user who has no home.


def cache_folder() -> Path:
    """Where machine code is kept: under `EQUIFINAL_CACHE`, or else in the user's cache."""
    chosen = os.environ.get("EQUIFINAL_CACHE") or platformdirs.user_cache_dir("equifinal", False)
    return Path(chosen).expanduser() / "kernels"


def read_cached(key: str) -> bytes | None:
    """The stored code, unless it is missing or damaged: damaged code could compute anything."""
    try:
        path = _path(key)
        stored = path.read_bytes()
    except _UNUSABLE:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return code if digest == _digest(key, code) else None


def write_cached(key: str, code: bytes) -> None:
    """Stores machine code. A torn write or an unwritable cache costs only a compilation."""
    with contextlib.suppress(*_UNUSABLE):
        path = _path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_digest(key, code) + code)
        _trim(path.parent)


def _path(key: str) -> Path:
    return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()}.kernel"


def _digest(key: str, code: bytes) -> bytes:
    """It covers the key, so that sound code under another's name counts as damaged."""
    return hashlib.sha256(key.encode() + code).digest()


def _trim(folder: Path) -> None:
    """Past the limit, keep the half that was used last.

    No lock is needed: a kernel is read whole before it is used, and a missing one is compiled.
    """
    ours = [path for path in folder.iterdir() if _OUR_FILE.fullmatch(path.name)]
    if len(ours) > MOST_KERNELS:
        for path in sorted(ours, key=_last_use)[: -MOST_KERNELS // 2]:
            path.unlink(missing_ok=True)


def _last_use(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # Another process is trimming too.
        return 0
