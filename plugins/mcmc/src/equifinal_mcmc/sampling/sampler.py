"""The `emcee` sampler: search for modes, then sample and retune in turn until convergence."""

import math
from typing import ClassVar, Literal

import attrs
import emcee
import numpy as np

from equifinal import Draws, Evaluator, InputError, ParameterSpace, Sampler, option

from ..hierarchy.sampler import Hierarchy
from .chains import Chains, start
from .convergence import LEAST_SIZE_A_WALKER, Convergence, assess, failing_nearby, unconfirmed_modes
from .modes import Modes, find_modes
from .moves import MixedMove
from .posterior import Posterior
from .tuning import Tuning

MOST_PARAMETERS = 200

_SEARCH_SHARE = 0.4
_WARM_UP = (4, 8, 12, 16, 20, 24, 28, 32)
_FIRST_LENGTH = 16
# Chains may grow to this many times their first length. Past that, retuning is the better bet.
_MOST_GROWTH = 8
_DRAWS_AN_EFFECTIVE_ONE = 6
_FEWEST_WALKERS = 8
_FEWEST_STEPS = 64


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
        at_least=_FEWEST_WALKERS,
        at_most=4096,
    )
    searches: int = option(
        32, "Searches for modes in each of up to four rounds.", at_least=4, at_most=512
    )

    ratio: ClassVar[Literal["unnormalised"]] = "unnormalised"
    targeted = True

    @np.errstate(all="ignore")
    def sample(self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator) -> Draws:
        hierarchy = Hierarchy(space, rng, evaluate, self.runs)
        draws = hierarchy.sample(self.ess, self.ensembles, self.walkers, self.searches)
        return draws or attrs.evolve(self, runs=hierarchy.left)._jointly(space, rng, evaluate)

    def _jointly(
        self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator
    ) -> Draws:
        if not 1 <= len(space.names) <= MOST_PARAMETERS:
            raise InputError(
                f"emcee samples from 1 to {MOST_PARAMETERS} parameters with priors, and this study "
                f"has {len(space.names)}."
            )
        fewest = max(_FEWEST_STEPS * _FEWEST_WALKERS * self.ensembles, 200 * len(space.names))
        if self.runs < fewest:
            problem = (
                f"Chains need `runs` of at least {fewest:,}, so these are weighted prior draws."
            )
            return Draws(evaluate(space.draw(self.runs, rng)).ids, problems=[problem])

        posterior = Posterior(space, evaluate, self.runs)
        modes = find_modes(posterior, self.searches, int(_SEARCH_SHARE * self.runs), rng)
        search_runs = self.runs - posterior.left
        state = None
        if len(modes.gaussians):
            count = self.ensembles * self._walkers(posterior)
            state = start(posterior, Tuning.initial(modes.mixture()).proposal(), count, rng)
        if state is None:
            problem = (
                "The search found no region in which runs are accepted and have any likelihood, "
                "so these are weighted prior draws."
            )
            return Draws(modes.pilot, problems=[problem])
        return _Run(self, posterior, modes, rng).finish(state, search_runs)

    def _walkers(self, posterior: Posterior) -> int:
        """As many as leave each one time to forget its start, since large batches are cheapest."""
        suited = min(self.ess // (LEAST_SIZE_A_WALKER + 1), 512) // self.ensembles
        wanted = self.walkers or max(suited, 2 * posterior.dimensions) // 8 * 8
        affordable = posterior.left // (self.ensembles * _FEWEST_STEPS)
        return max(min(wanted, affordable), _FEWEST_WALKERS)


class _Run:
    """Ever longer chains, each tuned on those before. Only the last are kept."""

    def __init__(
        self, options: Emcee, posterior: Posterior, modes: Modes, rng: np.random.Generator
    ) -> None:
        self._options, self._posterior, self._modes, self._rng = options, posterior, modes, rng
        self._tuning = Tuning.initial(modes.mixture())

    def finish(self, state: emcee.State, search_runs: int) -> Draws:
        posterior = self._posterior
        chains = self._chains(state)
        for done, steps in enumerate(_WARM_UP):
            # The more complex a posterior, the further its tails may reach beyond the fit.
            if done > self._tuning.complexity or (
                done > 1 and posterior.left < 8 * steps * chains.walkers
            ):
                break
            chains.advance(steps)
            chains = self._retuned(chains)
        steps = _FIRST_LENGTH
        while True:
            failed_before = posterior.failed
            convergence = self._prolong(chains, steps)
            if not convergence.problems or posterior.left < chains.walkers:
                break
            steps = 2 * chains.steps
            chains = self._retuned(chains)

        problems = list(convergence.problems)
        if problems:
            problems[-1] += f" The budget of {self._options.runs:,} runs is spent: raise `runs`."
        failed = posterior.failed - failed_before
        if failed:
            problems += failing_nearby(posterior, chains, self._rng)
        problems += unconfirmed_modes(self._modes, self._tuning.fitted, chains)
        return Draws(
            chains.ids.ravel(),
            -chains.log_likelihood.ravel(),
            chains=self._options.ensembles,
            effective_size=min(each["ess_bulk"] for each in convergence.figures.values()),
            problems=problems,
            diagnostics={
                "searches": self._modes.searches,
                "search_runs": search_runs,
                "walkers": chains.walkers // self._options.ensembles,
                "steps": chains.steps,
                "thin": chains.thin,
                "acceptance": chains.move.acceptance,
                "failed_while_sampling": failed,
            },
            parameter_diagnostics=convergence.figures,
        )

    def _prolong(self, chains: Chains, steps: int) -> Convergence:
        """Sample until converged, until retuning looks better, or until the budget is spent."""
        posterior, longest = self._posterior, _MOST_GROWTH * steps
        while True:
            chains.advance(min(steps - chains.steps, posterior.left // chains.walkers))
            convergence = assess(chains, posterior.space.names, self._options.ess)
            affordable = posterior.left // chains.walkers
            size = min(each["ess_bulk"] for each in convergence.figures.values())
            posterior.evaluate.announce(f"effective size {size:,.0f} of {self._options.ess:,}")
            if not convergence.problems or not affordable:
                return convergence
            steps = math.ceil(chains.steps * max(1.1 * convergence.shortfall, 1.2)) + chains.thin
            hopeful = not convergence.unsettled and steps <= longest
            if not hopeful and affordable >= 2 * chains.steps:
                return convergence

    def _chains(self, state: emcee.State) -> Chains:
        options, tuning = self._options, self._tuning
        self._posterior.keep_in_reach_of(np.r_[state.coords, self._modes.gaussians.centres])
        move = MixedMove(tuning.proposal(), tuning.settings, options.ensembles, self._rng)
        size = max(options.ess, LEAST_SIZE_A_WALKER * len(state.coords))
        return Chains(
            self._posterior, state, tuning.transport, move, _DRAWS_AN_EFFECTIVE_ONE * size
        )

    def _retuned(self, chains: Chains) -> Chains:
        positive = np.array([prior.low >= 0 for prior in self._posterior.space.priors.values()])
        self._tuning = self._tuning.after(chains, positive)
        return self._chains(chains.plain_state())
