"""All that the scheduler unpickles. It travels by value and imports nothing of Equifinal, so the
scheduler needs only Dask."""

import asyncio
from collections.abc import Callable
from typing import Any

import distributed


class Lease(distributed.SchedulerPlugin):
    """Takes a study off the workers when its client goes, since a killed script cannot."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                asyncio.ensure_future(scheduler.unregister_worker_plugin(None, self.name))  # noqa: RUF006 - its sockets hold it


def task_of(name: str) -> Callable[[bytes], bytes]:
    """A closure, because Dask would pickle a module's function by its name."""

    def equifinal_runs(request: bytes) -> bytes:
        study: Any = distributed.get_worker().plugins[name]
        return study.call(request)

    return equifinal_runs
