"""The `emcee` sampler: search for modes, fit a proposal, and sample until convergence."""

from typing import ClassVar, Literal

import attrs
import numpy as np

from equifinal import Draws, Evaluator, InputError, ParameterSpace, Sampler, option

from ..evidence import prior_draws
from ..hierarchy.sampler import Hierarchy
from .chosen_moves import Chosen, sorted_moves
from .modes import find_modes
from .posterior import Posterior
from .stretches import FEWEST_STEPS, FEWEST_WALKERS, Plan, sample_chains
from .warm_up import warm_up

MOST_PARAMETERS = 200

# Of the budget that is left when each begins.
_SEARCH_SHARE, _WARM_UP_SHARE = 0.35, 0.5
_PRIOR_DRAWS = 4096


@attrs.frozen
class Emcee(Sampler):
    """Ensemble Markov chain Monte Carlo with emcee (Foreman-Mackey et al., 2013).

    It needs no starting point and no tuning. It searches the priors for modes, and runs several
    ensembles until R-hat between them is under 1.01 and every effective size reaches `ess`.
    """

    ess: int = option(
        2000, "The bulk and tail effective size wanted.", at_least=100, at_most=1_000_000
    )
    runs: int = option(4_000_000, "The most model runs to make.", at_least=1)
    ensembles: int = option(4, "Ensembles, which are the result's chains.", at_least=2, at_most=64)
    walkers: int | None = option(
        None,
        "Walkers in each ensemble. By default, to suit `ess` and the number of parameters.",
        at_least=FEWEST_WALKERS,
        at_most=4096,
    )
    searches: int = option(
        32,
        "Searches for modes. More are made while new modes turn up.",
        at_least=4,
        at_most=512,
    )
    moves: tuple[Chosen | tuple[Chosen, float], ...] = option(
        (),
        'As `["stretch"]` or `[["de", 0.8], ["kde", 0.2]]`. By default ours, tuned.',
    )

    ratio: ClassVar[Literal["unnormalised"]] = "unnormalised"
    targeted = True
    evidence = True

    def __attrs_post_init__(self) -> None:
        sorted_moves(self.moves, self.ensembles)

    @np.errstate(all="ignore")
    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        if self.moves:
            return self._jointly(space, rng, evaluate)
        hierarchy = Hierarchy(space, rng, evaluate, self.runs)
        draws = hierarchy.sample(self.ess, self.ensembles, self.walkers, self.searches)
        return draws or attrs.evolve(self, runs=hierarchy.left)._jointly(space, rng, evaluate)

    def _jointly(
        self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator
    ) -> Draws:
        d = len(space.names)
        if not 1 <= d <= MOST_PARAMETERS:
            raise InputError(
                f"emcee samples from 1 to {MOST_PARAMETERS} parameters with priors, and this study "
                f"has {d}. More need independent groups, and the default `moves`: see the manual's "
                "page on hierarchies."
            )
        plan = Plan.of(self.ess, self.runs, self.ensembles, self.walkers, self.moves, d)
        if self.runs < (fewest := max(FEWEST_STEPS * plan.fewest * self.ensembles, 200 * d)):
            problem = f"Chains need `runs` of at least {fewest:,}."
            return prior_draws(space, evaluate, self.runs, rng, problem)

        posterior = Posterior(space, evaluate, self.runs)
        modes = find_modes(posterior, self.searches, int(_SEARCH_SHARE * self.runs), rng)
        if len(modes.gaussians):
            searched = posterior.left
            posterior.keep_in_reach_of(modes.gaussians.centres, modes.gaussians.factors)
            warm = warm_up(
                posterior, modes.mixture(), self.ess, int(_WARM_UP_SHARE * searched), rng
            )
            diagnostics = {
                "searches": modes.searches,
                "search_runs": self.runs - searched,
                "warm_up_runs": searched - posterior.left,
                "components": len(warm.fitted),
            }
            if draws := sample_chains(posterior, plan, modes, warm, rng):
                return attrs.evolve(draws, diagnostics={**diagnostics, **draws.diagnostics})
        problem = "The search found no region in which runs are accepted and have any likelihood."
        return prior_draws(space, evaluate, min(posterior.left, _PRIOR_DRAWS), rng, problem)
