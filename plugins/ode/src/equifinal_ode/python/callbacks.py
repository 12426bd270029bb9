"""Calling a Python function back from the compiled solver."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equifinal import Floats, InputError

from ..solver.runs import Runs
from .function import PythonFunction, summary_of
from .switches import next_switch, switches_between
from .tracing import taking_any_number

_CALLBACK = ctypes.CFUNCTYPE(None)
_FLOAT = np.dtype(float)


class Calls:
    """The callbacks, which read and write the solver's working memory."""

    def __init__(self, python: PythonFunction, runs: Runs, work: Floats) -> None:
        self.function = python.calling(python.function)
        self.probed = python.calling(taking_any_number(python.function, with_arrays=False))
        arrays = runs.call, runs.at, runs.rates, runs.y, runs.trial
        self.call, self.states, self.rates, self.first, self.last = (
            work[x.first : x.first + int(x.shape[0]), 0] for x in arrays
        )
        self.asks_about_states = True
        """Until a step shows that it does not, which then holds until the next stop."""
        self.error: Exception | None = None
        """The latest that the function raised. The solver sees NaN, and tries a shorter step."""
        self.fatal: BaseException | None = None
        """What must end the study, but cannot be raised through compiled code."""
        self.pointers = tuple(map(_CALLBACK, [self._slopes, self._next_switch, self._switches]))

    def last_error(self) -> str | None:
        """What the function last raised in the run that has just ended."""
        if self.fatal:
            raise self.fatal
        error, self.error = self.error, None
        return None if error is None else summary_of(error)

    def _slopes(self) -> None:
        try:
            if not self.fatal:
                given = self.call.tolist()
                given.insert(1, self.states.copy())
                return self._store(self.function(*given))
        except BaseException as error:
            if isinstance(error, Exception) and not isinstance(error, InputError):
                self.error = error
            else:
                self.fatal = error
        self.rates[:] = math.nan
        return None

    def _store(self, returned: Any) -> None:
        try:
            slopes = np.asarray(returned)
        except ValueError:
            slopes = np.asarray(None)
        usual = slopes.dtype is _FLOAT and slopes.shape == self.rates.shape
        self.rates[...] = slopes if usual else self._real(slopes, returned)

    def _real(self, slopes: NDArray[Any], returned: Any) -> Floats:
        if slopes.dtype.kind == "c":  # As Python makes of a negative number to a fractional power.
            slopes = np.where(slopes.imag == 0, slopes.real, math.nan)
        if slopes.size != self.rates.size or slopes.dtype.kind not in "fiub":
            wanted = f"one slope for each of the {self.rates.size} states"
            raise InputError(f"the function must return {wanted}, not {returned!r:.60}.")
        return slopes.ravel()

    def _switches(self) -> None:
        shares = None
        try:
            if self.asks_about_states:
                now, *rest = self.call.tolist()
                shares = switches_between(
                    lambda y: self.probed(now, y, *rest), self.first, self.last, self.rates
                )
        except BaseException as error:
            self.fatal = error
        self.asks_about_states = shares is not None
        self.call[0], self.rates[0] = shares or (math.inf, math.inf)

    def _next_switch(self) -> None:
        self.asks_about_states = True
        try:
            now, *rest = self.call.tolist()
            self.call[0] = next_switch(lambda t: self.probed(t, self.states.copy(), *rest), now)
        except BaseException as error:
            self.fatal = error
            self.call[0] = math.inf
