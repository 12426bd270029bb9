"""Trees as programs for the machine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from equifinal import Floats, Ints

from ..algebra.trees import Node, constants_of, terms_of, walk
from .kernels import machine
from .kernels.derivatives import evaluate

_FUNCTIONS = {
    "exp": machine.EXP,
    "log": machine.LOG,
    "sin": machine.SIN,
    "cos": machine.COS,
    "tanh": machine.TANH,
    "atan": machine.ATAN,
    "asin": machine.ASIN,
}
_CHAINS = {"add": (machine.ADD, machine.SHIFT), "multiply": (machine.MULTIPLY, machine.SCALE)}
_BLOCK = 2048  # rows whose registers stay in the cache


class Program(NamedTuple):
    """`theta` holds the values of `constants` and then the fixed numbers. See also `Model`."""

    code: list[int]
    theta: list[float]
    constants: list[Node]
    owner: list[int]
    linear: int

    @property
    def instructions(self) -> Ints:
        return np.array(self.code, dtype=np.int64).reshape(-1, 4)


def program(formula: Node, constants: Sequence[Node] | None = None) -> Program:
    """A program in which the constants come in the given order, and none counts as linear."""
    constants = constants_of(formula) if constants is None else list(constants)
    writer = _Writer(constants)
    writer.register(formula)
    return Program(writer.code, writer.theta, constants, [], 0)


def separable_program(formula: Node) -> Program:
    """A program whose linear constants are the terms' coefficients, if every term has its own."""
    terms = terms_of(formula)
    leading = [term.args[0] if term.op == "multiply" else term for term in terms]
    inner = [(k, each) for k, term in enumerate(terms) for each in _occurrences(term)[1:]]
    constants = leading + [each for _, each in inner]
    if any(each.op != "constant" for each in leading) or len(set(constants)) < len(constants):
        return program(formula)
    owner = [*range(len(terms)), *(k for k, _ in inner)]
    return program(formula, constants)._replace(owner=owner, linear=len(terms))


def _occurrences(term: Node) -> list[Node]:
    return [node for node in walk(term) if node.op == "constant"]


def values_of(formula: Node, x: Floats) -> Floats:
    """The formula on `x`, which has a row an input."""
    return _run(program(formula), x, 0)[0]


def linearised(formula: Node, x: Floats, constants: Sequence[Node]) -> tuple[Floats, Floats]:
    """The formula on `x`, and a row of derivatives for each of `constants`."""
    return _run(program(formula, constants), x, len(constants))


def slopes_of(formula: Node, x: Floats) -> Floats:
    """A row for each constant. A power of a base that is not positive has no slope in it."""
    return np.nan_to_num(linearised(formula, x, constants_of(formula))[1], posinf=0, neginf=0)


def _run(compiled: Program, x: Floats, width: int) -> tuple[Floats, Floats]:
    theta, x = np.array(compiled.theta, dtype=float), np.require(x, float, ["C", "W"])
    code, rows = compiled.instructions, x.shape[1]
    block = min(rows, _BLOCK)
    (values, slopes), columns = np.empty((2, len(code), block)), np.empty((width, block))
    result, jacobian = np.empty(rows), np.empty((width, rows))
    for first in range(0, rows, _BLOCK):
        n = min(block, rows - first)
        slopes[-1] = 1.0
        evaluate(code, x, first, n, theta, values, slopes, columns)
        result[first : first + n], jacobian[:, first : first + n] = values[-1, :n], columns[:, :n]
    return result, jacobian


class _Writer:
    def __init__(self, constants: list[Node]) -> None:
        self.code: list[int] = []
        self.theta = [each.value for each in constants]
        self.places = {each: k for k, each in enumerate(constants)}
        self.registers: dict[Node | str, int] = {}

    def register(self, node: Node) -> int:
        identity = node if node.free else node.key
        if identity not in self.registers:
            self.registers[identity] = self._write(node)
        return self.registers[identity]

    def _write(self, node: Node) -> int:
        op, args = node.op, node.args
        if op == "input":
            return self._emit(machine.INPUT, node.value, 0, False)
        if not args:
            return self._emit(machine.VALUE, 0, self._place(node), node.free)
        if op == "named":
            return self.register(args[0])
        if op in _CHAINS:
            return self._chain(args, *_CHAINS[op])
        first = self.register(args[0])
        if op != "power":
            return self._emit(_FUNCTIONS[op], first, 0, node.free)
        if args[1].args or args[1].inputs:
            return self._emit(machine.POWER, first, self.register(args[1]), node.free)
        return self._emit(machine.RAISE, first, self._place(args[1]), node.free)

    def _chain(self, args: tuple[Node, ...], with_register: int, with_value: int) -> int:
        """A canonical sum or product has its scalar first, so this works from the back."""
        total, varies = self.register(args[-1]), args[-1].free
        for arg in args[-2::-1]:
            varies |= arg.free
            if arg.scalar:
                total = self._emit(with_value, total, self._place(arg), varies)
            else:
                total = self._emit(with_register, total, self.register(arg), varies)
        return total

    def _place(self, scalar: Node) -> int:
        if scalar not in self.places:
            self.places[scalar] = len(self.theta)
            self.theta.append(scalar.value)
        return self.places[scalar]

    def _emit(self, op: int, a: int, b: int, varies: bool) -> int:
        self.code += (op, a, b, varies)
        return len(self.code) // 4 - 1
