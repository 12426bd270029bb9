"""Dots, lines and bands. Set the view first. A `label` puts a mark in the figure's key."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from equifinal import Floats, Ints

from .style import BAND_BLUE, BLUE, INK

BAR = 7.0
_UNCLIPPED: dict[str, Any] = {"clip_on": False, "in_layout": False, "zorder": 3}


def dots(
    axes: Axes, x: Floats, y: Floats, colour: str = BLUE, size: float = 2.0, label: str = ""
) -> None:
    """Those in view, as the round ends of one path's tiny strokes.

    In SVG that is half the size of markers, and written many times faster.
    """
    (left, right), (bottom, top) = axes.get_xlim(), sorted(axes.get_ylim())
    seen = (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
    if not seen.any():
        return
    x, y = x[seen], y[seen]
    nudge = 2e-5 * (x if axes.get_xscale() == "log" else right - left)
    ends = np.column_stack([x, y, x + nudge, y]).reshape(-1, 2)
    path = Path(ends, np.tile([Path.MOVETO, Path.LINETO], len(x)))
    path.should_simplify = False
    look = {"linewidth": size, "capstyle": "round", "snap": False, **_UNCLIPPED}
    axes.add_artist(PathPatch(path, fill=False, edgecolor=colour, **look))
    in_key(axes, label, color=colour, marker="o", markersize=4, mew=0)


def in_key(axes: Axes, label: str, **look: Any) -> None:
    """An entry for the key alone."""
    if label:
        axes.add_line(Line2D([], [], linestyle="none", label=label, **look))


def observations(
    axes: Axes, x: Floats, y: Floats, sides: Ints, size: float, colour: str = INK
) -> None:
    """Dots, and for censored ones hollow triangles that point to where the true value lies."""
    dots(axes, x[sides == 0], y[sides == 0], colour, size, "observed" * (colour == INK))
    for side, marker in ((-1, "v"), (1, "^")):
        if (own := sides == side).any():
            look: Any = {"marker": marker, "markersize": size + 1, "mfc": "none", "mew": 0.6}
            axes.add_line(Line2D(x[own], y[own], color=colour, ls="none", **look, **_UNCLIPPED))
            in_key(axes, "censored", color=INK, **look)


def band(
    axes: Axes, x: Floats, low: Floats, high: Floats, colour: str = BAND_BLUE, label: str = ""
) -> None:
    low, high = near_view(axes, low), near_view(axes, high)
    axes.fill_between(x, low, high, color=colour, linewidth=0.3, label=label)


def line(axes: Axes, x: Floats, y: Floats, colour: str = BLUE, **look: Any) -> None:
    axes.plot(x, near_view(axes, y), color=colour, **look)


def shares(axes: Axes, values: Floats, marks: Floats, colours: Any, *labels: str) -> None:
    """A bar along each named row, and a mark across it to judge it by."""
    rows = np.arange(len(values))
    axes.hlines(rows, 0, values, colours, linewidth=BAR, label=labels[0])
    if not np.isnan(marks).all():
        look: Any = {"markersize": BAR + 5, "label": labels[1], **_UNCLIPPED}
        axes.plot(marks, rows, "|", color=INK, **look)


def near_view(axes: Axes, y: Floats) -> Floats:
    """Cut off a little beyond the view, so that a vast value cannot upset the drawing."""
    bottom, top = axes.get_ylim()
    if axes.get_yscale() == "log":
        return np.clip(y, bottom / 10, top * 10)
    return np.clip(y, bottom - 10 * (top - bottom), top + 10 * (top - bottom))


def keep_near(axes: Axes, values: Floats) -> None:
    """Narrow a view that matplotlib chose, so that other marks cannot flatten these values."""
    (bottom, top), low, high = axes.get_ylim(), np.nanmin(values), np.nanmax(values)
    if high > low:
        axes.set_ylim(max(bottom, 2 * low - high), min(top, 2 * high - low))


def thinned(indices: Ints, most: int) -> Ints:
    """At most so many of them, chosen alike every time, but in step with no pattern in a design."""
    if len(indices) <= most:
        return indices
    return indices[np.sort(np.random.default_rng(0).choice(len(indices), most, replace=False))]
