"""Balanced sampling by the cube method (Deville and Tillé, 2004)."""

import numpy as np

from equifinal import Floats, Ints

_DECIDED = 1e-9


def inclusion_probabilities(weights: Floats, count: int) -> Floats:
    """With the sum `count`, and in proportion to the positive weights as far as 1 allows."""
    ordered = np.sort(weights)[::-1]
    factors = (count - np.arange(count)) / np.cumsum(ordered[::-1])[::-1][:count]
    return np.minimum(weights * factors[np.argmax(factors * ordered[:count] <= 1)], 1)


def balanced_sample(chances: Floats, variables: Floats, rng: np.random.Generator) -> Ints:
    """Each unit is in it with exactly its chance. Yet the sample's estimate of the total of each
    column of `variables` is all but free of error, that of the first columns most nearly.

    The chances take a random walk that keeps those estimates, until each is 0 or 1.
    """
    effects = np.column_stack([np.ones(len(chances)), variables / chances[:, None]])
    chances, undecided = chances.copy(), rng.permutation(len(chances))
    while len(undecided := undecided[np.abs(chances[undecided] - 0.5) < 0.5 - _DECIDED]) > 1:
        size = min(effects.shape[1] + 1, len(undecided))
        groups = undecided[: len(undecided) // size * size].reshape(-1, size)
        moves = np.linalg.qr(effects[groups, : size - 1], "complete").Q[..., -1]
        with np.errstate(divide="ignore"):
            up, down = (
                (np.where(side * moves > 0, 1 - chances[groups], chances[groups]) / abs(moves)).min(
                    1
                )
                for side in (1, -1)
            )
        steps = np.where(rng.random(len(groups)) * (up + down) < down, up, -down)
        chances[groups] += steps[:, None] * moves
    return np.flatnonzero(chances > 0.5)
