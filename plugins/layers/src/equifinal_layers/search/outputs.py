"""From a table to a finished search for each output.

Several outputs share the grouping of the rows. All are screened before any gets a full search, so
that one whose skeleton is plain can help those in which it is hidden.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import attrs
import numpy as np
from numpy.random import Generator

from equifinal import Floats, Ints

from ..algebra.rewriting import rewrites
from ..algebra.skeletons import skeleton_of, written_skeleton
from ..fitting.budget import Budget
from ..fitting.data import Data, Design
from ..fitting.formulas import Fit
from .outliers import NONE, outliers, suspects
from .rules import Rules
from .selection import SHARED_SKELETON
from .stages import Search
from .weighting import reweighted, spans_decades, weighted

_SEARCH_ROWS = 10_000
_FOR_SCREENING, _FOR_ONE_WEIGHTING, _BEFORE_AGREEING = 0.4, 0.8, 0.95  # shares of the budget
_FAILED = 0.5  # the share of the variance that is left
_MOST_RESTARTS = 3
_MOST_SKELETONS = 4

_skeleton_of = lru_cache(maxsize=1024)(skeleton_of)


class SearchResult(NamedTuple):
    """`data` holds all the rows. Noise is in proportion to hypot(knee, y), if there is a `knee`.

    `order` lists the inputs of the first layers. `shared` is a formula with a skeleton that other
    outputs have too. The search saw the rows `searched` of `data`, and none of those `withheld`.
    """

    search: Search
    data: Data
    searched: Ints
    withheld: Ints
    knee: float | None = None
    order: Sequence[int] = ()
    shared: Fit | None = None


def search_outputs(
    x: Floats,
    outputs: Floats,
    weights: Floats,
    rules: list[Rules],
    budget: Budget,
    random: Generator,
) -> list[SearchResult]:
    """`x` and `outputs` have a row a column, and `weights` are the rows' precisions.

    Each output has its `rules`, which differ only in its unit.
    """
    design = Design.of(x)
    table = _TableSearch(design, budget, random)
    found = list(map(table.begun, rules, (weighted(design, y, np.sqrt(weights)) for y in outputs)))
    with budget.share(_BEFORE_AGREEING if len(found) > 1 else 1):
        table.search(found)
    searches = [each.search for each in found]
    shared, order = _shared_formulas(searches), rules[0].order or _common_order(searches)
    return [each._replace(order=order, shared=shared.get(each.search)) for each in found]


class _TableSearch:
    def __init__(self, design: Design, budget: Budget, random: Generator) -> None:
        self.budget, self.random = budget, random
        self.rows = design.thinning(_SEARCH_ROWS)
        self.design = design.take(self.rows)

    def begun(
        self, rules: Rules, data: Data, knee: float | None = None, withheld: Ints = NONE
    ) -> SearchResult:
        rows, design = self.rows, self.design
        if len(withheld):
            rows = rows[~np.isin(rows, withheld)]
            design = data.design.take(rows)
            # An outlier must not set the scale, or hide that the others are rounded.
            scale = weighted(design, data.y[rows], data.w[rows])
            w = data.w * (scale.w.max() / data.w[rows].max())
            data = attrs.evolve(data, w=w, resolution=scale.resolution)
        part = attrs.evolve(data, design=design, y=data.y[rows], w=data.w[rows])
        search = Search(part, rules, self.budget, self.random)
        return SearchResult(search, data, rows, withheld, knee)

    def search(self, found: list[SearchResult]) -> None:
        """The outputs that are fitted best after screening go first. `found` is kept up to date."""
        count, allowance = len(found), self.budget.limit / len(found)
        searches = [each.search for each in found]
        for k, search in enumerate(searches if count > 1 else ()):
            with self.budget.share(_FOR_SCREENING / (count - k), most=_FOR_SCREENING * allowance):
                search.screen(_exemplars(searches[:k]))
        settled: list[Search] = []
        for k in sorted(range(count), key=lambda k: _misfit(searches[k])):
            others = _exemplars(searches[:k] + searches[k + 1 :])
            with self.budget.share(1 / (count - len(settled)), most=allowance):
                found[k] = self._completed(found[k], settled, others)
            searches[k] = found[k].search
            settled.append(searches[k])

    def _completed(
        self, result: SearchResult, settled: list[Search], others: list[Search]
    ) -> SearchResult:
        """The search is made again with other weights if the errors grow with the output."""
        with self.budget.share(0.5 if spans_decades(result.search.data) else _FOR_ONE_WEIGHTING):
            result = self._without_suspects(result, settled, others)
        search = result.search
        if relative := reweighted(result.data, search.archive):
            again = self.begun(search.rules, *relative, result.withheld)
            again.search.adopt(search)
            again = self._without_suspects(again, settled, [search, *others])
            # A mere approximation stays one of least squares, unless that has failed.
            is_pattern = spans_decades(search.data) and not search.archive.leaves_noise
            usable = is_pattern and _misfit(search) < _FAILED * len(search.data)
            result = result if usable and not _fits(again.search) else again
        return self._without_outliers(result)

    def _without_suspects(
        self, result: SearchResult, settled: list[Search], others: list[Search]
    ) -> SearchResult:
        """The search starts again whenever a few rows seem to mislead it."""
        for _ in range(_MOST_RESTARTS):
            search = result.search
            if not _is_served(search, settled):
                search.run(others, stop=lambda archive: len(suspects(archive)) > 0)
            rows = result.searched[suspects(search.archive)]
            if not len(rows):
                return result
            result = self._withholding(result, np.union1d(result.withheld, rows))
        result.search.run(others)
        return result

    def _without_outliers(self, result: SearchResult) -> SearchResult:
        """The finished formula tests every row again, and most suspected outliers may return."""
        rows = outliers(result.search.archive, result.data, result.withheld)
        if np.array_equal(rows, result.withheld):
            return result
        again = self._withholding(result, rows)
        if len(np.setdiff1d(result.withheld, rows)) and not again.search.archive.leaves_noise:
            again.search.run()
        return again

    def _withholding(self, result: SearchResult, rows: Ints) -> SearchResult:
        """A new search, which starts with the formulas of the old."""
        again = self.begun(result.search.rules, result.data, result.knee, rows)
        for fit in result.search.archive.front():
            again.search.archive.offer(fit.formula)
        return again


def _misfit(search: Search) -> float:
    return search.archive.best.rss if search.archive.best else np.inf


def _exemplars(searches: Sequence[Search]) -> list[Search]:
    """One search for each of the likeliest skeletons: those that fit, and then the commonest."""
    by_skeleton: dict[str, list[Search]] = {}
    for search in searches:
        if (best := search.archive.best) and best.formula.inputs:
            by_skeleton.setdefault(_skeleton_of(best.formula), []).append(search)
    groups = sorted(by_skeleton.values(), key=lambda group: (not _fits(group[0]), -len(group)))
    return [group[0] for group in groups[:_MOST_SKELETONS]]


def _is_served(search: Search, settled: Sequence[Search]) -> bool:
    """Whether the skeleton that a full search gave another output leaves only noise in this one."""
    fits = (_with_skeleton_of(each, search) for each in _exemplars(settled) if _fits(each))
    return search.archive.exact or any(fit and search.archive.is_patternless(fit) for fit in fits)


def _shared_formulas(searches: Sequence[Search]) -> dict[Search, Fit]:
    """Each output's formula with a skeleton that it shares with others, largest group first."""
    found: dict[Search, Fit] = {}
    while len(left := [search for search in searches if search not in found]) > 1:
        families = [
            {search: fit for search in left if (fit := _with_skeleton_of(exemplar, search))}
            for exemplar in _exemplars(left)
        ]
        families.sort(key=lambda family: sum(map(_excess, family, family.values())))
        largest = max(families, key=len, default={})
        if len(largest) < 2:
            break
        found |= _written_alike(largest)
    return found


def _common_order(searches: Sequence[Search]) -> list[int]:
    """The inputs that made first layers, the one that served most outputs first."""
    votes = Counter(each.first_layer for each in searches if each.first_layer is not None)
    return [index for index, _ in votes.most_common()]


def _fits(search: Search) -> bool:
    return bool(search.archive.best and search.archive.is_explained(search.archive.best))


def _with_skeleton_of(exemplar: Search, search: Search) -> Fit | None:
    """None if the search's own best formula is clearly better."""
    theirs, own = exemplar.archive.best, search.archive.best
    if theirs is None or own is None:
        return None
    skeleton = _skeleton_of(theirs.formula)
    if _skeleton_of(own.formula) == skeleton:
        return own
    fit = None if search.budget.spent else search.adopt(exemplar)
    if fit is None or _skeleton_of(fit.formula) != skeleton:
        return None
    return fit if _excess(search, fit) <= SHARED_SKELETON else None


def _written_alike(family: dict[Search, Fit]) -> dict[Search, Fit]:
    """All written in the commonest way, where one rewrite leads to it."""
    ((usual, _),) = Counter(written_skeleton(fit.formula) for fit in family.values()).most_common(1)

    def rewritten(search: Search, fit: Fit) -> Fit:
        ways = (fit.formula, *rewrites(fit.formula, 1e-12))
        formula = next((each for each in ways if written_skeleton(each) == usual), fit.formula)
        other = fit if formula is fit.formula else search.archive.rewritten(fit, formula)
        admissible = _excess(search, other) <= SHARED_SKELETON and search.archive.admits(other)
        return other if admissible else fit

    return {search: rewritten(search, fit) for search, fit in family.items()}


def _excess(search: Search, fit: Fit) -> float:
    return fit.length - (search.archive.best or fit).length
