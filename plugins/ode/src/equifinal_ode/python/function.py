"""A right-hand side as `solve_ivp` or `odeint` takes it, and how to call it."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from equifinal import InputError

_TIME_ARGUMENTS = ("t", "time")


@attrs.frozen
class PythonFunction:
    function: Callable[..., Any]
    time_first: bool
    arguments: tuple[str, ...]
    """Those after the time and the states, which are passed by name."""

    @classmethod
    def read(cls, function: Callable[..., Any], known: Callable[[str], bool]) -> "PythonFunction":
        """An argument with a default keeps it, unless its name is `known` to the study."""
        first: list[str] = []
        rest: list[str] = []
        for argument in inspect.signature(function).parameters.values():
            if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
                raise InputError(f'the function must name each argument, in place of "{argument}".')
            if len(first) < 2 and argument.kind is not argument.KEYWORD_ONLY:
                first.append(argument.name)
            elif argument.default is argument.empty or known(argument.name):
                rest.append(argument.name)
        if len(first) < 2:
            raise InputError("the function must take the time and the states, as in f(t, y, k).")
        return cls(function, first[1].lstrip("_") not in _TIME_ARGUMENTS, tuple(rest))

    def calling(self, function: Callable[..., Any]) -> Callable[[Any, Any, Sequence[Any]], Any]:
        """The function, or a copy of it, as one of the time, the states and the other arguments."""
        names = self.arguments
        if self.time_first:
            return lambda t, y, others: function(t, y, **dict(zip(names, others, strict=False)))
        return lambda t, y, others: function(y, t, **dict(zip(names, others, strict=False)))
