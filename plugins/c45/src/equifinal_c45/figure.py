"""A tree as a figure. It grows to the right, so that names read across and leaves form a list."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from equifinal import Floats
from equifinal_report import Chart, shortened, text_width
from equifinal_report.style import GREY, MUTED, PALE, styled

from .conditions import Wording
from .text import Line, leaf_text, outline

_MOST_ENDS, _MOST_DEPTH, _MOST_CLASSES = 48, 9, 20
_ROW, _BAR, _PAD, _MARGIN, _HEADING = 0.36, 0.7, 0.1, 0.3, 0.75  # inches
_LONGEST = 28  # characters in a line of a label


@styled()
def tree_figure(wording: Wording, confusion: Floats | None) -> Figure:
    """`confusion` counts rows by true class, then by predicted class."""
    lines = list(outline(wording, _MOST_ENDS, _MOST_DEPTH))
    ends = [line for line in lines if line.label is not None]
    xs, ys = _positions(lines)
    tree_width = (
        max(xs) + _BAR + 2 * _PAD + max(text_width(_leaf_text(end, wording)) for end in ends)
    )
    names = [shortened(name, _LONGEST) for name in wording.classes]
    if len(names) > _MOST_CLASSES:
        names, confusion = [], None
    name_width = max(map(text_width, names), default=0.0)
    key_height = 0.2 * len(names) + 0.5
    table = 0.0 if confusion is None else max(1.2, 0.36 * len(names))
    side_width = name_width + table + 0.9
    side_height = key_height + (table and table + name_width + 0.9)

    width = max(2 * _MARGIN + tree_width + side_width, 6.5)
    height = _HEADING + max(_ROW * len(ends), side_height) + _MARGIN
    figure = Chart(height, width)
    figure.set_layout_engine("none")  # The tree is drawn in inches, to the measure of its labels.
    page = figure.add_axes((0, 0, 1, 1), xlim=(-_MARGIN, width - _MARGIN))
    page.set_ylim(height - _HEADING, -_HEADING)
    page.set_axis_off()
    colours = _colours(wording)
    _draw_heading(page, wording, ends)
    _draw_branches(page, lines, xs, ys)
    for line, x, y in zip(lines, xs, ys, strict=True):
        if line.label is not None:
            _draw_end(page, line, x, y, _leaf_text(line, wording), colours)
    if names:
        _draw_key(page, names, colours, shortened(wording.outcome, _LONGEST), tree_width + 0.3)
    if confusion is not None:
        left, top = _MARGIN + tree_width + name_width + 0.8, _HEADING + key_height + 0.3
        place = (left / width, 1 - (top + table) / height, table / width, table / height)
        _draw_confusion(figure.add_axes(place), confusion, names)
    return figure


def _positions(lines: Sequence[Line]) -> tuple[list[float], list[float]]:
    """Where each line's branch ends, in inches. A test sits midway between its outer branches."""
    widths = np.zeros(1 + max(line.depth for line in lines))
    for line in lines:
        widths[line.depth] = max(widths[line.depth], text_width(_wrapped(line.text)) + 2 * _PAD)
    row = sum(line.label is not None for line in lines)
    ys: list[float] = []
    children: dict[int, list[float]] = {}
    for line in reversed(lines):
        if line.label is None:
            below = children.pop(line.depth + 1)
            ys.append((below[0] + below[-1]) / 2)
        else:
            row -= 1
            ys.append(_ROW * (row + 0.7))
        children.setdefault(line.depth, []).append(ys[-1])
    return widths.cumsum()[[line.depth for line in lines]].tolist(), ys[::-1]


def _draw_heading(page: Axes, wording: Wording, ends: Sequence[Line]) -> None:
    leaves = sum(end.leaves for end in ends)
    part = f", folded into {len(ends)}" if leaves > len(ends) else ""
    title = f"C4.5 tree for {shortened(wording.outcome, _LONGEST)}: "
    title += "one leaf" if leaves == 1 else f"{leaves:,} leaves{part}"
    page.text(0, -0.42, title, fontweight="bold", fontsize=10)
    note = "Each end has a bar of class shares, and its class (training weight/weight wrong)."
    page.text(0, -0.22, note, color=MUTED)


def _draw_branches(
    page: Axes, lines: Sequence[Line], xs: Sequence[float], ys: Sequence[float]
) -> None:
    forks: dict[int, tuple[float, float]] = {}
    for line, x, y in zip(lines, xs, ys, strict=True):
        forks[line.depth] = x, y
        fork_x, fork_y = forks.get(line.depth - 1, (0.0, y))
        thickness = 0.6 + 2.4 * np.sqrt(line.counts.sum() / lines[0].counts.sum())
        page.plot([fork_x, fork_x, x], [fork_y, y, y], color=GREY, linewidth=thickness)
        page.text(fork_x + _PAD, y - 0.03, _wrapped(line.text), va="bottom", linespacing=1)


def _draw_end(page: Axes, line: Line, x: float, y: float, text: str, colours: Any) -> None:
    present = np.flatnonzero(line.counts)
    parts = _BAR * line.counts[present] / line.counts.sum()
    spans = list(zip(x + parts.cumsum() - parts, parts, strict=True))
    page.broken_barh([(x, _BAR)], (y - 0.08, 0.16), facecolors=PALE, zorder=3)
    page.broken_barh(spans, (y - 0.08, 0.16), facecolors=colours[present], zorder=4)
    style = "italic" if line.leaves > 1 else "normal"
    page.text(x + _BAR + _PAD, y, text, va="center", fontstyle=style)


def _draw_key(page: Axes, names: Sequence[str], colours: Any, title: str, x: float) -> None:
    page.text(x, 0.15, title, fontweight="bold")
    for row, (name, colour) in enumerate(zip(names, colours, strict=True)):
        y = 0.35 + 0.2 * row
        page.broken_barh([(x, 0.2)], (y - 0.07, 0.14), facecolors=[colour])
        page.text(x + 0.2 + _PAD, y, name, va="center")


def _draw_confusion(axes: Axes, confusion: Floats, names: Sequence[str]) -> None:
    shares = confusion / confusion.sum(axis=1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for true, predicted in np.argwhere(confusion):
        count, dark = confusion[true, predicted], shares[true, predicted] > 0.6
        text = f"{count:.0f}" if count < 10_000 else f"{count / 1000:.0f}k"
        axes.text(
            predicted, true, text, ha="center", va="center", color="w" if dark else "k", size=8
        )
    upright = max(map(len, names)) > 3
    axes.set_xticks(range(len(names)), names, rotation=90 * upright)
    axes.set_yticks(range(len(names)), names)
    axes.set(title="Rows", xlabel="predicted", ylabel="true")


def _colours(wording: Wording) -> Any:
    classes = len(wording.classes)
    if wording.target.graded:
        return matplotlib.colormaps["viridis"](np.linspace(0.95, 0.05, classes))
    strong_then_pale = np.r_[0:20:2, 1:20:2]
    return matplotlib.colormaps["tab20"](np.resize(strong_then_pale, classes))


def _leaf_text(line: Line, wording: Wording) -> str:
    return shortened(leaf_text(line, wording), 2 * _LONGEST + 12)


def _wrapped(text: str) -> str:
    """At most two lines. A long label loses its middle, since the test is at its end."""
    clipped = shortened(text, 2 * _LONGEST)
    first, *rest = textwrap.wrap(clipped, _LONGEST) or [""]
    return f"{first}\n{clipped[len(first) :].strip()}" if rest else first
