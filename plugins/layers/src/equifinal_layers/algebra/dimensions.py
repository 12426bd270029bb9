"""Dimensional analysis: the units that a formula's constants need, and dimensionless groups."""

from collections.abc import Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from equifinal import Floats
from equifinal_tables import parse_unit

from ..trees import Node, constant

_MOST_CHOICES = 2000  # of the inputs that the others are scaled by


class Units(NamedTuple):
    """Exponents of `symbols`, and of base dimensions: a row for each input, then the output."""

    symbols: list[str]
    powers: Floats
    dimensions: Floats

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Units":
        """Nothing is converted, so metres and feet stay apart. A radian is a pure number."""
        powers, dimensions = [], []
        for text in texts:
            scale, unit = parse_unit(text)
            own = {f"{type(unit)(name):~}": k for name, k in (1 * unit).unit_items()}
            powers.append(own | {"rad": 0} if scale == 1 else {f"({text})": 1})
            dimensions.append(dict(unit.dimensionality))
        by_symbol, by_base = (pd.DataFrame(x).fillna(0) for x in (powers, dimensions))
        return cls([*by_symbol.columns], by_symbol.to_numpy(float), by_base.to_numpy(float))

    def text(self, powers: Floats) -> str:
        parts = sorted(zip(powers.round(9), self.symbols, strict=True), key=lambda p: p[0] < 0)
        return " ".join(name + f"^{k:.6g}" * int(k != 1) for k, name in parts if k) or "1"

    def groups(self, inputs: Sequence[int]) -> Floats | None:
        """Exponents of `inputs`: for each of Buckingham's groups, then for the output's scale."""
        own, choices = self.dimensions[[*inputs, -1]], []
        rank = np.linalg.matrix_rank(own) if own.size else 0
        for chosen in map(list, islice(combinations(range(len(inputs)), rank), _MOST_CHOICES)):
            exponents = np.zeros((len(own), len(inputs)))
            exponents[:, chosen] = np.linalg.lstsq(own[chosen].T, own.T)[0].T.round(12)
            if np.allclose(exponents @ own[:-1], own):
                groups = np.delete(np.eye(len(inputs)) - exponents[:-1], chosen, axis=0)
                groups *= 1 + (groups % 1).any(axis=1, keepdims=True)
                choices.append(np.vstack([groups, exponents[-1]]))
        return min(choices, key=lambda each: np.sum(np.abs(each) + 4 * (each % 1)), default=None)

    def balanced(self, formula: Node) -> tuple[Node, dict[Node, Floats]]:
        """The same values, with a constant wherever a unit is needed, and each constant's unit."""
        balance = _Balance(self.powers)
        return balance.given(formula, self.powers[-1]), balance.found


class _Balance:
    """Units pass from the root down. In a product, the freest factor takes up what is left."""

    def __init__(self, powers: Floats) -> None:
        self.powers, self.none = powers, 0 * powers[0]
        self.found: dict[Node, Floats] = {}
        self.named: dict[Node, Node] = {}

    def freedom(self, node: Node) -> int:
        """0 if its unit is fixed, 1 if a number would have to be fitted, and 2 if one is."""
        if node in self.found or node.scalar or node.op == "level":
            return 0 if node in self.found else 1 + node.free
        if node.op in ("add", "multiply"):
            return (min if node.op == "add" else max)(map(self.freedom, node.args))
        return self.freedom(node.args[0]) if node.op == "named" or _is_raised(node) else 0

    def natural(self, node: Node) -> Floats:
        """Its unit if its constants have none yet."""
        if node in self.found or node.op == "input":
            return self.found[node] if node in self.found else self.powers[node.value]
        if node.op == "multiply":
            return np.sum([self.natural(arg) for arg in node.args], axis=0)
        if node.op in ("add", "named"):
            return self.natural(min(node.args, key=self.freedom))
        if _is_raised(node):
            return node.args[1].value * self.natural(node.args[0])
        return self.none

    def given(self, node: Node, unit: Floats) -> Node:
        lacking = unit - self.natural(node)
        if node.op == "multiply":
            waiting, done = list(node.args), {}
            while waiting:
                waiting.remove(arg := min(waiting, key=lambda x: (self.freedom(x), -x.size)))
                own = self.natural(arg) if waiting else unit
                done[arg], unit = self.given(arg, own), unit - own
            return node.with_args(tuple(done[arg] for arg in node.args))
        if node.op == "add":
            return node.with_args(tuple(self.given(arg, unit) for arg in node.args))
        if not (self.freedom(node) or np.allclose(lacking, 0)):
            return Node(
                "multiply", (self.given(constant(1), lacking), self.given(node, unit - lacking))
            )
        if node.op == "named":  # a form may repeat a parameter
            if node not in self.named:
                self.named[node] = node.with_args((self.given(node.args[0], unit),))
                self.found[node] = unit
            return self.named[node]
        if node.scalar or node.op == "level":
            node = node if node.free or np.allclose(unit, 0) else constant(node.value)
            self.found |= {node: unit} if node.free else {}
            return node
        if _is_raised(node):
            base, exponent = node.args
            return node.with_args((self.given(base, unit / exponent.value), exponent))
        return node.with_args(tuple(self.given(arg, self.none) for arg in node.args))


def _is_raised(node: Node) -> bool:
    return node.op == "power" and node.args[1].scalar and node.args[1].value != 0
