"""Whether the chains have converged, and what converged chains could still have missed."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import chdtri, softmax

from equifinal import Floats
from equifinal_glue import StudentMixture

from ..diagnostics import chain_figures, cut_off, normal_scores, shortcomings
from .chains import Chains, flat
from .posterior import Posterior

# How often chance alone may fail each of the two tests of agreement.
_FALSE_ALARMS = 0.005

_PROBES = 2048
_PROBE_STEP = 0.3
_MOST_UNHELD = 0.25


@attrs.frozen
class Convergence:
    figures: dict[str, dict[str, float]]
    problems: list[str]
    shortfall: float
    """How many times longer the chains must be for their effective sizes."""
    unsettled: bool
    """Whether the draws drift or the ensembles differ, which longer chains would only dilute."""


def assess(chains: Chains, names: Sequence[str], needed: int) -> Convergence:
    """An ensemble is one chain, with its walkers' paths laid end to end."""
    series = dict(zip(names, np.moveaxis(chains.values, -1, 0), strict=True))
    figures = {name: chain_figures(x.reshape(len(x), -1)) for name, x in series.items()}
    problems = shortcomings(figures, needed)
    least = min(min(each["ess_bulk"], each["ess_tail"]) for each in figures.values())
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


def long_enough(log_ratios: Floats, steps: float, ess: int) -> bool:
    """Whether so many independence steps a walker can give each of the proposal's draws its due.

    A draw with n times the mean ratio should hold its walker for n steps. The mass that takes more
    than a third of a walker's steps must be small beside the Monte Carlo error.
    """
    unheld = np.maximum(softmax(log_ratios) - steps / (3 * len(log_ratios)), 0).sum()
    return bool(unheld < _MOST_UNHELD / np.sqrt(ess))


def failing_nearby(
    posterior: Posterior, chains: Chains, proposal: StudentMixture, rng: np.random.Generator
) -> list[str]:
    """Failures out in the proposal's tails are harmless, so try a short step from the draws."""
    count = min(_PROBES, posterior.left // 2)
    draws = rng.choice(flat(chains.points), count)
    points = proposal.crank_nicolson(draws, np.full(count, _PROBE_STEP), rng)
    return cut_off(posterior(points).evaluation.failed.sum() / count)
