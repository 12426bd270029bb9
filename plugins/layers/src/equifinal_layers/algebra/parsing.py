"""Reading a form that the user typed. The text is parsed, and never evaluated."""

import ast
import math
import re
from collections.abc import Sequence

from equifinal import InputError

from .trees import FUNCTIONS, Node, add, call, constant, multiply, number, power, variable, walk

MOST_CHARACTERS, MOST_PARAMETERS, MOST_NODES = 300, 12, 500
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_MINUS = number(-1)
_DERIVED = {
    "sqrt": lambda u: power(u, number(0.5)),
    "ln": lambda u: call("log", u),
    "log10": lambda u: multiply(number(1 / math.log(10)), call("log", u)),
    "tan": lambda u: multiply(call("sin", u), power(call("cos", u), _MINUS)),
}
_OPERATORS = {
    ast.Add: add,
    ast.Sub: lambda a, b: add(a, multiply(_MINUS, b)),
    ast.Mult: multiply,
    ast.Div: lambda a, b: multiply(a, power(b, _MINUS)),
    ast.Pow: power,
}


def parse_form(text: str, own: str, columns: Sequence[str]) -> Node:
    """A function of input 0, which the text calls `own` or `x`. Its parameters are named nodes."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"a form can have at most {MOST_CHARACTERS} characters, not {len(text):,}."
        )
    reader = _Reader(own, columns)
    try:
        formula = reader.tree(ast.parse(reader.disguised(text).strip(), mode="eval").body)
    except InputError:
        raise
    except (SyntaxError, RecursionError, ValueError, OverflowError):
        example = f"a * exp(-b * {own})"
        raise InputError(f'"{text}" is no formula. Write one such as "{example}".') from None
    if not formula.inputs:
        raise InputError(f'"{text}" does not use its input. Call that "{own}" or "x".')
    if any(node.op == "number" and not math.isfinite(node.value) for node in walk(formula)):
        raise InputError(f'a part of "{text}" has no finite value.')
    if not 0 < len({node for node in walk(formula) if node.op == "named"}) <= MOST_PARAMETERS:
        raise InputError(f'"{text}" must have 1 to {MOST_PARAMETERS} parameters, such as "a".')
    return formula


class _Reader:
    def __init__(self, own: str, columns: Sequence[str]) -> None:
        self.own, self.columns = own, columns
        self.words: list[str] = []
        self.parameters: dict[str, Node] = {}

    def disguised(self, text: str) -> str:
        """Python's parser gets stand-ins for names, which may be keywords or hold anything."""
        names = sorted((name for name in self.columns if name), key=len, reverse=True)
        words = [rf"{re.escape(name)}(?!\w)" for name in names if not re.fullmatch(_NUMBER, name)]
        pattern = "|".join(
            [*words, rf"(?P<number>{_NUMBER})", r"[^\W\d]\w*", r"(?P<other>\S)", r"\s"]
        )

        def stand_in(match: re.Match[str]) -> str:
            if match["other"] and match[0] not in "+-*/^()":
                raise InputError(f'a form cannot hold "{match[0]}". Use + - * / ^ and brackets.')
            if match["number"] or match[0].isspace():
                return f" {match[0].strip()} "
            if match["other"]:
                return match[0].replace("^", "**")
            self.words.append(match[0])
            return f" _{len(self.words) - 1} "

        return re.sub(pattern, stand_in, text)

    def tree(self, node: ast.expr) -> Node:
        match node:
            case ast.Constant(int() | float() as value):
                return number(value)
            case ast.Name(name):
                return self._leaf(self.words[int(name[1:])])
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return multiply(number(-1 if isinstance(sign, ast.USub) else 1), self.tree(operand))
            case ast.BinOp(ast.Name(name), ast.Pow(), right) if self._is_euler(name):
                return self._call("exp", self.tree(right))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](self.tree(left), self.tree(right))
            case ast.Call(ast.Name(name), [argument], []):
                return self._call(self.words[int(name[1:])], self.tree(argument))
        raise SyntaxError

    def _is_euler(self, name: str) -> bool:
        """As the base of a power, "e" is the constant; elsewhere it may follow a, b, c and d."""
        return self.words[int(name[1:])] == "e" and "e" not in (self.own, *self.columns)

    def _leaf(self, word: str) -> Node:
        if word == self.own or (word == "x" and word not in self.columns):
            return variable(0)
        if word in self.columns:
            raise InputError(
                f'"{word}" is another input, but this form is a function of "{self.own}" alone. '
                "Put a parameter of another name there; the search finds what it depends on."
            )
        if word == "pi":
            return number(math.pi)
        return self.parameters.setdefault(word, Node("named", (constant(),), word))

    @staticmethod
    def _call(word: str, argument: Node) -> Node:
        if argument.size > MOST_NODES:  # each tan holds its argument twice
            raise InputError(f"written out, the form has over {MOST_NODES} nodes. Simplify it.")
        if word in FUNCTIONS:
            return call(word, argument)
        if word in _DERIVED:
            return _DERIVED[word](argument)
        known = ", ".join([*FUNCTIONS, *_DERIVED])
        raise InputError(
            f'no function is named "{word}". A form may use {known}. A product needs its "*".'
        )
