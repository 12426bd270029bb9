"""What a learner can do, and how to call it, whoever wrote it."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sklearn.base import clone
from sklearn.utils import get_tags

import equifinal
from equifinal import InputError, blamed

from .pipelines import last_step, prefix


def found_learner(name: str) -> Any:
    """A class, or the estimator that an import path names, such as a Pipeline."""
    with suppress(InputError):
        return equifinal.definition("learner", name)
    return equifinal.component("learner", name)


def fresh_learner(learner: Any, options: dict[str, Any], seed: int, timed: bool) -> Any:
    """An unfitted learner, from a name or an estimator, seeded and told of a time series."""
    with calling(learner if isinstance(learner, str) else type(learner).__name__):
        learner = found_learner(learner) if isinstance(learner, str) else learner
        if isinstance(learner, type):
            learner = equifinal.component("learner", {**options, "use": learner})
        else:
            learner = clone(equifinal.component("learner", learner))
            own = learner.get_params()
            learner.set_params(
                **{prefix(learner) * (k not in own) + k: options[k] for k in options}
            )
        if timed and "time_series" in last_step(learner).get_params():
            last_step(learner).set_params(time_series=True)
        return seeded(learner, seed)


def seeded(learner: Any, seed: int) -> Any:
    """An unfitted copy, with `seed` for each `random_state` or `seed` in it that is not set."""
    copy = clone(learner)
    unset = [
        key
        for key, value in copy.get_params().items()
        if key.rpartition("__")[2] in ("random_state", "seed") and value is None
    ]
    return copy.set_params(**dict.fromkeys(unset, seed))


def name_of(learner: Any) -> str:
    name = equifinal.name_of("learner", type(learner))
    return type(learner).__name__ if ":" in name else name


def default_folds(learner: Any) -> int:
    return getattr(last_step(learner), "default_folds", 10)


def allows_nan(learner: Any) -> bool:
    return get_tags(learner).input_tags.allow_nan


def supported(method: Callable[..., Any], **optional: Any) -> dict[str, Any]:
    """Those of the `optional` arguments that are given, and that `method` names."""
    named = inspect.signature(method).parameters
    return {key: value for key, value in optional.items() if value is not None and key in named}


@contextmanager
def calling(name: str) -> Iterator[None]:
    """By scikit-learn's convention a ValueError means bad input. Anything else is a fault."""
    with blamed(f"the learner {name}"):
        try:
            yield
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{name} refuses this: {str(error).strip()}") from error


@contextmanager
def warnings_as_notes(notes: list[str]) -> Iterator[None]:
    """Turn a learner's warnings into notes, once each however many folds repeat them."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)
        yield
    messages = dict.fromkeys(" ".join(str(warning.message).split()) for warning in caught)
    notes += [message for message in messages if message not in notes]
