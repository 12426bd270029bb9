"""`equifinal run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .._study.written import parse_setting
from ..cli import NoReport, Overwrite, Settings, Timings, Workers, conclude, cores


def run(
    study: Annotated[Path, typer.Argument(help="The study file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The result folder. By default, STUDY-result beside it."),
    ] = None,
    workers: Workers = None,
    settings: Settings = None,
    overwrite: Overwrite = False,
    timings: Timings = False,
    no_report: NoReport = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check it, make a few runs, and estimate its cost.")
    ] = False,
) -> None:
    """Run or resume a study, and write its result folder."""
    from .._jobs.study import load_study

    loaded = load_study(study, dict(map(parse_setting, settings or ())))
    out = out or study.with_name(f"{study.stem}-result")
    if dry_run:
        print(loaded.dry_run(out, workers=cores(workers), overwrite=overwrite))
        return
    try:
        result = loaded.run(
            out, workers=cores(workers), overwrite=overwrite, timings=timings, report=not no_report
        )
    except KeyboardInterrupt:
        print("\nStopped. The same command will go on from here.", file=sys.stderr)
        raise
    conclude(result, out, timings)
