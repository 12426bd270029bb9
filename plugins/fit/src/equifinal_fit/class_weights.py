"""Weights by class, for any classifier."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from sklearn.base import is_classifier

from equifinal import Floats, InputError, did_you_mean, shown

from .arrays import level_name
from .capabilities import name_of
from .pipelines import last_step


def set_class_weight(learner: Any, given: Any, targets: pd.DataFrame) -> Any:
    """Set the learner's own option. If it has none, return what the rows' weights must do."""
    if not is_classifier(learner) or (targets.shape[1] > 1 and isinstance(given, Mapping)):
        raise InputError('"class_weight" is for a classifier, and with named classes one target.')
    if isinstance(given, Mapping):
        for weight in given.values():
            if not (isinstance(weight, numbers.Real) and 0 <= float(weight) < float("inf")):
                raise InputError(f"a class's weight is a number, 0 or more, not {shown(weight)}.")
        classes = {level_name(each): each for each in targets.iloc[:, 0].unique().tolist()}
        given = by_class(given.items())
        if getattr(last_step(learner), "target_grades", None):  # Only it knows its classes.
            classes |= {name: int(name) for name in given if name.isdecimal()}
        for name in sorted(given.keys() - classes.keys()):
            raise InputError(f'there is no class "{name}" to weigh. {did_you_mean(name, classes)}')
        given = {classes[name]: weight for name, weight in given.items()}
    if "class_weight" in last_step(learner).get_params():
        last_step(learner).set_params(class_weight=given)
        return None
    if targets.shape[1] > 1 or not (isinstance(given, Mapping) or given == "balanced"):
        wanted = '"balanced" or a weight by class, for one target'
        raise InputError(f'for {name_of(learner)}, "class_weight" must be {wanted}.')
    return given


def by_class(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    weights: dict[str, Any] = {}
    for label, weight in pairs:
        if (name := level_name(label)) in weights:
            raise InputError(f'the class "{name}" is given two weights. Keep one.')
        weights[name] = weight
    return weights


def weights_by_row(class_weight: Any, y: pd.Series, weights: Floats | None) -> Floats:
    """A class that is not named weighs 1. "balanced" gives each the same total."""
    rows = pd.Series(1.0 if weights is None else weights, y.index)
    if class_weight == "balanced":
        factors = rows.sum() / y.nunique() / rows.groupby(y.to_numpy()).transform("sum")
    else:
        factors = y.map(class_weight).fillna(1)
    return rows.to_numpy() * factors.to_numpy(float)
