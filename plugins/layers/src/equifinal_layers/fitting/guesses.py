"""Starting values for a constant, from its role in the formula and the size of what it acts on."""

import math

from equifinal import Ints

from .compiling import part
from .machine import COS, RAISE, SCALE, SHIFT, SIN

_FASTEST = 60.0  # radians across a curve
_GOLDEN = (math.sqrt(5) - 1) / 2


@part
def plausible(code: Ints, i: int, low: float, high: float, draw: int, reach: float) -> float:
    """Guess number `draw` at the constant of instruction `i`, whose operand spans low to high."""
    op, k, size = code[i, 0], code[i, 2], max(abs(low), abs(high))
    # Each constant follows an evenly spread sequence of its own.
    share = (0.3 + (draw + 1) * (_GOLDEN + k * (k + 1) * math.sqrt(0.5))) % 1
    if op == RAISE:
        return 5.3 * share - 2.3
    if _sets_wave(code, i):
        turn = 0.5 + share**1.5 * (min(reach, _FASTEST) - 0.5)
        return turn / (high - low) if op == SCALE else math.pi * share
    if op == SHIFT and share < 0.5:  # puts the zero among the data, or beside them
        return -(low + (4 * share - 0.5) * (high - low))
    if op == SHIFT:
        return size * math.exp(10 * share - 8) - min(low, 0.0)
    strength = math.exp(10 * share - 2) if share < 0.5 else -math.exp(9 * share - 6.5)
    return strength / size if size > 0 else strength


@part
def draws_needed(code: Ints, i: int, reach: float) -> int:
    """A frequency has a local minimum every few radians, and other constants have few."""
    is_frequency = code[i, 0] == SCALE and _sets_wave(code, i)
    return 2 + (int(min(reach, _FASTEST) / 4) if is_frequency else 0)


@part
def _sets_wave(code: Ints, i: int) -> bool:
    following = i + 1
    if following < len(code) and code[following, 0] == SHIFT:
        following += 1
    return following < len(code) and code[following, 0] in (SIN, COS)
