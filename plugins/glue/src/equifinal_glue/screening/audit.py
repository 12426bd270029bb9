"""What the runs of each tier turned out to be worth, and so how often that tier is run."""

import numpy as np

from equifinal import Floats, Ints

from .verdicts import TIERS

UNSCREENED = -1

_LEAST_CHANCE = 0.01


def chances_by_tier(tiers: Ints, log_target: Floats) -> Floats:
    """The chance of being run that gives the most effective draws a run (Neyman, 1934).

    It goes as the root mean square of likelihood x accepted. Each tier was predicted before its
    runs were made, so a learner is trusted only as far as it has been right.
    """
    audited = tiers != UNSCREENED
    tiers, log_target = tiers[audited], log_target[audited]
    if not (log_target > -np.inf).any():
        return np.ones(TIERS)
    likelihoods = np.exp(log_target - log_target.max())
    squares = (likelihoods * likelihoods.sum() / np.sum(likelihoods**2)) ** 2
    hits, counts = np.bincount(tiers, squares, TIERS), np.bincount(tiers, minlength=TIERS)
    # Half a hit keeps a tier without any from being written off.
    rates = (hits + 0.5) / (counts + 1)
    typical = np.average(rates, weights=hits)
    return np.sqrt(rates / typical).clip(_LEAST_CHANCE, 1)
