"""Reading a formula into its response and its terms, without running any of it."""

import ast
import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import attrs
from formulaic import Formula
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import ASTNode, Factor, Term, Token
from formulaic.utils.layered_mapping import LayeredMapping

from equifinal import Expression, InputError, did_you_mean, shown

from .expressions import FactorValue, UnknownColumn, columns_named
from .responses import TRANSFORMS, Response

MOST_CHARACTERS = 10_000
MOST_EXPANDED = 100_000


@contextmanager
def explained(subject: str, columns: list[str]) -> Iterator[None]:
    """Report whatever goes wrong with a user's formula as bad input."""
    try:
        yield
    except UnknownColumn as error:
        problem = f"there is no column {shown(str(error))}. {did_you_mean(str(error), columns)}"
        raise InputError(f"in {subject}, {problem}") from None
    except RecursionError:
        raise InputError(f"{subject} is too long, or nested too deeply.") from None
    except MemoryError:
        raise
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0].rstrip(".?")
        mark = "?" if str(error).endswith("?") else "."
        raise InputError(f"{subject} cannot be used: {first_line}{mark}") from error


@attrs.frozen
class Parsed:
    """A formula: the terms exclude the intercept, and `inputs` are the columns that they use."""

    response: Response
    terms: list[Term]
    intercept: bool
    inputs: list[str]


def parse(formula: str, columns: list[str]) -> Parsed:
    if len(formula) > MOST_CHARACTERS:
        raise InputError(f"a formula can be at most {MOST_CHARACTERS:,} characters long.")
    with explained("the formula", columns):
        left, right = _sides(formula)
        response = _response(left, columns) if left.strip() else Response()
        terms = _terms(right, [name for name in columns if name != response.name])
        used = {name for term in terms for name in _columns_of(term, columns)}
        if response.name in used:
            raise InputError(f'the response "{response.name}" stands on both sides.')
    slopes = [term for term in terms if term.degree > 0]
    inputs = [name for name in columns if name in used]
    return Parsed(response, slopes, len(slopes) < len(terms), inputs)


def named_columns(formula: str, columns: list[str]) -> list[str]:
    """The inputs, unless "." stands for some of them."""
    inputs = parse(formula, columns).inputs
    return [] if any(token.token == "." for token in tokenize(formula)) else inputs


def every_column(columns: list[str]) -> list[Term]:
    return [Term([Factor(name, eval_method="lookup")]) for name in columns]


def factor_value(factor: Factor, columns: dict[str, Any], states: dict[str, Any]) -> Any:
    if factor.eval_method is Factor.EvalMethod.PYTHON:
        return FactorValue(factor.metadata["text"], columns, states).compute()
    return columns[factor.expr]


def _sides(formula: str) -> tuple[str, str]:
    """formulaic's parser evaluates calls on a left-hand side, so it must never be shown one."""
    tildes = list(_tildes(formula))
    if not tildes:
        return "", formula
    left, right = formula[: tildes[0]], formula[tildes[0] + 1 :]
    if any(True for _ in _tildes(right)):
        raise InputError('it has more than one "~".')
    return left, right


def _tildes(formula: str) -> Iterator[int]:
    for token in tokenize(formula):
        if token.kind is Token.Kind.OPERATOR and "~" in token.token:
            yield formula.index("~", token.source_start)


def _response(text: str, columns: list[str]) -> Response:
    text = text.strip()
    if text in columns or "(" not in text or text[0] == text[-1] == "`":
        return Response(text.strip("`"))
    match Expression(text).tree:
        case ast.Call(ast.Name(name), [ast.Name(column)], []):
            if (function := Expression.function(name)) in TRANSFORMS:
                return Response(name=column, transform=function)
    names = ", ".join(f"{name}()" for name in TRANSFORMS)
    raise InputError(f'left of "~" must stand a column, alone or in one of {names}.')


def _hide_expressions(text: str) -> tuple[str, dict[str, Factor]]:
    """formulaic would read an expression as Python, so it is shown a quoted name for each."""
    factors = {}
    for token in reversed([each for each in tokenize(text) if each.kind is Token.Kind.PYTHON]):
        name, start = Expression(token.token).text, token.source_start
        end = text.index(name, start) + len(name) + (text[start] == "{")
        if "^" not in name:  # In its tidy form, `(a + b)^2` would lose its brackets.
            with suppress(SyntaxError):
                name = [*DefaultFormulaParser().get_tokens(text[start:end])][-1].token
        quoted = name.replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}")
        factors[quoted] = Factor(name, eval_method="python", metadata={"text": token.token})
        text = f"{text[:start]}`{quoted}`{text[end:]}"
    return text, factors


def _terms(text: str, columns: list[str]) -> list[Term]:
    tokens = [(token.token, token.kind is Token.Kind.NAME) for token in tokenize(text)]
    if "1" in columns and any(word == "." or (word == "1" and name) for word, name in tokens):
        raise InputError('a column named "1" would be taken for the intercept. Rename it.')
    text, factors = _hide_expressions(text)
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    context = LayeredMapping(LayeredMapping(dict.fromkeys(columns), name="data"))  # for "."
    if _expanded_size(parser.get_ast(text, context=context), len(columns)) > MOST_EXPANDED:
        raise InputError(f"it expands to more than {MOST_EXPANDED:,} terms.")
    terms = Formula.from_spec(text, parser=parser, context=context)
    return [Term(factors.get(each.expr, each) for each in term.factors) for term in terms]


def _expanded_size(node: ASTNode | Token | None, columns: int) -> int:
    """At most how many terms the parser will make. A short formula can ask for billions."""
    if not isinstance(node, ASTNode):
        return 1
    sizes = list(map(_expanded_size, node.args, itertools.repeat(columns)))
    match node.operator.symbol, node.args:
        case ".", _:
            return columns
        case "**" | "^", [Token(token=base), power]:
            raise InputError(f"for a power of a column, write I({base}**{power}).")
        case "**" | "^", [_, Token(token=power)] if power.isdecimal():
            return min(max(sizes[0], 2) ** min(int(power), 64), MOST_EXPANDED + 1)
        case "*" | ":", _:
            return sizes[0] * sizes[1] + sum(sizes)
    return sum(sizes)


def _columns_of(term: Term, columns: list[str]) -> Iterator[str]:
    for factor in term.factors:
        if factor.eval_method is Factor.EvalMethod.PYTHON:
            yield from columns_named(factor.metadata["text"], columns)
        elif factor.eval_method is Factor.EvalMethod.LOOKUP:
            if factor.expr not in columns:
                raise UnknownColumn(factor.expr)
            yield factor.expr
        elif factor.expr != "1":
            raise InputError(f"put the number {factor.expr} inside I(...).")
