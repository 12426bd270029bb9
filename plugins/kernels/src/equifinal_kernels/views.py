"""Arrays that are quick to compile: a pointer, a shape and an owner.

numba's own array has seven fields or more, which every call passes one by one, and each index
allows for strides and for counting from the end. In a kernel that is mostly indexing, that is
most of the code to be compiled.

A view is contiguous. It has `len`, a loop over one dimension, and indexing by whole numbers that
are not negative, of which the last may be a slice `start:stop`. A row or a slice can be assigned
a view that fits in it. Nothing else compiles.
"""

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import NativeValue, lower_builtin, models, register_model, type_callable, unbox


class View(types.IterableType):
    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"view({dtype}, {ndim}d)")

    @property
    def iterator_type(self) -> Any:
        return _Items(self) if self.ndim == 1 else None

    def indexed(self, index: Any) -> Any:
        """The type of `view[index]`, or None if a view takes no such index."""
        *leading, last = index if isinstance(index, types.BaseTuple) else [index]
        whole = (
            leading if isinstance(last, types.SliceType) and not last.has_step else [*leading, last]
        )
        if len(leading) >= self.ndim or not all(isinstance(x, types.Integer) for x in whole):
            return None
        return View(self.dtype, self.ndim - len(whole)) if len(whole) < self.ndim else self.dtype


class _Items(types.SimpleIteratorType):
    def __init__(self, view: View) -> None:
        self.view = view
        super().__init__(f"iter({view})", view.dtype)


def view_type(value: Any) -> Any:
    """numba's type of a kernel's argument, with views for arrays."""
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(view_type, value)), type(value))
    if not isinstance(value, np.ndarray):
        return numba.typeof(value)
    if not value.flags.c_contiguous:
        raise TypeError("a view needs a C-contiguous array")
    return View(numba.from_dtype(value.dtype), value.ndim)


def empty(shape: Any, dtype: Any) -> Any:
    """`numpy.empty`, which in a kernel gives a view."""
    return np.empty(shape, dtype)


@register_model(View)
class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, view: View) -> None:
        members = [
            ("owner", types.MemInfoPointer(types.byte)),
            ("data", types.CPointer(view.dtype)),
        ]
        super().__init__(manager, view, members + [(f"n{x}", types.intp) for x in range(view.ndim)])


@register_model(_Items)
class _ItemsModel(models.StructModel):
    def __init__(self, manager: Any, items: _Items) -> None:
        members = [("view", items.view), ("index", types.EphemeralPointer(types.intp))]
        super().__init__(manager, items, members)


@unbox(View)
def _unbox(view: View, array: Any, call: Any) -> Any:
    """It has no owner, since Python holds the array until the kernel returns."""
    builder, pointer = call.builder, cgutils.voidptr_t
    full = call.context.make_array(types.Array(view.dtype, view.ndim, "C"))(call.context, builder)
    kind = ir.FunctionType(cgutils.int32_t, [pointer, pointer])
    adapt = cgutils.get_or_insert_function(builder.module, kind, "numba_adapt_ndarray")
    builder.call(adapt, [array, builder.bitcast(full._getpointer(), pointer)])
    fields = pointer(None), full.data, *cgutils.unpack_tuple(builder, full.shape)
    return NativeValue(cgutils.make_anonymous_struct(builder, fields))


@type_callable(empty)
def _type_empty(_: Any) -> Any:
    return lambda shape, dtype: View(dtype.dtype, getattr(shape, "count", 1))


@lower_builtin(empty, types.Any, types.Any)
def _empty(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view, shape = signature.return_type, _members(builder, signature.args[0], arguments[0])
    item = context.get_data_type(view.dtype)
    size = context.get_constant(types.intp, context.get_abi_sizeof(item))
    for _, length in shape:
        size = builder.mul(size, length)
    owner = context.nrt.meminfo_alloc(builder, size)
    data = builder.bitcast(context.nrt.meminfo_data(builder, owner), item.as_pointer())
    return cgutils.make_anonymous_struct(builder, [owner, data, *(x for _, x in shape)])


@infer_global(len)
class _Length(AbstractTemplate):
    def generic(self, kinds: Any, _: Any) -> Any:
        return types.intp(*kinds) if isinstance(kinds[0], View) else None


@infer_global(operator.getitem)
class _Reading(AbstractTemplate):
    def generic(self, kinds: Any, _: Any) -> Any:
        found = kinds[0].indexed(kinds[1]) if isinstance(kinds[0], View) else None
        return found and found(*kinds)


@infer_global(operator.setitem)
class _Writing(AbstractTemplate):
    def generic(self, kinds: Any, _: Any) -> Any:
        view, index, value = kinds
        found = view.indexed(index) if isinstance(view, View) else None
        fits = found and (found == view.dtype or found == value == View(view.dtype, 1))
        return types.none(view, index, found) if fits else None


@lower_builtin(len, View)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 2)


@lower_builtin(operator.getitem, View, types.Any)
def _read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    found, (data, shape) = signature.return_type, _place(context, builder, signature, arguments)
    if not shape:
        return context.unpack_value(builder, found, data)
    fields = builder.extract_value(arguments[0], 0), data, *shape
    view = cgutils.make_anonymous_struct(builder, fields)
    return imputils.impl_ret_borrowed(context, builder, found, view)


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data, shape = _place(context, builder, signature, arguments)
    if shape:
        _, source, length = cgutils.unpack_tuple(builder, arguments[2], 3)
        size = context.get_abi_sizeof(context.get_data_type(signature.args[0].dtype))
        cgutils.raw_memmove(builder, data, source, length, size)
    else:
        context.pack_value(builder, signature.args[2], arguments[2], data)
    return context.get_dummy_value()


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, list[Any]]:
    """Where the indexed item or block starts, and its shape."""
    builder.function.attributes.add("optsize")  # Unrolled loops would double the machine code.
    data, *shape = (
        builder.extract_value(arguments[0], 1 + x) for x in range(1 + signature.args[0].ndim)
    )
    for kind, index in _members(builder, signature.args[1], arguments[1]):
        length, *shape = shape
        if isinstance(kind, types.SliceType):
            offset, stop = (builder.extract_value(index, x) for x in range(2))
            stop = builder.select(builder.icmp_signed("<", stop, length), stop, length)
            kept = [builder.sub(stop, offset)]
        else:
            offset, kept = context.cast(builder, index, kind, types.intp), []
        for inner in shape:
            offset = builder.mul(offset, inner)
        data, shape = builder.gep(data, [offset], inbounds=True), kept + shape
    return data, shape


def _members(builder: Any, kind: Any, value: Any) -> list[tuple[Any, Any]]:
    if not isinstance(kind, types.BaseTuple):
        return [(kind, value)]
    return [(member, builder.extract_value(value, place)) for place, member in enumerate(kind)]


@lower_builtin("getiter", View)
def _items(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = cgutils.alloca_once_value(builder, context.get_constant(types.intp, 0))
    items = cgutils.make_anonymous_struct(builder, [arguments[0], index])
    return imputils.impl_ret_borrowed(context, builder, signature.return_type, items)


@lower_builtin("iternext", _Items)
@imputils.iternext_impl(imputils.RefType.BORROWED)
def _next(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    data, length, place = (builder.extract_value(arguments[0], x) for x in ([0, 1], [0, 2], 1))
    index = builder.load(place)
    result.set_valid(more := builder.icmp_signed("<", index, length))
    with builder.if_then(more):
        item = builder.gep(data, [index], inbounds=True)
        result.yield_(context.unpack_value(builder, signature.args[0].yield_type, item))
        builder.store(cgutils.increment_index(builder, index), place)
