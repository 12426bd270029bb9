"""Unit hydrographs: their weights for a batch of runs, laid out for the kernel."""

from collections.abc import Sequence

import attrs
import numpy as np

from equifinal import Floats, Ints

from . import elementary
from .graph import Value, Varies, apply, substituted, variable, where
from .machine import aligned

LONGEST_CONVOLUTION = 5_000

AGE_OF_INFLOW = variable("age", 0, Varies.ROW)


@attrs.frozen(eq=False)
class Convolution:
    """One call of `convolve`. Its `shape` depends on parameters and on `AGE_OF_INFLOW`."""

    position: int
    inflow: Value
    length: Value
    shape: Value
    cumulative: bool
    normalise: bool
    place: str

    @property
    def weighted_sum(self) -> Value:
        """The weighted sum of this row's inflow and earlier ones, which the kernel keeps."""
        return apply("convolve", self.inflow, detail=self.position, varies=Varies.RUN | Varies.ROW)

    @property
    def nan_flag(self) -> Value:
        """A hidden state: 0, and NaN once any inflow has not been finite.

        Without it, how long a NaN lingered would depend on the longest shape among the runs.
        """
        return variable("nan_flag", self.position)

    @property
    def next_nan_flag(self) -> Value:
        return self.nan_flag + (self.inflow - self.inflow)

    @property
    def outflow(self) -> Value:
        return self.weighted_sum + self.next_nan_flag

    @property
    def weight(self) -> Value:
        """The share of an inflow that leaves `AGE_OF_INFLOW` rows later; 0 beyond the length."""
        age = AGE_OF_INFLOW
        share = self.shape
        if self.cumulative:
            end = elementary.minimum(age + 1, self.length)
            share = substituted(self.shape, {age: end}) - where(age > 0, self.shape, 0)
        return where(age < self.length, share, 0)


def tap_counts(lengths: Floats) -> Ints:
    """How many weights each run has, or 0 where its length is out of range."""
    usable = (lengths > 0) & (lengths <= LONGEST_CONVOLUTION)
    return np.ceil(np.where(usable, lengths, 0)).astype(np.int64)


def normalised(weights: Floats) -> Floats:
    """`(ages, runs)` weights that sum to 1. A running sum is the same whatever zeros follow."""
    with np.errstate(all="ignore"):
        return weights / np.cumsum(weights, axis=0)[-1]


def lay_out(weights: Sequence[Floats], counts: Ints, group_size: int) -> tuple[Ints, Floats]:
    """Where each group of runs starts, and the taps: `(taps, weight or water pending, group_size)`.

    A group has as many taps as its longest run, so that one long shape costs only its own group.
    """
    longest = np.maximum(counts.reshape(len(weights), -1, group_size).max(axis=2), 1)
    starts = np.concatenate([[0], np.cumsum(longest)])
    by_group = [each.reshape(len(each), -1, group_size).swapaxes(0, 1) for each in weights]
    kept = [
        each[np.arange(each.shape[1]) < taps[:, None]]
        for each, taps in zip(by_group, longest, strict=True)
    ]
    taps = aligned((starts[-1], 2, group_size))
    taps[:, 0], taps[:, 1] = np.concatenate(kept), 0
    return starts, taps
