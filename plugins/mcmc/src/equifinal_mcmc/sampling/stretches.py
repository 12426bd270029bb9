"""Sampling in ever longer stretches, each of which tunes the next. Only the last is kept."""

import math
from collections.abc import Sequence

import attrs
import emcee
import numpy as np

from equifinal import Draws, Floats, InputError

from .bridge_sampling import FIRST_RUNS, log_evidence
from .chains import Chains, flat, start
from .chosen_moves import OURS, Chosen, WithinEnsembles, sorted_moves
from .convergence import Convergence, assess, failing_nearby, long_enough
from .modes import Modes
from .moves import INDEPENDENCE, MixedMove, MoveSettings
from .posterior import Posterior
from .separate_modes import beyond_local_moves, unconfirmed
from .warm_up import WarmUp

FEWEST_WALKERS, FEWEST_STEPS = 8, 64

# Effective draws a walker. Many walkers make a large effective size before any has forgotten where
# it began, so chains are as long as emcee's manual advises, unless the proposal vouches for them.
_LONG, _SHORT = 50, 12
_MOST_WALKERS = 512
_FIRST_STEPS = 8
_MIXING_ACCEPTANCE = 0.25
# A stretch may grow to this many times its first length. Past that, retuning is the better bet.
_MOST_GROWTH = 8
_DRAWS_AN_EFFECTIVE_ONE = 6


@attrs.frozen(eq=False)
class Plan:
    """The sampler's options, checked against the number of parameters."""

    ess: int
    runs: int
    ensembles: int
    walkers: int | None
    fewest: int
    """Walkers an ensemble."""
    ours: Floats
    others: list[tuple[WithinEnsembles, float]]

    @classmethod
    def of(
        cls,
        ess: int,
        runs: int,
        ensembles: int,
        walkers: int | None,
        moves: Sequence[Chosen | tuple[Chosen, float]],
        dimensions: int,
    ) -> "Plan":
        ours, others = sorted_moves(moves, ensembles)
        spanning = any(move.ensemble_based for move, _ in others) or ours[-1] == 1
        fewest = max(FEWEST_WALKERS, spanning * (2 * dimensions + 4))
        if walkers and walkers < fewest:
            raise InputError(
                f'With {dimensions} parameters, these "moves" need "walkers" of at least {fewest}.'
            )
        return cls(ess, runs, ensembles, walkers, fewest, ours, others)

    @property
    def tuned(self) -> bool:
        return not (self.ours.any() or self.others)

    @property
    def crosses_valleys(self) -> bool:
        return bool(self.tuned or self.ours[INDEPENDENCE])


def sample_chains(
    posterior: Posterior, plan: Plan, modes: Modes, warm: WarmUp, rng: np.random.Generator
) -> Draws | None:
    """None if no walker finds a place to start."""
    run = _Run(posterior, plan, warm, rng)
    state = start(posterior, warm.proposal, plan.ensembles * run.walkers(), rng)
    if state is None:
        return None
    left = posterior.left
    problems = [] if plan.crosses_valleys else beyond_local_moves(warm.fitted, rng)
    chains, convergence, failed = run.converge(state, briefly=bool(problems))
    if convergence.problems and not problems:
        problems += convergence.problems
        problems[-1] += f" The budget of {plan.runs:,} runs is spent: raise `runs`."
    if warm.growing:
        problems.append(
            "The warm-up was still finding more of the posterior's tails when its share of the "
            "budget ended: raise `runs`."
        )
    if failed:
        problems += failing_nearby(posterior, chains, warm.proposal, rng)
    problems += unconfirmed(posterior, modes, warm.fitted, rng)
    runs = min(max((left - posterior.left) // 4, 4 * FIRST_RUNS), posterior.left)
    estimate, error = log_evidence(posterior, chains, warm.proposal, runs, rng)
    return Draws(
        chains.ids.ravel(),
        -chains.log_likelihood.ravel(),
        chains=plan.ensembles,
        effective_size=min(each["ess_bulk"] for each in convergence.figures.values()),
        problems=problems,
        diagnostics={
            "method": run.method(chains),
            "walkers": chains.walkers // plan.ensembles,
            "steps": chains.steps,
            "thin": chains.thin,
            "acceptance": chains.acceptance,
            "failed_while_sampling": failed,
        },
        parameter_diagnostics=convergence.figures,
        log_evidence=estimate,
        log_evidence_error=error,
    )


class _Run:
    def __init__(
        self, posterior: Posterior, plan: Plan, warm: WarmUp, rng: np.random.Generator
    ) -> None:
        self._posterior, self._plan, self._warm, self._rng = posterior, plan, warm, rng
        self._length = _SHORT if warm.covers and plan.crosses_valleys else _LONG
        self._earlier_ratios: list[Floats] = []
        # For the evidence, and for trying the runs beside the draws.
        self._reserve = min(posterior.left // 16, 32 * FIRST_RUNS)
        self._mixed = MixedMove(warm.proposal, self._weighted(MoveSettings()), plan.ensembles, rng)

    def walkers(self) -> int:
        """In each ensemble: as many as the chains' length allows, since large batches are cheap."""
        plan = self._plan
        suited = min(plan.ess // self._length, _MOST_WALKERS) // plan.ensembles
        affordable = self._posterior.left // (plan.ensembles * FEWEST_STEPS)
        return max(min(plan.walkers or suited // 2 * 2, affordable), plan.fewest)

    def converge(self, state: emcee.State, briefly: bool) -> tuple[Chains, Convergence, int]:
        """The last stretch, what is amiss with it, and how many of its runs failed."""
        chains = self._chains(state)
        chains.advance(min(_FIRST_STEPS, self._affordable(chains) // 4))
        while True:
            steps, failed = 2 * max(chains.steps, _FIRST_STEPS), self._posterior.failed
            chains = self._retuned(chains)
            convergence = self._prolong(chains, steps)
            if briefly or not convergence.problems or self._affordable(chains) < chains.steps:
                return chains, convergence, self._posterior.failed - failed

    def _prolong(self, chains: Chains, steps: int) -> Convergence:
        """Sample until converged, until retuning looks better, or until the budget is spent."""
        longest = _MOST_GROWTH * max(steps, self._length)
        while True:
            chains.advance(min(steps - chains.steps, self._affordable(chains)))
            convergence = assess(chains, self._posterior.space.names, self._needed(chains.walkers))
            if not convergence.problems and not self._proposal_suffices(chains):
                problem = "The proposal is too thin in places for chains this short."
                unsettled, self._length = self._length == _SHORT, _LONG
                convergence = Convergence(convergence.figures, [problem], 1.5, unsettled)
            if not convergence.problems or not self._affordable(chains):
                return convergence
            self._posterior.evaluate.announce(convergence.problems[0].rstrip("."))
            steps = math.ceil(chains.steps * max(1.1 * convergence.shortfall, 1.2)) + chains.thin
            hopeful = not convergence.unsettled and steps <= longest
            if not hopeful and self._affordable(chains) >= 2 * chains.steps:
                return convergence

    def _proposal_suffices(self, chains: Chains) -> bool:
        """Where independence steps do the mixing, an effective size cannot see what they miss."""
        if self._mixed.acceptance[INDEPENDENCE] < _MIXING_ACCEPTANCE:
            return self._length == _LONG
        latest = np.concatenate(self._mixed.log_ratios)
        every = np.concatenate([*self._earlier_ratios, latest])
        return long_enough(every, len(latest) / chains.walkers, self._plan.ess)

    def _needed(self, walkers: int) -> int:
        return max(self._plan.ess, self._length * walkers)

    def _affordable(self, chains: Chains) -> int:
        return max(self._posterior.left - self._reserve, 0) // chains.walkers

    def _chains(self, state: emcee.State) -> Chains:
        plan = self._plan
        moves = [(self._mixed, 1 if plan.tuned else plan.ours.sum()), *plan.others]
        most_draws = _DRAWS_AN_EFFECTIVE_ONE * self._needed(len(state.coords))
        return Chains(self._posterior, state, moves, plan.ensembles, most_draws, self._rng)

    def _retuned(self, chains: Chains) -> Chains:
        state, ensembles = chains.state, chains.ensembles
        self._earlier_ratios += self._mixed.log_ratios
        settings = self._weighted(self._mixed.tuned(flat(chains.points).var(axis=0)))
        self._mixed = MixedMove(self._warm.proposal, settings, ensembles, self._rng)
        kept = np.arange(chains.walkers).reshape(ensembles, -1)[:, : self.walkers()].ravel()
        return self._chains(
            emcee.State(state.coords[kept], state.log_prob[kept], state.blobs[kept])
        )

    def _weighted(self, settings: MoveSettings) -> MoveSettings:
        if not (ours := self._plan.ours).any():
            return settings
        return attrs.evolve(settings, weights=tuple(ours / ours.sum()))

    def method(self, chains: Chains) -> list[str]:
        plan = self._plan
        ours = self._mixed.settings.weights if plan.tuned else plan.ours
        weights = [*zip(OURS.values(), ours, strict=True), *((x.label, w) for x, w in plan.others)]
        moves = "; ".join(f"{label}, {weight:.0%}" for label, weight in weights if weight)
        thinned = f", of which 1 in {chains.thin} was kept"
        mapped = ", after a triangular transport map (Parno and Marzouk, 2018)"
        return [
            "Modes were sought from prior draws by BFGS and an evolution strategy. From them, a "
            f"{len(self._warm.fitted)}-component mixture was fitted to the posterior by population "
            "Monte Carlo (Cappé et al., 2008), in unconstrained coordinates"
            f"{mapped * bool(self._posterior.transport.stages)}.",
            f"{plan.ensembles} ensembles of {chains.walkers // plan.ensembles} walkers started "
            f"from that mixture. After a burn-in they took {chains.steps:,} steps in emcee "
            f"{emcee.__version__} (Foreman-Mackey et al., 2013), with all tuning fixed"
            f"{thinned * (chains.thin > 1)}. The moves were: {moves}.",
            "The evidence is by bridge sampling with that mixture (Meng and Wong, 1996).",
        ]
