"""Genetic programming with a niche for each size of formula (Mouret and Clune, 2015).

Small formulas then never lose to bloated ones, and stay on as parents.
"""

import math
from collections.abc import Callable, Iterable
from operator import attrgetter

from ..algebra.trees import Node
from ..fitting.budget import Budget
from ..fitting.formulas import Fit
from .breeding import Breeder

_NICHE = 3
_NEWCOMERS = 40
_TOURNAMENT = 3
_PATIENCE = 1200  # children without a gain of one nat
_RETRY = 0.1  # the chance that a known shape is fitted again, from other constants
_BREEDING = 40  # evaluations that take as long as making one child

_by_length = attrgetter("length")


class Population:
    def __init__(self) -> None:
        self.niches: dict[int, list[Fit]] = {}
        self.members: list[Fit] = []

    def admit(self, fit: Fit) -> None:
        """A formula that fits just as a member does is that member in disguise."""
        niche = self.niches.setdefault(fit.formula.size, [])
        if len(niche) == _NICHE and fit.length >= niche[-1].length:
            return
        twins = [each for each in self.members if math.isclose(each.rss, fit.rss, rel_tol=1e-3)]
        twins += [
            each for each in niche if each.formula.key == fit.formula.key and each not in twins
        ]
        if any(twin.length <= fit.length for twin in twins):
            return
        for twin in twins:
            self.niches[twin.formula.size].remove(twin)
        niche[:] = sorted([*niche, fit], key=_by_length)[:_NICHE]
        self.members = [each for niche in self.niches.values() for each in niche]

    def parent(self, breeder: Breeder) -> Node:
        rivals = [breeder.pick(self.members) for _ in range(_TOURNAMENT)]
        return min(rivals, key=_by_length).formula


def evolve(
    seeds: Iterable[Node],
    assess: Callable[[Node], Fit | None],
    breeder: Breeder,
    budget: Budget,
    exact: float,
) -> list[Fit]:
    """Breed until an RSS is below `exact`, or progress or the budget ends. The best come first."""
    population, seen = Population(), set()

    def trial(formula: Node) -> Fit | None:
        budget.charge(_BREEDING)
        viable = breeder.viable(formula)
        if viable is None or (viable.key in seen and breeder.uniform() > _RETRY):
            return None
        seen.add(viable.key)
        fit = assess(viable)
        if fit is None or not math.isfinite(fit.length):
            return None
        population.admit(fit)
        return fit

    newcomers = [] if breeder.rules.forms else [breeder.newcomer() for _ in range(_NEWCOMERS)]
    for formula in [*seeds, *newcomers]:
        if not budget.spent:
            trial(formula)
    best, waited = min(population.members, key=_by_length, default=None), 0
    while best and best.rss > exact and waited < _PATIENCE and not budget.spent:
        fit = trial(breeder.child(population.parent(breeder), population.parent(breeder)))
        waited += 1
        if fit and fit.length < best.length - 1:
            best, waited = fit, 0
    return sorted(population.members, key=_by_length)
