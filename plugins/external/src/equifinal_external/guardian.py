"""A small process that outlives a study which is killed outright, and clears up after it.

It is told of each program under way, and of its folder. When its pipe closes, which no kind of
death can prevent, it ends those that were never reported finished. It runs this file as a script.
"""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

_one_guardian = threading.Lock()


@contextlib.contextmanager
def guarded(group: int, folder: Path) -> Iterator[None]:
    _tell(group, str(folder))
    try:
        yield
    finally:
        _tell(group, None)


def _tell(group: int, folder: str | None) -> None:
    if sys.platform != "win32":
        with _one_guardian, contextlib.suppress(BrokenPipeError):
            os.write(_pipe(os.getpid()), json.dumps([group, folder]).encode() + b"\n")


@functools.cache
def _pipe(owner: int) -> int:
    """To the guardian of the process `owner`, which starts on first use."""
    theirs, ours = os.pipe()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-I", "-S", __file__]
    subprocess.run(command, stdin=theirs, start_new_session=True, check=True, **quiet)  # type: ignore[call-overload]
    os.close(theirs)
    return ours


def _keep_watch() -> None:
    under_way: dict[int, str] = {}
    for group, folder in map(json.loads, sys.stdin):
        under_way[group] = folder
        if folder is None:
            del under_way[group]
    for group, folder in under_way.items():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
        shutil.rmtree(folder, ignore_errors=True)


# It forks so as to be nobody's child, and so survives the killing of a process tree.
if __name__ == "__main__" and not os.fork():
    _keep_watch()
