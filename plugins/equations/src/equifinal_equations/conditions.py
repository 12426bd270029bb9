"""Conditions that NaN gets through: a choice that rests on NaN is NaN, whatever its branches."""

from math import nan

import attrs

from .graph import Value, either_nan, equal, where


@attrs.frozen(eq=False)
class Condition:
    """Two masks: where it `holds`, and where that is `unknown`."""

    holds: Value
    unknown: Value

    @classmethod
    def nonzero(cls, number: Value) -> "Condition":
        return cls(~equal(number, 0), either_nan(number, number))

    def choose(self, chosen: Value | float, otherwise: Value | float) -> Value:
        return where(self.unknown, nan, where(self.holds, chosen, otherwise))

    def __invert__(self) -> "Condition":
        return Condition(~self.holds, self.unknown)

    def __and__(self, other: "Condition") -> "Condition":
        # The right side counts only where it is reached, as in `x > 0 and log(x) < 1`.
        return Condition(self.holds & other.holds, self.unknown | (self.holds & other.unknown))

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(self.holds | other.holds, self.unknown | (~self.holds & other.unknown))
