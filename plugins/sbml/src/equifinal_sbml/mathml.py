"""MathML, as libsbml holds it, written in our expression language.

Nothing of a file is copied into the text: numbers are printed anew, and the caller gives names.
"""

import enum
import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import libsbml

from equifinal import InputError

MOST_CHARACTERS = 200_000
AVOGADRO = 6.02214179e23
"""As SBML Level 3 fixes it."""
_LONGEST_CHAIN = 40
"""Each operator of a chain counts towards the language's limit on nesting."""


class Binding(enum.IntEnum):
    """How tightly a formula holds together: the precedence of its outermost operator."""

    CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)


class Formula(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    @property
    def number(self) -> float | None:
        """Its value, if it is a plain finite number."""
        return float(self.text) if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", self.text) else None


def number(value: float) -> Formula:
    if math.isnan(value):
        return Formula("math.nan")
    if math.copysign(1, value) < 0:
        return negated(number(-value))
    return Formula("math.inf" if math.isinf(value) else repr(float(value)).removesuffix(".0"))


ZERO, ONE = number(0), number(1)


def negated(x: Formula) -> Formula:
    return Formula(f"-{x.within(Binding.POWER)}", Binding.SIGN)


def chain(binding: Binding, first: Formula, rest: Sequence[tuple[str, Formula]]) -> Formula:
    """Operands with the signs between them, computed from left to right."""
    parts = [first.within(binding), *(f"{sign} {x.within(binding + 1)}" for sign, x in rest)]
    return Formula(" ".join(parts), binding) if rest else first


def _joined(sign: str, binding: Binding, empty: Formula, xs: Sequence[Formula]) -> Formula:
    if len(xs) > _LONGEST_CHAIN:
        return _joined(sign, binding, empty, [_joined(sign, binding, empty, x) for x in _parts(xs)])
    return chain(binding, xs[0], [(sign, x) for x in xs[1:]]) if xs else empty


def _parts(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[at : at + _LONGEST_CHAIN] for at in range(0, len(items), _LONGEST_CHAIN)]


def signed_sum(terms: Sequence[tuple[str, Formula]]) -> Formula:
    if len(terms) > _LONGEST_CHAIN:
        return signed_sum([("+", signed_sum(part)) for part in _parts(terms)])
    (sign, first), *rest = terms or [("+", ZERO)]
    if sign == "-":
        first = Formula(f"-{first.within(Binding.PRODUCT)}", Binding.PRODUCT)
    return chain(Binding.SUM, first, rest)


def product(*factors: Formula) -> Formula:
    return _joined("*", Binding.PRODUCT, ONE, [x for x in factors if x != ONE])


def quotient(above: Formula, below: Formula) -> Formula:
    return chain(Binding.PRODUCT, above, [("/", below)])


def _call(function: str, *xs: Formula) -> Formula:
    return Formula(f"{function}({', '.join(x.text for x in xs)})")


def _power(base: Formula, exponent: Formula) -> Formula:
    return Formula(f"{base.within(Binding.ATOM)}^{exponent.within(Binding.ATOM)}", Binding.POWER)


def _root(degree: Formula, x: Formula) -> Formula:
    function = {"2": "sqrt", "3": "cbrt"}.get(degree.text)
    return _call(function, x) if function else _power(x, quotient(ONE, degree))


def _logarithm(base: Formula, x: Formula) -> Formula:
    if base.text in ("2", "10"):
        return _call(f"log{base.text}", x)
    return quotient(_call("log", x), _call("log", base))


def _compared(sign: str, left: Formula, right: Formula) -> Formula:
    text = f"{left.within(Binding.SUM)} {sign} {right.within(Binding.SUM)}"
    return Formula(text, Binding.COMPARISON)


def _not(x: Formula) -> Formula:
    return Formula(f"not {x.within(Binding.ATOM)}", Binding.NOT)


def _logic(sign: str, xs: Sequence[Formula]) -> Formula:
    if len(xs) == 1 and not Binding.OR <= xs[0].binding <= Binding.COMPARISON:
        return _compared("!=", xs[0], ZERO)
    return _joined(sign, Binding[sign.upper()], number(sign == "and"), xs)


def _exclusive_or(xs: Sequence[Formula]) -> Formula:
    odd = _logic("or", xs[:1])
    for x in xs[1:]:
        odd = _compared("!=", odd, _logic("or", [x]))
    return odd


def _piecewise(xs: Sequence[Formula]) -> Formula:
    """Values and their conditions in turn. If none holds and no value is left, it is undefined."""
    last = xs[-1] if len(xs) % 2 else number(math.nan)
    pieces = list(zip(xs[::2], xs[1::2], strict=False))
    if len(pieces) > _LONGEST_CHAIN:
        pieces = [
            (_piecewise([x for piece in part for x in piece]), _logic("or", [x for _, x in part]))
            for part in _parts(pieces)
        ]
    texts = [f"{x.within(Binding.OR)} if {when.within(Binding.OR)} else " for x, when in pieces]
    return Formula("".join(texts) + last.text, Binding.CHOICE) if texts else last


def _types(prefix: str, table: dict[str, Any]) -> dict[int, Any]:
    return {getattr(libsbml, f"AST_{prefix}{name.upper()}"): x for name, x in table.items()}


_CONSTANTS = _types("CONSTANT_", {"e": "math.e", "pi": "math.pi", "true": "1", "false": "0"})
_CONSTANTS |= _types("NAME_", {"time": "t", "avogadro": number(AVOGADRO).text})
_RELATIONS = _types(
    "RELATIONAL_", {"eq": "==", "neq": "!=", "lt": "<", "leq": "<=", "gt": ">", "geq": ">="}
)
_UNARY = _types(
    "FUNCTION_",
    {x: x for x in ("abs", "exp", "floor", "sin", "cos", "tan", "sinh", "cosh", "tanh")}
    | {"ceiling": "ceil", "ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"},
)
#: The inverse hyperbolic functions keep their digits near zero through log1p.
_REWRITTEN = _types(
    "FUNCTION_",
    {
        "sec": "(1 / cos({0}))",
        "csc": "(1 / sin({0}))",
        "cot": "(1 / tan({0}))",
        "sech": "(1 / cosh({0}))",
        "csch": "(1 / sinh({0}))",
        "coth": "(1 / tanh({0}))",
        "arcsec": "acos(1 / {0})",
        "arccsc": "asin(1 / {0})",
        "arccot": "atan(1 / {0})",
        "arcsinh": "(sign({0}) * log1p(abs({0}) + {0}^2 / (1 + sqrt(1 + {0}^2))))",
        "arccosh": "log({0} + sqrt({0} - 1) * sqrt({0} + 1))",
        "arctanh": "((log1p({0}) - log1p(-{0})) / 2)",
        "arcsech": "log((1 + sqrt(1 - {0}^2)) / {0})",
        "arccsch": "(sign({0}) * log1p((1 + 1 / (abs({0}) + sqrt(1 + {0}^2))) / abs({0})))",
        "arccoth": "(log1p(2 / ({0} - 1)) / 2)",
        "factorial": "(round(gamma({0} + 1)) if {0} == round({0}) else math.nan)",
        "quotient": "(sign({0}) * sign({1}) * (abs({0}) // abs({1})))",
        "rem": "(sign({0}) * (abs({0}) % abs({1})))",
    },
)
_BINARY: dict[int, Callable[[Formula, Formula], Formula]] = {
    **_types("", {"divide": quotient, "power": _power, "function_power": _power}),
    **_types("FUNCTION_", {"root": _root, "log": _logarithm}),
    libsbml.AST_MINUS: lambda left, right: signed_sum([("+", left), ("-", right)]),
    libsbml.AST_LOGICAL_IMPLIES: lambda left, right: _logic("or", [_not(left), right]),
}
_N_ARY: dict[int, Callable[[Sequence[Formula]], Formula]] = {
    libsbml.AST_PLUS: lambda xs: signed_sum([("+", x) for x in xs]),
    libsbml.AST_TIMES: lambda xs: product(*xs),
    libsbml.AST_LOGICAL_AND: lambda xs: _logic("and", xs),
    libsbml.AST_LOGICAL_OR: lambda xs: _logic("or", xs),
    libsbml.AST_LOGICAL_XOR: _exclusive_or,
    libsbml.AST_FUNCTION_PIECEWISE: _piecewise,
}


def formula(
    node: Any,
    name_of: Callable[[str], str | Formula],
    call: Callable[[Any, list[Formula]], Formula] | None = None,
) -> Formula:
    """`name_of` gives what an id stands for, and `call` a `rateOf` or a function of the file's."""
    kind = node.getType()
    if node.isNumber():
        return number(_value(node))
    if kind in _CONSTANTS:
        return Formula(_CONSTANTS[kind])
    if kind == libsbml.AST_NAME:
        found = name_of(node.getName())
        return Formula(found) if isinstance(found, str) else found
    if kind == libsbml.AST_FUNCTION_DELAY:
        raise InputError("the delay function is not supported.")
    xs, length = [], 0
    for operand in _operands(node):
        xs.append(formula(operand, name_of, call))
        check_length(length := length + len(xs[-1].text))
    if call and kind in (libsbml.AST_FUNCTION, libsbml.AST_FUNCTION_RATE_OF):
        return call(node, xs)
    return _applied(node, xs)


def check_length(characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise InputError(f"the model's formulas come to over {MOST_CHARACTERS:,} characters.")


def _value(node: Any) -> float:
    if node.getType() == libsbml.AST_REAL_E and math.isfinite(node.getMantissa()):
        # libsbml would multiply it out, and so round it twice.
        return float(f"{Decimal(repr(node.getMantissa())):f}e{node.getExponent()}")
    return node.getValue()


def _operands(node: Any) -> list[Any]:
    """libsbml nests a long sum or product to the left, two operands at a time."""
    kind, operands = node.getType(), [node]
    while True:
        first = operands.pop()
        operands += [first.getChild(at) for at in reversed(range(first.getNumChildren()))]
        nested = operands and operands[-1].getType() == kind
        if not (nested and kind in (libsbml.AST_PLUS, libsbml.AST_TIMES)):
            return operands[::-1]


def _applied(node: Any, xs: list[Formula]) -> Formula:
    kind, count = node.getType(), len(xs)
    if kind in _N_ARY:
        return _N_ARY[kind](xs)
    if kind in _RELATIONS and (count == 2 or kind != libsbml.AST_RELATIONAL_NEQ):
        return _logic("and", [_compared(_RELATIONS[kind], *pair) for pair in pairwise(xs)])
    if kind in (libsbml.AST_FUNCTION_MIN, libsbml.AST_FUNCTION_MAX) and xs:
        function = "min" if kind == libsbml.AST_FUNCTION_MIN else "max"
        return _call(function, *xs) if count > 1 else xs[0]
    if kind in _BINARY and count == 2:
        return _BINARY[kind](*xs)
    if kind in _UNARY and count == 1:
        return _call(_UNARY[kind], *xs)
    if kind in (libsbml.AST_MINUS, libsbml.AST_LOGICAL_NOT) and count == 1:
        return negated(*xs) if kind == libsbml.AST_MINUS else _not(*xs)
    if kind in _REWRITTEN and count == 1 + ("{1}" in _REWRITTEN[kind]):
        return Formula(_REWRITTEN[kind].format(*(x.within(Binding.ATOM) for x in xs)))
    name = node.getName() or node.getOperatorName()
    raise InputError(f'"{name}" with {count} argument{"s" * (count != 1)} is not supported.')
