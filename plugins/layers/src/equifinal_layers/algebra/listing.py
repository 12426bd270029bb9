"""A formula as a flat list for a file, and back. Anyone may have written the list."""

import math
from typing import Any

from .trees import FUNCTIONS, Node, constant, number, variable

MOST_NODES, DEEPEST = 5000, 100
_ARGUMENTS = {"power": 2, "named": 1, **dict.fromkeys(FUNCTIONS, 1)}


def listed(formula: Node) -> list[list[Any]]:
    """`[operation, value, arguments]` for each node, where the arguments are earlier entries."""
    places: dict[Node, int] = {}
    entries: list[list[Any]] = []

    def place(node: Node) -> int:
        if node not in places:
            entries.append([node.op, node.value, [place(arg) for arg in node.args]])
            places[node] = len(entries) - 1
        return places[node]

    place(formula)
    return entries


def unlisted(entries: list[list[Any]], inputs: int) -> Node:
    nodes: list[Node] = []
    depths: list[int] = []
    for op, value, places in entries:
        if not all(type(place) is int and 0 <= place < len(nodes) for place in places):
            raise ValueError("a node of the formula refers to no earlier one")
        args = tuple(nodes[place] for place in places)
        depths.append(1 + max((depths[place] for place in places), default=0))
        if len(nodes) + sum(arg.size for arg in args) > MOST_NODES or depths[-1] > DEEPEST:
            raise ValueError("the formula is too large")
        nodes.append(_node(op, value, args, inputs))
    return nodes[-1]


def _node(op: Any, value: Any, args: tuple[Node, ...], inputs: int) -> Node:
    if op == "input" and type(value) is int and 0 <= value < inputs:
        return variable(value)
    if op in ("number", "constant") and math.isfinite(value):
        return number(value) if op == "number" else constant(value)
    complete = len(args) >= 2 if op in ("add", "multiply") else len(args) == _ARGUMENTS.get(op)
    if complete and (
        isinstance(value, str) and value.isidentifier() if op == "named" else value is None
    ):
        return Node(op, args, value)
    raise ValueError(f"the formula has a node that is not valid: {str(op)[:20]!r}")
