"""The warm-up: fitting the proposal until it stops growing, in coordinates that suit it."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from equifinal import Floats
from equifinal_glue import Mixture, StudentMixture

from .population import Population
from .posterior import Posterior
from .transport import fit_transport, pushed_forward

_MOST_RUNS_A_ROUND = 2048
_TRANSPORT_ROUNDS, _WORTH_TRANSPORT, _TRIAL_ROUNDS = (4, 8, 12, 16, 24, 32, 48), 0.3, 4
# In merit: one normal reaches further into the tails than many that fit as well.
_WORTH_SIMPLICITY = 0.1
_FEWEST_ROUNDS, _PATIENCE = 6, 48
# In Monte Carlo errors of the result, and in the mass that is in doubt.
_MOST_DRIFT, _MOST_DOUBT, _MOST_DOUBT_IF_COVERED = 0.6, 0.03, 0.01
_LONGEST_WINDOW, _FURTHEST, _NOISE_ALLOWED = 20, 8, 1.5

_FLATTENING = 0.5
_FLAT_SHARE, _MODES_SHARE, _PRIOR_SHARE = 0.3, 0.02, 0.01
_HEAVY_SHARE, _HEAVY_DF, _HEAVY_WIDTH = 0.12, 3.0, 1.3


@attrs.frozen(eq=False)
class WarmUp:
    """Its mixtures are in the coordinates of `posterior.transport`."""

    fitted: Mixture
    proposal: StudentMixture
    covers: bool
    """Whether the fit is good in all but a little of the mass."""
    growing: bool
    """Whether the runs ended while it was still reaching out."""


def warm_up(
    posterior: Posterior, modes: Mixture, ess: int, runs: int, rng: np.random.Generator
) -> WarmUp:
    stop, d = posterior.left - runs, posterior.dimensions
    runs_a_round = min(max(min(ess, _MOST_RUNS_A_ROUND), 4 * d * d), runs // (2 * _FEWEST_ROUNDS))
    population, rounds = Population(posterior, modes, runs_a_round), 0
    fits: list[Mixture] = []
    doubts: list[float] = []
    drifts: list[float] = []
    covers, growing = False, False
    while population.cost <= posterior.left - stop:
        population.advance(rng)
        rounds += 1
        fits.append(_mapped(population.mixture, posterior.transport.backward))
        doubts.append(population.doubt)
        if len(fits) >= _FEWEST_ROUNDS:
            window = min(len(fits) // 3, _LONGEST_WINDOW)
            doubt = float(np.mean(doubts[-window:]))
            covers = doubt <= _MOST_DOUBT_IF_COVERED
            drifts.append(_drift(fits[-2 * window :]))
            # One low reading among many would be luck.
            drift = float(np.mean(drifts[-(window // 2) :]))
            growing = drift > _MOST_DRIFT / math.sqrt(ess) + doubt / 10
            if not growing and len(fits) >= _PATIENCE * math.sqrt(min(doubt / _MOST_DOUBT, 1)):
                break
        posterior.evaluate.announce(f"warming up: {min(doubts[-1], 1):.0%} of the mass in doubt")
        affordable = 12 * population.cost < posterior.left - stop
        crooked = (
            doubts[-1] > _WORTH_TRANSPORT
            or len(population.mixture) > population.most_components / 4
        )
        due = rounds in _TRANSPORT_ROUNDS and crooked and affordable
        if due and (normal := _straightened(posterior, population, runs_a_round, rng)):
            start = Mixture.joined(
                (1, normal), (_MODES_SHARE, _mapped(modes, posterior.transport.forward))
            )
            population = Population(posterior, start, runs_a_round)
            fits, doubts, covers = [], [], False
    proposal = _proposal(population.mixture, _mapped(modes, posterior.transport.forward))
    return WarmUp(population.mixture, proposal, covers, growing)


def _drift(mixtures: list[Mixture]) -> float:
    """The largest change in a coordinate's mean or standard deviation, from the earlier of these to
    the later, beyond what their noise explains. It is in standard deviations."""
    last = mixtures[-1]
    mean = last.shares @ last.centres
    scale = last.shares @ np.hypot(last.centres - mean, np.linalg.norm(last.factors, axis=2))
    moments = []
    for each in mixtures:
        # Else a speck of mass at a great distance would decide.
        scores = ((each.centres - mean) / scale).clip(-_FURTHEST, _FURTHEST)
        widths = np.minimum(np.linalg.norm(each.factors, axis=2) / scale, _FURTHEST)
        moments.append([each.shares @ scores, np.sqrt(each.shares @ (scores**2 + widths**2))])
    earlier, later = np.split(np.array(moments) / moments[-1][1], 2)
    noise = np.sqrt(np.diff(moments / moments[-1][1], axis=0).var(axis=0) / len(later))
    return float((np.abs(later.mean(axis=0) - earlier.mean(axis=0)) - _NOISE_ALLOWED * noise).max())


def _straightened(
    posterior: Posterior, population: Population, runs_a_round: int, rng: np.random.Generator
) -> Mixture | None:
    """Change the transport map, if one normal under a new map does as well as the whole mixture.

    A map that explains only part of the shape distorts the rest. This gives that normal.
    """
    old = posterior.transport
    points, held_out = (old.backward(each)[0] for each in population.resampled(rng))
    positive = np.array([prior.low >= 0 for prior in posterior.space.priors.values()])
    posterior.transport = fit_transport(points, held_out, positive)
    if posterior.transport.stages:
        points = posterior.transport.forward(points)[0]
        normal = Mixture.around(points.mean(axis=0)[None], points[None], np.ones(len(points)))
        trial = Population(posterior, normal, runs_a_round)
        trial.most_components = 1
        for _ in range(_TRIAL_ROUNDS):
            trial.advance(rng)
        if trial.merit > population.merit - _WORTH_SIMPLICITY:
            return trial.mixture
    posterior.transport = old
    return None


def _mapped(mixture: Mixture, way: Callable[[Floats], tuple[Floats, Floats]]) -> Mixture:
    return pushed_forward(mixture, lambda points: way(points)[0])


def _proposal(fitted: Mixture, modes: Mixture) -> StudentMixture:
    """The fit with its light components raised, a nearly normal tail and a far heavier one.

    The search's modes and the prior's breadth keep any place within one independence step.
    """
    d, flat = fitted.dimension, fitted.shares**_FLATTENING
    shares = (1 - _FLAT_SHARE) * fitted.shares + _FLAT_SHARE * flat / flat.sum()
    prior = Mixture(np.ones(1), np.zeros((1, d)), np.eye(d)[None])
    mixture = Mixture.joined(
        (1, attrs.evolve(fitted, shares=shares)), (_MODES_SHARE, modes), (_PRIOR_SHARE, prior)
    )
    tails = (1 - _HEAVY_SHARE, 12.0 + 2 * d, 1.0), (_HEAVY_SHARE, _HEAVY_DF, _HEAVY_WIDTH)
    return StudentMixture(mixture, tails)
