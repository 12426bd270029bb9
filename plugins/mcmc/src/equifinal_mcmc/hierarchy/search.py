"""The search for modes: of the shared parameters with the groups integrated out, and then of each
group's own parameters."""

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints

from .factorisation import Factorisation
from .laplace import Ascent, conditionals, stencil, unexplored
from .mixtures import Components, joined, log_total

_PILOT_RUNS_A_START, _POOLED_FITS_A_DIRECT_ONE = 8, 8
_ROUNDS, _MOST_STEPS = 4, 40
_STEPS_FROM_AFAR, _STEPS_FROM_NEARBY = 12, 2
_WIDTH = 0.3
_MOST_MODES = 6
# In log-mass below the heaviest mode.
_NEGLIGIBLE = 12
# In standard deviations along each axis of the heavier one.
_SAME_MODE = 2
_MOST_LONE_MASS = 0.05


@attrs.frozen(eq=False)
class Modes:
    shared: Components
    own: Components
    """As `(a group's modes, shared modes, groups)`."""
    searches: int
    problems: list[str]


def pilot(posterior: Factorisation, starts: int, rng: np.random.Generator) -> Floats:
    """Shared points, each the best of a few draws with every group in the middle of its prior."""
    count = starts * _PILOT_RUNS_A_START
    shared = rng.standard_normal((count, posterior.shared.size))
    values, fits, _ = posterior.priors(shared, np.zeros((count, *posterior.own.shape)))
    posterior.spend(count)
    fits[fits > -np.inf] += posterior.evaluate(values[fits > -np.inf]).log_likelihood
    best = fits.reshape(-1, starts).argmax(axis=0) * starts + np.arange(starts)
    return shared[best[fits[best] > -np.inf]]


def find_modes(
    posterior: Factorisation, starts: Floats, searches: int, rng: np.random.Generator
) -> Modes:
    """The mass of modes that one search alone reached estimates what none did (Good, 1953)."""
    rounds: list[tuple[Components, Components]] = []
    counts = np.empty(0)
    while len(starts):
        # A pooled fit costs little, so many are made, and each of their modes is followed up once.
        pooled, _, reached = _distinct(_pooled_fits(posterior, starts), np.inf)
        direct = starts[: max(len(starts) // _POOLED_FITS_A_DIRECT_ONE, 1)]
        rounds.append(_ascend(posterior, np.r_[pooled.centres, direct], rng))
        counts = np.r_[counts, reached.sum(axis=1), np.ones(len(direct))]
        shared, own = (joined(*parts) for parts in zip(*rounds, strict=True))
        modes, sources, reached = _distinct(shared)
        lone = np.exp(modes.log_masses - log_total(modes.log_masses))[reached @ counts == 1].sum()
        if lone <= _MOST_LONE_MASS or len(rounds) == _ROUNDS:
            break
        starts = pilot(posterior, searches, rng)
    problems = []
    if lone > _MOST_LONE_MASS or len(modes) == _MOST_MODES:
        problems.append(
            f"The search found {len(modes)} modes of the shared parameters, and may have missed "
            "others. Raise `searches`, or narrow the priors."
        )
    given = np.tile(modes.centres, (searches, 1))
    afresh = unexplored(rng.standard_normal((len(given), *posterior.own.shape)))
    others, _ = conditionals(posterior, given, afresh, 2 * _STEPS_FROM_AFAR, _WIDTH)
    found = joined(own[sources][None], others[np.arange(len(given)).reshape(searches, -1)])
    return Modes(modes, _distinct(found)[0], searches * len(rounds), problems)


def _pooled_fits(posterior: Factorisation, starts: Floats) -> Components:
    """With every group held in the middle of its prior."""
    posterior.evaluate.announce("searching for modes of the pooled fit")
    ascent = Ascent(starts, unexplored(starts).roots, _WIDTH)
    for _ in range(_MOST_STEPS):
        points, active = ascent.points(), ~ascent.settled
        if not active.any():
            break
        given = points[:, active].reshape(-1, starts.shape[1])
        common, factors = posterior(given, np.broadcast_to(0.0, (len(given), *posterior.own.shape)))
        heights = np.full(points.shape[:2], -np.inf)
        heights[:, active] = (common + factors.sum(axis=1)).reshape(len(points), -1)
        ascent.update(heights)
    return ascent.found


def _ascend(
    posterior: Factorisation, shared: Floats, rng: np.random.Generator
) -> tuple[Components, Components]:
    """Newton's method on the Laplace approximation to the marginal posterior, from each start."""
    ascent = Ascent(shared, unexplored(shared).roots, _WIDTH)
    own = np.zeros((len(shared), *posterior.own.shape))
    groups = Components(*(x.copy() for x in unexplored(own).arrays))
    for step in range(_MOST_STEPS):
        if not len(active := np.flatnonzero(~ascent.settled)):
            break
        posterior.evaluate.announce(f"searching for modes: {len(active)} searches go on")
        points = ascent.points()[:, active]
        central = _best_conditionals(posterior, points[0], groups[active], rng)
        heights = np.full((len(points), len(shared)), -np.inf)
        together = max(posterior.batch // (len(points) * len(stencil(own.shape[-1]))), 1)
        for part in np.array_split(np.arange(len(active)), -(-len(active) // together)):
            given, starts = points[:, part].reshape(-1, shared.shape[1]), np.tile(part, len(points))
            found, common = conditionals(
                posterior, given, central[starts], _STEPS_FROM_NEARBY, _WIDTH
            )
            marginal = common + found.log_masses.sum(axis=1)
            heights[:, active[part]] = marginal.reshape(len(points), -1)
        taken = ascent.update(heights)[active] | (step == 0)
        for kept, new in zip(groups.arrays, central.arrays, strict=True):
            kept[active[taken]] = new[taken]
    return ascent.found, groups


def _best_conditionals(
    posterior: Factorisation, shared: Floats, last: Components, rng: np.random.Generator
) -> Components:
    """Each group also starts afresh from its prior, so that none stays in a poor mode."""
    starts = joined(last, unexplored(rng.standard_normal(last.centres.shape)))
    found, _ = conditionals(posterior, np.r_[shared, shared], starts, _STEPS_FROM_AFAR, _WIDTH)
    both = found[np.arange(len(found)).reshape(2, -1)]
    return both.picked((both.log_masses[1] > both.log_masses[0] + 1).astype(np.int64))


def _distinct(found: Components, depth: float = _NEGLIGIBLE) -> tuple[Components, Ints, Bools]:
    """The modes along the first axis, heaviest first; their places; which others reached each."""
    left, least = found.log_masses.copy(), found.log_masses.max(axis=0) - depth
    modes, sources, arrivals = list[Components](), [], []
    while not modes or (len(modes) < _MOST_MODES and (left > least).any()):
        source, real = left.argmax(axis=0), (left > least).any(axis=0)
        source = np.where(real, source, found.log_masses.argmax(axis=0))
        mode = found.picked(source)
        same = (mode.scores(found.centres) ** 2).mean(axis=-1) < _SAME_MODE**2
        modes.append(attrs.evolve(mode, log_masses=np.where(real, mode.log_masses, -np.inf))[None])
        sources.append(source)
        arrivals.append(same & (left > -np.inf))
        left[same] = -np.inf
    return joined(*modes), np.array(sources), np.array(arrivals)
