"""Densities made of straight pieces: triangles, histograms and tables."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from equifinal import Floats, InputError, Ints, Prior, prior


def triangular(low: float, mode: float, high: float) -> Prior:
    """A density that rises straight from `low` to `mode`, and falls straight to `high`."""
    # Tools differ in this order, but any other either fails here or means the same triangle.
    if not low <= mode <= high:
        ordered = Prior.format("triangular", *sorted([low, mode, high]))
        raise InputError(f"the order is triangular(low, mode, high). Did you mean {ordered}?")
    return Piecewise([low, mode, high], [0, 1], [1, 0], Prior.format("triangular", low, mode, high))


def tabulated(
    values: Sequence[float],
    *,
    density: Sequence[float] | None = None,
    cdf: Sequence[float] | None = None,
    weights: Sequence[float] | None = None,
) -> Prior:
    """A `density` or a `cdf` that runs straight between the values, or a histogram's `weights`."""
    if len(values) < 2 or np.diff(values).min() < 1e-300:
        raise InputError("tabulated needs two or more values, each above the one before.")
    if [density, cdf, weights].count(None) != 2:
        raise InputError(
            "tabulated needs one of density= or cdf= (a number for each value), "
            "or weights= (a number for each bin between them)."
        )
    text = Prior.format("tabulated", values, density=density, cdf=cdf, weights=weights)
    if density is not None:
        checked_weights(density, len(values), "values", "density")
        heights = np.divide(density, max(density))
        return Piecewise(values, heights[:-1], heights[1:], text)
    if cdf is not None:
        weights = np.diff(checked_weights(cdf, len(values), "values", "cdf")).tolist()
        if cdf[0] != 0 or abs(cdf[-1] - 1) > 1e-9 or np.min(weights) < 0:
            raise InputError("cdf must start at 0, never fall, and end at 1.")
    masses = checked_weights(weights, len(values) - 1, "bins")
    heights = np.divide(masses, max(masses)) / np.diff(values)
    return Piecewise(values, heights, heights, text)


def checked_weights(
    weights: Sequence[float] | None, count: int, things: str, name: str = "weights"
) -> Sequence[float]:
    if weights is None:
        return [1.0] * count
    if len(weights) != count:
        raise InputError(f"{name} has {len(weights)} numbers, but there are {count} {things}.")
    if min(weights) < 0 or not 0 < sum(weights) < math.inf:
        raise InputError(f"{name} must be 0 or more throughout, and above 0 somewhere.")
    return weights


class Piecewise(Prior):
    """Between each two edges, the density runs straight from `left` to `right`, up to a factor."""

    def __init__(self, edges: ArrayLike, left: ArrayLike, right: ArrayLike, text: str) -> None:
        edges, left, right = (np.array(each, dtype=float) for each in (edges, left, right))
        prior(self.format("uniform", edges[0], edges[-1]))  # This refuses an unsound range.
        widths = np.diff(edges)
        areas = widths * (left + right) / 2
        held = areas > 0
        running = np.concatenate([[0], np.cumsum(areas[held])])
        self._starts, self._ends = edges[:-1][held], edges[1:][held]
        self._widths = widths[held]
        self._masses = areas[held] / running[-1]
        self._before = running[:-1] / running[-1]
        # Within a piece scaled to width and area 1, the density runs from `near` to 2 - `near`.
        self._near = 2 * left[held] / (left + right)[held]
        self._text = text
        self.low, self.high = float(self._starts[0]), float(self._ends[-1])

    def support_within(self, low: float, high: float) -> tuple[float, float]:
        met = (self._starts <= high) & (self._ends >= low)
        first, last = self._starts[met].min(initial=np.inf), self._ends[met].max(initial=-np.inf)
        return max(low, float(first)), min(high, float(last))

    def raw_quantile(self, p: Floats) -> Floats:
        piece = np.maximum(np.searchsorted(self._before, p) - 1, 0)
        near = self._near[piece]
        share = np.clip((p - self._before[piece]) / self._masses[piece], 0, 1)
        # The root of near t + (1 - near) t² = share, in the form that does not cancel.
        root = np.sqrt(np.maximum(near**2 + 4 * (1 - near) * share, 0))
        t = np.where(share == 0, 0, 2 * share / (near + root))
        return np.minimum(self._starts[piece] + t * self._widths[piece], self._ends[piece])

    def raw_cdf(self, x: Floats) -> Floats:
        piece = self._piece_at(x)
        near = self._near[piece]
        t = np.minimum((x - self._starts[piece]) / self._widths[piece], 1)
        return self._before[piece] + self._masses[piece] * t * (near + (1 - near) * t)

    def raw_log_density(self, x: Floats) -> Floats:
        piece = self._piece_at(x)
        near, width, end = self._near[piece], self._widths[piece], self._ends[piece]
        height = near * (end - x) + (2 - near) * (x - self._starts[piece])
        density = np.log(height) + np.log(self._masses[piece]) - 2 * np.log(width)
        return np.where(x <= end, density, -np.inf)

    def _piece_at(self, x: Floats) -> Ints:
        return np.maximum(np.searchsorted(self._starts, x, side="right") - 1, 0)

    def __str__(self) -> str:
        return self._text
