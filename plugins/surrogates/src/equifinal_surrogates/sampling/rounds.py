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
_EFFICIENCIES, _BLIND_SHARES = (0, 0.8), (0.6, 0.2)
"""The share of a round that is chosen without the emulator falls as the last round did better."""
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
    linearise(archive, [mode for mode in modes if not mode.linear])
    regions, rounds = list[Region](), list[Round]()
    for mode in modes:
        if not absorbed(mode, 1, regions):
            regions.append(Region(archive, mode, rng))
    for count in _sizes(archive.left, archive.dimension):
        if rounds:
            apart, regions = regions, []
            for region in apart:
                if not absorbed(region.mode, region.arrivals, regions):
                    region.refit(learner, rounds[-1].margin_errors)
                    regions.append(region)
        rounds.append(_round(archive, regions, count, rounds[-1] if rounds else None, rng))
        archive.evaluate.announce(f"efficiency {rounds[-1].real.efficiency:.0%}")
    return rounds


def _sizes(runs: int, dimension: int) -> Iterator[int]:
    size = max(_FIRST_SHARE * runs, 2 * dimension + 4)
    while runs:
        yield (count := runs if runs < 1.8 * size else math.ceil(size))
        runs, size = runs - count, size * _GROWTH


def _round(
    archive: Archive,
    regions: list[Region],
    count: int,
    last: Round | None,
    rng: np.random.Generator,
) -> Round:
    wanted = np.clip(
        _CANDIDATES_A_RUN * count, _FEWEST_CANDIDATES, max(_MOST_CANDIDATES, 4 * count)
    )
    emulated, margins, novel = _emulated(archive, regions, int(wanted), rng)
    blind = np.interp(last.real.efficiency if last else 0, _EFFICIENCIES, _BLIND_SHARES)
    weights = emulated.weights
    chances = inclusion_probabilities((1 - blind) * weights + blind * (novel + 1 / len(weights)) / 2, count)
    chosen = balanced_sample(chances, _moments(archive.values(emulated.points), weights), rng)
    rows, runs = archive.run(emulated.points[chosen])
    log_ratio = emulated.log_ratio[chosen] - np.log(chances[chosen])
    owners = [emulated.regions[x] for x in chosen]
    real = Sample(emulated.points[chosen], log_ratio, log_target(runs), owners)
    with np.errstate(invalid="ignore"):
        misses = np.ma.masked_invalid(np.abs(runs.margins - margins[chosen]))
    return Round(
        rows,
        real,
        emulated,
        np.array([np.median(x.compressed() if x.count() else 0) for x in misses.T]),
    )


def _emulated(
    archive: Archive, regions: list[Region], count: int, rng: np.random.Generator
) -> tuple[Sample, Floats, Floats]:
    """Candidates from the regions, from around them and from the priors, and their margins."""
    proposals = [(each, share / len(regions)) for x in regions for each, share in x.proposals]
    points = (batch := Batch.drawn(archive.space, proposals, count, rng)).points
    inputs = archive.inputs_of(archive.values(points))
    nearest = np.argmin([region.distances(inputs) for region in regions], axis=0)
    (logs, novelty), margins = np.empty((2, count)), np.empty((count, len(regions[0].mode.deficits)))
    for number, region in enumerate(regions):
        its = nearest == number
        logs[its], margins[its] = region.emulated(points[its])
        novelty[its] = region.novelty(points[its], logs[its])
    owners = [regions[x] for x in nearest]
    log_ratio = -batch.log_intensity(points)
    return Sample(points, log_ratio, logs, owners), margins, normalised(log_ratio + novelty)


@np.errstate(all="ignore")
def _moments(values: Floats, weights: Floats) -> Floats:
    """Each candidate's part in the total weight, and in each mean and variance."""
    deviations = np.where(weights[:, None] > 0, values - weights @ np.nan_to_num(values), 0)
    z = deviations / np.sqrt(weights @ deviations**2)
    parts = weights[:, None] * np.column_stack([np.ones(len(z)), z, z**2 - 1])
    return np.where(np.isfinite(parts), parts, 0)
