"""The commands `revise`, `predict` and `compare`. Each imports what is heavy only when it runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

import equifinal
from equifinal.cli import NoReport, Overwrite, Settings, Timings, Workers, conclude, cores

Trust = Annotated[
    bool, typer.Option("--trust", help="Run the code of a result that another user made.")
]
ResultFolder = Annotated[Path, typer.Argument(help="The folder of a finished result.")]
NewFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the new result.")]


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
    from . import revising

    earlier = equifinal.open_result(result)
    changes: Any = dict(map(equifinal.parse_setting, settings or ()))
    if study:
        changes = revising.changed_study(earlier, study, changes, trust)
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
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key of [data], as in warmup=0, or of [statistics].",
        ),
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
    from . import predicting

    predicted = predicting.predict(
        equifinal.open_result(result),
        data,
        out,
        changes=dict(map(equifinal.parse_setting, settings or ())),
        times=times,
        step=step,
        replicate=replicate,
        trust=trust,
        workers=cores(workers),
        overwrite=overwrite,
        timings=timings,
        report=not no_report,
    )
    conclude(predicted, out, timings)


def compare(
    results: Annotated[list[Path], typer.Argument(help="Folders from `run`, `revise` or `fit`.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the table, bounds and a figure.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those files.")] = False,
) -> None:
    """Set results side by side: bounds, coverage, width, CRPS, parameters and cost."""
    from . import comparison

    compared = comparison.compare(results)
    print(compared)
    if out:
        print(f"\nThe comparison is in {out}: {', '.join(compared.save(out, overwrite))}.")
