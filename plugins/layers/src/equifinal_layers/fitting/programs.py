"""Trees as programs for the kernels, which evaluate them singly and fit them in batches."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import attrs
import numpy as np

from equifinal import Floats, Ints

from ..trees import FUNCTIONS, Node
from .budget import OPERATIONS, Budget
from .curves import Curves
from .kernels import interpreter as ops
from .kernels.least_squares import Spare, Work
from .kernels.multistart import fit_models

_FUNCTIONS = {name: getattr(ops, name.upper()) for name in FUNCTIONS}
_CHAINS = {"add": (ops.ADD, ops.SHIFT), "multiply": (ops.MULTIPLY, ops.SCALE)}
_BLOCK = 2048  # rows whose registers stay in the cache
_NO_FACTORS = np.zeros((0, 0, 0))
_CALL = 25  # evaluations that take as long as preparing one call


class Program(NamedTuple):
    """`theta` holds the values of `constants` and then the fixed numbers. See also `Model`."""

    code: list[int]
    theta: list[float]
    constants: list[Node]
    owner: list[int]
    linear: int


def program(formula: Node, constants: Sequence[Node] | None = None) -> Program:
    """A program in which the constants come in the given order, and none counts as linear."""
    constants = formula.constants() if constants is None else list(constants)
    writer = _Writer(constants)
    writer.register(formula)
    return Program(writer.code, writer.theta, constants, [], 0)


def separable_program(formula: Node) -> Program:
    """A program whose linear constants are the terms' coefficients, if every term has its own."""
    terms = formula.terms()
    leading = [term.args[0] if term.op == "multiply" else term for term in terms]
    held = ([node for node in term.walk() if node.op == "constant"] for term in terms)
    inner = [(k, each) for k, own in enumerate(held) for each in own[1:]]
    constants = leading + [each for _, each in inner]
    if any(each.op != "constant" for each in leading) or len(set(constants)) < len(constants):
        return program(formula)
    owner = [*range(len(terms)), *(k for k, _ in inner)]
    return program(formula, constants)._replace(owner=owner, linear=len(terms))


def values_of(formula: Node, x: Floats) -> Floats:
    """The formula on `x`, which has a row an input."""
    return linearised(formula, x, ())[0]


def jacobian_of(formula: Node, x: Floats) -> Floats:
    """A row for each constant. A power of a base that is not positive has no slope in it."""
    return np.nan_to_num(linearised(formula, x, formula.constants())[1], posinf=0, neginf=0)


def linearised(formula: Node, x: Floats, constants: Sequence[Node]) -> tuple[Floats, Floats]:
    """The formula on `x`, and a row of derivatives for each of `constants`."""
    compiled, width = program(formula, constants), len(constants)
    theta, x = np.array(compiled.theta, dtype=float), np.require(x, float, ["C", "W"])
    code, rows = np.array(compiled.code, np.int64).reshape(-1, 4), x.shape[1]
    block = min(rows, _BLOCK)
    (values, adjoints), columns = np.empty((2, len(code), block)), np.empty((width, block))
    result, jacobian = np.empty(rows), np.empty((width, rows))
    for first in range(0, rows, _BLOCK):
        n = min(block, rows - first)
        adjoints[-1] = 1.0
        ops.evaluate(code, x, first, n, theta, values, adjoints, columns)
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
            return self._emit(ops.INPUT, node.value, 0, False)
        if not args:
            return self._emit(ops.VALUE, 0, self._place(node), node.free)
        if op == "named":
            return self.register(args[0])
        if op == "level":
            total = -1
            for level, arg in enumerate(args):
                member = self._emit(ops.INPUT, node.value[0], level + 1, False)
                own = self._emit(ops.MULTIPLY, member, self.register(arg), arg.free)
                total = self._emit(ops.ADD, total, own, node.free) if level else own
            return total
        if op in _CHAINS:
            return self._chain(args, *_CHAINS[op])
        first = self.register(args[0])
        if op != "power":
            return self._emit(_FUNCTIONS[op], first, 0, node.free)
        if args[1].args or args[1].inputs:
            return self._emit(ops.POWER, first, self.register(args[1]), node.free)
        return self._emit(ops.RAISE, first, self._place(args[1]), node.free)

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


class Effort(NamedTuple):
    steps: int = 30
    restarts: int = 2
    seed: int = 0


class Target(NamedTuple):
    """The rows to fit, and how they fall into curves, as `fit_models` takes them."""

    x: Floats
    y: Floats
    w: Floats
    edges: Ints
    neighbours: Ints
    reach: float
    variance: float

    @classmethod
    def of_curves(cls, curves: Curves, noise: float) -> "Target":
        """`reach` is the most radians that a sinusoid can turn through without aliasing."""
        data, reach = curves.data, np.pi * max(curves.levels - 1, 1)
        return cls(data.x, data.y, data.w, curves.edges, curves.neighbours, reach, noise**2)


@attrs.frozen(eq=False)
class Batch:
    code: Ints
    layout: Ints
    owners: Ints
    theta: Floats

    @classmethod
    def of(cls, programs: Sequence[Program], free: int | None = None) -> "Batch":
        """Only the first `free` constants of each are fitted, if that is given."""
        width = max(len(each.theta) for each in programs)
        layout, end = [], 0
        for each in programs:
            start, end = end, end + len(each.code) // 4
            layout.append((start, end, each.linear, len(each.constants) if free is None else free))
        code = np.fromiter(chain.from_iterable(each.code for each in programs), np.int64)
        owners = [each.owner + [0] * (width - len(each.owner)) for each in programs]
        theta = [each.theta + [0.0] * (width - len(each.theta)) for each in programs]
        arrays = np.array(layout), np.array(owners, np.int64), np.array(theta, float)
        return cls(code.reshape(-1, 4), *arrays)

    def take(self, chosen: Ints) -> "Batch":
        return Batch(self.code, self.layout[chosen], self.owners[chosen], self.theta[chosen])

    def fit(
        self,
        target: Target,
        effort: Effort,
        budget: Budget,
        start: Floats | None = None,
        factors: Floats = _NO_FACTORS,
    ) -> tuple[Floats, Floats]:
        """The constants and the RSS, by program and curve. A fit that fails has an infinite RSS."""
        theta = np.empty((len(self.theta), len(target.neighbours), self.theta.shape[1]))
        theta[:] = self.theta[:, None] if start is None else start
        registers = (self.layout[:, 1] - self.layout[:, 0]).max()
        longest = (target.edges[1:] - target.edges[:-1]).max()
        work, rss = Work.sized(registers, theta.shape[2], longest), np.empty(theta.shape[:2])
        programs = (self.code, self.layout, self.owners)
        spare = Spare.sized(theta.shape[2])
        fit_models(*programs, *target, np.array(effort), theta, rss, factors, work, spare)  # type: ignore[arg-type]
        budget.charge(_CALL + work.operations[0] / OPERATIONS)
        return theta, rss
