"""As many round ticks as an axis has room for."""

import functools
from typing import Any

import numpy as np
from matplotlib import dates, ticker

from equifinal import Floats

from .fonts import text_width
from .spans import Span
from .wording import round_number


@functools.lru_cache(1024)
def tick_label(value: float, _position: int | None = None) -> str:
    """The shorter of 250,000 and 2.5e5, once a number is long."""
    plain = round_number(value)
    mantissa, _, power = f"{value:.11e}".partition("e")
    powered = f"{round_number(float(mantissa))}e{round_number(int(power))}"
    return min(plain, powered, key=len) if len(plain) > 6 else plain


class RoundTicks(ticker.Locator):
    """Only those in view, since each tick is expensive to make, and none whose labels touch."""

    def __init__(self, whole: bool) -> None:
        self._whole = whole

    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        across = axis is axis.axes.xaxis
        inches = axis.axes.bbox.size[0 if across else 1] / axis.figure.dpi
        span = Span(low, high, axis.get_scale() == "log", self._whole)
        return _legible(span, int(10 * inches) / 10, across)


class DateTicks(dates.AutoDateLocator):
    """Found once for each view, since the layout asks again and again."""

    def __init__(self, inches: float) -> None:
        most = max(int(inches / 0.42), 4)
        super().__init__(minticks=2 + most // 7, maxticks=most)
        self.intervald[dates.YEARLY] = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
        self._known: dict[Any, Any] = {}

    def __call__(self) -> Any:
        if (view := self.viewlim_to_dt()) not in self._known:
            self._known[view] = super().__call__()
        return self._known[view]


@functools.lru_cache(1024)
def _legible(span: Span, inches: float, across: bool) -> Floats:
    def crowded(ticks: Floats) -> bool:
        widths = np.array([text_width(tick_label(x), 7.5) if across else 0 for x in ticks])
        return any(inches * np.diff(span.place(ticks)) < (widths[1:] + widths[:-1]) / 2 + 0.06)

    count = max(int(min(inches / 0.3, 9) if across else min(inches / 0.22, 7)), 2)
    ticks = _round_values(span, count)
    while crowded(ticks):
        count -= 1
        ticks = _round_values(span, count) if count > 0 else ticks[::2]
    return ticks


def _round_values(span: Span, count: int) -> Floats:
    decades = np.log10(span.high) - np.log10(span.low) if span.log else 0
    if decades > 1:
        marks = (1, 2, 5) if 3 * decades <= count else (1, 3) if decades < 2 else (1,)
        locator: ticker.Locator = ticker.LogLocator(subs=marks, numticks=count + 1)
    else:
        locator = ticker.MaxNLocator(count, steps=[1, 2, 5, 10], integer=span.whole)
    ticks = np.asarray(locator.tick_values(span.low, span.high))
    return ticks[np.abs(span.place(ticks) - 0.5) <= 0.5 + 1e-9]
