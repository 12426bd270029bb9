"""Functions that are compiled into the kernels that call them."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

P = ParamSpec("P")
T = TypeVar("T")

_ONLY_LINKED = dict.fromkeys(["nopython", "no_cpython_wrapper", "no_cfunc_wrapper"], True)


class _Unfinished(JITCodeLibrary):
    """numba would optimise each function together with all that it calls, and make machine code
    of it, over again for each caller above it. Only the kernel needs that."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def part(**options: Any) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Marks a function as a part of kernels.

    It is compiled into the kernels that call it, with arguments by position. From Python it is
    an ordinary function. As in numba, it has its caller's `fastmath` unless it states its own.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        versions: dict[Any, Any] = {}

        def compiled(kinds: tuple[Any, ...]) -> Any:
            flags: Any = compiler.Flags()
            given = {"error_model": "numpy", "forceinline": False} | _ONLY_LINKED | options
            cpu_target.options.parse_as_flags(flags, given)
            flags.no_compile = True
            flags.inherit_if_not_set("no_rewrites")
            if (key := (kinds, str(flags.fastmath), flags.no_rewrites)) not in versions:
                contexts = cpu_target.typing_context, cpu_target.target_context
                library = _Unfinished(contexts[1].codegen(), function.__name__)
                versions[key] = compiler.compile_extra(
                    *contexts, function, kinds, None, flags, {}, library
                )
            return versions[key]

        class Typing(AbstractTemplate):
            key = function

            def generic(self, kinds: Any, keywords: Any) -> Any:
                return None if keywords else compiled(tuple(map(types.unliteral, kinds))).signature

        def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            found = compiled(signature.args)
            context.add_linking_libs([found.library])
            return context.call_internal(builder, found.fndesc, signature, arguments)

        infer_global(function, types.Function(Typing))
        lower_builtin(function, types.VarArg(types.Any))(call)
        return function

    return decorate


def merged(**options: Any) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Marks a function to be pasted into its caller before that is compiled."""
    return numba.njit(inline="always", error_model="numpy", **options)
