"""Using a component as the host's workers do: in another process, or on several threads."""

import contextlib
import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import loky
import numpy as np

from .. import Floats
from .._engine.pickling import pickled
from ._arrays import TOLERANCE, expect_same
from ._rule import Breach, error_line, given

THREADS = 4
_ROUNDS = 10

Bind = Callable[[Any, Any], Callable[..., Floats]]
"""From a component and its data to the function that the host would call."""


class WorkerCopy:
    """A component, and a copy for a worker that is made before it has seen any data."""

    def __init__(self, component: Any) -> None:
        self._component = component
        try:
            self._copy: bytes | Exception = pickled(component)
        except Exception as error:
            self._copy = error

    def expect_same(self, bind: Bind, data: Sequence[Any], **batch: Any) -> None:
        """The worker meets the data in the opposite order, so whatever is kept from one binding
        to the next differs there. Only the first of the data need suit the component."""
        if isinstance(error := self._copy, Exception):
            remedy = "fields that can be pickled: open files and locks belong in bind()"
            raise Breach("It cannot be sent to a worker.", error_line(error), remedy) from error
        usable: list[tuple[Any, Callable[..., Floats]]] = []
        for each in data:
            with given(data=each, **batch), contextlib.suppress(*[Exception] * bool(usable)):
                (bound := bind(self._component, each))(**batch)
                usable.append((each, bound))
        task = pickled((bind, [each for each, _ in usable[::-1]], batch))
        worker = loky.get_reusable_executor(max_workers=1, timeout=60)
        there = worker.submit(_in_worker, self._copy, task, sys.path, Path.cwd()).result()
        for (each, bound), values in zip(usable, there[::-1], strict=True):
            with given(data=each, **batch):
                problem = "A worker's values differ. Does it keep anything of other data?"
                expect_same(problem, values, bound(**batch), TOLERANCE)


@np.errstate(all="ignore")
def _in_worker(copy: bytes, task: bytes, path: list[str], folder: Path) -> list[Floats]:
    # This process is reused, so it may be older than the caller's folder and import path.
    sys.path[:] = path
    os.chdir(folder)
    component, (bind, data, batch) = pickle.loads(copy), pickle.loads(task)
    return [bind(component, each)(**batch) for each in data]


def expect_same_on_threads(call: Callable[..., Floats], batches: Sequence[dict[str, Any]]) -> None:
    """Each batch on a thread of its own, all at once and many times. `call` must copy nothing."""
    expected, together = [call(**x).copy() for x in batches], threading.Barrier(len(batches))

    @np.errstate(all="ignore")
    def repeat(batch: dict[str, Any]) -> list[Floats]:
        together.wait()
        return [call(**batch) for _ in range(_ROUNDS)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(len(batches)) as threads:
            rounds = list(threads.map(repeat, batches))
    finally:
        sys.setswitchinterval(interval)
    for batch, alone, found in zip(batches, expected, rounds, strict=True):
        with given(threads=len(batches), **batch):
            for each in found:
                expect_same("Calls on other threads change a call.", each, alone, TOLERANCE)
