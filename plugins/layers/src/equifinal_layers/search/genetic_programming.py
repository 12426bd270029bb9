"""Genetic programming (Koza, 1992), with a niche for each size (Mouret and Clune, 2015).

Small formulas then never lose to bloated ones, and stay on as parents.
"""

import math
import random as standard_random
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ..algebra.rewriting import with_coefficients
from ..algebra.sites import holds_form, sites_of
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import Fit, by_length, fit_formula
from ..fitting.programs import Effort
from ..trees import FUNCTIONS, ONE, Node, add, call, constant, multiply, number, power, variable
from . import grammar
from .rules import Rules

T = TypeVar("T")
_TERM_COSTS = (1, 1, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 6)
_COMMON = ("exp", "exp", "log", "sin", "cos", "tanh")
_DEEPEST = 3  # functions inside one another
_NICHE = 3
_INITIAL_POPULATION = 40
_TOURNAMENT = 3
_PATIENCE = 1200  # children without a gain of one nat
_RETRY = 0.1  # the chance that a known skeleton is fitted again, from other constants
_CHILD_COST = 40  # evaluations that take as long as making one child


class GeneticOperators:
    """Crossover and mutation, with the grammar as the source of new subtrees."""

    def __init__(self, inputs: Sequence[int], rules: Rules, random: np.random.Generator) -> None:
        self.inputs, self.rules = inputs, rules
        # NumPy's generator takes ten times as long over a single number.
        self.uniform = standard_random.Random(int(random.integers(2**62))).random

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.uniform() * len(choices))]

    def random_formula(self) -> Node:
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
            parent = root.replace({site: self._replacement(site, mate)})
        return parent

    def viable(self, formula: Node) -> Node | None:
        """The formula as it is to be fitted, unless it breaks the rules."""
        if not (self.rules.forms and holds_form(formula)):
            formula = with_coefficients(formula)
        small = formula.size <= self.rules.max_nodes + 1 and _depth(formula) <= _DEEPEST
        return formula if small and self.rules.allows(formula) else None

    def _replacement(self, site: Node, mate: Node) -> Node:
        chance = self.uniform()
        if chance < 0.2:
            return self._subtree_of(mate)
        if chance < 0.3:
            return self._term()
        if chance < 0.55:
            return self._joined(site, self._term() if chance < 0.47 else self._subtree_of(mate))
        if chance < 0.72:
            return self._composed(site)
        if chance < 0.8:
            return constant()
        if chance < 0.88:
            return self.pick(list(site.walk()))
        return self._point_mutation(site)

    def _subtree_of(self, mate: Node) -> Node:
        return self.pick([site for site in sites_of(mate)[1] if site.inputs] or [ONE]).copy()

    def _term(self) -> Node:
        argument = variable(self.pick(self.inputs))
        if len(self.inputs) > 1 and self.uniform() < 0.3:
            other, sign = variable(self.pick(self.inputs)), number(self.pick((1, -1)))
            if self.uniform() < 0.7:
                argument = multiply(argument, power(other, sign))
            else:
                argument = add(argument, multiply(sign, other))
        return self._composed(argument, _TERM_COSTS)

    def _composed(self, argument: Node, costs: Sequence[int] = _TERM_COSTS[4:]) -> Node:
        """A term of the grammar, as a function of `argument`."""
        if argument.args and self.uniform() < 0.4:
            return call(self.pick(_COMMON), multiply(constant(), argument))
        term = self.pick(grammar.terms(self.pick(costs))).copy()
        return term.transform(lambda node: argument.copy() if node.op == "input" else node)

    def _joined(self, site: Node, other: Node) -> Node:
        chance = self.uniform()
        if chance < 0.5:
            return add(site, multiply(constant(), other) if chance < 0.4 else constant())
        if chance < 0.85:
            return multiply(site, other)
        return multiply(site, add(ONE, multiply(constant(), other)))

    def _point_mutation(self, site: Node) -> Node:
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


class Population:
    def __init__(self) -> None:
        self.niches: dict[int, list[Fit]] = {}
        self.members: list[Fit] = []

    def admit(self, fit: Fit) -> None:
        """A formula with the RSS of a member counts as its semantic duplicate."""
        niche = self.niches.setdefault(fit.formula.size, [])
        if len(niche) == _NICHE and fit.length >= niche[-1].length:
            return
        duplicates = [x for x in self.members if math.isclose(x.rss, fit.rss, rel_tol=1e-3)]
        duplicates += [x for x in niche if x.formula.key == fit.formula.key and x not in duplicates]
        if any(duplicate.length <= fit.length for duplicate in duplicates):
            return
        for duplicate in duplicates:
            self.niches[duplicate.formula.size].remove(duplicate)
        niche[:] = sorted([*niche, fit], key=by_length)[:_NICHE]
        self.members = [each for niche in self.niches.values() for each in niche]

    def parent(self, operators: GeneticOperators) -> Node:
        entrants = [operators.pick(self.members) for _ in range(_TOURNAMENT)]
        return min(entrants, key=by_length).formula


def evolve(seeds: list[Node], data: Data, operators: GeneticOperators, budget: Budget) -> list[Fit]:
    """Until a fit is precise, or progress or the budget ends. The best, then smaller ones."""
    population, seen = Population(), set()
    reach = min(2 * math.pi * max(levels.max() for levels in data.design.levels.values()), 200.0)

    def trial(formula: Node) -> Fit | None:
        budget.charge(_CHILD_COST)
        viable = operators.viable(formula)
        if viable is None or (viable.key in seen and operators.uniform() > _RETRY):
            return None
        seen.add(viable.key)
        fit = fit_formula(viable, data, budget, Effort(10, 1), reach)
        if not math.isfinite(fit.length):
            return None
        population.admit(fit)
        return fit

    initial = range(0 if operators.rules.forms else _INITIAL_POPULATION)
    for formula in [*seeds, *(operators.random_formula() for _ in initial)]:
        if not budget.spent:
            trial(formula)
    best, waited = min(population.members, key=by_length, default=None), 0
    while best and best.rss > data.precise_rss and waited < _PATIENCE and not budget.spent:
        fit = trial(operators.child(population.parent(operators), population.parent(operators)))
        waited += 1
        if fit and fit.length < best.length - 1:
            best, waited = fit, 0
    front: list[Fit] = []
    for fit in sorted(population.members, key=by_length):
        if not front or fit.formula.size < front[-1].formula.size:
            front.append(fit)
    return front[:8]
