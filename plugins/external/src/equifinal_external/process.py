"""Running one command to its end, or to its time limit, and leaving nothing of it behind."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from equifinal import InputError

from . import watchdog

STDOUT, STDERR = ".stdout", ".stderr"
_KEPT_BYTES, _KEPT_LINES = 4000, 5


def run(command: Sequence[str], folder: Path, limit: float | None) -> str | None:
    """Why the command failed, or None. What it prints goes to files in `folder`."""
    with (folder / STDOUT).open("wb") as stdout, (folder / STDERR).open("wb") as stderr:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f'"{command[0]}" cannot be started: {error.strerror}.') from error
    late = threading.Event()

    def stop() -> None:
        late.set()
        _end_group(process)

    # `wait(timeout)` polls, which would add milliseconds to every run.
    timer = threading.Timer(limit or 0, stop)
    try:
        if limit:
            timer.start()
        watchdog.tell(process.pid, str(folder))
        status = process.wait()
    finally:
        timer.cancel()
        _end_group(process)
        watchdog.tell(process.pid, None)
        process.wait()
    if status == 0:
        return None
    if late.is_set():
        return f"the program was stopped after {limit:g} s"
    if status < 0:
        return f"the program died: {signal.strsignal(-status)}"
    return f"the program ended with status {status}"


def last_output(folder: Path) -> str:
    """The end of its standard error, then of what it printed: Fortran programs complain there."""
    printed = _tail(folder / STDOUT).splitlines()[-_KEPT_LINES:]
    return "\n".join([_tail(folder / STDERR), *printed]).strip()


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _KEPT_BYTES, 0))
        return file.read().decode(errors="replace").strip()


def _end_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
