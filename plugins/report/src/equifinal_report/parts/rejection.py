"""The four ways forward when every run is rejected."""

import functools
from collections.abc import Mapping
from typing import Any

from equifinal import Result

from ..blocks import Blocks, Heading, Plot, Table
from ..figures.rejection import easing, nearest_runs, search
from ..privacy import without_folders
from ..wording import DASH, isolated, number, percent

_MOST_OUTPUTS = 3


def ways_forward(result: Result) -> Blocks:
    if "rejection" not in result.findings:
        return
    found = result.findings["rejection"].summary
    ways = {"search": _search, "criteria": _criteria, "misses": _misses, "structures": _structures}
    for key, evidence in ways.items():
        if advice := found["advice"][key]:
            yield Heading(found["questions"][key])
            yield without_folders(" ".join(advice), result)
            yield from evidence(result, found[key])


def _search(result: Result, _: Any) -> Blocks:
    if result.record["study"]["criteria"]:
        yield Plot(
            "How near the best run came to each criterion. A line that has levelled off short of "
            "zero is unlikely to get there with more runs.",
            functools.partial(search, result),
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
            functools.partial(easing, result),
        )


def _misses(result: Result, misses: Mapping[str, Any]) -> Blocks:
    for output in list(misses["outputs"])[:_MOST_OUTPUTS]:
        yield Plot(
            f"The range of {isolated(output)} in the {misses['examined']:,} runs that came "
            "nearest. These are not prediction bounds.",
            functools.partial(nearest_runs, result, output),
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
                *(number(each["best"][name], 4) for name in names),
                percent(each["share_of_nearest"]),
            ]
            for each in every
        ]
        yield Table(["Structure", "Runs", *(f"Best {x}" for x in names), "Of the nearest"], rows)
