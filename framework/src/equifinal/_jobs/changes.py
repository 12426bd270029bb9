"""Changing a study's keys by dotted names, as `--set sampler.runs=1000` does."""

from collections.abc import Mapping
from typing import Any

from .._errors import InputError


def changed(keys: Mapping[str, Any], changes: Mapping[str, Any] | None) -> dict[str, Any]:
    """A copy with the changes made. Sections of a list count from 1; the only one needs no number,
    and the number after the last adds one."""
    result = dict(keys)
    for dotted, value in (changes or {}).items():
        result = _with(result, dotted.split("."), value, dotted)
    return result


def _with(table: Any, parts: list[str], value: Any, dotted: str) -> Any:
    if not parts:
        return value
    first, *rest = parts
    if isinstance(table, Mapping):
        return {**table, first: _with(table.get(first, {}), rest, value, dotted)}
    if not isinstance(table, list | tuple):
        raise InputError(f'"{dotted}" goes on past a plain value.')
    if len(table) <= 1 and not first.isdecimal():
        first, rest = "1", parts
    if not first.isdecimal() or not 1 <= int(first) <= len(table) + 1:
        raise InputError(
            f'"{dotted}" must say which of the {len(table)} sections, as in "criteria.1.min".'
        )
    index = int(first) - 1
    return [*table[:index], _with([*table, {}][index], rest, value, dotted), *table[index + 1 :]]
