"""Following a program's statements once, to find each name's value as a graph."""

import ast
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs

from equifinal import Expression, InputError, Interpreter, did_you_mean

from .array_functions import check_combined, matrix_product, neighbour, spread, summed
from .arrays import Arrays, described
from .convolution import AGE_OF_INFLOW, Convolution
from .functions import AS_FUNCTIONS, FUNCTIONS, LOGIC, OPERATORS, Condition, as_condition, as_number
from .graph import Value, Varies, in_order, take
from .syntax import AGE, CONVOLVE, SUMS, Program, across_elements, fault, normal_form, operand_count

MOST_OPERATIONS = 20_000
NO_ARRAYS = Arrays()


@attrs.frozen(eq=False)
class Call:
    """A function, power or remainder in a program, with the arguments that it was given."""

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
            advice = did_you_mean(name, self.values)
            raise fault(f'nothing assigns "{name}". {advice}', self.program.title)
        if (value := self.values[name]) is None:
            raise fault(_on_some_branches(name), self.program.place(self.program.assigned[name]))
        return value


def trace(program: Program, given: Mapping[str, Value], arrays: Arrays = NO_ARRAYS) -> Trace:
    """Follow `program`, starting from the `given` values of its parameters, inputs and states."""
    tracer = _Tracer(program, {normal_form(name): value for name, value in given.items()}, arrays)
    try:
        tracer.follow(program.statements)
    except InputError as error:
        raise fault(error.problem, error.place or program.place(tracer.line)) from None
    return Trace(program, tracer.scope, tracer.calls, tuple(tracer.convolutions))


def _on_some_branches(name: str) -> str:
    return (
        f'"{name}" is assigned on only some branches. Assign it before the "if", or in an "else".'
    )


class _Tracer(Interpreter):
    def __init__(self, program: Program, given: Mapping[str, Value], arrays: Arrays) -> None:
        self.program, self.arrays, self.line = program, arrays, 1
        self.by_element = False
        """Whether this is within an `if` that each element takes for itself."""
        self.scope: ChainMap[str, Value | None] = ChainMap(dict(given))
        self.calls: dict[Value, Call] = {}
        self.convolutions: list[Convolution] = []
        self.operations: set[Value] = set()

    def follow(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign(targets, value):
                    result = self.number(value)
                    for name in (target.id for target in targets if isinstance(target, ast.Name)):
                        self.assign(name, result)
                case ast.AugAssign(ast.Name(name) as target, sign, value):
                    result = self.apply(type(sign), self.value(target), self.value(value))
                    self.assign(name, self.counted(result))
                case ast.If():
                    self.follow_branches(statement)

    def assign(self, name: str, value: Value) -> None:
        if (array := self.arrays.whole(name, self.scope)) != name:
            raise InputError(
                f'an array is assigned as a whole. Write "{array} = new if CONDITION else {array}".'
            )
        axes = self.arrays.of(name)
        self.scope[name] = spread(value, axes, name) if axes else value

    def follow_branches(self, statement: ast.If) -> None:
        condition, outer = as_condition(self.value(statement.test)), self.by_element
        self.by_element |= bool(condition.holds.axes)
        with self.branch() as chosen:
            self.follow(statement.body)
        with self.branch() as otherwise:
            self.follow(statement.orelse)
        self.by_element = outer
        for name in chosen | otherwise:
            before = self.scope.get(name)
            first, second = chosen.get(name, before), otherwise.get(name, before)
            if first is None or second is None:
                self.scope[name] = None
            else:
                self.line = statement.lineno if self.arrays.axes else self.line
                self.assign(name, self.counted(self.apply("where", condition, first, second)))

    @contextmanager
    def branch(self) -> Iterator[dict[str, Value | None]]:
        """Collect the assignments of code that does not always run."""
        assigned: dict[str, Value | None] = {}
        self.scope = self.scope.new_child(assigned)
        yield assigned
        self.scope = self.scope.parents

    def counted(self, value: Value) -> Value:
        self.operations.update(in_order([value], self.operations))
        if len(self.operations) > MOST_OPERATIONS:
            raise InputError(
                f"the equations are too long: the limit is {MOST_OPERATIONS:,} operations, of "
                "which a power takes about 70. Write the model as a Python function.",
            )
        return value

    def number(self, node: ast.expr) -> Value:
        return self.counted(as_number(self.value(node)))

    def value(self, node: ast.expr) -> Any:
        self.line = node.lineno
        match node:
            case ast.Call(ast.Name(name)) if name == CONVOLVE:
                return self.convolve(node)
            case ast.Call(ast.Name(name), arguments) if function := across_elements(name):
                return self.across(function, arguments)
            case ast.BinOp(left, ast.MatMult(), right):
                self.check_unbranched('"@"')
                return matrix_product(self.number(left), self.number(right))
            case ast.IfExp(test, chosen, otherwise):
                condition = self.value(test)
                with self.branch():
                    return self.apply("where", condition, self.value(chosen), self.value(otherwise))
        return super().value(node)

    def apply(self, operation: Any, *operands: Any) -> Any:
        self.check_combined(*operands)
        if operation in LOGIC:
            return LOGIC[operation](*map(as_condition, operands))
        if operation == "where":
            return as_condition(operands[0]).choose(*map(as_number, operands[1:]))
        if operation == "square":
            return self.apply("pow", *operands, 2)
        numbers = tuple(self.counted(as_number(each)) for each in operands)
        if operation in OPERATORS:
            return OPERATORS[operation](*numbers)
        name = AS_FUNCTIONS.get(operation, operation)
        result = FUNCTIONS[name](*numbers)
        if result.operands and result not in numbers:
            self.calls.setdefault(result, Call(name, FUNCTIONS[name], numbers))
        return result

    def name(self, name: str) -> Value | float:
        if (value := self.scope.get(name)) is not None:
            return value
        if name in self.scope:
            raise InputError(_on_some_branches(name))
        if (array := self.arrays.whole(name, [*self.scope, *self.program.assigned])) != name:
            return self.element(name, array)
        if name in self.program.assigned:
            advice = 'To carry it over from the row before, list it in "states".'
            if self.program.derivatives:
                advice = "Lines run in order, so move its assignment up."
            raise InputError(
                f'"{name}" is used before it is assigned. {advice} '
                "To alter an input, give the result a new name."
            )
        if self.arrays.gives(name):
            return self.arrays.value(name)
        if (number := Expression.constant(name)) is None:
            raise InputError(f'"{name}" is unknown. {did_you_mean(name, self.scope)}')
        return number

    def check_combined(self, *operands: Any) -> None:
        values = [x.holds if isinstance(x, Condition) else x for x in operands]
        check_combined((x.axes for x in values if isinstance(x, Value)), self.arrays.along.values())

    def check_unbranched(self, what: str) -> None:
        if self.by_element:
            raise InputError(
                f'{what} reads other elements, which may take another branch of this "if". '
                'Assign it to a name before the "if", or after it.'
            )

    def element(self, name: str, array: str) -> Value:
        if array in self.program.assigned:
            self.check_unbranched(f'"{name}"')
        value = as_number(self.name(array))
        positions = self.arrays.positions(name, value.axes)
        return take(value, {axis: (None, at) for axis, at in positions.items()})

    def across(self, function: str, arguments: list[ast.expr]) -> Value:
        self.check_unbranched(f'"{function}"')
        count, axis = operand_count(function), None
        operands = [self.number(x) for x in arguments[:count]]
        for name in (x.id for x in arguments[count:] if isinstance(x, ast.Name)):
            if (axis := self.arrays.axes.get(name)) is None:
                advice = did_you_mean(name, self.arrays.axes)
                raise InputError(f'"{name}" stands where "{function}" takes an axis. {advice}')
        if function in SUMS:
            return summed(function, operands[0], axis)
        self.check_combined(*operands)
        return neighbour(function, operands[0], operands[1], axis)

    def convolve(self, call: ast.Call) -> Value:
        if len(self.scope.maps) > 1:
            raise InputError(
                '"convolve" runs on every row, so it cannot stand in a branch or in a shape. '
                "Assign its result to a name first.",
            )
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        inflow, length = self.number(call.args[0]), self.number(named["length"])
        if (other := self.scope.get(AGE)) is not None and Varies.ROW not in other.varies:
            raise InputError(f'"convolve" has its own "{AGE}". Rename the other one.')
        with self.branch() as local:
            local[AGE] = AGE_OF_INFLOW
            shape = self.number(named.get("weights") or named["cumulative"])
        for axes in (x.axes for x in (inflow, length, shape) if x.axes):
            raise InputError(f'"convolve" takes single numbers, not one {described(axes)}. Sum it.')
        sources = [each for each in in_order([length, shape]) if each.operation == "variable"]
        if any(Varies.ROW in each.varies and each is not AGE_OF_INFLOW for each in sources):
            raise InputError(
                f'the length and shape of "convolve" can depend only on parameters and "{AGE}", '
                "not on inputs, states or the time.",
            )
        convolution = Convolution(
            len(self.convolutions),
            inflow,
            length,
            shape,
            cumulative="cumulative" in named,
            normalise="normalise" in named and bool(self.value(named["normalise"])),
            place=self.program.place(call.lineno),
        )
        self.convolutions.append(convolution)
        return convolution.outflow
