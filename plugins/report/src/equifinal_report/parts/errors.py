"""Limits of acceptability, and corrections to the inputs and outputs."""

import functools
from collections.abc import Mapping
from typing import Any

from equifinal import Result

from ..blocks import Blocks, Plot, Table
from ..figures import errors
from ..terms import qualified
from ..wording import BAND, MINUS, counted, isolated, number, percent

_MOST_UNMET = 12


def limits(result: Result) -> Blocks:
    if "limits" not in result.findings:
        return
    scores = result.findings["limits"].summary["scores"]
    for name, each in scores.items():
        start, stop = each["cells"]
        runs = "run" if each["exhaustive"] else f"one of the {each['examined']:,} runs examined"
        verdict = (
            f"{each['unmet_count']:,} of the {counted(stop - start, 'observation')} "
            f"{'is' if each['unmet_count'] == 1 else 'are'} met by no {runs}."
            if each["unmet_count"]
            else f"Each of the {counted(stop - start, 'observation')} is met by some run."
        )
        allowed = f", with up to {percent(each['tolerate'])} of misses" * bool(each["tolerate"])
        within = (
            counted(each["within"], "run stays", "runs stay") if each["within"] else "No run stays"
        )
        which = f" of {isolated(name)}" * (len(scores) > 1)
        yield f"{within} within the limits{which}{allowed}. {verdict}"
    yield Plot(
        f"Normalised deviations: 0 is the observation, and {MINUS}1 and 1 are its limits.",
        functools.partial(errors.limits, result),
    )
    unmet = [each for score in scores.values() for each in score["unmet"]]
    if unmet:
        figures = ("observed", "lower", "upper", "nearest")
        rows = [[str(x["time"]), x["output"], *(number(x[key]) for key in figures)] for x in unmet]
        total = sum(each["unmet_count"] for each in scores.values())
        yield Table(
            ["Time", "Output", "Observed", "Lower limit", "Upper limit", "Nearest deviation"],
            rows[:_MOST_UNMET],
            "Observations that no run meets"
            + f": the first {_MOST_UNMET} of {total:,}" * (total > _MOST_UNMET)
            + ". Check the data there before blaming the model.",
            words=(0, 1),
        )


def corrections(result: Result) -> Blocks:
    if "correction" not in result.findings:
        return
    terms = result.findings["correction"].summary["terms"]
    yield (
        "The runs were allowed to correct the model's inputs or outputs. The more correcting they "
        "needed, the less of the fit is owed to the model."
    )
    yield Plot("The correction through time.", functools.partial(errors.correction, result))
    yield Table(
        ["Corrected", "Median size", f"{BAND} of sizes", "Least that sufficed", "Near the limit"],
        [_row(result, term) for term in terms],
        "A run's size is its mean absolute correction. The last column is the share of the weight "
        "that comes within a tenth of the limit.",
    )


def _row(result: Result, term: Mapping[str, Any]) -> list[str]:
    show = percent if term["relative"] else number
    size = term["size"]
    return [
        qualified(result, f"{term['kind']} {isolated(term['name'])}", term["structure"]),
        show(size["q50"]),
        f"{show(size['q05'])} to {show(size['q95'])}",
        show(term["least"]),
        percent(term["at_limit"]),
    ]
