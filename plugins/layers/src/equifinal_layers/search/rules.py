"""What the user allows the search to do."""

from collections.abc import Mapping
from typing import NamedTuple

import attrs

from ..algebra.dimensions import Units
from ..algebra.sites import sites_of
from ..trees import FUNCTIONS, Node

OPERATORS = ("/", "sqrt", "power", *FUNCTIONS)


class GivenForm(NamedTuple):
    """A function of input 0, whose constants are the parameters that the user called `names`."""

    formula: Node
    names: Mapping[Node, str]

    @classmethod
    def of(cls, parsed: Node) -> "GivenForm":
        """Without named nodes, and with constants first, so that coefficients count as linear."""
        named = [node for node in parsed.walk() if node.op == "named"]

        def arranged(node: Node, args: tuple[Node, ...]) -> Node:
            if node.op in ("add", "multiply"):
                args = tuple(sorted(args, key=lambda arg: arg.op != "constant"))
            return node.with_args(args)

        formula = parsed.substitute({node: node.args[0] for node in named}, arranged)
        return cls(formula, {node.args[0]: node.value for node in named})

    def named(self, formula: Node) -> Node:
        """With this form's parameters under their names again."""
        return formula.substitute({x: Node("named", (x,), name) for x, name in self.names.items()})


@attrs.frozen
class Rules:
    """`order` lists the inputs that must come first, innermost layer first.

    A formula may have `max_nodes`, but only `max_approximate` if its residuals show a pattern.
    The input `category` has so many `levels`, numbered from 0, and is no number to compute with.
    """

    operators: frozenset[str] = frozenset(OPERATORS)
    forms: Mapping[int, GivenForm] = attrs.field(factory=dict)
    order: tuple[int, ...] = ()
    max_nodes: int = 100
    max_approximate: int = 45
    category: int | None = None
    levels: int = 0
    units: Units | None = None

    def next_inputs(self, inputs: tuple[int, ...]) -> tuple[int, ...]:
        """Those of `inputs` that may make the next layer."""
        inputs = tuple(index for index in inputs if index != self.category)
        return tuple(index for index in self.order if index in inputs)[:1] or inputs

    def open_inputs(self, inputs: tuple[int, ...]) -> list[int]:
        """Those of `inputs` whose effect is for the search to find."""
        return [index for index in inputs if index not in (*self.forms, self.category)]

    @property
    def unrestricted(self) -> bool:
        return len(self.operators) == len(OPERATORS)

    def allows(self, formula: Node) -> bool:
        """Whether only permitted operators occur, outside the forms that the user gave."""
        if self.unrestricted:
            return True
        nodes = sites_of(formula)[1] if self.forms else formula.walk()
        return all(self._allows(node) for node in nodes)

    def _allows(self, node: Node) -> bool:
        if node.op != "power":
            return node.op not in FUNCTIONS or node.op in self.operators
        exponent = node.args[1]
        if "power" in self.operators:
            return True
        if exponent.op != "number" or (exponent.value < 0 and "/" not in self.operators):
            return False
        return exponent.value % (0.5 if "sqrt" in self.operators else 1) == 0
