"""The functions that equations may call."""

from collections.abc import Callable
from functools import partial, reduce

import attrs

from . import elementary
from .graph import Value


@attrs.frozen
class Function:
    compute: Callable[..., Value]
    arguments: int = 1
    or_more: bool = False


def _of_many(of_two: Callable[[Value, Value], Value]) -> Function:
    return Function(lambda *values: reduce(of_two, values), 2, or_more=True)


def _from_library(name: str, arguments: int = 1) -> Function:
    return Function(partial(elementary.library, name), arguments)


FUNCTIONS = {
    "abs": Function(abs),
    "min": _of_many(elementary.minimum),
    "max": _of_many(elementary.maximum),
    "clip": Function(elementary.clip, 3),
    "sign": Function(elementary.sign),
    "floor": Function(elementary.floor),
    "ceil": Function(elementary.ceil),
    "round": Function(elementary.rint),
    "sqrt": Function(elementary.sqrt),
    "pow": Function(elementary.power, 2),
    "exp": Function(elementary.exp),
    "expm1": Function(elementary.expm1),
    "log": Function(elementary.log),
    "ln": Function(elementary.log),
    "log1p": Function(elementary.log1p),
    "log2": Function(elementary.log2),
    "log10": _from_library("log10"),
    "sin": Function(elementary.sin),
    "cos": Function(elementary.cos),
    "tan": _from_library("tan"),
    "asin": _from_library("asin"),
    "acos": _from_library("acos"),
    "atan": _from_library("atan"),
    "atan2": _from_library("atan2", 2),
    "sinh": _from_library("sinh"),
    "cosh": _from_library("cosh"),
    "tanh": Function(elementary.tanh),
    "erf": _from_library("erf"),
    "erfc": _from_library("erfc"),
    "gamma": _from_library("tgamma"),
    "lgamma": _from_library("lgamma"),
}
