"""Checks of a Bayesian model: its priors' predictions, and leaving one observation out."""

import functools

import numpy as np

from equifinal import Result

from ..blocks import Blocks, Heading, Plot, Table
from ..figures.checks import pareto_k, prior_predictive
from ..series import time_axis
from ..terms import arrays_of
from ..wording import counted, give_or_take, isolated, moment, number, round_number, to_precision
from .fit import drawn_outputs

_MOST_DOUBTFUL = 8


def checks(result: Result) -> Blocks:
    if "prior_predictive" in result.findings:
        yield from _prior_predictive(result)
    if "loo" in result.findings:
        yield from _leave_one_out(result)


def _prior_predictive(result: Result) -> Blocks:
    found = result.findings["prior_predictive"].summary
    yield Heading("What the priors alone predict")
    yield (
        f"These bounds come from {counted(found['runs'], 'run')} drawn from the priors, with "
        "noise. They should hold the observations with room to spare. If they do not, the priors "
        "contradict the data; if they are absurdly wide, the priors could say more."
    )
    for output in drawn_outputs(result)[:3]:
        if output in found["coverage"]:
            yield Plot(
                f"Prior predictive bounds of {isolated(output)}.",
                functools.partial(prior_predictive, result, output),
            )


def _leave_one_out(result: Result) -> Blocks:
    found = result.findings["loo"].summary
    limit = round_number(found["k_limit"], 2)
    trust = (
        f"For {found['doubtful']:,} of the {counted(found['observations'], 'observation')}, "
        f"Pareto k is above {limit}: such an observation sways the posterior too much for the "
        "estimate to be reliable."
        if found["doubtful"]
        else f"The estimate is reliable: no observation has a Pareto k above {limit}."
    )
    yield Heading("Leaving one observation out")
    yield (
        "By PSIS-LOO, the expected log predictive density is "
        f"{give_or_take(to_precision(found['elpd'], found['se']), found['se'])}, "
        f"with {number(found['p_loo'], 2)} effective parameters. It serves to compare models of "
        f"the same observations, where higher is better. {trust}"
    )
    yield Plot(
        "How much each observation sways the posterior.", functools.partial(pareto_k, result)
    )
    if found["doubtful"]:
        arrays, times = arrays_of(result, "loo"), time_axis(result)[1]
        worst = np.argsort(-arrays["pareto_k"])[: min(found["doubtful"], _MOST_DOUBTFUL)]
        rows = [
            [
                str(arrays["output"][i]),
                moment(times[arrays["row"][i]]),
                number(arrays["pareto_k"][i], 2),
            ]
            for i in worst
        ]
        yield Table(["Output", "At", "Pareto k"], rows, "The most telling observations.", (0, 1))
