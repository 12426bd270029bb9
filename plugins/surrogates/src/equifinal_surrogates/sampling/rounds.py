"""Importance sampling in two stages: many candidates are emulated, and the likeliest are run.

A candidate that had the chance p of being run weighs 1/p (Horvitz and Thompson, 1952), and no
chance is 0. So each round is unbiased whatever the emulator predicts.
"""

import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from equifinal import Floats, Ints, effective_size, normalised
from equifinal_glue import Batch, log_target

from .archive import Archive
from .ascent import Ascent, linearise
from .balanced import balanced_sample, inclusion_probabilities
from .region import Region, absorbed

_CANDIDATES_A_RUN, _FEWEST_CANDIDATES, _MOST_CANDIDATES = 30, 4000, 30_000
_EFFICIENCIES, _GUARD_SHARES = (0, 0.8), (0.6, 0.2)
"""The share of a round that guards against the emulator falls as the last round did better. Half
of it takes no notice of the emulator, and half goes where weight could be and no run has been."""
_NEGLIGIBLE_SHARE = 0.01
_ALWAYS_REFITTED = 3
"""Regions after so many are refitted only while they hold weight, since each takes time."""
_GROWTH, _FIRST_SHARE = 1.35, 0.05


@attrs.frozen(eq=False)
class Sample:
    points: Floats
    log_ratio: Floats
    """Summed over the points, it integrates over the prior."""
    log_target: Floats
    regions: list[Region]
    """That of each point."""

    @property
    def weights(self) -> Floats:
        return normalised(self.log_ratio + self.log_target)

    @property
    def weighty_regions(self) -> list[Region]:
        shares = dict.fromkeys(self.regions, 0.0)
        for region, weight in zip(self.regions, self.weights, strict=True):
            shares[region] += weight
        return [region for region, share in shares.items() if share > _NEGLIGIBLE_SHARE]

    @property
    def efficiency(self) -> float:
        return effective_size(self.weights) / len(self.points)


@attrs.frozen(eq=False)
class Round:
    rows: Ints
    real: Sample
    emulated: Sample
    """The candidates."""
    margin_errors: Floats
    """For each criterion, the median by which the emulator missed the margin."""


def sample_in_rounds(
    archive: Archive, modes: list[Ascent], learner: Any, rng: np.random.Generator
) -> list[Round]:
    """Until no runs are left. The modes come best first."""
    affordable = max(archive.left // (4 * archive.dimension), 1)
    linearise(archive, [mode for mode in modes if not mode.linear][:affordable])
    regions, rounds = list[Region](), list[Round]()
    for mode in modes:
        if mode.linear and not absorbed(mode, 1, regions):
            regions.append(Region(archive, mode, rng))
    for count in _sizes(archive.left, archive.dimension):
        if rounds:
            apart, regions, weighty = regions, [], rounds[-1].emulated.weighty_regions
            for region in apart:
                if not absorbed(region.mode, region.arrivals, regions):
                    if len(regions) < _ALWAYS_REFITTED or region in weighty:
                        region.refit(learner, rounds[-1].margin_errors)
                    regions.append(region)
        efficiency = rounds[-1].real.efficiency if rounds else 0
        rounds.append(_round(archive, regions, count, efficiency, rng))
        archive.evaluate.announce(f"efficiency {rounds[-1].real.efficiency:.0%}")
    return rounds


def _sizes(runs: int, dimension: int) -> Iterator[int]:
    size = max(_FIRST_SHARE * runs, 2 * dimension + 4)
    while runs:
        yield (count := runs if runs < 1.8 * size else math.ceil(size))
        runs, size = runs - count, size * _GROWTH


def _round(
    archive: Archive, regions: list[Region], count: int, efficiency: float, rng: np.random.Generator
) -> Round:
    """`efficiency` is the last round's."""
    wanted = np.clip(_CANDIDATES_A_RUN * count, _FEWEST_CANDIDATES, _MOST_CANDIDATES)
    emulated, margins, novel = _candidates(archive, regions, int(wanted), rng)
    weights, guard = emulated.weights, np.interp(efficiency, _EFFICIENCIES, _GUARD_SHARES)
    mixed = (1 - guard) * weights + guard * (novel + 1 / len(weights)) / 2
    chances = inclusion_probabilities(mixed, count)
    chosen = balanced_sample(chances, _moments(archive.values(emulated.points), weights), rng)
    rows, runs = archive.run(points := emulated.points[chosen])
    log_ratio = emulated.log_ratio[chosen] - np.log(chances[chosen])
    real = Sample(points, log_ratio, log_target(runs), [emulated.regions[x] for x in chosen])
    with np.errstate(invalid="ignore"):
        misses = [x[np.isfinite(x)] for x in np.abs(runs.margins - margins[chosen]).T]
    return Round(rows, real, emulated, np.array([np.median(x) if len(x) else 0 for x in misses]))


def _candidates(
    archive: Archive, regions: list[Region], count: int, rng: np.random.Generator
) -> tuple[Sample, Floats, Floats]:
    """As the nearest region's emulator sees each; their margins; and their shares of novelty."""
    proposals = [(each, share / len(regions)) for x in regions for each, share in x.proposals]
    batch = Batch.drawn(archive.space, proposals, count, rng)
    values = archive.values(batch.points)
    possible = archive.log_prior(batch.points, values) > -np.inf
    points, inputs = batch.points[possible], archive.inputs_of(values[possible])
    nearest = np.argmin([region.distances(inputs) for region in regions], axis=0)
    logs, novelty = np.empty((2, len(points)))
    margins = np.empty((len(points), len(regions[0].mode.deficits)))
    for number, region in enumerate(regions):
        its = nearest == number
        logs[its], margins[its] = region.target(points[its])
        novelty[its] = region.target.novelty(points[its], logs[its])
    sample = Sample(points, -batch.log_intensity(points), logs, [regions[x] for x in nearest])
    return sample, margins, normalised(sample.log_ratio + novelty)


@np.errstate(all="ignore")
def _moments(values: Floats, weights: Floats) -> Floats:
    """Each candidate's part in the total weight, and in each mean and variance."""
    deviations = np.where(weights[:, None] > 0, values - weights @ values, 0)
    z = deviations / np.sqrt(weights @ deviations**2)
    parts = weights[:, None] * np.column_stack([np.ones(len(z)), z, z**2 - 1])
    return np.where(np.isfinite(parts), parts, 0)
