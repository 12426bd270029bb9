"""The report's checks of a Bayesian model. Only the report plugin loads this module."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from equifinal import Result
from equifinal_report import Blocks, Chart, Heading, Plot, Span, Table, marks, other_bounds, section
from equifinal_report.charts import as_numbers, set_view
from equifinal_report.series import chosen_output, drawn_outputs, time_axis
from equifinal_report.style import ACCENT, BLUE, MUTED, styled
from equifinal_report.terms import found
from equifinal_report.wording import BAND, counted, estimate, isolated, moment, number, round_number

_MOST_DOUBTFUL = 8
_MOST_DOTS = 2000
_HIGHEST_K = 3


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
