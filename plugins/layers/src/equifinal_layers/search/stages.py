"""The search for one output: layers with ever more effort, then evolution of whole formulas."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import attrs
import numpy as np
from numpy.random import Generator

from ..algebra.skeletons import constants_unset, generalised, numbers_freed
from ..fitting.budget import Budget
from ..fitting.data import Data, Design
from ..fitting.formulas import Fit, by_length, fit_formula, residuals_of
from ..fitting.programs import Effort, values_of
from ..trees import Node, variable
from .archive import Archive
from .categories import fitted_by_level
from .collapse import Reduction, collapses
from .forward_selection import forward_steps
from .genetic_programming import GeneticOperators, evolve
from .layering import Layering, Problem, Proposal, is_brief
from .monomials import monomial, power_law
from .noise import noise_bound
from .racing import EVOLVING
from .relations import bases_of, relations
from .rules import Rules
from .surrogate import FEWEST_ROWS, surrogate_grid
from .weighting import relative, weighted

_ATTEMPTS, _MONOMIAL_ROWS = 4, 1000
_SINGLE_LEVELS, _TAKEN = 3, 4
_EVOLUTION_ROWS = 300
_ERROR_INFLATIONS = 10, 2  # a surrogate's errors are smooth, and do not average out as noise does
_FOR_LAYERS = 0.6
_LARGEST_EVOLVED = 45
_POLISH = 150_000  # evaluations for a population, once there is only noise left
_WEAK = 0.1  # a share of the variance left as noise, under which fine points of form are hidden


class Search:
    """`others` are the searches for other outputs. Their formulas are tried first."""

    def __init__(self, data: Data, rules: Rules, budget: Budget, random: Generator) -> None:
        self.data, self.rules, self.budget, self.random = data, rules, budget, random
        self.archive = Archive(data, rules, budget)
        self.layering = Layering(rules, budget, random)
        self.first_layer: Proposal | None = None
        self._tried_parts = False
        self._offered: set[str] = set()
        self._extended: set[str] = set()
        self._adopted: dict[Node, Fit | None] = {}

    def screen(self, others: Sequence["Search"]) -> None:
        """The cheap part of the search, which a later `run` does not repeat."""
        self._learn_from(others)
        if not self.finished:
            self._in_layers(most_effort=0)

    def run(self, others: Sequence["Search"], stop: Callable[[], bool] = bool) -> None:
        """`stop` is asked after each level of effort in layers."""
        self._learn_from(others)
        if self.archive.exact:
            return
        with self.budget.share(_FOR_LAYERS):
            self._in_layers(EVOLVING, stop)
        if not stop():
            self._evolve_whole()

    def adopt(self, other: "Search") -> Fit | None:
        """The other's best formula with constants that suit this output, if it can compete."""
        theirs = other.archive.best
        if theirs is None:
            return None
        if theirs.formula not in self._adopted:
            fit = self._adopted[theirs.formula] = self._refitted(theirs.formula)
            if fit is self.archive.best:
                self.first_layer = other.first_layer
        return self._adopted[theirs.formula]

    def _refitted(self, formula: Node) -> Fit | None:
        sample, general = self.data.sample(_EVOLUTION_ROWS, self.random), generalised(formula)
        starts = (numbers_freed(formula), general, constants_unset(general))
        trials = [fit_formula(start, sample, self.budget, Effort(restarts=4)) for start in starts]
        trial, best = min(trials, key=by_length), self.archive.best
        to_beat = best.rss / len(self.data) if best else math.inf
        if not trial.rss / len(sample) < 2 * max(to_beat, self.data.resolution**2):
            return None
        fit = self.archive.offer(trial.formula)
        return fit if self.archive.admits(fit) else None

    def _learn_from(self, others: Sequence["Search"]) -> None:
        """Their whole formulas first, then their first layers with parameters of its own."""
        for other in others:
            if not self.archive.exact:
                self.adopt(other)
        models = [each.first_layer for each in others if each.first_layer]
        for model in {(each.along, each.form): each for each in models}.values():
            if self.rules.forms or self.finished or self.budget.spent:
                return
            for problem in self._problems[:1]:
                with self.budget.share(0.1):
                    self._take(self.layering.transferred(problem, model))

    def _in_layers(self, most_effort: int, stop: Callable[[], bool] = bool) -> None:
        problems, noise_only = self._problems, 0
        for level in range(most_effort + 1):
            for problem in problems:
                if self.archive.exact:
                    return
                with self.budget.share(1 if len(problems) == 1 else 0.3):
                    self._take_proposals(problem, level)
                self._add_terms()
                self._learn_noise(problem)
            if self.rules.levels or not self._is_settled():
                self._in_parts()
            noise_only = noise_only + 1 if self.archive.leaves_noise else 0
            if self.finished or noise_only > 1 or self.budget.spent or stop():
                return

    @cached_property
    def _problems(self) -> list[Problem]:
        """The rows if they form curves, and otherwise a surrogate's grid, trusted less and more."""
        self._in_groups()
        problem = self.layering.problem(self.data)
        if problem.races:
            return [problem]
        flat = self.archive.best
        self._in_parts()
        self._add_terms(flat)
        if self.rules.category in self.data.inputs or not self.data.inputs:
            return []
        given = bool(self.rules.forms)
        if not given and (self.finished or self.budget.spent or len(self.data) < FEWEST_ROWS):
            return []
        grid = surrogate_grid(self.data, list(self.rules.order), self.random, self.budget)
        grids = (attrs.evolve(grid, w=grid.w / inflation) for inflation in _ERROR_INFLATIONS)
        return [self.layering.problem(each, noisiest=1.0) for each in grids]

    def _in_groups(self) -> None:
        """With units, the smaller problem in dimensionless groups comes first."""
        units, inputs = self.rules.units, self.rules.next_inputs(self.data.inputs)
        if units is None or self.rules.order or (exponents := units.groups(inputs)) is None:
            return
        *groups, factor = (monomial(list(map(variable, inputs)), each) for each in exponents)
        reduction = Reduction(factor, groups)
        if len(groups) < len(inputs) and (data := reduction.of(self.data)):
            search = Search(data, Rules(self.rules.operators), self.budget, self.random)
            with self.budget.share(0.4):
                search.run([])
            self._take_front(search, reduction.restored)

    def _take_front(self, other: "Search", written: Callable[[Node], Node] = Node.copy) -> None:
        for fit in sorted(other.archive.front(), key=other.archive.rank)[:_TAKEN]:
            if not self.archive.exact:
                self._offer(formula := written(fit.formula))
                self._offer_by_level(formula)

    def _offer_by_level(self, formula: Node) -> None:
        category, levels = self.rules.category, self.rules.levels
        if category is not None and category in self.data.inputs and not formula.tables():
            self._offer(fitted_by_level(formula, self.data, category, levels, self.budget))

    def _in_parts(self) -> None:
        """Once: single levels of a category, or else monomials, with every row counting alike.

        They are tried even if a weak fit seems to leave noise, as large rows can hide the rest.
        """
        data, rules, tried = self.data, self.rules, self._tried_parts
        self._tried_parts = True
        if tried or self.archive.exact or not data.inputs:
            return
        if rules.category is not None and rules.category in data.inputs:
            codes, counts = np.unique(data.x[rules.category], return_counts=True)
            self._take_front(self)
            for code in codes[np.argsort(-counts, kind="stable")[:_SINGLE_LEVELS]]:
                rows = data.x[rules.category] == code
                level = weighted(Design.of(data.x[:, rows]), data.y[rows], data.w[rows])
                search = Search(level, rules, self.budget, self.random)
                with self.budget.share(0.3 * (not self.archive.exact)):
                    search.run([])
                self._take_front(search)
        elif not rules.forms:
            sample = relative(data.sample(_MONOMIAL_ROWS, self.random))
            search = Search(sample, attrs.evolve(rules, units=None), self.budget, self.random)
            with self.budget.share(0.6):
                for formula in search._from_monomials():
                    search._offer(formula)
                    if search.archive.exact:
                        break
            self._take_front(search)

    def _from_monomials(self) -> Iterator[Node]:
        """The second attempt does without functions. Later ones borrow those found so far."""
        data, archive = self.data, self.archive
        yield from power_law(data)
        for attempt in range(_ATTEMPTS):
            if self.budget.spent or (attempt and self._is_settled()):
                return
            for reduction in collapses(data, self.budget) if attempt == 2 else ():
                # The tails of an index are sparse, and may span too many turns of a sinusoid.
                sizes = np.abs(values_of(reduction.groups[0], data.x))
                inner = data.take(np.argsort(sizes)[len(data) // 20 : -len(data) // 7])
                if (curve := reduction.of(inner)) and not self.budget.spent:
                    search = Search(
                        relative(curve), Rules(self.rules.operators), self.budget, self.random
                    )
                    search._tried_parts = True
                    with self.budget.share(0.3, most=150_000):
                        search._in_layers(EVOLVING - 1)
                    yield reduction.restored(
                        min(search.archive.front(), key=search.archive.rank).formula
                    )
            known = [fit.formula for fit in archive.front()] if attempt > 1 else []
            bases = bases_of(data, known).items()
            usable = {
                b: k for b, k in bases if self.rules.allows(b) and not (attempt == 1 and b.args)
            }
            yield from relations(data, usable, attempt, self.budget)

    def _is_settled(self) -> bool:
        """Whether the best formula explains most of the output, and leaves noise."""
        best, total = self.archive.best, len(self.data) * self.data.spread**2
        strong = best and best.rss < total / 2 and not self.archive.is_precise(best)
        return bool(strong) and self.archive.leaves_noise

    def _offer(self, formula: Node) -> Fit | None:
        """Unless it has been offered before, or is far too long to be simplified."""
        if formula.size > 2 * self.rules.max_nodes + 20 or formula.key in self._offered:
            return None
        self._offered.add(formula.key)
        return self.archive.offer(formula)

    def _take_proposals(self, problem: Problem, level: int) -> None:
        force = level > 0 or bool(self.rules.forms)
        for proposal in self.layering.proposals(problem, level, 2 + level, force):
            self._take(proposal)
            if self.archive.exact:
                return

    def _take(self, proposal: Proposal | None) -> None:
        fit = self._offer(proposal.formula) if proposal else None
        if fit and (fit is self.archive.best or self.first_layer is None):
            self.first_layer = proposal

    def _learn_noise(self, problem: Problem) -> None:
        """A formula's residuals hold all the noise and less of the signal than the data do."""
        best = self.archive.best
        if best is None or problem.data is not self.data:
            return
        for curves in (race.curves for race in problem.races.values()):
            residuals = residuals_of(best.formula, curves.data) / curves.data.w
            left_over = attrs.evolve(curves, data=attrs.evolve(curves.data, y=residuals))
            problem.learn_noise(noise_bound(left_over))

    def _add_terms(self, start: Fit | None = None) -> None:
        best = start or self.archive.best
        if best is None or self.archive.exact or best.formula.key in self._extended:
            return
        self._extended.add(best.formula.key)
        with self.budget.share(0.1):
            steps = list(forward_steps(best, self.data, self.rules, self.budget, runner_up=True))
        for fit in steps:
            self.archive.keep(fit)
        if steps:
            self.archive.offer(steps[-1].formula)

    @property
    def finished(self) -> bool:
        """Whether more effort could not find a better formula."""
        best = self.archive.best
        if best is None or self.archive.exact:
            return best is not None
        if self.archive.is_precise(best) or len(self.data) < FEWEST_ROWS:
            return not self.data.inputs  # so few rows could not show a pattern
        weak = best.rss > _WEAK * len(self.data) * self.data.spread**2
        return (weak or is_brief(best.formula)) and self.archive.leaves_noise

    def _evolve_whole(self) -> None:
        """Populations follow one another: from the archive, then from nothing, and so on."""
        inputs, idle, epoch = self.rules.open_inputs(self.data.inputs), 0, 0
        largest = min(self.rules.max_approximate, _LARGEST_EVOLVED)
        rules = attrs.evolve(self.rules, max_nodes=largest)
        while inputs and self.archive.best and not (self.finished or self.budget.spent):
            before = self.archive.best.length
            afresh = epoch % 3 and not self.rules.forms
            seeds = [] if afresh else [fit.formula.copy() for fit in self.archive.front()]
            with self.budget.share(0.9, most=_POLISH if self.archive.leaves_noise else math.inf):
                evolved = self._evolved(seeds, GeneticOperators(inputs, rules, self.random))
            for fit in evolved:
                self.archive.offer(fit.formula)
            self._add_terms()
            epoch, idle = epoch + 1, 0 if self.archive.best.length < before - 1 else idle + 1
            patience = 1 if self.archive.leaves_noise else 12
            if not evolved or self.archive.is_precise(self.archive.best) or idle >= patience:
                return

    def _evolved(self, seeds: list[Node], operators: GeneticOperators) -> list[Fit]:
        """Those of one population's formulas that might enter the archive."""
        sample = self.data.sample(_EVOLUTION_ROWS, self.random)
        most = max(levels.max() for levels in sample.design.levels.values())
        reach = min(2 * math.pi * most, 200.0)

        def assess(formula: Node) -> Fit:
            return fit_formula(formula, sample, self.budget, Effort(10, 1), reach)

        evolved = evolve(seeds, assess, operators, self.budget, sample.precise_rss)
        front: list[Fit] = []
        for fit in evolved:
            if not front or fit.formula.size < front[-1].formula.size:
                front.append(fit)
        return front[:8]
