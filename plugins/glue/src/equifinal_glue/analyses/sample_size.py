"""Was the sample large enough?"""

import math
from typing import Any

import numpy as np

from equifinal import Finding, Floats, Result, Workbench, merit, weighted_quantiles

from .prior_edges import pressed_edges
from .recorded import (
    best_so_far,
    from_chains,
    is_targeted,
    on_rows,
    rows_after_warmup,
    runs_made,
    steps_of,
)
from .samples import MOST_MEMBERS

_ENDS = (0.05, 0.95)
_GOOD_ERROR, _LEAST_SIZE = 0.02, 20
_ROWS, _STAGES = 100, 8
# The earlier stages may repeat this share of the runs that the bounds did, or else this many.
_SHARE_REPEATED, _LEAST_REPEATED = 1 / 6, 256


def sample_size(result: Result, workbench: Workbench) -> Finding | None:
    """The best score and the bounds against the number of runs, the Monte Carlo error of the
    bounds, and the parameters that press on an end of their prior."""
    ensemble = result.ensemble
    if ensemble.kind != "sample" or from_chains(result) or not ensemble.has_weight.any():
        return None
    summary, arrays = _best_scores(result)
    if not is_targeted(result):
        arrays |= _earlier_sizes(result) | _earlier_bounds(result, workbench)
    sampled = result.is_probability_sample
    edges = pressed_edges(result, workbench, *ensemble.weighted_runs) if sampled else []
    return Finding(summary | _precision(result) | {"edges": edges}, arrays=arrays)


def _best_scores(result: Result) -> tuple[dict[str, Any], dict[str, Any]]:
    name, steps = result.leading_score, steps_of(result)
    draws = np.flatnonzero(result.ensemble.behavioural)
    made, scores = runs_made(result, draws), result.ensemble.scores[name][draws]
    merits = merit(scores, result.direction(name))
    best, early = best_so_far(made, merits, scores, steps), merits[made <= steps[-1] / 2]
    counts = np.bincount(steps.searchsorted(made), minlength=len(steps)).cumsum()
    gain = float(merits.max()) - float(early.max()) if len(early) else None
    curves = {"runs": steps, "best": best, "behavioural": counts}
    return (
        {"runs": result.sampling.runs, "score": name, "best": best[-1], "late_gain": gain},
        {key: (("step",), curve) for key, curve in curves.items()},
    )


def _final_bounds(result: Result) -> tuple[Floats, Floats]:
    """Their ends without noise, and the errors of those: each `(rows, outputs, 2)`."""
    bands, outputs = result.bands, result.data.cells
    ends = [list(bands.probabilities).index(end) for end in _ENDS]
    quantiles = {**bands.quantiles, **bands.noise_free}
    return (
        np.stack([quantiles[output][:, ends] for output in outputs], axis=1),
        np.stack([bands.errors[output][:, ends] for output in outputs], axis=1),
    )


@np.errstate(all="ignore")
def _mean(table: Floats) -> Floats:
    """Over the rows that have a value."""
    known = np.isfinite(table)
    return np.sum(table, axis=0, where=known) / known.sum(axis=0)


@np.errstate(all="ignore")
def _precision(result: Result) -> dict[str, Any]:
    size, sampled = result.sampling.size_of(result.ensemble), result.is_probability_sample
    ends, errors = _final_bounds(result)
    widths = _mean(ends[..., 1] - ends[..., 0])
    errors = _mean(errors.mean(axis=2)) if sampled else np.full(len(widths), np.nan)
    relative = errors / widths
    worst = np.max(relative, where=np.isfinite(relative), initial=0)
    # A few runs say nothing of the error: with one, the width is nothing, and the ratio anything.
    factor = max((worst / _GOOD_ERROR) ** 2 if size >= _LEAST_SIZE else 0, _LEAST_SIZE / size)
    needed = result.sampling.runs * factor
    figures = zip(result.data.cells, widths, errors, relative, strict=True)
    return {
        "effective_size": size,
        "bounds": {x: {"width": w, "error": e, "relative_error": r} for x, w, e, r in figures},
        "runs_needed": math.ceil(needed) if sampled and math.isfinite(needed) else None,
        "enough": factor <= 1 + 1e-9 if sampled else None,
    }


@np.errstate(all="ignore")
def _earlier_sizes(result: Result) -> dict[str, Any]:
    (draws, weights), steps = result.ensemble.weighted_runs, steps_of(result)
    bins = steps.searchsorted(runs_made(result, draws))
    total, squares = (np.bincount(bins, x, len(steps)).cumsum() for x in (weights, weights**2))
    return {"effective_size": (("step",), np.where(squares > 0, total**2 / squares, 0))}


@np.errstate(all="ignore")
def _earlier_bounds(result: Result, workbench: Workbench) -> dict[str, Any]:
    """The bounds from half of the runs, a quarter and so on, where those are few enough."""
    (draws, weights), runs = result.ensemble.weighted_runs, result.sampling.runs
    made = runs_made(result, draws)
    affordable = min(max(_SHARE_REPEATED * len(draws), _LEAST_REPEATED), MOST_MEMBERS)
    halves = [runs >> times for times in range(runs.bit_length() - 1, 0, -1)]
    stages = [x for x in halves if 1 < np.count_nonzero(made <= x) <= affordable][-_STAGES:]
    rows = np.unique(np.linspace(0, rows_after_warmup(result) - 1, _ROWS).round().astype(int))
    final, earlier = _final_bounds(result)[0][rows], []
    if stages:
        early = made <= stages[-1]
        series, made, weights = on_rows(workbench, draws[early], rows), made[early], weights[early]
        earlier = [
            weighted_quantiles(series[..., made <= x], weights[made <= x], _ENDS) for x in stages
        ]
    bounds = np.stack([*earlier, final], axis=1)
    shift = _mean(np.abs(bounds - final[:, None]).mean(axis=3)) / _mean(np.diff(final)[..., 0])
    tables = {"lower": _mean(bounds[..., 0]), "upper": _mean(bounds[..., 1]), "shift": shift}
    return {"stage_runs": (("stage",), np.array([*stages, runs]))} | {
        name: (("stage", "output"), table) for name, table in tables.items()
    }
