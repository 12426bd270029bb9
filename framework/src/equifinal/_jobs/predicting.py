"""The bounds of a finished result's ensemble on other inputs, or at other times."""

import copy
import os
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from .._engine.engine import started
from .._engine.progress import Progress
from .._errors import InputError, quoted
from .._options import build
from .._results.folder import files_behind
from .._results.result import Result
from .._study.dataset import Dataset
from .._study.judge import Judge
from .._study.record import record_of
from .earlier import (
    ResultOrFolder,
    check_repeated,
    check_same_draws,
    inherited,
    keys_of,
    opened,
    origin,
    rebuilt,
)
from .known_rows import with_known_rows
from .new_groups import with_new_groups
from .pipeline import How, carry_out
from .prediction_rows import at_times, on_table
from .trust import trusting


def predict(
    result: ResultOrFolder,
    data: Any = None,
    out: str | os.PathLike[str] | None = None,
    *,
    times: ArrayLike | None = None,
    model: Any = None,
    replicate: bool | None = None,
    repeat_tolerance: float | None = None,
    trust: bool = False,
    **how: Any,
) -> Result:
    """The same weighted runs, simulated on the table `data`, at the given `times`, or both.

    The table is read as the study's own was; a dict with `file` can change those keys. It needs no
    observations, and new ones are judged as held out. `model` supplies a script's function
    again, for a result that was opened from its folder. `replicate` says whether observations at
    the scored times are new measurements, where that is in doubt. `repeat_tolerance` replaces the
    study's. `trust` allows the code of a result that this user did not make. `how` takes the
    options of `Study.run`.
    """
    if data is None and times is None:
        raise InputError("a prediction needs a table of inputs, or times.")
    earlier = opened(result)
    if earlier.status == "rejected":
        raise InputError("every run of this result was rejected, so it predicts nothing.")
    given = {"model": model, "repeat_tolerance": repeat_tolerance}
    with trusting(earlier, trust, print):
        study = rebuilt(
            earlier, keys_of(earlier) | {k: x for k, x in given.items() if x is not None}
        )
    options = build(How, {"out": out, **how}, Path())
    assembly, record = study, record_of(study)
    check_same_draws(earlier.record, record)
    dataset, about = assembly.dataset, origin("prediction", earlier)
    notes: list[str] = []
    if data is not None:
        dataset, table = on_table(assembly, record, data)
        about |= table | {"replicate": replicate}
        if isinstance(file := data.get("file") if isinstance(data, dict) else data, str | Path):
            record["predicted_for"] = str(Path(file).expanduser().resolve())
        dataset, notes = with_known_rows(dataset, earlier, table["scenario"], replicate)
        notes += [f"The table was read with {x} = {y}." for x, y in table["changes"].items()]
    if times is not None:
        dataset, grid = at_times(dataset, assembly.models, times, assembly.data.timezone)
        about |= grid
    judge = _without_unknown_noise(assembly.judge, dataset)
    problems = [attrs.evolve(x, dataset=dataset, judge=judge) for x in assembly.problems]
    problems, ensemble, drawn = with_new_groups(problems, assembly.dataset, earlier.ensemble)
    notes += [f"For the new groups, each run drew {quoted(drawn)} from the prior."] if drawn else []
    scores = np.column_stack([earlier.ensemble.scores[x.name] for x in assembly.judge.scores])
    with started(assembly.problems, options.workers, None, None, Progress()) as engine:
        check_repeated(earlier.ensemble, scores, engine, assembly.written.repeat_tolerance)
    assembly = copy.copy(study)
    assembly.problems = problems
    return carry_out(
        assembly,
        record | inherited(earlier) | {"origin": about},
        lambda engine: (ensemble, attrs.evolve(earlier.sampling, notes=notes)),
        options,
        analysed=False,
        inputs=files_behind(earlier),
    )


def _without_unknown_noise(judge: Judge, dataset: Dataset) -> Judge:
    """Noise that a measure reads from a column is unknown where that column is empty, and that
    of a mean or a sum says nothing of a grid of times."""
    cells = next(iter(dataset.cells.values()))
    predicted = cells.rows >= dataset.warmup
    known = {name for name, x in cells.columns.items() if not np.isnan(x[predicted]).all()}
    likelihood = [
        column
        for column in judge.likelihood
        if known >= set(judge.scores[column].measure.columns)
        and dataset.cells.keys() >= set(judge.scores[column].outputs)
    ]
    return attrs.evolve(judge, likelihood=likelihood)
