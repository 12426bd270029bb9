"""Trying a rule on many inputs, the smallest first."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import hypothesis
from hypothesis import HealthCheck
from hypothesis.strategies import SearchStrategy

from ._rule import Refusal, given

T = TypeVar("T")


def examples_of(strategy: SearchStrategy[T], count: int) -> list[T]:
    """Up to `count` of its values, always the same. The first is its simplest."""
    found: list[T] = []

    @hypothesis.seed(0)
    @hypothesis.settings(
        max_examples=count, database=None, deadline=None, suppress_health_check=[*HealthCheck]
    )
    @hypothesis.given(strategy)
    def keep(value: T) -> None:
        found.append(value)

    keep()
    return found[:1] + sorted(found[1:], key=lambda value: len(repr(value)))


def unrefused(attempt: Callable[[Any], T], cases: Iterable[Any]) -> Iterator[T]:
    """What becomes of each case that the component takes on, which must be at least one."""
    refusals, taken = [], False
    for case in cases:
        try:
            yield attempt(case)
            taken = True
        except Refusal as refusal:
            refusals.append(refusal)
    if not taken:
        raise refusals[0]


def for_all(cases: Iterable[Mapping[str, Any]], holds: Callable[..., object]) -> None:
    """Try `holds(**case)`. A breach shows its case."""

    def attempt(case: Mapping[str, Any]) -> None:
        with given(**case):
            holds(**case)

    list(unrefused(attempt, cases))
