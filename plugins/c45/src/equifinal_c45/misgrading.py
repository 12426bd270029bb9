"""How far forecasts are from the truth, in grades."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from equifinal import InputError

from .cells import as_numbers


@attrs.frozen
class GradeErrors:
    """`counts` has the number of rows for each error: the predicted grade less the true one."""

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
    true, predicted = as_numbers(np.ravel(true)), as_numbers(np.ravel(predicted))
    if len(true) != len(predicted):
        raise InputError(f"there are {len(true):,} true grades, but {len(predicted):,} predicted.")
    known = ~np.isnan(true + predicted)
    if not known.any() or (true[known] % 1).any() or (predicted[known] % 1).any():
        raise InputError("grades must be whole numbers, and some row must have both.")
    errors, counts = np.unique((predicted - true)[known], return_counts=True)
    return GradeErrors(dict(zip(map(int, errors), counts.tolist(), strict=True)))
