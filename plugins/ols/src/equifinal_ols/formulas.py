"""A formula's response and terms, read without running any of it, and the terms' matrix."""

import ast
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import ASTNode, Factor, Term, Token
from formulaic.transforms import C
from formulaic.utils.layered_mapping import LayeredMapping

from equifinal import Bools, Expression, Floats, InputError, did_you_mean, shown
from equifinal_fit import level_name

from .expressions import Categories, FactorValue, UnknownColumn, columns_named
from .inputs import TRANSFORMS, Response, require_size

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


def parse(formula: str, columns: list[str], fitted: bool = False) -> Parsed:
    if len(formula) > MOST_CHARACTERS:
        raise InputError(f"a formula can be at most {MOST_CHARACTERS:,} characters long.")
    with explained("the formula", columns):
        left, right = _sides(formula)
        response = _response(left, columns) if left.strip() else Response()
        terms = _terms(right, [name for name in columns if name != response.name])
        used = {name for term in terms for name in _columns_of(term, columns, fitted)}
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


def _columns_of(term: Term, columns: list[str], fitted: bool) -> Iterator[str]:
    for factor in term.factors:
        if factor.eval_method is Factor.EvalMethod.PYTHON:
            yield from columns_named(factor.metadata["text"], columns, fitted)
        elif factor.eval_method is Factor.EvalMethod.LOOKUP:
            if factor.expr not in columns:
                raise UnknownColumn(factor.expr)
            yield factor.expr
        elif factor.expr != "1":
            raise InputError(f"put the number {factor.expr} inside I(...).")


class Terms:
    """Expands inputs into terms. The first rows it sees fix the levels, knots and centres."""

    def __init__(
        self, terms: list[Term], intercept: bool, learned: dict[str, Any] | None = None
    ) -> None:
        self.learned = learned or {"levels": {}, "states": {}}
        self._factors = {_key(factor): factor for term in terms for factor in term.factors}
        self._terms = [[_key(factor) for factor in term.factors] for term in terms]
        self._intercept = intercept
        self.spans: dict[tuple[str, ...], list[int]] = {}
        """By its factors, each term's columns, counted from 1. `expand` sets them."""

    def expand(self, columns: dict[str, Any], rows: int) -> tuple[list[str], Floats]:
        """The terms' names and values. A row with a level that was never fitted is NaN."""
        values, widths, unseen = {}, {}, np.zeros(rows, dtype=bool)
        for key, factor in self._factors.items():
            with explained(f"the term {shown(factor.expr)}", list(columns)):
                found = factor_value(factor, columns, self.learned["states"])
                if isinstance(found, pd.Categorical):
                    found = Categories(found)
                if isinstance(found, Categories):
                    values[key], widths[key], absent = self._coded(key, found)
                    unseen |= absent
                else:
                    values[key], widths[key] = _numeric(found, rows)
        require_size(rows, sum(math.prod(widths[key] for key in term) for term in self._terms))
        with explained("the formula", list(columns)), np.errstate(all="ignore"):
            built = self._spec().get_model_matrix(pd.DataFrame(index=range(rows)), context=values)
        names = list(built.model_spec.column_names[self._intercept :])
        spans = list(built.model_spec.term_indices.values())[self._intercept :]
        for term, span in zip(self._terms, spans, strict=True):
            self.spans[tuple(term)] = [column + 1 - self._intercept for column in span]
        matrix = np.array(built, dtype=float).reshape(rows, -1)[:, self._intercept :]
        matrix[unseen] = np.nan
        return names, matrix

    def _coded(self, key: str, found: Categories) -> tuple[Any, int, Bools]:
        present = pd.Categorical(found.values).remove_unused_categories()
        present = present.rename_categories(level_name)
        if key not in self.learned["levels"]:
            if len(present.categories) == len(present) > 10:
                raise InputError("every row has a level of its own. Leave this column out.")
            self.learned["levels"][key] = list(present.categories)
        levels = self.learned["levels"][key]
        if isinstance(getattr(found.contrast, "base", None), int | float):
            found.contrast.base = level_name(found.contrast.base)
        known = present.set_categories(levels)
        return C(pd.Series(known), found.contrast), len(levels), known.isna()

    def _spec(self) -> ModelSpec:
        constant = [Term([Factor("1", eval_method="literal")])] * self._intercept
        looked_up = [Term(Factor(key, eval_method="lookup") for key in t) for t in self._terms]
        formula = Formula.from_spec(constant + looked_up, ordering="none")
        return ModelSpec(formula=formula, output="numpy", na_action="ignore")


def _key(factor: Factor) -> str:
    """The factor's name, quoted where formulaic would take it for the intercept."""
    return f"`{factor.expr}`" if factor.expr in ("1", "Intercept") else factor.expr


def _numeric(values: Any, rows: int) -> tuple[Any, int]:
    if isinstance(values, dict):
        return values, len(values)
    if np.ndim(values) == 2:
        return values, values.shape[1]
    if np.shape(values) != (rows,):
        raise InputError("it does not give a number for each row.")
    return np.asarray(values, dtype=float), 1
