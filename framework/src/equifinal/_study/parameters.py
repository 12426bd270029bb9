"""The `[parameters]` section: matching priors to what the model and the measures declare."""

import contextlib
import functools
import math
import numbers
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import attrs

from .._contracts.model import Parameter, StudyNames
from .._errors import Gathering, InputError, did_you_mean, nearest
from .._expressions import Expression
from .._priors.parsing import prior
from .._priors.prior import Prior
from .._priors.space import ParameterSpace, element_names, vector_of, vector_sizes

MAX_SIZE = 10_000


class Setting(NamedTuple):
    value: Prior | float
    written: Any
    """The space reads this anew, since only it knows all of the names."""
    size: int | None = None


Settings: TypeAlias = Mapping[str, Setting | None]
"""None stands for one that could not be read."""


def setting(spec: Any, given: Iterable[str] = ()) -> Setting:
    """A name among those `given`, such as "e", stands for a parameter and not for a constant."""
    if isinstance(spec, Mapping):
        if spec.keys() != {"prior", "size"} or isinstance(spec["prior"], Mapping):
            raise InputError('write a vector as { prior = "normal(0, 1)", size = 8 }.')
        size = spec["size"]
        if not _is_number(size) or size not in range(1, MAX_SIZE + 1):
            raise InputError(f"size is a whole number from 1 to {MAX_SIZE:,}, not {size!r}.")
        return setting(spec["prior"], given)._replace(size=int(size))
    if isinstance(spec, list | tuple):
        raise InputError('a list is no prior. Write "uniform(low, high)" or "choice(a, b, c)".')
    if not _is_number(spec):
        return Setting(prior(spec, given, any_name=True), spec)
    if not abs(spec) <= sys.float_info.max:
        raise InputError(f"a fixed value must be finite, not {spec!s:.40}.")
    return Setting(int(spec) if isinstance(spec, numbers.Integral) else float(spec), spec)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def with_parameters(names: StudyNames, settings: Settings) -> StudyNames:
    """A vector and each of its elements are both among the `parameters`."""
    sizes, every = vector_sizes(settings), dict(settings)
    sizes |= {name: given.size for name, given in settings.items() if given and given.size}
    for vector, size in sizes.items():
        for element in element_names(vector, size):
            every.setdefault(element, settings.get(vector))
    whole = {name for name, given in every.items() if given and _is_whole(given.value)}
    whole -= sizes.keys()
    whole |= {name for name, size in sizes.items() if whole.issuperset(element_names(name, size))}
    parameters = tuple({**every, **sizes})
    fixed = {name: x.value for name, x in every.items() if x and not isinstance(x.value, Prior)}
    return attrs.evolve(
        names, parameters=parameters, whole=frozenset(whole), sizes=sizes, fixed=fixed
    )


def _is_whole(value: Prior | float) -> bool:
    return value.whole if isinstance(value, Prior) else isinstance(value, int)


def with_hyperparameters(
    declared: Sequence[Parameter], settings: Settings, others: Iterable[str], rules: Sequence[str]
) -> list[Parameter]:
    """Adds those of the `settings` and of `others` that only priors or constraints name."""
    given = with_parameters(StudyNames(), {**dict.fromkeys(others), **settings})
    found, constrained = list(declared), set[str]()
    for text in rules:
        with contextlib.suppress(InputError):  # The space says what is wrong with it.
            constrained.update(Expression(text).names)
    while True:  # A hyperparameter's prior may name further ones.
        columns = _columns(found, settings, {})
        priors = [x.value for _, x in columns if x and isinstance(x.value, Prior)]
        known = {parameter.name for parameter in found} | {column.name for column, _ in columns}
        named = constrained.union(*(each.parents for each in priors)) - known
        named = {vector_of(name) if vector_of(name) in given.sizes else name for name in named}
        new = [name for name in given.parameters if name in named - known]
        if not new:
            return found
        found += [Parameter(name, size=given.sizes.get(name)) for name in new]


def check_used(given: Collection[str], declared: Sequence[Parameter], complete: bool) -> None:
    """Unless `declared` is known to be `complete`, refuse only what looks like a misspelling."""
    used = (x for each in declared for x in (vector_of(each.name), each.like, *each.columns))
    names = dict.fromkeys(filter(None, used))
    unset, errors = [name for name in names if name not in given], Gathering()
    for name in given:
        if name not in names and (complete or nearest(name, unset)):
            errors.add(f'nothing uses a parameter "{name}". {did_you_mean(name, names)}')
    errors.settle()


def check_priors(
    declared: Sequence[Parameter],
    settings: Settings,
    sampler_priors: Mapping[str, Prior],
    every: bool,
) -> None:
    """Each prior must suit its parameter and, with `every`, each parameter must have one."""
    errors = Gathering()
    for each in declared:
        size = getattr(settings.get(each.name, settings.get(each.like)), "size", None)
        if size not in (None, each.size):
            wanted = f"{each.size} elements" if each.size else "a single number"
            errors.add(f'"{each.name}" has size = {size}, but what uses it takes {wanted}.')
    for each, chosen in _columns(declared, settings, sampler_priors):
        with errors.check():
            if each.name in sampler_priors:
                _check_range(each, sampler_priors[each.name], "the table of sets")
            if chosen:
                _check_range(each, chosen.value, "its prior")
            elif every and not _source(each, settings):
                name = vector_of(each.name)
                raise InputError(f'"{name}" needs a prior, such as "uniform(0, 1)", or a number.')
    errors.settle()


def parameter_space(
    declared: Sequence[Parameter],
    settings: Settings,
    sampler_priors: Mapping[str, Prior],
    constraints: Sequence[str],
) -> ParameterSpace:
    chosen: dict[str, Any] = {}
    rules = dict.fromkeys(constraints)
    for column, given in _columns(declared, settings, sampler_priors):
        value = chosen.setdefault(column.name, given).value
        # An end that moves with other parameters is NaN, and is checked in each set instead.
        for end, sign, limit in ("low", ">=", column.low), ("high", "<=", column.high):
            if math.isnan(getattr(value, end, 0)) and math.isfinite(limit):
                rules[f"{vector_of(column.name)} {sign} {limit!r}"] = None
    # In the study's order, so that one seed draws the same sets however the model is written.
    rank = {name: number for number, name in enumerate(settings)}
    order = sorted(chosen, key=lambda name: rank.get(vector_of(name), rank.get(name, len(rank))))
    priors = {name: chosen[name].written for name in order if isinstance(chosen[name].value, Prior)}
    fixed = {name: chosen[name].value for name in order if name not in priors}
    return ParameterSpace(priors, fixed, list(rules))


def defaulted(
    declared: Sequence[Parameter], settings: Settings, space: ParameterSpace
) -> list[str]:
    """The sampled parameters whose priors are the declared defaults."""
    columns = _columns(declared, settings, {})
    unset = {x.name for x, default in columns if default and not _source(x, settings)}
    return [name for name in space.names if name in unset]


def _columns(
    declared: Iterable[Parameter], settings: Settings, sampler_priors: Mapping[str, Prior]
) -> list[tuple[Parameter, Setting | None]]:
    """Each single number, with the study's setting, or else its default, or else the sampler's."""
    read, columns = functools.cache(setting), list[tuple[Parameter, Setting | None]]()
    for parameter in declared:
        for name in parameter.columns:
            column = attrs.evolve(parameter, name=name, size=None)
            default = sampler_priors.get(name) if column.prior is None else column.prior
            if source := _source(column, settings):
                columns.append((column, settings[source]))
            else:
                columns.append((column, None if default is None else read(default)))
    return columns


def _source(parameter: Parameter, settings: Settings) -> str | None:
    names = parameter.name, vector_of(parameter.name), parameter.like
    return next((name for name in names if name in settings), None)


def _check_range(parameter: Parameter, value: Prior | float, called: str) -> None:
    low, high = (value.low, value.high) if isinstance(value, Prior) else (value, value)
    if low < parameter.low or high > parameter.high:
        found = f"it is {low:g}" if low == high else f"{called} spans {low:g} to {high:g}"
        advice = " Truncate it with `low=` and `high=`." if found.startswith("its prior") else ""
        raise InputError(
            f'"{vector_of(parameter.name)}" must lie between {parameter.low:g} and '
            f"{parameter.high:g}, but {found}.{advice}"
        )
