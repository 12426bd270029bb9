"""What can be checked, without calling it, of a function that a supporting hook lists."""

import inspect
from typing import Any

from .._cli.app import OWN_COMMANDS, as_command
from .._expressions import Expression
from ._rule import Breach

_ARGUMENTS = {
    "table-check": ["use"],
    "analysis": ["result", "workbench"],
    "section": ["result"],
    "report": ["result", "path"],
    "comparison": ["comparison", "path"],
    "comparison-rows": ["compared"],
    "example": ["folder"],
}


def check_callable(kind: str, name: str, function: Any) -> None:
    if not callable(function):
        raise Breach("It cannot be called.", repr(function), "a function")
    taken = {
        "command": name.casefold() in OWN_COMMANDS,
        "function": Expression.function(name),
    }
    if taken.get(kind):
        raise Breach(f"The host's own {kind} of that name hides it.", name, "another name")
    if kind == "command":
        as_command(name, function, "making a command of it")
    if kind in _ARGUMENTS and not inspect.isclass(function):
        signature, given = inspect.signature(function), _ARGUMENTS[kind]
        try:
            signature.bind(*given)
        except TypeError:
            expected = f"({', '.join(given)})"
            raise Breach("It cannot take its arguments.", str(signature), expected) from None
