"""The Pareto archive: for each size, the best formula without a pole that the search has met."""

import math

import numpy as np

from ..algebra.sites import holds_form
from ..algebra.skeletons import numbers_freed
from ..algebra.symbolic import node_count, symbolic
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import Fit, fit_formula, flat_fit, residuals_of, scored_fit
from ..trees import Node
from .exactness import match
from .noise import is_noise
from .poles import Region
from .rules import Rules
from .simplification import simplified


class Archive:
    """Only formulas that obey the rules, and are laws or have no pole, are kept."""

    def __init__(self, data: Data, rules: Rules, budget: Budget) -> None:
        self.data, self.rules, self.budget = data, rules, budget
        self.region = Region(data)
        self._patternless: dict[Node, bool] = {}
        self._matches: dict[Node, bool] = {}  # if it leaves only rounding: whether it is a law
        codes = [0] if rules.category is None else data.x[rules.category]
        self._smallest_level = np.unique(codes, return_counts=True)[1].min()
        self.flat = flat = flat_fit(data)
        self.by_size = {} if rules.forms else {1: self._matched(flat.formula) or flat}

    @property
    def best(self) -> Fit | None:
        return min(self.by_size.values(), key=self.rank, default=None)

    def rank(self, fit: Fit) -> tuple[bool, bool, float]:
        """Laws first, and then other matches, since lengths cannot see misfit in small rows."""
        return not self.is_law(fit), not self.leaves_rounding(fit), fit.length

    def is_precise(self, fit: Fit) -> bool:
        return fit.rss <= self.data.precise_rss or self.leaves_rounding(fit)

    def leaves_rounding(self, fit: Fit) -> bool:
        return fit.formula in self._matches

    def is_law(self, fit: Fit) -> bool:
        return self._matches.get(fit.formula, False)

    @property
    def exact(self) -> bool:
        return self.best is not None and self.is_law(self.best) and self._is_tested(self.best)

    def _is_tested(self, fit: Fit) -> bool:
        """Whether it leaves only rounding, with too few constants to pass through any values."""
        levels = [
            self.data.design.levels[index].max() + 1 for index in fit.formula.numeric_inputs()
        ]
        repeats = sum(len(table.args) - 1 for table in fit.formula.tables())
        few = len(fit.formula.constants()) - repeats < max(min(levels, default=0) - 1, 4)
        return few and self.leaves_rounding(fit)

    @property
    def leaves_noise(self) -> bool:
        """Whether the best formula's residuals have no pattern that another could explain."""
        return self.best is not None and self.is_patternless(self.best)

    def is_patternless(self, fit: Fit) -> bool:
        if fit.formula not in self._patternless:
            residuals = residuals_of(fit.formula, self.data)
            self._patternless[fit.formula] = is_noise(residuals, self.data.design)
        return self._patternless[fit.formula]

    def is_explained(self, fit: Fit) -> bool:
        """Whether a formula leaves only rounding or noise."""
        return self.is_precise(fit) or self.is_patternless(fit)

    def front(self) -> list[Fit]:
        """The formulas that fit better than every smaller one, smallest first."""
        front: list[Fit] = []
        for _, fit in sorted(self.by_size.items()):
            gains = not front or (fit.rss < front[-1].rss and not self.is_precise(front[-1]))
            if gains or fit is self.best:
                front.append(fit)
        return front

    def offer(self, formula: Node) -> Fit:
        """Fit a formula to all the rows, simplify it, and keep it if it is the best of its size."""
        if (fit := self._matched(formula)) and self.is_law(fit):
            self.keep(fit)
            return fit
        raw = fit_formula(formula, self.data, self.budget)
        fit = simplified(raw, self.data, self.budget)
        if raw.rss < fit.rss:  # what thrift has cost, the final choice may want back
            self.keep(raw)
        best = self.best
        if best is None or fit.length < best.length + 2 * fit.formula.size:
            self.keep(fit)
            fit = simplified(fit, self.data, self.budget, prune=True)
        self.keep(fit)
        # Simplifying may have snapped or cut what only the smallest rows or the last digits show.
        fit = self._matched(fit.formula) or self._matched(numbers_freed(raw.formula)) or fit
        self.keep(fit)
        return fit

    def _balanced(self, fit: Fit) -> Fit:
        """A constant with a unit is no simple number, so it is fitted and paid for like any."""
        if self.rules.units is None or self.rules.forms or self.leaves_rounding(fit):
            return fit
        formula = self.rules.units.balanced(fit.formula)[0].transform()
        return (
            fit if formula.key == fit.formula.key else fit_formula(formula, self.data, self.budget)
        )

    def _matched(self, formula: Node) -> Fit | None:
        """With its constants polished and no idle part, if it then leaves only rounding."""
        found = match(formula, self.data, self.budget)
        if found is None:
            return None
        self._matches[found.formula] = found.is_law
        rss = (residuals_of(found.formula, self.data) ** 2).sum()
        return scored_fit(found.formula, rss, self.data)

    def rewritten(self, fit: Fit, formula: Node) -> Fit:
        """The same fit, and as exact, written another way."""
        if self.leaves_rounding(fit):
            self._matches[formula] = self.is_law(fit)
        return scored_fit(formula, fit.rss, self.data)

    def keep(self, fit: Fit) -> None:
        fit = self._balanced(fit)
        held = self.by_size.get(fit.formula.size)
        better = self.rank(fit) < self.rank(held) if held else math.isfinite(fit.length)
        if better and self.admits(fit):
            self.by_size[fit.formula.size] = fit

    def admits(self, fit: Fit) -> bool:
        formula, rules = fit.formula, self.rules
        return (
            (len(formula.constants()) < len(self.data) or bool(rules.forms))
            and holds_form(formula) == bool(rules.forms)
            and rules.allows(formula)
            and len(formula.tables()) <= self._smallest_level
            and self._is_short_enough(fit)
            and (self._is_tested(fit) or self.region.is_safe(formula, self.is_precise(fit)))
        )

    def _is_short_enough(self, fit: Fit) -> bool:
        """By the count that users see, which SymPy's own simplifications can raise."""
        nodes = fit.formula.size
        if self.rules.max_approximate / 2 < nodes <= self.rules.max_nodes:
            nodes = node_count(symbolic(fit.formula, [f"x{k}" for k in range(len(self.data.x))]))
        if nodes <= self.rules.max_approximate or nodes > self.rules.max_nodes:
            return nodes <= self.rules.max_approximate
        return self.is_explained(fit)
