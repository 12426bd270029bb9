"""Checking a value against an option's annotation, and saying that annotation in words."""

import math
import numbers
import os
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, Union, get_args, get_origin

from ._errors import InputError, did_you_mean, shown
from ._import_paths import import_object

_WORDS = {
    Any: "any value",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a file name",
    Callable: 'a function ("file.py:name")',
}
_PLURALS = {int: "whole numbers", float: "numbers", str: "text", Path: "file names"}
_UNIONS = (Union, types.UnionType)
_LISTS = (tuple, list, Sequence)
_TABLES = (dict, Mapping)


class _Mismatch(Exception):
    pass


def conform(name: str, value: Any, annotation: Any, folder: Path) -> Any:
    """`value` as the annotated type. Nothing is coerced that would change its meaning."""
    try:
        return _conform(value, annotation, folder)
    except _Mismatch:
        wanted = describe_type(annotation)
        raise InputError(f'"{name}" must be {wanted}, not {shown(value)}.') from None


def _conform(value: Any, annotation: Any, folder: Path) -> Any:
    kind, members = get_origin(annotation) or annotation, get_args(annotation)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if kind is Any:
        return value
    if kind in _UNIONS:
        names = [x for member in members if get_origin(member) is Literal for x in get_args(member)]
        bare = isinstance(value, str) and ":" not in value and value not in names
        if bare and names and mentions(annotation, Callable):
            if value.startswith("<"):
                raise InputError(
                    f"{value} was an object in a script, which a stored result cannot hold. Use "
                    'the result that `run` returned, or name the object as "file.py:name".'
                )
            raise InputError(f"nothing is named {shown(value)}. {did_you_mean(value, names)}")
        for member in members:
            try:
                return _conform(value, member, folder)
            except _Mismatch:
                continue
    elif kind is Literal:
        if any(type(value) is type(member) and value == member for member in members):
            return value
    elif kind is float:
        if is_number and not math.isnan(value):
            return float(value)
    elif kind is int:
        if is_number and value % 1 == 0:
            return int(value)
    elif kind is Path:
        if isinstance(value, str | os.PathLike):
            return folder / Path(value).expanduser()
    elif kind is Callable:
        function = import_object(value, folder) if isinstance(value, str) else value
        if callable(function):
            return function
    elif kind in _TABLES:
        if isinstance(value, Mapping):
            keys, items = members or (Any, Any)
            return {_conform(k, keys, folder): _conform(v, items, folder) for k, v in value.items()}
    elif kind in _LISTS:
        return _conform_list(value, kind, members or (Any, ...), folder)
    elif not isinstance(kind, type) or Protocol in kind.__bases__ or isinstance(value, kind):
        return value
    raise _Mismatch


def _conform_list(value: Any, kind: Any, members: tuple[Any, ...], folder: Path) -> Any:
    listed = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    items = list(value) if listed else [value]
    if kind is not tuple or members[-1] is ...:
        members = members[:1] * len(items)
    if len(members) != len(items):
        raise _Mismatch
    checked = [_conform(item, member, folder) for item, member in zip(items, members, strict=True)]
    return checked if kind is list else tuple(checked)


def mentions(annotation: Any, *kinds: Any) -> bool:
    """Whether an annotation allows any of these, alone or within a list or a table."""
    kind, members = get_origin(annotation) or annotation, get_args(annotation)
    return kind in kinds or any(mentions(member, *kinds) for member in members)


def describe_type(annotation: Any) -> str:
    kind, members = get_origin(annotation) or annotation, get_args(annotation)
    if kind in _UNIONS:
        named = (member for member in members if member not in (types.NoneType, Any))
        return " or ".join(dict.fromkeys(map(describe_type, named)))
    if kind is Literal:
        return " or ".join(map(shown, members))
    if kind is tuple and members and members[-1] is not ...:
        return f"a list of {len(members)} ({', '.join(map(describe_type, members))})"
    if kind in _TABLES:
        return "a table" + _of(members[1] if members else Any)
    if kind in _LISTS:
        return "a list" + _of(members[0] if members else Any)
    return _WORDS.get(kind) or f"a {getattr(kind, '__name__', kind)}"


def _of(item: Any) -> str:
    if item in _PLURALS:
        return f" of {_PLURALS[item]}"
    return "" if item is Any else f", each {describe_type(item)}"
