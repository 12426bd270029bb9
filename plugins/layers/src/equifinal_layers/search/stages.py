"""The search for one output: layers with ever more effort, then evolution of whole formulas."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from ..algebra.rewriting import loosened
from ..algebra.trees import Node, copied
from ..fitting.batches import Effort
from ..fitting.budget import Budget
from ..fitting.data import Data
from ..fitting.formulas import Fit, fit_formula, residuals_of
from .archive import Archive
from .breeding import Breeder
from .evolution import evolve
from .growing import grown
from .layering import Layering, Problem, Proposal, is_brief
from .noise import roughness
from .rules import Rules
from .scanning import EVOLVING
from .surrogate import FEWEST_ROWS, surrogate_grid

_SEARCH_ROWS = 10_000
_BREEDING_ROWS = 300
_DISTRUST = (10, 2)  # a surrogate's errors are smooth, and so do not average out as noise would
_FOR_LAYERS = 0.6
_LARGEST_BRED = 45
_POLISH = 150_000  # evaluations for a population, once there is only noise left
_WEAK = 0.1  # a share of the variance left as noise, under which fine points of form are hidden


@attrs.define(eq=False)
class Search:
    """`earlier` holds what served for other outputs of the same rows, and is tried first."""

    data: Data
    rules: Rules
    budget: Budget
    random: np.random.Generator
    earlier: Sequence["Search"] = ()
    archive: Archive = attrs.field(init=False)
    first_layer: Proposal | None = None
    offered: set[str] = attrs.field(factory=set)
    grown_from: set[str] = attrs.field(factory=set)

    def run(self) -> None:
        self.data = self.data.thinned(_SEARCH_ROWS)
        self.archive = Archive(self.data, self.rules, self.budget)
        if self.archive.exact:
            return
        with self.budget.share(_FOR_LAYERS):
            self._in_layers()
        self._as_a_whole()

    def _in_layers(self) -> None:
        for each in self.earlier:
            if each.archive.best:
                self.archive.offer(loosened(each.archive.best.formula))
        hints = [each.first_layer.form for each in self.earlier if each.first_layer]
        layering = Layering(self.rules, self.budget, self.random, hints)
        problems, calm = self._problems(layering), 0
        for level in range(EVOLVING + 1):
            for problem in problems:
                if self.archive.exact:
                    return
                with self.budget.share(1 if len(problems) == 1 else 0.3):
                    self._take_proposals(layering, problem, level)
                self._grow()
                self._learn_noise(problem)
            calm = calm + 1 if self.archive.leaves_noise else 0
            if self._finished or calm > 1 or self.budget.spent:
                return

    def _problems(self, layering: Layering) -> list[Problem]:
        """The rows if they form curves, and otherwise a surrogate's grid, trusted less and more."""
        problem = layering.problem(self.data)
        if problem.scans:
            return [problem]
        self._grow()
        given = bool(self.rules.forms)
        if not given and (self._finished or self.budget.spent or len(self.data) < FEWEST_ROWS):
            return []
        grid = surrogate_grid(self.data, list(self.rules.order), self.random, self.budget)
        return [layering.problem(attrs.evolve(grid, w=grid.w / k), noisiest=1.0) for k in _DISTRUST]

    def _take_proposals(self, layering: Layering, problem: Problem, level: int) -> None:
        insist = level > 0 or bool(self.rules.forms)
        for proposal in layering.proposals(problem, level, 2 + level, insist):
            formula = proposal.formula
            if formula.key not in self.offered and formula.size <= 2 * self.rules.max_nodes + 20:
                self.offered.add(formula.key)
                self._take(proposal)
            if self.archive.exact:
                return

    def _take(self, proposal: Proposal) -> None:
        fit = self.archive.offer(proposal.formula)
        if fit is self.archive.best or self.first_layer is None:
            self.first_layer = proposal

    def _learn_noise(self, problem: Problem) -> None:
        """A formula's residuals hold all the noise and less of the signal than the data do."""
        best = self.archive.best
        if best is None or problem.data is not self.data:
            return
        for curves in (scan.curves for scan in problem.scans):
            residuals = residuals_of(best.formula, curves.data) / curves.data.w
            problem.learn_noise(
                roughness(attrs.evolve(curves, data=attrs.evolve(curves.data, y=residuals)))
            )

    def _grow(self) -> None:
        best = self.archive.best
        if best is None or self.archive.exact or best.formula.key in self.grown_from:
            return
        self.grown_from.add(best.formula.key)
        with self.budget.share(0.1):
            steps = list(grown(best, self.data, self.rules, self.budget))
        for fit in steps:
            self.archive.keep(fit)
        if steps:
            self.archive.offer(steps[-1].formula)

    @property
    def _finished(self) -> bool:
        best = self.archive.best
        if best is None or self.archive.exact:
            return best is not None
        if self.archive.is_exact(best):
            return False
        weak = best.rss > _WEAK * len(self.data) * self.data.spread**2
        return (weak or is_brief(best.formula)) and self.archive.leaves_noise

    def _as_a_whole(self) -> None:
        """Populations follow one another: from the archive, then from nothing, and so on."""
        inputs, idle, epoch = self.rules.open_inputs(self.data.inputs), 0, 0
        rules = attrs.evolve(self.rules, max_nodes=min(self.rules.max_approximate, _LARGEST_BRED))
        while inputs and self.archive.best and not (self._finished or self.budget.spent):
            before = self.archive.best.length
            afresh = epoch % 3 and not self.rules.forms
            seeds = [] if afresh else [copied(fit.formula) for fit in self.archive.front()]
            with self.budget.share(0.9, most=_POLISH if self.archive.leaves_noise else math.inf):
                bred = self._bred(seeds, Breeder(inputs, rules, self.random))
            for fit in bred:
                self.archive.offer(fit.formula)
            self._grow()
            epoch, idle = epoch + 1, 0 if self.archive.best.length < before - 1 else idle + 1
            if (
                not bred
                or self.archive.is_exact(self.archive.best)
                or idle >= (1 if self.archive.leaves_noise else 12)
            ):
                return

    def _bred(self, seeds: list[Node], breeder: Breeder) -> list[Fit]:
        """Those of one population's formulas that might earn a place in the archive."""
        sample = self.data.sample(_BREEDING_ROWS, self.random)
        reach = min(2 * math.pi * max(levels.max() for levels in sample.levels.values()), 200.0)

        def assess(formula: Node) -> Fit:
            return fit_formula(formula, sample, self.budget, Effort(10, 1), reach)

        bred = evolve(seeds, assess, breeder, self.budget, len(sample) * sample.resolution**2)
        front: list[Fit] = []
        for fit in bred:
            if not front or fit.formula.size < front[-1].formula.size:
                front.append(fit)
        return front[:8]
