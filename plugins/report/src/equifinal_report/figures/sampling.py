"""Whether more runs, or easier criteria, would change the answer."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from equifinal import Floats, InputError, Result

from ..drawing import marks
from ..drawing.axis import set_x, set_y
from ..drawing.sheet import Sheet, small_multiples
from ..drawing.style import ACCENT, BAND_BLUE, BLUE, styled
from ..series import series_of
from ..spans import Span
from ..terms import arrays_of, finding
from ..wording import BAND
from .bounds import Names, chosen_output, draw_bounds

_MOST_CRITERIA = 12


@styled()
def sample_size(result: Result, output: str | None = None) -> Figure:
    """The best score, and the bounds, from the first so many runs. Both should level off."""
    found, output = finding(result, "sample_size"), chosen_output(result, output)
    arrays = arrays_of(result, "sample_size")
    titles = [f"Best score so far: {found.summary['score']}"]
    titles += [f"Mean {BAND} bounds of {output}"] * ("stage_runs" in arrays)
    sheet, panels = _against_runs(titles, top=0.02)
    _draw_steps(panels[0], arrays["runs"], arrays["best"])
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


@styled()
def search(result: Result) -> Figure:
    """When every run was rejected: each criterion's best margin, from the first so many runs."""
    labels, arrays = _criteria(result)
    labels = labels[: arrays["margin"].shape[1]]
    sheet, panels = _against_runs(labels)
    for axes, margins in zip(panels, arrays["margin"].T, strict=False):
        _draw_steps(axes, arrays["runs"], margins, also=0)
        axes.axhline(0, color=ACCENT, linewidth=0.8)
    sheet.key(
        {"best margin so far": marks.line_key(BLUE), "accepted above": marks.line_key(ACCENT)}
    )
    return sheet


@styled()
def easing(result: Result) -> Figure:
    """When every run was rejected: how many would be kept if one criterion alone were eased."""
    labels, arrays = _criteria(result)
    curves = zip(labels, arrays["easing"], arrays["kept"], strict=False)
    useful = [(x, by, kept) for x, by, kept in curves if ((kept > 0) & (abs(by) < 1e100)).any()]
    if not useful:
        raise InputError("easing any one criterion would keep no run, so there is nothing to draw.")
    sheet, panels = small_multiples(
        [label for label, *_ in useful], most_across=3, left=0.62, gap=0.7, below=0.44, top=0.02
    )
    for axes, (_, by, kept) in zip(panels, useful, strict=True):
        shown = (kept > 0) & (kept <= max(np.nanmax(kept) / 2, np.min(kept[kept > 0]), 20))
        set_x(axes, Span.around(np.r_[0, by[shown]], margin=0.02))
        set_y(axes, Span.around(np.r_[1.0, 10, kept[shown]], log=True))
        marks.line(axes, by[shown], kept[shown], BLUE)
        marks.dots(axes, by[shown], kept[shown], BLUE, 2.5)
        axes.set(xlabel="eased by", ylabel="runs kept")
    return sheet


@styled()
def nearest_runs(result: Result, output: str | None = None, log: bool | None = None) -> Figure:
    """When every run was rejected: the range of the nearest runs, against the observations."""
    arrays, output = _criteria(result)[1], chosen_output(result, output)
    column = list(result.data.cells).index(output)
    bands = np.column_stack([arrays[x][:, column] for x in ("lowest", "nearest", "highest")])
    names = Names("range of the nearest runs", "the nearest", "These rejected runs span")
    return draw_bounds(result, output, series_of(result, output, bands), names, log)


def _criteria(result: Result) -> tuple[list[str], dict[str, Floats]]:
    found = finding(result, "rejection")
    if not found.arrays:
        raise InputError("every run failed, so there is nothing to draw.")
    labels = [each["label"] for each in found.summary["criteria"][:_MOST_CRITERIA]]
    return labels, arrays_of(result, "rejection")


def _against_runs(titles: list[str], top: float = 0.28) -> tuple[Sheet, list[Axes]]:
    sheet, panels = small_multiples(
        titles, most_across=3, left=0.62, gap=0.7, below=0.44, top=top, tallest=1.35
    )
    for axes in panels:
        axes.set_xlabel("runs")
    return sheet, panels


def _draw_steps(axes: Axes, runs: Floats, values: Floats, also: float = np.nan) -> None:
    """The first few runs are often far worse than the rest, and may fall out of view."""
    known = np.abs(values) < 1e100
    runs, values = runs[known].astype(float), values[known]
    set_x(axes, Span.around(runs, log=True, margin=0.02))
    set_y(axes, Span.around(np.r_[values[len(values) // 4 :], also], margin=0.15))
    axes.step(runs, marks.in_reach(axes, values), where="post", color=BLUE)
    marks.dots(axes, runs[-1:], values[-1:], BLUE, 4)
