"""Whether more runs would change the answer."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from equifinal import Floats, Result

from ..drawing import marks
from ..drawing.axis import set_x, set_y
from ..drawing.sheet import Sheet, small_multiples
from ..drawing.style import BAND_BLUE, BLUE, styled
from ..spans import Span
from ..terms import arrays_of, finding
from ..wording import BAND
from .bounds import chosen_output


@styled()
def sample_size(result: Result, output: str | None = None) -> Figure:
    """The best score, and the bounds, from the first so many runs. Both should level off."""
    found, output = finding(result, "sample_size"), chosen_output(result, output)
    arrays = arrays_of(result, "sample_size")
    titles = [f"Best score so far: {found.summary['score']}"]
    titles += [f"Mean {BAND} bounds of {output}"] * ("stage_runs" in arrays)
    sheet, panels = against_runs(titles, top=0.02)
    draw_steps(panels[0], arrays["runs"], arrays["best"])
    if "stage_runs" in arrays:
        axes, runs = panels[1], arrays["stage_runs"].astype(float)
        column = list(result.data.cells).index(output)
        lower, upper = arrays["lower"][:, column], arrays["upper"][:, column]
        set_x(axes, Span.around(runs[np.isfinite(lower)], log=True, margin=0.02))
        set_y(axes, Span.around(np.r_[lower, upper], margin=0.25))
        marks.band(axes, runs, lower, upper, BAND_BLUE)
        for values in (lower, upper):
            marks.line(axes, runs, values, BLUE)
            marks.dots(axes, runs, values, BLUE, 3)
    return sheet


def against_runs(titles: list[str], top: float = 0.28) -> tuple[Sheet, list[Axes]]:
    sheet, panels = small_multiples(
        titles, most_across=3, left=0.62, gap=0.7, below=0.44, top=top, tallest=1.35
    )
    for axes in panels:
        axes.set_xlabel("runs")
    return sheet, panels


def draw_steps(axes: Axes, runs: Floats, values: Floats, also: float = np.nan) -> None:
    """The first few runs are often far worse than the rest, and may fall out of view."""
    known = np.abs(values) < 1e100
    runs, values = runs[known].astype(float), values[known]
    set_x(axes, Span.around(runs, log=True, margin=0.02))
    set_y(axes, Span.around(np.r_[values[len(values) // 4 :], also], margin=0.15))
    axes.step(runs, marks.in_reach(axes, values), where="post", color=BLUE)
    marks.dots(axes, runs[-1:], values[-1:], BLUE, 4)
