"""A Dask client behind the host's `Pool` contract."""

import contextlib
import multiprocessing
import pickle
import sys
import uuid
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from time import monotonic
from typing import Any, TypeVar

import cloudpickle
import distributed

from equifinal import InputError, LocalProcesses

from . import on_scheduler

T = TypeVar("T")

_SECONDS_BETWEEN_COUNTS = 2.0
_NOT_INSTALLED = "the cluster's workers need Equifinal and its Dask plugin installed."

cloudpickle.register_pickle_by_value(on_scheduler)


class _Study(distributed.WorkerPlugin):
    """The scheduler hands a plugin to every worker, even to one that joins later.

    Tasks run in child processes, so that a crash does not end the worker. Dask would try such a
    task on one worker after another, and gives up on workers that die often.
    """

    def __init__(self, shared: bytes) -> None:
        self._shared, self._ended = shared, False

    def setup(self, worker: Any) -> None:
        multiprocessing.current_process().daemon = False  # A daemon may have no children.
        self._processes = LocalProcesses(worker.state.nthreads, self._shared)

    def teardown(self, worker: Any) -> None:
        self._ended = True
        self._processes.close()

    def call(self, request: bytes) -> bytes:
        """From `(function, task)` to `(returned, raised)`, pickled to pass the scheduler."""
        try:
            return pickle.dumps((self._processes.submit(*pickle.loads(request)).result(), None))
        except Exception as error:
            return cloudpickle.dumps((None, BrokenExecutor() if self._ended else error))


class ClusterPool:
    def __init__(self, client: Any, shared: bytes) -> None:
        self._client, self._name = client, f"equifinal-{uuid.uuid4().hex}"
        self._pending: set[Any] = set()
        self._size, self._counted = 0, -float("inf")
        client.register_plugin(on_scheduler.Lease(self._name, client.id), name=self._name)
        try:
            client.register_plugin(_Study(shared), name=self._name)
        except ImportError as error:
            self.close()
            raise InputError(f"{_NOT_INSTALLED} One of them says: {error}.") from error

    @property
    def size(self) -> int:
        """It is asked for before every task, and a cluster can grow or shrink."""
        if monotonic() - self._counted > _SECONDS_BETWEEN_COUNTS:
            self._size, self._counted = sum(self._client.nthreads().values()), monotonic()
            if not self._size:
                print("The cluster has no workers. Waiting for one.", file=sys.stderr, flush=True)
        return self._size

    def submit(self, function: Callable[[bytes, Any], T], task: Any, /) -> Future[T]:
        ours: Future[T] = Future()

        def settle(theirs: Any) -> None:
            self._pending.discard(theirs)
            try:
                returned, raised = pickle.loads(theirs.result())
                ours.set_exception(raised) if raised else ours.set_result(returned)
            except distributed.KilledWorker as error:
                ours.set_exception(BrokenExecutor(str(error)))
            except BaseException as error:
                lost = InputError("the cluster was lost. The same command will go on from here.")
                ours.set_exception(error if theirs.status in ("error", "finished") else lost)
            theirs.release()

        request = cloudpickle.dumps((function, task))
        theirs = self._client.submit(on_scheduler.task_of(self._name), request, pure=False)
        self._pending.add(theirs)
        theirs.add_done_callback(settle)
        return ours

    def close(self) -> None:
        if self._client.status == "running":
            with contextlib.suppress(OSError, KeyError):  # A worker may be restarting just now.
                self._client.cancel(list(self._pending))
                self._client.unregister_worker_plugin(self._name)
            with contextlib.suppress(OSError):
                self._client.unregister_scheduler_plugin(self._name)
