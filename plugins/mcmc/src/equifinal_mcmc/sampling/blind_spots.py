"""Parts of the posterior that well-mixed walkers would still never show."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from equifinal import Mixture

from .modes import Modes
from .posterior import Posterior
from .walkers import Walk, flat

_PROBES = 2048
_PROBE_STEP = 0.3
# About what a wall gives that cuts 0.5% off a normal posterior.
_MOST_FAILING_SHARE = 0.002
_MOST_LONE_MASS = 0.05


def failing_nearby(posterior: Posterior, walk: Walk, rng: np.random.Generator) -> list[str]:
    """Failures out in the proposal's tails are harmless, so try a short step from the draws."""
    count = min(_PROBES, posterior.left)
    if not count:
        return ["Some runs failed, and no budget was left to see whether they border the draws."]
    draws = rng.choice(flat(walk.points), count)
    points = walk.move.proposal.glide(draws, np.full(count, _PROBE_STEP), rng)
    share = posterior(walk.warp.backward(points)[0]).evaluation.failed.sum() / count
    if share <= _MOST_FAILING_SHARE:
        return []
    return [
        f"{share:.1%} of runs beside the draws fail, so part of the posterior may be cut off. "
        "Mend the model there, or rule that region out with the priors or a constraint."
    ]


def lone_modes(modes: Modes, fitted: Mixture, walk: Walk) -> list[str]:
    """The mass of modes that one search alone reached estimates what none did (Good, 1953)."""
    if modes.confirmed:
        return []
    shares, _ = fitted.memberships(fitted.whitened(flat(walk.points)))
    count, island = connected_components(shares @ shares.T > 0.5, directed=False)
    arrivals, _ = walk.warp.forward(modes.arrivals)
    reached = island[fitted.memberships(fitted.whitened(arrivals))[0].argmax(axis=0)]
    masses = np.bincount(island, shares.mean(axis=1))
    lone = masses[np.bincount(reached, minlength=count) <= 1].sum()
    if lone <= _MOST_LONE_MASS:
        return []
    return [
        f"{lone:.0%} of the draws lie in modes that at most one of {modes.searches} searches "
        "reached, so more may have been missed. Raise `searches` and `runs`, or narrow the priors."
    ]
