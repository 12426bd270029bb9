"""A graph as a plain compiled function, such as the right-hand side that a solver calls."""

import ctypes
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from equifinal import Floats

from .assembly import Assembly, module_source
from .emission import Emitter, Registers, Width
from .graph import Value, Varies
from .kernel_cache import load_kernel

_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


class ScalarFunction:
    """Computes `results` from `arguments`, which are variables, for one run.

    `native` is the C function `void f(double *arguments, double *results)`. A numba function can
    take it as an argument and call it without the GIL, so that one cached solver serves any model.
    """

    def __init__(self, arguments: Sequence[Value], results: Sequence[Value]) -> None:
        code = Assembly("scalar", "ptr noalias %arguments, ptr noalias %results")
        emitter = Emitter(code, Width())
        slots = {argument: slot for slot, argument in enumerate(arguments)}

        def supply(argument: Value) -> Registers:
            if Varies.RUN in argument.varies:
                return emitter.load("%arguments", slots[argument])
            return [code.load("%arguments", slots[argument])]

        emitter.compute(results, supply)
        for slot, result in enumerate(results):
            emitter.store(emitter.abreast(result), "%results", slot)
        self._sizes = len(arguments), len(results)
        self.native = load_kernel(module_source([code])).function("scalar", _SIGNATURE)

    def __call__(self, arguments: ArrayLike) -> Floats:
        given = np.ascontiguousarray(arguments, np.float64).reshape(self._sizes[0])
        results = np.empty(self._sizes[1])
        self.native(given.ctypes.data, results.ctypes.data)
        return results
