"""Whether a walk may end, and if not, how much longer it needs."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import chdtri

from equifinal import Floats

from ..diagnostics import chain_figures, normal_scores
from .walkers import Walk

MOST_R_HAT = 1.01
# Many walkers make a large effective size before any has forgotten where it began.
LEAST_SIZE_A_WALKER = 6
# How often chance alone may fail each of the two tests of agreement.
_FALSE_ALARMS = 0.005


@attrs.frozen
class Verdict:
    figures: dict[str, dict[str, float]]
    problems: list[str]
    shortfall: float
    """How many times longer the walk must be for its effective sizes."""
    unsettled: bool
    """Whether the draws drift or the ensembles differ, which a longer walk would only dilute."""


def judge(walk: Walk, names: Sequence[str], wanted: int) -> Verdict:
    """An ensemble is one chain, with its walkers' paths laid end to end."""
    series = dict(zip(names, np.moveaxis(walk.values, -1, 0), strict=True))
    figures = {name: chain_figures(x.reshape(len(x), -1)) for name, x in series.items()}
    problems = []

    sizes = {(x, kind): figures[x][f"ess_{kind}"] for x in names for kind in ("bulk", "tail")}
    (name, kind), least = min(sizes.items(), key=lambda item: item[1])
    needed = max(wanted, LEAST_SIZE_A_WALKER * walk.walkers)
    if least < needed:
        problems.append(f'The {kind} effective size of "{name}" is {least:,.0f} of {needed:,}.')

    name = max(names, key=lambda x: figures[x]["r_hat"])
    if not (r_hat := figures[name]["r_hat"]) < MOST_R_HAT:
        problems.append(f'R-hat of "{name}" is {r_hat:.3f}, and must be under {MOST_R_HAT}.')

    labelled = {f'"{name}"': x for name, x in series.items()} | {"the fit": walk.log_density}
    doubts = [_doubt(label, x, len(labelled)) for label, x in labelled.items()]
    problems += list(filter(None, doubts))[:1]
    return Verdict(figures, problems, needed / least, any(doubts))


def _doubt(label: str, draws: Floats, tests: int) -> str | None:
    """R-hat allows gaps between ensembles that are far beyond the error which the effective size
    claims, and with paths laid end to end it cannot see a drift. These two tests can."""
    if draws.min() == draws.max():
        return None
    scores, chance = normal_scores(draws), _FALSE_ALARMS / tests
    ensembles, _, kept = scores.shape
    third = max(kept // 3, 1)
    changes = (scores[..., -third:].mean(axis=2) - scores[..., :third].mean(axis=2)).ravel()
    if changes.mean() ** 2 > chdtri(1, chance) * changes.var(ddof=1) / len(changes):
        return f"The draws of {label} are still drifting."
    by_walker = scores.mean(axis=2)
    between = by_walker.shape[1] * by_walker.mean(axis=1).var(ddof=1)
    if between > chdtri(ensembles - 1, chance) / (ensembles - 1) * by_walker.var(ddof=1):
        return f"The ensembles differ in {label} by more than chance."
    return None
