"""A right-hand side as `solve_ivp` or `odeint` takes it, and how to call it."""

import inspect
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs

from equifinal import InputError

_TIME_ARGUMENTS = ("t", "time")


@attrs.frozen
class PythonFunction:
    function: Callable[..., Any]
    time_first: bool
    arguments: tuple[str, ...]
    """Those after the time and the states."""
    in_order: bool
    """Whether they follow on with none left out, and so need not be named, which is quicker."""

    @classmethod
    def read(cls, function: Callable[..., Any], known: Callable[[str], bool]) -> "PythonFunction":
        """An argument with a default keeps it, unless its name is `known` to the study."""
        first: list[str] = []
        rest: list[str] = []
        declared = inspect.signature(function).parameters.values()
        for argument in declared:
            if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
                raise InputError(f'the function must name each argument, in place of "{argument}".')
            if len(first) < 2 and argument.kind is not argument.KEYWORD_ONLY:
                first.append(argument.name)
            elif argument.default is argument.empty or known(argument.name):
                rest.append(argument.name)
        if len(first) < 2:
            raise InputError("the function must take the time and the states, as in f(t, y, k).")
        positional = [x.name for x in declared if x.kind is not x.KEYWORD_ONLY]
        time_first = first[1].lstrip("_") not in _TIME_ARGUMENTS
        return cls(function, time_first, tuple(rest), positional[2 : 2 + len(rest)] == rest)

    def calling(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function, or a copy of it, as one of the time, the states, then `arguments`."""
        if self.in_order:
            return function if self.time_first else lambda t, y, *rest: function(y, t, *rest)

        def by_name(t: Any, y: Any, *rest: Any) -> Any:
            first = (t, y) if self.time_first else (y, t)
            return function(*first, **dict(zip(self.arguments, rest, strict=True)))

        return by_name


def line_of(error: BaseException) -> str:
    """The last line of the user's file that an error passed through, as " (model.py, line 3)"."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [x for x in frames if Path(x.filename).parent != Path(__file__).parent]
    own = [x for x in outside if x.filename == outside[0].filename]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


def summary_of(error: Exception) -> str:
    return f"{type(error).__name__}: {error}{line_of(error)}"
