"""Former names, until the callers are mended."""

from contextlib import nullcontext
from typing import Any

from .._engine.resuming import claimed as claimed


def inspected(folder: Any, *others: Any) -> Any:
    return nullcontext() if folder is None else claimed(folder, *others, dry=True)
