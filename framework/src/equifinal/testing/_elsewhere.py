"""Using a component as the host's workers do: in another process, or on several threads."""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import loky
import numpy as np

from .._engine.pickling import pickled
from ._rule import Breach, spelled_error

T = TypeVar("T")

THREADS = 4
_ROUNDS = 10


def in_worker(function: Callable[..., T], *arguments: Any) -> T:
    try:
        sent = pickled((function, arguments))
    except Exception as error:
        remedy = "fields that can be pickled: open files and locks belong in bind()"
        raise Breach("It cannot be sent to a worker.", spelled_error(error), remedy) from error
    worker = loky.get_reusable_executor(max_workers=1, timeout=60)
    return worker.submit(_receive, sent, sys.path, Path.cwd()).result()


def _receive(sent: bytes, path: list[str], folder: Path) -> Any:
    # This process is reused, so it may be older than the caller's folder and import path.
    sys.path[:] = path
    os.chdir(folder)
    function, arguments = pickle.loads(sent)
    with np.errstate(all="ignore"):
        return function(*arguments)


def on_threads(function: Callable[[Any], T], items: Sequence[Any]) -> list[tuple[int, T]]:
    """Each item on a thread of its own, all at once and many times: `(position, result)`."""
    together = threading.Barrier(len(items))

    @np.errstate(all="ignore")
    def repeat(position: int) -> list[tuple[int, T]]:
        together.wait()
        return [(position, function(items[position])) for _ in range(_ROUNDS)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(len(items)) as threads:
            return [each for results in threads.map(repeat, range(len(items))) for each in results]
    finally:
        sys.setswitchinterval(interval)
