"""What an executor promises: somewhere else to run tasks."""

from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Pool(Protocol):
    """A `concurrent.futures.Executor` that also has a size, and data that all tasks share."""

    @property
    def size(self) -> int:
        """How many tasks it can work on at this moment."""

    def submit(self, function: Callable[[bytes, Any], T], task: Any, /) -> Future[T]:
        """Call `function(shared, task)`. If that kills its worker, raise `BrokenExecutor`."""


class Executor(Protocol):
    """Takes the place of this machine's cores, as `[executor]` in a study."""

    @abstractmethod
    def open(self, shared: bytes) -> AbstractContextManager[Pool]:
        """A pool for one study, whose workers each get `shared` once."""
