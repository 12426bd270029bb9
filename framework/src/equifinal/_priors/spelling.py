"""Reading a prior from its spelling, such as `normal(0, 1, low=0)`."""

import ast
import inspect
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from .._errors import InputError, did_you_mean
from .._expressions import Expression
from .._option_types import shown
from . import kinds, scipy_priors
from .prior import Prior
from .truncation import truncate

MAX_MIXTURE_NESTING = 5

_OTHER_NAMES = {"gaussian": "normal", "t": "student_t", "triangle": "triangular"}
_LIMITS = {"lower": "low", "min": "low", "upper": "high", "max": "high"}
_LOCATION = {"loc": "location", "mu": "location"}
# Listed by kind, since a scale is the sd of a normal, but not of a Laplace or a Student-t.
_OTHER_KEYWORDS: dict[Callable[..., Prior], dict[str, str]] = {
    kinds.normal: {"mu": "mean", "loc": "mean", "sigma": "sd", "std": "sd", "scale": "sd"},
    kinds.halfnormal: {"sigma": "sd", "scale": "sd"},
    kinds.lognormal: {"meanlog": "mu", "sdlog": "sigma"},
    kinds.beta: {"alpha": "a", "beta": "b"},
    kinds.cauchy: _LOCATION,
    kinds.laplace: _LOCATION,
    kinds.student_t: _LOCATION | {"nu": "df", "sigma": "scale"},
}
_TWO_WORDS = re.compile(r"(?<!\w)(?!(?:pi|e|inf)\b)([a-z]+)[- ](?=[a-z]+ ?\()", re.IGNORECASE)
_SCIPY = re.compile(r"(?:scipy\.stats|scipy|stats)\.(\w+)", re.IGNORECASE)


def prior(spec: Any) -> Prior:
    """A prior from text such as `"uniform(0, 1)"`, or from a scipy.stats distribution."""
    if isinstance(spec, Prior):
        return spec
    if isinstance(spec, str):
        return _read(Expression(_TWO_WORDS.sub(r"\1_", spec)).tree)
    if scipy_priors.is_scipy_distribution(spec):
        return scipy_priors.from_object(spec)
    raise InputError(
        f'a prior is text such as "uniform(0, 1)" or a scipy.stats distribution, not {shown(spec)}.'
    )


def _read(node: ast.expr, depth: int = 0) -> Prior:
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
        raise InputError(f"{source(node)} is not a prior. {_how_to_spell(node)}")
    name = node.func.id
    if depth > MAX_MIXTURE_NESTING:
        raise InputError(f"mixtures may be nested at most {MAX_MIXTURE_NESTING} deep.")
    if in_scipy := _SCIPY.fullmatch(name):
        return _read_scipy(in_scipy[1], node)
    kind = _kind_named(name)
    arguments, limits = _match_arguments(kind, node)
    base = kind(**{key: _argument(kind, key, value, depth) for key, value in arguments.items()})
    if kind is kinds.beta:
        _refuse_stretching(base, *_limits(limits))
    return truncate(base, *_limits(limits))


def _refuse_stretching(base: Prior, low: float, high: float) -> None:
    if (base.low, base.high) == (0, 1) and (-math.inf < low < 0 or 1 < high < math.inf):
        raise InputError(
            f"{base} lies between 0 and 1, and low= and high= only cut it. SciPy's form can be "
            "stretched, as in scipy.beta(2, 5, loc=START, scale=WIDTH)."
        )


def _how_to_spell(node: ast.expr) -> str:
    if isinstance(node, ast.List | ast.Tuple) and len(node.elts) == 2:
        return f"Did you mean uniform({', '.join(map(ast.unparse, node.elts))})?"
    if isinstance(node, ast.Name):
        return f"Give its arguments: {_usage(_kind_named(node.id))}."
    return 'Write one like "uniform(0, 1)", or fix the parameter with a number, without quotes.'


def _kind_named(name: str) -> Callable[..., Prior]:
    folded = name.replace("_", "").casefold()
    names = {known.replace("_", ""): known for known in kinds.KINDS} | _OTHER_NAMES
    if folded not in names:
        raise InputError(
            f'no prior is named "{name}". {did_you_mean(name, kinds.KINDS)} '
            "Any distribution of scipy.stats can be given as scipy.NAME(...)."
        )
    return kinds.KINDS[names[folded]]


def _usage(kind: Callable[..., Prior]) -> str:
    parameters = inspect.signature(kind).parameters.values()
    placed = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
    endings = [[f"{each.name}=..."] for each in parameters if each.kind is each.KEYWORD_ONLY]
    forms = (", ".join(placed + ending) for ending in endings or [[]])
    return " or ".join(f"{kind.__name__}({form})" for form in forms)


def _match_arguments(
    kind: Callable[..., Prior], call: ast.Call
) -> tuple[dict[str, ast.expr], dict[str, ast.expr]]:
    """The kind's own arguments by name, and the `low` and `high` that are left to truncate it."""
    parameters = inspect.signature(kind).parameters
    places = [name for name, each in parameters.items() if each.kind is not each.KEYWORD_ONLY]
    given = _gathered(call.args) if kind in (kinds.choice, kinds.mixture) else call.args
    if len(given) > len(places):
        if len(places) < len(parameters):
            raise InputError(f"the last argument is ambiguous, so name it: {_usage(kind)}.")
        raise InputError(f"there are too many arguments. Write {_usage(kind)}.")
    arguments = dict(zip(places, given, strict=False))
    limits: dict[str, ast.expr] = {}
    for keyword in call.keywords:
        name = _keyword_named(keyword.arg or "**", kind, [*parameters, "low", "high"])
        own = name in parameters and name not in places[: len(given)]
        into = limits if name in ("low", "high") and not own else arguments
        if name in into:
            raise InputError(f"{name} is given twice. Write {_usage(kind)}.")
        into[name] = keyword.value
    for name, each in parameters.items():
        if each.default is each.empty and name not in arguments:
            raise InputError(f"{name} is missing. Write {_usage(kind)}.")
    return arguments, limits


def _gathered(arguments: list[ast.expr]) -> list[ast.expr]:
    """`choice(1, 2)` stands for `choice([1, 2])`."""
    listed = arguments and isinstance(arguments[0], ast.List | ast.Tuple)
    return arguments if listed or not arguments else [ast.List(arguments)]


def _keyword_named(given: str, kind: Callable[..., Prior], known: Sequence[str]) -> str:
    name = (_LIMITS | _OTHER_KEYWORDS.get(kind, {})).get(given.casefold(), given.casefold())
    if name in known:
        return name
    raise InputError(
        f'{kind.__name__} has no argument "{given}". Write {_usage(kind)}, '
        "with low= or high= to truncate it."
    )


def _argument(kind: Callable[..., Prior], name: str, node: ast.expr, depth: int) -> Any:
    annotation = kind.__annotations__[name]
    if annotation in (float, float | None):
        return _finite(name, node)
    if not isinstance(node, ast.List | ast.Tuple):
        raise InputError(f"{name} must be a list in square brackets, not {source(node)}.")
    if annotation == Sequence[Prior]:
        for part in node.elts:
            if not isinstance(part, ast.Call):
                raise InputError(
                    f"{source(part)} is not a prior. Write a mixture like "
                    "mixture(normal(0, 1), normal(5, 1), weights=[0.7, 0.3])."
                )
        return [_read(part, depth + 1) for part in node.elts]
    return [_finite(name, item) for item in node.elts]


def source(node: ast.expr) -> str:
    return shown(ast.unparse(node))


def constant(node: ast.expr) -> float:
    """The value of arithmetic on numbers alone."""
    expression = Expression(node)
    for name in expression.names:
        if Expression.constant(name) is None:
            raise InputError(
                f'"{name}" is not a number. To relate one parameter to another, use a constraint.'
            )
    if math.isnan(value := float(expression.evaluate())):
        raise InputError(f"{source(node)} is not a number.")
    return value


def _finite(name: str, node: ast.expr) -> float:
    value = constant(node)
    if math.isinf(value):
        raise InputError(f"{name} must be finite, not {source(node)}.")
    return value


def _limits(nodes: dict[str, ast.expr]) -> tuple[float, float]:
    limits = {"low": -math.inf, "high": math.inf} | {k: constant(v) for k, v in nodes.items()}
    return limits["low"], limits["high"]


def _read_scipy(name: str, call: ast.Call) -> Prior:
    named = {keyword.arg or "**": keyword.value for keyword in call.keywords}
    if len(named) < len(call.keywords):
        raise InputError(f"an argument of scipy.{name} is given twice.")
    # Among SciPy's distributions, only this one has arguments named low and high.
    own = ("low", "high")[len(call.args) :] if name.casefold() == "randint" else ()
    limits = {key: named.pop(key) for key in named.keys() & {"low", "high"} - set(own)}
    base = scipy_priors.from_name(
        name, [*map(_scipy_argument, call.args)], {k: _scipy_argument(v) for k, v in named.items()}
    )
    _refuse_stretching(base, *_limits(limits))
    return truncate(base, *_limits(limits))


def _scipy_argument(node: ast.expr) -> Any:
    if isinstance(node, ast.List | ast.Tuple):
        return [constant(item) for item in node.elts]
    return constant(node)
