"""The value of a formula's factor, such as `log(x + 1)` or `C(site, Treatment("A"))`.

formulaic would pass a factor to `eval`. Formulas also arrive in saved files, so a factor is read
as an expression instead, with text, lists and the functions of these tables added.
"""

import ast
import functools
import itertools
import re
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
import pandas as pd
from formulaic import transforms
from formulaic.transforms import contrasts

from equifinal import Expression, InputError, Interpreter

MOST_BASIS_COLUMNS = 200

# These learn from the rows that are fitted, and keep it in `_state`.
_LEARNING: dict[str, Callable[..., Any]] = {
    "center": transforms.center,
    "scale": transforms.scale,
    "poly": transforms.poly,
    "bs": functools.partial(transforms.basis_spline, extrapolation="extend"),
    "cr": transforms.natural_cubic_spline,
    "cc": transforms.cyclic_cubic_spline,
}
_CONTRASTS: dict[str, Any] = {
    "treatment": contrasts.TreatmentContrasts,
    "sum": contrasts.SumContrasts,
    "helmert": contrasts.HelmertContrasts,
    "diff": contrasts.DiffContrasts,
}


@attrs.frozen
class Categories:
    """What `C(...)` gives: values to be taken as levels, and how to code them."""

    values: Any
    contrast: Any = None


_OWN = {"C": Categories, "I": lambda values: values, **_LEARNING}


class UnknownColumn(Exception):
    """A name that is neither a column nor a constant."""


def columns_named(text: str, known: list[str], fitted: bool) -> list[str]:
    """The columns that a factor names, which must be among those `known`. Until the formula is
    `fitted`, a constant that could be a slip for one of them is refused."""
    names = Expression(text).names
    for name in names:
        constant = Expression.constant(name, columns=() if fitted else known)
        if not (name in (*known, "None") or _contrast(name) or constant):
            raise UnknownColumn(name)
    return [name for name in names if name in known]


class _Truths(np.ndarray):
    """The value of a condition, whose levels are named True and False."""


class FactorValue(Interpreter):
    """`states` holds what the transforms have learned."""

    def __init__(self, text: str, columns: dict[str, Any], states: dict[str, Any]) -> None:
        self.values, self._states, self._tree = columns, states, Expression(text).tree
        # Saved learners of version 1 key a state by its call, with the quoted names numbered.
        count = itertools.count()
        numbered = Expression(re.sub("`.*?`", lambda _: f" _quoted_{next(count)}_ ", text)).tree
        self._numbered = dict(zip(ast.walk(self._tree), ast.walk(numbered), strict=True))

    @np.errstate(all="ignore")  # The caller names the rows that are not finite.
    def compute(self) -> Any:
        return self.value(self._tree)

    def name(self, name: str) -> Any:
        if name in self.values or name == "None":
            return self.values.get(name)
        return contrast() if (contrast := _contrast(name)) else super().name(name)

    def apply(self, operation: Any, *operands: Any) -> Any:
        sign = None if isinstance(operation, str) else operation()
        if isinstance(sign, ast.cmpop):
            return super().apply(operation, *operands).view(_Truths)
        result = super().apply(operation, *map(_number, operands))
        return (
            result.view(_Truths) if isinstance(sign, ast.boolop | ast.Not | ast.Invert) else result
        )

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant() | ast.List() | ast.Tuple():
                literal = ast.literal_eval(node)
                return list(literal) if isinstance(literal, tuple) else literal
            case ast.Call(ast.Name(name)) if name in _OWN or _contrast(name):
                options = {str(each.arg): self.value(each.value) for each in node.keywords}
                return self._call(node, name, list(map(self.value, node.args)), options)
            case ast.Call(ast.Name(name)):
                self.checked_function(name, node, also=_OWN)
        return super().value(node)

    def _call(self, node: ast.Call, name: str, given: list[Any], options: dict[str, Any]) -> Any:
        if contrast := _contrast(name):
            return contrast(*given, *options.values())
        if not given or any(key.startswith("_") for key in options):
            raise InputError(f"{name}() is given the wrong arguments.")
        first, *others = given
        if name == "C" and isinstance(first, _Truths):
            first = pd.Series(first).map({0: False, 1: True})
        if name not in _LEARNING:
            return _OWN[name](first, *others, **options)
        _require_small(name, others, options)
        saved = self._states.get(ast.unparse(self._numbered[node]), {})
        state = self._states.setdefault(ast.unparse(node), saved)
        if isinstance(state.get("constraints"), list):  # As JSON gives an array back.
            state["constraints"] = np.array(state["constraints"])
        return _LEARNING[name](_number(first), *others, **options, _state=state)


def _contrast(name: str) -> Any:
    """Both `contr.sum` and `Sum` are usual."""
    return _CONTRASTS.get(name.removeprefix("contr.").lower())


def _number(value: Any) -> Any:
    if np.asarray(value).dtype.kind not in "biuf":
        raise InputError("arithmetic needs numbers, and this is text.")
    return np.array(value, dtype=float)


def _require_small(name: str, arguments: list[Any], options: dict[str, Any]) -> None:
    sizes = [*arguments, *(options.get(key) for key in ("df", "degree", "knots"))]
    for size in sizes:
        count = len(size) if isinstance(size, list) else size
        if name not in ("center", "scale") and count is not None and count > MOST_BASIS_COLUMNS:
            raise InputError(f"{name}() can make at most {MOST_BASIS_COLUMNS} columns.")
