"""One run of an SBML file, with its own values."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equifinal import InputError, ModelData, Simulation, StudyNames, did_you_mean

from .model import SBML


def simulate(
    file: str | PathLike[str], times: ArrayLike, outputs: Iterable[str], **options: Any
) -> pd.DataFrame:
    """A row for each of the `times`, which are its index, and a column for each of the `outputs`.

    `S1` is a species' amount and `[S1]` its concentration. Any other id gives its value, and a
    reaction's its rate. `options` are those of the model `sbml`, but `rtol` is 1e-9 by default.
    """
    outputs, times = [outputs] if isinstance(outputs, str) else list(outputs), _checked(times)
    if not outputs:
        raise InputError("name at least one output.")
    known = [x.name for x in attrs.fields(SBML) if x.init]
    for key in options:
        if key not in known:
            raise InputError(f'there is no option "{key}". {did_you_mean(key, known)}'.strip())
    model = SBML(file=Path(file), **{"rtol": 1e-9, **options})
    translation = model.translated()
    names, values = translation.names, translation.parameters
    for output in outputs:
        if output not in names:
            problem = f'"{output}" has no value in the model. {did_you_mean(output, names)}'
            raise InputError(problem.strip(), str(file))
    # A constant is no output of an `ode`, but a name that it is assigned to is.
    copies = {f"output {at}": names[output] for at, output in enumerate(outputs)}
    ode = model.as_ode(translation)
    lines = "".join(f"\n`{copy}` = `{name}`" for copy, name in copies.items())
    ode = attrs.evolve(ode, equations=ode.equations + lines, outputs=tuple(copies))
    resolved = ode.resolve(StudyNames(parameters=tuple(values)))
    for name in (x.name for x in resolved.parameters if values[x.name] is None):
        raise InputError(f'it gives "{name}" no value. Give one under "initial".', str(file))
    parameters = np.array([[values[x.name] for x in resolved.parameters]], dtype=float)
    run: Simulation = resolved.bind(ModelData(times))(parameters)
    if run.failures:
        raise InputError(f"it cannot be solved: {run.failures[0]}.", str(file))
    return pd.DataFrame(run.values[0], pd.Index(times, name="time"), outputs)


def _checked(times: ArrayLike) -> np.ndarray:
    try:
        numbers = np.array(times, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.ndim > 1 or not numbers.size or not np.isfinite(numbers).all():
        raise InputError("the times must be a list of one or more finite numbers.")
    return numbers
