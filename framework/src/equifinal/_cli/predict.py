"""`equifinal predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .._errors import InputError, located
from .._study.written import parse_setting
from .shared_options import (
    NewFolder,
    NoReport,
    Overwrite,
    ResultFolder,
    Timings,
    Trust,
    Workers,
    conclude,
    cores,
)


def predict(
    result: ResultFolder,
    out: NewFolder,
    data: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="New inputs; observations are optional.")
    ] = None,
    times: Annotated[
        str | None,
        typer.Option(metavar="FROM..TO", help="A new time grid, or a list such as 1,2,5."),
    ] = None,
    step: Annotated[
        float | None, typer.Option(help="The grid's step, in days for dates. By default, 1/200.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key of [data], as in warmup=0."),
    ] = None,
    replicate: Annotated[
        bool | None,
        typer.Option(help="Whether observations at the scored times are new measurements."),
    ] = None,
    trust: Trust = False,
    workers: Workers = None,
    overwrite: Overwrite = False,
    timings: Timings = False,
    no_report: NoReport = False,
) -> None:
    """Give a result's bounds for new inputs, or at other times."""
    from .._jobs import predicting
    from .._results.folder import open_result

    earlier = open_result(result)
    keys = {key.removeprefix("data."): value for key, value in map(parse_setting, settings or ())}
    tolerance = keys.pop("repeat_tolerance", None)
    if keys and not data:
        raise InputError("it changes how a table is read, so give one with --data.", "--set")
    with located("--times"):
        grid = None if times is None else _grid(times, step, earlier.data.times)
    predicted = predicting.predict(
        earlier,
        data and {**keys, "file": data},
        out,
        times=grid,
        replicate=replicate,
        repeat_tolerance=tolerance,
        trust=trust,
        workers=cores(workers),
        overwrite=overwrite,
        timings=timings,
        report=not no_report,
    )
    conclude(predicted, out, timings)


def _grid(text: str, step: float | None, like: Any) -> Any:
    import numpy as np

    from .._jobs.prediction_rows import MOST_TIMES
    from .._study.times import as_time, is_dated

    if ".." not in text:
        return np.array([as_time(time.strip(), like) for time in text.split(",")])
    first, last = (as_time(end.strip(), like) for end in text.split("..", 1))
    second = np.timedelta64(1, "s")
    span = (last - first) / (86400 * second) if is_dated(like) else last - first
    step = span / 200 if step is None else step
    if not (span > 0 and step > 0 and span / step < MOST_TIMES):
        raise InputError(f"a grid rises from FROM to TO, in at most {MOST_TIMES:,} steps.")
    offsets = np.arange(int(span / step + 1e-9) + 1) * step
    if is_dated(like):
        return first + np.rint(offsets * 86400).astype(int) * second
    return np.array(
        [float(f"{time:.14g}") for time in first + offsets]
    )  # 0.3, not 0.30000000000000004
