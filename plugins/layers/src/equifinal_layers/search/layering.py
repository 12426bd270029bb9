"""The layer-function search: one input at a time, with backtracking.

A form in one input is fitted to every curve along it. Each constant that differs among the curves
is the output of a problem with one input fewer, which is solved in the same way. Its formula takes
the constant's place, and the family is refitted, which sharpens the constants that are left.
"""

import math
from collections.abc import Iterator

import attrs

from ..fitting.budget import Budget
from ..fitting.curves import curves_along
from ..fitting.data import Data
from ..fitting.families import Family, fit_family, level_means, parameter_data, tied
from ..fitting.formulas import Fit, fit_formula, flat_fit
from ..trees import SINUSOIDS, Node
from .noise import noise_bound
from .racing import Candidate, Race
from .rules import Rules
from .simplification import simplified

_PER_PARAMETER = 8.0  # nats, as a forecast of the formula that a local constant will need
_PRECISE = 1e-6  # noise so far below the signal that a wrong formula will not pass by chance
_UNDERSTATED = 1.5  # how much noisier than its standard errors say a parameter may be


@attrs.define(eq=False)
class Problem:
    """Some rows, the race of forms along each input, and the least noise seen in them."""

    data: Data
    races: dict[int, Race]
    noise: float
    families: dict[Candidate, Family | None] = attrs.field(factory=dict)

    @property
    def precise(self) -> bool:
        return self.noise < _PRECISE * self.data.spread

    def explains(self, rss: float, dof: int, slack: float = 1.15) -> bool:
        return rss <= self.noise**2 * (slack * dof + 3.5 * math.sqrt(2 * dof) + 1)

    def solved_by(self, fit: Fit) -> bool:
        return self.explains(fit.rss, max(len(self.data) - len(fit.formula.constants()), 0))

    def learn_noise(self, noise: float) -> None:
        self.noise = max(min(self.noise, noise), self.data.resolution)

    def learn_from(self, family: Family) -> None:
        """A form's residuals bound the noise, if there are enough of them."""
        scatter = family.scatter(0)
        if family.dof >= 8 or (family.dof and scatter < self.data.resolution):
            self.learn_noise(scatter * (1 + 2 / math.sqrt(family.dof)))

    def ranked(self) -> list[Candidate]:
        """By misfit, the number of parameters and the form's cost."""
        scored = []
        for race in self.races.values():
            excess = [c.family.rss / self.noise**2 - c.family.dof for c in race.candidates]
            rows = len(race.sample.data)
            # Each input has its own sample of the noise, so its best form sets its baseline.
            baseline = min([*excess, 2.5 * math.sqrt(2 * rows)])
            for candidate, over in zip(race.candidates, excess, strict=True):
                family, scale = candidate.family, max(candidate.family.dof, 8)
                misfit = 0.5 * min(rows, 200) * math.log1p((over - baseline) / scale)
                parameters = _PER_PARAMETER * family.local + len(family.constants)
                scored.append((misfit + parameters + candidate.form.cost, candidate))
        return [candidate for _, candidate in sorted(scored, key=lambda pair: pair[0])]


@attrs.define(eq=False)
class Layering:
    """Problems are remembered, so that a second pass with more effort repeats no work."""

    rules: Rules
    budget: Budget
    problems: dict[bytes, Problem] = attrs.field(factory=dict)

    def problem(self, data: Data, noisiest: float = math.inf) -> Problem:
        key = data.y.tobytes() + data.w.tobytes() + repr(data.inputs).encode()
        if key not in self.problems:
            found = [curves_along(data, index) for index in self.rules.next_inputs(data.inputs)]
            races = {x.along: Race(x, self.rules, self.budget) for x in found if x}
            problem = self.problems[key] = Problem(data, races, min(noisiest, data.spread))
            problem.learn_noise(min((noise_bound(x) for x in found if x), default=math.inf))
            self.budget.charge(len(data) * len(data.inputs) / 10 + 300)
        return self.problems[key]

    def proposals(
        self, problem: Problem, level: int, width: int, force: bool
    ) -> Iterator[tuple[Node, int]]:
        """Formulas and first inputs, from the best `width` forms that fit, or by `force`."""
        self._run_races(problem, level)
        ranked = problem.ranked()
        fitting = [c for c in ranked if problem.explains(c.family.rss, c.family.dof, slack=2)]
        for candidate in fitting[:width] or ranked[: int(force)]:
            family = self._on_all_curves(problem, candidate)
            if family is None:
                continue
            # A form that misses the noise can give no more than an approximation, so it gets less.
            adequate = bool(self.rules.forms) or problem.explains(family.rss, family.dof, slack=4)
            if not (adequate or force):
                continue
            with self.budget.share(0.6 if adequate else 0.05):
                formula, solved = self._resolved(family, problem.noise, level if adequate else 0)
            yield formula, family.curves.along
            if self.budget.spent or not adequate or (not solved and _loses_nothing(family)):
                return

    def _run_races(self, problem: Problem, level: int) -> None:
        for reached in range(level + 1):
            for race in problem.races.values():
                race.deepen(reached, problem.noise)
                for _, family in race.candidates:
                    problem.learn_from(family)
            for _, best in problem.ranked()[:1]:
                if best.local <= 1 and problem.explains(best.rss, best.dof, slack=1):
                    return

    def _on_all_curves(self, problem: Problem, candidate: Candidate) -> Family | None:
        curves = problem.races[candidate.family.curves.along].curves
        if candidate not in problem.families:
            problem.families[candidate] = candidate.form.family(curves, problem.noise, self.budget)
        return problem.families[candidate]

    def _resolved(self, family: Family, noise: float, level: int) -> tuple[Node, bool]:
        """The family as one formula, and whether each parameter's own formula fits."""
        given, all_solved = self.rules.forms.get(family.curves.along), True
        if given:
            family = attrs.evolve(family, formula=given.named(family.formula))
        while family.local and len(family.curves) > 1:
            found = self._easiest_parameter(family, noise, level)
            if found is None:
                break
            parameter, explanation, solved = found
            all_solved &= solved
            level = level if solved else 0
            formula = family.formula.substitute({parameter: explanation})
            local = [each for each in family.constants[: family.local] if each is not parameter]
            family = fit_family(formula, local, family.values(), family.curves, noise, self.budget)
            family = tied(family, noise, self.budget)
        return family.settled({}), all_solved

    def _easiest_parameter(
        self, family: Family, noise: float, level: int
    ) -> tuple[Node, Node, bool] | None:
        """A local constant and its formula: the best determined one that can be solved."""
        tables = {
            each: data
            for k, each in enumerate(family.constants[: family.local])
            if (data := parameter_data(family, k, noise, self.budget))
        }
        ordered = sorted(tables, key=lambda each: -(len(tables[each]) ** 2) * tables[each].spread)
        unsolved = []
        for each in ordered:
            problem = self.problem(tables[each], _UNDERSTATED)
            with self.budget.share(1 if len(tables) == 1 else 0.6):
                fit = self._solution(problem, level)
            if problem.solved_by(fit):
                return each, fit.formula, True
            unsolved.append((fit.rss / len(problem.data), each, fit.formula))
        return (*min(unsolved, key=lambda found: found[0])[1:], False) if unsolved else None

    def _solution(self, problem: Problem, most_effort: int) -> Fit:
        data, budget, best = problem.data, self.budget, flat_fit(problem.data)
        given = any(index in self.rules.forms for index in data.inputs)
        if not data.inputs or (problem.explains(best.rss, len(data) - 1, slack=1) and not given):
            return best
        if data.inputs == (self.rules.category,):
            return fit_formula(level_means(data, *data.inputs, self.rules.levels), data, budget)
        alone = len(set(data.inputs) - {self.rules.category}) == 1
        for level in range(most_effort + 1):
            for formula, _ in self.proposals(problem, level, 4 if alone else 2, alone or given):
                fit = simplified(fit_formula(formula, data, budget), data, budget)
                replaces_flat = given and best.formula.scalar
                best = fit if replaces_flat or fit.length < best.length else best
                if problem.solved_by(best) and (problem.precise or is_brief(best.formula)):
                    return best
        return best


def _loses_nothing(family: Family) -> bool:
    """One parameter carries all that the curves hold, unless a sinusoid makes it ambiguous."""
    inside = (x for node in family.formula.walk() if node.op in SINUSOIDS for x in node.walk())
    return family.local == 1 and family.constants[0] not in inside


def is_brief(formula: Node) -> bool:
    """So short for its inputs that no search of longer forms could better it."""
    return formula.size <= 2 + 3 * len(formula.used_inputs())
