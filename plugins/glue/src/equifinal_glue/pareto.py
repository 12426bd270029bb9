"""Keeping the runs that no other beats on every score."""

import functools
import operator
from collections.abc import Sequence

import attrs
import numpy as np

from equifinal import Bools, Criterion, Direction, Floats, InputError, Ints, merit, option

_FIRST_LEADERS, _MOST_LEADERS = 64, 2048
_WORDS_AT_ONCE = 2**15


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
        margins[standing] = -1
        ranks = np.array([np.unique(-row, return_inverse=True)[1] for row in merits[:, standing]])
        two = len(ranks) == 2
        # Either way, no run beats an earlier one.
        left = np.argsort(ranks[0] * len(standing) + ranks[1] if two else ranks.sum(axis=0))
        for front in range(self.fronts):
            unbeaten = (_unbeaten_on_two if two else _unbeaten)(ranks.take(left, axis=1))
            margins[standing[left[unbeaten]]] = self.fronts - 1 - front
            if not len(left := left[~unbeaten]):
                break
        return margins


def _unbeaten_on_two(ranks: Ints) -> Bools:
    """Ranks are `(scores, runs)` and 0 for the best: here by the first score, then the second."""
    first, second = ranks
    records = np.diff(np.minimum.accumulate(second), prepend=second[0] + 1) < 0
    latest = np.flatnonzero(records)[records.cumsum() - 1]
    return (first == first[latest]) & (second == second[latest])


def _unbeaten(ranks: Ints) -> Bools:
    """For runs in the order of their total rank. The first so many settle all that they match."""
    unbeaten, left, count = (
        np.zeros(ranks.shape[1], bool),
        np.arange(ranks.shape[1]),
        _FIRST_LEADERS,
    )
    while len(left):
        leaders = ranks[:, :count]
        # To beat a run is to match it on every score, with a total that is at least 1 lower.
        needed = np.vstack([leaders, leaders.sum(axis=0) + 1])
        totals, settled = ranks.sum(axis=0), _matched(leaders, ranks)
        near = np.flatnonzero(settled & (totals < needed[-1, -1]))
        unbeaten[left[near]] = ~_matched(needed, np.vstack([ranks[:, near], totals[near]]))
        left, ranks = left[~settled], ranks.compress(~settled, axis=1)
        count = min(2 * count, _MOST_LEADERS)
    return unbeaten


def _matched(leaders: Ints, ranks: Ints) -> Bools:
    """For each run, whether some leader is at least as good on every score.

    Sets of leaders are rows of bits, so that one operation makes 64 comparisons.
    """
    count, orders = leaders.shape[1], leaders.argsort(axis=1)
    best_so_many = np.zeros((len(leaders), count + 1, count // 64 + 1), np.uint64)
    for table, order in zip(best_so_many, orders, strict=True):
        table[np.arange(count) + 1, order // 64] = np.uint64(1) << (order % 64).astype(np.uint64)
    np.bitwise_or.accumulate(best_so_many, axis=1, out=best_so_many)
    places = [_as_good(own, every) for own, every in zip(np.sort(leaders), ranks, strict=True)]
    matched, step = np.empty(ranks.shape[1], bool), _WORDS_AT_ONCE // best_so_many.shape[2]
    for first in range(0, len(matched), step):
        runs = slice(first, first + step)
        sets = (table.take(x[runs], axis=0) for table, x in zip(best_so_many, places, strict=True))
        matched[runs] = functools.reduce(operator.iand, sets).any(axis=1)
    return matched


def _as_good(rising: Ints, ranks: Ints) -> np.ndarray:
    """How many of `rising` are no larger than each rank. A table beats a search for each."""
    spans = np.diff(rising, prepend=0, append=rising[-1] + 1)
    return np.arange(len(spans), dtype=np.int16).repeat(spans).take(ranks, mode="clip")
