"""Sampling a hierarchy: search, warm up, sample until converged, and estimate the evidence."""

import contextlib
import math
from typing import Any

import numpy as np

from equifinal import Draws, Evaluator, Floats, ParameterSpace

from ..diagnostics import chain_figures, cut_off, shortcomings
from ..evidence import prior_draws
from .chains import Chains
from .evidence import log_evidence
from .factorisation import Factorisation, OutOfRuns, owners
from .search import find_modes, pilot
from .transport import Surface, Transport

_WARM_UP = (20, 40, 80)
_EFFECTIVE_DRAWS_A_CHAIN, _FEWEST_WALKERS, _MOST_WALKERS = 60, 2, 8
_FEWEST_KEPT, _FEWEST_KEPT_A_CHAIN, _SHORTEST_CHAIN = 2000, 125, 8
# Chains that have not gained a quarter of the size wanted in so many sweeps are tuned anew.
_PATIENCE = 600
_EVIDENCE_SHARE, _LEAST_EVIDENCE_RUNS = 0.25, 20_000
_PROBES, _PROBE_STEP = 2048, 0.3

METHOD = (
    "{chains} independent chains of Metropolis-within-Gibbs were run from dispersed starts, with "
    "tuning fixed after a warm-up. The parameters of each of {groups:,} groups were updated by "
    "independence and random-walk proposals from its Laplace approximation; the shared parameters "
    "by such proposals too, jointly with the groups' at fixed standard scores in those "
    "approximations, and alone in the non-centred form."
)


class Hierarchy:
    """`left` is what remains of the budget, for another sampler if this one does not apply."""

    def __init__(
        self, space: ParameterSpace, rng: np.random.Generator, evaluate: Evaluator, runs: int
    ) -> None:
        self._space, self._rng, self._evaluate = space, rng, evaluate
        self._budget = self.left = runs

    @np.errstate(all="ignore")
    def sample(self, ess: int, ensembles: int, walkers: int | None, searches: int) -> Draws | None:
        """None unless the posterior factorises, and most of its parameters are the groups' own."""
        if (groups := getattr(self._evaluate, "groups", None)) is None:
            return None
        owner = owners(self._space, groups[0])
        if len(set(owner) - {-1}) < 2 or (owner >= 0).mean() <= 0.5:
            return None
        posterior = Factorisation(self._space, self._evaluate, owner, groups[1], self._budget)
        suited = ess // (_EFFECTIVE_DRAWS_A_CHAIN * ensembles)
        count = ensembles * (walkers or min(max(suited, _FEWEST_WALKERS), _MOST_WALKERS))
        run = _Run(posterior, ess, count, self._rng)
        try:
            starts = pilot(posterior, 2 * searches, self._rng)
            if any(posterior.holds_at(x, self._rng) for x in starts[:1]):
                return run.finish(starts, 2 * searches)
        except OutOfRuns:
            problem = f"The budget of {self._budget:,} runs was spent before the chains began"
            return run.prior_draws(f"{problem}: raise `runs`.")
        self.left = posterior.left
        return None


class _Kept:
    """The chains' states, thinned so that between `least` and twice as many of each remain."""

    def __init__(self, least: int) -> None:
        self.states: list[tuple[Floats, Floats, Floats]] = []
        self._least, self.sweeps, self.thin = least, 0, 1

    def add(self, chains: Chains) -> None:
        self.sweeps += 1
        if self.sweeps % self.thin == 0:
            self.states.append((chains.shared, chains.own, chains.log_density))
        if len(self.states) == 2 * self._least:
            self.states, self.thin = self.states[1::2], 2 * self.thin

    def end_to_end(self) -> list[Floats]:
        """The shared points, the groups' own and the log-densities, one chain after another."""
        return [np.concatenate(np.stack(x, axis=1)) for x in zip(*self.states, strict=True)]


class _Run:
    def __init__(
        self, posterior: Factorisation, ess: int, count: int, rng: np.random.Generator
    ) -> None:
        self._posterior, self._ess, self._count, self._rng = posterior, ess, count, rng
        self._budget, self._announce = posterior.left, posterior.evaluate.announce
        wanted = max(max(2 * ess, _FEWEST_KEPT) // count, _FEWEST_KEPT_A_CHAIN)
        self._least = max(min(wanted, self._budget // (8 * count)), _SHORTEST_CHAIN)
        # Each kept draw takes one run more, and so does the evidence.
        posterior.reserve = 2 * self._least * count + self._budget // 10

    def prior_draws(self, problem: str) -> Draws:
        posterior, count = self._posterior, min(self._posterior.left, _FEWEST_KEPT)
        return prior_draws(posterior.space, posterior.evaluate, count, self._rng, problem)

    def finish(self, starts: Floats, searches: int) -> Draws:
        posterior, rng = self._posterior, self._rng
        modes = find_modes(posterior, starts, searches, rng)
        search_runs = self._budget - posterior.left
        surfaces = [
            Surface.tangent(posterior, modes.shared[k], modes.own[:, k])
            for k in range(len(modes.shared))
        ]
        transport = Transport(modes.shared, surfaces).refitted(posterior, modes.shared, rng)
        chains = Chains(posterior, transport, self._count, rng)
        if not np.isfinite(chains.log_density).all():
            return self.prior_draws("Runs around the modes fail, so the chains could not start.")
        for sweeps in _WARM_UP:
            self._warm_up(chains, sweeps)
        kept, failed = self._sample(chains)

        posterior.reserve = 0
        shared, own, log_density = kept.end_to_end()
        values, common, log_priors = posterior.priors(shared, own)
        posterior.spend(len(values))
        runs = posterior.evaluate(values)
        figures = self._figures(values, np.arange(values.shape[1]))
        problems = shortcomings(figures, self._ess)
        if problems:
            problems[-1] += f" The budget of {self._budget:,} runs is spent: raise `runs`."
        if not np.allclose(
            common + log_priors.sum(axis=1) + runs.log_likelihood, log_density, 1e-8, 1e-5
        ):
            problems.append(
                "The groups are not independent everywhere: whole runs differ from the sum of "
                'their groups. Correct "own" and "groups", or leave them out.'
            )
        if failed:
            problems += self._failing_nearby(chains.transport, shared, own)
        share = max(_EVIDENCE_SHARE * (self._budget - posterior.left), _LEAST_EVIDENCE_RUNS)
        estimate, error = log_evidence(
            posterior, chains.transport, min(int(share), posterior.left), rng
        )
        if not (known := estimate > -np.inf):
            problems.append("The budget was spent before the evidence was known: raise `runs`.")
        diagnostics = {
            "method": METHOD.format(chains=self._count, groups=len(posterior.own)),
            "groups": len(posterior.own),
            "searches": modes.searches,
            "search_runs": search_runs,
            "steps": kept.sweeps,
            "thin": kept.thin,
            "failed_while_sampling": failed,
        }
        return Draws(
            runs.ids,
            -runs.log_likelihood,
            chains=self._count,
            effective_size=min(each["ess_bulk"] for each in figures.values()),
            problems=problems + modes.problems,
            parameter_diagnostics=figures,
            diagnostics=diagnostics,
            log_evidence=estimate if known else None,
            log_evidence_error=error if known else None,
        )

    def _warm_up(self, chains: Chains, sweeps: int) -> None:
        self._announce("warming up")
        draws = []
        for _ in range(sweeps):
            chains.sweep(tune=True)
            draws.append(chains.shared)
        chains.retune(np.concatenate(draws[sweeps // 4 :]))

    def _sample(self, chains: Chains) -> tuple[_Kept, int]:
        """Until converged or out of runs. It also gives the number of runs that failed."""
        posterior, patience = self._posterior, _PATIENCE
        kept, failed, length = _Kept(self._least), posterior.failed, self._least
        with contextlib.suppress(OutOfRuns):
            while True:
                while kept.sweeps < length:
                    chains.sweep()
                    kept.add(chains)
                size, problems = self._assess(kept)
                if not problems:
                    break
                self._announce(problems[0].rstrip("."))
                length = math.ceil(length * min(max(1.1 * self._ess / max(size, 1), 1.2), 2))
                affordable = (posterior.left - posterior.reserve) // (3 * self._count)
                if kept.sweeps >= patience and size < self._ess / 4 and affordable > 4 * length:
                    chains.retune(kept.end_to_end()[0])
                    self._warm_up(chains, kept.sweeps // 4)
                    kept, failed, patience = _Kept(self._least), posterior.failed, 4 * patience
        if len(kept.states) < _SHORTEST_CHAIN:
            raise OutOfRuns
        return kept, posterior.failed - failed

    def _assess(self, kept: _Kept) -> tuple[float, list[str]]:
        """The shared parameters are few and mix slowest, so they are judged first."""
        values = self._posterior.priors(*kept.end_to_end()[:2])[0]
        for columns in self._posterior.shared, self._posterior.own.ravel():
            figures = self._figures(values, columns[columns < values.shape[1]])
            if figures and (problems := shortcomings(figures, self._ess)):
                return min(min(x["ess_bulk"], x["ess_tail"]) for x in figures.values()), problems
        return self._ess, []

    def _figures(self, values: Floats, columns: Any) -> dict[str, dict[str, float]]:
        names = self._posterior.space.names
        return {names[k]: chain_figures(values[:, k].reshape(self._count, -1)) for k in columns}

    def _failing_nearby(self, transport: Transport, shared: Floats, own: Floats) -> list[str]:
        """Failures out in the proposals' tails are harmless, so try a short step from the draws."""
        posterior, rng = self._posterior, self._rng
        chosen = rng.integers(len(shared), size=min(_PROBES, posterior.left // 2))
        shared, own, main = shared[chosen], own[chosen], transport.shared[0]
        scores = transport.own(shared)[0].scores(own) + _PROBE_STEP * rng.standard_normal(own.shape)
        shared = main.placed(main.scores(shared) + _PROBE_STEP * rng.standard_normal(shared.shape))
        values, common, _ = posterior.priors(shared, transport.own(shared)[0].placed(scores))
        posterior.spend(len(values))
        return cut_off(posterior.evaluate(values[common > -np.inf]).failed.sum() / len(values))
