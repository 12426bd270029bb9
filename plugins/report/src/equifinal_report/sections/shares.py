"""Each model structure's share of the weight."""

import numpy as np
from matplotlib.figure import Figure

from equifinal import Floats, InputError, Result

from .. import marks
from ..blocks import Blocks, Plot, Table, section
from ..charts import named_rows
from ..style import BLUE, styled
from ..wording import percent


@section("Structures", order=25)
def shares(result: Result) -> Blocks:
    """How the structures share the weight."""
    every = result.summary.get("structures", {})
    if len(every) < 2 or result.status == "rejected":
        return
    yield (
        "The bounds pool every structure. A structure's share is its prior probability times the "
        "mean weight of its runs, so it also reflects how much of its priors fits."
    )
    yield Plot("Each structure's share of the weight.", lambda: structures(result))
    rows = [
        [name, each["draws"], each["behavioural"], percent(prior), percent(each["share"])]
        for (name, each), prior in zip(every.items(), _priors(result), strict=True)
    ]
    yield Table(["Structure", "Runs", "Behavioural", "Prior", "Share of the weight"], rows)


@styled()
def structures(result: Result) -> Figure:
    """Each model structure's share of the weight, against its prior probability."""
    if not (every := result.summary.get("structures")):
        raise InputError("this study has only one structure, so there are no shares to draw.")
    chart, [axes] = named_rows(list(every))
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter("{x:.0%}")
    weights = np.array([each["share"] for each in every.values()])
    marks.shares(axes, weights, _priors(result), BLUE, "share of the weight", "prior probability")
    chart.key()
    return chart


def _priors(result: Result) -> Floats:
    priors = np.array([each["probability"] for each in result.summary["structures"].values()])
    return priors / priors.sum()
