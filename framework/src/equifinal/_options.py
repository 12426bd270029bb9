"""A component's options: one definition gives validation, study-file keys and help."""

import functools
import inspect
import operator
import re
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from ._errors import Gathering, InputError, did_you_mean
from ._option_types import conform, describe_type, shown

_LIMITS = {
    "above": operator.gt,
    "at least": operator.ge,
    "below": operator.lt,
    "at most": operator.le,
}


def option(
    default: Any = attrs.NOTHING,
    help: str = "",
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> Any:
    """A field of a component, checked against its annotation and limits. No default: required.

    Annotations may be `bool`, `int`, `float`, `str`, `Literal`, any class, tuples, mappings and
    unions of these. In a study file, a `Path` is relative to that file, and a `Callable` is
    spelled `"file.py:name"`.
    """
    bounds = zip(_LIMITS, (above, at_least, below, at_most), strict=True)
    limits = {words: bound for words, bound in bounds if bound is not None}

    def check(value: Any, component: Any, field: Any) -> Any:
        value = conform(field.alias, value, _annotations(component.__class__)[field.name], Path())
        _check_limits(field.alias, value, limits)
        return value

    converter = attrs.Converter(check, takes_self=True, takes_field=True)
    metadata = {"help": help, "limits": limits}
    if isinstance(default, dict | list):
        return attrs.field(factory=default.copy, converter=converter, metadata=metadata)
    return attrs.field(default=default, converter=converter, metadata=metadata)


@attrs.frozen
class Option:
    """One option of a component, as users see it."""

    name: str
    annotation: Any
    default: Any
    help: str = ""
    limits: Mapping[str, float] = attrs.field(factory=dict)

    @property
    def required(self) -> bool:
        return self.default is attrs.NOTHING

    @property
    def accepts(self) -> str:
        limits = (f"{words} {bound:,}" for words, bound in self.limits.items())
        return ", ".join([describe_type(self.annotation), *limits])


def options_of(component: type) -> dict[str, Option]:
    """The fields of an attrs class, or the constructor's arguments of any other."""
    if attrs.has(component):
        found = [_from_field(component, f) for f in attrs.fields(component) if f.init]
    else:
        found = _from_constructor(component)
    return {each.name: each for each in found}


def build(component: type, settings: Mapping[str, Any], folder: Path) -> Any:
    """Make a component from a study file's keys, with paths taken from `folder`."""
    options, errors, values = options_of(component), Gathering(), {}
    for key, value in settings.items():
        with errors.check():
            if key not in options:
                raise InputError(f'there is no option "{key}". {did_you_mean(key, options)}')
            values[key] = conform(key, value, options[key].annotation, folder)
            _check_limits(key, values[key], options[key].limits)
    for each in options.values():
        with errors.check():
            if each.required and each.name not in settings:
                raise InputError(f'"{each.name}" is missing. {each.help or each.accepts}')
    errors.settle()
    anchored = {x.name: folder / x.default for x in options.values() if isinstance(x.default, Path)}
    return component(**anchored | values)


def _check_limits(name: str, value: Any, limits: Mapping[str, float]) -> None:
    for words, bound in limits.items():
        if isinstance(value, int | float) and not _LIMITS[words](value, bound):
            raise InputError(f'"{name}" must be {words} {bound:,}, not {shown(value)}.')


@functools.cache
def _annotations(owner: Any) -> dict[str, Any]:
    return typing.get_type_hints(owner)


def _from_field(component: type, field: Any) -> Option:
    default = field.default
    if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
        default = None if default.takes_self else default.factory()
    annotation = _annotations(component).get(field.name, Any)
    help, limits = field.metadata.get("help", ""), field.metadata.get("limits", {})
    return Option(field.alias, annotation, default, help, limits)


def _from_constructor(component: type) -> list[Option]:
    annotations = _annotations(component.__init__)  # type: ignore[misc]
    helps = _documented_parameters(inspect.getdoc(component) or "")
    return [
        Option(
            name,
            annotations.get(name, Any),
            attrs.NOTHING if argument.default is argument.empty else argument.default,
            helps.get(name, ""),
        )
        for name, argument in inspect.signature(component).parameters.items()
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    ]


def _documented_parameters(docstring: str) -> dict[str, str]:
    """The first paragraph about each name in a NumPy-style `Parameters` section."""
    section = docstring.partition("Parameters\n----------\n")[2].partition("\n---")[0]
    entries = re.findall(r"^(\w+)(?: ?:.*)?\n((?: +\S.*\n)+)", section + "\n", re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in entries}
