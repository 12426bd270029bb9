"""Turning a form that the user typed into a formula's tree."""

import ast
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from equifinal import Expression, InputError, Interpreter

from ..trees import FUNCTIONS, Node, add, call, constant, multiply, number, power, variable

MOST_CHARACTERS, MOST_PARAMETERS, MOST_NODES = 300, 12, 500
_OPERATORS: dict[Any, Callable[..., Node]] = {
    ast.Add: add,
    ast.Sub: lambda a, b: add(a, multiply(number(-1), b)),
    ast.Mult: multiply,
    ast.Div: lambda a, b: multiply(a, power(b, number(-1))),
    ast.Pow: power,
    "pow": power,
}
# The rest in terms of those that the search can differentiate.
_DEFINITIONS = {ast.UAdd: "u", ast.USub: "0 - u", "sqrt": "u^0.5", "square": "u^2"}
_DEFINITIONS |= {"log2": "log(u) / log(2)", "log10": "log(u) / log(10)", "log1p": "log(1 + u)"}
_DEFINITIONS |= {"expm1": "exp(u) - 1", "tan": "sin(u) / cos(u)", "acos": "asin(1) - asin(u)"}
_DEFINITIONS |= {"sinh": "(exp(u) - exp(-u)) / 2", "cosh": "(exp(u) + exp(-u)) / 2"}
_DEFINITIONS |= {"abs": "sqrt(u^2)", "min": "(u + v - abs(u - v)) / 2", "max": "-min(-u, -v)"}
_DEFINITIONS |= {"clip": "min(max(u, v), w)"}


def parse_form(text: str, own: str, columns: Sequence[str]) -> Node:
    """A function of input 0, which the text calls `own` or `x`. Its parameters are named nodes."""
    if len(text) > MOST_CHARACTERS:
        limit = f"at most {MOST_CHARACTERS} characters"
        raise InputError(f"a form can have {limit}, not {len(text):,}.")
    expression = Expression(_with_columns_quoted(text, columns))
    leaves = {name: _leaf(name, own, columns) for name in expression.names}
    formula = _TreeBuilder(leaves).value(expression.tree)
    if not formula.inputs:
        raise InputError(f'"{text}" does not use its input. Call that "{own}" or "x".')
    if any(node.op == "number" and not math.isfinite(node.value) for node in formula.walk()):
        raise InputError(f'a part of "{text}" has no finite value.')
    if not 0 < len({node for node in formula.walk() if node.op == "named"}) <= MOST_PARAMETERS:
        raise InputError(f'"{text}" must have 1 to {MOST_PARAMETERS} parameters, such as "a".')
    return formula


def _with_columns_quoted(text: str, columns: Sequence[str]) -> str:
    """A form may name a column such as `flow (m³/s)` without the backquotes."""
    odd = [x for x in columns if not (x.isidentifier() or re.fullmatch(r"[\d.]*([eE]-?\d+)?", x))]
    names = "|".join(["`.*?`", *map(re.escape, sorted(odd, key=len, reverse=True))])
    return re.sub(rf"(?<![\w.])(?:{names})(?!\w)", lambda name: f"`{name[0].strip('`')}`", text)


def _leaf(name: str, own: str, columns: Sequence[str]) -> Node:
    if name == own or (name == "x" and name not in columns):
        return variable(0)
    if name in columns:
        raise InputError(
            f'"{name}" is another input, but this form is a function of "{own}" alone. '
            "Put a parameter of another name there; the search finds what it depends on."
        )
    # Any new name declares a parameter, and "e", "inf" or "Pi" may well be one.
    fixed = Expression.constant(name) if name in ("pi", "π") or "." in name else None
    return Node("named", (constant(),), name) if fixed is None else number(fixed)


class _TreeBuilder(Interpreter):
    def name(self, name: str) -> Node:
        return self.values[name]

    def value(self, node: ast.expr) -> Node:
        match node:
            case ast.BinOp(ast.Name("e"), ast.Pow(), exponent) if self.name("e").op == "named":
                return call("exp", self.value(exponent))
        found = super().value(node)
        return found if isinstance(found, Node) else number(found)

    def apply(self, operation: Any, *operands: Node) -> Node:
        if any(x.size > MOST_NODES for x in operands):  # Each tan holds its argument twice.
            raise InputError(f"written out, the form has over {MOST_NODES} nodes. Simplify it.")
        if operation in _OPERATORS:
            return _OPERATORS[operation](*operands)
        if operation in FUNCTIONS:
            return call(operation, *operands)
        if operation in _DEFINITIONS:
            inner = _TreeBuilder(dict(zip("uvw", operands, strict=False)))
            return inner.value(Expression(_DEFINITIONS[operation]).tree)
        what = f'"{operation}"' if isinstance(operation, str) else 'a condition, "//" or "%"'
        known = ", ".join(x for x in [*FUNCTIONS, *_DEFINITIONS] if isinstance(x, str))
        raise InputError(f"the search cannot fit {what}. A form may use {known}.")
