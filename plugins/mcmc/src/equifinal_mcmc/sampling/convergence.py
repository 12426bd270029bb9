"""Whether the chains have converged, and what converged chains could still have missed."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri

from equifinal import Floats
from equifinal_glue import Mixture

from ..diagnostics import chain_figures, normal_scores
from .chains import Chains, flat
from .modes import Modes
from .posterior import Posterior

MOST_R_HAT = 1.01
# Many walkers make a large effective size before any has forgotten where it began.
LEAST_SIZE_A_WALKER = 6
# How often chance alone may fail each of the two tests of agreement.
_FALSE_ALARMS = 0.005

_PROBES = 2048
_PROBE_STEP = 0.3
# About what a wall gives that cuts 0.5% off a normal posterior.
_MOST_FAILING_SHARE = 0.002
_MOST_LONE_MASS = 0.05


@attrs.frozen
class Convergence:
    figures: dict[str, dict[str, float]]
    problems: list[str]
    shortfall: float
    """How many times longer the chains must be for their effective sizes."""
    unsettled: bool
    """Whether the draws drift or the ensembles differ, which longer chains would only dilute."""


def assess(chains: Chains, names: Sequence[str], wanted: int) -> Convergence:
    """An ensemble is one chain, with its walkers' paths laid end to end."""
    series = dict(zip(names, np.moveaxis(chains.values, -1, 0), strict=True))
    figures = {name: chain_figures(x.reshape(len(x), -1)) for name, x in series.items()}
    problems = []

    sizes = {(x, kind): figures[x][f"ess_{kind}"] for x in names for kind in ("bulk", "tail")}
    (name, kind), least = min(sizes.items(), key=lambda item: item[1])
    needed = max(wanted, LEAST_SIZE_A_WALKER * chains.walkers)
    if least < needed:
        problems.append(f'The {kind} effective size of "{name}" is {least:,.0f} of {needed:,}.')

    name = max(names, key=lambda x: figures[x]["r_hat"])
    if not (r_hat := figures[name]["r_hat"]) < MOST_R_HAT:
        problems.append(f'R-hat of "{name}" is {r_hat:.3f}, and must be under {MOST_R_HAT}.')

    labelled = {f'"{name}"': x for name, x in series.items()} | {"the fit": chains.log_density}
    disagreements = [_disagreement(label, x, len(labelled)) for label, x in labelled.items()]
    problems += list(filter(None, disagreements))[:1]
    return Convergence(figures, problems, needed / least, any(disagreements))


def _disagreement(label: str, draws: Floats, tests: int) -> str | None:
    """R-hat allows gaps between ensembles that are far beyond the error which the effective size
    claims, and with paths laid end to end it cannot see a drift. These two tests can."""
    if draws.min() == draws.max():
        return None
    scores, chance = normal_scores(draws), _FALSE_ALARMS / tests
    ensembles, _, kept = scores.shape
    third = max(kept // 3, 1)
    changes = (scores[..., -third:].mean(axis=2) - scores[..., :third].mean(axis=2)).ravel()
    if changes.mean() ** 2 > chdtri(1, chance) * changes.var(ddof=1) / len(changes):
        return f"The draws of {label} are still drifting."
    by_walker = scores.mean(axis=2)
    between = by_walker.shape[1] * by_walker.mean(axis=1).var(ddof=1)
    if between > chdtri(ensembles - 1, chance) / (ensembles - 1) * by_walker.var(ddof=1):
        return f"The ensembles differ in {label} by more than chance."
    return None


def failing_nearby(posterior: Posterior, chains: Chains, rng: np.random.Generator) -> list[str]:
    """Failures out in the proposal's tails are harmless, so try a short step from the draws."""
    count = min(_PROBES, posterior.left)
    if not count:
        return ["Some runs failed, and no budget was left to see whether they border the draws."]
    draws = rng.choice(flat(chains.points), count)
    points = chains.move.proposal.crank_nicolson(draws, np.full(count, _PROBE_STEP), rng)
    share = posterior(chains.transport.backward(points)[0]).evaluation.failed.sum() / count
    if share <= _MOST_FAILING_SHARE:
        return []
    return [
        f"{share:.1%} of runs beside the draws fail, so part of the posterior may be cut off. "
        "Mend the model there, or rule that region out with the priors or a constraint."
    ]


def unconfirmed_modes(modes: Modes, fitted: Mixture, chains: Chains) -> list[str]:
    """The mass of modes that one search alone reached estimates what none did (Good, 1953)."""
    if modes.confirmed:
        return []
    shares, _ = fitted.memberships(fitted.whitened(flat(chains.points)))
    count, cluster = connected_components(shares @ shares.T > 0.5, directed=False)
    arrivals, _ = chains.transport.forward(modes.arrivals)
    reached = cluster[fitted.memberships(fitted.whitened(arrivals))[0].argmax(axis=0)]
    masses = np.bincount(cluster, shares.mean(axis=1))
    lone = masses[np.bincount(reached, minlength=count) <= 1].sum()
    if lone <= _MOST_LONE_MASS:
        return []
    return [
        f"{lone:.0%} of the draws lie in modes that at most one of {modes.searches} searches "
        "reached, so more may have been missed. Raise `searches` and `runs`, or narrow the priors."
    ]
