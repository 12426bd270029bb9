"""Tracing: from a Python function to equations, by operator overloading.

The function is called once for each path through its branches, with symbols that write down what
is done to them. What a symbol cannot go through is named, and the function is then called back.
"""

import functools
import math
import numbers
import types
from collections.abc import Callable, Sequence
from textwrap import indent
from typing import Any

import attrs
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from equifinal import Expression, InputError
from equifinal_equations import TIME, Program, parse, trace, variable

from .function import PythonFunction, line_of, summary_of

_MOST_LINES, _MOST_CHOICES, _MOST_PATHS = 4_000, 32, 64
_TEMPLATES = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "remainder": "{} % {}",
    "floor_divide": "{} // {}",
    "negative": "-{}",
    "positive": "{}",
    "heaviside": "{1} if {0} == 0 else {0} > 0",
    "trunc": "floor({0}) if {0} > 0 else ceil({0})",
}
"""NumPy's ufuncs that are not functions of the expression language."""
_SYNONYMS = {"absolute": "abs", "fabs": "abs", "rint": "round", "fmin": "min", "fmax": "max"}
_ROUNDINGS: tuple[Any, ...] = np.floor, np.ceil, np.trunc, np.rint
_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_COMPARISONS |= {"equal": "==", "not_equal": "!="}


class Untraceable(BaseException):
    """What the function does that equations cannot. Its `except Exception` must not hide it."""


def _template(name: str) -> str | None:
    """How the equations write NumPy's ufunc of this name."""
    ufunc, function = getattr(np, name, None), Expression.function(_SYNONYMS.get(name, name))
    if function and isinstance(ufunc, np.ufunc) and ufunc.__name__ == name:
        return f"{function}({', '.join(['{}'] * ufunc.nin)})"
    return _TEMPLATES.get(name)


@attrs.define
class Path:
    """One way through the function's branches: first as `planned`, then each condition true."""

    planned: Sequence[bool]
    choices: dict[str, bool] = attrs.field(factory=dict)
    """The conditions that were asked, in order, with their answers."""
    lines: list[list[str]] = attrs.field(factory=lambda: [[]])
    """What was computed before the first choice, and after each."""
    names: dict[str, str] = attrs.field(factory=dict)
    obstacle: Untraceable | None = None
    """Kept here too, since the function or a library may catch it."""

    def give_up(self, cause: str) -> Untraceable:
        self.obstacle = self.obstacle or Untraceable(cause)
        return self.obstacle

    def assign(self, expression: str) -> "Symbol":
        if expression not in self.names:
            if len(self.names) == _MOST_LINES:
                raise self.give_up(f"it has over {_MOST_LINES:,} operations")
            self.names[expression] = f"x{len(self.names)}"
            self.lines[-1].append(f"{self.names[expression]} = {expression}")
        return Symbol(self, self.names[expression])

    def choose(self, condition: str) -> bool:
        if condition not in self.choices:
            if (made := len(self.choices)) == _MOST_CHOICES:
                raise self.give_up(f"it tests over {_MOST_CHOICES} conditions in a row")
            self.choices[condition] = self.planned[made] if made < len(self.planned) else True
            self.lines.append([])
        return self.choices[condition]

    def format(self, operand: Any) -> str:
        if isinstance(operand, np.ndarray) and operand.ndim == 0:
            operand = operand.item()
        if isinstance(operand, Symbol) and operand.path is self:
            return operand.name
        if isinstance(operand, numbers.Real | np.bool_) and math.isfinite(operand):
            return f"({float(operand)!r})"
        raise self.give_up("it uses or returns something that is not a finite real number")


class Symbol(NDArrayOperatorsMixin):
    """A number that is not known yet. A comparison is answered by the path that is being taken."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name

    def __bool__(self) -> bool:
        return self.path.choose(self.name)

    def __float__(self) -> Any:
        raise self.path.give_up("it converts to a plain float or int, itself or through a library")

    __int__ = __index__ = __hash__ = __float__
    __floor__, __ceil__, __trunc__, __round__ = map(functools.partialmethod, _ROUNDINGS)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        name, template = ufunc.__name__, _template(ufunc.__name__)
        if method != "__call__" or not (template or name in _COMPARISONS):
            raise self.path.give_up(f'it calls "{name}", which cannot be traced')
        if options.get("out", [None])[0] is self:  # As for a float, `x += 1` makes a new number.
            del options["out"]
        if options or any(not isinstance(x, Symbol) and np.ndim(x) for x in operands):
            return ufunc(*(np.array(x, dtype=object) for x in operands), **options)
        texts = map(self.path.format, operands)
        if template:
            return self.path.assign(template.format(*texts))
        return self.path.choose(f" {_COMPARISONS[name]} ".join(texts))

    def __getattr__(self, name: str) -> Any:
        """NumPy applies `np.exp` to an array of symbols by calling their method of that name."""
        if not _template(name):
            raise AttributeError(name)
        return functools.partial(getattr(np, name), self)


def traced(python: PythonFunction, states: int) -> Program | str:
    """Equations that assign each of `slope_names` from `given_names`, or why there are none."""
    try:
        text = _Tracer(python, states).equations()
        if text != _Tracer(python, states).equations():
            return "it changes from call to call, as by counting or by random numbers"
    except Untraceable as obstacle:
        return f"{obstacle}{line_of(obstacle)}"
    try:
        program = parse(text, "the function")
        trace(program, {name: variable(name, 0) for name in given_names(python, states)})
    except InputError:
        return "it is too long to compile"
    return program


def given_names(python: PythonFunction, states: int) -> list[str]:
    """The time, the states, then the other arguments."""
    return [TIME, *(f"given{at}" for at in range(states + len(python.arguments)))]


def slope_names(states: int) -> list[str]:
    return [f"slope{at}" for at in range(states)]


class _Tracer:
    def __init__(self, python: PythonFunction, states: int) -> None:
        self.python, self.states, self.paths = python, states, 0
        self.function = python.calling(taking_any_number(python.function, with_arrays=True))
        self.errors: list[Exception] = []

    def equations(self) -> str:
        text = self._text()
        if not self.errors:
            return text
        if len(self.errors) < self.paths:  # A guard, or a branch that no run need take.
            raise Untraceable(f"one of its branches raises {summary_of(self.errors[0])}")
        self._raise_own_error()
        raise Untraceable(f"it needs plain numbers: symbols raise {summary_of(self.errors[0])}")

    def _raise_own_error(self) -> None:
        """An error is not the symbols' doing if plain numbers raise it too, at the same line.

        The message must agree as well, unless it is of a kind that names a type.
        """
        others = [1.0] * len(self.python.arguments)
        try:
            with np.errstate(all="ignore"):
                self.python.calling(self.python.function)(1.0, np.ones(self.states), *others)
        except Exception as error:
            typed = isinstance(error, TypeError | AttributeError)
            for other in self.errors:
                alike = type(other) is type(error) and line_of(other) == line_of(error)
                if alike and (typed or str(other) == str(error)):
                    raise InputError(f"the function raised {summary_of(error)}") from error

    def _text(self, planned: Sequence[bool] = ()) -> str:
        """All that follows the `planned` choices, with an `if` for each further one."""
        path = self._follow(planned)
        answers, text = list(path.choices.values()), "\n".join(path.lines[-1])
        for at, condition in reversed(list(enumerate(path.choices))[len(planned) :]):
            chosen, otherwise = indent(text, " "), indent(self._text([*answers[:at], False]), " ")
            text = "\n".join([*path.lines[at], f"if {condition}:", chosen, "else:", otherwise])
        return text

    def _follow(self, planned: Sequence[bool]) -> Path:
        self.paths += 1
        path = Path(planned)
        time, *given = (Symbol(path, name) for name in given_names(self.python, self.states))
        states, others = np.array(given[: self.states], dtype=object), given[self.states :]
        try:
            slopes = np.array(self.function(time, states, *others), dtype=object).ravel()
        except Exception as error:
            self.errors.append(error)
        else:
            if len(slopes) != self.states:
                raise path.give_up("it does not return one number for each state")
            for name, slope in zip(slope_names(self.states), slopes, strict=True):
                path.lines[-1].append(f"{name} = {path.format(slope)}")
        if path.obstacle or self.paths > _MOST_PATHS:
            raise path.give_up(f"it has over {_MOST_PATHS} ways through its branches")
        return path


def _patched(module: types.ModuleType, replaced: dict[str, Any]) -> types.ModuleType:
    copy = types.ModuleType(module.__name__)
    vars(copy).update(vars(module) | replaced)
    return copy


def _object_zeros(shape: Any, dtype: Any = None) -> Any:
    return np.zeros(shape, object if dtype in (None, float, np.float64) else dtype)


def _one_argument(name: str) -> Callable[..., Any]:
    """`math.log(x, base)` must not become `np.log(x, out)`."""
    return lambda x, *more: getattr(math if more else np, name)(x, *more)


@functools.cache
def _stand_ins(with_arrays: bool) -> dict[int, Any]:
    """By identity, what insists on floats, with something that does the same for any number."""
    names = vars(math).keys() - {"floor", "ceil", "trunc", "remainder"}
    mathematics = {name: _one_argument(name) for name in names if _template(name)}
    arrays = dict.fromkeys(("zeros", "empty") if with_arrays else (), _object_zeros)
    found: dict[int, Any] = {}
    for module, replaced in (math, mathematics), (np, arrays):
        found[id(module)] = _patched(module, replaced)
        found |= {id(getattr(module, name)): other for name, other in replaced.items()}
    return found


def taking_any_number(function: Callable[..., Any], with_arrays: bool) -> Callable[..., Any]:
    """A copy of the function whose `math.exp`, and perhaps `np.zeros`, keep symbols and duals."""
    if not isinstance(function, types.FunctionType):
        return function
    stand_ins = _stand_ins(with_arrays)
    names = {name: stand_ins.get(id(x), x) for name, x in function.__globals__.items()}
    copy = types.FunctionType(
        function.__code__, names, function.__name__, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
