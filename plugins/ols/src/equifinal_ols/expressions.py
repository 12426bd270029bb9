"""The value of a formula's factor, such as `log(x + 1)` or `C(site, Treatment("A"))`.

formulaic would pass a factor to `eval`. Formulas also arrive in saved files, so factors are
interpreted here instead, and can do nothing but what these tables list.
"""

import ast
import functools
import operator
import re
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from formulaic import transforms
from formulaic.transforms import contrasts

from equifinal import ARITHMETIC, InputError, did_you_mean

MOST_BASIS_COLUMNS = 200

_ELEMENTWISE = (
    "abs sqrt cbrt square power exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan "
    "arctan2 sinh cosh tanh floor ceil sign minimum maximum"
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _ELEMENTWISE.split()},
    "clip": lambda values, low, high: np.clip(values, low, high),
    "where": lambda condition, yes, no: np.where(condition, yes, no),
    "I": lambda values: values,
}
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
_OPERATORS: dict[type, Callable[..., Any]] = {
    **ARITHMETIC,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.Invert: np.logical_not,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


@attrs.frozen
class Categories:
    """What `C(...)` gives: values to be taken as levels, and how to code them."""

    values: Any
    contrast: Any = None


class Expression:
    """A parsed factor. `column(name)` fetches values; `states` holds what transforms learned."""

    def __init__(self, text: str) -> None:
        self._quoted: dict[str, str] = {}
        self._tree = ast.parse(re.sub(r"`([^`]*)`", self._stand_in, text).strip(), mode="eval").body

    def _stand_in(self, quoted: re.Match[str]) -> str:
        identifier = f"_quoted_{len(self._quoted)}_"
        self._quoted[identifier] = quoted[1]
        return f" {identifier} "

    def columns(self, known: list[str]) -> list[str]:
        """The columns that it names, which must be among those `known`."""
        nodes = list(ast.walk(self._tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        names = [self._name(node) for node in nodes if node not in called and node not in owners]
        for name in filter(None, names):
            if name not in known and _constant(name) is None:
                raise UnknownColumn(name)
        return [name for name in names if name in known]

    def as_call(self) -> tuple[str, str] | None:
        """The function and the column, if it reads like `log(y)`."""
        match self._tree:
            case ast.Call(function, [argument], []) if column := self._name(argument):
                return self._function(function), column
        return None

    def evaluate(self, columns: dict[str, Any], states: dict[str, Any]) -> Any:
        def value(node: ast.expr) -> Any:
            match node:
                case ast.Constant(int() | float() | str() | None as constant):
                    return constant
                case ast.List(items) | ast.Tuple(items):
                    return [ast.literal_eval(item) for item in items]
                case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                    return _OPERATORS[type(sign)](_number(value(operand)))
                case ast.BinOp(_, ast.BitXor(), _):
                    raise InputError("write a power with **, not ^.")
                case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                    return _OPERATORS[type(sign)](_number(value(left)), _number(value(right)))
                case ast.Compare(left, [sign], [right]) if type(sign) in _OPERATORS:
                    return _OPERATORS[type(sign)](value(left), value(right))
                case ast.Call(function, arguments, keywords):
                    options = {str(keyword.arg): value(keyword.value) for keyword in keywords}
                    return call(node, self._function(function), arguments, options)
            return self._named(node, columns)

        def call(node: ast.expr, name: str, nodes: list[ast.expr], options: dict[str, Any]) -> Any:
            _require_function(name)
            arguments = [value(each) for each in nodes]
            if name == "C":
                return Categories(*arguments, **options)
            if contrast := _contrast(name):
                return contrast(*arguments, *options.values())
            if name in _LEARNING:
                _require_small(name, arguments[1:], options)
                state = states.setdefault(ast.unparse(node), {})
                if isinstance(state.get("constraints"), list):  # As JSON gives an array back.
                    state["constraints"] = np.array(state["constraints"])
                return _LEARNING[name](
                    _number(arguments[0]), *arguments[1:], **options, _state=state
                )
            function = _FUNCTIONS[name]
            if options or len(arguments) != getattr(function, "nin", len(arguments)):
                raise InputError(f"{name}() is given the wrong arguments.")
            return function(*(arguments if name == "I" else map(_number, arguments)))

        with np.errstate(all="ignore"):  # The caller names the rows that are not finite.
            return value(self._tree)

    def _name(self, node: ast.AST) -> str | None:
        """`x`, a name in backquotes, or `Sepal.Length`."""
        match node:
            case ast.Name(identifier):
                return self._quoted.get(identifier, identifier)
            case ast.Attribute(owner, attribute) if start := self._name(owner):
                return f"{start}.{attribute}"
        return None

    def _function(self, node: ast.expr) -> str:
        return (self._name(node) or ast.unparse(node)).removeprefix("np.")

    def _named(self, node: ast.expr, columns: dict[str, Any]) -> Any:
        name = self._name(node)
        if name is None:
            raise InputError(f'"{ast.unparse(node)}" is not allowed in a formula.')
        return columns[name] if name in columns else _constant(name)


class UnknownColumn(Exception):
    """A name that is neither a column nor a constant."""


def _constant(name: str) -> Any:
    if contrast := _contrast(name):
        return contrast()
    return np.pi if name in ("pi", "np.pi") else None


def _contrast(name: str) -> Any:
    """Both `contr.sum` and `Sum` are usual."""
    return _CONTRASTS.get(name.removeprefix("contr.").lower())


def _number(value: Any) -> Any:
    if np.asarray(value).dtype.kind not in "biuf":
        raise InputError("arithmetic needs numbers, and this is text.")
    return np.array(value, dtype=float)


def _require_function(name: str) -> None:
    known = [*_FUNCTIONS, *_LEARNING, "C"]
    if name not in known and not _contrast(name):
        raise InputError(f'"{name}" is not allowed in a formula. {did_you_mean(name, known)}')


def _require_small(name: str, arguments: list[Any], options: dict[str, Any]) -> None:
    if any(key.startswith("_") for key in options):
        raise InputError(f"{name}() is given the wrong arguments.")
    sizes = [*arguments, *(options.get(key) for key in ("df", "degree", "knots"))]
    for size in sizes:
        count = len(size) if isinstance(size, list) else size
        if name not in ("center", "scale") and count is not None and count > MOST_BASIS_COLUMNS:
            raise InputError(f"{name}() can make at most {MOST_BASIS_COLUMNS} columns.")
