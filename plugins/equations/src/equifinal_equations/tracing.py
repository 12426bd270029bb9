"""Following a program's statements once, to find each name's value as a graph."""

import ast
import math
import operator
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from itertools import pairwise

import attrs

from equifinal import InputError, did_you_mean

from . import elementary
from .conditions import Condition
from .convolution import AGE_OF_INFLOW, Convolution
from .errors import fault
from .functions import FUNCTIONS
from .graph import Value, Varies, constant, either_nan, equal, in_order
from .spelling import normal_form
from .syntax import AGE, CONVOLVE, Program

MOST_OPERATIONS = 20_000
CONSTANTS = {"pi": math.pi, "π": math.pi}

_ARITHMETIC: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_CALLED: dict[type, tuple[str, Callable[..., Value]]] = {
    ast.Pow: ("pow", elementary.power),
    ast.FloorDiv: ("//", elementary.floor_divide),
    ast.Mod: ("%", elementary.remainder),
}
_COMPARISONS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: equal,
    ast.NotEq: lambda left, right: ~equal(left, right),
}


@attrs.frozen(eq=False)
class Call:
    name: str
    compute: Callable[..., Value]
    arguments: tuple[Value, ...]


@attrs.frozen(eq=False)
class Trace:
    """What a program computes."""

    program: Program
    values: Mapping[str, Value | None]
    """Each name's last value, or None if only some branches assign it."""
    calls: Mapping[Value, Call]
    """How the result of each function, power or remainder came about, which its graph hides."""
    convolutions: tuple[Convolution, ...]

    def __getitem__(self, name: str) -> Value:
        name = normal_form(name)
        if name not in self.values:
            advice = did_you_mean(name, [x for x in self.values if x not in CONSTANTS])
            raise fault(f'nothing assigns "{name}". {advice}', self.program.title)
        if (value := self.values[name]) is None:
            raise fault(_on_some_branches(name), self.program.place(self.program.assigned[name]))
        return value


def trace(program: Program, given: Mapping[str, Value]) -> Trace:
    """Follow `program`, starting from the `given` values of its parameters, inputs and states."""
    constants = {k: constant(v) for k, v in CONSTANTS.items() if k not in program.assigned}
    tracer = _Tracer(program, constants | {normal_form(k): v for k, v in given.items()})
    tracer.follow(program.statements)
    return Trace(program, tracer.scope, tracer.calls, tuple(tracer.convolutions))


def _on_some_branches(name: str) -> str:
    return (
        f'"{name}" is assigned on only some branches. Assign it before the "if", or in an "else".'
    )


class _Tracer:
    def __init__(self, program: Program, given: Mapping[str, Value]) -> None:
        self.program = program
        self.scope: ChainMap[str, Value | None] = ChainMap(dict(given))
        self.calls: dict[Value, Call] = {}
        self.convolutions: list[Convolution] = []
        self.operations: set[Value] = set()

    def follow(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign(targets, value):
                    names = [target.id for target in targets if isinstance(target, ast.Name)]
                    self.scope.update(dict.fromkeys(names, self.number(value)))
                case ast.AugAssign(ast.Name() as target, op, value):
                    result = self.operate(op, self.look_up(target), self.number(value))
                    self.scope[target.id] = self.counted(statement, result)
                case ast.If():
                    self.follow_branches(statement)

    def follow_branches(self, statement: ast.If) -> None:
        condition = self.condition(statement.test)
        with self.branch() as chosen:
            self.follow(statement.body)
        with self.branch() as otherwise:
            self.follow(statement.orelse)
        for name in chosen | otherwise:
            before = self.scope.get(name)
            first, second = chosen.get(name, before), otherwise.get(name, before)
            if first is None or second is None:
                self.scope[name] = None
            else:
                self.scope[name] = self.counted(statement, condition.choose(first, second))

    @contextmanager
    def branch(self) -> Iterator[dict[str, Value | None]]:
        """Collect the assignments of code that does not always run."""
        assigned: dict[str, Value | None] = {}
        self.scope = self.scope.new_child(assigned)
        yield assigned
        self.scope = self.scope.parents

    def counted(self, node: ast.expr | ast.stmt, value: Value) -> Value:
        self.operations.update(in_order([value], self.operations))
        if len(self.operations) > MOST_OPERATIONS:
            raise self.error(
                node,
                f"the equations are too long: the limit is {MOST_OPERATIONS:,} operations, of "
                "which a power takes about 70. Write the model as a Python function.",
            )
        return value

    def number(self, node: ast.expr) -> Value:
        return self.counted(node, self.evaluate(node))

    def evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(int() | float() as number):
                return constant(number)
            case ast.Name():
                return self.look_up(node)
            case ast.BinOp(left, op, right):
                return self.operate(op, self.number(left), self.number(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -self.number(operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.number(operand)
            case ast.IfExp(test, body, orelse):
                condition = self.condition(test)
                with self.branch():
                    return condition.choose(self.number(body), self.number(orelse))
            case ast.Call(ast.Name(name), arguments):
                if name == CONVOLVE:
                    return self.convolve(node)
                return self.call(name, FUNCTIONS[name].compute, *map(self.number, arguments))
        return self.condition(node).choose(1, 0)

    def operate(self, op: ast.operator, left: Value, right: Value) -> Value:
        if type(op) in _CALLED:
            return self.call(*_CALLED[type(op)], left, right)
        return _ARITHMETIC[type(op)](left, right)

    def call(self, name: str, compute: Callable[..., Value], *arguments: Value) -> Value:
        result = compute(*arguments)
        if result.operands and result not in arguments:
            self.calls.setdefault(result, Call(name, compute, arguments))
        return result

    def condition(self, node: ast.expr) -> Condition:
        match node:
            case ast.Compare(left, ops, others):
                sides = list(pairwise(map(self.number, [left, *others])))
                links = [
                    Condition(_COMPARISONS[type(op)](*pair), either_nan(*pair))
                    for op, pair in zip(ops, sides, strict=True)
                ]
                return reduce(operator.and_, links)
            case ast.BoolOp(op, operands):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, map(self.condition, operands))
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.condition(operand)
        return Condition.nonzero(self.number(node))

    def look_up(self, node: ast.Name) -> Value:
        name = node.id
        if (value := self.scope.get(name)) is not None:
            return value
        if name in self.scope:
            raise self.error(node, _on_some_branches(name))
        if name in self.program.assigned:
            advice = 'To carry it over from the row before, list it in "states".'
            if self.program.derivatives:
                advice = "Lines run in order, so move its assignment up."
            raise self.error(
                node,
                f'"{name}" is used before it is assigned. {advice} '
                "To alter an input, give the result a new name.",
            )
        raise self.error(node, f'"{name}" is unknown. {did_you_mean(name, self.scope)}')

    def convolve(self, call: ast.Call) -> Value:
        if len(self.scope.maps) > 1:
            raise self.error(
                call,
                '"convolve" runs on every row, so it cannot stand in a branch or in a shape. '
                "Assign its result to a name first.",
            )
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        inflow, length = self.number(call.args[0]), self.number(named["length"])
        if (other := self.scope.get(AGE)) is not None and Varies.ROW not in other.varies:
            raise self.error(call, f'"convolve" has its own "{AGE}". Rename the other one.')
        with self.branch() as local:
            local[AGE] = AGE_OF_INFLOW
            shape = self.number(named.get("weights") or named["cumulative"])
        sources = [each for each in in_order([length, shape]) if each.operation == "variable"]
        if any(Varies.ROW in each.varies and each is not AGE_OF_INFLOW for each in sources):
            raise self.error(
                call,
                f'the length and shape of "convolve" can depend only on parameters and "{AGE}", '
                "not on inputs, states or the time.",
            )
        convolution = Convolution(
            len(self.convolutions),
            inflow,
            length,
            shape,
            cumulative="cumulative" in named,
            normalise="normalise" in named and bool(self.number(named["normalise"]).number),
            place=self.program.place(call.lineno),
        )
        self.convolutions.append(convolution)
        return convolution.outflow

    def error(self, node: ast.expr | ast.stmt, problem: str) -> InputError:
        return fault(problem, self.program.place(node.lineno))
