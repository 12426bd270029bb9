"""Sharing runs out among the cores, when that pays.

Compiled models run on threads and all others on processes. No result depends on the sharing:
batch sizes follow the clock only where they cannot change a digit.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import cloudpickle
import loky
import threadpoolctl

from .._contracts.arrays import Floats, Ints
from .._errors import InputError, explain
from .runner import LANES, Outcome, Runner, Task

T = TypeVar("T")

# In seconds: how long a task should last, and how much work repays threads or processes.
_TASK = 0.05
_WORTH_THREADS = 0.0005
_WORTH_STARTING_PROCESSES = 0.5
_WORTH_RUNNING_PROCESSES = 0.005

_VECTORISED_CELLS = 2**23
_VECTORISED_RUNS = range(4 * LANES, 128 * LANES)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Workers:
    """A context in which one runner's tasks go to `count` cores (by default, all)."""

    def __init__(self, runner: Runner, count: int | None) -> None:
        self.runner = runner
        self.count = count or loky.cpu_count()
        self.notes: list[str] = []
        self._threads = ThreadPoolExecutor(self.count)
        self._processes: Any = None
        self._runs = 0
        self._seconds = 0.0

    def __enter__(self) -> Self:
        # A threaded BLAS would crowd the workers, and round differently for each count of them.
        self._blas = threadpoolctl.threadpool_limits(1)
        return self

    def __exit__(self, *raised: object) -> None:
        self._blas.restore_original_limits()
        self._threads.shutdown(cancel_futures=True)
        if self._processes:
            self._processes.shutdown(kill_workers=raised[0] is not None)

    @property
    def seconds_a_run(self) -> float:
        return self._seconds / max(self._runs, 1)

    def on_threads(self, function: Callable[[T], Any], items: Iterable[T]) -> list[Any]:
        """For array work that releases the GIL."""
        return list((self._threads.map if self.count > 1 else map)(function, items))

    def run(self, ids: Ints, values: Floats, keep: Callable[[], bool]) -> Iterator[Outcome]:
        """The outcomes of these runs, in order, with a bounded number of tasks in flight."""
        flying: deque[Future[Outcome]] = deque()
        sent = 0
        while sent < len(ids) or flying:
            pool = self._pool_for(len(ids) - sent, bool(flying))
            if sent == len(ids) or len(flying) >= 4 * self.count:
                yield self._timed(_landed(flying.popleft()))
                continue
            stop = min(sent + self._task_size(len(ids), len(ids) - sent, pool), len(ids))
            task, sent = Task(ids[sent:stop], values[sent:stop], keep()), stop
            if pool is None:
                yield self._timed(self.runner.run(task))
            else:
                flying.append(pool.submit(self.runner.run if pool is self._threads else _run, task))

    def _timed(self, outcome: Outcome) -> Outcome:
        self._runs += len(outcome.ids)
        self._seconds += outcome.seconds
        return outcome

    def _task_size(self, total: int, left: int, pool: Executor | None) -> int:
        grain = LANES if self.runner.model.batched else 1
        if not self._runs:
            return grain
        if self.runner.vectorised:
            size = min(max(total // 16, _VECTORISED_RUNS.start), _VECTORISED_RUNS.stop)
            size = min(size, _VECTORISED_CELLS // self.runner.cells)
        else:
            size = int(_TASK / max(self.seconds_a_run, 1e-9))
            size = min(size, -(-left // self.count)) if pool else size
        return max(-(-size // grain), 1) * grain

    def _pool_for(self, runs: int, in_use: bool) -> Executor | None:
        if self.count == 1:
            return None
        work = runs * self.seconds_a_run
        if self.runner.model.compiled:
            return self._threads if in_use or work > _WORTH_THREADS else None
        if not in_use and work < _WORTH_RUNNING_PROCESSES:
            return None
        if not self._processes and self._seconds + work > _WORTH_STARTING_PROCESSES:
            self._start_processes()
        return self._processes

    def _start_processes(self) -> None:
        try:
            problem = cloudpickle.dumps(self.runner.problem)
        except Exception as error:
            self.notes.append(
                f"One core was used: the study cannot be sent to other processes. {explain(error)}"
            )
            self.count = 1
        else:
            self._processes = loky.ProcessPoolExecutor(
                self.count, initializer=_receive, initargs=(problem,), env=_ONE_THREAD
            )


def _landed(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except BrokenExecutor as error:
        raise InputError(
            "a worker process died, which a model does by crashing or by using up the memory. "
            "Run with one worker to see where."
        ) from error


_in_this_worker: dict[str, Any] = {}


def _receive(problem: bytes) -> None:
    _in_this_worker["problem"] = problem


def _run(task: Task) -> Outcome:
    """Binding waits for the first task, so that its errors travel back as that task's."""
    if "runner" not in _in_this_worker:
        _in_this_worker["runner"] = Runner(cloudpickle.loads(_in_this_worker.pop("problem")))
    return _in_this_worker["runner"].run(task)
