"""How the kernels are compiled.

The first fit on a machine waits for this, so Python allocates every array. NumPy's constructors
and numba's reference counts would take about as long to compile as the arithmetic.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from numba import float64, njit, types

P = ParamSpec("P")
T = TypeVar("T")

# One compilation serves arrays of every layout, writable or not.
VECTOR = types.Array(float64, 1, "A", readonly=True)
MATRIX = types.Array(float64, 2, "A", readonly=True)

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(*signature: Any) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Python can call it. Given a signature, numba would compile at import; this waits for a call.

    numba judges the cache by a kernel's own file, so delete __pycache__ after editing another.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        compiler = njit(signature, cache=True, nogil=True, **_OPTIONS)
        compiled = functools.cache(lambda: compiler(function))
        return lambda *arguments, **keywords: compiled()(*arguments, **keywords)

    return decorate


def part(**options: Any) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Only compiled code can call it."""
    return njit(no_cpython_wrapper=True, **_OPTIONS, **options)
