"""Some weighted runs of one structure, and the prior that they are set against."""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from equifinal import (
    Floats,
    Ints,
    ParameterSpace,
    Prior,
    Result,
    Workbench,
    effective_size,
    resampled,
)

from .recorded import from_chains, is_targeted

MOST_MEMBERS = 20_000
LEAST_EFFECTIVE_SIZE = 5

_FRESH_PRIOR_DRAWS = 2000


@attrs.frozen(eq=False)
class Marginal:
    """One parameter's prior, or a sorted `sample` of it if constraints or a design shape it."""

    prior: Prior
    sample: Floats | None = None
    variance: float = 0.0
    """What the sample's own error adds to a comparison, as 1 / its size."""

    def up_to(self, values: Floats) -> Floats:
        if self.sample is None:
            return self.prior.cdf(values)
        return self.sample.searchsorted(values, side="right") / len(self.sample)

    def below(self, values: Floats) -> Floats:
        if self.sample is not None:
            return self.sample.searchsorted(values) / len(self.sample)
        at = np.exp(self.prior.log_density(values)) if self.prior.discrete else 0
        return self.prior.cdf(values) - at

    def position(self, values: Floats) -> Floats:
        """From 0 to 1. A discrete value stands in the middle of its share."""
        if self.sample is None and not self.prior.discrete:
            return self.up_to(values)
        return (self.below(values) + self.up_to(values)) / 2

    def quantile(self, shares: Floats) -> Floats:
        if self.sample is None:
            return self.prior.quantile(shares)
        return self.sample[np.rint(shares * (len(self.sample) - 1)).astype(int)]


@attrs.frozen(eq=False, slots=False)
class Sample:
    result: Result
    workbench: Workbench
    number: int
    draws: Ints
    weights: Floats
    """They sum to 1."""

    @property
    def structure(self) -> str:
        return self.result.structure_names[self.number]

    @functools.cached_property
    def space(self) -> ParameterSpace:
        return list(self.workbench.spaces.values())[self.number]

    @functools.cached_property
    def size(self) -> float:
        return effective_size(self.weights)

    def values(self, name: str) -> Floats:
        return self.result.ensemble.parameters[name][self.draws]

    def marginal(self, name: str) -> Marginal:
        prior, ensemble = self.space.priors[name], self.result.ensemble
        design = not self.result.is_probability_sample and not is_targeted(self.result)
        if not design and name not in self.space.constrained:
            return Marginal(prior)
        own = ensemble.structures == self.number
        if not is_targeted(self.result) and np.ptp(ensemble.log_ratio[own]) == 0:
            return Marginal(prior, np.sort(ensemble.parameters[name][own]))
        fresh = np.sort(self._fresh[:, self.space.names.index(name)])
        return Marginal(prior, fresh, 1 / len(fresh))

    @functools.cached_property
    def _fresh(self) -> Floats:
        return self.space.draw(_FRESH_PRIOR_DRAWS, self.workbench.rng())


def by_structure(
    result: Result, workbench: Workbench, draws: Ints, weights: Floats, most: int = MOST_MEMBERS
) -> Iterator[Sample]:
    """A sample of at `most` so many of these draws, for each structure that has any."""
    structures = result.ensemble.structures[draws]
    for number in range(len(result.structure_names)):
        if (own := structures == number).any():
            kept = thinned(draws[own], weights[own], most, workbench.rng())
            yield Sample(result, workbench, number, *kept)


def behavioural(result: Result, workbench: Workbench, most: int = MOST_MEMBERS) -> list[Sample]:
    """The weighted runs of each structure that has enough to say what the data did to its prior."""
    if result.ensemble.kind != "sample" or from_chains(result):
        return []
    if is_targeted(result) and not result.is_probability_sample:
        return []
    samples = by_structure(result, workbench, *result.ensemble.weighted_runs, most)
    return [each for each in samples if each.size >= LEAST_EFFECTIVE_SIZE * (1 - 1e-9)]


def thinned(
    draws: Ints, weights: Floats, most: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """At `most` so many draws, by stratified resampling, with weights that sum to 1."""
    if len(draws) <= most:
        return draws, weights / weights.sum()
    picks, counts = np.unique(resampled(weights, most, rng.random(most)), return_counts=True)
    return draws[picks], counts / most


def largest(values: Floats, count: int) -> Ints:
    """The positions of the largest so many, largest first. Of equals, the earlier comes first."""
    cut = max(len(values) - count, 0)
    top = np.flatnonzero(values >= np.partition(values, cut)[cut])
    return top[np.argsort(-values[top], kind="stable")][:count]
