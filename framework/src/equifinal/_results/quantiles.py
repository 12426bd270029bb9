"""Weighted quantiles of many rows at once."""

import numpy as np

from .._contracts.arrays import Floats, Ints

# Rounding in a running sum must not decide whether fifty weights of 0.01 reach 0.5.
_ROUNDING = 1e-12


def weighted_quantiles(values: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """For each row of `(rows, members)`, the least value whose cumulative weight reaches each
    probability: `(rows, probabilities)`. Members that are NaN in a row take no part in it.

    Sorting is several times quicker than `argsort`, so each member's number rides along in the
    last bits of its value. A row where those bits could matter is put in order the slow way.
    """
    members = values.shape[1]
    last_bits = (1 << members.bit_length()) - 1
    finite = np.isfinite(values).all(axis=1)
    keys = values.view(np.int64) & ~last_bits
    keys |= np.arange(members)
    keys.view(np.float64).sort(axis=1)
    order = keys & last_bits
    places = _places(weights.take(order, mode="clip"), probabilities)
    rows = np.arange(len(values))[:, None]

    neighbours = places[..., None] + [-1, 1]
    leading = keys[rows[..., None], neighbours.clip(0, members - 1)] & ~last_bits
    tied = (leading == (keys[rows, places] & ~last_bits)[..., None]) & (neighbours >= 0)
    unsure = ~finite | (tied & (neighbours < members)).any(axis=(1, 2))
    if unsure.any():
        order[unsure] = exact = values[unsure].argsort(axis=1)
        present = ~np.isnan(np.take_along_axis(values[unsure], exact, axis=1))
        places[unsure] = _places(weights[exact] * present, probabilities)
    return values[rows, order[rows, places]]


def _places(sorted_weights: Floats, probabilities: Floats) -> Ints:
    """Where each row's running total first reaches each share of the whole."""
    reached = np.cumsum(sorted_weights, axis=1)
    targets = reached[:, -1:] * (probabilities * (1 - _ROUNDING))
    return (reached[:, None, :] >= targets[..., None]).argmax(axis=2)
