"""The evidence, by the optimal bridge between the chains and the proposal (Meng and Wong, 1996)."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from equifinal import Floats
from equifinal_glue import StudentMixture

from ..diagnostics import effective_size
from ..evidence import WANTED_ERROR, log_mean, under_constraints
from .chains import Chains, flat
from .posterior import Posterior

FIRST_RUNS = 2048


def log_evidence(
    posterior: Posterior,
    chains: Chains,
    proposal: StudentMixture,
    runs: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """With its standard error. It draws from the proposal until that is small, or `runs` end."""
    every = math.ceil(chains.log_density.size / (8 * FIRST_RUNS))
    points, log_density = chains.points[:, :, ::every], chains.log_density[:, :, ::every]
    sampled = log_density.ravel() - proposal.log_density(flat(points))
    sampled, drawn = sampled.reshape(len(points), -1), np.empty(0)
    estimate = error = math.inf
    while error > WANTED_ERROR and (count := min(max(len(drawn), FIRST_RUNS), runs - len(drawn))):
        posterior.evaluate.announce("estimating the evidence")
        points = proposal.draw(count, rng)
        drawn = np.r_[drawn, posterior(points).log_density - proposal.log_density(points)]
        estimate, error = _bridged(sampled, drawn)
    return under_constraints(estimate, error, posterior.space, rng)


def _bridged(sampled: Floats, drawn: Floats) -> tuple[float, float]:
    """From the log of posterior over proposal at the `(chains, draws)`, and at the proposal's own.

    The error is that of Frühwirth-Schnatter (2004).
    """
    log_odds = math.log(effective_size(sampled) / len(drawn))

    def overlaps(estimate: float) -> tuple[Floats, Floats]:
        return expit(estimate - log_odds - sampled), expit(drawn + log_odds - estimate)

    def imbalance(estimate: float) -> float:
        own, other = overlaps(estimate)
        return float(own.mean() * math.exp(log_odds) - other.mean())

    if log_mean(drawn)[0] == -np.inf:
        return -log_mean(-sampled.ravel())[0], math.inf
    every = np.r_[sampled.ravel(), drawn[drawn > -np.inf]]
    estimate = brentq(imbalance, every.min() - 50, every.max() + 50, maxiter=2000)
    own, other = overlaps(estimate)
    variance = own.var() / own.mean() ** 2 / effective_size(own)
    return estimate, math.sqrt(variance + other.var() / other.mean() ** 2 / len(drawn))
