"""Which parameters the data constrain, and how different the sets are that fit alike."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from equifinal import Floats, InputError, Result

from ..drawing import marks
from ..drawing.axis import as_numbers, set_time, set_x, set_y
from ..drawing.lettering import fitted
from ..drawing.sheet import MOST_NAMED_ROWS, entitle, named_rows
from ..drawing.style import BLUE, GREY, INK, PALE, colour, styled
from ..series import Series, series_of, time_axis
from ..spans import Span
from ..terms import finding, qualified
from ..wording import moment, number, percent
from .bounds import chosen_output, observation_keys, value_span

_STRETCH = 150


@styled()
def sensitivity(result: Result) -> Figure:
    """How far each parameter's behavioural distribution lies from its prior."""
    every = finding(result, "sensitivity").summary["parameters"][:MOST_NAMED_ROWS]
    sheet, axes = named_rows([qualified(result, x["parameter"], x["structure"]) for x in every])
    distances, noise = (np.array([x[key] for x in every], float) for key in ("distance", "noise"))
    rows, faint = np.arange(len(every)), np.array([x["sensitive"] is False for x in every])
    set_x(axes, Span(0, min(1.1 * np.nanmax([*distances, *noise, 0.2]), 1)))
    for which, shade in ((~faint, BLUE), (faint, GREY)):
        axes.hlines(rows[which], 0, distances[which], shade, linewidth=7)
    axes.vlines(noise, rows - 0.42, rows + 0.42, INK, linewidth=0.9)
    axes.set_xlabel("Kolmogorov-Smirnov distance")
    key: dict[str, Artist] = {"distance from the prior": marks.band_key(BLUE)}
    if not np.isnan(noise).all():
        key["what chance alone passes once in 100"] = marks.tick_key(INK)
    sheet.key(key)
    return sheet


@styled()
def equifinal_sets(result: Result, output: str | None = None) -> Figure:
    """A few sets that lie far apart in their priors, and the series that they simulate."""
    found, output = finding(result, "equifinal_sets"), chosen_output(result, output)
    sets, score = found.summary["sets"], result.leading_score
    names = list(dict.fromkeys(name for each in sets for name in each["positions"]))[
        :MOST_NAMED_ROWS
    ]
    sheet, axes = named_rows(names, extra=2.3)
    rows = np.arange(len(names), dtype=float)
    axes.set_xlim(-0.01, 1.01)
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["lowest", "", "median", "", "highest"])
    axes.get_xticklabels()[-1].set_horizontalalignment("right")
    axes.set_xlabel("place in the prior")
    axes.hlines(rows, 0, 1, PALE, linewidth=3, zorder=1)
    for index, each in enumerate(sets):
        places = np.array([each["positions"].get(name) for name in names], dtype=float)
        if len(names) <= 12:
            axes.plot(places, rows, color=colour(index), linewidth=0.6, alpha=0.6)
        marks.dots(axes, places, rows, colour(index), 5.5, z=3)
    simulated = found.arrays["series"][1][:, :, list(result.data.cells).index(output)]
    series = series_of(result, output)[0]
    if len(series.rows) > 2 * _STRETCH:
        series = series.stretch(*series.typical_stretch(_STRETCH))
    _draw_series(
        sheet.wide_panel(sheet.get_figheight() - 2.05, 1.6), result, output, series, simulated
    )
    labels = [f"{letter(i)}: {number(x['scores'][score])}" for i, x in enumerate(sets)]
    labels[0] = labels[0].replace(": ", f": {fitted(score, 0.8)} ")
    key: dict[str, Artist] = {text: marks.line_key(colour(i)) for i, text in enumerate(labels)}
    sheet.key(key | observation_keys([series]))
    return sheet


def letter(index: int) -> str:
    return chr(ord("A") + index)


def _draw_series(
    axes: Axes, result: Result, output: str, series: Series, simulated: Floats
) -> None:
    x, simulated = as_numbers(series.times), simulated[:, series.rows - result.data.warmup]
    set_time(axes, series.times)
    set_y(axes, value_span(simulated, series.observed, log=False))
    for index, values in enumerate(simulated):
        marks.line(axes, x, values, colour(index), 0.8)
    size = 2.2 if len(x) > 60 else 3.5
    marks.observations(axes, x[series.places], series.observed, series.sides, INK, size)
    period = " to ".join(map(moment, series.times[[0, -1]]))
    entitle(axes, f"What they simulate, {', '.join(filter(None, [series.experiment, period]))}")
    axes.set_xlabel(fitted(time_axis(result)[0], 5))
    axes.set_ylabel(fitted(output, 1.6))


@styled()
def structures(result: Result) -> Figure:
    """Each model structure's share of the weight, against its prior probability."""
    every = result.summary.get("structures")
    if not every:
        raise InputError("this study has only one structure, so there are no shares to draw.")
    sheet, axes = named_rows(list(every))
    rows = np.arange(len(every))
    shares, priors = (
        np.array([x[key] for x in every.values()]) for key in ("share", "probability")
    )
    axes.set_xlim(0, 1.002)
    ticks = np.linspace(0, 1, 5)
    axes.set_xticks(ticks, [percent(tick) for tick in ticks])
    axes.get_xticklabels()[-1].set_horizontalalignment("right")
    axes.hlines(rows, 0, shares, BLUE, linewidth=7)
    axes.vlines(priors / priors.sum(), rows - 0.42, rows + 0.42, INK, linewidth=0.9)
    sheet.key(
        {"share of the weight": marks.band_key(BLUE), "prior probability": marks.tick_key(INK)}
    )
    return sheet
