"""`equifinal compare`."""

from pathlib import Path
from typing import Annotated

import typer


def compare(
    results: Annotated[list[Path], typer.Argument(help="Folders from `run`, `revise` or `fit`.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the table, bounds and a figure.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those files.")] = False,
) -> None:
    """Set results side by side: bounds, coverage, width, CRPS, parameters and cost."""
    from .._results import comparison

    compared = comparison.compare(results)
    print(compared)
    if out:
        print(f"\nThe comparison is in {out}: {', '.join(compared.save(out, overwrite))}.")
