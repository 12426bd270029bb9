"""PEtab's math expressions, written in our language.

They differ from ours in their signs, in `piecewise`, and in that comparisons do not chain and `&&`
binds no tighter than `||`.
"""

import math
import re
from collections.abc import Callable
from typing import NoReturn

import libsbml

from equifinal import InputError, did_you_mean, located, shown

from ..mathml import Formula, formula, number, signed_sum
from .tables import Cell

_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|[<>=!]=|&&|\|\||\*\*|\S", re.ASCII)
_DEEPEST = 50
_LITERALS = {"true": 1, "false": 0, "inf": math.inf}
#: From the loosest to the tightest.
_OPERATORS = (
    {"&&": "LOGICAL_AND", "||": "LOGICAL_OR"},
    {
        sign: f"RELATIONAL_{name}"
        for sign, name in {
            "<": "LT",
            "<=": "LEQ",
            ">": "GT",
            ">=": "GEQ",
            "==": "EQ",
            "!=": "NEQ",
        }.items()
    },
    {"+": "PLUS", "-": "MINUS"},
    {"*": "TIMES", "/": "DIVIDE"},
)
_CIRCULAR = "sin", "cos", "tan", "cot", "sec", "csc"
_UNARY = [f"{arc}{name}{h}" for arc in ("", "arc") for name in _CIRCULAR for h in ("", "h")]
_UNARY += ["exp", "ln", "abs"]
_FUNCTIONS = [*_UNARY, "sqrt", "log", "log2", "log10", "sign", "pow", "min", "max", "piecewise"]


def translated(cell: Cell, name_of: Callable[[str], Formula]) -> Formula:
    with located(cell.place):
        parser = _Parser(cell.required(), name_of)
        result = parser.operation(0, 0)
        parser.expect("")
        return result


class _Parser:
    def __init__(self, text: str, name_of: Callable[[str], Formula]) -> None:
        self.text, self.name_of = text, name_of
        self.waiting = ["", *reversed(_TOKEN.findall(text))]

    def take(self, *signs: str) -> str:
        return self.waiting.pop() if self.waiting[-1] in signs else ""

    def expect(self, sign: str) -> None:
        if (token := self.waiting.pop()) != sign:
            self.refuse(token)

    def refuse(self, token: str) -> NoReturn:
        fault = f"{shown(token)} is out of place" if token else "it ends too soon"
        raise InputError(f"cannot read {shown(self.text)}: {fault}.")

    def operation(self, level: int, depth: int) -> Formula:
        if level == len(_OPERATORS):
            return self.signed(depth)
        signs, result, terms = _OPERATORS[level], self.operation(level + 1, depth), []
        while sign := self.take(*signs):
            operand = self.operation(level + 1, depth)
            if "+" in signs:
                terms.append((sign, operand))
            else:
                result = _applied(signs[sign], result, operand)
        return signed_sum([("+", result), *terms])

    def signed(self, depth: int) -> Formula:
        if depth > _DEEPEST:
            raise InputError(f"the formula is nested over {_DEEPEST} deep.")
        if sign := self.take("+", "-", "!"):
            kind = {"+": "PLUS", "-": "MINUS", "!": "LOGICAL_NOT"}[sign]
            return _applied(kind, self.signed(depth + 1))
        base = self.atom(depth + 1)
        return _applied("POWER", base, self.signed(depth + 1)) if self.take("^", "**") else base

    def atom(self, depth: int) -> Formula:
        token = self.waiting.pop()
        if token == "(":
            inner = self.operation(0, depth)
            self.expect(")")
            return inner
        if re.match(r"\.?[0-9]", token):
            return number(float(token))
        if not (token.isascii() and token.isidentifier()):
            self.refuse(token)
        if not self.take("("):
            literal = _LITERALS.get(token.lower())
            return self.name_of(token) if literal is None else number(literal)
        arguments = [self.operation(0, depth)]
        while self.take(","):
            arguments.append(self.operation(0, depth))
        self.expect(")")
        return _called(token, arguments)


def _called(name: str, arguments: list[Formula]) -> Formula:
    match name, arguments:
        case "sqrt" | "log" | "log2" | "log10" | "sign", [x]:
            return Formula(f"{name}({x.text})")
        case "log", [x, base]:
            return _applied("FUNCTION_LOG", base, x)
        case "pow", [_, _]:
            return _applied("POWER", *arguments)
        case "min" | "max", [_, _]:
            pass
        case "piecewise", _ if len(arguments) % 2:
            pass
        case _, [_] if name in _UNARY:
            pass
        case _ if name in _FUNCTIONS:
            raise InputError(f'"{name}" cannot take {len(arguments)} arguments.')
        case _:
            raise InputError(f'PEtab has no function "{name}". {did_you_mean(name, _FUNCTIONS)}')
    return _applied(f"FUNCTION_{name.upper()}", *arguments)


def _applied(operation: str, *operands: Formula) -> Formula:
    """As SBML's operation of that name is written."""
    node = libsbml.ASTNode(getattr(libsbml, f"AST_{operation}"))
    for position in range(len(operands)):
        child = libsbml.ASTNode(libsbml.AST_NAME)
        child.setName(f"x{position}")
        node.addChild(child)
    return formula(node, lambda name: operands[int(name[1:])])
