"""What commands that make a result have in common: their options, and how they end."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ._results.result import Result

Workers = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. By default, all.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in criteria.min=0.6."),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace another study's result in the folder.")
]
Timings = Annotated[
    bool, typer.Option("--timings", help="Add the seconds of each stage to summary.json.")
]
NoReport = Annotated[bool, typer.Option("--no-report", help="Leave out report.html.")]


def cores(workers: int | None) -> int:
    """A definite number, so that a model which crashes always does so in a worker process."""
    from ._processes import all_cores

    return all_cores() if workers is None else workers


def conclude(result: Result, out: Path, timings: bool) -> None:
    """Prints the result and where its files are, and exits with its status."""
    from ._results.folder import result_files

    if result.resumed:
        print(f"{result.resumed:,} runs were already in {out}, and were not made again.\n")
    print(f"{result}\n")
    if timings:
        print("Seconds:", ", ".join(f"{stage} {s:.2f}" for stage, s in result.seconds.items()))
    print(f"The result is in {out}: {', '.join(x for x in result_files() if (out / x).exists())}.")
    raise typer.Exit(result.exit_status)
