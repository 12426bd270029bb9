"""Compiled routines with loops and branches, written as if for one run, and vectorised over many.

Each statement writes instructions and computes nothing. Within `when` and `repeat_while`, the runs
that fail the condition are masked: they compute, but their cells keep their values. So no run's
result depends on its neighbours (the model of Pharr and Mark's ispc, 2012).
"""

import ctypes
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from equifinal import Floats, Ints

from . import machine
from .assembly import Assembly, Index, module_source
from .emission import Emitter, Registers, Width
from .graph import (
    Axes,
    Operand,
    Value,
    Varies,
    all_substituted,
    as_value,
    in_order,
    offsets,
    size_of,
    variable,
    where,
)
from .loops import Loops, Place, Store
from .memory import Memory

_LONGEST_UNROLLED = 3


class Routine:
    """A function of some `counts` and `pointers`, with working memory of its own."""

    def __init__(self, width: Width, counts: Sequence[str], pointers: Sequence[str]) -> None:
        self.width = width
        self._counts, self._pointers = counts, pointers
        self._arguments = ", ".join(
            ["ptr %work", *(f"i64 %{x}" for x in counts), *(f"ptr %{x}" for x in pointers)]
        )
        self._functions = [Assembly("routine", self._arguments)]
        self._memory = Memory("%work", width.runs)
        self._loops = Loops(Emitter(self._functions[0], width), self._memory)
        self._mask: Value | None = None
        self._loads = itertools.count()

    @property
    def _emitter(self) -> Emitter:
        return self._loops.emitter

    def array(self, *shape: int, scratch: bool = False) -> "Array":
        """Working memory. Masked runs may write to `scratch`, which is quicker."""
        first = self._memory.reserve(math.prod(shape) * self.width.runs) // self.width.runs
        return Array(self, "%work", shape, first, scratch)

    def cell(self, scratch: bool = False, axes: Axes = ()) -> "Cell":
        return Cell(self.array(size_of(axes), scratch=scratch), 0, axes)

    def argument(self, name: str, *shape: Index) -> "Array":
        """The caller's array of this shape, with one more axis for the runs of the group."""
        return Array(self, f"%{name}", shape)

    def count(self, name: str) -> Index:
        return f"%{name}"

    def shared(self, table: str, columns: int, row: Index, column: int) -> Value:
        """A number that all runs share, from the caller's table."""
        code = self._emitter.code
        return self._loaded([code.load(f"%{table}", code.index(row, columns, column))], Varies.ROW)

    def look_up(self, table: str, columns: int, row: Value, column: int) -> Value:
        """The same, where each run has a `row` of its own."""
        code, cells = self._emitter.code, self._computed(row * columns + column)

        def load(cell: list[str]) -> str:
            return code.load(f"%{table}", code.let(f"fptosi double {cell[0]} to i64"))

        return self._loaded([self._emitter.by_lane(load, [vector]) for vector in cells])

    def keep(self, value: Value) -> Value:
        """Compute a value here and once, rather than in each statement that uses it."""
        self._computed(value)
        return value

    def evaluate(self, results: Sequence[Value], places: Mapping[Value, "Location"]) -> list[Value]:
        """The results of a graph, with some of its values taken from their `places`."""
        needs = [*results, *(x for value in in_order(results, places) for x in value.operands)]
        found = {x: places[x] for x in needs if x in places}
        given = {x: at.value if isinstance(at, Cell) else at for x, at in found.items()}
        return all_substituted(results, given)

    def assign(self, cells: Iterable["Cell"], values: Iterable[Operand]) -> None:
        """Set several cells, and compute only once what their values have in common."""
        pairs = list(zip(cells, map(as_value, values), strict=True))
        stores = [(self._place(cell), self._masked(cell, x)) for cell, x in pairs if cell.axes]
        single = [(cell, x) for cell, x in pairs if not cell.axes]
        self._compute([x for _, x in single], stores)
        for cell, result in single:
            cell.set(result)

    def index(self, major: Index, stride: Index, minor: Index = 0) -> Index:
        """`major * stride + minor`."""
        return self._emitter.code.index(major, stride, minor)

    def table(self, numbers: ArrayLike) -> Callable[[Index], Index]:
        """The function that looks up whole numbers which are known now."""
        whole = np.asarray(numbers, np.int32).ravel()

        def look_up(at: Index) -> Index:
            if isinstance(at, int):
                return int(whole[at])
            code = self._emitter.code
            first = code.offset("%work", self._memory.holding(whole.tobytes()))
            return code.let(f"zext i32 {code.load(first, at, 'i32')} to i64")

        return look_up

    def rows(
        self, rows: Sequence[tuple[int, ...]] | Ints, unrolled: bool = False
    ) -> Iterator[tuple[Index, ...]]:
        """A loop over the rows of a table of whole numbers."""
        table, width = self.table(rows), len(rows[0]) if len(rows) else 0
        for row in self.range(len(rows), unrolled=unrolled):
            yield tuple(table(self.index(row, width, column)) for column in range(width))

    def range(
        self, stop: Index, after: Index = -1, backwards: bool = False, unrolled: bool = False
    ) -> Iterator[Index]:
        """A loop over the numbers between `after` and `stop`. Its body must not be left early."""
        known = isinstance(stop, int) and isinstance(after, int)
        if known and (unrolled or int(stop) <= _LONGEST_UNROLLED):
            yield from range(int(after) + 1, int(stop))[:: -1 if backwards else 1]
            return
        code = self._emitter.code
        with self._scope(), code.loop(code.index(after, 1, 1), str(stop)) as counter:
            yield code.index(counter, -1, code.index(stop, 1, after)) if backwards else counter

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """A branch, which is skipped if no run takes it."""
        mask = self._combined_mask(condition)
        with self._emitter.code.only_if(self._any(mask)), self._scope(mask):
            yield

    @contextmanager
    def repeat_while(self, condition: Callable[[], Value]) -> Iterator[None]:
        code = self._emitter.code
        head = code.jump_target()
        with self._scope(), self.when(condition()):
            yield
            code.jump(head)

    def subroutine(self, write: Callable[[], None]) -> Callable[[], None]:
        """Write statements once, for all runs, and get the statement that calls them."""
        name = f"part{len(self._functions)}"
        self._functions.append(Assembly(name, self._arguments))
        outer = self._loops, self._mask
        self._loops, self._mask = (
            Loops(Emitter(self._functions[-1], self.width), self._memory),
            None,
        )
        write()
        self._loops, self._mask = outer
        return lambda: self._emitter.code.do(f"call void @{name}({self._arguments})")

    def call_back(self, pointer: str) -> None:
        """Call the caller's `void f(void)`, which may read and write the working memory."""
        self._emitter.code.do(f"call void %{pointer}()")

    def compile(self) -> "CompiledRoutine":
        signature = ctypes.CFUNCTYPE(
            None,
            ctypes.c_void_p,
            *[ctypes.c_int64] * len(self._counts),
            *[ctypes.c_void_p] * len(self._pointers),
        )
        function = machine.load_kernel(module_source(self._functions)).function(
            "routine", signature
        )
        return CompiledRoutine(function, self._memory)

    def _load(self, array: "Array", indices: Sequence[Index]) -> Value:
        return self._loaded(self._emitter.load(self._address(array, indices)))

    def _store(self, array: "Array", indices: Sequence[Index], value: Operand) -> None:
        value = self._masked(Cell(array, tuple(indices)), as_value(value))
        self._emitter.store(self._computed(value), self._address(array, indices))

    def _place(self, cell: "Cell") -> Place:
        array = cell.array
        address = self._address(array, cell.at if isinstance(cell.at, tuple) else (cell.at,))
        stride: Index = self.width.runs
        for size in array.shape[1:]:
            stride = self.index(stride, size)
        return Place(address, cell.axes, 0, stride, array)

    def _elements(self, cell: "Cell") -> Value:
        value = variable("loaded", next(self._loads), Varies.RUN, cell.axes)
        self._loops.places[value] = self._place(cell)
        return value

    def _masked(self, cell: "Cell", value: Value) -> Value:
        if self._mask is None or cell.array.scratch:
            return value
        return where(self._mask, value, cell.value)

    def _address(self, array: "Array", indices: Sequence[Index]) -> str:
        code = self._emitter.code
        slot: Index = 0
        for size, index in zip(array.shape, indices, strict=True):
            slot = code.index(slot, size, index)
        first = array.first * self.width.runs
        return code.offset(array.pointer, code.index(slot, self.width.runs, first))

    def _loaded(self, registers: Registers, varies: Varies = Varies.RUN) -> Value:
        value = variable("loaded", next(self._loads), varies)
        self._emitter.registers[value] = registers
        return value

    def _compute(self, results: Sequence[Value], stores: Sequence[Store] = ()) -> None:
        """Only the results are remembered: a step towards them may be skipped by its branch."""
        registers = self._emitter.registers
        steps = set(in_order([*results, *(x for _, x in stores)], registers)).difference(results)
        self._loops.compute(results, registers.__getitem__, stores)
        for step in steps:
            self._emitter.registers.pop(step, None)

    def _computed(self, value: Value) -> Registers:
        self._compute([value])
        return self._emitter.broadcast(value)

    def _combined_mask(self, condition: Value) -> Value:
        return self.keep(condition if self._mask is None else self._mask & condition)

    def _any(self, mask: Value) -> str:
        return self._emitter.any_run_meets(((mask, True),))

    @contextmanager
    def _scope(self, mask: Value | None = None) -> Iterator[None]:
        outer = self._mask, self._emitter.registers.copy()
        self._mask = self._mask if mask is None else mask
        yield
        self._mask, self._emitter.registers = outer


@attrs.frozen(eq=False)
class Array:
    """Numbers in memory. Reading one gives the value that it has at that point of the routine."""

    routine: Routine
    pointer: str
    shape: tuple[Index, ...]
    first: int = 0
    scratch: bool = False

    def __getitem__(self, at: Index | tuple[Index, ...]) -> Value:
        return self.routine._load(self, at if isinstance(at, tuple) else (at,))

    def __setitem__(self, at: Index | tuple[Index, ...], value: Operand) -> None:
        self.routine._store(self, at if isinstance(at, tuple) else (at,), value)

    def cells(self) -> list["Cell"]:
        return [Cell(self, at) for at in range(int(self.shape[0]))]

    def cells_for(self, values: Sequence[Value], *rest: Index) -> list["Cell"]:
        """Room for each value in turn along the first axis, at the `rest` of the indices."""
        starts = zip(offsets(values), values, strict=False)
        return [Cell(self, (first, *rest), x.axes) for first, x in starts]


@attrs.frozen(eq=False)
class Cell:
    """One number in memory, for each run. With `axes`, the elements from there on along the
    array's first axis, which are read only when a statement uses them."""

    array: Array
    at: Index | tuple[Index, ...]
    axes: Axes = ()

    @property
    def value(self) -> Value:
        return self.array.routine._elements(self) if self.axes else self.array[self.at]

    def set(self, value: Operand) -> None:
        if self.axes:
            self.array.routine.assign([self], [value])
        else:
            self.array[self.at] = value


Location: TypeAlias = Cell | Value


@attrs.frozen(eq=False)
class CompiledRoutine:
    """A routine's machine code, and the layout of its working memory."""

    function: Any
    """Takes the address of the working memory, the counts, then the pointers. Releases the GIL."""
    memory: Memory

    def work(self) -> Floats:
        """Working memory, of which each thread needs its own."""
        return self.memory.allocate()
