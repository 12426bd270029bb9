"""The evidence, by importance sampling squared (Tran, Scharth, Pitt and Kohn, 2013).

Each draw of the shared parameters is weighted by the product of unbiased estimates of the groups'
integrals, so the mean weight is unbiased too.
"""

import contextlib
import math

import numpy as np

from equifinal import Floats

from ..evidence import WANTED_ERROR, log_mean, under_constraints
from .factorisation import Factorisation, OutOfRuns
from .mixtures import log_total
from .transport import Transport

_LEAST_DRAWS = 256
_REPEATS, _FEWEST_INNER, _MOST_INNER_VARIANCE = 8, 8, 0.5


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
            # Where runs fail, a batch costs more than it seems to, and a large one could be lost.
            count = min(max(posterior.batch // inner, 1), affordable // 4 + 1, _LEAST_DRAWS)
            shared = proposal.draw(rng.random((count, 1 + posterior.shared.size)))
            common, integrals = _integrals(posterior, transport, shared, inner, rng)
            found = common + integrals.sum(axis=1) - proposal.log_density(shared)
            log_weights = np.r_[log_weights, found]
            error = log_mean(log_weights)[1]
            posterior.evaluate.announce(f"estimating the evidence: error {error:.2f}")
            if len(log_weights) >= 4 * _LEAST_DRAWS and error < WANTED_ERROR:
                break
    return under_constraints(*log_mean(log_weights), posterior.space, rng)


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
