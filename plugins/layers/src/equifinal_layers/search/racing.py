"""The search for a form in one input that suits a whole family of curves.

Forms are raced: all of them on one informative curve, the best on a few curves, and the best of
those on a sample, where constants that do not vary are tied. The cheaper forms come first.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import attrs
import numpy as np

from equifinal import Floats, Ints

from ..fitting.budget import Budget
from ..fitting.curves import Curves
from ..fitting.families import Family, fit_family, tied
from ..fitting.formulas import misfit
from ..fitting.programs import Batch, Effort, separable_program
from ..trees import Node
from .grammar import IDENTITY, LINKS, Link, sums
from .rules import Rules

_compiled = cache(separable_program)  # a sum serves under several links
COSTS = ((1, 7), (8, 9), (10, 10), (11, 11))  # of the forms that each level of effort adds
HIGHEST_EFFORT = len(COSTS) - 1
_AT_ONCE = 1000  # forms between two looks at the budget


class FormSet(NamedTuple):
    """Forms `link.outer(total)` of input 0, and the programs that fit them."""

    link: Link
    totals: Sequence[Node]
    batch: Batch
    costs: Ints

    @property
    def constants(self) -> Ints:
        return self.batch.layout[:, 3]

    def take(self, chosen: Ints) -> "FormSet":
        totals = [self.totals[k] for k in chosen]
        return FormSet(self.link, totals, self.batch.take(chosen), self.costs[chosen])


@cache
def catalogue(cheapest: int, highest: int, operators: frozenset[str]) -> list[FormSet]:
    """The permitted forms whose cost, with that of their link, is in this range."""
    rules, found = Rules(operators), []
    for link in LINKS:
        costs = {
            total: cost
            for cost in range(cheapest, highest + 1)
            for total in (sums(cost - link.cost) if cost > link.cost else ())
            if link.suits(total) and (rules.unrestricted or rules.allows(link.outer(total)))
        }
        if costs:
            batch = Batch.of([_compiled(each) for each in costs])
            found.append(FormSet(link, list(costs), batch, np.array(list(costs.values()))))
    return found


class Form(NamedTuple):
    """y = link.outer(total), as a function of input 0."""

    link: Link
    total: Node
    cost: float

    def family(self, curves: Curves, noise: float, budget: Budget) -> Family | None:
        """The form fitted to each curve, with what does not vary among them tied."""
        signs, compiled = self.link.signs(curves), separable_program(self.total)
        if signs is None:
            return None
        target = self.link.target(curves, signs, noise)
        effort = Effort(restarts=3 if self.cost else 12)  # a given form, of cost 0, must be fitted
        theta, _ = Batch.of([compiled]).fit(target, effort, budget)
        formula, theta = self.link.assemble(self.total, theta[0], signs)
        formula, present = formula.along(curves.along), formula.constants()
        start = dict(zip(compiled.constants, theta.T, strict=False))
        family = fit_family(formula, present, start, curves, noise, budget)
        if np.isfinite(family.curve_rss).mean() < 0.5:
            return None
        return tied(family, noise, budget) if len(curves) > 1 else family


class Candidate(NamedTuple):
    form: Form
    family: Family


@attrs.define(eq=False, slots=False)
class Race:
    """The forms found so far for one family of curves, each fitted to a sample of them."""

    curves: Curves
    rules: Rules
    budget: Budget
    level: int = -1
    candidates: list[Candidate] = attrs.field(factory=list)

    @cached_property
    def sample(self) -> Curves:
        return self.curves.informative(32, 96)

    def deepen(self, level: int, noise: float) -> None:
        """Look at every form up to this level of effort."""
        while self.level < level and (self.level < 0 or not self.budget.spent):
            self.level += 1
            for form in self._finalists(noise):
                family = form.family(self.sample, noise, self.budget)
                if family is not None:
                    self.candidates.append(Candidate(form, family))

    def _finalists(self, noise: float) -> list[Form]:
        if given := self.rules.forms.get(self.curves.along):
            return [Form(IDENTITY, given.formula, 0)] if self.level == 0 else []
        groups = catalogue(*COSTS[self.level], self.rules.operators)
        # A form needs a point to spare, except where there are too few points for any.
        most = max(self.curves.levels - 1, min(self.curves.levels, 3))
        racing = [forms.take(np.flatnonzero(forms.constants <= most)) for forms in groups]
        first, second = self.sample.informative(2, 20), self.sample.informative(6, 32)
        racing, _ = self._stage(racing, first, noise, Effort(10, 1), 25 + 15 * self.level)
        racing, scores = self._stage(racing, second, noise, Effort(20, 2, 50), 3)
        every = [Form(s.link, t, c) for s in racing for t, c in zip(s.totals, s.costs, strict=True)]
        return [every[k] for k in np.argsort(scores, kind="stable")[:10]]

    def _stage(
        self, racing: list[FormSet], curves: Curves, noise: float, effort: Effort, places: int
    ) -> tuple[list[FormSet], Floats]:
        """The best `places` forms with each number of constants, and their scores."""
        scores = [self._scores(forms, curves, noise, effort) for forms in racing]
        every = np.concatenate([[], *scores])
        constants = np.concatenate([[], *(forms.constants for forms in racing)])
        passed = np.zeros(len(every), bool)
        for count in np.unique(constants):
            entrants = np.flatnonzero((constants == count) & np.isfinite(every))
            passed[entrants[np.argsort(every[entrants], kind="stable")[:places]]] = True
        by_set = np.split(passed, np.cumsum([len(each) for each in scores])[:-1])
        pairs = zip(racing, by_set, strict=False)
        return [forms.take(np.flatnonzero(p)) for forms, p in pairs if p.any()], every[passed]

    def _scores(self, forms: FormSet, curves: Curves, noise: float, effort: Effort) -> Floats:
        rss, signs = np.full(len(forms.totals), np.inf), forms.link.signs(curves)
        if signs is None:
            return rss
        target = forms.link.target(curves, signs, noise)
        for first in range(0, len(rss), _AT_ONCE):
            chosen = np.arange(first, min(first + _AT_ONCE, len(rss)))
            if self.level == 0 or not self.budget.spent:
                _, by_curve = forms.batch.take(chosen).fit(target, effort, self.budget)
                rss[chosen] = by_curve.sum(axis=1)
        # Akaike's criterion in nats, on a variance that is corrected for the constants.
        rows, fitted = len(curves.data), forms.constants * len(curves)
        variance = rss / np.maximum(rows - fitted, 1)
        return rows * misfit(variance, curves.data.resolution) + fitted / 2 + forms.costs
