"""Where the model strays from its limits, and how much correcting it needed."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from equifinal import Floats, Result

from ..drawing import marks
from ..drawing.axis import as_numbers, set_time, set_y
from ..drawing.lettering import fitted
from ..drawing.sheet import Sheet, small_multiples
from ..drawing.style import ACCENT, BAND_BLUE, BLUE, MUTED, styled
from ..series import time_axis
from ..spans import Span
from ..terms import arrays_of, finding, qualified
from ..wording import BAND

_MOST_PANELS = 8
_MOST_POINTS = 700


@styled()
def limits(result: Result) -> Figure:
    """The runs' deviation from each observation, scaled so that its limits are at -1 and 1."""
    found = finding(result, "limits")
    arrays = arrays_of(result, "limits")
    outputs, parts = list(result.data.cells), {}
    for name, each in found.summary["scores"].items():
        cells = np.arange(*each["cells"])
        for output in np.unique(arrays["output"][cells]):
            title = outputs[output] + f" ({name})" * (len(found.summary["scores"]) > 1)
            parts[title] = cells[arrays["output"][cells] == output]
    sheet, panels = _strips(result, list(parts))
    for axes, cells in zip(panels, parts.values(), strict=False):
        times, deviations = time_axis(result)[1][arrays["row"][cells]], arrays["deviation"][cells]
        low, high = 1.1 * np.quantile(np.r_[deviations[np.isfinite(deviations)], 0], [0.002, 0.998])
        span = Span(np.clip(low, -20, -1.4), np.clip(high, 1.4, 20))
        _draw_quantiles(axes, times, deviations, span, (-1, 1))
        axes.set_ylabel("deviation")
        unmet = marks.spaced(np.flatnonzero(arrays["unmet"][cells]), 1500)
        heights = deviations[unmet, 1].clip(span.low, span.high)
        marks.dots(axes, as_numbers(times[unmet]), heights, ACCENT, 3, z=3)
    runs = "behavioural" if found.summary["described"] == "behavioural" else "nearest"
    key = {f"{BAND} of the {runs} runs": marks.band_key(BAND_BLUE), "median": marks.line_key(BLUE)}
    key["limits"] = marks.line_key(MUTED, "--")
    sheet.key(key | ({"met by no run": marks.dot_key(ACCENT)} if arrays["unmet"].any() else {}))
    return sheet


@styled()
def correction(result: Result) -> Figure:
    """How much each input or output was corrected, through time."""
    found = finding(result, "correction")
    terms = found.summary["terms"]
    titles = [qualified(result, f"Correction to {x['name']}", x["structure"]) for x in terms]
    sheet, panels = _strips(result, titles)
    times = time_axis(result)[1][result.data.warmup :]
    for axes, term, values in zip(panels, terms, found.arrays["correction"][1], strict=False):
        scale = 100 if term["relative"] else 1
        ends = (-scale * term["limit"], scale * term["limit"]) if term["limit"] else ()
        span = Span.around(np.r_[scale * values.ravel(), 0, ends], margin=0.08)
        _draw_quantiles(axes, times, scale * values, span, ends)
        axes.set_ylabel("% added" if term["relative"] else "added")
    key = {f"{BAND} of the runs": marks.band_key(BAND_BLUE), "median": marks.line_key(BLUE)}
    limited = any(term["limit"] for term in terms)
    sheet.key(key | ({"most allowed": marks.line_key(MUTED, "--")} if limited else {}))
    return sheet


def _strips(result: Result, titles: list[str]) -> tuple[Sheet, list[Axes]]:
    sheet, panels = small_multiples(
        titles[:_MOST_PANELS], most_across=1, left=0.62, below=0.42, widest=7, tallest=1.4
    )
    panels[-1].set_xlabel(fitted(time_axis(result)[0], 5))
    return sheet, panels


def _draw_quantiles(
    axes: Axes, times: NDArray[np.generic], values: Floats, span: Span, ends: tuple[float, ...]
) -> None:
    """In a long record, a point stands for several rows: their extremes, and their mean median."""
    order = np.argsort(times, kind="stable")
    starts = np.arange(0, len(order), -(-len(order) // _MOST_POINTS))
    counts = np.diff(starts, append=len(order))
    low, median, high = values[order].T
    x = np.add.reduceat(as_numbers(times)[order], starts) / counts
    set_time(axes, times)
    set_y(axes, span)
    marks.band(axes, x, np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts), BAND_BLUE)
    marks.line(axes, x, np.add.reduceat(median, starts) / counts, BLUE, 0.7)
    axes.axhline(0, color=MUTED, linewidth=0.4)
    for end in ends:
        axes.axhline(end, color=MUTED, linewidth=0.7, linestyle="--")
