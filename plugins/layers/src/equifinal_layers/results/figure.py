"""The figure of a fit: the family of curves, their parameters, and the residuals."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from equifinal import Floats
from equifinal_report import Chart, marks, shortened
from equifinal_report.style import ACCENT, BLUE, INK, MUTED, styled

from ..algebra.symbolic import symbolic, text
from ..fitting.curves import curves_along
from ..fitting.data import Data, Design
from ..fitting.programs import values_of
from ..trees import Node
from .decomposition import decomposed, next_input
from .description import setting
from .finding import Finding
from .layers import Layer, layers_of

MOST_OUTPUTS, _MOST_CURVES, _MOST_POINTS, _MOST_PARAMETERS = 6, 8, 2000, 2
_WARNINGS = {
    "poor": "  (fits badly)",
    "approximate": "  (approximate)",
    "interpolating": "  (may only interpolate)",
}


@styled()
def family_figure(
    findings: Sequence[Finding], outputs: Sequence[str], names: Sequence[str], x: Floats, ys: Floats
) -> Figure:
    """A band of panels for each of the first `MOST_OUTPUTS` outputs."""
    count = min(len(findings), MOST_OUTPUTS)
    figure = Chart(5.4 * count, width=9.8)
    bands = figure.subfigures(count, 1, squeeze=False)[:, 0]
    for band, finding, output, y in zip(bands, findings, outputs, ys, strict=False):
        _band(band, finding, output, names, x, y)
    if count < len(findings):
        figure.suptitle(f"The first {count} of {len(findings)} outputs")
    return figure


def _band(
    band: SubFigure, finding: Finding, output: str, names: Sequence[str], x: Floats, y: Floats
) -> None:
    digits, warning = max(4, finding.chosen.digits), _WARNINGS.get(finding.verdict, "")
    formula = f"{output} = {text(symbolic(finding.formula, names, digits))}"
    band.suptitle(textwrap.fill(formula + warning, 125, max_lines=3))
    x, y = _without_outliers(finding, x, y) if finding.dropped else (x, y)
    layer = next(iter(layers_of(finding, output, names, digits)), None)
    varying = _worth_a_panel(layer) if layer else []
    grid = band.add_gridspec(len(varying) + 1, 2, width_ratios=[2, 1])
    main = band.add_subplot(grid[:, 0])
    along = next_input(finding.formula, finding.order) or 0
    _family(main, finding, names, along, x, y)
    main.set(xlabel=shortened(names[along]), ylabel=shortened(output))
    if layer:
        main.set_title(shortened(f"{output} = {text(layer.function)}", 80), pad=12)
        parts = dict(
            zip(layer.parameters, decomposed(finding.formula, along).parts.values(), strict=True)
        )
        for row, name in enumerate(varying):
            _parameter(band.add_subplot(grid[row, 1]), layer, name, parts[name], names)
    _residuals(band.add_subplot(grid[-1, 1]), values_of(finding.formula, x), y, output)


def _without_outliers(finding: Finding, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """They would flatten every panel. They are known by value, since any rows may be drawn."""
    wild = set(map(tuple, np.vstack([finding.outliers.x, finding.outliers.y]).T))
    alike = np.flatnonzero(np.isin(y, finding.outliers.y))
    rows = [row for row in alike if (*x[:, row], y[row]) in wild]
    return np.delete(x, rows, axis=1), np.delete(y, rows)


def _mark_outliers(axes: Axes, places: Floats, values: Floats, dropped: bool) -> None:
    """Those beyond the panel lie on its edge."""
    low, high = axes.set_ylim(axes.get_ylim())
    within = low <= values.min() <= values.max() <= high
    label = (" left out" if dropped else " outlier") + " (off scale at the edge)" * (not within)
    axes.scatter(places, values.clip(low, high), 50, ACCENT, marker="x", clip_on=False, label=label)


def _worth_a_panel(layer: Layer) -> list[str]:
    """Parameters that can be drawn against their one input, or against each curve's estimate."""
    inputs = {name: len(part.free_symbols) for name, part in layer.parameters.items()}
    shown = [name for name, n in inputs.items() if n == 1 or (n and f"{name} se" in layer.table)]
    return shown[:_MOST_PARAMETERS]


def _family(
    axes: Axes, finding: Finding, names: Sequence[str], along: int, x: Floats, y: Floats
) -> None:
    """Measured curves if there are any; otherwise all the rows, behind slices of the formula."""
    others = [index for index in finding.formula.used_inputs() if index != along]
    design = Design(x, (along, *others))
    data = Data(design, y, np.ones(len(y)), 1.0).take(design.thinning(20 * _MOST_POINTS))
    with np.errstate(all="ignore"):
        curves = curves_along(data, along)
    if curves is None:
        shown = data.sample(_MOST_POINTS, np.random.default_rng(0))
        axes.scatter(shown.x[along], shown.y, s=6, color=MUTED, alpha=0.5, lw=0, label="all rows")
    settings = data.x if curves is None else curves.settings
    sweep = _sweep(axes, x[along])
    chosen = _spread_out(finding, settings, others, along, float(np.median(x[along])))
    for curve, shade in zip(chosen, np.linspace(0, 0.85, len(chosen)), strict=True):
        colour = colormaps["viridis"](shade)
        line = np.repeat(settings[:, [curve]], len(sweep), axis=1)
        line[along] = sweep
        places = ((shortened(names[k], 18), finding.shown(k, line[k])[0]) for k in others[:5])
        label = ", ".join(shortened(setting(name, value, 3), 40) for name, value in places)
        # A label that starts with an underscore would be left out of the legend.
        axes.plot(
            sweep, values_of(finding.formula, line), color=colour, label=f" {label or 'formula'}"
        )
        if curves is not None:
            first, end = curves.edges[curve : curve + 2]
            rows = slice(first, end, 1 + (end - first) // _MOST_POINTS)
            axes.scatter(curves.data.x[along, rows], curves.data.y[rows], s=14, color=colour, lw=0)
    if len(finding.outliers.rows):
        _mark_outliers(axes, finding.outliers.x[along], finding.outliers.y, finding.dropped)
    partial = curves is not None and len(chosen) < len(curves)
    title = f"{len(chosen)} of {settings.shape[1]:,} curves" if partial else None
    axes.legend(title=title)


def _sweep(axes: Axes, values: Floats) -> Floats:
    """Points across the range. If the values crowd at its low end, the axis is made logarithmic."""
    low, high = values.min(), values.max()
    if not (low > 0 and np.median(values) < 0.15 * high):
        return np.linspace(low, high, 300)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    return np.geomspace(low, high, 300)


def _spread_out(
    finding: Finding, settings: Floats, others: list[int], along: int, middle: float
) -> list[int]:
    """Curves from the lowest to the highest."""
    midway = settings.copy()
    midway[along] = middle
    order = np.argsort(values_of(finding.formula, midway), kind="stable")
    count = min(len(order), _MOST_CURVES) if others else 1
    return order[np.linspace(0, len(order) - 1, count).round().astype(int)].tolist()


def _parameter(axes: Axes, layer: Layer, name: str, part: Node, names: Sequence[str]) -> None:
    """Against its input if it has only one, and otherwise against its formula."""
    inputs = part.used_inputs() if not part.tables() else []
    across = names[inputs[0]] if len(inputs) == 1 else name
    table = layer.table.iloc[:: 1 + len(layer.table) // 200]
    sweep = _sweep(axes, layer.table[across].to_numpy())
    line = values_of(part, np.tile(sweep, (len(names), 1))) if len(inputs) == 1 else sweep
    axes.plot(sweep, line, color=BLUE, lw=1, label="formula")
    if f"{name} fitted" in table:
        fitted, error = table[f"{name} fitted"], table[f"{name} se"]
        axes.errorbar(
            table[across], fitted, error, fmt=".", color=INK, lw=0.7, label="curve by curve"
        )
        marks.keep_near(axes, line)  # One curve may barely determine it.
        axes.legend()
    axes.set_title(shortened(f"{name} = {text(layer.parameters[name])}", 40), pad=12)
    axes.set(
        xlabel=shortened(across) if len(inputs) == 1 else f"{name} by its formula", ylabel=name
    )


def _residuals(axes: Axes, fitted: Floats, y: Floats, output: str) -> None:
    rows = marks.thinned(np.arange(len(y)), _MOST_POINTS)
    axes.scatter(fitted[rows], (y - fitted)[rows], s=6, color=INK, alpha=0.5, lw=0)
    axes.axhline(0, color=MUTED, lw=0.8)
    axes.set(xlabel=f"fitted {shortened(output, 36)}", ylabel="residual")
