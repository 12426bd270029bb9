"""The best safe formula of each size that a search has met."""

import math
from operator import attrgetter

from ..algebra.sites import holds_form
from ..algebra.symbolic import node_count, symbolic
from ..algebra.trees import Node, constants_of, inputs_of
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import Fit, fit_formula, flat_fit, residuals_of
from .noise import Neighbourhood
from .poles import Region
from .rules import Rules
from .tidying import tidied


class Archive:
    def __init__(self, data: Data, rules: Rules, budget: Budget) -> None:
        self.data, self.rules, self.budget = data, rules, budget
        self.region, self.neighbourhood = Region(data), Neighbourhood(data)
        self.by_size: dict[int, Fit] = {} if rules.forms else {1: flat_fit(data)}

    @property
    def best(self) -> Fit | None:
        return min(self.by_size.values(), key=attrgetter("length"), default=None)

    def is_exact(self, fit: Fit) -> bool:
        return fit.rss <= len(self.data) * self.data.resolution**2

    @property
    def exact(self) -> bool:
        """Not if the best formula has constants enough to pass through any values at few levels."""
        best = self.best
        if best is None or not self.is_exact(best):
            return False
        levels = [self.data.levels[index].max() + 1 for index in inputs_of(best.formula)]
        return len(constants_of(best.formula)) < max(min(levels, default=0) - 1, 4)

    @property
    def leaves_noise(self) -> bool:
        """Whether the best formula's residuals have no pattern that another could explain."""
        return self.best is not None and self.is_patternless(self.best)

    def is_patternless(self, fit: Fit) -> bool:
        return self.neighbourhood.is_noise(residuals_of(fit.formula, self.data))

    def front(self) -> list[Fit]:
        """The formulas that fit better than every smaller one, smallest first."""
        front: list[Fit] = []
        for _, fit in sorted(self.by_size.items()):
            if (
                not front
                or (fit.rss < front[-1].rss and not self.is_exact(front[-1]))
                or fit is self.best
            ):
                front.append(fit)
        return front

    def offer(self, formula: Node) -> Fit:
        """Fit a formula to all the rows, tidy it, and keep it if it earns a place."""
        fit = tidied(fit_formula(formula, self.data, self.budget), self.data, self.budget)
        best = self.best
        if best is None or fit.length < best.length + 2 * fit.formula.size:
            self.keep(fit)
            fit = tidied(fit, self.data, self.budget, prune=True)
        self.keep(fit)
        return fit

    def keep(self, fit: Fit) -> None:
        formula, rules = fit.formula, self.rules
        rival = self.by_size.get(formula.size)
        if (
            fit.length < (rival.length if rival else math.inf)
            and (len(constants_of(formula)) < len(self.data) or bool(rules.forms))
            and holds_form(formula) == bool(rules.forms)
            and rules.allows(formula)
            and self._is_short_enough(fit)
            and self.region.is_safe(formula, self.is_exact(fit))
        ):
            self.by_size[formula.size] = fit

    def _is_short_enough(self, fit: Fit) -> bool:
        """By the count that users see, which SymPy's own simplifications can raise."""
        nodes = fit.formula.size
        if self.rules.max_approximate / 2 < nodes <= self.rules.max_nodes:
            nodes = node_count(symbolic(fit.formula, [f"x{k}" for k in range(len(self.data.x))]))
        if nodes <= self.rules.max_approximate or nodes > self.rules.max_nodes:
            return nodes <= self.rules.max_approximate
        return self.is_exact(fit) or self.is_patternless(fit)
