"""The figure of a fit: the data with the line and its bands, above the residuals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from equifinal import Floats, Ints
from equifinal_fit import check_level
from equifinal_report import Chart, marks, shortened
from equifinal_report.style import BLUE, GREY, INK, MUTED, ORANGE, styled

from .design import Design, Sample
from .line import Estimate, Line, Points, pointwise, whole_line

MOST_POINTS = 3_000
MOST_TERMS = 20
MARGIN = 0.2


@styled()
def draw(
    design: Design, line: Line, sample: Sample, inputs: Floats, rows: pd.DataFrame, level: float
) -> Figure:
    """`inputs` and `rows` (their influence table) belong to the rows of the `sample`."""
    check_level(level)
    shown, figure = marks.thinned(np.arange(len(rows)), MOST_POINTS), Chart(6.75, width=9)
    curve = len(design.inputs.names) == 1 and not design.inputs.levels
    top = ["main"] * 3 if curve or not design.names else ["main", "main", "terms"]
    mosaic: Any = [top, ["fitted", "normal", "third"]]
    axes = figure.subplot_mosaic(mosaic, height_ratios=[2, 1])
    observed = design.response.back(sample.target[shown])
    if curve:
        _curve(axes["main"], design, line, inputs[shown, 0], observed, level)
    else:
        _against_fitted(axes["main"], design, line, sample, shown, level)
    if "terms" in axes:
        _terms(axes["terms"], design, line, level)
    part = f" ({len(shown):,} of {len(rows):,} rows shown)" * (len(shown) < len(rows))
    axes["main"].set_title(f"Least squares for {shortened(str(design.response))}{part}", pad=12)
    _residuals(axes, rows, shown, timed=sample.times is not None)
    return figure


def _curve(axes: Axes, design: Design, line: Line, x: Floats, y: Floats, level: float) -> None:
    assert design.ranges is not None
    low, high = design.ranges[:, 0]
    margin = MARGIN * (high - low) or 1
    grid = np.linspace(low - margin, high + margin, 400)
    points = Points(design.matrix(grid[:, None]), line.typical_weight, None)
    back, centre = design.response.back, line.predict(points)
    # Matplotlib's dates are days too, from an epoch that users can move.
    shift = dates.date2num(np.datetime64("1970-01-01")) if design.inputs.dated else 0
    grid, x = grid + shift, x + shift
    _scatter(axes, x, y, label="data")
    axes.plot(grid, back(centre), color=BLUE, lw=1.5, label="fitted line")
    if line.dof:
        new, true = line.at(points, "prediction"), line.at(points, "estimate")
        scatter = Estimate(centre, np.full(len(grid), line.sigma / points.weights**0.5), line.dof)
        percent = f"{100 * level:g}%"
        for estimate, colour, name in ((new, ORANGE, "prediction"), (true, BLUE, "estimate")):
            band = back(estimate.bounds(pointwise(level, estimate.dof))).T
            label = f"{percent} interval of the {name}"
            alpha = 0.25 if estimate is true else 0.14
            axes.fill_between(grid, *band, color=colour, alpha=alpha, lw=0, label=label)
        everywhere = true.bounds(whole_line(level, true.dof, line.rank))
        for bounds, colour, style, label in (
            (everywhere, BLUE, "-.", f"{percent} band for the whole line"),
            (true.bounds(1), BLUE, "--", "± 1 s.e. of the estimate"),
            (scatter.bounds(1), INK, ":", "± 1 s.e. of the regression"),
            (new.bounds(1), ORANGE, "--", "± 1 s.e. of the prediction"),
        ):
            axes.plot(grid, back(bounds), color=colour, ls=style, lw=0.9)[0].set_label(label)
    for edge, end, label in ((grid[0], low, "extrapolated"), (grid[-1], high, "")):
        axes.axvspan(edge, end + shift, color=GREY, alpha=0.2, lw=0, zorder=0, label=label)
    if design.inputs.dated:
        axes.xaxis_date()
    # A polynomial's bands can explode beyond the data.
    marks.keep_near(axes, np.concatenate([y, back(centre[(grid >= x.min()) & (grid <= x.max())])]))
    axes.set(xlim=grid[[0, -1]], xlabel=shortened(design.inputs.names[0]), ylabel=_target(design))
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1))


def _against_fitted(
    axes: Axes, design: Design, line: Line, sample: Sample, shown: Ints, level: float
) -> None:
    back, weights = design.response.back, sample.root_weights()[shown] ** 2
    points = Points(sample.matrix[shown], weights, None)
    fitted = back(line.predict(points))
    _scatter(axes, fitted, back(sample.target[shown]), label="data")
    axes.plot(*[[fitted.min(), fitted.max()]] * 2, color=BLUE, label="fitted")
    bands = (("prediction", ORANGE, 0.25), ("estimate", BLUE, 0.4)) if line.dof else ()
    for kind, colour, alpha in bands:
        estimate = line.at(points, kind)  # type: ignore[arg-type]
        lower, upper = back(estimate.bounds(pointwise(level, estimate.dof))).T
        label = f"{100 * level:g}% interval of the {kind}"
        axes.vlines(fitted, lower, upper, color=colour, alpha=alpha, zorder=1, label=label)
    axes.set(xlabel=f"fitted {_target(design)}", ylabel=f"observed {_target(design)}")
    axes.legend(loc="upper left", frameon=True, borderpad=0.4)


def _terms(axes: Axes, design: Design, line: Line, level: float) -> None:
    """The t statistics, which unlike the coefficients share one scale."""
    found = line.of_coefficients()
    t = np.nan_to_num(found.t_and_p()[0], posinf=0, neginf=0)
    clear = np.abs(t) > pointwise(level, found.dof)
    strongest = 1 + np.argsort(-np.abs(t[1:]), kind="stable")[:MOST_TERMS]
    places = np.arange(len(strongest))
    axes.barh(places, t[strongest], color=np.where(clear[strongest], BLUE, GREY), height=0.6)
    axes.set_yticks(places, [shortened(design.names[i - 1], 24) for i in strongest])
    axes.axvline(0, color=INK, lw=0.8)
    axes.set(xlabel="t (grey: the interval includes 0)", ylim=(max(len(places), 5) - 0.5, -0.5))


def _residuals(axes: dict[str, Axes], rows: pd.DataFrame, shown: Ints, timed: bool) -> None:
    residuals, name = rows["standardised"].to_numpy(), "standardised residual"
    _scatter(axes["fitted"], rows["fitted"].to_numpy()[shown], residuals[shown])
    axes["fitted"].set(xlabel="fitted", ylabel=name)

    ranks = np.linspace(0, len(rows) - 1, len(shown)).round().astype(int)
    _scatter(axes["normal"], special.ndtri((ranks + 0.5) / len(rows)), np.sort(residuals)[ranks])
    axes["normal"].axline((0, 0), slope=1, color=MUTED, lw=0.8)
    axes["normal"].set(xlabel="normal quantile", ylabel=name)

    if timed:
        lags = np.arange(1, min(36, len(rows) // 2) + 1)
        products = np.array([residuals[lag:] @ residuals[:-lag] for lag in lags])
        axes["third"].bar(lags, products / (residuals @ residuals or 1), color=BLUE, width=0.6)
        axes["third"].set(xlabel="lag, in rows", ylabel="autocorrelation")
    else:
        _scatter(axes["third"], rows["leverage"].to_numpy()[shown], residuals[shown])
        axes["third"].set(xlabel="leverage", ylabel=name)
    for panel in ("fitted", "third"):
        axes[panel].axhline(0, color=MUTED, lw=0.8)


def _scatter(axes: Axes, x: Floats, y: Floats, label: str | None = None) -> None:
    size, alpha = (18, 0.9) if len(x) < 200 else (5, 0.5)
    axes.scatter(x, y, s=size, color=INK, alpha=alpha, lw=0, zorder=3, label=label)


def _target(design: Design) -> str:
    return shortened(design.response.name or "y")
