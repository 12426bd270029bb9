"""An axis that moves one tick along, since making and measuring ticks is much of a figure's time.

This overrides private methods of matplotlib. Should it drop them, figures only take longer.
"""

from collections.abc import Iterator
from typing import Any

from matplotlib import axis, rcParams, text, ticker

from .ticks import RoundTicks

_layouts: dict[Any, Any] = {}


class MeasuredOnce(text.Text):
    """The layout asks for each text's size again and again."""

    def _get_layout(self: Any, renderer: Any) -> Any:
        turn = self.get_rotation(), self.get_rotation_mode(), self.get_ha(), self.get_va()
        medium = self.figure.dpi, type(self.figure.canvas), type(renderer)
        font = hash(self.get_fontproperties()), *rcParams["font.sans-serif"]
        key = self.get_text(), font, turn, medium
        if key not in _layouts:
            _layouts[key] = super()._get_layout(renderer)  # type: ignore[misc]
        return _layouts[key]


class _Ticks:
    def __init__(self, along: Any) -> None:
        self._tick, self._places = along.majorTicks[0], along.get_majorticklocs()
        self._labels = along.major.formatter.format_ticks(self._places)
        self._tick.label1.__class__ = MeasuredOnce

    def __iter__(self) -> Iterator[axis.Tick]:
        for place, label in zip(self._places, self._labels, strict=True):
            self._tick.update_position(place)
            self._tick.label1.set_text(label)
            self._tick.label2.set_text(label)
            yield self._tick


class _OneTick(axis.Axis):
    def _update_ticks(self, each: bool = False) -> Any:
        ours = (type(self.major.locator), type(self.minor.locator), len(self.majorTicks))
        plain = ours == (RoundTicks, ticker.NullLocator, 1) and not each
        return _Ticks(self) if plain else super()._update_ticks()  # type: ignore[misc]

    def get_major_ticks(self, numticks: int | None = None) -> list[axis.Tick]:
        """Whoever asks for the ticks may change them one by one, so from then on each is made."""
        if numticks is None and hasattr(super(), "_update_ticks"):
            self._update_ticks(each=True)
        return super().get_major_ticks(numticks)


class XAxis(_OneTick, axis.XAxis): ...


class YAxis(_OneTick, axis.YAxis): ...


WITH_ONE_TICK: dict[type, type] = {axis.XAxis: XAxis, axis.YAxis: YAxis}
