"""A small process that ends the programs, and removes the folders, of a study that is killed.

Its pipe closes whenever the study's process ends, however that happens. It runs this file.
"""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

_one_at_a_time = threading.Lock()


def tell(folder: str, group: int | None) -> None:
    """The process group that now runs in this folder: 0 for none, and None once it is removed."""
    with _one_at_a_time:
        pipe = _pipe(os.getpid())
        with suppress(OSError):  # The watchdog has been killed.
            os.write(pipe, json.dumps([folder, group]).encode() + b"\n")


def end_group(group: int) -> None:
    if sys.platform != "win32":  # There, its job object ends it.
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies.
            os.killpg(group, signal.SIGKILL)


@functools.cache
def _pipe(owner: int) -> int:
    """To the watchdog of the process `owner`, which starts on first use."""
    theirs, ours = os.pipe()
    _started(theirs).wait()
    os.close(theirs)
    return ours


def _started(pipe: Any, *arguments: str) -> subprocess.Popen[bytes]:
    """Out of the reach of Ctrl-C."""
    return subprocess.Popen(
        [sys.executable, "-I", "-S", __file__, *arguments],
        stdin=pipe,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.dirname(__file__),  # noqa: PTH120 - Windows could not remove the study's
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _watch() -> None:
    running = {}
    for folder, group in map(json.loads, sys.stdin):
        running[folder] = group
        if group is None:
            del running[folder]
    for group in filter(None, running.values()):
        end_group(group)
    for pause in (0, 0.1, 1, 5):  # A program holds its folder until it has quite ended.
        for folder in filter(os.path.exists, running):
            time.sleep(pause)
            shutil.rmtree(folder, ignore_errors=True)


# It starts itself again so as to be nobody's child, and so survives the killing of a process tree.
if __name__ == "__main__":
    _watch() if sys.argv[1:] else _started(sys.stdin, "watch")
