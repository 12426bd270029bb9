"""Which parameters the data constrain, and which press on their priors."""

import numpy as np
from matplotlib.figure import Figure

from equifinal import Finding, Result
from equifinal_report import Blocks, Caution, Plot, Section, Span, Table, marks, section
from equifinal_report.charts import MOST_NAMED_ROWS, named_rows, set_view
from equifinal_report.style import BLUE, GREY, styled
from equifinal_report.terms import found, is_bayesian, qualified
from equifinal_report.wording import listing, percent, round_number

_NEAR_THE_PRIOR = 0.1


@section("", order=2, finding="sensitivity")
def constraint(result: Result) -> Blocks:
    """Which parameters the data say most and least about."""
    every = result.findings["sensitivity"].summary["parameters"]
    if is_bayesian(result) and len(every) <= 6:
        return  # The finding gives their estimates.
    firm, loose = [], []
    for each in sorted(every, key=lambda x: -(x["distance"] or 0)):
        name = qualified(result, each["parameter"], each["structure"])
        if (each["distance"] or 0) < _NEAR_THE_PRIOR:
            loose.append(name)
        elif each["sensitive"]:
            firm.append(name)
    noun, verb = ("distribution", "stays") if len(loose) == 1 else ("distributions", "stay")
    most = f"The data say most about {listing(firm[:3])}. " * bool(firm)
    yield most + f"The {noun} of {listing(loose)} {verb} near the prior." * bool(loose)


@section("Parameters", order=34, finding="sensitivity")
def regional_sensitivity(result: Result) -> Blocks:
    """How far each parameter's distribution lies from its prior."""
    many = len(result.findings["sensitivity"].summary["parameters"]) > MOST_NAMED_ROWS
    yield Plot(
        "Regional sensitivity: the largest gap between each parameter's cumulative distribution "
        "among the behavioural runs and in its prior. A parameter with a small gap may still "
        "matter together with another." + f" These are the first {MOST_NAMED_ROWS}." * many,
        lambda: sensitivity(result),
    )


@styled()
def sensitivity(result: Result) -> Figure:
    """How far each parameter's behavioural distribution lies from its prior."""
    every = found(result, "sensitivity")[0]["parameters"][:MOST_NAMED_ROWS]
    chart, [axes] = named_rows([qualified(result, x["parameter"], x["structure"]) for x in every])
    distances, noise = (np.array([x[key] for x in every], float) for key in ("distance", "noise"))
    set_view(axes, Span(0, min(1.1 * np.nanmax([*distances, *noise, 0.2]), 1)))
    axes.set_xlabel("Kolmogorov-Smirnov distance")
    colours = [GREY if each["sensitive"] is False else BLUE for each in every]
    labels = "distance from the prior", "what chance alone passes once in 100"
    marks.shares(axes, distances, noise, colours, *labels)
    chart.key()
    return chart


def _edges(result: Result) -> Finding:
    """A result of format 1 has them only in `sample_size`, under the same key."""
    findings = result.findings
    return findings.get("prior_edges") or findings.get("sample_size") or Finding({"edges": []})


def edge_caution(result: Result) -> Section:
    """The caution that the weight presses on an end of a prior."""
    text = _edges(result).text
    return Section("", blocks=[Caution(text)] if text else [], order=6, findings=["prior_edges"])


@section("Parameters", order=32)
def pressed_edges(result: Result) -> Blocks:
    """The ends of the priors that the weight presses on."""
    rows = [
        [qualified(result, x["parameter"], x["structure"]), x["side"], round_number(x["edge"], 6)]
        + [percent(x[key]) for key in ("share", "prior_share")]
        for x in _edges(result).summary.get("edges", [])
        if not result.is_prediction
    ]
    heads = ["Presses on its prior", "End", "Edge", "Weight near it", "Prior near it"]
    note = "The data would allow values beyond these edges, so the prior decides where they stop."
    yield Table(heads, rows, note, words=(0, 1))
