"""Each model structure's share of the weight."""

import numpy as np
from matplotlib.figure import Figure

from equifinal import Floats, InputError, Result

from .. import marks
from ..blocks import Blocks, Plot, Table, section
from ..charts import named_rows
from ..style import BLUE, styled
from ..wording import estimate, number, percent


@section("Structures", order=25)
def shares(result: Result) -> Blocks:
    """How the structures share the weight."""
    every = result.summary.get("structures", {})
    if len(every) < 2 or result.status == "rejected" or not result.ensemble.shows_uncertainty:
        return
    yield (
        "The bounds pool every structure. A structure's share is its prior probability times its "
        "evidence, the mean likelihood under its priors, so it also reflects how much of them fits."
    )
    yield Plot("Each structure's share of the weight.", lambda: structures(result))
    rows = []
    for (name, each), prior in zip(every.items(), _priors(result), strict=True):
        log = each.get("log_evidence")
        evidence = "" if log is None else estimate(log, each["log_evidence_error"])
        counts = [each["draws"], each["behavioural"]]
        if result.has_chains:
            r_hats = [x["r_hat"] for x in each["parameters"].values() if x.get("r_hat")]
            counts[1:] = number(each.get("effective_size"), 1), number(max(r_hats, default=None), 4)
        rows.append([name, *counts, percent(prior), evidence, percent(each["share"])])
    sizes = ["Draws", "ESS", "Largest R-hat"] if result.has_chains else ["Runs", "Behavioural"]
    heads = ["Structure", *sizes, "Prior", "Log evidence", "Share of the weight"]
    yield Table(heads, rows)


@styled()
def structures(result: Result) -> Figure:
    """Each model structure's share of the weight, against its prior probability."""
    if not (every := result.summary.get("structures")):
        raise InputError("this study has only one structure, so there are no shares to draw.")
    chart, [axes] = named_rows(list(every))
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter("{x:.0%}")
    weights = np.array([each["share"] for each in every.values()], dtype=float)
    marks.shares(axes, weights, _priors(result), BLUE, "share of the weight", "prior probability")
    chart.key()
    return chart


def _priors(result: Result) -> Floats:
    priors = np.array([each["probability"] for each in result.summary["structures"].values()])
    return priors / priors.sum()
