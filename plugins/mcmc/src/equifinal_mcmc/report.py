"""The report's modes and checks of a Bayesian model. Only the report plugin loads this module."""

import itertools
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from equifinal import Result, resampled, weighted_quantiles
from equifinal_report import Blocks, Chart, Heading, Plot, Span, Table, marks, other_bounds, section
from equifinal_report.charts import as_numbers, set_view
from equifinal_report.sampled import sampled
from equifinal_report.series import chosen_output, drawn_outputs, time_axis
from equifinal_report.style import ACCENT, BLUE, INK, MUTED, SERIES, styled
from equifinal_report.terms import chosen, found
from equifinal_report.wording import (
    BAND,
    counted,
    estimate,
    isolated,
    moment,
    number,
    percent,
    round_number,
    to_precision,
)

from .analyses.modes import FIGURES, by_structure, is_on_log_scale, most_different, table_rows

_MOST_DOUBTFUL = 8
_MOST_DOTS = 2000
_HIGHEST_K = 3
_MOST_ROWS = 120


@section("Modes", order=28, finding="modes")
def mode_shares(result: Result) -> Blocks:
    """Each of the posterior's modes, with its share and its parameters."""
    yield (
        "A mode is a group of draws that a valley of the posterior parts from the rest. Its share "
        "is its probability, and depends on the priors as well as on how well it fits."
    )
    for structure, own in by_structure(result.findings["modes"].summary["modes"]).items():
        if len(result.structure_names) > 1:
            yield Heading(f"Structure {isolated(structure)}")
        caption = "The draws of each mode, in the parameters that tell the modes apart best."
        yield Plot(caption, partial(modes, result, structure))
        rows = []
        for mode, name, first in table_rows(own, _MOST_ROWS):
            figures = mode["parameters"][name]
            values = [to_precision(figures[key], figures["sd"]) for key in FIGURES]
            about = [str(mode["mode"]), percent(mode["share"]), percent(mode["share_error"], 2)]
            rows.append([*(about if first else [""] * 3), isolated(name), *values])
        rest = len(own) * len(own[0]["parameters"]) - len(rows)
        note = "MCSE is the Monte Carlo error of the share."
        note += f" summary.json has {counted(rest, 'more row')}." * bool(rest)
        heads = ["Mode", "Share", "MCSE", "Parameter", "Mean", "SD", "5%", "Median", "95%"]
        yield Table(heads, rows, note, words=(0, 3))


@styled()
def modes(result: Result, structure: str | None = None) -> Figure:
    """The draws of each mode, in the two parameters that differ most, and their overall mean."""
    summary, arrays = found(result, "modes")
    every, weights = by_structure(summary["modes"]), result.ensemble.weights
    structure = chosen(structure, list(every), "structure with several modes")
    number_of, own = result.structure_names.index(structure), every[structure]
    shown = [x for x in sampled(result, most_different(own)[:2]) if x.structure == number_of]
    members = [shown[0].kept[arrays["mode"][shown[0].kept] == mode["mode"]] for mode in own]
    x, y, *_ = *(each.values for each in shown), result.ensemble.log_likelihood
    labels = [*(each.title for each in shown), "log-likelihood"]
    chart = Chart(3.4)
    axes = chart.add_subplot(xlabel=labels[0], ylabel=labels[1])
    bulks = (
        np.concatenate([weighted_quantiles(v[m], weights[m], [0.005, 0.995]) for m in members])
        for v in (x, y)
    )
    logs = [*(is_on_log_scale(each.prior) for each in shown), False]
    set_view(axes, *(Span.around(v, log, margin=0.1) for v, log in zip(bulks, logs, strict=False)))
    for mode, draws, colour in zip(own, members, itertools.cycle(SERIES)):
        dots = draws[resampled(weights[draws], max(round(_MOST_DOTS * mode["share"]), 30))]
        marks.dots(axes, x[dots], y[dots], colour, 1.7)
        place = np.median(x[dots]), np.quantile(y[dots], 0.995)
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
        look: Any = {"textcoords": "offset points", "ha": "center", "in_layout": False}
        axes.annotate(f"{mode['mode']}: {percent(mode['share'])}", place, (0, 4), bbox=box, **look)
    means = [shown[0].weights @ values[shown[0].kept] for values in (x, y)]
    axes.plot(*means, "+", color=INK, markersize=9, zorder=4, label="overall mean")
    chart.key()
    return chart


@section("Checks of the model", order=80, finding="prior_predictive")
def prior_check(result: Result) -> Blocks:
    """What the priors alone predict."""
    summary = result.findings["prior_predictive"].summary
    yield Heading("What the priors alone predict")
    yield (
        f"These bounds come from {counted(summary['runs'], 'run')} drawn from the priors, with "
        "noise. They should hold the observations with room to spare. If they do not, the priors "
        "contradict the data; if they are absurdly wide, the priors could say more."
    )
    for output in drawn_outputs(result)[:3]:
        if output in summary["coverage"]:
            caption = f"Prior predictive bounds of {isolated(output)}."
            yield Plot(caption, partial(prior_predictive, result, output))


def prior_predictive(result: Result, output: str | None = None, log: bool | None = None) -> Figure:
    """The 5-95% bounds of what the priors alone predict, against the observations."""
    (_, arrays), (output, _) = found(result, "prior_bounds"), chosen_output(result, output)
    columns = [list(arrays["probability"]).index(p) for p in (0.05, 0.5, 0.95)]
    bands = arrays["quantiles"][list(arrays["output"]).index(output)][:, columns]
    labels = f"{BAND} bounds from the priors", "median"
    return other_bounds(result, output, bands, log, labels, "The priors' bounds hold")


@section("Checks of the model", order=82, finding="loo")
def leave_one_out(result: Result) -> Blocks:
    """PSIS-LOO, and the observations that sway the posterior most."""
    (summary, arrays), (_, times) = found(result, "loo"), time_axis(result)
    limit, doubtful = round_number(summary["k_limit"], 2), summary["doubtful"]
    reliability = (
        f"For {doubtful:,} of the {counted(summary['observations'], 'observation')}, "
        f"Pareto k is above {limit}: such an observation sways the posterior too much for the "
        "estimate to be reliable."
        if doubtful
        else f"The estimate is reliable: no observation has a Pareto k above {limit}."
    )
    yield Heading("Leaving one observation out")
    yield (
        "By PSIS-LOO, the expected log predictive density is "
        f"{estimate(summary['elpd'], summary['se'])}, with {number(summary['p_loo'], 2)} effective "
        "parameters. It serves to compare models of the same observations, where higher is "
        f"better. {reliability}"
    )
    yield Plot("How much each observation sways the posterior.", lambda: pareto_k(result))
    k, times = arrays["pareto_k"], times[arrays["row"]]
    worst = np.argsort(-k)[: min(doubtful, _MOST_DOUBTFUL)]
    rows = [[arrays["output"][i], moment(times[i]), number(k[i], 2)] for i in worst]
    yield Table(["Output", "At", "Pareto k"], rows, "The most influential observations.", (0, 1))


@styled()
def pareto_k(result: Result) -> Figure:
    """How much each observation sways the posterior: the Pareto k of PSIS-LOO."""
    (summary, arrays), (label, times) = found(result, "loo"), time_axis(result)
    times, k = times[arrays["row"]], arrays["pareto_k"].clip(-1, _HIGHEST_K)
    chart, limit, size = Chart(2), summary["k_limit"], 3.5 if len(k) < 200 else 2
    axes = chart.add_subplot(xlabel=label, ylabel="Pareto k")
    set_view(axes, times, Span.around(np.r_[k, 0, limit], margin=0.1))
    for own, colour, name in ((k <= limit, BLUE, "an observation"), (k > limit, ACCENT, "")):
        shown = marks.thinned(np.flatnonzero(own), _MOST_DOTS)
        marks.dots(axes, as_numbers(times[shown]), k[shown], colour, size, name)
    reliable = f"reliable up to {round_number(limit, 2)}"
    axes.axhline(limit, color=MUTED, linewidth=0.7, linestyle="--", label=reliable)
    chart.key()
    return chart
