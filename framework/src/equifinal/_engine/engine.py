"""What a study holds while it runs: workers, stored series, the journal and the progress bar."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import attrs
import numpy as np

from .._components import Used
from .._contracts.executor import Executor
from .._errors import InputError
from .._study.structures import Problem
from .journal import Journal
from .progress import Progress
from .runner import Runner
from .series_store import SeriesStore
from .tasks import Outcome
from .workers import MOST_WORKERS, Workers


@attrs.define(eq=False)
class Engine:
    problems: Sequence[Problem]
    workers: Workers
    stores: Sequence[SeriesStore]
    """One a structure."""
    journal: Journal | None
    progress: Progress
    earlier: dict[int, Outcome] = attrs.field(factory=dict)
    """Each structure's runs from the journal, in the order of their ids."""
    resumed: int = 0
    """How many runs came from the journal."""


@contextmanager
def started(
    problems: Sequence[Problem],
    cores: int | None,
    executor: Used[Executor] | None,
    journal: Journal | None,
    progress: Progress,
) -> Iterator[Engine]:
    if cores is not None and cores not in range(1, MOST_WORKERS + 1):
        raise InputError(f'"workers" must be from 1 to {MOST_WORKERS:,}, not {cores}.')
    progress.stage("Preparing")
    # Once glibc has freed a block this large, it keeps smaller ones for use again. Otherwise each
    # batch's arrays are fresh pages, which can cost more than the model.
    np.empty(30 * 2**20, dtype=np.uint8)
    with ExitStack() as stack:
        workers = Workers([Runner(problem) for problem in problems], cores, executor, stack)
        stores = [stack.enter_context(closing(SeriesStore())) for _ in problems]
        yield Engine(problems, workers, stores, journal, progress)
