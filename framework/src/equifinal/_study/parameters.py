"""The `[parameters]` section: matching priors to what the model and the measures declare."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._contracts.model import Parameter
from .._errors import Gathering, InputError
from .._priors.prior import Prior
from .._priors.space import ParameterSpace
from .._priors.spelling import prior


def read_settings(
    given: Mapping[str, Any], place: str, errors: Gathering
) -> dict[str, Prior | float]:
    """Each parameter's prior, or the number that fixes it."""
    settings = {}
    for name, spec in given.items():
        with errors.check(f"{place} {name}"):
            settings[name] = _setting(spec)
    return settings


def whole_names(settings: Mapping[str, Prior | float]) -> frozenset[str]:
    return frozenset(
        name
        for name, each in settings.items()
        if (each.whole if isinstance(each, Prior) else isinstance(each, int))
    )


def parameter_space(
    declared: Iterable[Parameter],
    settings: Mapping[str, Prior | float],
    stand_ins: Mapping[str, Prior],
    constraints: Sequence[str],
) -> ParameterSpace:
    """The study's priors come first, then the declared defaults, then the sampler's stand-ins."""
    chosen: dict[str, Prior | float] = {}
    errors = Gathering()
    for parameter in declared:
        with errors.check():
            chosen.setdefault(parameter.name, _chosen(parameter, settings, stand_ins))
            _check_range(parameter, chosen[parameter.name], "its prior")
    errors.settle()
    # In the study's order, so that one seed draws the same sets however the model is written.
    chosen = {name: chosen[name] for name in settings if name in chosen} | chosen
    priors = {name: each for name, each in chosen.items() if isinstance(each, Prior)}
    fixed = {name: float(each) for name, each in chosen.items() if not isinstance(each, Prior)}
    return ParameterSpace(priors, fixed, constraints)


def _chosen(
    parameter: Parameter, settings: Mapping[str, Prior | float], stand_ins: Mapping[str, Prior]
) -> Prior | float:
    name = parameter.name
    if name in stand_ins:
        _check_range(parameter, stand_ins[name], "the table of sets")
    if name in settings or parameter.like in settings:
        return settings[name if name in settings else parameter.like]
    if parameter.prior is not None:
        return _setting(parameter.prior)
    if name in stand_ins:
        return stand_ins[name]
    raise InputError(f'"{name}" needs a prior, such as "uniform(0, 1)", or a number.')


def _setting(spec: Any) -> Prior | float:
    if isinstance(spec, list | tuple):
        raise InputError('a list is no prior. Write "uniform(low, high)" or "choice(a, b, c)".')
    if not isinstance(spec, numbers.Real) or isinstance(spec, bool):
        return prior(spec)
    if not math.isfinite(spec):
        raise InputError(f"a fixed value must be finite, not {spec}.")
    return int(spec) if isinstance(spec, numbers.Integral) else float(spec)


def _check_range(parameter: Parameter, setting: Prior | float, called: str) -> None:
    low, high = (setting.low, setting.high) if isinstance(setting, Prior) else (setting, setting)
    if low < parameter.low or high > parameter.high:
        found = f"it is {low:g}" if low == high else f"{called} spans {low:g} to {high:g}"
        raise InputError(
            f'"{parameter.name}" must lie between {parameter.low:g} and {parameter.high:g}, but '
            f"{found}." + " Truncate it with `low=` and `high=`." * (found.startswith("its prior"))
        )
