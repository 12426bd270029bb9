"""Parameters whose weight piles up against an end of their prior."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from equifinal import (
    Finding,
    Floats,
    Ints,
    Parameter,
    ParameterSpace,
    Prior,
    Result,
    Workbench,
    effective_size,
)

_WIDEST_BAND = 0.1
_LEAST_SHARE = 0.17
_LEAST_EXCESS = 1.5
_LEAST_SIZE = 5 * (1 - 1e-9)
_PRIOR_DRAWS = 4000


def prior_edges(result: Result, workbench: Workbench) -> Finding | None:
    """The parameters that press on an end of their prior, whichever sampler drew them."""
    if not result.is_probability_sample or not result.ensemble.has_weight.any():
        return None
    size = result.sampling.effective_size or math.inf
    edges = pressed_edges(result, workbench, *result.ensemble.weighted_runs, size)
    owner = " of {structure}" * (len(result.structure_names) > 1)
    listed = ", ".join(("{parameter}" + owner + " at {edge:g}").format(**edge) for edge in edges)
    text = (
        f"The {'draws' if result.has_chains else 'behavioural runs'} press on an end of the "
        f"prior: {listed}.\nWiden the prior if values beyond that are possible."
    )
    return Finding({"edges": edges}, text * bool(edges))


def pressed_edges(
    result: Result, workbench: Workbench, draws: Ints, weights: Floats, size: float = math.inf
) -> list[dict[str, Any]]:
    """The priors' ends at which these draws pile up. Chains give their effective `size`."""
    edges: list[dict[str, Any]] = []
    for number, (structure, space) in enumerate(workbench.spaces.items()):
        own = result.ensemble.structures[draws] == number
        if (worth := min(size, effective_size(weights[own]))) >= _LEAST_SIZE:
            parts: list[Any] = [workbench.study.models[number], *workbench.measures.values()]
            declared = {x: each for part in parts for each in part.parameters for x in each.columns}
            values, shares = result.ensemble.values(draws[own], space.names), weights[own]
            found = _pressed(space, declared, values, shares / shares.sum(), worth, workbench.rng())
            edges += [{"structure": structure, **edge} for edge in found]
    return edges


def _pressed(
    space: ParameterSpace,
    declared: Mapping[str, Parameter],
    table: Floats,
    weights: Floats,
    size: float,
    rng: np.random.Generator,
) -> Iterator[dict[str, Any]]:
    """The ends that the prior's author chose, and that could be moved.

    The `weights` sum to 1, and are worth `size` independent draws.
    """
    constrained = space.draw(_PRIOR_DRAWS, rng) if space.constrained else None
    for column, name in enumerate(space.names):
        prior, values = space.priors[name], table[:, column]
        fresh = None if constrained is None else constrained[:, column]
        for side, edge, share, expected in _near_ends(prior, values, weights, fresh):
            # The second is three standard errors above what the prior would put there.
            chance = max(_LEAST_EXCESS * expected, expected + 3 * math.sqrt(expected / size))
            limit = getattr(declared.get(name, Parameter(name)), side)
            pressed = share >= _LEAST_SHARE and share > chance
            if pressed and _has_room(prior, side, limit, _sd(values, weights)):
                yield {
                    "parameter": name,
                    "side": side,
                    "edge": edge,
                    "share": share,
                    "prior_share": expected,
                }


def _near_ends(
    prior: Prior, values: Floats, weights: Floats, constrained: Floats | None
) -> Iterator[tuple[str, float, float, float]]:
    """Each end's side and value, and the shares of the weight and of the prior in a band at it.

    The band is at most a standard deviation wide, so a peak near the end is no pile-up.
    `constrained` are draws from the prior, if constraints shape it.
    """
    # Where a prior names parameters, it is their priors that could be widened.
    if prior.parents or (prior.discrete and not prior.whole):
        return
    positions = prior.cdf(values)
    width = min(_sd(positions, weights), _WIDEST_BAND)
    for side, edge, end in ("low", prior.low, 0), ("high", prior.high, 1):
        if not math.isfinite(edge):
            continue
        if prior.discrete:
            near, expected = values == edge, math.exp(prior.log_density(edge))
            fresh = None if constrained is None else constrained == edge
        else:
            near, expected = abs(positions - end) <= width, width
            fresh = None if constrained is None else abs(prior.cdf(constrained) - end) <= width
        yield side, edge, weights[near].sum(), expected if fresh is None else fresh.mean()


@np.errstate(all="ignore")
def _sd(values: Floats, weights: Floats) -> float:
    return math.sqrt(np.sum(weights * (values - np.sum(weights * values)) ** 2))


def _has_room(prior: Prior, side: str, limit: float, spread: float) -> bool:
    """Whether more lies beyond the edge than the values' sd, or the prior's outer twentieth."""
    edge = getattr(prior, side)
    outer = abs(prior.quantile(0.05 if side == "low" else 0.95) - edge)
    # A half-normal or a beta ends where its kind does, and says that nothing lies beyond.
    natural = str(prior).startswith(("half", "exponential", "gamma", "beta", "lognormal"))
    return abs(limit - edge) > min(outer, spread) and not (natural and f"{side}=" not in str(prior))
