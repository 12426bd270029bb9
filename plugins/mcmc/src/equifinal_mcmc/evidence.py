"""What every estimate of the evidence needs, and the plainest: the mean weight of prior draws."""

import math

import numpy as np
from scipy.special import logsumexp

from equifinal import Draws, Evaluator, Floats, ParameterSpace

WANTED_ERROR = 0.02

_BATCH, _MOST_BATCHES = 4096, 256


def log_mean(log_weights: Floats) -> tuple[float, float]:
    """The log of the mean weight, and its standard error."""
    if not (log_weights > -np.inf).any():
        return -math.inf, math.inf
    estimate = float(logsumexp(log_weights)) - math.log(len(log_weights))
    return estimate, float(np.exp(log_weights - estimate).std() / math.sqrt(len(log_weights)))


def under_constraints(
    estimate: float, error: float, space: ParameterSpace, rng: np.random.Generator
) -> tuple[float, float]:
    """Constraints cut the priors down, and what they leave must have a mass of 1."""
    allowed = tried = 0
    while space.constrained and tried < _MOST_BATCHES * _BATCH:
        allowed += int(space.allowed(space.from_unit(rng.random((_BATCH, len(space.names))))).sum())
        tried += _BATCH
        if allowed and 1 / allowed - 1 / tried < (WANTED_ERROR / 4) ** 2:
            break
    if allowed == tried:
        return estimate, error
    allowed = max(allowed, 1)
    return estimate - math.log(allowed / tried), math.sqrt(error**2 + 1 / allowed - 1 / tried)


def prior_draws(
    space: ParameterSpace, evaluate: Evaluator, count: int, rng: np.random.Generator, problem: str
) -> Draws:
    """What is left to give when chains cannot be run."""
    runs = evaluate(space.draw(count, rng))
    estimate, error = log_mean(np.where(runs.accepted, runs.log_likelihood, -np.inf))
    problems = [f"{problem} These are weighted prior draws."]
    return Draws(runs.ids, problems=problems, log_evidence=estimate, log_evidence_error=error)
