"""Finding the regions of a graph that can be skipped when no run takes their branch.

Vectorised runs compute both sides of a choice, and keep one. But a condition on the inputs
alone, such as `rain > 0`, is the same for every run, so that the other side need not be computed.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeAlias

import attrs

from .graph import Value, Varies

Guard: TypeAlias = tuple[tuple[Value, bool], ...]
"""Masks, each with the truth that it must have in some run for a value to be needed."""

_SHORTEST_WORTH_A_BRANCH = 8
_DEEPEST_GUARD = 8


@attrs.frozen(eq=False)
class Region:
    values: list[Value]
    guard: Guard
    used_later: list[Value]


def regions(values: Sequence[Value], results: Iterable[Value]) -> Iterator[Region]:
    """Split `values`, which are `in_order`, into neighbours that are needed in the same case."""
    results = list(results)
    guards = _guards(values, results)
    last_use = {operand: at for at, value in enumerate(values) for operand in value.operands}
    last_use |= dict.fromkeys(results, len(values))
    end = 0
    for guard, neighbours in groupby(values, lambda value: _worth_testing(value, guards[value])):
        members = list(neighbours)
        end += len(members)
        costly = len(members) >= _SHORTEST_WORTH_A_BRANCH or any(map(_is_slow, members))
        used_later = [value for value in members if last_use[value] >= end]
        yield Region(members, guard if costly else (), used_later)


def _guards(values: Sequence[Value], results: Iterable[Value]) -> dict[Value, Guard]:
    """For each value, the conditions that all its uses share."""
    guards: dict[Value, Guard] = dict.fromkeys(results, ())
    for value in reversed(values):
        for position, operand in enumerate(value.operands):
            guard = guards[value]
            if value.operation == "where" and position > 0:
                guard = (*guard, (value.operands[0], position == 1))[-_DEEPEST_GUARD:]
            guards[operand] = tuple(case for case in guards.get(operand, guard) if case in guard)
    return guards


def _worth_testing(value: Value, guard: Guard) -> Guard:
    return tuple(case for case in guard if _is_slow(value) or Varies.RUN not in case[0].varies)


def _is_slow(value: Value) -> bool:
    return value.operation == "library"
