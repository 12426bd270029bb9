"""How the kernels are compiled, and when.

Compiling takes some seconds, once a machine. A kernel is also plain Python, which gives the
same result. So until it has been compiled, jobs that are small enough are left to the interpreter.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

import numba
import numpy as np

P = ParamSpec("P")
T = TypeVar("T")

SECONDS_A_STEP = 1.5e-6
ZERO: Any = np.int64(0)  # numba would compile a part once more for a literal 0

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def _part(**options: bool) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Compiled into the kernels that call it. From Python it is an ordinary function.

    `register_jitable` would do the same, but compile it again for each kind of caller.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        compiled = numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function)
        vars(function).update(compiled=compiled, _numba_type_=numba.typeof(compiled))
        return function

    return decorate


# Reference counts take long to compile. Only a part that makes or returns an array needs them.
allocating = _part(_nrt=True, forceinline=False)
part = _part(_nrt=False, forceinline=False)
inlined = _part(_nrt=False, forceinline=True)


class Kernel(Generic[P, T]):
    """A function that is called from Python, and kept on disk once it is compiled.

    numba looks only at a kernel's own file to see whether its cache is stale, so delete
    __pycache__ after editing a part that another file's kernel calls.
    """

    patience: ClassVar[float] = 3.0
    """The seconds that this process may still spend on interpreting kernels."""

    def __init__(self, function: Callable[P, T]) -> None:
        self._function = function
        self._compiled: Any = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)

    def for_steps(self, steps: float) -> Callable[P, T]:
        """The quicker way to do a job whose inner loops take about so many steps."""
        if steps * SECONDS_A_STEP < Kernel.patience and not self._is_compiled():
            return self._interpreted
        Kernel.patience = 0.0  # Or later runs would for ever interpret the lighter kernels.
        return self._compiled

    def _is_compiled(self) -> bool:
        return any(Path(self._compiled.stats.cache_path).glob(f"*.{self._function.__name__}-*.nbi"))

    def _interpreted(self, *arguments: P.args, **keywords: P.kwargs) -> T:
        start = time.thread_time()
        with np.errstate(all="ignore"):
            result = self._function(*arguments, **keywords)
        Kernel.patience -= time.thread_time() - start
        return result
