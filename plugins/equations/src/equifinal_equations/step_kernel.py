"""The time loop around one step, for vectorised groups of runs.

The time loop is serial, but runs are independent, so each group goes through the rows together.
What depends only on parameters is computed before that loop, and what depends only on the row is
computed once for the group. The kernel's arguments are:

    groups, rows   how many of each to simulate
    restart        whether the states start from their initial values
    work           (groups, parameters + states, group_size); the states stay for the next call
    series         (rows, inputs)
    values         (outputs, rows, groups * group_size), which it fills; the factors follow it
    starts, taps   the convolutions, from `convolution.lay_out`
"""

import ctypes
from collections.abc import Mapping

import attrs

from .assembly import Assembly
from .convolution import Convolution
from .emission import Emitter, Registers, Width
from .graph import Value, Varies, in_order

SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3, *[ctypes.c_void_p] * 5)
_ARGUMENTS = (
    "i64 %groups, i64 %rows, i64 %restart, ptr noalias %work, ptr noalias %series, "
    "ptr noalias %values, ptr noalias %starts, ptr noalias %taps"
)


@attrs.frozen(eq=False)
class State:
    initial: Value
    updated: Value


@attrs.frozen(eq=False)
class Step:
    """One row's arithmetic, in terms of the variables `parameters`, `inputs` and `states`."""

    parameters: tuple[Value, ...]
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    states: Mapping[Value, State] = attrs.field(factory=dict)
    convolutions: tuple[Convolution, ...] = ()
    factors: Mapping[str, Value] = attrs.field(factory=dict)
    """What multiplies some of the inputs, given for each row and run."""

    @property
    def results(self) -> list[Value]:
        updated = (state.updated for state in self.states.values())
        return [*(each.weighted_sum for each in self.convolutions), *self.outputs, *updated]

    def pruned(self) -> "Step":
        """The step without the states and convolutions that no output depends on."""
        needed, waiting = set(), list(self.outputs)
        while waiting:
            if (value := waiting.pop()) not in needed:
                needed.add(value)
                waiting += [self.states[value].updated] if value in self.states else value.operands
        return attrs.evolve(
            self,
            states={value: state for value, state in self.states.items() if value in needed},
            convolutions=tuple(each for each in self.convolutions if each.weighted_sum in needed),
        )


def write_kernel(name: str, step: Step, width: Width) -> Assembly:
    code = Assembly(name, _ARGUMENTS)
    with code.loop(0, "%groups") as group:
        writer = _GroupWriter(step, Emitter(code, width), group)
        writer.prepare()
        with code.loop(0, "%rows") as row:
            writer.advance(row)
    return code


class _GroupWriter:
    def __init__(self, step: Step, emitter: Emitter, group: str) -> None:
        self.step, self.emitter, self.code, self.group = step, emitter, emitter.code, group
        self.group_size = emitter.width.runs
        self.slots = {value: slot for slot, value in enumerate([*step.parameters, *step.states])}
        self.work = self.code.offset(
            "%work", self.code.index(group, len(self.slots) * self.group_size)
        )

    def prepare(self) -> None:
        """Compute what the rows share, and start the states."""
        each_row = [value for value in in_order(self.step.results) if Varies.ROW in value.varies]
        used = [*(operand for value in each_row for operand in value.operands), *self.step.results]
        initial = [state.initial for state in self.step.states.values()]
        shared = [value for value in used if Varies.ROW not in value.varies]
        self.emitter.compute([*shared, *initial], self.load)
        with self.code.only_if(self.code.let("icmp ne i64 %restart, 0")):
            for variable, state in self.step.states.items():
                self.store(variable, state.initial)

    def advance(self, row: str) -> None:
        code, step = self.code, self.step
        for column, value in enumerate(step.inputs):
            cell = code.index(row, len(step.inputs), column)
            self.emitter.registers[value] = [code.load("%series", cell)]
        for position, value in enumerate(step.factors.values(), len(step.outputs)):
            self.emitter.registers[value] = self.emitter.load(self.cells(position, row))
        convolutions = {each.weighted_sum: at for at, each in enumerate(step.convolutions)}
        self.emitter.compute(
            step.results,
            lambda value: (
                self.convolve(convolutions[value]) if value.operands else self.load(value)
            ),
        )
        for variable, state in step.states.items():
            self.store(variable, state.updated)
        for position, output in enumerate(step.outputs):
            self.emitter.store(self.emitter.broadcast(output), self.cells(position, row))

    def cells(self, position: int, row: str) -> str:
        """Where this group has one row of an output or a factor."""
        block = self.code.index(self.code.index(position, "%rows", row), "%groups", self.group)
        return self.code.offset("%values", self.code.index(block, self.group_size))

    def load(self, variable: Value) -> Registers:
        return self.emitter.load(self.work, self.slots[variable])

    def store(self, variable: Value, value: Value) -> None:
        self.emitter.store(self.emitter.broadcast(value), self.work, self.slots[variable])

    def convolve(self, position: int) -> Registers:
        """Add each share of the inflow to the water pending, and move that one row nearer."""
        code, emitter = self.code, self.emitter
        inflow = emitter.broadcast(self.step.convolutions[position].inflow)
        bounds = code.offset("%starts", code.index(position, "%groups", self.group), "i64")
        first, stop = code.load(bounds, 0, "i64"), code.load(bounds, 1, "i64")

        def due(tap: str) -> tuple[Registers, str]:
            cells = code.offset("%taps", code.index(tap, 2 * self.group_size))
            return emitter.multiply_add(emitter.load(cells), inflow, emitter.load(cells, 1)), cells

        released, _ = due(first)
        with code.loop(code.index(first, 1, 1), stop) as tap:
            pending, cells = due(tap)
            emitter.store(pending, cells, -1)
        return released
