"""Sharing runs out among the cores, when that pays.

Compiled models run on threads and all others on processes. No result depends on the sharing:
batch sizes follow the clock only where they cannot change a digit.
"""

import functools
import os
import queue
import statistics
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from typing import Any, TypeVar

import attrs
import cloudpickle
import threadpoolctl

from .._components import Used
from .._contracts.executor import Executor, Pool
from .._cores import all_cores
from .._errors import InputError, blamed, explain
from .._study.structures import Problem
from .runner import Runner
from .scoring import LANES
from .shipping import shipped
from .tasks import Keep, Outcome, Runs, Task
from .watching import Watch

T = TypeVar("T")

# In seconds: how long a task should last, and how much work repays threads or processes.
_TASK = 0.02
_WORTH_THREADS = 0.004
_WORTH_PROCESSES = 0.5

_VECTORISED_CELLS = 2**23
_VECTORISED_RUNS = range(4 * LANES, 128 * LANES)
_MOST_CELLS_SENT_BACK = 2**22
MOST_WORKERS = 1024
CRASHED = "the model crashed its worker process"


@attrs.define
class _Clock:
    runs: int = 0
    seconds: float = 0.0
    latest: deque[float] = attrs.field(factory=lambda: deque(maxlen=5))
    """Seconds a run in the last few tasks. Their median forgets a slow start, or a compilation."""


class Workers:
    """Takes runs to `count` cores, or to an executor, until `closing` ends.

    With no `count` it has all cores, and starts processes only once the work repays them.
    """

    def __init__(
        self,
        runners: Sequence[Runner],
        count: int | None,
        executor: Used[Executor] | None,
        closing: ExitStack,
    ) -> None:
        self.runners = runners
        self.count = count or all_cores()
        self.notes: list[str] = []
        self._executor, self._closing, self._eager = executor, closing, count is not None
        self._watch = Watch(file for runner in runners for file in runner.model.files)
        self._clocks = [_Clock() for _ in runners]
        self._threads = ThreadPoolExecutor(self.count)
        closing.callback(self._threads.shutdown, cancel_futures=True)
        # A threaded BLAS would crowd the workers, and round differently for each count of them.
        closing.enter_context(threadpoolctl.threadpool_limits(1))

    def seconds_a_run(self, structure: int) -> float:
        clock = self._clocks[structure]
        return clock.seconds / max(clock.runs, 1)

    def on_threads(self, function: Callable[[T], Any], items: Iterable[T]) -> list[Any]:
        """For array work that releases the GIL."""
        return list((self._threads.map if self.count > 1 else map)(function, items))

    def run(self, runs: Runs, keep: Callable[[], Keep], scored: bool = True) -> Iterator[Outcome]:
        """The outcomes of these runs as they finish, with a bounded number of tasks in flight."""
        runner, sent = self.runners[runs.structure], 0
        flying: dict[Future[Outcome], Task] = {}
        landed: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()
        suspects: list[Task] = []

        def send(task: Task, pool: Pool | None) -> None:
            future = pool.submit(_run, task) if pool else self._threads.submit(runner.run, task)
            flying[future] = task
            future.add_done_callback(landed.put)

        while sent < len(runs) or flying or suspects:
            pool, width = self._place_for(
                runs.structure, len(runs) - sent, bool(flying or suspects)
            )
            if pool and suspects and not flying:
                yield self._alone(suspects.pop(), pool)
            elif sent < len(runs) and len(flying) < 2 * width and landed.empty() and not suspects:
                size = self._task_size(runs, len(runs) - sent, width, keeping := keep())
                task = Task(runs[sent : sent + size], keeping, scored)
                sent += len(task.runs)
                if pool or width > 1:
                    send(task, pool)
                else:
                    yield self._timed(runner.run(task))
            else:
                task = flying.pop(future := landed.get())
                if not isinstance(future.exception(), BrokenExecutor):
                    yield self._received(future)
                elif middle := len(task.runs) // 2:  # Halve it until the deadly run is by itself.
                    send(attrs.evolve(task, runs=task.runs[:middle]), pool)
                    send(attrs.evolve(task, runs=task.runs[middle:]), pool)
                else:
                    suspects.append(task)

    def _alone(self, task: Task, pool: Pool) -> Outcome:
        """Its worker may have been killed from outside, or by another run. Now it runs alone."""
        future = pool.submit(_run, task)
        if not isinstance(future.exception(), BrokenExecutor):
            return self._received(future)
        crashed = {int(task.runs.ids[0]): CRASHED}
        return attrs.evolve(self.runners[task.runs.structure].unscored(task.runs), refusals=crashed)

    def _received(self, future: Future[Outcome]) -> Outcome:
        with blamed("a worker"):
            return self._timed(future.result())

    def _timed(self, outcome: Outcome) -> Outcome:
        self._watch.check()
        clock = self._clocks[outcome.runs.structure]
        clock.runs += len(outcome.runs)
        clock.seconds += outcome.seconds
        clock.latest.append(outcome.seconds / len(outcome.runs))
        return outcome

    def _task_size(self, runs: Runs, left: int, width: int, keep: Keep) -> int:
        runner, seconds = self.runners[runs.structure], self.seconds_a_run(runs.structure)
        grain = LANES if runner.model.batched else 1
        if runner.vectorised:
            size = min(max(len(runs) // 16, _VECTORISED_RUNS.start), _VECTORISED_RUNS.stop)
            size = min(size, _VECTORISED_CELLS // runner.cells)
        else:
            size = min(int(_TASK / seconds) if seconds else 1, -(-left // width))
            size = size if keep == "none" else min(size, _MOST_CELLS_SENT_BACK // runner.cells)
        return max(-(-size // grain), 1) * grain

    def _place_for(self, structure: int, runs: int, begun: bool) -> tuple[Pool | None, int]:
        """The pool for these runs, or None for this process, and how many tasks it works on."""
        work = runs * statistics.median(self._clocks[structure].latest or [0])
        compiled = self.runners[structure].model.compiled
        if not self._executor and (compiled or self.count == 1):
            return None, self.count if begun or work > _WORTH_THREADS else 1
        spent = self._clocks[structure].seconds  # Too little of it tells nothing of the rest.
        worthwhile = begun or (spent > _TASK and spent + work > _WORTH_PROCESSES)
        pool = self._pool if self._executor or self._eager or worthwhile else None
        return pool, max(pool.size, 1) if pool else 1

    @functools.cached_property
    def _pool(self) -> Pool | None:
        from .processes import LocalProcesses

        try:
            shared = os.urandom(16) + shipped([x.problem for x in self.runners])
        except Exception as error:
            problem = f"the study cannot be sent to other processes. {explain(error)}"
            if self._executor:
                raise InputError(problem) from error
            self.notes.append(f"One core was used: {problem}")
            return None
        if not self._executor:
            return self._closing.enter_context(LocalProcesses(self.count, shared))
        with blamed(self._executor):
            return self._closing.enter_context(self._executor.component.open(shared))


_bound_here: dict[tuple[bytes, int], Runner] = {}
_one_at_a_time = threading.Lock()


def _run(shared: bytes, task: Task) -> Outcome:
    """Runs in a worker, which binds each structure once, and keeps only the latest study's."""
    key = study, structure = shared[:16], task.runs.structure
    runner = _bound_here.get(key)
    if runner is None:
        problems: list[Problem] = cloudpickle.loads(shared[16:])
        for other in [known for known in list(_bound_here) if known[0] != study]:
            _bound_here.pop(other, None)
        runner = _bound_here[key] = Runner(problems[structure])
    with nullcontext() if runner.model.compiled else _one_at_a_time:
        return runner.run(task)
