"""How pairs of parameters depend on each other among the behavioural runs."""

import math
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

from equifinal import Finding, Floats, Result, Workbench

from .samples import MOST_MEMBERS, Sample, behavioural

_DEGREE = 3
_SHOWN_PAIRS = 20
_MOST_CELLS = 2**21


def interactions(result: Result, workbench: Workbench) -> Finding | None:
    """Rank correlations, and the largest correlation between any cubics of the ranks, which is
    Renyi's (1959) maximal correlation within those functions."""
    most = min(MOST_MEMBERS, _MOST_CELLS // max(len(result.ensemble.parameters), 1))
    samples = [x for x in behavioural(result, workbench, most) if len(x.space.names) > 1]
    if not samples:
        return None
    listed = [{"structure": x.structure, "parameter": y} for x in samples for y in x.space.names]
    count = sum(math.comb(len(sample.space.names), 2) for sample in samples)
    tables, first = np.full((2, len(listed), len(listed)), np.nan), 0
    pairs: list[dict[str, Any]] = []
    for sample in samples:
        own = slice(first, first := first + len(sample.space.names))
        tables[:, own, own] = correlation, dependence = _associations(sample)
        pairs += _strongest(sample, correlation, dependence, count)
    pairs.sort(key=lambda pair: (not pair["clear"], -pair["dependence"]))
    dimensions = ("parameter", "other")
    return Finding(
        {"parameters": listed, "pairs": pairs[:_SHOWN_PAIRS]},
        arrays={"correlation": (dimensions, tables[0]), "dependence": (dimensions, tables[1])},
    )


def _associations(sample: Sample) -> tuple[Floats, Floats]:
    names = sample.space.names
    bases = np.concatenate([_basis(sample.values(name), sample.weights) for name in names])
    products = (bases * sample.weights) @ bases.T
    blocks = products.reshape(len(names), _DEGREE, len(names), _DEGREE).swapaxes(1, 2)
    return blocks[..., 0, 0].clip(-1, 1), np.linalg.svd(blocks, compute_uv=False)[..., 0].clip(0, 1)


def _basis(values: Floats, weights: Floats) -> Floats:
    """Polynomials of the weighted ranks with no mean, no correlation and a variance of 1.

    Those that too few distinct values cannot support are zero.
    """
    places = np.unique(values, return_inverse=True)[1]
    shares = np.bincount(places, weights)
    ranks = (2 * np.cumsum(shares) - shares - 1)[places]
    basis = [np.ones(len(values))]
    for _ in range(_DEGREE):
        term = ranks * basis[-1]
        for earlier in basis[-2:]:
            term -= np.sum(weights * term * earlier) * earlier
        variance = np.sum(weights * term**2)
        basis.append(term / math.sqrt(variance) if variance > 1e-12 else 0 * term)
    return np.array(basis[1:])


def _strongest(
    sample: Sample, correlation: Floats, dependence: Floats, pairs: int
) -> Iterator[dict[str, Any]]:
    names, tested = sample.space.names, sample.result.is_probability_sample
    noise = math.sqrt(_chi_squared(_DEGREE**2, 1 - 0.01 / pairs) / sample.size)
    rows, columns = np.triu_indices(len(names), 1)
    for pair in np.argsort(-dependence[rows, columns], kind="stable")[:_SHOWN_PAIRS]:
        cell = rows[pair], columns[pair]
        both = [names[each] for each in cell]
        yield {
            "structure": sample.structure,
            "parameters": both,
            "correlation": correlation[cell],
            "dependence": dependence[cell],
            "noise": noise if tested else None,
            "clear": dependence[cell] > noise if tested else None,
            "constrained": set(both) <= set(sample.space.constrained),
        }


def _chi_squared(freedom: int, probability: float) -> float:
    """Its quantile, by the cube of Wilson and Hilferty (1931)."""
    variance = 2 / (9 * freedom)
    return freedom * statistics.NormalDist(1 - variance, variance**0.5).inv_cdf(probability) ** 3
