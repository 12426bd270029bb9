"""Arrays whose references are not counted."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.extending import intrinsic

T = TypeVar("T")


def _borrowed(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def without_owner(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                array.meminfo = array.meminfo.type(None)
                return array._getvalue()
            for place, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
                plain = without_owner(member, builder.extract_value(value, place))
                value = builder.insert_value(value, plain, place)
            return value

        return without_owner(kind, arguments[0])

    return kind(kind), emit


borrowed: Callable[[T], T] = intrinsic(_borrowed)
"""Within a kernel, an argument that it does not return: an array, or a tuple of them.

numba counts references atomically at every slice and call, which on short rows takes longer than
the arithmetic. It skips an array that has no owner.
"""
