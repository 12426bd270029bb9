"""The user's own dask.distributed cluster as an executor."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import attrs

from equifinal import Executor, InputError, Pool, option


@attrs.frozen
class Dask(Executor):
    """Runs the model on a dask.distributed cluster, whose workers have the same plugins installed.

    Give one of `address`, `scheduler_file` and `client`. The study is sent to each worker once,
    also to those that join later.
    """

    address: str | None = option(None, 'The scheduler\'s address, such as "tcp://host:8786".')
    scheduler_file: Path | None = option(None, "The file that the scheduler wrote its address to.")
    client: Any = option(None, "In Python, a `distributed.Client`, which is left open.")
    timeout: float = option(30.0, "Seconds to wait for the scheduler to answer.", above=0)

    def __attrs_post_init__(self) -> None:
        if [self.address, self.scheduler_file, self.client].count(None) != 2:
            raise InputError('give one of "address", "scheduler_file" and "client".')

    @contextmanager
    def open(self, shared: bytes) -> Iterator[Pool]:
        try:
            from .pool import ClusterPool
        except ModuleNotFoundError as error:
            raise InputError(
                'Dask is not installed. Run `pip install "dask[distributed]"`.'
            ) from error
        with ExitStack() as stack:
            pool = ClusterPool(self.client or stack.enter_context(self._connect()), shared)
            stack.callback(pool.close)
            yield pool

    def _connect(self) -> Any:
        from distributed import Client

        if self.scheduler_file and not self.scheduler_file.is_file():
            raise InputError(f'there is no "{self.scheduler_file}". Start the scheduler first.')
        file = self.scheduler_file and str(self.scheduler_file)
        try:
            return Client(
                self.address, timeout=self.timeout, scheduler_file=file, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f'no Dask scheduler answers at "{self.address or file}": {error}'
            ) from error
