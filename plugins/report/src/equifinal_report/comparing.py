"""Several results' bounds, one above another, on one scale."""

import os
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from equifinal import InputError

from .charts import small_multiples
from .sections.bounds import draw_series
from .series import coverage_note, outputs, series_of, time_axis
from .spans import value_span
from .style import styled
from .terms import chosen
from .wording import BAND


@styled()
def comparison(compared: Any, output: str | None = None) -> Figure:
    """The 5-95% bounds of one output in each result of an `equifinal.Comparison` that has any.

    Where there are several experiments, it shows the first.
    """
    results = {name: x for name, x in compared.results.items() if x.status != "rejected"}
    if not results:
        raise InputError("every run of every result was rejected, so there are no bounds to draw.")
    output = chosen(output, [name for x in results.values() for name in outputs(x)], "output")
    every = {name: series_of(x, output)[0] for name, x in results.items() if output in x.data.cells}
    bands = np.concatenate([series.bands[:3].ravel() for series in every.values()])
    span = value_span(bands, np.concatenate([series.observed for series in every.values()]), None)
    chart, panels = small_multiples(list(every), 1, tallest=1.5)
    for axes, (name, series) in zip(panels, every.items(), strict=True):
        draw_series(axes, series, span, output, (f"{BAND} bounds", "median"))
        title = ", ".join(filter(None, [name, series.experiment]))
        bounded = results[name].ensemble.shows_uncertainty
        axes.set_title(f"{title}. {coverage_note([series]) if bounded else 'Its best run.'}")
    axes.set_xlabel(time_axis(results[name])[0])
    chart.key()
    return chart


@styled()
def write_comparison(compared: Any, path: str | os.PathLike[str]) -> None:
    """Write the figure of a comparison to a file, if any of its results has bounds."""
    if any(result.status != "rejected" for result in compared.results.values()):
        comparison(compared).savefig(path)
