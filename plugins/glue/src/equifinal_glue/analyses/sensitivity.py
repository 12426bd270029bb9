"""Regional sensitivity: how far the data moved each parameter from its prior."""

import math
from typing import Any

import numpy as np

from equifinal import Finding, Floats, Result, Workbench

from .samples import Sample, behavioural

_POINTS = 101
# Kolmogorov's limit: chance passes this multiple of 1 / sqrt(n) once in 100.
_ONE_PERCENT = math.sqrt(-math.log(0.01 / 2) / 2)


def sensitivity(result: Result, workbench: Workbench) -> Finding | None:
    """The Kolmogorov-Smirnov distance of each parameter from its prior, among behavioural runs."""
    found = []
    for sample in behavioural(result, workbench):
        own = [_compared(sample, name) for name in sample.space.names]
        found += sorted(own, key=lambda each: -each[0]["distance"])
    if not found:
        return None
    entries, curves = zip(*found, strict=True)
    names = ("values", "prior", "behavioural")
    return Finding(
        {
            "reference": "prior" if result.is_probability_sample else "design",
            "parameters": entries,
        },
        arrays={
            name: (("parameter", "point"), table)
            for name, table in zip(names, np.swapaxes(curves, 0, 1), strict=True)
        },
    )


def _compared(sample: Sample, name: str) -> tuple[dict[str, Any], Floats]:
    marginal, values = sample.marginal(name), sample.values(name)
    order = np.argsort(values)
    values, reached = values[order], np.r_[0, np.cumsum(sample.weights[order])].clip(max=1)
    distance = max(
        np.max(reached[1:] - marginal.up_to(values)), np.max(marginal.below(values) - reached[:-1])
    )
    noise = _ONE_PERCENT * math.sqrt(1 / sample.size + marginal.variance)
    tested = sample.result.is_probability_sample
    entry = {
        "structure": sample.structure,
        "parameter": name,
        "discrete": marginal.prior.discrete,
        "distance": distance,
        "noise": noise if tested else None,
        "sensitive": distance > noise if tested else None,
    }
    # Half of the points follow each distribution, so that a narrow one is drawn as well as a wide.
    ends = [0 if math.isfinite(marginal.prior.low) else 0.005]
    ends += [1 if math.isfinite(marginal.prior.high) else 0.995]
    of_prior = marginal.quantile(np.linspace(ends[0], ends[1], _POINTS - _POINTS // 2))
    places = reached[1:].searchsorted(np.linspace(0, 1, _POINTS // 2)).clip(max=len(values) - 1)
    points = np.sort(np.r_[of_prior, values[places]])
    curves = points, marginal.up_to(points), reached[values.searchsorted(points, side="right")]
    return entry, np.array(curves)
