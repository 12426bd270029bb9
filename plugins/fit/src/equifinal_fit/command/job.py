"""What `equifinal fit` does: fit and write, or predict with a saved learner.

`given` holds the arguments of `fit` in `options.py`.
"""

import itertools
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from equifinal import InputError

from .. import folder, summary
from ..capabilities import found_learner, name_of, warnings_as_notes
from ..fitting import fit, load_learner
from ..pipelines import last_step
from ..predictions import joined
from ..predictor import Predictor
from ..storage import Storable
from .arguments import class_weights, read_arguments


def run(given: Any) -> None:
    if given.learner.startswith("-") or str(given.table).startswith("--"):
        raise InputError("put LEARNER and TABLE first, and the options after them.")
    out, written = _use_saved(given) if given.learner.lower().endswith(".json") else _fit(given)
    print(f"\nWritten to {out}: {', '.join(written)}.")


def _fit(given: Any) -> tuple[Path, list[str]]:
    learner = found_learner(given.learner)
    kind = learner if isinstance(learner, type) else type(last_step(learner))
    arguments = read_arguments(kind, given)
    if (given.inverse or given.replicates) and not given.predict:
        raise InputError("name the table of new responses, with --predict TABLE.")
    names = [folder.SUMMARY, folder.FITTED] + [folder.LEARNER] * issubclass(kind, Storable)
    names += [folder.FIGURE] * hasattr(kind, "plot") + [folder.PREDICTIONS] * bool(given.predict)
    out = _folder(given, "fit", names)
    arguments["exclude"], arguments["class_weight"] = given.exclude or (), class_weights(given)
    arguments |= {
        x: vars(given)[x] for x in ("weights", "group", "time", "shuffle", "seed", "level")
    }
    result = fit(learner, given.table, given.target, **arguments)
    print(result, flush=True)
    try:
        found = given.predict and _predict(given, result.predictor, result.notes)
    except InputError:  # A long fit is not lost to a slip in the second table.
        result.write(out, overwrite=given.overwrite)
        print(f"\nThe fit is in {out}, but there are no predictions.", flush=True)
        raise
    return out, result.write(out, found, overwrite=given.overwrite)


def _use_saved(given: Any) -> tuple[Path, list[str]]:
    layout = read_arguments(None, given)["layout"]
    unused = "columns", "exclude", "cv", "shuffle", "group", "class_weight"
    for name in filter(vars(given).get, unused):
        option = name.replace("_", "-")
        raise InputError(f"a saved learner is not fitted again, and takes no --{option}.")
    predictor = load_learner(
        given.learner, weights=given.weights, time=given.time, level=given.level, layout=layout
    )
    out = _folder(given, "predictions", [folder.PREDICTIONS])
    paragraphs = [f"{name_of(predictor.learner)} from {given.learner}", predictor.describe()]
    notes: list[str] = []
    if given.target:
        with warnings_as_notes(notes):
            skill = predictor.judge_by_target(given.table, given.target, layout)
        paragraphs.append(summary.skills({given.table.name: skill}, given.level))
    print(summary.printable("\n\n".join(paragraphs + notes)))
    found = _predict(given, predictor, notes, None if given.predict else layout)
    return out, folder.write(out, {folder.PREDICTIONS: folder.csv_writer(found)}, None)


def _predict(
    given: Any, predictor: Predictor, said: Collection[str], layout: Any = None
) -> pd.DataFrame:
    table, count, notes = given.predict or given.table, given.replicates, list(said)
    with warnings_as_notes(notes):
        replicates = int(count) if count and count.isdecimal() else count
        found = predictor.predict_by_target(table, layout, given.inverse, replicates)
    shown = summary.predictions(*found, table.name, given.level, given.inverse)
    print(summary.printable("\n".join(["", shown, *notes[len(said) :]])))
    return joined(*found)


def _folder(given: Any, suffix: str, names: list[str]) -> Path:
    """The folder that was named, checked before any work is done, or else a new one."""
    if given.predict is not None and not given.predict.exists():
        raise InputError("there is no such file to predict for.", str(given.predict))
    if given.out is None:
        first = f"{given.table.stem}-{suffix}"
        choices = itertools.chain([first], (f"{first}-{n}" for n in itertools.count(2)))
        return next(Path(choice) for choice in choices if not Path(choice).exists())
    sources = [given.table, Path(given.learner), *filter(None, [given.predict])]
    folder.require_free(given.out, names, sources, given.overwrite)
    return given.out
