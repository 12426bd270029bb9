"""What Windows has for a process group: a job object, which ends with the process that holds it."""

import ctypes
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from ctypes.wintypes import DWORD, HANDLE
from typing import Any

import psutil

assert sys.platform == "win32"

_KERNEL = ctypes.WinDLL("kernel32", use_last_error=True)
_KERNEL.CreateJobObjectW.restype = HANDLE
_SUSPENDED = 0x4
# The structures JOBOBJECT_EXTENDED_LIMIT_INFORMATION and JOBOBJECT_BASIC_ACCOUNTING_INFORMATION:
# the number of each, and its length and one field's place in words of 32 bits.
_LIMITS, _LIMITS_LENGTH, _FLAGS = 9, 36, 4
_ACCOUNTS, _ACCOUNTS_LENGTH, _ACTIVE_PROCESSES = 1, 12, 10
_KILL_ON_CLOSE, _NO_CRASH_DIALOGUE = 0x2000, 0x400


class Group(subprocess.Popen[bytes]):
    """A program, with all the processes that it starts."""

    _handle: int

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        # It starts suspended, so that it has no child before it is in the job.
        super().__init__(command, creationflags=_SUSPENDED, **options)
        self._job, self._ending = HANDLE(_KERNEL.CreateJobObjectW(None, None)), threading.Lock()
        limits = (DWORD * _LIMITS_LENGTH)()
        limits[_FLAGS] = _KILL_ON_CLOSE | _NO_CRASH_DIALOGUE
        try:
            limited = _KERNEL.SetInformationJobObject(self._job, _LIMITS, limits, 4 * len(limits))
            if not (limited and _KERNEL.AssignProcessToJobObject(self._job, HANDLE(self._handle))):
                raise ctypes.WinError(ctypes.get_last_error())
            psutil.Process(self.pid).resume()
        except BaseException:
            self.kill()
            self.end()
            raise

    def wait(self, timeout: float | None = None) -> int:
        """Ctrl-C cannot interrupt a wait, so this one is made of short ones."""
        while timeout is None:
            with suppress(subprocess.TimeoutExpired):
                return super().wait(0.2)
        return super().wait(timeout)

    def end(self) -> None:
        """It returns once they have gone, since until then their folder cannot be removed."""
        with self._ending:
            job, self._job, accounts = self._job, HANDLE(), (DWORD * _ACCOUNTS_LENGTH)()
            while job and _KERNEL.TerminateJobObject(job, 1):
                asked = job, _ACCOUNTS, accounts, 4 * len(accounts), None
                if not (_KERNEL.QueryInformationJobObject(*asked) and accounts[_ACTIVE_PROCESSES]):
                    break
                time.sleep(0.005)
            if job:
                _KERNEL.CloseHandle(job)
