"""What converged chains can still get wrong where the posterior has separate modes."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from equifinal import Floats, Ints
from equifinal_glue import Mixture

from .modes import Modes
from .posterior import Posterior

_DRAWS_A_COMPONENT = 32
# Shares of the whole mass.
_LEAST_OVERLAP, _LEAST_MODE, _MOST_LONE = 1e-5, 1e-3, 0.02


def unconfirmed(
    posterior: Posterior, modes: Modes, fitted: Mixture, rng: np.random.Generator
) -> list[str]:
    """The mass of modes that one search alone reached estimates what none did (Good, 1953)."""
    if modes.confirmed:
        return []
    cluster, masses = _clusters(fitted, rng)
    arrivals, _ = posterior.transport.forward(modes.arrivals)
    reached = cluster[fitted.memberships(fitted.whitened(arrivals))[0].argmax(axis=0)]
    lone = masses[np.bincount(reached, minlength=len(masses)) <= 1].sum()
    if lone <= _MOST_LONE:
        return []
    return [
        f"{lone:.0%} of the posterior lies in modes that at most one of {modes.searches} searches "
        "reached, so more may have been missed. Raise `searches` and `runs`, or narrow the priors."
    ]


def beyond_local_moves(fitted: Mixture, rng: np.random.Generator) -> list[str]:
    """Walkers that cannot cross a valley keep whatever shares of the modes they began with."""
    if (count := int(np.sum(_clusters(fitted, rng)[1] > _LEAST_MODE))) < 2:
        return []
    return [
        f"The posterior has {count} separate modes, and these `moves` cannot give them their "
        'shares. Add "independence" to them.'
    ]


def _clusters(mixture: Mixture, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each component's cluster of those that overlap, and each cluster's mass."""
    overlaps = np.empty((len(mixture), len(mixture)))
    for k, (centre, factor) in enumerate(zip(mixture.centres, mixture.factors, strict=True)):
        points = centre + rng.standard_normal((_DRAWS_A_COMPONENT, len(centre))) @ factor.T
        memberships, _ = mixture.memberships(mixture.whitened(points))
        overlaps[k] = mixture.shares[k] * memberships.mean(axis=1)
    cluster = connected_components(overlaps > _LEAST_OVERLAP, directed=False)[1].astype(np.int64)
    return cluster, np.bincount(cluster, mixture.shares).astype(float)
