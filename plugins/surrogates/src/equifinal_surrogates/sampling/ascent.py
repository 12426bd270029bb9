"""Climbing to a mode in few runs: trust-region ascents on linearised simulations.

With normal errors that is Gauss-Newton. Since the study's own measures score the linearisation,
it serves any likelihood and any criteria, and a noise level is fitted at no cost in runs.
"""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from equifinal import Bools, Floats, Ints
from equifinal_optimise import ascend

from .archive import Archive, Scored

_FIRST_RADIUS, _LEAST_RADIUS, _WIDEST = 0.8, 1e-7, 3.0
_TRIED = np.array([2.0, 0.5])
_DIFFERENCE = 0.02
_MULTIPLES = np.array([1, -1, 8, -8, 64, -64])
_LEAST_GAIN = 0.3
_MOST_MISSED = 0.2
_EMULATED_RUNS = 1500


@attrs.frozen(eq=False)
class Linearisation:
    """Simulations that are linear in the inputs, or in the `logged` columns whose logs are."""

    inputs: Floats
    series: Floats
    slopes: Floats
    logged: Bools

    def __call__(self, inputs: Floats) -> Floats:
        change = (inputs - self.inputs) @ self.slopes
        if not self.logged.any():
            return self.series + change
        return np.where(self.logged, self.series * np.exp(change), self.series + change)

    @np.errstate(all="ignore")
    def moved(self, inputs: Floats, series: Floats) -> "Linearisation | None":
        """Broyden's update to this run, if it foresaw most of the change in most columns. A single
        column says nothing of the slopes across the step."""
        step, change = inputs - self.inputs, series - self.series
        change = np.where(self.logged, np.log1p(change / self.series), change)
        missed = change - step @ self.slopes
        shares = np.abs(missed / change)[change != 0]
        if len(shares) <= len(step) or not np.median(shares) < _MOST_MISSED:
            return None
        slopes = self.slopes + np.outer(step / (step @ step), missed)
        return (
            Linearisation(inputs, series, slopes, self.logged)
            if np.isfinite(slopes).all()
            else None
        )


@attrs.define(eq=False)
class Ascent:
    row: int
    """Its latest run in the archive."""
    point: Floats
    """That run, with its free coordinates at their best."""
    shortfall: float
    height: float
    deficits: Floats
    """By how much it misses each criterion."""
    radius: float = _FIRST_RADIUS
    linear: Linearisation | None = None
    difference: float = 0.0
    updated: bool = False
    """Whether its slopes are from an earlier point."""
    ended: bool = False

    @property
    def rank(self) -> tuple[float, float]:
        return self.shortfall, -self.height


def standing(archive: Archive, rows: Ints, points: Floats) -> list[Ascent]:
    """Ascents that would start from these runs."""

    def scored(points: Floats, which: Ints) -> Scored:
        return archive.scored(points, lambda _, part: archive.series[rows[which[part]]])

    def heights(tagged: Floats) -> Floats:
        found = scored(tagged[:, 1:], tagged[:, 0].astype(int))
        return found.log_prior + found.runs.log_likelihood

    every = np.arange(len(rows))
    if archive.free.any():
        most = len(rows) * _EMULATED_RUNS // 4
        points = _ascended(heights, points, ~archive.free, most)
    found = scored(points, every)
    columns = archive.shortfall(found.runs), found.heights, np.maximum(-found.runs.margins, 0)
    return [Ascent(*each) for each in zip(rows, points, *columns, strict=True)]


def _ascended(
    heights: Callable[[Floats], Floats], starts: Floats, held: Bools, most: int
) -> Floats:
    """`heights` gets each point after the number of its start."""
    tagged = np.column_stack([np.arange(len(starts)), starts])
    with np.errstate(all="ignore"):
        return ascend(heights, tagged, np.r_[True, held], most)[0][:, 1:]


def cost_of_step(parameters: int) -> int:
    """The most runs that one ascent takes, for a model with so many."""
    return parameters + len(_TRIED)


def advance(archive: Archive, ascents: Sequence[Ascent]) -> None:
    """One step of each, in two batches: the differences, and the trials."""
    linearise(archive, [each for each in ascents if not each.linear])
    radii = np.minimum(np.outer([x.radius for x in ascents], _TRIED), _WIDEST)
    trials, gains = _best_within(archive, ascents, radii)
    for ascent, its in zip(ascents, gains, strict=True):
        ascent.ended = not its.max() > _LEAST_GAIN or ascent.radius < _LEAST_RADIUS
    wanted = (gains > _LEAST_GAIN) & ~np.array([[x.ended] for x in ascents])
    wanted[:, 0] &= gains[:, 0] > gains[:, 1] + _LEAST_GAIN / 10
    wanted[:, 0] |= ~wanted[:, 1] & (gains[:, 0] > _LEAST_GAIN)
    if not wanted.any():
        return
    tried = standing(archive, archive.run(trials[wanted])[0], trials[wanted])
    owners = np.nonzero(wanted)[0]
    for number in np.unique(owners):
        ascent, its = ascents[number], [tried[x] for x in np.flatnonzero(owners == number)]
        lengths = [np.linalg.norm((x.point - ascent.point)[~archive.free]) for x in its]
        best = min(range(len(its)), key=lambda x: its[x].rank)
        if its[best].rank < ascent.rank:
            assert ascent.linear
            ascent.row, ascent.point, ascent.updated = its[best].row, its[best].point, True
            ascent.linear = ascent.linear.moved(
                archive.inputs[ascent.row], archive.series[ascent.row]
            )
            ascent.shortfall, ascent.height = its[best].shortfall, its[best].height
            ascent.deficits, ascent.radius = its[best].deficits, lengths[best]
        elif ascent.updated:
            ascent.linear = None
        else:
            ascent.radius = min(lengths) / 6
            if ascent.difference > ascent.radius:
                ascent.linear = None


def linearise(archive: Archive, ascents: Sequence[Ascent]) -> None:
    """By a step in each of the model's parameters: the first that is allowed and changes it."""
    columns, neighbours = np.eye(archive.dimension)[archive.evaluate.of_model], []
    for ascent in ascents:
        ascent.difference, ascent.updated = min(_DIFFERENCE, ascent.radius / 4), False
        points = ascent.point + ascent.difference * _MULTIPLES[:, None, None] * columns
        values = archive.values(flat := points.reshape(-1, archive.dimension))
        moved = (archive.inputs_of(values) != archive.inputs[ascent.row]).any(axis=1)
        usable = (moved & (archive.log_prior(flat, values) > -np.inf)).reshape(points.shape[:2])
        neighbours.append(points[usable.argmax(axis=0), range(len(columns))][usable.any(axis=0)])
    sizes = [len(each) for each in neighbours]
    rows = archive.run(np.concatenate(neighbours))[0] if sum(sizes) else np.empty(0, int)
    logged = archive.positive
    for ascent, its in zip(ascents, np.split(rows, np.cumsum(sizes)), strict=False):
        inputs, series = archive.inputs[ascent.row], archive.series[ascent.row]
        with np.errstate(all="ignore"):
            changes = archive.series[its] - series
            changes = np.where(logged, np.log1p(changes / series), changes)
        ran = np.isfinite(changes).all(axis=1)
        slopes = np.linalg.pinv(archive.inputs[its[ran]] - inputs) @ changes[ran]
        ascent.linear = Linearisation(inputs, series, slopes, logged)


def _best_within(
    archive: Archive, ascents: Sequence[Ascent], radii: Floats
) -> tuple[Floats, Floats]:
    """For each ascent and radius, the linearisation's best point in that ball, and its gain.

    An ascent that has no weight yet aims as far inside the criteria as it is now outside, and
    gains the percentage by which its shortfall falls.
    """
    owners = np.repeat(np.arange(len(ascents)), radii.shape[1])
    centres = np.array([x.point for x in ascents])[owners]
    deficits = np.array([x.deficits for x in ascents])[owners]
    lacking = np.array([x.shortfall for x in ascents])[owners]

    def points_at(offsets: Floats, which: Ints) -> Floats:
        lengths = np.linalg.norm(offsets[:, ~archive.free], axis=1, keepdims=True)
        within = radii.ravel()[which, None] * np.sinc(lengths / np.pi) * offsets
        return centres[which] + np.where(archive.free, offsets, within)

    def heights(tagged: Floats) -> Floats:
        which = tagged[:, 0].astype(int)

        def series(inputs: Floats, rows: Ints) -> Floats:
            ends = np.flatnonzero(np.diff(owners[which[rows]], append=-1)) + 1
            parts = zip(owners[which[rows[ends - 1]]], np.split(inputs, ends), strict=False)
            return np.concatenate([ascents[owner].linear(part) for owner, part in parts])

        found = archive.scored(points_at(tagged[:, 1:], which), series)
        deeper = attrs.evolve(found.runs, margins=found.runs.margins - deficits[which])
        nearness = -100 * archive.shortfall(deeper) / lacking[which]
        return np.where(lacking[which] > 0, nearness, found.heights)

    starts, every = np.zeros(centres.shape), np.arange(len(centres))
    held = np.zeros(archive.dimension, bool)
    offsets = _ascended(heights, starts, held, len(starts) * _EMULATED_RUNS)
    with np.errstate(all="ignore"):
        gains = heights(np.c_[every, offsets]) - heights(np.c_[every, starts])
    return points_at(offsets, every).reshape(*radii.shape, -1), gains.reshape(radii.shape)
