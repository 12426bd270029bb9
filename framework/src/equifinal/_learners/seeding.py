"""Making a learner's random choices repeat."""

from typing import Any

from sklearn.base import clone


def seeded(learner: Any, seed: int) -> Any:
    """An unfitted copy, with `seed` for each `random_state` or `seed` in it that is not set."""
    copy = clone(learner)
    unset = [
        key
        for key, value in copy.get_params().items()
        if key.rpartition("__")[2] in ("random_state", "seed") and value is None
    ]
    return copy.set_params(**dict.fromkeys(unset, seed))
