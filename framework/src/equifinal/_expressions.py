"""The expression language: one parser and one table of functions. Text is never run as code."""

import ast
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial, reduce
from itertools import pairwise
from operator import eq, ge, gt, le, lt, ne
from typing import Any, NoReturn

import numpy as np

from ._errors import InputError, did_you_mean, shown

MAX_CHARACTERS, MAX_NESTING = 200_000, 200


def _where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return np.where(np.isnan(condition), np.nan, np.where(condition, chosen, otherwise))


def _compare(relation: Callable[..., Any], left: Any, right: Any) -> Any:
    truth = np.array(relation(left, right), dtype=float)
    truth[(left != left) | (right != right)] = np.nan
    return truth


def _special(name: str, x: Any) -> Any:
    import scipy.special  # Slow to load, and seldom needed.

    return getattr(scipy.special, "gammaln" if name == "lgamma" else name)(x)


_AS_IN_NUMPY = "abs sign clip floor ceil sqrt cbrt square pow exp expm1 log log1p log2 log10"
_AS_IN_NUMPY += " sin cos tan asin acos atan atan2 sinh cosh tanh"
FUNCTIONS: dict[str, Callable[..., Any]] = {x: getattr(np, x) for x in _AS_IN_NUMPY.split()}
FUNCTIONS |= {"min": np.minimum, "max": np.maximum, "round": np.rint, "where": _where}
FUNCTIONS |= {name: partial(_special, name) for name in ("erf", "erfc", "gamma", "lgamma")}
_ALIASES = {"ln": "log", "power": "pow", "minimum": "min", "maximum": "max"}
_ALIASES |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2")}
_ARGUMENTS = {"pow": 2, "atan2": 2, "min": 2, "max": 2, "clip": 3, "where": 3}
_CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}
_MODULE = re.compile(r"^(?:np|numpy|math)\.")

#: NumPy's function for each operator of the expression language, by its class in `ast`.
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
_RELATIONS = {ast.Lt: lt, ast.LtE: le, ast.Gt: gt, ast.GtE: ge, ast.Eq: eq, ast.NotEq: ne}
_ON_ARRAYS: dict[Any, Callable[..., Any]] = {
    **FUNCTIONS,
    **ARITHMETIC,
    **{sign: partial(_compare, relation) for sign, relation in _RELATIONS.items()},
    ast.And: lambda left, right: _where(left, _where(right, 1, 0), 0),
    ast.Or: lambda left, right: _where(left, 1, _where(right, 1, 0)),
    **dict.fromkeys([ast.Not, ast.Invert], lambda operand: _where(operand, 0, 1)),
}

_WORDS = {"if", "elif", "else", "and", "or", "not", "True", "False"}
_SIGNS = {"^": "**", "&": " and ", "|": " or ", "≤": "<=", "≥": ">=", "≠": "!="}
_SIGNS |= {"\N{MINUS SIGN}": "-", "\N{ZERO WIDTH NO-BREAK SPACE}": ""}
_SIGNS |= dict.fromkeys("\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}\N{DOT OPERATOR}", "*")
_WORD = rf"(?![0-9])(?:\w|[^\x00-\x7f\s{''.join(_SIGNS)}])+"
_DIGITS = "[0-9]+(?:_[0-9]+)*"
_TOKEN = re.compile(
    rf"""(?P<comment>\#.*) | `(?P<quoted>.*?)`
    | (?P<text>(?P<quote>["'])(?:\\[ -~]|[^\\\n\0\ud800-\udfff])*?(?P=quote))
    | (?P<number>(?:{_DIGITS}\.?(?:{_DIGITS})?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?)(?P<stuck>{_WORD})?
    | (?P<name>{_WORD}(?:\.{_WORD})*)(?P<index>\[[\w, ]+\])?
    | (?P<sign>[^\t\n ()\[\]+\-*/%@<>=!~,:;\\.])""",
    re.VERBOSE,
)
_TOO_DEEP = f"this is nested over {MAX_NESTING} deep, counting each operator of a chain. Split it."


def _to_python(names: dict[str, str], token: re.Match[str]) -> str:
    """A name becomes a numbered stand-in, so that `lambda` and `S₁` are names like any other."""

    def refuse(problem: str) -> NoReturn:
        raise SyntaxError(problem, (None, token.string.count("\n", 0, token.start()) + 1, 0, None))

    if token["stuck"]:
        refuse(token.expand(r'"\g<0>" is not a number. To multiply, write \g<number> * \g<stuck>.'))
    if token["number"] and math.isinf(float(token["number"])):
        refuse("this number is too large: the limit is 1e308.")
    if token["number"] or token["text"] or token["name"] in _WORDS:
        return token[0]
    if token["comment"] or token[0] in _SIGNS or token[0].isspace():
        return _SIGNS.get(token[0], " ")
    for letter in token["sign"] or (token["name"] or "").replace(".", ""):
        described = unicodedata.name(letter, f"U+{ord(letter):04X}")
        if described.startswith("SUPERSCRIPT"):
            refuse(f'"{token[0]}" holds a superscript. Write a power as x**2 or x^2.')
        if not unicodedata.normalize("NFKC", f"_{letter}").isidentifier():
            refuse(f"the character {letter!r} ({described}) has no meaning here.")
    if token["name"]:
        return names.setdefault(token[0].replace(" ", ""), f"n{len(names)}") + " "
    return f"({names.setdefault(token['quoted'], f'n{len(names)}')})"


class Expression:
    """A parsed expression. Its `tree` is of Python's `ast` nodes, and `names` are those it reads.
    Given `parameters`, each name must be one of them or a constant, and `names` omits constants."""

    def __init__(self, text: str | ast.expr, parameters: Iterable[str] | None = None) -> None:
        try:
            self.tree: ast.expr = self.parse(text).body if isinstance(text, str) else text
        except SyntaxError as error:
            reason = re.sub("invalid syntax.*", "look for a missing operator or value", error.msg)
            raise InputError(f"cannot read {shown(text)}: {reason.rstrip('.')}.") from None
        self.text = text if isinstance(text, str) else ast.unparse(text)
        called = {node.func for node in ast.walk(self.tree) if isinstance(node, ast.Call)}
        read = [x for x in ast.walk(self.tree) if isinstance(x, ast.Name) and x not in called]
        self.names = tuple(dict.fromkeys(x.id for x in sorted(read, key=lambda x: x.col_offset)))
        if parameters is not None:
            known = {unicodedata.normalize("NFKC", name): name for name in parameters}
            for node in read:
                node.id = known.get(unicodedata.normalize("NFKC", node.id), node.id)
                if node.id not in known.values() and self.constant(node.id, known) is None:
                    advice = did_you_mean(node.id, known.values())
                    raise InputError(f'there is no parameter "{node.id}". {advice}')
            self.names = tuple(x for x in known.values() if any(x == node.id for node in read))
            self.evaluate(dict.fromkeys(self.names, 0.0))  # Refuses what is not in the language.

    @np.errstate(all="ignore")
    def evaluate(self, values: Mapping[str, Any] = {}) -> Any:
        """Its value, from numbers or arrays by name. A condition is 1, 0, or NaN if in doubt."""
        return Interpreter(values).value(self.tree)

    @staticmethod
    def constant(name: str, own: Collection[str] = (), columns: Iterable[str] = ()) -> float | None:
        """The value of a name such as `pi`, unless one of the user's `own` names or `columns` hides
        it. One that loosely matches a column is refused, and so is `e` beside any `E`."""
        if (number := _CONSTANTS.get(_MODULE.sub("", name).casefold())) is None or name == "E":
            return None
        bare = {x: re.sub(r"\s*[(\[].*", "", x) for x in columns}  # Without their units.
        if name in (*own, *bare.values()):
            return None
        alike = [x for x in bare if re.sub(r"[\W_]", "", bare[x]).casefold() == name.casefold()]
        for other in alike or [x for x in own if (name, x) == ("e", "E")]:
            remedy = f"Write math.{name.casefold()} for the one, or `{other}` for the other."
            raise InputError(f'"{name}" may be the constant or your "{other}". {remedy}')
        return number

    @staticmethod
    def function(name: str) -> str | None:
        """The main name of a function of the language: `log` for `LN` and for `np.log`."""
        name = _MODULE.sub("", name).casefold()
        return name if name in FUNCTIONS else _ALIASES.get(name)

    @staticmethod
    def parse(text: str, mode: str = "eval") -> Any:
        """As `ast.parse`, in this language's names and signs. A `SyntaxError` words any fault."""
        if len(text) > MAX_CHARACTERS:
            raise SyntaxError(f"the text is over the limit of {MAX_CHARACTERS:,} characters.")
        names: dict[str, str] = {}
        code, single = _TOKEN.sub(partial(_to_python, names), text), mode == "eval"
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(code.replace("\n", " ").strip() if single else code, mode=mode)
        except (RecursionError, MemoryError):
            raise SyntaxError(_TOO_DEEP) from None
        written = {stand_in: name for name, stand_in in names.items()}
        nodes: list[tuple[Any, int]] = [(tree, 0)]
        comparisons = set()
        for node, depth in nodes:
            match node:
                case ast.Compare(lineno=line, col_offset=at):
                    comparisons.add((line, at))
                case ast.UnaryOp(ast.Invert()) if (node.lineno, node.col_offset) in comparisons:
                    problem = '"~" before a comparison is ambiguous. Write ~(x > 0), or (~x) > 0.'
                    raise SyntaxError(problem, (None, node.lineno, 0, None))
            if depth > MAX_NESTING:
                raise SyntaxError(_TOO_DEEP)
            for field in {"id", "arg", "attr"}.intersection(node._fields):
                setattr(node, field, written.get(getattr(node, field)))
            nodes.extend((child, depth + 1) for child in ast.iter_child_nodes(node))
        return tree


class Interpreter:
    """Computes the value of a tree with NumPy. Override `apply` to compile or rewrite it."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def name(self, name: str) -> Any:
        if name in self.values:
            return np.asarray(self.values[name], dtype=float)
        if (number := Expression.constant(name)) is None:
            raise InputError(f'"{name}" is not a number. {did_you_mean(name, self.values)}')
        return number

    def apply(self, operation: Any, *operands: Any) -> Any:
        """`operation` is the main name of a function, or the class of an operator: `ast.Add`."""
        return _ON_ARRAYS[operation](*operands)

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(name):
                return self.name(name)
            case ast.UnaryOp(sign, operand):
                return self.apply(type(sign), self.value(operand))
            case ast.BinOp(left, sign, right) if type(sign) in ARITHMETIC:
                return self.apply(type(sign), self.value(left), self.value(right))
            case ast.BoolOp(sign, operands):
                return reduce(partial(self.apply, type(sign)), map(self.value, operands))
            case ast.Compare(left, signs, rights):
                pairs = zip(signs, pairwise(map(self.value, [left, *rights])), strict=True)
                links = [self.apply(type(relation), *sides) for relation, sides in pairs]
                return reduce(partial(self.apply, ast.And), links)
            case ast.IfExp(test, chosen, otherwise):
                return self.apply("where", *map(self.value, (test, chosen, otherwise)))
            case ast.Call(ast.Name(name), arguments):
                function = self.checked_function(name, node)
                apply, operands = partial(self.apply, function), list(map(self.value, arguments))
                return reduce(apply, operands) if function in ("min", "max") else apply(*operands)
        advice = "Use numbers, + - * / ** and functions like log."
        raise InputError(f"{shown(ast.unparse(node))} is not allowed here. {advice}")

    @staticmethod
    def checked_function(name: str, call: ast.Call, also: Iterable[str] = ()) -> str:
        """The function's main name, if the call suits it. The caller has `also` some of its own."""
        if (function := Expression.function(name)) is None:
            hint = f'{did_you_mean(name, [*also, *FUNCTIONS])} To multiply, write "{name} * (...)".'
            raise InputError(f'there is no function "{name}". {hint}')
        if call.keywords:
            raise InputError(f'"{name}" takes no named arguments.')
        given, least, more = len(call.args), _ARGUMENTS.get(function, 1), function in ("min", "max")
        if given < least or (given > least and not more):
            count = f"{least} or more" if more else least
            wanted = f"{count} arguments" if least > 1 else "1 argument"
            raise InputError(f'"{name}" takes {wanted}, not {given}.')
        return function
