"""Densities to draw candidates from, fitted to the emulated target. A poor fit costs efficiency,
and biases nothing."""

from contextlib import suppress
from typing import Any

import numpy as np

from equifinal import Floats, effective_size, normalised, resampled
from equifinal_glue import Batch, fit_proposal

from .emulated_target import EmulatedTarget

WALKERS = 300
_KEPT_STEPS, _THINNING = 6, 3
_BATCH, _MOST_BATCHES, _AMPLE_SIZE = 4000, 6, 1500
_SHARES = 0.55, 0.3, 0.12
"""Of the sharp, the tempered and the widened proposal. The priors have the rest."""
_WIDENING = 1.7


def random_walk(
    target: EmulatedTarget, starts: Floats, steps: int, scale: float, rng: np.random.Generator
) -> Floats:
    """Differential-evolution Metropolis (ter Braak, 2006) on the tempered target, with a jitter
    far below `scale`. Early on, a walker that is stuck far down joins another."""
    points = starts[rng.choice(len(starts), WALKERS)]
    heights, visited = target.tempered_density(points), []
    for step in range(steps):
        sound = heights > np.quantile(heights, 0.9, method="higher") - target.archive.depth
        if step < steps - _KEPT_STEPS * _THINNING and sound.any():
            others = rng.choice(np.flatnonzero(sound), np.count_nonzero(~sound))
            points[~sound], heights[~sound] = points[others], heights[others]
        first, second = rng.integers(WALKERS, size=(2, WALKERS))
        lengths = rng.lognormal(0.2, 0.8, (WALKERS, 1)) / np.sqrt(points.shape[1])
        jitter = scale * rng.lognormal(-8, 3, (WALKERS, 1)) * rng.standard_normal(points.shape)
        trials = points + lengths * (points[first] - points[second]) + jitter
        found = target.tempered_density(trials)
        taken = found > heights - rng.exponential(size=WALKERS)
        points[taken], heights[taken] = trials[taken], found[taken]
        visited.append(points.copy())
    return np.concatenate(visited[::-_THINNING][:_KEPT_STEPS])


def adapted_proposals(
    target: EmulatedTarget, walked: Floats, rng: np.random.Generator
) -> tuple[list[tuple[Any, float]], Floats]:
    """Proposals with their shares, by adaptive importance sampling from a fit to the walk, and a
    better sample of the tempered target than the walk."""
    centre, even = walked.mean(axis=0), np.zeros(len(walked))
    wide = _fitted(centre + _WIDENING * (walked - centre), even, WALKERS, rng)
    sharp = tempered = _fitted(walked, even, WALKERS, rng)
    points, logs, batches = walked[:0], even[:0], []
    for number in range(_MOST_BATCHES):
        proposals = list(zip((sharp, tempered, wide), _SHARES, strict=True))
        batches.append(batch := Batch.drawn(target.archive.space, proposals, _BATCH, rng))
        points = np.concatenate([points, batch.points])
        logs = np.concatenate([logs, target(batch.points)[0]])
        ratios = -np.logaddexp.reduce([each.log_intensity(points) for each in batches])
        if number and effective_size(normalised(ratios + logs)) > _AMPLE_SIZE:
            break
        sharp = _fitted(points, ratios + logs, _BATCH // 2, rng)
        tempered = _fitted(points, ratios + target.tempered(points, logs), _BATCH // 4, rng)
    weights = normalised(ratios + target.tempered(points, logs))
    ample = effective_size(weights) > WALKERS / 3
    return proposals, points[resampled(weights, len(walked))] if ample else walked


def _fitted(points: Floats, log_weights: Floats, most: int, rng: np.random.Generator) -> Any:
    """None stands for the priors, and so for a sample that has collapsed and has no density."""
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        proposal = fit_proposal(points, log_weights, WALKERS, most, rng, tails=True)
        if proposal and not np.isnan(proposal.log_density_ratio(points[:WALKERS])).any():
            return proposal
    return None
