"""The `[parameters]` section: matching priors to what the model and the measures declare."""

import contextlib
import functools
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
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
    """The space reads this anew, since only it knows whether an "e" there is a parameter."""
    size: int | None = None


Settings: TypeAlias = Mapping[str, Setting | None]
"""None stands for one that could not be read."""


def read_settings(given: Mapping[str, Any], place: str, errors: Gathering) -> Settings:
    return {name: errors.attempt(f"{place} {name}", setting, x) for name, x in given.items()}


def setting(spec: Any) -> Setting:
    if isinstance(spec, Mapping):
        if spec.keys() != {"prior", "size"} or isinstance(spec["prior"], Mapping):
            raise InputError('write a vector as { prior = "normal(0, 1)", size = 8 }.')
        if isinstance(size := spec["size"], bool) or size not in range(1, MAX_SIZE + 1):
            raise InputError(f"size is a whole number from 1 to {MAX_SIZE:,}, not {size!r}.")
        return setting(spec["prior"])._replace(size=int(size))
    if isinstance(spec, list | tuple):
        raise InputError('a list is no prior. Write "uniform(low, high)" or "choice(a, b, c)".')
    if not isinstance(spec, numbers.Real) or isinstance(spec, bool):
        return Setting(prior(spec, None), spec)
    if not math.isfinite(spec):
        raise InputError(f"a fixed value must be finite, not {spec}.")
    return Setting(int(spec) if isinstance(spec, numbers.Integral) else float(spec), spec)


def with_parameters(names: StudyNames, settings: Settings) -> StudyNames:
    """A vector and each of its elements are both among the `parameters`."""
    sizes = vector_sizes(settings) | {k: x.size for k, x in settings.items() if x and x.size}
    every = {x: settings.get(name) for name in sizes for x in element_names(name, sizes[name])}
    every = {**settings, **every, **settings}
    whole = {name for name, one in every.items() if one and _is_whole(one.value)}
    whole = {*whole - sizes.keys(), *(x for x in sizes if whole >= {*element_names(x, sizes[x])})}
    parameters = tuple({**every, **sizes})
    return attrs.evolve(names, parameters=parameters, whole=frozenset(whole), sizes=sizes)


def _is_whole(value: Prior | float) -> bool:
    return value.whole if isinstance(value, Prior) else isinstance(value, int)


def with_hyperparameters(
    declared: Sequence[Parameter], settings: Settings, others: Iterable[str], rules: Sequence[str]
) -> list[Parameter]:
    """Adds those of the `settings` and of `others` that only priors or constraints name."""
    given, found = with_parameters(StudyNames(), {**dict.fromkeys(others), **settings}), [*declared]
    while True:
        columns = _columns(found, settings, {})
        texts = {str(one.written) for _, one in columns if one and isinstance(one.value, Prior)}
        named, known = set[str](), {x.name for x in found} | {x.name for x, _ in columns}
        for text in {*texts, *rules}:
            with contextlib.suppress(InputError):  # The space says what is wrong with it.
                named.update(Expression(text).names)
        named = {vector_of(x) if vector_of(x) in given.sizes else x for x in named - known}
        if not (new := [x for x in given.parameters if x in named - known]):
            return found
        found += [Parameter(name, size=given.sizes.get(name)) for name in new]


def check_used(settings: Settings, declared: Sequence[Parameter], complete: bool) -> None:
    """Unless `declared` is known to be `complete`, refuse only what looks like a misspelling."""
    used = (x for each in declared for x in (vector_of(each.name), each.like, *each.columns))
    names = dict.fromkeys(filter(None, used))
    unset, errors = [name for name in names if name not in settings], Gathering()
    for name in settings:
        if name not in names and (complete or nearest(name, unset)):
            errors.add(f'nothing uses a parameter "{name}". {did_you_mean(name, names)}')
    errors.settle()


def check_priors(
    declared: Sequence[Parameter], settings: Settings, stand_ins: Mapping[str, Prior], every: bool
) -> None:
    """Each prior must suit its parameter and, with `every`, each parameter must have one."""
    errors = Gathering()
    for each in declared:
        size = getattr(settings.get(each.name, settings.get(each.like)), "size", None)
        if size not in (None, each.size):
            wanted = f"{each.size} elements" if each.size else "a single number"
            errors.add(f'"{each.name}" has size = {size}, but what uses it takes {wanted}.')
    for each, chosen in _columns(declared, settings, stand_ins):
        with errors.check():
            if each.name in stand_ins:
                _check_range(each, stand_ins[each.name], "the table of sets")
            if chosen:
                _check_range(each, chosen.value, "its prior")
            elif every and not _source(each, settings):
                name = vector_of(each.name)
                raise InputError(f'"{name}" needs a prior, such as "uniform(0, 1)", or a number.')
    errors.settle()


def parameter_space(
    declared: Sequence[Parameter],
    settings: Settings,
    stand_ins: Mapping[str, Prior],
    constraints: Sequence[str],
) -> ParameterSpace:
    chosen: dict[str, Any] = {}
    rules = dict.fromkeys(constraints)
    for each, one in _columns(declared, settings, stand_ins):
        value = chosen.setdefault(each.name, one).value
        # An end that moves with other parameters cannot be checked beforehand.
        for side, sign in ("low", ">="), ("high", "<="):
            if math.isnan(getattr(value, side, 0)) and math.isfinite(limit := getattr(each, side)):
                rules[f"{vector_of(each.name)} {sign} {limit!r}"] = None
    # In the study's order, so that one seed draws the same sets however the model is written.
    place = {name: number for number, name in enumerate(settings)}
    order = sorted(chosen, key=lambda x: place.get(vector_of(x), place.get(x, len(place))))
    priors = {x: chosen[x].written for x in order if isinstance(chosen[x].value, Prior)}
    return ParameterSpace(priors, {x: chosen[x].value for x in order if x not in priors}, [*rules])


def defaulted(
    declared: Sequence[Parameter], settings: Settings, space: ParameterSpace
) -> list[str]:
    """The sampled parameters whose priors are the declared defaults."""
    columns = _columns(declared, settings, {})
    unset = {x.name for x, default in columns if default and not _source(x, settings)}
    return [name for name in space.names if name in unset]


def _columns(
    declared: Iterable[Parameter], settings: Settings, stand_ins: Mapping[str, Prior]
) -> list[tuple[Parameter, Setting | None]]:
    """Each single number, with the study's setting, or else its default, or else the sampler's."""
    read, columns = functools.cache(setting), list[tuple[Parameter, Setting | None]]()
    for each in (attrs.evolve(x, name=name, size=None) for x in declared for name in x.columns):
        if source := _source(each, settings):
            columns.append((each, settings[source]))
        else:
            spec = stand_ins.get(each.name) if each.prior is None else each.prior
            columns.append((each, None if spec is None else read(spec)))
    return columns


def _source(parameter: Parameter, settings: Settings) -> str | None:
    names = parameter.name, vector_of(parameter.name), parameter.like
    return next((name for name in names if name in settings), None)


def _check_range(parameter: Parameter, value: Prior | float, called: str) -> None:
    low, high = (value.low, value.high) if isinstance(value, Prior) else (value, value)
    if low < parameter.low or high > parameter.high:
        found = f"it is {low:g}" if low == high else f"{called} spans {low:g} to {high:g}"
        raise InputError(
            f'"{vector_of(parameter.name)}" must lie between {parameter.low:g} and '
            f"{parameter.high:g}, but {found}."
            + " Truncate it with `low=` and `high=`."
            * (found.startswith("its prior"))
        )
