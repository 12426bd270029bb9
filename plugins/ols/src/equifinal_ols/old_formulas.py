"""Release 0.1.0 read a formula's factors as Python. Its saved learners keep that meaning."""

import ast
import re
from typing import Any

from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Token

from equifinal import Expression


def upgraded(formula: str, design: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The formula in today's language, and the saved design with its states keyed to match."""
    for token in reversed([x for x in tokenize(formula) if x.kind is Token.Kind.PYTHON]):
        start = formula.index(token.token, token.source_start)
        formula = formula[:start] + formula[start:].replace(token.token, _explicit(token.token), 1)
    states = design["learned"]["states"]
    states = {ast.unparse(Expression(_explicit(call)).tree): states[call] for call in states}
    return formula, design | {"learned": design["learned"] | {"states": states}}


def _explicit(text: str) -> str:
    """With brackets round `a & b`, `a | b` and `~a`, which bound more tightly than comparisons."""
    pieces = [bytes([x]) for x in f"({text})".encode()]  # Python counts its columns in bytes.
    code = re.sub(rb"`.*?`", lambda name: b"_" * len(name[0]), b"".join(pieces))
    for node in ast.walk(ast.parse(code.replace(b"\n", b" "), mode="eval")):
        match node:
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr()) | ast.UnaryOp(op=ast.Invert()):
                pieces[node.col_offset] = b"(" + pieces[node.col_offset]
                pieces[(node.end_col_offset or 0) - 1] += b")"
    return b"".join(pieces).decode()[1:-1]
