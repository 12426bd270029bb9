"""The report's section on the learners that were fitted to the runs."""

import functools
from typing import Any

import equifinal_fit
from equifinal import Finding, Result
from equifinal_report import Section

from .specification import PREFIX, surrogates_in

_LONGEST_LISTING = 30_000
_MOST_PLOTTED = 2_000


def learners(result: Result) -> Section | None:
    """What each learner found, and how well it predicts runs that it has not seen."""
    fitted = surrogates_in(result)
    if not fitted:
        return None
    rows = [
        (name, measure, own.get(measure), held_out.get(measure), each.summary["runs"])
        for name, each in fitted.items()
        for own, held_out in [[each.summary.get(x) or {} for x in ("training", "cross_validated")]]
        for measure in held_out or own
    ]
    heads = ("learner", "skill", "on its own runs", "cross-validated", "runs")
    described = {
        name: x.summary.get("description") or x.summary.get("problem") for name, x in fitted.items()
    }
    return Section(
        "Learners fitted to the runs",
        ["Believe what a learner says only as far as its cross-validated skill goes."],
        [dict(zip(heads, map(list, zip(*rows, strict=True)), strict=True))] if rows else [],
        [(name, figure) for name, each in fitted.items() if (figure := _figure(each))],
        "\n\n".join(
            f"{name}\n{text[:_LONGEST_LISTING]}" for name, text in described.items() if text
        ),
        findings=[PREFIX + name for name in fitted],
    )


def _figure(finding: Finding) -> Any:
    if "json" not in finding.arrays:
        return None
    import pandas as pd

    arrays = {name: values for name, (_, values) in finding.arrays.items()}
    learner: Any = equifinal_fit.Storable.from_json(arrays["json"][0])
    runs = slice(None, None, 1 + len(arrays["target"]) // (_MOST_PLOTTED + 1))
    X = pd.DataFrame(arrays["values"][runs], columns=arrays["parameter"])
    y = pd.Series(arrays["target"][runs], name=finding.summary["target"])
    return functools.partial(learner.plot, X, y) if hasattr(learner, "plot") else None
