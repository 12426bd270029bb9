"""Prediction bounds against the observations."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from equifinal import Floats, InputError, Ints, Result

from ..drawing import marks
from ..drawing.axis import as_numbers, set_time, set_y
from ..drawing.lettering import fitted, fitted_apart
from ..drawing.sheet import Sheet, align_left, entitle, panels_across, size_of, small_multiples
from ..drawing.style import ACCENT, BAND_BLUE, BLUE, INK, MID_BLUE, MUTED, PALE, styled
from ..series import Series, main_outputs, series_of, time_axis
from ..spans import Span, suits_log
from ..terms import check_name
from ..wording import BAND, counted, moment, percent

MOST_EXPERIMENTS = 24
LONG = 500
"""More rows than this cannot be told apart across a page."""
_FEW = 30
_STRETCH = 240
_TOP = 0.5


class Names(NamedTuple):
    """What a figure calls its band and the line within it."""

    band: str
    line: str = "median"
    subject: str = "The bounds hold"


@styled()
def bounds(result: Result, output: str | None = None, log: bool | None = None) -> Figure:
    """The 5-95% bounds of one output against its observations, with their coverage.

    A long record also gets a chart of where the misses fall, and a typical stretch in full. `log`
    sets the scale; by default it is logarithmic where a few large values would hide the rest.
    """
    output = chosen_output(result, output)
    if result.status == "rejected":
        raise InputError("every run was rejected, so there are no bounds to draw.")
    noise = ", noise included" * (output in result.bands.noise_free)
    names = Names(f"{BAND} bounds{noise}")
    return draw_bounds(result, output, series_of(result, output), names, log)


def chosen_output(result: Result, output: str | None) -> str:
    output = main_outputs(result)[0] if output is None else output
    check_name(output, list(result.data.cells), "output")
    return output


def draw_bounds(
    result: Result, output: str, every: Sequence[Series], names: Names, log: bool | None = None
) -> Sheet:
    if len(every) > 1:
        sheet, lowest = _experiments(every[:MOST_EXPERIMENTS], output, log)
    elif len(every[0].rows) > LONG:
        sheet, lowest = _long_record(every[0], output, log)
    else:
        sheet = Sheet(3.4)
        lowest = [sheet.wide_panel(_TOP + 0.05, 2.42)]
        draw_series(lowest[0], every[0], log, output)
    for axes in lowest:
        axes.set_xlabel(fitted(time_axis(result)[0], size_of(axes)[0]))
    sheet.key(key_of(every, names))
    sheet.note(coverage_note(every, names.subject), 0.24)
    return sheet


def coverage_note(every: Sequence[Series], subject: str) -> str:
    shares = []
    for held_out, noun in ((False, "observation"), (True, "held-out observation")):
        held, count = np.sum([series.coverage(held_out) for series in every], axis=0)
        if count:
            shares.append(f"{percent(held / count)} of {counted(count, noun)}")
    if not shares:
        return "No observations test these bounds."
    return f"{subject} {', and '.join(shares)}."


def key_of(every: Sequence[Series], names: Names) -> dict[str, Artist]:
    key: dict[str, Artist] = {names.band: marks.band_key(BAND_BLUE)}
    if every[0].noise_free is not None:
        key["without noise"] = marks.band_key(MID_BLUE)
    key[names.line] = marks.line_key(BLUE)
    key |= observation_keys(every)
    if any((series.above | series.below).any() for series in every):
        key["outside"] = marks.dot_key(ACCENT)
    return key


def observation_keys(every: Sequence[Series]) -> dict[str, Artist]:
    kinds = {side for series in every for side in series.kinds}
    key: dict[str, Artist] = {"observed": marks.dot_key(INK)} if 0 in kinds else {}
    if censored := kinds - {0}:
        key["censored"] = marks.censored_key(min(censored), INK)
    return key


def _experiments(
    every: Sequence[Series], output: str, log: bool | None
) -> tuple[Sheet, list[Axes]]:
    titles = [series.experiment for series in every]
    sheet, panels = small_multiples(titles, most_across=3, left=0.62, gap=0.5, below=0.42, top=_TOP)
    across = panels_across(len(every), 3)
    names = fitted_apart(titles, size_of(panels[0])[0] - 0.75)
    for index, (axes, series) in enumerate(zip(panels, every, strict=True)):
        draw_series(axes, series, log, "" if index % across else output)
        if series.judged.any():
            held = f"{series.inside[series.judged].sum():,} of {series.judged.sum():,} held"
            axes.set_title(names[index], loc="left")
            axes.set_title(held, loc="right", color=MUTED, fontsize=7.5)
    return sheet, panels[-across:]


def _long_record(series: Series, output: str, log: bool | None) -> tuple[Sheet, list[Axes]]:
    strip = 0.62 if len(series.places) > LONG else 0
    sheet = Sheet(5.2 + strip)
    whole = sheet.wide_panel(_TOP + 0.22, 1.6)
    rows_a_point = draw_series(whole, series, log, output)
    averaged = f", as means of {rows_a_point:,} rows" * (rows_a_point > 1)
    entitle(whole, f"The whole record{averaged}")
    if strip:
        whole.xaxis.set_visible(False)
        _draw_misses(sheet.wide_panel(_TOP + 1.9, strip - 0.08), series)
    start, stop = series.typical_stretch(_STRETCH)
    stretch = series.stretch(start, stop)
    ends = as_numbers(stretch.times[[0, -1]])
    whole.axvspan(*ends, fill=False, edgecolor=MUTED, linewidth=0.6, zorder=4, clip_on=False)
    close = sheet.wide_panel(2.88 + strip, 1.9)
    # Peaks show best on a linear scale, unless the bounds would flatten the observations.
    dwarfed = len(stretch.observed) > 0 and (stretch.bands > 4 * stretch.observed.max()).any()
    draw_series(close, stretch, bool(log or dwarfed) and whole.get_yscale() == "log", output)
    period = " to ".join(map(moment, stretch.times[[0, -1]]))
    entitle(close, f"A typical stretch, boxed above: {period}")
    align_left(sheet.axes)
    return sheet, [close]


def draw_series(
    axes: Axes, series: Series, log: bool | None, label: str, span: Span | None = None
) -> int:
    """Returns how many rows each point stands for."""
    x, most = as_numbers(series.times), int(size_of(axes)[0] / 6.4 * LONG * 1.01)
    dense = len(series.places) > most
    step = math.ceil(len(x) / most) if dense or len(x) > 4 * most else 1
    groups = np.arange(len(x)) // step
    middles = _means(groups, x)
    low, median, high = shown = np.array([_means(groups, each) for each in series.bands])
    observed = series.observed
    if dense:
        observed = _means(groups[series.places], observed, len(middles))
    earlier_times, earlier, sides = series.fitted_to or (x[:0], x[:0], series.sides[:0])
    span = span or value_span(shown, np.r_[observed, earlier], log)
    set_time(axes, series.times)
    set_y(axes, span)
    axes.set_ylabel(fitted(label, size_of(axes)[1]) + " (log scale)" * (span.log and bool(label)))
    _shade_held_out(axes, x, series)
    if len(x) == 1:
        middles, (low, median, high) = np.array(axes.get_xlim()), shown.repeat(2, axis=1)
    band, line = (marks.bars, marks.ticks) if _far_apart(x) else (marks.band, marks.line)
    band(axes, middles, low, high, BAND_BLUE)
    if series.noise_free is not None and len(x) > 1:
        inner = [_means(groups, each) for each in series.noise_free]
        band(axes, middles, inner[0], inner[2], MID_BLUE)
    line(axes, middles, median, BLUE, 0.5 if dense else 0.9)
    marks.observations(axes, as_numbers(earlier_times), earlier, sides, INK, 3.5)
    if dense:
        marks.dots(axes, middles, observed, INK, 1.5, z=3)
    else:
        size = float(np.clip(9 * math.sqrt(size_of(axes)[0] / max(len(observed), 1)), 2.2, 4))
        missed = series.above | series.below
        for which, colour in ((~missed, INK), (missed, ACCENT)):
            at = x[series.places[which]]
            marks.observations(axes, at, observed[which], series.sides[which], colour, size)
    return step


def _far_apart(x: Floats) -> bool:
    """Whether rows are so few and uneven that lines between them could hide a dose or a peak."""
    gaps = np.diff(np.unique(x))
    return 1 < len(gaps) < _FEW and gaps.max() > max(2 * gaps.min(), np.ptp(x) / 6)


def value_span(bands: Floats, observed: Floats, log: bool | None) -> Span:
    """Every observation is in view. Bounds that run away in a few rows are not."""
    limits = bands[np.isfinite(bands)]
    values = np.r_[limits, observed[np.isfinite(observed)]]
    if not len(values):
        return Span(0, 1)
    low, middle, high = np.quantile(values, [0.01, 0.5, 0.99])
    if log is None:
        log = values.min() > 0 and suits_log(low, middle, values.max())
    if log:
        near = (limits > low / 10) & (limits < high * 1000)
    else:
        near = np.abs(limits - middle) <= 50 * (high - low)
    span = Span.around(np.r_[limits[near], observed], bool(log))
    return Span(0, span.high) if span.low < 0 <= values.min() and not span.log else span


def _draw_misses(axes: Axes, series: Series) -> None:
    """The share of observations above the bounds, upwards, and below them, downwards."""
    x = as_numbers(series.times)
    edges = Span.around(x, margin=1e-9).edges(min(len(series.places) // 25, 120))
    bins = np.clip(np.searchsorted(edges, x[series.places]) - 1, 0, len(edges) - 2)
    for missed, sign in ((series.above, 1), (series.below, -1)):
        shares = np.nan_to_num(_means(bins, missed.astype(float), len(edges) - 1))
        axes.fill_between(edges, sign * np.r_[shares, 0], step="post", color=ACCENT, linewidth=0)
    axes.axhline(0, color=MUTED, linewidth=0.4)
    set_time(axes, series.times)
    axes.set_ylim(-1, 1)
    axes.set_yticks([-1, 1], ["all below", "all above"])
    for label, side in zip(axes.get_yticklabels(), ("bottom", "top"), strict=True):
        label.set_verticalalignment(side)  # type: ignore[arg-type]


def _shade_held_out(axes: Axes, x: Floats, series: Series) -> None:
    if series.held_out.any() and not series.held_out.all():
        start, end = x[series.held_out][[0, -1]]
        axes.axvspan(start, end, color=PALE, linewidth=0, zorder=0)
        if end - start > 0.6 / size_of(axes)[0] * (x[-1] - x[0]):
            corner = offset_copy(axes.get_xaxis_transform(), axes.get_figure(), -0.04, -0.03)  # type: ignore[arg-type]
            axes.text(end, 1, "held out", transform=corner, ha="right", va="top", color=MUTED)


def _means(groups: Ints, values: Floats, count: int = 0) -> Floats:
    """Of each group's finite values; NaN if it has none."""
    finite = np.isfinite(values)
    return np.bincount(groups, np.where(finite, values, 0), count) / np.bincount(
        groups, finite, count
    )
