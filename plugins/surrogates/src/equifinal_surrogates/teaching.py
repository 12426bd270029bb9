"""Fitting a study's learners to its runs."""

from typing import Any

import numpy as np

import equifinal
import equifinal_fit
from equifinal import EquifinalError, Finding, Floats, Result, Workbench

from .sections import PREFIX
from .series_learner import FOLDS, explained, held_out_errors, standardised
from .specification import Surrogate
from .training_sets import BEHAVIOURAL, training_set

_SHOWN_LINES = 30


def teach(result: Result, bench: Workbench) -> dict[str, Finding]:
    """Each of the study's `[[learners]]`, fitted to the runs of each structure."""
    findings = {}
    for lesson in bench.study.sections.get("learners", ()):
        for number, structure in enumerate(bench.spaces):
            title = lesson.name + (f" for {structure}" if len(bench.spaces) > 1 else "")
            about = {
                "learner": lesson.learner_name,
                "target": lesson.target,
                "structure": structure,
            }
            found = _learned(lesson, result, bench, number)
            text = f"{title}:\n{_shortened(found.text)}"
            findings[PREFIX + title] = Finding({**about, **found.summary}, text, found.arrays)
    return findings


def _learned(lesson: Surrogate, result: Result, bench: Workbench, structure: int) -> Finding:
    """A learner that cannot be fitted says why, and costs nothing else."""
    names = list(bench.spaces.values())[structure].names
    try:
        values, target = training_set(lesson, result, bench, structure)
        if target.ndim > 1:
            return _of_series(lesson, names, values, target)
        return _of_numbers(lesson, names, values, target, result.record["study"]["seed"] % 2**32)
    except (EquifinalError, ValueError) as error:
        return Finding({"problem": str(error)}, f"It could not be fitted: {error}")


def _shortened(text: str) -> str:
    lines = text.splitlines()
    more = ["... (the report has it all)"] if len(lines) > _SHOWN_LINES else []
    return "\n".join([*lines[:_SHOWN_LINES], *more])


def _of_numbers(
    lesson: Surrogate, names: tuple[str, ...], values: Floats, target: Any, seed: int
) -> Finding:
    import pandas as pd
    from sklearn.base import is_classifier

    inputs = standardised(values, values) if lesson.standardise else values
    called = lesson.target + "_" * (lesson.target in names)
    if target.dtype == bool:
        labels = np.where(target, BEHAVIOURAL, "rejected").astype(object)
        target = labels if is_classifier(lesson.use) else target.astype(float)
    table = pd.DataFrame({**dict(zip(names, inputs.T, strict=True)), called: target})
    no_codes = equifinal.TableLayout(missing=())
    folds = min(FOLDS, getattr(lesson.use, "default_folds", FOLDS))
    fitted = equifinal_fit.fit(
        lesson.use, table, called, shuffle=True, cv=folds, seed=seed, layout=no_codes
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
    if isinstance(fitted.learner, equifinal_fit.Storable):
        arrays["json"] = (("learner",), np.array([fitted.learner.to_json()], dtype=object))
    return Finding(summary, "\n".join([_skill(summary), summary["description"]]).strip(), arrays)


def _of_series(
    lesson: Surrogate, names: tuple[str, ...], values: Floats, series: Floats
) -> Finding:
    learner = equifinal_fit.seeded(lesson.use, 0)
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
    held_out = summary["cross_validated"]
    scores = ", ".join(f"{name} {x:.4g}" for name, x in (held_out or summary["training"]).items())
    how = "Cross-validated on" if held_out else "Not cross-validated. On its own"
    return f"{how} {summary['runs']:,} runs: {scores}."
