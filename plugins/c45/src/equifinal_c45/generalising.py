"""Shorter rules: drop the conditions that rows do not bear out (Quinlan, 1993, chapter 5)."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from equifinal import Bools, Floats, InputError, Ints

from .conditions import Allowed, Span, narrowed
from .induction.pessimism import Caution, pessimistic_errors
from .rules import Region

MOST_WORK = 5_000_000_000  # rules x rows


@attrs.frozen(eq=False)
class Evidence:
    """Encoded rows. A row meets no condition on a value that it lacks."""

    values: Floats
    labels: Ints
    weights: Floats
    tolerance: float

    def meets(self, column: int, allowed: Allowed) -> Bools:
        values = self.values[column]
        if not isinstance(allowed, Span):
            return np.isin(values, list(allowed))
        above, at_most = allowed.above + self.tolerance, allowed.at_most + self.tolerance
        return (values > above) & (values <= at_most)

    def weigh(self, rows: Ints, label: int) -> tuple[float, float]:
        """The rows' weight, and the part of it that has the class."""
        weights = self.weights[rows]
        return float(weights.sum()), float(weights[self.labels[rows] == label].sum())


def generalised(
    regions: Sequence[Region], evidence: Evidence, caution: Caution, min_cases: float
) -> list[Region]:
    """Widened regions, the surest first. They may overlap, and then the earliest decides.

    One is kept if, of the rows that earlier ones leave, it gets `min_cases` and the most right.
    """
    if len(regions) * len(evidence.labels) > MOST_WORK:
        raise InputError(
            f"{len(regions):,} rules can be tried on at most {MOST_WORK // len(regions):,} rows. "
            'Pass a sample of the rows, or grow a smaller tree with "min_cases" or "max_depth".'
        )
    widened = [_widened(region, evidence, caution) for region in regions]
    widened.sort(key=lambda region: _error_rate(region.support, region.right, caution))
    kept, undecided = [], np.ones(len(evidence.labels), bool)
    for region in widened:
        covered = undecided.copy()
        for column, allowed in region.box.items():
            covered &= evidence.meets(column, allowed)
        weights = np.bincount(
            evidence.labels[covered] + 1, evidence.weights[covered], region.label + 2
        )
        if weights[region.label + 1] >= max(min_cases, weights.max()):
            kept.append(region)
            undecided &= ~covered
    return kept


def _widened(region: Region, evidence: Evidence, caution: Caution) -> Region:
    """Drop, one by one, the condition whose loss leaves the lowest pessimistic error rate."""
    conditions = list(_one_sided(region.box))
    fails = [~evidence.meets(*condition) for condition in conditions]
    failures = np.zeros(len(evidence.labels), np.int32)
    for failed in fails:
        failures += failed
    while True:
        support, right = evidence.weigh(np.flatnonzero(failures == 0), region.label)
        near = np.flatnonzero(failures == 1)
        gains = (evidence.weigh(near[failed[near]], region.label) for failed in fails)
        rates = [_error_rate(support + more, right + hits, caution) for more, hits in gains]
        if len(rates) < 2 or min(rates) > _error_rate(support, right, caution):
            break
        weakest = rates.index(min(rates))
        failures -= fails.pop(weakest)
        del conditions[weakest]
    box: dict[int, Allowed] = {}
    for condition in conditions:
        box = narrowed(box, *condition)
    return Region(box, region.label, support, right)


def _one_sided(box: dict[int, Allowed]) -> Iterator[tuple[int, Allowed]]:
    for column, allowed in box.items():
        if isinstance(allowed, Span):
            sides = Span(above=allowed.above), Span(at_most=allowed.at_most)
            yield from ((column, side) for side in sides if side != Span())
        else:
            yield column, allowed


def _error_rate(support: float, right: float, caution: Caution) -> float:
    return pessimistic_errors(support, support - right, caution) / support if support else 1.0
