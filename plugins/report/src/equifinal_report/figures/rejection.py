"""When every run is rejected: how near the search came, and what easing would keep."""

import numpy as np
from matplotlib.figure import Figure

from equifinal import Floats, InputError, Result

from ..drawing import marks
from ..drawing.axis import set_x, set_y
from ..drawing.sheet import small_multiples
from ..drawing.style import ACCENT, BLUE, styled
from ..series import series_of
from ..spans import Span
from ..terms import arrays_of, finding
from .bounds import Names, chosen_output, draw_bounds
from .sampling import against_runs, draw_steps

_MOST_CRITERIA = 12


@styled()
def search(result: Result) -> Figure:
    """When every run was rejected: each criterion's best margin, from the first so many runs."""
    labels, arrays = _criteria(result)
    sheet, panels = against_runs(labels)
    for axes, margins in zip(panels, arrays["margin"].T, strict=False):
        draw_steps(axes, arrays["runs"], margins, also=0)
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
    labels = [each["label"] for each in found.summary["criteria"][:_MOST_CRITERIA]]
    return labels, arrays_of(result, "rejection")
