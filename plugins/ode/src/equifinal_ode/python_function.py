"""A right-hand side in Python, as `solve_ivp` or `odeint` takes it, which the solver calls back."""

import ctypes
import inspect
import math
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from equifinal import Floats, InputError

from .clock import next_switch
from .solver.runs import Runs

_TIME_ARGUMENTS = ("t", "time")
_CALLBACK = ctypes.CFUNCTYPE(None)


@attrs.frozen
class PythonFunction:
    function: Callable[..., Any]
    time_first: bool
    arguments: tuple[str, ...]
    """Those after the time and the states, which are passed by name."""

    @classmethod
    def read(cls, function: Callable[..., Any], known: Callable[[str], bool]) -> "PythonFunction":
        """An argument with a default keeps it, unless its name is `known` to the study."""
        first, rest = [], []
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


class Calls:
    """The two callbacks, which read and write the solver's working memory."""

    def __init__(self, python: PythonFunction, runs: Runs, work: Floats) -> None:
        self.python = python
        self.call, self.states, self.rates = (
            work[x.first : x.first + int(x.shape[0]), 0] for x in (runs.call, runs.at, runs.rates)
        )
        self.error: Exception | None = None
        """The latest that the function raised. The solver sees NaN, and tries a shorter step."""
        self.fatal: BaseException | None = None
        """What must end the study, but cannot be raised through compiled code."""
        self.pointers = _CALLBACK(self._slopes), _CALLBACK(self._next_switch)

    def conclude(self) -> str | None:
        """After a run, what its function last raised."""
        if self.fatal:
            raise self.fatal
        error, self.error = self.error, None
        if error is None:
            return None
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"

    def _evaluate(self, time: float) -> Any:
        python, states = self.python, self.states.copy()
        named = dict(zip(python.arguments, self.call[1:].tolist(), strict=True))
        if python.time_first:
            return python.function(time, states, **named)
        return python.function(states, time, **named)

    def _slopes(self) -> None:
        try:
            if not self.fatal:
                return self._store(self._evaluate(self.call.item(0)))
        except InputError as error:
            self.fatal = error
        except Exception as error:
            self.error = error
        except BaseException as error:
            self.fatal = error
        self.rates[:] = math.nan
        return None

    def _store(self, returned: Any) -> None:
        slopes = np.asarray(returned)
        if slopes.dtype.kind == "c":  # As Python makes of a negative number to a fractional power.
            slopes = np.where(slopes.imag == 0, slopes.real, math.nan)
        if slopes.size != self.rates.size or slopes.dtype.kind not in "fiub":
            raise InputError(
                f"the function must return one slope for each of the {self.rates.size} states, "
                f"not {returned!r:.60}."
            )
        self.rates[:] = slopes.ravel()

    def _next_switch(self) -> None:
        try:
            self.call[0] = next_switch(self._evaluate, self.call.item(0))
        except BaseException as error:
            self.fatal = self.fatal if isinstance(error, Exception) else error
            self.call[0] = math.inf
