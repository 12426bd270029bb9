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
from contextlib import suppress

_one_at_a_time = threading.Lock()


def tell(group: int, folder: str | None) -> None:
    """That a process group now runs in this folder, or with None, that it has ended."""
    if sys.platform != "win32":
        with _one_at_a_time, suppress(BrokenPipeError):
            os.write(_pipe(os.getpid()), json.dumps([group, folder]).encode() + b"\n")


@functools.cache
def _pipe(owner: int) -> int:
    """To the watchdog of the process `owner`, which starts on first use."""
    theirs, ours = os.pipe()
    command, quiet = [sys.executable, "-I", "-S", __file__], subprocess.DEVNULL
    subprocess.check_call(command, stdin=theirs, stdout=quiet, stderr=quiet, start_new_session=True)
    os.close(theirs)
    return ours


# It forks so as to be nobody's child, and so survives the killing of a process tree.
if __name__ == "__main__" and not os.fork():
    running: dict[int, str] = {}
    for group, folder in map(json.loads, sys.stdin):
        running[group] = folder
        if folder is None:
            del running[group]
    for group, folder in running.items():
        with suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
        shutil.rmtree(folder, ignore_errors=True)
