"""Asking any learner how promising a parameter set is, in tiers from 0 (hopeless) up."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import equifinal
from equifinal import Direction, Evaluation, Floats, Ints, Learner, normalised

from ..evaluations import log_target, shortfalls

Screen = Callable[[Floats], Ints]

_WIDENINGS = np.array([1, 2, 4, 8])
TIERS = len(_WIDENINGS) + 1

_FEWEST_GOOD = 12
_MOST_EXAMPLES = 20_000


def standings(runs: Evaluation, ratios: Floats, directions: Mapping[str, Direction]) -> Floats:
    """For each run, the share of the prior that does at least as well."""
    ranks = [_share_up_to(x, ratios * (x > 0)) for x in shortfalls(runs, directions).T]
    distance = np.where(runs.failed, np.inf, np.max(ranks, axis=0))
    misfit = _share_up_to(-log_target(runs), ratios)
    return _share_up_to(np.where(distance > 0, distance, misfit - misfit.max()), ratios)


def _share_up_to(costs: Floats, weights: Floats) -> Floats:
    _, places = np.unique(costs, return_inverse=True)
    return np.bincount(places, weights).cumsum()[places] / max(weights.sum(), 1)


def cuts_for(runs: Evaluation, ratios: Floats, standing: Floats) -> Floats:
    """Nested shares of the prior, the least of which holds nearly all the weight.

    A learner that is shown only the few behavioural runs draws its line too close to them.
    """
    order = np.argsort(standing, kind="stable")
    weights = normalised(np.log(ratios) + log_target(runs))[order]
    needed = np.searchsorted(weights.cumsum(), 0.95) if weights.any() else 0
    core = standing[order[min(max(needed, _FEWEST_GOOD), len(order) - 1)]]
    return np.minimum(core * _WIDENINGS, max(core, 0.5))


def trained(
    learner: Learner, units: Floats, ratios: Floats, standing: Floats, cuts: Floats, seed: int
) -> Screen:
    """A set's tier is the number of cuts that it is predicted to make."""
    from sklearn.base import is_classifier

    units, ratios, standing = (x[-_MOST_EXAMPLES:] for x in (units, ratios, standing))
    if is_classifier(learner):
        labels = [(standing <= cut).astype(int) for cut in cuts]
        voters = [
            equifinal.seeded(learner, seed).fit(units, y) for y in labels if y.min() < y.max()
        ]
        unopposed = len(cuts) - len(voters)
        return lambda x: sum((_predicted(v, x) == 1 for v in voters), np.full(len(x), unopposed))
    # The logarithm spends a regressor's effort on the best runs, and ranks tame wild scores.
    merits = -np.log(np.maximum(standing, cuts[0] / 2))
    fitted = equifinal.seeded(learner, seed).fit(units, merits)
    lines = np.quantile(_predicted(fitted, units), 1 - cuts, weights=ratios, method="inverted_cdf")
    return lambda x: (_predicted(fitted, x)[:, None] >= lines).sum(axis=1)


def _predicted(fitted: Any, units: Floats) -> Floats:
    return np.asarray(fitted.predict(units), dtype=float).reshape(len(units))
