"""Sums over the observations, one a run, that are quick and do not depend on the batch."""

import threading
from collections.abc import Callable

import numpy as np

from equifinal import Floats

_threads = threading.local()


def by_blocks(statistic: Callable[[Floats, Floats], Floats], simulated: Floats) -> Floats:
    """Apply `statistic(block, scratch)` to `(observations, runs)` blocks."""
    runs, cells = simulated.shape
    block = simulated.T
    if runs % 8 or not block.flags.c_contiguous:
        block = np.zeros((cells, runs + -runs % 8))
        block[:, :runs] = simulated.T
    if getattr(_threads, "scratch", np.empty(0)).size <= block.size:
        _threads.scratch = np.empty(block.size + 1)
    return statistic(block, _threads.scratch[: block.size].reshape(block.shape))[..., :runs]


def total(block: Floats) -> Floats:
    return np.einsum("tr->r", block)


def squares(block: Floats) -> Floats:
    return np.einsum("tr,tr->r", block, block)


def products(block: Floats, series: Floats) -> Floats:
    return np.einsum("tr,t->r", block, series)


def minus(block: Floats, series: Floats, out: Floats) -> Floats:
    return np.subtract(block, series[:, None], out=out)
