"""The stretch of values that an axis shows."""

from __future__ import annotations

import attrs
import numpy as np

from equifinal import Floats

# Beyond this, matplotlib's own arithmetic overflows.
_VAST = 1e150


@attrs.frozen
class Span:
    """The range that a figure's axis shows, on a linear or a logarithmic scale."""

    low: float
    high: float
    log: bool = False
    whole: bool = False
    """Whether ticks belong on whole numbers."""

    @classmethod
    def around(cls, values: Floats, log: bool = False, margin: float = 0.04) -> Span:
        """All the values that can be shown, with a margin, and never of no width."""
        values = values[(np.abs(values) < _VAST) & (values > (1 / _VAST if log else -np.inf))]
        if not len(values):
            return cls(0, 1)
        ends = np.array([values.min(), values.max()], dtype=float)
        low, high = np.log(ends) if log else ends
        size = max(abs(low), abs(high))
        room = margin * (high - low) if high - low > max(1e-12 * size, 1 / _VAST) else None
        if room is None:
            room = 0.05 * size if size > 1 / _VAST else 0.5
        ends = np.array([low - room, high + room])
        low, high = np.exp(ends) if log else ends
        return cls(float(low), float(high), log)

    def edges(self, bins: int) -> Floats:
        return (np.geomspace if self.log else np.linspace)(self.low, self.high, bins + 1)

    def place(self, values: Floats) -> Floats:
        """From 0 at the low end to 1 at the high end."""
        scale = np.log if self.log else np.asarray
        return (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low))


def suits_log(low: float, middle: float, high: float) -> bool:
    """Whether values with these ends and this median would crowd one end of a linear axis."""
    return low > 0 and high > 30 * low and middle - low < 0.12 * (high - low)


def value_span(bands: Floats, observed: Floats, log: bool | None) -> Span:
    """Every observation is in view. Bounds that run away in a few rows are not."""
    limits = bands[np.isfinite(bands)]
    values = np.r_[limits, observed[np.isfinite(observed)]]
    if not len(values):
        return Span(0, 1)
    low, middle, high = np.quantile(values, [0.01, 0.5, 0.99])
    if log is None:
        log = values.min() > 0 and suits_log(low, middle, values.max())
    if log:
        near = (limits > low / 10) & (limits < high * 1000)
    else:
        near = np.abs(limits - middle) <= 50 * (high - low)
    span = Span.around(np.r_[limits[near], observed], bool(log))
    return Span(0, span.high) if span.low < 0 <= values.min() and not span.log else span
