"""Summing or integrating a density that is known only by its values and by draws from it."""

import itertools
from collections.abc import Callable

import numpy as np

from .. import Floats

_SHARES = np.r_[0, 1 / (1 + np.exp(-np.sinh(np.linspace(-2.9, 2.9, 21)))), 1]
"""The quantiles that cut the draws into panels: close together in the middle and at both ends."""
_BOOLE, _SIMPSON = np.array([[7, 32, 12, 32, 7], [15, 0, 60, 0, 15]]) / 90
_OUTER_PANELS = 10
_LONGEST_SUM = 64
_REPEATS_OF_AN_ATOM = 3
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)

Density = Callable[[Floats], Floats]


def masses(density: Density, draws: Floats) -> tuple[Floats, Floats]:
    """Rising points, and the probability from the point before up to each, the last being inf.

    Whole draws are counts. Otherwise a value that recurs, such as a censoring limit, has a
    probability of its own, and there is a density between such values.
    """
    whole = bool((draws % 1 == 0).all())
    values, counts = np.unique(draws, return_counts=True)
    atoms = values[(counts >= _REPEATS_OF_AN_ATOM) & (not whole)]
    spread = draws[~np.isin(draws, atoms)]
    parts = [(atoms, density(atoms))]
    if len(spread) > len(draws) / 1000:
        cuts = np.asarray(np.quantile(spread, _SHARES, method="nearest"))
        edges = np.unique(np.r_[cuts[0] - 1, cuts] if whole else np.r_[cuts, atoms])
        inner = [_mass(density, *ends, whole) for ends in itertools.pairwise(edges)]
        parts.append((edges[1:], np.array(inner)))
        tails = _tail(density, edges, whole), _tail(density, edges[::-1], whole)
        parts.append((np.array([edges[0], np.inf]), np.array(tails)))
    points, mass = map(np.concatenate, zip(*parts, strict=True))
    points, which = np.unique(points, return_inverse=True)
    return points, np.bincount(which, mass).astype(float)


def _mass(density: Density, low: float, high: float, whole: bool, halvings: int = 20) -> float:
    """A panel is halved where two rules disagree, as they do at a step."""
    if whole:
        nodes, weights = _panel(low, high, whole)
        return float(density(nodes) @ weights)
    areas = (high - low) * density(nodes := np.linspace(low, high, 5))
    if halvings and abs(areas @ (_BOOLE - _SIMPSON)) > 2e-5:
        halves = (low, nodes[2]), (nodes[2], high)
        return sum(_mass(density, a, b, whole, halvings - 1) for a, b in halves)
    return float(areas @ _BOOLE)


def _panel(low: float, high: float, whole: bool) -> tuple[Floats, Floats]:
    """Nodes and weights for the values above `low`, up to `high`."""
    if whole and high - low <= _LONGEST_SUM:
        return np.arange(low + 1, high + 1), np.ones(int(high - low))
    nodes = (low + high) / 2 + (high - low) / 2 * _NODES
    return np.round(nodes + 0.5) if whole else nodes, (high - low) / 2 * _WEIGHTS


def _tail(density: Density, inner: Floats, whole: bool) -> float:
    """The probability beyond the first of the `inner` edges, for ten times their span."""
    first = np.sign(inner[0] - inner[1]) if whole else (inner[0] - inner[1]) / 4
    reach = np.geomspace(first, 10 * (inner[0] - inner[-1]), _OUTER_PANELS)
    edges = inner[0] + np.r_[0, np.round(reach) if whole else reach]
    panels = [_panel(min(ends), max(ends), whole) for ends in itertools.pairwise(edges)]
    nodes, weights = map(np.concatenate, zip(*panels, strict=True))
    heights = density(nodes)
    # Past a censoring limit every value stands for the limit, and has its probability again.
    return float(heights @ np.where(heights == heights[-1], 0, weights))
