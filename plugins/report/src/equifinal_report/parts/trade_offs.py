"""Where one parameter makes up for another: pairs, and distant sets that fit alike."""

import functools

from equifinal import Result

from ..blocks import Blocks, Heading, Plot, Table
from ..figures import equifinality, pairs
from ..sampled import sampled
from ..terms import is_bayesian, qualified
from ..wording import isolated, listing, number

_CLEAR_CORRELATION = 0.3


def trade_offs(result: Result) -> Blocks:
    if result.status == "rejected" or result.is_prediction:
        return
    found = result.findings.get("interactions")
    if found and found.summary["pairs"] and not is_bayesian(result):
        yield from _interactions(result)
    elif _has_pairs(result):
        yield from _correlations(result)
    if "equifinal_sets" in result.findings:
        yield from _sets(result)


def _has_pairs(result: Result) -> bool:
    owners = [each.structure for each in sampled(result) if len(each.kept) > 1]
    return len(set(owners)) < len(owners)


def _correlations(result: Result) -> Blocks:
    ranked = pairs.ranked_pairs(result)
    strong = [
        f"{isolated(a.title)} with {isolated(b.title)} ({number(r, 2)})"
        for a, b, r in ranked
        if abs(r) >= _CLEAR_CORRELATION
    ]
    yield (
        f"The strongest rank correlation{'s are' if len(strong) > 1 else ' is'} of "
        f"{listing(strong[:3])}."
        if strong
        else f"No two parameters have a rank correlation beyond {_CLEAR_CORRELATION}."
    )
    several = len(result.structure_names) > 1
    many = len(result.ensemble.parameters) > pairs.MOST_IN_A_CORNER
    yield Plot(
        f"Pairs of {'the most correlated ' * many}parameters"
        f"{' of the structure with the most weight' * several}, with draws taken by weight. "
        "The number above each panel is the rank correlation.",
        functools.partial(pairs.pairs, result),
    )


def _interactions(result: Result) -> Blocks:
    every = result.findings["interactions"].summary["pairs"]
    clear = [
        qualified(result, " with ".join(map(isolated, each["parameters"])), each["structure"])
        + " (which a constraint ties)" * each["constrained"]
        for each in every
        if each["clear"]
    ]
    if clear:
        yield (
            "Among the behavioural runs, one parameter can make up for another. The strongest "
            f"{'ties are' if len(clear) > 1 else 'tie is'} {listing(clear[:3])}. Values from the "
            "table above therefore cannot be mixed freely: it is the set that is behavioural."
        )
    elif every[0]["clear"] is not None:
        yield "No two parameters depend on each other more than chance would explain."
        return
    yield Plot(
        "The pairs that depend most on each other, with runs taken by weight. The number above "
        "each panel is the rank correlation.",
        functools.partial(pairs.interactions, result),
    )


def _sets(result: Result) -> Blocks:
    found = result.findings["equifinal_sets"].summary
    sets = found["sets"]
    yield Heading("Different sets, much the same fit")
    yield (
        f"These {len(sets)} sets were chosen from the best {found['candidates']:,} runs to lie as "
        "far apart as they can."
    )
    yield Plot(
        "Where each set lies in the priors, and what it simulates.",
        functools.partial(equifinality.equifinal_sets, result),
    )
    owners, names = [each["structure"] for each in sets], result.structure_names
    rows = [["structure", *owners]] * (len(names) > 1)
    rows += [
        [each.title, *(each.spelled_in(run) for run in sets)]
        for each in sampled(result)
        if names[each.structure] in owners
    ]
    rows += [
        [f"score: {name}", *(number(each["scores"][name], 4) for each in sets)]
        for name in result.ensemble.scores
    ]
    yield Table(["Set", *map(equifinality.letter, range(len(sets)))], rows)
