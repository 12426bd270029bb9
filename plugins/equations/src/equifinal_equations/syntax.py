"""Parsing equations, and refusing all that is not in the language. Nothing here is ever run."""

import ast
import functools
import re
import sys
from collections.abc import Iterator, Mapping

import attrs

from equifinal import did_you_mean

from .errors import fault
from .functions import FUNCTIONS
from .spelling import respell

MOST_CHARACTERS = 100_000
DEEPEST_NESTING = 200

CONVOLVE = "convolve"
AGE = "age"
RESULT = "result of the expression"
SHAPES = ("weights", "cumulative")

_ALLOWED = (
    *(ast.Assign, ast.AugAssign, ast.If, ast.Name, ast.Constant, ast.Call, ast.keyword),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Load, ast.Store),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.UAdd, ast.USub),
    *(ast.Not, ast.And, ast.Or, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
)
_ADVICE = {
    ast.Expr: 'this value is given no name. Write "name = value".',
    ast.Tuple: "a comma only separates a function's arguments. Write decimals with a point, "
    "and assign one name at a time.",
    ast.Attribute: 'a name cannot hold a point. Write functions bare, as in "exp(x)".',
}
_TOO_DEEP = (
    f"this is nested more than {DEEPEST_NESTING} deep, counting each operator of a chain. "
    "Give some of its parts names of their own."
)


@attrs.frozen(eq=False)
class Program:
    """Checked statements. Names in them are in `normal_form`; `dy/dt = ...` assigns "dy/dt"."""

    statements: tuple[ast.stmt, ...]
    lines: tuple[str, ...]
    title: str
    lone: bool = False
    """Whether it is a single expression, which assigns `RESULT`."""

    def place(self, line: int) -> str:
        """Where a line stands, for an error."""
        if self.lone:
            return self.title
        text = " ".join(self.lines[line - 1].partition("#")[0].split())
        text = "".join(filter(str.isprintable, text[:60])) + "..." * (len(text) > 60)
        return f"{self.title}, line {line} ({text})"

    @functools.cached_property
    def assigned(self) -> Mapping[str, int]:
        """The names that are assigned, each with the first line that does so."""
        return self._first_lines(ast.Store)

    @functools.cached_property
    def read(self) -> Mapping[str, int]:
        """The names that are read, each with the first line that does so."""
        return self._first_lines(ast.Load)

    @property
    def derivatives(self) -> dict[str, str]:
        """For each `dy/dt = ...`, the state "y" and the assigned name "dy/dt"."""
        return {name[1:-3]: name for name in self.assigned if name.endswith("/dt")}

    def _first_lines(self, use: type[ast.expr_context]) -> dict[str, int]:
        names = [name for each in self.statements for name in _variables(each)]
        lines: dict[str, int] = {}
        for name in sorted(names, key=lambda name: (name.lineno, name.col_offset)):
            if isinstance(name.ctx, use):
                lines.setdefault(name.id, name.lineno)
        return lines


def parse(text: str, title: str = "equations") -> Program:
    """Check `text` against the language. `title` names it in errors."""
    return _parse(text, title, lone=False)


def parse_expression(text: str, title: str) -> Program:
    """The same for a single expression, as a program that assigns it to `RESULT`."""
    return _parse(text.strip(), title, lone=True)


@functools.lru_cache(maxsize=256)
def _parse(text: str, title: str, lone: bool) -> Program:
    if len(text) > MOST_CHARACTERS:
        size = f"{len(text):,} characters, and the limit is {MOST_CHARACTERS:,}"
        raise fault(f"the text has {size}.", title)
    program = Program((), tuple(re.split(r"\r\n?|\n", text)), title, lone)
    source, names = respell(list(program.lines), program.place)
    try:
        statements = ast.parse(source).body
    except SyntaxError as error:
        line = min(error.lineno or 1, len(program.lines))
        raise fault(_reworded(error), program.place(line)) from None
    except (RecursionError, MemoryError):
        raise fault(_TOO_DEEP, title) from None
    if lone:
        statements = [_as_assignment(statements, title)]
    if not statements:
        raise fault('there is nothing to compute. Write lines like "y = a * x".', title)
    for statement in statements:
        _restore_names(statement, names)
        _check(statement, program)
    return attrs.evolve(program, statements=tuple(statements))


def _as_assignment(statements: list[ast.stmt], title: str) -> ast.stmt:
    match statements:
        case [ast.Expr(value)]:
            target = ast.copy_location(ast.Name(RESULT, ast.Store()), value)
            return ast.copy_location(ast.Assign([target], value), value)
    raise fault('this must be one expression, such as "0.3 * capacity".', title)


def _reworded(error: SyntaxError) -> str:
    if "too many" in error.msg:
        return "this is nested too deeply. Give some of its parts names of their own."
    if "cannot assign" in error.msg or "illegal expression" in error.msg:
        return 'only a name can stand on the left of "=".'
    problem = error.msg.partition(" on line")[0].partition(";")[0].rstrip(".")
    problem = problem.replace(" or ':='", "").replace(". Perhaps you forgot a comma?", "")
    if problem == "invalid syntax":
        return "this cannot be read. Look for a missing operator, value or colon."
    return problem if problem.endswith("?") else f"{problem}."


def _restore_names(statement: ast.stmt, names: dict[str, str]) -> None:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.keyword) and node.arg:
            node.arg = names[node.arg]


def _check(statement: ast.stmt, program: Program) -> None:
    waiting: list[tuple[ast.AST, int, int]] = [(statement, statement.lineno, 0)]
    while waiting:
        node, line, depth = waiting.pop()
        line = getattr(node, "lineno", line)
        if problem := _TOO_DEEP if depth > DEEPEST_NESTING else _problem(node):
            raise fault(problem, program.place(line))
        children = list(ast.iter_child_nodes(node))
        waiting.extend((child, line, depth + 1) for child in reversed(children))


def _problem(node: ast.AST) -> str | None:
    match node:
        case ast.Constant(value=int() | float() as number):
            return "this number is too large." if number > sys.float_info.max else None
        case ast.Call(func=ast.Name(id=name)):
            return _convolve_problem(node) if name == CONVOLVE else _call_problem(name, node)
        case ast.Call(func=ast.Attribute()):
            return _ADVICE[ast.Attribute]
        case ast.Call():
            return 'an operator is missing before "(". Write a product with "*".'
    if isinstance(node, _ALLOWED) and not isinstance(node, ast.Constant):
        return None
    return _ADVICE.get(type(node), "this is not part of the language of equations.")


def _call_problem(name: str, call: ast.Call) -> str | None:
    if name not in FUNCTIONS:
        advice = did_you_mean(name, [*FUNCTIONS, CONVOLVE])
        return f'there is no function "{name}". {advice} For a product, write "{name} * (...)".'
    function, given = FUNCTIONS[name], len(call.args)
    if call.keywords:
        return f'"{name}" takes no named arguments.'
    if given < function.arguments or (given > function.arguments and not function.or_more):
        wanted = f"{function.arguments}{' or more' * function.or_more}"
        return f'"{name}" takes {wanted} argument{"s" * (wanted != "1")}, not {given}.'
    return None


def _convolve_problem(call: ast.Call) -> str | None:
    named = {keyword.arg: keyword.value for keyword in call.keywords}
    switch = named.get("normalise", ast.Constant(False))
    if (
        len(call.args) == 1
        and len(named) == len(call.keywords)
        and any(named.keys() - {"normalise"} == {"length", shape} for shape in SHAPES)
        and isinstance(switch, ast.Constant)
    ):
        return None
    return (
        'write "convolve(inflow, length=..., weights=...)", or "cumulative=" in place of '
        '"weights=". Either may be followed by "normalise=True".'
    )


def _variables(root: ast.AST) -> Iterator[ast.Name]:
    """The names under `root`, without those of functions or the `age` within a shape."""
    waiting = [(root, False)]
    while waiting:
        node, in_shape = waiting.pop()
        if isinstance(node, ast.Name) and not (in_shape and node.id == AGE):
            yield node
        elif isinstance(node, ast.Call):
            waiting.extend((argument, in_shape) for argument in node.args)
            waiting.extend((each.value, in_shape or each.arg in SHAPES) for each in node.keywords)
        else:
            waiting.extend((child, in_shape) for child in ast.iter_child_nodes(node))
