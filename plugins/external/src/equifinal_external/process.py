"""Running one command to its end, or to its time limit, and leaving nothing of it behind."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from equifinal import InputError

from . import watchdog

STDOUT, STDERR = ".stdout", ".stderr"
_KEPT_BYTES, _KEPT_LINES = 4000, 5
_WINDOWS_FAULTS = range(0xC0000000, 0xD0000000)

if sys.platform == "win32":
    from .windows_job import Group
else:

    class Group(subprocess.Popen[bytes]):
        """A program, with all the processes that it starts."""

        def __init__(self, command: Sequence[str], **options: Any) -> None:
            super().__init__(command, start_new_session=True, **options)

        def end(self) -> None:
            watchdog.end_group(self.pid)


@contextmanager
def fresh_folder() -> Iterator[Path]:
    # On Windows, a file that a virus scanner has open must not stop the study.
    folder = tempfile.TemporaryDirectory(prefix="equifinal-run-", ignore_cleanup_errors=True)
    try:
        watchdog.tell(folder.name, 0)
        yield Path(folder.name)
    finally:
        folder.cleanup()
        watchdog.tell(folder.name, None)


def run(command: Sequence[str], folder: Path, limit: float | None) -> str | None:
    """Why the command failed, or None. What it prints goes to files in `folder`."""
    with (folder / STDOUT).open("wb") as out, (folder / STDERR).open("wb") as err:
        try:
            process = Group(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        except OSError as error:
            raise InputError(f'"{command[0]}" cannot be started: {error.strerror}.') from error
    late = threading.Event()

    def stop() -> None:
        late.set()
        process.end()

    # `wait(timeout)` polls, which would add milliseconds to every run.
    timer = threading.Timer(min(limit or 0, threading.TIMEOUT_MAX), stop)
    try:
        if limit:
            timer.start()
        watchdog.tell(str(folder), process.pid)
        status = process.wait()
    finally:
        timer.cancel()
        process.end()
        watchdog.tell(str(folder), 0)
        process.wait()
    if status == 0:
        return None
    if late.is_set():
        return f"the program was stopped after {limit:g} s"
    if status < 0:
        return f"the program died: {signal.strsignal(-status)}"
    if status in _WINDOWS_FAULTS:
        return f"the program died: exception 0x{status:X}"
    return f"the program ended with status {status}"


def last_output(folder: Path) -> str:
    """The end of its standard error, then of what it printed: Fortran programs complain there."""
    printed = _tail(folder / STDOUT).splitlines()[-_KEPT_LINES:]
    return "\n".join([_tail(folder / STDERR), *printed]).strip()


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _KEPT_BYTES, 0))
        return file.read().decode(errors="replace").strip()
