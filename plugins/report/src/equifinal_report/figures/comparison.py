"""Several results' bounds, one above another, on one scale."""

import os

import numpy as np
from matplotlib.figure import Figure

from equifinal import Comparison, InputError

from ..drawing.sheet import Sheet, align_left, entitle
from ..drawing.style import styled
from ..series import main_outputs, series_of, time_axis
from ..terms import check_name
from ..wording import BAND
from .bounds import Names, coverage_note, draw_series, key_of, value_span

_PITCH = 1.95


@styled()
def comparison(compared: Comparison, output: str | None = None) -> Figure:
    """The 5-95% bounds of one output in each result that has any, with their coverage.

    Where there are several experiments, it shows the first.
    """
    results = {name: x for name, x in compared.results.items() if x.status != "rejected"}
    if not results:
        raise InputError("every run of every result was rejected, so there are no bounds to draw.")
    outputs = list(dict.fromkeys(name for x in results.values() for name in main_outputs(x)))
    output = outputs[0] if output is None else output
    check_name(output, outputs, "output")
    every = {name: series_of(x, output)[0] for name, x in results.items() if output in x.data.cells}
    bands = np.concatenate([series.bands.ravel() for series in every.values()])
    span = value_span(bands, np.concatenate([series.observed for series in every.values()]), None)
    sheet = Sheet(0.5 + _PITCH * len(every))
    for index, (name, series) in enumerate(every.items()):
        axes = sheet.wide_panel(0.5 + _PITCH * index, _PITCH - 0.5)
        draw_series(axes, series, span.log, output, span)
        title = ", ".join(filter(None, [name, series.experiment]))
        entitle(axes, f"{title}. {coverage_note([series], 'The bounds hold')}")
    axes.set_xlabel(time_axis(results[name])[0])
    noisiest = sorted(every.values(), key=lambda series: series.noise_free is None)
    sheet.key(key_of(noisiest, Names(f"{BAND} bounds")))
    align_left(sheet.axes)
    return sheet


@styled()
def write_comparison(compared: Comparison, path: str | os.PathLike[str]) -> None:
    """Write the figure of a comparison to a file, if any of its results has bounds."""
    if any(result.status != "rejected" for result in compared.results.values()):
        comparison(compared).savefig(path)
