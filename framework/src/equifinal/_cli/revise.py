"""`equifinal revise`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .._study.written import parse_setting
from .shared_options import (
    NewFolder,
    NoReport,
    Overwrite,
    ResultFolder,
    Settings,
    Timings,
    Trust,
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
    trust: Trust = False,
    workers: Workers = None,
    overwrite: Overwrite = False,
    timings: Timings = False,
    no_report: NoReport = False,
) -> None:
    """Give a result new criteria, measures or data, without sampling again."""
    from .._jobs import revising
    from .._jobs.earlier import check_same_files, opened
    from .._jobs.study import load_study
    from .._jobs.trust import trusting
    from .._study.written import read_study_file

    earlier = opened(result)
    changes: Any = dict(map(parse_setting, settings or ()))
    if study:
        check_same_files(earlier, read_study_file(study, changes), study.parent)
        with trusting(earlier, trust, say=lambda code: None):  # `revise` shows it.
            changes = load_study(study, changes)
    revised = revising.revise(
        earlier,
        changes,
        out,
        update=update.split("..") if update else None,
        data=data,
        trust=trust,
        workers=cores(workers),
        overwrite=overwrite,
        timings=timings,
        report=not no_report,
        say=lambda cost: print(cost, end="\n\n", flush=True),
    )
    conclude(revised, out, timings)
