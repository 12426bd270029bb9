"""Formulas as SymPy expressions, text and LaTeX. Names become symbols without being parsed."""

import re
from collections.abc import Sequence
from typing import Any

import sympy

from ..trees import Node
from .snapping import recognised

_JOINTS = {"add": sympy.Add, "multiply": sympy.Mul, "power": sympy.Pow}
_PLAIN_NAME = re.compile(r"[A-Za-z]+(_?[0-9]+|_[A-Za-z0-9]+)?")
_ESCAPES = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_ESCAPES |= {mark: f"\\{mark}" for mark in "#$%&_{}"}


def symbolic(formula: Node, names: Sequence[str], digits: int | None = None) -> Any:
    """Constants are exact unless they are to be rounded to so many `digits`."""
    if formula.op == "input":
        return sympy.Symbol(names[formula.value])
    if formula.scalar:
        return _scalar(formula, digits)
    if formula.op == "level":
        return sympy.Function(formula.value[1])(sympy.Symbol(names[formula.value[0]]))
    args = [symbolic(arg, names, digits) for arg in formula.args]
    if formula.op == "named":
        return args[0]
    return (_JOINTS.get(formula.op) or getattr(sympy, formula.op))(*args)


def _scalar(node: Node, digits: int | None) -> Any:
    simple = None if node.free else recognised(node.value)
    if node.value == 0:
        return sympy.Integer(0)
    if simple is None:
        return sympy.Float(node.value if digits is None else float(f"{node.value:.{digits}g}"))
    size = sympy.root(sympy.Rational(simple.top, simple.bottom) * sympy.pi**simple.pis, simple.root)
    return size if node.value > 0 else -size


def node_count(expression: Any) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expression))


def text(expression: Any) -> str:
    """A name that could be misread as arithmetic stands in square brackets."""
    odd = [symbol for symbol in expression.free_symbols if not symbol.name.isidentifier()]
    bracketed = {symbol: sympy.Symbol(f"[{symbol.name}]") for symbol in odd}
    return sympy.sstr(expression.xreplace(bracketed), full_prec=False)


def latex(expression: Any) -> str:
    odd = [symbol for symbol in expression.free_symbols if not _PLAIN_NAME.fullmatch(symbol.name)]
    names = {s: rf"\text{{{''.join(_ESCAPES.get(mark, mark) for mark in s.name)}}}" for s in odd}
    return sympy.latex(expression, symbol_names=names)
