"""Fitting a study's learners to its runs."""

from typing import Any

import numpy as np

import equifinal_fit
import equifinal_tables
from equifinal import EquifinalError, Finding, Floats, InputError, Ints, Result, Workbench

from .series import FOLDS, explained, held_out_errors, standardised
from .specification import BEHAVIOURAL, PREFIX, Surrogate

_SHOWN_LINES = 30
LEAST_RUNS = 10
_MOST_SERIES_CELLS = 4_000_000
_FEWEST_SERIES = 100
_LARGEST_SCORE = 1e300


def fit_surrogates(result: Result, bench: Workbench) -> dict[str, Finding]:
    """Each of the study's `[[learners]]`, fitted to the runs of each structure."""
    findings = {}
    for spec in bench.study.sections.get("learners", ()):
        for number, structure in enumerate(bench.spaces):
            title = spec.name + (f" for {structure}" if len(bench.spaces) > 1 else "")
            about = {"learner": spec.learner_name, "target": spec.target, "structure": structure}
            found = _fit(spec, result, bench, number)
            text = f"{title}:\n{_first_lines(found.text)}"
            findings[PREFIX + title] = Finding({**about, **found.summary}, text, found.arrays)
    return findings


def _fit(spec: Surrogate, result: Result, bench: Workbench, structure: int) -> Finding:
    """A learner that cannot be fitted says why, and costs nothing else."""
    names = list(bench.spaces.values())[structure].names
    try:
        values, target = _training_set(spec, result, bench, structure, names)
        if target.ndim > 1:
            return _fit_series(spec, names, values, target)
        return _fit_scalar(spec, names, values, target, result.record["study"]["seed"] % 2**32)
    except (EquifinalError, ValueError) as error:
        return Finding({"problem": str(error)}, f"It could not be fitted: {error}")


def _first_lines(text: str) -> str:
    lines = text.splitlines()
    more = ["... (the report has it all)"] if len(lines) > _SHOWN_LINES else []
    return "\n".join([*lines[:_SHOWN_LINES], *more])


def _fit_scalar(
    spec: Surrogate, names: tuple[str, ...], values: Floats, target: Any, seed: int
) -> Finding:
    import pandas as pd
    from sklearn.base import is_classifier

    inputs = standardised(values, values) if spec.standardise else values
    called = spec.target + "_" * (spec.target in names)
    if target.dtype == bool:
        labels = np.where(target, BEHAVIOURAL, "rejected").astype(object)
        target = labels if is_classifier(spec.use) else target.astype(float)
    table = pd.DataFrame({**dict(zip(names, inputs.T, strict=True)), called: target})
    no_codes = equifinal_tables.TableLayout(missing=())
    folds = min(FOLDS, getattr(spec.use, "default_folds", FOLDS))
    fitted = equifinal_fit.fit(
        spec.use, table, called, shuffle=True, cv=folds, seed=seed, layout=no_codes
    )
    summary: dict[str, Any] = {
        "runs": len(table),
        "training": fitted.training.scores,
        "cross_validated": fitted.cross_validated and fitted.cross_validated.scores,
        "description": fitted.predictor.describe(),
    }
    arrays = _parameter_arrays(names, inputs) | {"target": (("run",), target)}
    if isinstance(fitted.learner, equifinal_fit.Storable):
        arrays["json"] = (("learner",), np.array([fitted.learner.to_json()], dtype=object))
    return Finding(summary, "\n".join([_skill(summary), summary["description"]]).strip(), arrays)


def _fit_series(spec: Surrogate, names: tuple[str, ...], values: Floats, series: Floats) -> Finding:
    learner = equifinal_fit.seeded(spec.use, 0)
    errors = held_out_errors(learner, standardised(values, values), series)
    scores = {"rmse": np.sqrt(np.mean(errors**2)), "r2": explained(series, errors)}
    summary = {"runs": len(values), "cross_validated": scores}
    arrays = _parameter_arrays(names, values) | {"series": (("run", "row"), series)}
    return Finding(summary, _skill(summary), arrays)


def _parameter_arrays(names: tuple[str, ...], values: Floats) -> dict[str, Any]:
    labels = np.array(names, dtype=object)
    return {"parameter": (("parameter",), labels), "values": (("run", "parameter"), values)}


def _skill(summary: dict[str, Any]) -> str:
    held_out = summary["cross_validated"]
    named = (held_out or summary["training"]).items()
    scores = ", ".join(f"{name} {'undefined' if np.isnan(x) else f'{x:.4g}'}" for name, x in named)
    how = "Cross-validated on" if held_out else "Not cross-validated. On its own"
    return f"{how} {summary['runs']:,} runs: {scores}."


def _training_set(
    spec: Surrogate, result: Result, bench: Workbench, structure: int, names: tuple[str, ...]
) -> tuple[Floats, Any]:
    """`(runs, parameters)`, with one target a run: a number, a class or a series."""
    if not names:
        raise InputError("no parameter is sampled.")
    draws = _chosen_draws(spec, result, bench, structure)
    target = _target(spec, result, bench, draws)
    usable = (np.abs(target) < _LARGEST_SCORE).reshape(len(draws), -1).all(axis=1)
    if usable.sum() < LEAST_RUNS:
        raise InputError(f"it needs {LEAST_RUNS} runs, and has {usable.sum()}.")
    return result.ensemble.values(draws[usable], names), target[usable]


def _chosen_draws(spec: Surrogate, result: Result, bench: Workbench, structure: int) -> Ints:
    """Each run once, since a repeat in another fold would flatter the cross-validation."""
    ensemble = result.ensemble
    wanted = ensemble.structures == structure
    if spec.among == BEHAVIOURAL:
        wanted &= ensemble.behavioural
    elif spec.target != BEHAVIOURAL:
        wanted &= ~ensemble.failed
    draws, _ = ensemble.distinct(np.flatnonzero(wanted))
    if not len(draws):
        raise InputError("there are no such runs.")
    most = spec.most_runs
    if spec.rows(result.data) is not None and spec.at is None:
        most = min(most, max(_MOST_SERIES_CELLS // len(result.data), _FEWEST_SERIES))
    return bench.rng().permutation(draws)[:most]


def _target(spec: Surrogate, result: Result, bench: Workbench, draws: Ints) -> Any:
    rows, ensemble = spec.rows(result.data), result.ensemble
    if rows is None:
        return {BEHAVIOURAL: ensemble.behavioural, **ensemble.scores}[spec.target][draws]
    output = list(result.data.cells).index(spec.target)
    windows = (x[rows[first : first + len(x)], output] for first, x in bench.windows(draws))
    if spec.at is None:
        return np.concatenate(list(windows)).T
    if spec.at in ("min", "max"):
        extreme = np.min if spec.at == "min" else np.max
        return extreme([extreme(window, axis=0) for window in windows], axis=0)
    total = sum(window.sum(axis=0) for window in windows)
    return total if spec.at == "sum" else total / rows.sum()
