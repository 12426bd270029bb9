"""The `[parameters]` section: matching priors to what the model and the measures declare."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._contracts.model import Parameter
from .._errors import InputError, did_you_mean, located
from .._priors.prior import Prior
from .._priors.space import ParameterSpace
from .._priors.spelling import prior


def read_settings(given: Mapping[str, Any], place: str) -> dict[str, Prior | float]:
    """Each parameter's prior, or the number that fixes it."""
    settings = {}
    for name, spec in given.items():
        with located(f"{place} {name}"):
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
    declared = list(declared)
    names = [parameter.name for parameter in declared]
    for name in settings:
        if name not in names:
            raise InputError(f'nothing uses a parameter "{name}". {did_you_mean(name, names)}')
    chosen = dict(settings)
    for parameter in declared:
        name = parameter.name
        if name not in chosen and parameter.prior is not None:
            chosen[name] = _setting(parameter.prior)
        if name in stand_ins:
            _check_range(parameter, stand_ins[name], "the values given for it")
            chosen.setdefault(name, stand_ins[name])
        if name not in chosen:
            raise InputError(f'"{name}" needs a prior, such as "uniform(0, 1)", or a number.')
        _check_range(parameter, chosen[name], "its prior")
    ordered = {name: chosen[name] for name in names}
    priors = {name: each for name, each in ordered.items() if isinstance(each, Prior)}
    fixed = {name: float(each) for name, each in ordered.items() if not isinstance(each, Prior)}
    return ParameterSpace(priors, fixed, constraints)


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
            f"{found}. Any prior can be truncated with `low=` and `high=`."
        )
