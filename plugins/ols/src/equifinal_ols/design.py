"""From a user's table to the rows that are fitted, and to the same terms at new points."""

from typing import TYPE_CHECKING, Any, Self

import attrs
import numpy as np
import pandas as pd

from equifinal import Bools, Floats, InputError, Ints
from equifinal_fit import as_weights, check_aligned, unmasked

from .inputs import Inputs, Response, as_table, as_vector, column_names, require_size
from .passes import column_ranges
from .times import times_of

if TYPE_CHECKING:
    from .formulas import Terms


@attrs.frozen
class Sample:
    """The usable rows; those of a time series are in order of time."""

    names: list[str]
    matrix: Floats
    ranges: Floats
    target: Floats
    weights: Floats | None
    times: Floats | None
    groups: Ints | None
    positions: Any
    """Where they stand in the user's table, as an index into its rows."""
    dropped: int

    def root_weights(self) -> Floats:
        if self.weights is None:
            return np.broadcast_to(1.0, len(self.target))
        return np.sqrt(self.weights)


@attrs.define
class Design:
    inputs: Inputs
    response: Response
    intercept: bool
    terms: "Terms | None"
    """None where the inputs are the terms."""
    names: list[str] = attrs.field(factory=list)
    """Of the terms, without the intercept. The first `sample` sets these, and the `ranges`."""
    ranges: Floats | None = None
    """The least and the greatest value of each input."""

    @classmethod
    def of(cls, table: Floats | pd.DataFrame, y: Any, formula: str | None, intercept: bool) -> Self:
        name = str(y.name) if isinstance(y, pd.Series) and y.name is not None else None
        if formula is None:
            inputs = Inputs.of(table)
            return cls(inputs, Response(name), *_terms(None, inputs, intercept))
        from .formulas import parse

        parsed = parse(formula, column_names(table))
        stated = parsed.response.name
        if stated and name and stated != name:
            raise InputError(f'the formula is for "{stated}", but the target is "{name}".')
        inputs = Inputs.of(table, parsed.inputs)
        response = attrs.evolve(parsed.response, name=stated or name)
        return cls(inputs, response, *_terms(formula, inputs, intercept))

    def sample(
        self, table: Floats | pd.DataFrame, y: Any, weights: Any, groups: Any, timed: bool
    ) -> Sample:
        """Drop the rows that have a missing value or no weight."""
        check_aligned({"X": table, "y": y, "sample_weight": weights, "groups": groups})
        values = self.inputs.read(table)
        target = self.response.forward(as_vector(self._target(table, y), "y", len(values)))
        if weights is not None:
            weights = as_weights(weights, len(values), missing=True)
        if groups is not None:
            if np.shape(groups) != target.shape:
                raise InputError(f'"groups" needs one label for each of {len(target):,} rows.')
            groups = pd.factorize(pd.Series(unmasked(groups)))[0]
            target = np.where(groups < 0, np.nan, target)
        ranges = column_ranges(values)
        positions: Any = slice(None)
        if not (np.isfinite(ranges).all() and np.isfinite(target).all() and weights is None):
            positions = self._usable(values, target, weights)
        times = times_of(table) if timed else None
        if timed:
            times = np.arange(len(values), dtype=float) if times is None else times
            if not (np.diff(times) >= 0).all():
                positions = np.arange(len(values))[positions]
                positions = positions[np.argsort(times[positions], kind="stable")]
            times = times[positions]
        if not isinstance(positions, slice):
            values, target = values[positions], target[positions]
            weights = None if weights is None else weights[positions]
            groups = None if groups is None else pd.factorize(groups[positions])[0]
            ranges = column_ranges(values)
        names, matrix = self._expand(values)
        if self.ranges is None:
            self.names, self.ranges = names, ranges
        if self.terms is not None:
            ranges = column_ranges(matrix)
            self._require_defined(names, matrix, ranges, values)
        dropped = len(table) - len(target)
        return Sample(names, matrix, ranges, target, weights, times, groups, positions, dropped)

    def read(self, X: Any, **beside: Any) -> Floats:
        """The inputs of new points. What stands `beside` them must be in their order."""
        table = as_table(self.inputs.as_rows(X))
        check_aligned({"X": table, **beside})
        return self.inputs.read(table)

    def matrix(self, values: Floats) -> Floats:
        """The terms of new points: NaN where an input is missing, or a term is undefined."""
        if self.terms is None:
            return values
        self.refuse_infinities(values)
        matrix = np.full((len(values), len(self.names)), np.nan)
        complete = ~np.isnan(values).any(axis=1)
        if complete.any():
            matrix[complete] = self._expand(values[complete])[1]
        matrix[~np.isfinite(matrix).all(axis=1)] = np.nan
        return matrix

    def out_of_range(self, values: Floats, matrix: Floats) -> Bools:
        """Which points lie outside an input's range, or where a term is undefined."""
        assert self.ranges is not None
        undefined = np.isnan(matrix).any(axis=1) & ~np.isnan(values).any(axis=1)
        return undefined | ((values < self.ranges[0]) | (values > self.ranges[1])).any(axis=1)

    def refuse_infinities(self, values: Floats) -> None:
        for row, column in np.argwhere(np.isinf(values))[:1]:
            raise InputError(f'"{self.inputs.names[column]}" is infinite in row {row + 1:,}.')

    def to_dict(self) -> dict[str, Any]:
        return {
            "inputs": attrs.asdict(self.inputs),
            "response": attrs.asdict(self.response),
            "terms": self.names,
            "ranges": self.ranges,
            "learned": self.terms and self.terms.learned,
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any], formula: str | None, intercept: bool) -> Self:
        inputs = Inputs(**saved["inputs"])
        ranges = np.array(saved["ranges"], dtype=float).reshape(2, len(inputs.names))
        intercept, terms = _terms(formula, inputs, intercept, saved["learned"])
        response = Response(**saved["response"])
        design = cls(inputs, response, intercept, terms, saved["terms"], ranges)
        if design._expand(ranges)[0] != design.names:
            raise InputError("the saved terms are not those of the formula. Fit it again.")
        return design

    def _expand(self, values: Floats) -> tuple[list[str], Floats]:
        if self.terms is None:
            require_size(*values.shape)
            return self.inputs.names, values
        return self.terms.expand(self.inputs.decode(values), len(values))

    def _require_defined(
        self, names: list[str], matrix: Floats, ranges: Floats, values: Floats
    ) -> None:
        for column in np.flatnonzero(~np.isfinite(ranges).all(axis=0))[:1]:
            rows = np.flatnonzero(~np.isfinite(matrix[:, column]))
            first = self.inputs.decode(values[rows[:1]])
            where = ", ".join(f"{x} = {first[x][0]}" for x in first if x in names[column])
            raise InputError(
                f'the term "{names[column]}" is undefined where {where}. '
                f"Remove such rows ({len(rows):,} in all), or change the formula."
            )

    def _target(self, table: Floats | pd.DataFrame, y: Any) -> Any:
        if y is not None:
            return y
        if isinstance(table, pd.DataFrame) and self.response.name in table:
            return table[self.response.name]
        raise InputError(
            "OLSRegressor requires y to be passed, but the target y is None. "
            'Pass it, or name a column of X left of the formula\'s "~".'
        )

    def _usable(self, values: Floats, target: Floats, weights: Floats | None) -> Any:
        self.refuse_infinities(values)
        if np.isinf(target).any():
            raise InputError(f"the target is infinite in row {np.isinf(target).argmax() + 1:,}.")
        missing = np.isnan(values)
        usable = ~(missing.any(axis=1) | np.isnan(target))
        if weights is not None:
            usable &= weights > 0
        if not usable.any():
            empty = [n for n, gaps in zip(self.inputs.names, missing.T, strict=True) if gaps.all()]
            cause = "each has a missing value (NaN) or a weight of zero"
            cause = f'"{empty[0]}" has no values' if empty and len(values) else cause
            raise InputError(f"no row can be fitted: {cause}.")
        return slice(None) if usable.all() else np.flatnonzero(usable)


def _terms(
    formula: str | None, inputs: Inputs, intercept: bool, learned: dict[str, Any] | None = None
) -> "tuple[bool, Terms | None]":
    """Whether there is an intercept, and the terms. Plain numbers never load formulaic."""
    if formula is None and not inputs.levels:
        return intercept, None
    from .formulas import Terms, every_column, parse

    if formula is None:
        return intercept, Terms(every_column(inputs.names), intercept, learned)
    parsed = parse(formula, inputs.names, fitted=learned is not None)
    intercept = intercept and parsed.intercept
    return intercept, Terms(parsed.terms, intercept, learned)
