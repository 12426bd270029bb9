"""`equifinal run`."""

from pathlib import Path
from typing import Annotated

import typer

from .settings import parse_setting


def run(
    study: Annotated[Path, typer.Argument(help="The study file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The result folder. By default, STUDY-result beside it."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="How many cores to use. By default, all.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in sampler.runs=1000."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another study's result in the folder.")
    ] = False,
    timings: Annotated[
        bool, typer.Option("--timings", help="Add the seconds of each stage to summary.json.")
    ] = False,
) -> None:
    """Run a study, and write its result folder."""
    from .._results.folder import FILES
    from .._study.study_file import load_study

    loaded = load_study(study, dict(map(parse_setting, settings or ())))
    out = out or study.with_name(f"{study.stem}-result")
    result = loaded.run(out, workers=workers, overwrite=overwrite, timings=timings)
    print(f"{result}\n")
    if timings:
        print("Seconds:", ", ".join(f"{stage} {s:.2f}" for stage, s in result.seconds.items()))
    print(f"The result is in {out}: {', '.join(FILES)}.")
    raise typer.Exit(result.exit_status)
