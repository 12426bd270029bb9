"""Compiled kernels kept in the user's cache folder, under a hash of all that went into them."""

import contextlib
import functools
import hashlib
import os
import re
import uuid
from pathlib import Path

import platformdirs

from . import machine

MOST_KERNELS = 2_000
_DIGEST_BYTES = hashlib.sha256().digest_size
_OUR_FILE = re.compile(r"[0-9a-f]{64}\.(kernel|[0-9a-f]{32})")


def cache_folder() -> Path:
    chosen = os.environ.get("EQUIFINAL_CACHE") or platformdirs.user_cache_dir("equifinal", False)
    return Path(chosen).expanduser() / "kernels"


@functools.lru_cache(maxsize=64)
def load_kernel(source: str) -> machine.MachineCode:
    """The machine code of LLVM `source`, which is compiled only if no process has done so yet."""
    name = hashlib.sha256(f"{machine.fingerprint()}\n{source}".encode()).hexdigest()
    path = cache_folder() / f"{name}.kernel"
    compiled = _read(path)
    if compiled is None:
        compiled = machine.compile_object(source)
        _write(path, compiled)
        _trim(path.parent)
    else:
        with contextlib.suppress(OSError):
            os.utime(path)
    return machine.MachineCode(compiled)


def _read(path: Path) -> bytes | None:
    """The stored code, unless it is missing or damaged: damaged code would crash the process."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, compiled = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return compiled if hashlib.sha256(compiled).digest() == digest else None


def _write(path: Path, compiled: bytes) -> None:
    """Store the code whole or not at all. An unwritable cache costs only the next compilation."""
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(hashlib.sha256(compiled).digest() + compiled)
        draft.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()


def _trim(folder: Path) -> None:
    """Past the limit, keep the half that was used last. Abandoned drafts go the same way.

    No lock is needed: a kernel is read whole before it is used, and a missing one is compiled.
    """
    with contextlib.suppress(OSError):
        ours = [path for path in folder.iterdir() if _OUR_FILE.fullmatch(path.name)]
        if len(ours) > MOST_KERNELS:
            for path in sorted(ours, key=_last_use)[: -MOST_KERNELS // 2]:
                path.unlink(missing_ok=True)


def _last_use(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # Another process is trimming too.
        return 0
