"""Fitting a study's learners to its runs."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._contracts.analysis import Finding
from .._contracts.arrays import Floats, Ints
from .._engine.workbench import Workbench
from .._errors import InputError
from .._learning.abilities import calling, fresh_learner, is_classifier
from .._learning.fitting import fit
from .._learning.storage import Storable
from .._results.result import Result
from .._study.learners import BEHAVIOURAL, REDUCTIONS, Lesson
from .._study.times import within
from .._tables.layout import TableLayout
from .sections import PREFIX
from .series_learner import FOLDS, explained, held_out_errors, standardised

_MOST_SERIES_CELLS = 4_000_000
_LEAST_RUNS = 2 * FOLDS
_HOPELESS_SCORE = 1e300
_SHOWN_LINES = 30


def teach(lesson: Lesson, result: Result, bench: Workbench) -> Iterator[tuple[str, Finding]]:
    """One finding a structure. A learner that cannot be fitted says why, and costs nothing else."""
    for number, (structure, space) in enumerate(bench.spaces.items()):
        title = lesson.aim.name + f" for {structure}" * (len(bench.spaces) > 1)
        about = {"learner": lesson.used.name, "target": lesson.aim.target, "structure": structure}
        try:
            draws = _chosen_draws(lesson, result, bench, number)
            values = result.ensemble.values(draws, space.names)
            target = _target(lesson, result, bench, draws)
            usable = (np.abs(target) < _HOPELESS_SCORE).reshape(len(draws), -1).all(axis=1)
            if usable.sum() < _LEAST_RUNS or not space.names:
                raise InputError(f"it needs {_LEAST_RUNS} runs, and has {usable.sum()}.")
            learn = _of_numbers if target.ndim == 1 else _of_series
            found = learn(lesson, space.names, values[usable], target[usable], result)
        except InputError as error:
            found = Finding({"problem": str(error)}, f"It could not be fitted: {error}")
        lines = found.text.splitlines()
        text = "\n".join(
            [
                f"{title}:",
                *lines[:_SHOWN_LINES],
                *["... (the report has it all)"] * (len(lines) > _SHOWN_LINES),
            ]
        )
        yield PREFIX + title, Finding({**about, **found.summary}, text, found.arrays)


def _chosen_draws(lesson: Lesson, result: Result, bench: Workbench, structure: int) -> Ints:
    """Each run once, since a repeat in another fold would flatter the cross-validation."""
    ensemble, aim = result.ensemble, lesson.aim
    wanted = (
        ensemble.behavioural
        if aim.among == BEHAVIOURAL
        else ~ensemble.failed | (aim.target == BEHAVIOURAL)
    )
    draws, _ = ensemble.distinct(np.flatnonzero(wanted & (ensemble.structures == structure)))
    if not len(draws):
        raise InputError("there are no such runs.")
    whole_series = _is_output(lesson, result) and aim.at is None
    most = (
        min(aim.most_runs, max(_MOST_SERIES_CELLS // len(result.data), 100))
        if whole_series
        else aim.most_runs
    )
    return bench.rng().permutation(draws)[:most]


def _is_output(lesson: Lesson, result: Result) -> bool:
    return lesson.aim.target not in (BEHAVIOURAL, *result.ensemble.scores)


def _target(lesson: Lesson, result: Result, bench: Workbench, draws: Ints) -> Any:
    aim, data = lesson.aim, result.data
    if not _is_output(lesson, result):
        return {BEHAVIOURAL: result.ensemble.behavioural, **result.ensemble.scores}[aim.target][
            draws
        ]
    output = list(data.cells).index(aim.target)
    windows = ((first, window[:, output]) for first, window in bench.windows(draws))
    if aim.at is None:
        return np.concatenate([window for _, window in windows]).T
    over_all = aim.at in REDUCTIONS
    times = data.times[data.warmup :]
    rows = np.ones(len(times), dtype=bool) if over_all else within(times, [aim.at, aim.at])
    picked = (window[rows[first : first + len(window)]] for first, window in windows)
    if aim.at in ("min", "max", "sum"):
        reduce: Any = REDUCTIONS[str(aim.at)]
        return reduce([reduce(window, axis=0) for window in picked], axis=0)
    return sum(window.sum(axis=0) for window in picked) / rows.sum()


def _of_numbers(
    lesson: Lesson, names: tuple[str, ...], values: Floats, target: Any, result: Result
) -> Finding:
    inputs = standardised(values, values) if lesson.aim.standardise else values
    called = lesson.aim.target + "_" * (lesson.aim.target in names)
    if target.dtype == bool:
        labels = np.where(target, BEHAVIOURAL, "rejected").astype(object)
        target = labels if is_classifier(lesson.used.original) else target.astype(float)
    table = pd.DataFrame({**dict(zip(names, inputs.T, strict=True)), called: target})
    seed = result.record["study"]["seed"] % 2**32
    fitted = fit(
        lesson.used.original, table, called, cv=FOLDS, seed=seed, layout=TableLayout(missing=())
    )
    summary: dict[str, Any] = {
        "runs": len(table),
        "training": fitted.training.scores,
        "cross_validated": fitted.cross_validated and fitted.cross_validated.scores,
        "description": fitted.predictor.describe(),
    }
    arrays = {
        "parameter": (("parameter",), np.array(names, dtype=object)),
        "values": (("run", "parameter"), inputs),
        "target": (("run",), target),
    }
    if isinstance(fitted.learner, Storable):
        with tempfile.TemporaryDirectory() as folder:
            fitted.learner.save(file := Path(folder) / "learner.json")
            arrays["json"] = (("learner",), np.array([file.read_text("utf-8")], dtype=object))
    return Finding(summary, "\n".join([_skill(summary), summary["description"]]).strip(), arrays)


def _of_series(
    lesson: Lesson, names: tuple[str, ...], values: Floats, series: Floats, result: Result
) -> Finding:
    learner = fresh_learner(lesson.used.original, {}, 0, timed=False)
    with calling(lesson.used.short_name):
        errors = held_out_errors(learner, standardised(values, values), series)
    scores = {"rmse": np.sqrt(np.mean(errors**2)), "r2": explained(series, errors)}
    summary = {"runs": len(values), "cross_validated": scores}
    arrays = {
        "parameter": (("parameter",), np.array(names, dtype=object)),
        "values": (("run", "parameter"), values),
        "series": (("run", "row"), series),
    }
    return Finding(summary, _skill(summary), arrays)


def _skill(summary: dict[str, Any]) -> str:
    scores = ", ".join(f"{name} {value:.4g}" for name, value in summary["cross_validated"].items())
    return f"Cross-validated on {summary['runs']:,} runs: {scores}."
