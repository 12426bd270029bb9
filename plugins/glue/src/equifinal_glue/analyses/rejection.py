"""When every run is rejected: the evidence for each of the four ways forward (Beven, 2006)."""

from typing import Any

import numpy as np

from equifinal import Finding, Floats, Ints, Result, Workbench, merit

from .advice import QUESTIONS, advice_on, as_text
from .hurdles import Hurdle, closeness, hurdles_of, nearest_draws
from .misses import misses_of
from .progress import best_so_far, runs_made, steps_of
from .recorded import is_probability_sample, is_targeted
from .samples import largest

_KEEPS = (1, 20, 100)
_POINTS = 40
_LEADERS = 30
_OUT_OF_REACH = 1e100


def rejection(result: Result, workbench: Workbench) -> Finding | None:
    """Was the space searched enough, what would relaxing each criterion keep, where do the runs
    miss, and would another structure do better?"""
    ensemble = result.ensemble
    if ensemble.has_weight.any() or ensemble.failed.all():
        return None
    sound, hurdles = np.flatnonzero(~ensemble.failed), hurdles_of(result, workbench)
    removals = np.sum([hurdle.removes for hurdle in hurdles], axis=0)
    needs = [np.sort(-each.margins[each.removes & (removals == 1)]) for each in hurdles]
    nearest = nearest_draws(result, workbench, hurdles)
    misses, arrays = misses_of(result, workbench, nearest)
    arrays |= _curves(result, sound, hurdles, needs) if hurdles else {}
    summary: dict[str, Any] = {
        "search": _search(result, workbench, sound, closeness(hurdles, sound)),
        "criteria": [_criterion(*pair) for pair in zip(hurdles, needs, strict=True)],
        "together": _together(hurdles, nearest),
        "misses": misses,
        "structures": [_structure(result, n, nearest) for n in range(len(result.structure_names))],
    }
    advice = advice_on(summary)
    return Finding({"questions": QUESTIONS, "advice": advice, **summary}, as_text(advice), arrays)


def _search(result: Result, workbench: Workbench, sound: Ints, close: Floats) -> dict[str, Any]:
    top = largest(close, max(2 * _LEADERS, len(sound) // 200))
    promising, edges = True, []
    if len(sound) >= 4 * _LEADERS:
        # The 30th best of these runs is about the 3rd best of a tenth as many.
        best, third, thirtieth = close[top[[0, 2, _LEADERS - 1]]].tolist()
        promising = best + 2 * (third - thirtieth) >= 0
        if is_probability_sample(result):
            edges = workbench.pressed_edges(sound[top], np.ones(len(top)))
    return {
        "runs": result.sampling.runs,
        "failed": sum(result.sampling.failures.values()),
        "nearest": result.described(sound[top[0]]),
        "targeted": is_targeted(result),
        "promising": promising,
        "edges": edges,
    }


def _criterion(hurdle: Hurdle, needs: Floats) -> dict[str, Any]:
    """`needs` is the easing that each run needs, of those that nothing else rejects."""
    within_reach = needs[needs < _OUT_OF_REACH]
    wanted = sorted({min(keeps, len(within_reach)) for keeps in _KEEPS} - {0})
    easings = dict.fromkeys(within_reach[keeps - 1] for keeps in wanted)
    return {
        "label": hurdle.label,
        "passes": np.sum(hurdle.margins >= 0),
        "removes": hurdle.removes.sum(),
        "removes_alone": len(needs),
        "relaxed": [
            {"keeps": needs.searchsorted(by, side="right"), "by": by, "setting": hurdle.eased(by)}
            for by in easings
        ],
    }


def _together(hurdles: list[Hurdle], nearest: Ints) -> dict[str, Any] | None:
    """The settings that would keep the nearest runs, if that takes more than one."""
    draws = nearest[: _KEEPS[1]]
    easings = [-np.fmin.reduce(each.margins[draws], initial=0) for each in hurdles]
    pairs = list(zip(hurdles, easings, strict=True))
    settings = [{"label": each.label, "setting": each.eased(by)} for each, by in pairs if by > 0]
    if len(settings) < 2 or max(easings) >= _OUT_OF_REACH:
        return None
    kept = np.all([~(each.margins < -by) for each, by in pairs], axis=0)
    judged = np.any([~np.isnan(each.margins) for each in hurdles], axis=0)
    return {"keeps": np.sum(kept & judged), "settings": settings}


def _curves(
    result: Result, sound: Ints, hurdles: list[Hurdle], needs: list[Floats]
) -> dict[str, Any]:
    steps, made, best = steps_of(result), runs_made(result, sound), []
    easing, kept = np.full((2, len(hurdles), _POINTS), np.nan)
    for number, (hurdle, its) in enumerate(zip(hurdles, needs, strict=True)):
        margins = hurdle.margins[sound]
        best.append(best_so_far(made, np.fmax(margins, -np.inf), margins, steps))
        if len(its):
            easing[number] = its[np.geomspace(1, len(its), _POINTS).round().astype(int) - 1]
            kept[number] = its.searchsorted(easing[number], side="right")
    return {
        "runs": (("step",), steps),
        "margin": (("step", "criterion"), np.column_stack(best)),
        "easing": (("criterion", "point"), easing),
        "kept": (("criterion", "point"), kept),
    }


def _structure(result: Result, number: int, nearest: Ints) -> dict[str, Any]:
    ensemble = result.ensemble
    own, best = ensemble.structures == number, {}
    for name, every in ensemble.scores.items():
        scores = every[own & ~ensemble.failed]
        best[name] = scores[merit(scores, result.direction(name)).argmax()] if len(scores) else None
    return {
        "structure": result.structure_names[number],
        "runs": own.sum(),
        "failed": ensemble.failed[own].sum(),
        "best": best,
        "share_of_nearest": own[nearest].mean(),
    }
