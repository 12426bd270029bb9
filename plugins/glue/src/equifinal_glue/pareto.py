"""Keeping the runs that no other beats on every score."""

from collections.abc import Sequence

import attrs
import numpy as np

from equifinal import Bools, Criterion, Direction, Floats, InputError, merit, option

_MOST_LEADERS = 256
_MOST_COMPARISONS = 2**22


@attrs.frozen
class Pareto(Criterion):
    """Keeps the runs that no other beats on one score without losing on another (Gupta,
    Sorooshian and Yapo, 1998).

    Those are the first front. Each further front is that of the runs that are left.
    """

    measures: tuple[str, ...] = option(help="Two or more scores that trade off.")
    fronts: int = option(1, "How many fronts to keep.", at_least=1, at_most=1000)

    def __attrs_post_init__(self) -> None:
        if len(set(self.measures)) < 2:
            raise InputError('"measures" must name two scores or more, as in ["nse", "log-nse"].')

    @classmethod
    def examples(cls) -> list["Pareto"]:
        return [cls(("a", "b")), cls(("a", "b", "c"), fronts=3)]

    @property
    def population(self) -> bool:
        return True

    def margin(self, scores: Floats, directions: Sequence[Direction]) -> Floats:
        """The number of kept fronts behind a run's own, or -1."""
        merits = np.array([merit(*pair) for pair in zip(scores.T, directions, strict=True)])
        margins = np.full(len(scores), np.nan)
        standing = np.flatnonzero(~np.isnan(merits).any(axis=0))
        if not len(standing):
            return margins
        points, places = _distinct_ranks(merits[:, standing])
        behind, left = np.full(points.shape[1], -1.0), np.arange(points.shape[1])
        for front in range(self.fronts):
            unbeaten = _unbeaten(points[:, left])
            behind[left[unbeaten]] = self.fronts - 1 - front
            left = left[~unbeaten]
        margins[standing] = behind[places]
        return margins


def _distinct_ranks(merits: Floats) -> tuple[np.ndarray, np.ndarray]:
    """The distinct `(scores, points)` as ranks, 0 for the best, and each run's place among them.

    They are ordered so that no point beats an earlier one.
    """
    ranks = np.array([np.unique(-row, return_inverse=True)[1] for row in merits])
    order = np.lexsort(ranks[::-1] if len(ranks) == 2 else [*ranks, ranks.sum(axis=0)])
    new = np.diff(ranks[:, order], prepend=-1).any(axis=0)
    places = np.empty(len(order), np.int64)
    places[order] = np.cumsum(new) - 1
    return ranks[:, order[new]].astype(np.int32), places


def _unbeaten(points: np.ndarray) -> Bools:
    if len(points) == 2:
        return np.diff(np.minimum.accumulate(points[1]), prepend=np.iinfo(np.int64).max) < 0
    unbeaten, left = np.zeros(points.shape[1], dtype=bool), np.arange(points.shape[1])
    while len(left):
        count = min(max(_MOST_COMPARISONS // len(left), 1), _MOST_LEADERS, len(left))
        covers = np.ones((count, len(left)), dtype=bool)
        for ranks in points[:, left]:
            covers &= ranks[:count, None] <= ranks
        # A leader covers itself, and is unbeaten if no other leader does.
        unbeaten[left[:count]] = covers[:, :count].sum(axis=0) == 1
        left = left[~covers.any(axis=0)]
    return unbeaten
