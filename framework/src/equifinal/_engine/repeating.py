"""Former names, until the callers are mended."""

from typing import Any

import attrs

from .._errors import InputError
from .resuming import not_repeated


class NotRepeated(InputError):
    pass


def check_repeats(engine: Any, runs: Any, scores: Any, tolerance: float) -> None:
    if problem := not_repeated(engine, attrs.evolve(runs, scores=scores), tolerance):
        raise NotRepeated(problem)
