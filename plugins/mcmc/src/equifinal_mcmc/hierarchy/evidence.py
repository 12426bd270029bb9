"""The evidence, by importance sampling squared (Tran, Scharth, Pitt and Kohn, 2013).

Each draw of the shared parameters is weighted by the product of unbiased estimates of the groups'
integrals, so the mean weight is unbiased too.
"""

import contextlib
import math

import numpy as np

from equifinal import Floats, ParameterSpace

from .factorisation import Factorisation, OutOfRuns
from .mixtures import log_total
from .transport import Transport

_WANTED_ERROR = 0.02
_LEAST_DRAWS = 256
_REPEATS, _FEWEST_INNER, _MOST_INNER_VARIANCE = 8, 8, 0.5
_PRIOR_DRAWS, _MOST_PRIOR_BATCHES = 1024, 1000


def log_evidence(
    posterior: Factorisation, transport: Transport, runs: int, rng: np.random.Generator
) -> tuple[float, float]:
    """With its standard error, from about so many runs at most."""
    proposal, log_weights = transport.shared[:, None].defended(), np.empty(0)
    last, inner = posterior.left - runs, _FEWEST_INNER
    with contextlib.suppress(OutOfRuns):
        centre = np.tile(
            transport.shared.centres[transport.shared.log_masses.argmax()], (_REPEATS, 1)
        )
        while 2 * inner * _LEAST_DRAWS <= runs:
            _, repeats = _integrals(posterior, transport, centre, inner, rng)
            if repeats.var(axis=0, ddof=1).sum() <= _MOST_INNER_VARIANCE:
                break
            inner *= 2
        while (affordable := (posterior.left - last) // (inner + 1)) > 0:
            count = min(max(posterior.batch // inner, 1), affordable, _LEAST_DRAWS)
            shared = proposal.draw(rng.random((count, 1 + posterior.shared.size)))
            common, integrals = _integrals(posterior, transport, shared, inner, rng)
            found = common + integrals.sum(axis=1) - proposal.log_density(shared)
            log_weights = np.r_[log_weights, found]
            error = log_mean(log_weights)[1]
            posterior.evaluate.announce(f"estimating the evidence: error {error:.2f}")
            if len(log_weights) >= 4 * _LEAST_DRAWS and error < _WANTED_ERROR:
                break
    (estimate, error), (share, its_error) = log_mean(log_weights), _allowed(posterior.space, rng)
    return estimate - share, math.hypot(error, its_error)


def _integrals(
    posterior: Factorisation,
    transport: Transport,
    shared: Floats,
    inner: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The shared log-prior, and the log of each group's integral, from a Latin hypercube."""
    mixtures = transport.own(shared)
    proposal, centres = mixtures.defended()[:, None], mixtures.centres[0]
    shape = inner, *centres.shape[:2], 1 + centres.shape[2]
    strata = rng.permuted(np.broadcast_to(np.arange(inner)[:, None, None, None], shape), axis=0)
    own = proposal.draw((strata + rng.random(shape)) / inner)
    common, central = posterior(shared, centres)
    factors = np.full(own.shape[:-1], -np.inf)
    # Where the centres fail as a whole, nothing tells which groups are to blame for a failure.
    sound = (central > -np.inf).any(axis=1)
    for runs, known in (sound, True), (~sound, False):
        given, fallback = np.tile(shared[runs], (inner, 1)), np.tile(centres[runs], (inner, 1, 1))
        found = posterior(given, own[:, runs].reshape(fallback.shape), fallback if known else None)
        factors[:, runs] = found[1].reshape(factors[:, runs].shape)
    return common, log_total(factors - proposal.log_density(own)) - math.log(inner)


def log_mean(log_weights: Floats) -> tuple[float, float]:
    """The log of the mean weight, and its standard error."""
    if not (log_weights > -np.inf).any():
        return -math.inf, math.inf
    estimate = float(log_total(log_weights)) - math.log(len(log_weights))
    return estimate, float(np.exp(log_weights - estimate).std() / math.sqrt(len(log_weights)))


def _allowed(space: ParameterSpace, rng: np.random.Generator) -> tuple[float, float]:
    """The log of the share of the priors that the constraints allow, and its standard error."""
    allowed = np.empty(0, bool)
    while allowed.sum() < _PRIOR_DRAWS or log_mean(np.log(allowed * 1.0))[1] > _WANTED_ERROR / 2:
        values = space.from_unit(rng.random((_PRIOR_DRAWS, len(space.names))))
        allowed = np.r_[allowed, space.allowed(values)]
        if len(allowed) >= _MOST_PRIOR_BATCHES * _PRIOR_DRAWS:
            break
    return log_mean(np.log(allowed * 1.0))
