"""Worker processes, for this machine's cores or for those of a cluster's node."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from ._errors import InputError

T = TypeVar("T")

_MOST_WORKERS = 1024
# A threaded BLAS would crowd the workers, and round differently for each count of its threads.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")}
_ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"
_shared_here = b""


def all_cores() -> int:
    """How many cores this process may use: in a container or a batch job, not all there are."""
    import loky

    return loky.cpu_count()


def checked_workers(count: int | None) -> int:
    """The number of workers: `count` if it is within the limits, or all cores for None."""
    if count is not None and count not in range(1, _MOST_WORKERS + 1):
        raise InputError(f'"workers" must be from 1 to {_MOST_WORKERS:,}, not {count}.')
    return count or all_cores()


class LocalProcesses:
    """A `Pool` of up to `size` processes, which end when this one does, or with `close`.

    Each is an executor of its own, so that one crash costs one task.
    """

    def __init__(self, size: int, shared: bytes) -> None:
        self.size, self._shared = size, shared
        self._threads = ThreadPoolExecutor(size)
        self._idle, self._busy = list[Any](), set[Any]()
        self._lock, self._closed = threading.Lock(), False
        with suppress(ImportError, ValueError):  # Each takes 14 files of the 256 that macOS allows.
            import resource

            allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, 256 + 16 * size), most))

    def submit(self, function: Callable[[bytes, Any], T], task: Any, /) -> Future[T]:
        return self._threads.submit(self._run, function, task)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for process in list(self._busy):
            process.shutdown(kill_workers=True)
        self._threads.shutdown(cancel_futures=True)
        for process in self._idle:
            process.shutdown()

    def _run(self, function: Callable[[bytes, Any], T], task: Any) -> T:
        from loky import ProcessPoolExecutor

        with self._lock:
            if self._closed:
                raise BrokenExecutor
            if not self._idle:
                start = {"initializer": _begin, "initargs": (self._shared, os.getpid())}
                self._idle.append(ProcessPoolExecutor(1, env=_ONE_THREAD, **start))
            self._busy.add(process := self._idle.pop())
            future = process.submit(_call, function, task)
        if isinstance(future.exception(), BrokenExecutor):
            process.shutdown()
        else:
            self._idle.append(process)
        self._busy.discard(process)
        return future.result()


def _begin(shared: bytes, parent: int) -> None:
    global _shared_here
    _shared_here = shared
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _call(function: Callable[[bytes, Any], T], task: Any) -> T:
    return function(_shared_here, task)


def _end_with(parent: int) -> None:
    """Once it has gone, end the processes that this worker started, and then the worker."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        if os.name == "nt":  # There an orphan keeps its parent's number.
            psutil.Process(parent).wait()
    while os.name != "nt" and os.getppid() == parent:
        time.sleep(0.2)
    worker = psutil.Process()
    for process in [*worker.children(recursive=True), worker]:
        with suppress(psutil.Error):
            process.kill()
