"""Whether a formula behaves itself between the rows, throughout the range of the data."""

from functools import cached_property

import attrs
import numpy as np

from equifinal import Floats

from ..fitting.data import Data
from ..fitting.programs import values_of
from ..trees import Node

_PROBES = 1500
_ZOOMS, _ZOOM_PROBES = 8, 48
_VANISHES = 1e-3  # of a divisor's smallest size on the rows
_MOST_OVERSHOOT = 3.0  # ranges of the output beyond its own range
_CORRELATED = 0.6


@attrs.frozen(eq=False, slots=False)
class Region:
    """The box of the inputs' ranges, or only the convex hull of the rows.

    The hull serves where inputs are strongly correlated, so that the box's corners are far from any
    row, and for a precise formula, whose poles outside the hull are facts.
    """

    data: Data

    @cached_property
    def hull(self) -> Floats:
        random, x = np.random.default_rng(0), self.data.x
        first, second = x[:, random.integers(len(self.data), size=(2, _PROBES))].swapaxes(0, 1)
        return first + random.random(_PROBES) * (second - first)

    @cached_property
    def box(self) -> Floats:
        """Points between levels, so that dense parts get most; many lie on faces and edges."""
        correlations = np.atleast_2d(np.corrcoef(self.data.design.positions.T))
        if np.abs(np.triu(correlations, 1)).max() > _CORRELATED:
            return self.hull
        shares = np.random.default_rng(0).uniform(-0.2, 1.2, (len(self.data.x), _PROBES)).clip(0, 1)
        pairs = zip(self.data.x, shares, strict=True)
        return np.array([np.quantile(np.unique(x), share) for x, share in pairs])

    def is_safe(self, formula: Node, precise: bool) -> bool:
        probes = self.hull if precise else self.box
        values, y = values_of(formula, probes), self.data.y
        if not (np.isfinite(values).all() and np.isfinite(values_of(formula, self.data.x)).all()):
            return False
        extent = max(np.ptp(y), self.data.resolution / self.data.w.min())
        # Where the output has a long tail, the box's corners lie far beyond any row.
        tail = np.abs(y).max() / (np.quantile(np.abs(y), 0.9) or np.inf)
        margin = np.inf if precise else max(_MOST_OVERSHOOT, tail) * extent
        if values.min() < y.min() - margin or values.max() > y.max() + margin:
            return False
        return not any(self._vanishes(divisor, probes) for divisor in _divisors(formula))

    def _vanishes(self, divisor: Node, probes: Floats) -> bool:
        """Close in on the divisor's least size, along lines towards other probes."""
        on_rows = values_of(divisor, self.data.x)
        if divisor.op == "input" and _closes_in_on_zero(on_rows):
            return False
        sign, least = np.sign(on_rows[0]), _VANISHES * np.abs(on_rows).min()
        points = probes
        for zoom in range(_ZOOMS):
            values = sign * values_of(divisor, points)
            if not values.min() > least:
                return True
            centre = points[:, [values.argmin()]]
            towards = probes[:, zoom * _ZOOM_PROBES : (zoom + 1) * _ZOOM_PROBES]
            points = np.hstack([centre, centre + 0.2 * 0.4**zoom * (towards - centre)])
        return False


def _closes_in_on_zero(x: Floats) -> bool:
    """From both sides and over a decade, so that the rows themselves show a pole there or none."""
    return bool(x.min() < 0 < x.max() and np.abs(x).max() > 10 * np.abs(x).min())


def _divisors(formula: Node) -> list[Node]:
    """The branches whose zero would be a pole. An exponential has none."""
    found = []
    for node in formula.walk():
        divides = node.op == "power" and node.args[1].scalar and node.args[1].value < 0
        if (divides or node.op == "log") and node.args[0].inputs:
            found.append(node.args[0])
    return found
