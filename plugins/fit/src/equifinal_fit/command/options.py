"""The command's options. Nothing heavy is imported until it runs, so that help is quick."""

import gc
from pathlib import Path
from typing import Annotated

import typer


def fit(
    context: typer.Context,
    learner: Annotated[
        str,
        typer.Argument(help="A learner's name, an import path, or a saved learner.json."),
    ],
    table: Annotated[
        Path, typer.Argument(help="The table to fit; for a saved learner, to predict for.")
    ],
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="The column to predict. Repeat it for several."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The inputs. By default, all the other columns."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Columns that are no inputs, such as row numbers."),
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of the rows' weights.")
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The rows are a time series, with these times."),
    ] = None,
    shuffle: Annotated[
        bool, typer.Option("--shuffle", help="The rows are no time series, though they have dates.")
    ] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=VALUE", help="An option of the learner or table."),
    ] = None,
    cv: Annotated[
        str | None,
        typer.Option(metavar="N|loo", help="Folds of cross-validation: usually 10, 0 for none."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the folds and the learner.")] = 0,
    level: Annotated[float, typer.Option(metavar="P", help="Of the intervals.")] = 0.95,
    predict: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="A second table, to predict for.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. By default, a new folder TABLE-fit."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files there that no fit wrote.")
    ] = False,
) -> None:
    """Fit a learner to a table, cross-validate it, and predict.

    The learner's options, which `equifinal describe LEARNER` lists, can also be given as
    --option VALUE. So can the table's, such as --separator, --decimal, --missing and --sheet.
    """
    given = dict(locals())
    # Searching the libraries for garbage as they are imported is much of a small fit.
    gc.set_threshold(200_000)
    from .job import FitCommand

    FitCommand(**given).run()


fit.context_settings = {"allow_extra_args": True, "ignore_unknown_options": True}  # type: ignore[attr-defined]
