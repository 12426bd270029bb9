"""Figures and their panels, in matplotlib's constrained layout."""

import base64
import io
import math
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from equifinal import Floats

from .fonts import MISSING_GLYPHS, add_fallback_fonts, text_width, wrapped
from .spans import Span
from .style import INK, MUTED, SETTINGS
from .ticks import DateTicks, RoundTicks, tick_label

WIDTH = 7.2
MOST_NAMED_ROWS = 50
_LINE = 0.14
_LARGEST_SVG = 1_000_000


class Chart(Figure):
    """A matplotlib figure that keeps its style, and shows itself in a notebook without pyplot."""

    def __init__(self, height: float, width: float = WIDTH) -> None:
        layout = _WrappingLayout(h_pad=0.06, wspace=0.11)
        super().__init__(figsize=(width, height), dpi=150, layout=layout)

    def _repr_html_(self) -> str:
        return markup(self)

    def draw(self, renderer: RendererBase) -> None:
        if not isinstance(self.canvas, FigureCanvasSVG):  # There the viewer finds the fonts.
            add_fallback_fonts(self)
        with matplotlib.rc_context(SETTINGS), np.errstate(all="ignore"):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """With TrueType fonts in PDF and PostScript. Journals refuse matplotlib's usual Type 3."""
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)

    def key(self, title: str | None = None) -> None:
        """A legend along the top, with each label that the panels' marks have."""
        entries = [zip(*x.get_legend_handles_labels(), strict=True) for x in self.axes]
        marks = {label: mark for pairs in entries for mark, label in pairs}
        place: Any = {"loc": "outside upper left", "alignment": "left", "borderaxespad": 0.4}
        legend = self.legend(marks.values(), marks, ncols=len(marks), title=title, **place)
        legend.get_title().set_color(MUTED)
        for line in legend.get_lines():
            line.set(linewidth=max(line.get_linewidth(), 1), alpha=1)


class _WrappingLayout(ConstrainedLayoutEngine):
    """matplotlib makes room beside a panel for its labels, but not along it: so they wrap."""

    def execute(self, fig: Figure) -> None:
        for axes in fig.axes:
            for spine in axes.spines.values():  # Measuring one finds its ticks all over again.
                spine.set_in_layout(False)
        super().execute(fig)
        # Wrapped y labels narrow the panels, so they come first.
        for wrap in (_wrap_y_label, _wrap_x_label_and_title):
            if sum(map(wrap, fig.axes)):
                super().execute(fig)


def _wrap_y_label(axes: Axes) -> bool:
    label = axes.get_ylabel()
    axes.yaxis.label.set_text(wrapped(label, max(size_of(axes)[1], 0.7)))
    return axes.get_ylabel() != label


def _wrap_x_label_and_title(axes: Axes) -> bool:
    width, label, title = size_of(axes)[0], axes.get_xlabel(), axes.get_title("left")
    axes.xaxis.label.set_text(wrapped(label, width))
    fitted = wrapped(title, width)
    if text_width(fitted.rpartition("\n")[2]) > max(width - text_width(axes.get_title("right")), 0):
        fitted += "\n"
    if fitted != title:
        axes.set_title(fitted, loc="left")
    return (axes.get_xlabel(), fitted) != (label, title)


def size_of(axes: Axes) -> Floats:
    """Its width and height in inches."""
    figure: Any = axes.figure
    return axes.bbox.size / figure.dpi


def small_multiples(
    titles: Sequence[str], most_across: int = 5, shape: float = 0.65, tallest: float = 1.7
) -> tuple[Chart, list[Axes]]:
    """A panel for each title, in rows that are as full as can be. `shape` is height over width."""
    if max(map(text_width, titles)) > WIDTH / most_across:
        most_across = min(most_across, 3)
    rows = math.ceil(len(titles) / most_across)
    across = max(math.ceil(len(titles) / rows), min(most_across, 2))
    lines = max(wrapped(title, 0.65 * WIDTH / across).count("\n") for title in titles)
    height = min(max(shape * WIDTH / across, 0.85), tallest) + 0.5 + _LINE * lines
    chart = Chart(0.25 + rows * height)
    grid = chart.add_gridspec(rows, across)
    return chart, [chart.add_subplot(grid[i], title=x) for i, x in enumerate(titles)]


def named_rows(names: Sequence[str], below: float = 0) -> tuple[Chart, list[Axes]]:
    """A panel with a row for each name, the first on top, and any other panel `below` it."""
    labels = [wrapped(name, WIDTH / 2) for name in names]
    lines = max(label.count("\n") for label in labels)
    height = len(names) * ((0.2 if len(names) < 13 else 0.16) + _LINE * lines) + 0.55
    chart = Chart(0.25 + height + below)
    parts: Any = chart.subfigures(2, height_ratios=[height, below]) if below else [chart]
    axes, *others = (part.add_subplot() for part in parts)
    axes.set_ylim(len(names) - 0.3, -0.7)
    axes.set_yticks(range(len(names)), labels, color=INK)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.spines["left"].set_visible(False)
    return chart, [axes, *others]


def set_view(axes: Axes, x: Span | NDArray[Any], y: Span | None = None) -> None:
    """Put spans on the axes, with their ticks. `x` may also be the times of some rows."""
    across = x if isinstance(x, Span) else Span.around(as_numbers(x), margin=0.012)
    for name, axis, span in (("x", axes.xaxis, across), ("y", axes.yaxis, y)):
        if span:
            if span.log:
                axes.set(**{f"{name}scale": "log"})
            axes.set(**{f"{name}lim": (span.low, span.high)})
            axis.set_major_locator(RoundTicks(span.whole))
            axis.set_major_formatter(tick_label)
            axis.set_minor_locator(ticker.NullLocator())
    if not isinstance(x, Span) and x.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := DateTicks(size_of(axes)[0]))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
    # Below one line of ticks. Left to matplotlib, finding that takes a tenth of a figure's time.
    below = offset_copy(axes.transAxes, axes.figure, y=-16, units="points")  # type: ignore[arg-type]
    axes.xaxis.set_label_coords(0.5, 0, below)


def as_numbers(times: NDArray[Any]) -> Floats:
    """Where these times stand on an axis."""
    return dates.date2num(times) if times.dtype.kind == "M" else times.astype(float)


def markup(figure: Figure, prefix: str = "") -> str:
    """An `<svg>` whose text stays text, or an `<img>` if that would be too large.

    `prefix` keeps the ids of one page's figures apart.
    """
    text, canvas = io.StringIO(), figure.canvas
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": prefix, "svg.image_inline": True}
    with warnings.catch_warnings(), matplotlib.rc_context(settings):
        warnings.filterwarnings("ignore", MISSING_GLYPHS)
        # `savefig` would draw the figure twice.
        dpi, unsigned = figure.dpi, dict.fromkeys(("Creator", "Date", "Format", "Type"))
        FigureCanvasSVG(figure).print_svg(text, metadata=unsigned)
        figure.set(canvas=canvas, dpi=dpi)
        if len(svg := text.getvalue()) <= _LARGEST_SVG:
            return svg[svg.index("<svg") :].replace('<g id="', f'<g id="{prefix}')
        png, dpi = io.BytesIO(), 1500 / max(figure.get_size_inches())
        figure.savefig(png, format="png", dpi=dpi, metadata={"Software": None})
    return f'<img alt="" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
