"""Why the surrogate sampler's draws may not be trusted."""

import itertools
from collections.abc import Iterator

from equifinal import effective_size
from equifinal_glue import marginal_problems, pareto_k, range_problems, tail_problems

from .rounds import Sample

_LEAST_EFFICIENCY, _AMPLE_SIZE = 0.3, 300
_AS_BUDGET = 10_000
"""The candidates are held to what the adaptive sampler asks of so many runs."""


def problems_of(names: tuple[str, ...], real: Sample, emulated: Sample, runs: int) -> Iterator[str]:
    weights = real.weights
    yield from range_problems(names, real.points, weights)
    least = min(_LEAST_EFFICIENCY * runs, _AMPLE_SIZE)
    if (size := effective_size(weights)) < least:
        yield (
            f"The effective size is {size:,.0f}, and must be {least:,.0f}: the emulator does not "
            'yet foresee where the weight lies, or where runs fail. Raise "runs", or try another '
            "`learner`."
        )
        return
    yield from tail_problems(weights, pareto_k(weights))
    modes = real.weighty_regions
    lone = [x for x in modes if x.arrivals == 1 and sum(y.reaches(x.mode) for y in modes) < 2]
    if len(modes) > 1 and lone:
        yield (
            f"The weight lies in {len(modes)} separate regions, {len(lone)} of them found only "
            'once, so there may be more. Raise "runs", or narrow the priors to one.'
        )
    marginal = itertools.chain(
        marginal_problems(names, real.points, weights, runs),
        marginal_problems(names, emulated.points, emulated.weights, _AS_BUDGET, far_tails=False),
    )
    yield from itertools.islice(marginal, 1)
