"""Parameters whose good values pile up against an end of their prior."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from equifinal import Parameter

from .recorded import is_probability_sample
from .samples import Sample

_WIDEST_BAND = 0.1
_LEAST_SHARE = 0.17
_LEAST_EXCESS = 1.5


def pressed_edges(samples: Iterable[Sample]) -> list[dict[str, Any]]:
    """Those that the prior's author chose, and that could be moved."""
    edges = []
    for sample in samples:
        if is_probability_sample(sample.result):
            pressed = [edge for name in sample.space.names for edge in _pressed(sample, name)]
            declared = _declared(sample) if pressed else {}
            edges += [edge for edge in pressed if _has_room(edge, sample, declared)]
    return edges


def in_words(edges: list[dict[str, Any]], several_structures: bool) -> str:
    form = (
        "{parameter} of {structure} at {edge:g}"
        if several_structures
        else "{parameter} at {edge:g}"
    )
    return ", ".join(form.format(**edge) for edge in edges)


def _pressed(sample: Sample, name: str) -> Iterator[dict[str, Any]]:
    """The band at an end is at most a standard deviation wide, so a peak near it is no pile-up."""
    marginal = sample.marginal(name)
    positions, weights = marginal.position(sample.values(name)), sample.weights
    spread = math.sqrt(np.sum(weights * (positions - np.sum(weights * positions)) ** 2))
    for side, edge in ("low", marginal.prior.low), ("high", marginal.prior.high):
        if not math.isfinite(edge) or (marginal.prior.discrete and not marginal.prior.whole):
            continue
        if marginal.prior.discrete:
            band = math.exp(marginal.prior.log_density(edge))
            share = weights[sample.values(name) == edge].sum()
        else:
            band = min(spread, _WIDEST_BAND)
            share = weights[(positions if side == "low" else 1 - positions) <= band].sum()
        # The second is three standard errors above what the prior would put there.
        chance = max(_LEAST_EXCESS * band, band + 3 * math.sqrt(band / sample.size))
        if share >= _LEAST_SHARE and share > chance:
            yield {
                "structure": sample.structure,
                "parameter": name,
                "side": side,
                "edge": edge,
                "share": share,
                "prior_share": band,
            }


def _declared(sample: Sample) -> dict[str, Parameter]:
    """The parameters as the model and the measures declare them, with their physical limits."""
    parts: list[Any] = [sample.workbench.models[sample.number], *sample.workbench.measures.values()]
    return {each.name: each for part in parts for each in part.parameters}


def _has_room(edge: dict[str, Any], sample: Sample, declared: Mapping[str, Parameter]) -> bool:
    """Whether more lies beyond the edge than the values' sd, or the prior's outer twentieth."""
    name, side = edge["parameter"], edge["side"]
    given = sample.space.priors[name]
    limit = getattr(declared.get(name, Parameter(name)), side)
    outer = abs(given.quantile(0.05 if side == "low" else 0.95) - edge["edge"])
    spread = math.sqrt(np.cov(sample.values(name), aweights=sample.weights, bias=True))
    # A half-normal or a beta ends where its kind does, and says that nothing lies beyond.
    natural = str(given).startswith(("half", "exponential", "gamma", "beta", "lognormal"))
    return abs(limit - edge["edge"]) > min(outer, spread) and not (
        natural and f"{side}=" not in str(given)
    )
