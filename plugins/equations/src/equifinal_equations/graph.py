"""Arithmetic recorded as a graph, which is all that the code generator sees.

Operators on a `Value` compute nothing: they return the `Value` that stands for the result. Equal
expressions are one object, and each knows whether it changes with the run and with the row, which
decides the loop that it is computed in. A value with `axes` is an array, on which operations go
element by element. No name that a user wrote reaches the generated code.
"""

import enum
import itertools
import math
import operator
import struct
import weakref
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

Operand: TypeAlias = "Value | float"

_FOLDED = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
_MASKS = {"less", "at_most", "equal", "either_nan", "and", "or", "not"}
REDUCTIONS = ("sum", "least")


@attrs.frozen(order=True)
class Axis:
    """A named dimension of a model's arrays, such as its elevation bands."""

    position: int
    """Among the model's axes. That is their order in every array."""
    copy: int
    """Above 0 where an array has the axis again, as a square matrix does for its columns."""
    size: int
    name: str


Axes: TypeAlias = tuple[Axis, ...]
Source: TypeAlias = tuple[Axis | None, int]
"""A position: so far from that along an axis, or with no axis so far from the first."""


class Varies(enum.Flag):
    """What a value changes with."""

    NEVER = 0
    RUN = enum.auto()
    ROW = enum.auto()


def _operator(name: str, reflected: bool = False) -> Callable[["Value", Operand], "Value"]:
    return lambda self, other: apply(name, other, self) if reflected else apply(name, self, other)


class Value:
    """A float64, or a mask from a comparison. Arithmetic is IEEE's, in the order written."""

    __slots__ = ("__weakref__", "axes", "detail", "operands", "operation", "varies")

    def __init__(
        self, operation: str, operands: tuple["Value", ...], detail: Any, varies: Varies, axes: Axes
    ) -> None:
        self.operation = operation
        self.operands = operands
        self.detail = detail
        self.varies = varies
        self.axes = axes

    @property
    def number(self) -> float | None:
        """Its value, if it is a constant."""
        return from_bits(int(self.detail)) if self.operation == "constant" else None

    @property
    def is_mask(self) -> bool:
        return self.operation in _MASKS

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __lt__, __gt__ = _operator("less"), _operator("less", reflected=True)
    __le__, __ge__ = _operator("at_most"), _operator("at_most", reflected=True)
    __and__, __or__ = _operator("and"), _operator("or")

    def __neg__(self) -> "Value":
        return apply("neg", self) if self.number is None else constant(-self.number)

    def __abs__(self) -> "Value":
        return self if self.operation == "abs" else apply("abs", self)

    def __invert__(self) -> "Value":
        return apply("not", self)

    def __bool__(self) -> bool:
        raise TypeError("a Value is not known until the kernel runs; choose with where().")


_known: weakref.WeakValueDictionary[object, Value] = weakref.WeakValueDictionary()


def apply(
    operation: str,
    *arguments: Operand,
    detail: Any = 0,
    varies: Varies = Varies.NEVER,
    axes: Axes = (),
) -> Value:
    """The result of an operation that the code generator knows."""
    operands = tuple(map(as_value, arguments))
    if operation in _FOLDED and all(each.number is not None for each in operands):
        with np.errstate(all="ignore"):
            return constant(_FOLDED[operation](*(np.float64(each.number) for each in operands)))
    for each in operands:
        varies |= each.varies
        axes = joined(axes, each.axes) if each.axes else axes
    if operation in REDUCTIONS:
        axes = tuple(axis for axis in axes if axis not in detail)
    elif operation == "take":
        if not (detail := tuple(move for move in detail if move[0] in axes)):
            return operands[0]
        targets = {axis: target for axis, target, _ in detail}
        axes = joined(filter(None, (targets.get(axis, axis) for axis in axes)))
    key = (operation, tuple(map(id, operands)), detail, varies, axes)
    return _known.setdefault(key, Value(operation, operands, detail, varies, axes))


def joined(*axes: Iterable[Axis]) -> Axes:
    """Every axis among these, once, in the model's order."""
    return tuple(sorted({axis for each in axes for axis in each}))


def size_of(axes: Axes) -> int:
    """The number of elements in an array with these axes."""
    return math.prod(axis.size for axis in axes)


def offsets(values: Iterable[Value]) -> list[int]:
    """Where each begins if all their elements stand in a row, and then where the last ends."""
    return list(itertools.accumulate((size_of(x.axes) for x in values), initial=0))


def table(numbers: ArrayLike, axes: Axes) -> Value:
    """Constants along the axes."""
    given = np.asarray(numbers, np.float64)
    return apply("table", detail=given.tobytes(), axes=axes) if axes else constant(given.item())


def positions(axis: Axis) -> Value:
    """The array 0, 1, 2, ... along an axis."""
    return table(np.arange(axis.size), (axis,))


def take(array: Value, sources: Mapping[Axis, Source]) -> Value:
    """Its elements from other positions along some axes. Those past an end are that end's."""
    return apply("take", array, detail=tuple((axis, *source) for axis, source in sources.items()))


def total(array: Value, axes: Axes) -> Value:
    """The sum of an array over these axes."""
    return apply("sum", array, detail=axes) if axes else array


def least(array: Value) -> Value:
    """Its smallest element that is not NaN."""
    return apply("least", array, detail=array.axes) if array.axes else array


def anywhere(mask: Value) -> Value:
    """Whether any element of a mask is true."""
    return total(where(mask, 1, 0), mask.axes) > 0 if mask.axes else mask


def constant(number: float) -> Value:
    return apply("constant", detail=to_bits(number))


def as_value(operand: Operand) -> Value:
    """A number as a constant of the graph. A `Value` stays as it is."""
    return operand if isinstance(operand, Value) else constant(operand)


def variable(
    kind: str, position: int, varies: Varies = Varies.RUN | Varies.ROW, axes: Axes = ()
) -> Value:
    """A value that the kernel is given, such as the second parameter or the first state."""
    return apply("variable", detail=f"{kind} {position}", varies=varies, axes=axes)


def variables(
    kind: str, names: Iterable[str], varies: Varies = Varies.RUN | Varies.ROW
) -> dict[str, Value]:
    """One for each name, numbered in order."""
    return {name: variable(kind, position, varies) for position, name in enumerate(names)}


def where(mask: Value, chosen: Operand, otherwise: Operand) -> Value:
    """Element by element, `chosen` where the mask is true, and `otherwise` elsewhere."""
    if chosen is otherwise and isinstance(chosen, Value) and {*mask.axes} <= {*chosen.axes}:
        return chosen
    return apply("where", mask, chosen, otherwise)


def equal(left: Operand, right: Operand) -> Value:
    """The mask of the elements in which two operands are equal."""
    return apply("equal", left, right)


def either_nan(left: Operand, right: Operand) -> Value:
    return apply("either_nan", left, right)


def multiply_add(left: Operand, right: Operand, addend: Operand) -> Value:
    """`left * right + addend`, rounded only once where the processor can."""
    return apply("multiply_add", left, right, addend)


def to_bits(number: float) -> int:
    return struct.unpack("<Q", struct.pack("<d", number))[0]


def from_bits(bits: int) -> float:
    return struct.unpack("<d", struct.pack("<Q", bits))[0]


def in_order(
    results: Iterable[Value],
    known: Container[Value] = (),
    operands_of: Callable[[Value], Sequence[Value]] = operator.attrgetter("operands"),
) -> list[Value]:
    """The results and all that they need beyond what is `known`, each after its operands."""
    done: dict[Value, None] = {}
    waiting = [(result, False) for result in results][::-1]
    while waiting:
        value, ready = waiting.pop()
        if ready:
            done[value] = None
        elif value not in done and value not in known:
            waiting.append((value, True))
            waiting.extend((operand, False) for operand in reversed(operands_of(value)))
    return list(done)


def substituted(result: Value, replacements: Mapping[Value, Value]) -> Value:
    """`result` as it would be with other values in place of some that it depends on."""
    return all_substituted([result], replacements)[0]


def all_substituted(results: Sequence[Value], replacements: Mapping[Value, Value]) -> list[Value]:
    """Each result, rebuilt with the replacements in place of the values that they map."""
    new = dict(replacements)
    for value in in_order(results, replacements):
        if any(operand in new for operand in value.operands):
            operands = (new.get(operand, operand) for operand in value.operands)
            new[value] = apply(value.operation, *operands, detail=value.detail)
    return [new.get(result, result) for result in results]
