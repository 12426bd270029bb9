"""Where the grades of a continuous quantity begin and end, and how far predicted grades are out.

With edges e1 < e2 < ..., grade 1 is x <= e1, grade 2 is e1 < x <= e2, and so on.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from scipy.special import xlogy

from equifinal import Floats, InputError, located
from equifinal_fit import as_numbers, input_position

from .options import Grading, Gradings

MOST_GRADES = 1000


def grades_of(values: Floats, edges: Sequence[float]) -> Floats:
    return np.where(np.isnan(values), np.nan, 1.0 + np.searchsorted(edges, values))


def gradings_by_column(
    grades: Gradings | None, names: Sequence[str], numeric: Sequence[str]
) -> Mapping[str, Grading]:
    """A single grading applies to every numeric column."""
    if not isinstance(grades, Mapping):
        return {} if grades is None else dict.fromkeys(numeric, grades)
    for name in grades:
        with located("grades"):
            if names[input_position(name, names)] not in numeric:
                raise InputError(f'"{name}" is nominal, and only numbers can be graded.')
    return grades


def edges_for(
    grading: Grading, values: Floats, weights: Floats, labels: Any = None
) -> tuple[float, ...]:
    if not isinstance(grading, int | str):
        return _checked(tuple(grading))
    known = ~np.isnan(values)
    if isinstance(grading, int):
        return _quantile_edges(values[known], weights[known], grading)
    if labels is None:
        raise InputError('"mdl" grades by the classes, so pass them as y.')
    return _mdl_edges(values[known], weights[known], labels[known])


def _checked(edges: tuple[float, ...]) -> tuple[float, ...]:
    rising = all(a < b for a, b in itertools.pairwise((-math.inf, *edges, math.inf)))
    if not (edges and rising and len(edges) < MOST_GRADES):
        raise InputError(
            f"the edges between grades must be 1 to {MOST_GRADES - 1} finite numbers in rising "
            f"order, not {list(edges[:12])}. The first and last grades have no outer edge."
        )
    return edges


def _quantile_edges(values: Floats, weights: Floats, grades: int) -> tuple[float, ...]:
    """Grades of equal weight. Equal values stay together, so there may be fewer."""
    if not 2 <= grades <= MOST_GRADES:
        raise InputError(f"there can be 2 to {MOST_GRADES:,} grades, not {grades}.")
    if len(values) == 0:
        return ()
    shares = np.arange(1, grades) / grades
    edges = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    # The largest value would leave the top grade empty, so the one below it stands in.
    lower = values[values < values.max()]
    return tuple(np.unique(edges.clip(max=lower.max())).tolist()) if len(lower) else ()


def _mdl_edges(values: Floats, weights: Floats, labels: Any) -> tuple[float, ...]:
    """Cut where the classes gain most, while a cut pays for itself (Fayyad and Irani, 1993)."""
    distinct, places = np.unique(values, return_inverse=True)
    counts = np.zeros((len(distinct), int(labels.max(initial=0)) + 1))
    np.add.at(counts, (places, labels), weights)
    edges, spans = [], [(0, len(distinct))]
    while spans:
        start, stop = spans.pop()
        if cut := _mdl_cut(counts[start:stop]):
            below, above = distinct[start + cut - 1 : start + cut + 1]
            middle = below / 2 + above / 2
            edges.append(float(middle if middle < above else below))
            spans += [(start, start + cut), (start + cut, stop)]
    return tuple(sorted(edges))


def _mdl_cut(counts: Floats) -> int:
    """How many of the values, whose class weights are `counts`, lie below the cut. 0: no cut."""
    if len(counts) < 2:
        return 0
    left, right = counts.cumsum(axis=0)[:-1], counts[::-1].cumsum(axis=0)[-2::-1]
    cut = int(np.argmin(_bits(left) + _bits(right)))
    parts = np.array([counts.sum(axis=0), left[cut], right[cut]])
    bits, weights, classes = _bits(parts), parts.sum(axis=1), np.count_nonzero(parts, axis=1)
    whole_less_sides = np.array([1, -1, -1])
    delta = math.log2(3 ** int(classes[0]) - 2) - whole_less_sides @ (classes * bits / weights)
    cost = math.log2(max(weights[0] - 1, 1)) + delta
    return cut + 1 if whole_less_sides @ bits > max(cost, 1e-9 * weights[0]) else 0


def _bits(counts: Floats) -> Floats:
    """Weight times entropy, for each row of class weights."""
    weights = counts.sum(axis=1)
    return (xlogy(weights, weights) - xlogy(counts, counts).sum(axis=1)) / math.log(2)


@attrs.frozen
class GradeErrors:
    """How far predicted grades are from the true ones.

    `counts` has the number of rows for each error: the predicted grade less the true one.
    """

    counts: Mapping[int, int]

    @property
    def rows(self) -> int:
        return sum(self.counts.values())

    @property
    def right(self) -> int:
        return self.counts.get(0, 0)

    @property
    def over(self) -> int:
        return sum(count for error, count in self.counts.items() if error > 0)

    @property
    def under(self) -> int:
        return self.rows - self.right - self.over

    @property
    def mean_absolute(self) -> float:
        return sum(abs(error) * count for error, count in self.counts.items()) / self.rows

    def __str__(self) -> str:
        return (
            f"{self.right:,} of {self.rows:,} in the right grade, "
            f"{self.over:,} over{self._sizes(1)}, {self.under:,} under{self._sizes(-1)}; "
            f"mean error {self.mean_absolute:.2f} grades"
        )

    def _sizes(self, sign: int) -> str:
        sizes = sorted(sign * error for error in self.counts if sign * error > 0)
        listed = ", ".join(f"{self.counts[sign * size]:,} by {size}" for size in sizes)
        return f" ({listed})" if listed else ""


def grade_errors(true: Any, predicted: Any) -> GradeErrors:
    """Compare two lists of grades, which are whole numbers. Rows that lack either are left out."""
    true, predicted = (as_numbers(np.ravel(x), finite=True) for x in (true, predicted))
    if len(true) != len(predicted):
        raise InputError(f"there are {len(true):,} true grades, but {len(predicted):,} predicted.")
    known = ~np.isnan(true + predicted)
    if not known.any() or (true[known] % 1).any() or (predicted[known] % 1).any():
        raise InputError("grades must be whole numbers, and some row must have both.")
    errors, counts = np.unique((predicted - true)[known], return_counts=True)
    return GradeErrors(dict(zip(map(int, errors), counts.tolist(), strict=True)))
