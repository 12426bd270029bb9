"""The operators and functions of the expression language, on graphs of `Value`s."""

import ast
import operator
from collections.abc import Callable
from functools import partial
from math import nan
from typing import Any

import attrs

from . import elementary
from .graph import Operand, Value, as_value, either_nan, equal, where


@attrs.frozen(eq=False)
class Condition:
    """Two masks: where it `holds`, and where that is `unknown` because it rests on NaN."""

    holds: Value
    unknown: Value

    def choose(self, chosen: Operand, otherwise: Operand) -> Value:
        return where(self.unknown, nan, where(self.holds, chosen, otherwise))

    def __invert__(self) -> "Condition":
        return Condition(~self.holds, self.unknown)

    def __and__(self, other: "Condition") -> "Condition":
        # The right side counts only where it is reached, as in `x > 0 and log(x) < 1`.
        return Condition(self.holds & other.holds, self.unknown | (self.holds & other.unknown))

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(self.holds | other.holds, self.unknown | (~self.holds & other.unknown))


def as_condition(x: Condition | Value | float) -> Condition:
    return x if isinstance(x, Condition) else Condition(~equal(x, 0), either_nan(x, x))


def as_number(x: Condition | Value | float) -> Value:
    return x.choose(1, 0) if isinstance(x, Condition) else as_value(x)


def _compare(relation: Callable[[Value, Value], Value], left: Value, right: Value) -> Condition:
    return Condition(relation(left, right), either_nan(left, right))


LOGIC: dict[type, Callable[..., Condition]] = {
    ast.And: operator.and_,
    ast.Or: operator.or_,
    ast.Not: operator.invert,
    ast.Invert: operator.invert,
}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: as_value,
    ast.Lt: partial(_compare, operator.lt),
    ast.LtE: partial(_compare, operator.le),
    ast.Gt: partial(_compare, operator.gt),
    ast.GtE: partial(_compare, operator.ge),
    ast.Eq: partial(_compare, equal),
    ast.NotEq: partial(_compare, lambda left, right: ~equal(left, right)),
}
AS_FUNCTIONS = {ast.Pow: "pow", ast.FloorDiv: "//", ast.Mod: "%"}
"""The operators that, like functions, expand into many operations."""

_VECTORISED = "clip sign floor ceil sqrt exp expm1 log log1p log2 sin cos tanh"
_IN_C_LIBRARY = "cbrt log10 tan asin acos atan atan2 sinh cosh erf erfc lgamma"
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: getattr(elementary, name) for name in _VECTORISED.split()},
    **{name: partial(elementary.library, name) for name in _IN_C_LIBRARY.split()},
    "gamma": partial(elementary.library, "tgamma"),
    "abs": abs,
    "min": elementary.minimum,
    "max": elementary.maximum,
    "round": elementary.rint,
    "pow": elementary.power,
    "//": elementary.floor_divide,
    "%": elementary.remainder,
}
