"""Which criteria reject what, and the four ways forward when they reject everything."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from equifinal import Result, merit

from ..blocks import Blocks, Heading, Plot, Table
from ..figures import sampling
from ..privacy import without_folders
from ..terms import is_prediction
from ..wording import DASH, isolated, number, percent
from .record import criterion_in_words

_MOST_OUTPUTS = 3


def ways_forward(result: Result) -> Blocks:
    if "rejection" not in result.findings:
        return
    found = result.findings["rejection"]
    ways = {
        "search": ("Was the space searched enough?", _search),
        "criteria": ("Are the criteria too strict?", _criteria),
        "misses": ("Where do all the runs miss?", _misses),
        "structures": ("Would another structure do better?", _structures),
    }
    for key, (question, evidence) in ways.items():
        if advice := found.summary["advice"][key]:
            yield Heading(question)
            yield without_folders(" ".join(each.strip() for each in advice), result)
            yield from evidence(result, found.summary[key]) if found.arrays else ()


def _search(result: Result, _: Any) -> Blocks:
    if result.record["study"]["criteria"]:
        yield Plot(
            "How near the best run came to each criterion. A line that has levelled off short of "
            "zero is unlikely to get there with more runs.",
            functools.partial(sampling.search, result),
        )


def _criteria(result: Result, every: list[Mapping[str, Any]]) -> Blocks:
    rows = [
        [
            each["label"],
            *(f"{each[key]:,}" for key in ("passes", "removes", "removes_alone")),
            "; ".join(f"{x['setting']} keeps {x['keeps']:,}" for x in each["relaxed"]) or DASH,
        ]
        for each in every
    ]
    heads = ["Criterion", "Passes", "Removes", "Removes alone", "If eased"]
    columns = 5 if any(each["relaxed"] for each in every) else 4
    yield Table(heads[:columns], [row[:columns] for row in rows], words=(0, 4))
    if any(each["relaxed"] for each in every[: len(result.record["study"]["criteria"])]):
        yield Plot(
            "How many runs would be kept if one criterion were eased and the others stood.",
            functools.partial(sampling.easing, result),
        )


def _misses(result: Result, misses: Mapping[str, Any] | None) -> Blocks:
    if not misses:
        return
    for output in list(misses["outputs"])[:_MOST_OUTPUTS]:
        yield Plot(
            f"The range of {isolated(output)} in the {misses['examined']:,} runs that came "
            "nearest. These are not prediction bounds.",
            functools.partial(sampling.nearest_runs, result, output),
        )
    rows = [
        [
            name,
            x["first"],
            x["last"],
            f"too {x['side']}",
            f"{x['observations']:,}",
            number(x["gap"]),
        ]
        for name, each in misses["outputs"].items()
        for x in each["spells"]
    ]
    if rows:
        heads = ["Output", "From", "To", "All runs are", "Observations", "Mean gap"]
        yield Table(heads, rows, "The worst stretches.", words=(0, 1, 2, 3))


def _structures(result: Result, every: list[Mapping[str, Any]]) -> Blocks:
    if len(every) > 1:
        names = list(result.ensemble.scores)[:4]
        rows = [
            [
                each["structure"],
                f"{each['runs']:,}",
                *(number((each["best"] or {}).get(name), 4) for name in names),
                percent(each["share_of_nearest"]),
            ]
            for each in every
        ]
        yield Table(["Structure", "Runs", *(f"Best {x}" for x in names), "Of the nearest"], rows)


def scores_and_criteria(result: Result) -> Blocks:
    """Only where there is more to say than the finding has said."""
    ensemble, criteria = result.ensemble, result.record["study"]["criteria"]
    explained = "rejection" in result.findings
    if ensemble.failed.all() or is_prediction(result):
        return
    weighing = result.record["study"]["likelihood"] if ensemble.chains else ()
    if len(ensemble.scores) > max(len(weighing), 1):
        rows = [_score_row(result, name) for name in ensemble.scores]
        heads = ["Score", "Better when", "Best of any run", "Lowest kept", "Highest kept"]
        columns = 3 if result.status == "rejected" else 5
        yield Table(heads[:columns], [row[:columns] for row in rows], words=(0, 1))
    if len(criteria) > (result.status != "rejected") and not explained and not ensemble.chains:
        fails = ~(ensemble.margins[~ensemble.failed] >= 0)
        alone = fails & (fails.sum(axis=1, keepdims=True) == 1)
        rows = [
            [
                criterion_in_words(result, each),
                *(f"{x[:, i].sum():,}" for x in (~fails, fails, alone)),
            ]
            for i, each in enumerate(criteria)
        ]
        note = "The last column counts the runs that no other criterion rejects."
        yield Table(["Criterion", "Passes", "Removes", "Removes alone"], rows, note)


def _score_row(result: Result, name: str) -> list[str]:
    scores, direction = result.ensemble.scores[name], result.direction(name)
    kept = scores[result.ensemble.weighty]
    best = scores[np.nanargmax(merit(scores, direction))]
    ends = (kept.min(), kept.max()) if len(kept) else (None, None)
    better = direction if isinstance(direction, str) else f"near {number(direction)}"
    return [name, better, *(number(value, 4) for value in (best, *ends))]
