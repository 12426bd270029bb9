"""The `[parameters]` section: matching priors to what the model and the measures declare."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from .._contracts.model import Parameter
from .._errors import Gathering, InputError, did_you_mean, nearest
from .._priors.parsing import prior
from .._priors.prior import Prior
from .._priors.space import ParameterSpace

Settings: TypeAlias = Mapping[str, Prior | float | None]
"""Each parameter's prior, or the number that fixes it; None if that could not be read."""


def read_settings(given: Mapping[str, Any], place: str, errors: Gathering) -> Settings:
    return {name: errors.attempt(f"{place} {name}", _setting, x) for name, x in given.items()}


def whole_names(settings: Settings) -> frozenset[str]:
    return frozenset(
        name
        for name, each in settings.items()
        if (each.whole if isinstance(each, Prior) else isinstance(each, int))
    )


def check_used(settings: Settings, declared: Sequence[Parameter], complete: bool) -> None:
    """Unless `declared` is known to be `complete`, refuse only what looks like a misspelling."""
    names = [name for each in declared for name in (each.name, each.like) if name]
    unset, errors = [name for name in names if name not in settings], Gathering()
    for name in settings:
        with errors.check():
            if name not in names and (complete or nearest(name, unset)):
                raise InputError(f'nothing uses a parameter "{name}". {did_you_mean(name, names)}')
    errors.settle()


def check_priors(
    declared: Iterable[Parameter], settings: Settings, stand_ins: Mapping[str, Prior], every: bool
) -> None:
    """Each prior must suit its parameter and, with `every`, each parameter must have one."""
    errors = Gathering()
    for parameter in declared:
        name = parameter.name
        with errors.check():
            if name in stand_ins:
                _check_range(parameter, stand_ins[name], "the table of sets")
            if (chosen := _chosen(parameter, settings, stand_ins)) is not None:
                _check_range(parameter, chosen, "its prior")
            elif every and name not in settings and parameter.like not in settings:
                raise InputError(f'"{name}" needs a prior, such as "uniform(0, 1)", or a number.')
    errors.settle()


def parameter_space(
    declared: Iterable[Parameter],
    settings: Settings,
    stand_ins: Mapping[str, Prior],
    constraints: Sequence[str],
) -> ParameterSpace:
    chosen: dict[str, Any] = {}
    for parameter in declared:
        chosen.setdefault(parameter.name, _chosen(parameter, settings, stand_ins))
    # In the study's order, so that one seed draws the same sets however the model is written.
    chosen = {name: chosen[name] for name in settings if name in chosen} | chosen
    priors = {name: each for name, each in chosen.items() if isinstance(each, Prior)}
    fixed = {name: float(each) for name, each in chosen.items() if not isinstance(each, Prior)}
    return ParameterSpace(priors, fixed, constraints)


def defaulted(
    declared: Iterable[Parameter], settings: Settings, space: ParameterSpace
) -> list[str]:
    """The sampled parameters whose priors are the declared defaults."""
    unset = {x.name for x in declared if x.prior is not None and not {x.name, x.like} & {*settings}}
    return [name for name in space.names if name in unset]


def _chosen(
    parameter: Parameter, settings: Settings, stand_ins: Mapping[str, Prior]
) -> Prior | float | None:
    """The study's priors come first, then the declared defaults, then the sampler's stand-ins."""
    for name in parameter.name, parameter.like:
        if name in settings:
            return settings[name]
    return stand_ins.get(parameter.name) if parameter.prior is None else _setting(parameter.prior)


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
