"""Snapping (Udrescu and Tegmark, 2020): simple values for a constant, and their code lengths."""

import math
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from equifinal import Floats

_DIGIT = math.log(10)


class Simple(NamedTuple):
    """`(top / bottom * pi**pis) ** (1 / root)`, which takes `cost` nats to state."""

    top: int
    bottom: int
    pis: int
    root: int
    cost: float

    @property
    def value(self) -> float:
        return (self.top / self.bottom * math.pi**self.pis) ** (1 / self.root)


@cache
def _table() -> tuple[Floats, list[Simple]]:
    kinds = {(0, 1): 1.0, (1, 1): 4.5, (-1, 1): 5.0, (0, 2): 6.0}
    kinds |= {(2, 1): 7.0, (-2, 1): 7.0, (1, 2): 7.0, (-1, 2): 6.5}
    found = [
        Simple(top, bottom, pis, root, surcharge + 1.2 * math.log(top) + 1.6 * math.log(bottom))
        for (pis, root), surcharge in kinds.items()
        for top, bottom in product(range(1, 33 if root == 1 else 9), repeat=2)
        if math.gcd(top, bottom) == 1
    ]
    ordered = sorted(found, key=lambda simple: simple.value)
    return np.array([simple.value for simple in ordered]), ordered


def _simplest_between(low: float, high: float) -> Simple | None:
    values, simples = _table()
    within = simples[values.searchsorted(low) : values.searchsorted(high, "right")]
    return min(within, key=lambda simple: simple.cost, default=None)


def recognised(value: float) -> Simple | None:
    """The simple value that the size of `value` is, but for rounding."""
    return _simplest_between(abs(value) * (1 - 1e-14), abs(value) * (1 + 1e-14))


def _shortest_decimal(value: float, margin: float) -> tuple[float, float]:
    """The fewest digits within `margin` of a value, and their cost."""
    for digits in range(1, 17):
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded - value) <= margin:
            return rounded, 3 + digits * _DIGIT
    return value, math.inf


@lru_cache(maxsize=4096)
def cost_of(value: float) -> float:
    if value == 0:
        return 0.0
    simple = recognised(value)
    return simple.cost if simple else _shortest_decimal(value, 1e-14 * abs(value))[1]


def simple_value(value: float, margin: float) -> float | None:
    """The simplest value within `margin`, unless it could well lie there by chance."""
    size = abs(value)
    if size <= margin:
        return 0.0
    evidence = math.log(size / margin)
    simple = _simplest_between(size - margin, size + margin)
    if simple and simple.cost <= max(evidence - 0.3 * simple.cost, 2.2):
        return math.copysign(simple.value, value)
    decimal, cost = _shortest_decimal(value, margin)
    return decimal if cost <= evidence - 3 else None
