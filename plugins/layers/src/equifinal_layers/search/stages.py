"""The search for one output: layers, smaller problems, and then evolution of whole formulas."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from ..algebra.skeletons import generalised, numbers_freed
from ..fitting.budget import Budget
from ..fitting.data import Data, Design
from ..fitting.families import fitted_by_level
from ..fitting.formulas import Fit, by_length, fit_formula
from ..fitting.programs import Effort
from ..trees import Node, constant, variable
from .archive import Archive
from .collapse import Reduction, collapses
from .forward_selection import forward_steps
from .genetic_programming import GeneticOperators, evolve
from .layering import Layering, Problem, is_brief
from .monomials import monomial, power_law
from .racing import HIGHEST_EFFORT
from .relations import bases_of, relations
from .rules import Rules
from .weighting import relative, weighted

_ATTEMPTS, _SINGLE_LEVELS, _TAKEN = 4, 3, 4
_FEWEST_ROWS = 40  # that could show a pattern
_EVOLUTION_ROWS, _MONOMIAL_ROWS = 300, 1000
_LARGEST_EVOLVED = 45
_POLISH = 150_000  # evaluations for a population, once there is only noise left
_WEAK = 0.1  # a share of the variance left as noise, under which fine points of form are hidden
Stop = Callable[[Archive], bool]


class Search:
    """`others` are the searches for other outputs. Their formulas are tried first."""

    def __init__(self, data: Data, rules: Rules, budget: Budget, random: Generator) -> None:
        self.data, self.rules, self.budget, self.random = data, rules, budget, random
        self.archive = Archive(data, rules, budget)
        self.layering = Layering(rules, budget)
        self.first_layer: int | None = None
        self._tried_parts = False
        self._offered: set[str] = set()
        self._extended: set[str] = set()
        self._adopted: dict[Node, Fit | None] = {}

    def screen(self, others: Sequence[Self], effort: int = 0, stop: Stop = lambda _: False) -> None:
        """The search in layers and parts, which a later call takes up where it ended."""
        for other in others:
            if not self.archive.exact:
                self.adopt(other)
        noise_only = 0
        for level in range(0 if self.archive.exact else effort + 1):
            force = level > 0 or bool(self.rules.forms)
            for formula, along in self.layering.proposals(self._problem, level, 2 + level, force):
                fit = self._offer(formula)
                if fit and (fit is self.archive.best or self.first_layer is None):
                    self.first_layer = along
                if self.archive.exact:
                    return
            self._add_terms()
            self._in_parts()
            noise_only = noise_only + 1 if self.archive.leaves_noise else 0
            if self.finished or noise_only > 1 or self.budget.spent or stop(self.archive):
                return

    def run(self, others: Sequence[Self] = (), stop: Stop = lambda _: False) -> Self:
        """`stop` is asked after each level of effort in layers."""
        with self.budget.share(0.6):
            self.screen(others, HIGHEST_EFFORT, stop)
        if not stop(self.archive):
            self._evolve_whole()
        return self

    def adopt(self, other: "Search") -> Fit | None:
        """The other's best formula with constants that suit this output, if it can compete."""
        theirs = other.archive.best
        if theirs and theirs.formula not in self._adopted:
            fit = self._adopted[theirs.formula] = self._refitted(theirs.formula)
            if fit is self.archive.best:
                self.first_layer = other.first_layer
        return theirs and self._adopted[theirs.formula]

    def _refitted(self, formula: Node) -> Fit | None:
        sample, general = self.data.sample(_EVOLUTION_ROWS, self.random), generalised(formula)
        guessed_anew = general.substitute({each: constant() for each in general.constants()})
        starts = (numbers_freed(formula), general, guessed_anew)
        trials = [fit_formula(start, sample, self.budget, Effort(restarts=4)) for start in starts]
        trial, best = min(trials, key=by_length), self.archive.best
        to_beat = best.rss / len(self.data) if best else math.inf
        if not trial.rss / len(sample) < 2 * max(to_beat, self.data.resolution**2):
            return None
        fit = self.archive.offer(trial.formula)
        return fit if self.archive.admits(fit) else None

    @cached_property
    def _problem(self) -> Problem:
        """With units, the smaller problem in dimensionless groups comes first."""
        units, inputs = self.rules.units, self.rules.open_inputs(self.data.inputs)
        if units and not self.rules.order and (exponents := units.groups(inputs)) is not None:
            *groups, factor = (monomial(list(map(variable, inputs)), each) for each in exponents)
            reduction = Reduction(factor, groups)
            if len(groups) < len(inputs) and (data := reduction.of(self.data)):
                with self.budget.share(0.4):
                    self._take_front(self._of(data).run(), reduction.restored)
        problem = self.layering.problem(self.data)
        if self.rules.forms and not problem.races:  # with no curves, its parameters start constant
            index = next(index for index in self.rules.order if index in self.rules.forms)
            form = self.rules.forms[index]
            formula = form.named(form.formula).along(index)
            self._offer(fit_formula(formula, self.data, self.budget, Effort(restarts=12)).formula)
        return problem

    def _of(self, data: Data, rules: Rules | None = None) -> "Search":
        return Search(data, rules or Rules(self.rules.operators), self.budget, self.random)

    def _take_front(self, other: "Search", written: Callable[[Node], Node] = Node.copy) -> None:
        category, levels = self.rules.category, self.rules.levels
        for fit in sorted(other.archive.front(), key=other.archive.rank)[:_TAKEN]:
            self._offer(formula := written(fit.formula))
            if category is not None and levels > 1 and not formula.tables():
                self._offer(fitted_by_level(formula, self.data, category, levels, self.budget))

    def _in_parts(self) -> None:
        """Once: single levels of a category, or else monomials, with every row counting alike."""
        data, rules = self.data, self.rules
        if self._tried_parts or self.archive.exact or not data.inputs:
            return
        self._tried_parts = True
        if rules.category in data.inputs:
            codes, counts = np.unique(data.x[rules.category], return_counts=True)
            self._take_front(self)
            for code in codes[np.argsort(-counts, kind="stable")[:_SINGLE_LEVELS]]:
                rows = data.x[rules.category] == code
                level = weighted(Design.of(data.x[:, rows]), data.y[rows], data.w[rows])
                with self.budget.share(0.3 * (not self.archive.exact)):
                    self._take_front(self._of(level, attrs.evolve(rules, levels=1)).run())
        elif not rules.forms and not (self._problem.races and self._is_settled()):
            search = self._of(relative(data.sample(_MONOMIAL_ROWS, self.random)))
            with self.budget.share(0.7):
                for formula in search._from_monomials():
                    search._offer(formula)
                    if search.archive.exact:
                        break
            self._take_front(search)
            self._add_terms()

    def _from_monomials(self) -> Iterator[Node]:
        """The second attempt does without functions. Later ones borrow those found so far."""
        data, budget = self.data, self.budget
        yield from power_law(data)
        for attempt in range(_ATTEMPTS):
            for reduction, curve in collapses(data, budget) if attempt == 1 else ():
                search = self._of(relative(curve))
                search._tried_parts = True
                with budget.share(0.3, most=150_000):
                    search.screen([], HIGHEST_EFFORT)
                yield reduction.restored((search.archive.best or search.archive.flat).formula)
            if budget.spent or (attempt and self._is_settled()):
                return
            known = [fit.formula for fit in self.archive.front() if attempt > 1]
            bases = bases_of(data, known, Rules(frozenset()) if attempt == 1 else self.rules)
            yield from relations(data, bases, attempt, budget)

    def _is_settled(self) -> bool:
        """Leaving noise is not enough, since a few large rows can hide a pattern in the rest."""
        best = self.archive.best
        strong = best and best.rss < self.archive.flat.rss / 2 and not self.archive.is_precise(best)
        return bool(strong) and self.archive.leaves_noise

    def _offer(self, formula: Node) -> Fit | None:
        """Unless it has been offered before, or is far too long to be simplified."""
        if formula.size > 2 * self.rules.max_nodes + 20 or formula.key in self._offered:
            return None
        self._offered.add(formula.key)
        return None if self.archive.exact else self.archive.offer(formula)

    def _add_terms(self) -> None:
        best = self.archive.best
        if best is None or self.archive.exact or best.formula.key in self._extended:
            return
        self._extended.add(best.formula.key)
        with self.budget.share(0.1):
            steps = list(forward_steps(best, self.data, self.rules, self.budget))
        for fit in steps:
            self.archive.keep(fit)
        for fit in sorted(steps, key=by_length)[:1]:
            self.archive.offer(fit.formula)

    @property
    def finished(self) -> bool:
        """Whether more effort could not find a better formula."""
        best = self.archive.best
        if best is None or self.archive.exact or not self.data.inputs:
            return best is not None
        if self.archive.is_precise(best) or len(self.data) < _FEWEST_ROWS:
            return False
        weak = best.rss > _WEAK * self.archive.flat.rss
        return (weak or is_brief(best.formula)) and self.archive.leaves_noise

    def _evolve_whole(self) -> None:
        """Populations follow one another: from the archive, then from nothing, and so on."""
        inputs, idle, epoch = self.rules.open_inputs(self.data.inputs), 0, 0
        rules = attrs.evolve(
            self.rules, max_nodes=min(self.rules.max_approximate, _LARGEST_EVOLVED)
        )
        while inputs and self.archive.best and not (self.finished or self.budget.spent):
            before = self.archive.best.length
            afresh = epoch % 3 and not self.rules.forms
            seeds = [] if afresh else [fit.formula.copy() for fit in self.archive.front()]
            sample = self.data.sample(_EVOLUTION_ROWS, self.random)
            operators = GeneticOperators(inputs, rules, self.random)
            with self.budget.share(0.9, most=_POLISH if self.archive.leaves_noise else math.inf):
                evolved = evolve(seeds, sample, operators, self.budget)
            for fit in evolved:
                self.archive.offer(fit.formula)
            self._add_terms()
            epoch, idle = epoch + 1, 0 if self.archive.best.length < before - 1 else idle + 1
            patience = 1 if self.archive.leaves_noise else 12
            if not evolved or self.archive.is_precise(self.archive.best) or idle >= patience:
                return
