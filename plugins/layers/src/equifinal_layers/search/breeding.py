"""Crossover and mutation of formulas (Koza, 1992), with the grammar as the source of new parts."""

import random as standard_random
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ..algebra.rewriting import with_coefficients
from ..algebra.sites import holds_form, sites_of
from ..algebra.trees import (
    FUNCTIONS,
    ONE,
    Node,
    add,
    call,
    constant,
    copied,
    multiply,
    number,
    power,
    replace,
    transform,
    variable,
    walk,
)
from . import grammar
from .rules import Rules

T = TypeVar("T")
_TERM_COSTS = (1, 1, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 6)
_COMMON = ("exp", "exp", "log", "sin", "cos", "tanh")
_DEEPEST = 3  # functions inside one another


class Breeder:
    def __init__(self, inputs: Sequence[int], rules: Rules, random: np.random.Generator) -> None:
        self.inputs, self.rules = inputs, rules
        # NumPy's generator takes ten times as long over a single number.
        self.uniform = standard_random.Random(int(random.integers(2**62))).random

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.uniform() * len(choices))]

    def newcomer(self) -> Node:
        """A small formula with no parents."""
        first, second = self._term(), self._term()
        joined = self.pick((multiply, add))(first, multiply(constant(), second))
        return add(constant(), self._composed(joined) if self.uniform() < 0.5 else joined)

    def child(self, parent: Node, mate: Node) -> Node:
        for _ in range(1 if self.uniform() < 0.7 else 2):
            root, sites = sites_of(parent)
            site = self.pick(sites)
            if site.scalar:  # there are many constants, and changing one changes least
                site = self.pick(sites)
            parent = replace(root, {site: self._in_place_of(site, mate)})
        return parent

    def viable(self, formula: Node) -> Node | None:
        """The formula as it is to be fitted, unless it breaks the rules."""
        formula = (
            formula if self.rules.forms and holds_form(formula) else with_coefficients(formula)
        )
        small = formula.size <= self.rules.max_nodes + 1 and _depth(formula) <= _DEEPEST
        return formula if small and self.rules.allows(formula) else None

    def _in_place_of(self, site: Node, mate: Node) -> Node:
        chance = self.uniform()
        if chance < 0.2:
            return self._part_of(mate)
        if chance < 0.3:
            return self._term()
        if chance < 0.55:
            return self._joined(site, self._term() if chance < 0.47 else self._part_of(mate))
        if chance < 0.72:
            return self._composed(site)
        if chance < 0.8:
            return constant()
        if chance < 0.88:
            return self.pick(list(walk(site)))
        return self._altered(site)

    def _part_of(self, mate: Node) -> Node:
        return copied(self.pick([site for site in sites_of(mate)[1] if site.inputs] or [ONE]))

    def _term(self) -> Node:
        argument = variable(self.pick(self.inputs))
        if len(self.inputs) > 1 and self.uniform() < 0.3:
            other, sign = variable(self.pick(self.inputs)), number(self.pick((1, -1)))
            product = self.uniform() < 0.7
            argument = (
                multiply(argument, power(other, sign))
                if product
                else add(argument, multiply(sign, other))
            )
        return self._composed(argument, _TERM_COSTS)

    def _composed(self, argument: Node, costs: Sequence[int] = _TERM_COSTS[4:]) -> Node:
        """A term of the grammar, as a function of `argument`."""
        if argument.args and self.uniform() < 0.4:
            return call(self.pick(_COMMON), multiply(constant(), argument))
        term = copied(self.pick(grammar.terms(self.pick(costs))))
        return transform(term, lambda node: copied(argument) if node.op == "input" else node)

    def _joined(self, site: Node, other: Node) -> Node:
        chance = self.uniform()
        if chance < 0.5:
            return add(site, multiply(constant(), other) if chance < 0.4 else constant())
        if chance < 0.85:
            return multiply(site, other)
        return multiply(site, add(ONE, multiply(constant(), other)))

    def _altered(self, site: Node) -> Node:
        """One node changed, or the constants below it forgotten so that they are guessed anew."""
        if site.op == "number":
            return constant(site.value)
        if site.op == "input":
            other = variable(self.pick(self.inputs))
            return other if other.key != site.key else power(site, constant(1))
        if site.op in FUNCTIONS:
            return call(self.pick(list(FUNCTIONS)), site.args[0])
        if site.op == "power":
            return self._composed(site.args[0])
        if site.op == "constant":
            return multiply(constant(), self._term())
        return (multiply if site.op == "add" else add)(*site.args)


def _depth(node: Node) -> int:
    return (node.op in FUNCTIONS) + max([_depth(arg) for arg in node.args if arg.args], default=0)
