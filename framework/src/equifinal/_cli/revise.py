"""`equifinal revise`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .._settings import parse_setting
from .shared_options import (
    NewFolder,
    NoReport,
    Overwrite,
    ResultFolder,
    Settings,
    Timings,
    Workers,
    conclude,
    cores,
)


def revise(
    result: ResultFolder,
    out: NewFolder,
    settings: Settings = None,
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The study file, with your changes in it.")
    ] = None,
    update: Annotated[
        str | None,
        typer.Option(metavar="FROM[..TO]", help="Multiply in the likelihood of a new period."),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="A longer record to update with.")
    ] = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    timings: Timings = False,
    no_report: NoReport = False,
) -> None:
    """Give a result new criteria, measures or data, without sampling again."""
    from .._jobs import revising
    from .._jobs.study_file import load_study

    changes: Any = dict(map(parse_setting, settings or ()))
    revised = revising.revise(
        result,
        load_study(study, changes) if study else changes,
        out,
        update=update.split("..") if update else None,
        data=data,
        workers=cores(workers),
        overwrite=overwrite,
        timings=timings,
        report=not no_report,
        say=lambda cost: print(cost, end="\n\n", flush=True),
    )
    conclude(revised, out, timings)
