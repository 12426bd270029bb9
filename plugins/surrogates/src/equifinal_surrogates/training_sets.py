"""The runs that a learner learns from, and what it is to predict of each."""

from typing import Any

import numpy as np

from equifinal import Floats, InputError, Ints, Result, Workbench

from .specification import Surrogate

BEHAVIOURAL = "behavioural"
LEAST_RUNS = 10

_MOST_SERIES_CELLS = 4_000_000
_FEWEST_SERIES = 100
_HOPELESS_SCORE = 1e300


def training_set(
    lesson: Surrogate, result: Result, bench: Workbench, structure: int
) -> tuple[Floats, Any]:
    """`(runs, parameters)`, with one target a run: a number, a verdict or a series."""
    names = list(bench.spaces.values())[structure].names
    if not names:
        raise InputError("no parameter is sampled.")
    draws = _chosen_draws(lesson, result, bench, structure)
    target = _target(lesson, result, bench, draws)
    usable = (np.abs(target) < _HOPELESS_SCORE).reshape(len(draws), -1).all(axis=1)
    if usable.sum() < LEAST_RUNS:
        raise InputError(f"it needs {LEAST_RUNS} runs, and has {usable.sum()}.")
    return result.ensemble.values(draws[usable], names), target[usable]


def _chosen_draws(lesson: Surrogate, result: Result, bench: Workbench, structure: int) -> Ints:
    """Each run once, since a repeat in another fold would flatter the cross-validation."""
    ensemble, aim = result.ensemble, lesson
    wanted = ensemble.structures == structure
    if aim.among == BEHAVIOURAL:
        wanted &= ensemble.behavioural
    elif aim.target != BEHAVIOURAL:
        wanted &= ~ensemble.failed
    draws, _ = ensemble.distinct(np.flatnonzero(wanted))
    if not len(draws):
        raise InputError("there are no such runs.")
    most = aim.most_runs
    if lesson.rows(result.data) is not None and aim.at is None:
        most = min(most, max(_MOST_SERIES_CELLS // len(result.data), _FEWEST_SERIES))
    return bench.rng().permutation(draws)[:most]


def _target(lesson: Surrogate, result: Result, bench: Workbench, draws: Ints) -> Any:
    aim, rows, ensemble = lesson, lesson.rows(result.data), result.ensemble
    if rows is None:
        return {BEHAVIOURAL: ensemble.behavioural, **ensemble.scores}[aim.target][draws]
    output = list(result.data.cells).index(aim.target)
    windows = (x[rows[first : first + len(x)], output] for first, x in bench.windows(draws))
    if aim.at is None:
        return np.concatenate(list(windows)).T
    if aim.at in ("min", "max"):
        extreme = np.min if aim.at == "min" else np.max
        return extreme([extreme(window, axis=0) for window in windows], axis=0)
    total = sum(window.sum(axis=0) for window in windows)
    return total if aim.at == "sum" else total / rows.sum()
