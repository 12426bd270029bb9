"""The arithmetic of constraints, priors and derived columns. Text is never run as code."""

import ast
import functools
import itertools
import math
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import attrs
import numpy as np

from ._errors import InputError, did_you_mean
from ._option_types import shown

MAX_CHARACTERS = 200_000
MAX_NESTING = 100

_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf}
FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "ln": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": np.rint,
    "min": np.minimum,
    "max": np.maximum,
}
ARITHMETIC: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
}
_COMPARISONS: dict[type, np.ufunc] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}

Formula: TypeAlias = "float | str | Operation"
"""A number, the name of a parameter, or an operation on other formulas."""


@attrs.frozen
class Operation:
    function: Callable[..., Any]
    operands: tuple[Formula, ...]


def _folded(function: Callable[..., Any], operands: Iterable[Formula]) -> Operation:
    """A function of two, applied to any number of operands from left to right."""
    return Operation(functools.partial(_fold, function), tuple(operands))


def _fold(function: Callable[..., Any], *values: Any) -> Any:
    return functools.reduce(function, values)


def evaluate(formula: Formula, values: Mapping[str, Any]) -> Any:
    """The formula's value, for numbers or arrays of them. The caller silences NumPy's warnings."""
    if not isinstance(formula, Operation):
        return values[formula] if isinstance(formula, str) else formula
    return formula.function(*(evaluate(operand, values) for operand in formula.operands))


def parse(text: str) -> ast.expr:
    """The syntax tree of one expression, within the limits of length and nesting."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text is longer than the limit of {MAX_CHARACTERS:,} characters.")
    too_deep = InputError(f"the text nests more than {MAX_NESTING} operations. Simplify it.")
    plain = " ".join(text.split()).replace("^", "**").replace("\N{MINUS SIGN}", "-")
    if "#" in plain:
        raise InputError(f'cannot read {shown(text)}: put the "#" comment outside the quotes.')
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(plain.replace("≤", "<=").replace("≥", ">="), mode="eval").body
    except (RecursionError, MemoryError):
        raise too_deep from None
    except (SyntaxError, ValueError) as error:
        reason = getattr(error, "msg", str(error)).rstrip(".")
        raise InputError(f"cannot read {shown(text)}: {reason}.") from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise too_deep
    numbers = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    if any(isinstance(number, int) and number > 1e308 for number in numbers):
        raise InputError(f"cannot read {shown(text)}: it holds a number above 1e308.")
    return tree


def constant(node: ast.expr) -> float:
    """The value of arithmetic on numbers alone."""
    with np.errstate(all="ignore"):
        value = float(evaluate(Reader({}).number(node), {}))
    if math.isnan(value):
        raise InputError(f"{source(node)} is not a number.")
    return value


def source(node: ast.expr) -> str:
    """A part of the text, quoted for a message."""
    return shown(ast.unparse(node))


def dotted_name(node: ast.expr) -> str | None:
    """`a` or `a.b.c`, if that is all that the node is."""
    if isinstance(node, ast.Attribute) and (owner := dotted_name(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


class Reader:
    """Turns the allowed syntax into formulas, and notes in `used` the parameters that they name.

    `names` maps each spelling to the parameter that it stands for.
    """

    def __init__(self, names: Mapping[str, str]) -> None:
        # Python's parser normalises names, so that the micro sign arrives as a Greek mu.
        self._names = {unicodedata.normalize("NFKC", key): name for key, name in names.items()}
        self.used: set[str] = set()

    def condition(self, node: ast.expr) -> Formula:
        match node:
            case ast.Compare(left, ops, rights) if all(type(op) in _COMPARISONS for op in ops):
                pairs = itertools.pairwise(self._numbers([left, *rights]))
                links = map(Operation, (_COMPARISONS[type(op)] for op in ops), pairs)
                return _folded(np.logical_and, links)
            case ast.BoolOp(op, operands):
                join = np.logical_and if isinstance(op, ast.And) else np.logical_or
                return _folded(join, map(self.condition, operands))
            case ast.UnaryOp(ast.Not(), operand):
                return Operation(np.logical_not, (self.condition(operand),))
        self.number(node)
        raise InputError(f'{source(node)} is not true or false. Compare it, as in "a + b <= 1".')

    def number(self, node: ast.expr) -> Formula:
        match node:
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                return float(value)
            case ast.Name() | ast.Attribute() if name := dotted_name(node):
                return self.name(name)
            case ast.UnaryOp(op, operand) if type(op) in ARITHMETIC:
                return Operation(ARITHMETIC[type(op)], (self.number(operand),))
            case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
                return Operation(ARITHMETIC[type(op)], (self.number(left), self.number(right)))
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                raise InputError('write "and" and "or" in place of "&" and "|".')
            case ast.Call(function, arguments, []) if name := dotted_name(function):
                return self._call(name, arguments)
        raise InputError(
            f"{source(node)} is not allowed here. Use numbers, + - * / ** and functions like log."
        )

    def _numbers(self, nodes: Iterable[ast.expr]) -> tuple[Formula, ...]:
        return tuple(map(self.number, nodes))

    def name(self, name: str) -> Formula:
        if name in self._names:
            self.used.add(self._names[name])
            return self._names[name]
        if name.casefold() in _CONSTANTS and name.casefold() not in map(str.casefold, self._names):
            return _CONSTANTS[name.casefold()]
        if self._names:
            hint = did_you_mean(name, self._names.values())
            raise InputError(f'there is no parameter "{name}". {hint}')
        raise InputError(
            f'"{name}" is not a number. To relate one parameter to another, use a constraint.'
        )

    def _call(self, name: str, arguments: list[ast.expr]) -> Formula:
        function = FUNCTIONS.get(name.casefold())
        if function is None:
            raise InputError(f'there is no function "{name}". {did_you_mean(name, FUNCTIONS)}')
        unary = function.nin == 1
        if not arguments or unary != (len(arguments) == 1):
            raise InputError(f"{name} takes {'one number' if unary else 'two or more numbers'}.")
        return (Operation if unary else _folded)(function, self._numbers(arguments))
