"""Putting a span, or a stretch of time, on an axis, with as many ticks as are legible."""

import math
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from numpy.typing import NDArray

from equifinal import Floats

from ..spans import Span
from ..wording import round_number
from .lettering import width_of
from .sheet import size_of

_MARGIN = 0.48


def set_x(axes: Axes, span: Span) -> None:
    if span.log:
        axes.set_xscale("log")
    axes.set_xlim(span.low, span.high)
    inches = size_of(axes)[0]
    step = _round_step(span, inches / 0.3)
    widest = max(width_of(_label(round(end / step) * step)) for end in (span.low, span.high))
    _tick(axes.xaxis, span, inches / (0.5 if span.log else max(widest + 0.06, 0.28, inches / 9)))


def set_y(axes: Axes, span: Span, labelled: bool = True) -> None:
    if span.log:
        axes.set_yscale("log")
    axes.set_ylim(span.low, span.high)
    _tick(axes.yaxis, span, min(size_of(axes)[1] / 0.2, 7))
    if labelled:
        _make_room(axes, max(map(width_of, map(_label, axes.get_yticks())), default=0) + 0.1)
    else:
        axes.yaxis.set_major_locator(ticker.NullLocator())


def _make_room(axes: Axes, inches: float) -> None:
    """Set the axis's name beside tick labels this wide, and narrow the panel if they need it."""
    width, box = size_of(axes)[0], axes.get_position()
    cut = min(max(inches - _MARGIN, 0), width / 2)
    axes.set_position(
        (box.x0 + box.width * cut / width, box.y0, box.width * (1 - cut / width), box.height)
    )
    axes.yaxis.set_label_coords(-max(inches, 0.36) / (width - cut), 0.5)


def _label(value: float) -> str:
    """The shorter of 250,000 and 2.5e5, once a number is too long for a margin."""
    plain = round_number(value)
    mantissa, _, power = f"{value:.11e}".partition("e")
    powered = f"{round_number(float(mantissa))}e{round_number(int(power))}"
    return min(plain, powered, key=len) if len(plain) > 6 else plain


def as_numbers(times: NDArray[Any]) -> Floats:
    """Where these times stand on an axis."""
    return dates.date2num(times) if times.dtype.kind == "M" else times.astype(float)


def set_time(axes: Axes, times: NDArray[Any]) -> None:
    span = Span.around(as_numbers(times), margin=0.012)
    if times.dtype.kind != "M":
        set_x(axes, span)
        return
    axes.set_xlim(span.low, span.high)
    most = max(int(size_of(axes)[0] / 0.45), 4)
    locator = dates.AutoDateLocator(minticks=2 + most // 7, maxticks=most)
    locator.intervald[dates.YEARLY] = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))


def _round_step(span: Span, count: float) -> float:
    return 10.0 ** math.floor(math.log10((span.high - span.low) / count))


def _tick(axis: Axis, span: Span, room: float) -> None:
    count = max(int(room), 2)
    decades = math.log10(span.high) - math.log10(span.low) if span.log else 0
    if decades > 1:
        marks = (1, 2, 5) if 3 * decades <= count else (1, 3) if decades < 2 else (1,)
        locator: ticker.Locator = ticker.LogLocator(subs=marks, numticks=count + 1)
    else:
        locator = ticker.MaxNLocator(count, steps=[1, 2, 5, 10], integer=span.whole)
    axis.set_major_locator(_Within(locator))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _label(value)))
    axis.set_minor_locator(ticker.NullLocator())


class _Within(ticker.Locator):
    """Only the ticks in view, found once for each view: making a tick is the dearest part."""

    def __init__(self, locator: ticker.Locator) -> None:
        self._locator = locator
        self._known: dict[tuple[float, float], Any] = {}

    def __call__(self) -> Any:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        if (low, high) not in self._known:
            self._locator.set_axis(self.axis)
            ticks = np.asarray(self._locator.tick_values(low, high))
            slack = 1e-9 * np.minimum(np.abs(ticks), high - low)
            self._known[low, high] = ticks[(low - slack <= ticks) & (ticks <= high + slack)]
        return self._known[low, high]
