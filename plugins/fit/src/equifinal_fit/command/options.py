"""The command's options. Nothing heavy is imported until it runs, so that help is quick."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, TypeAlias

import typer

Text: TypeAlias = str | None
Texts: TypeAlias = list[str] | None


def _takes(metavar: str, meaning: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=meaning)


def _flag(name: str, meaning: str) -> Any:
    return typer.Option(name, help=meaning)


def fit(
    context: typer.Context,
    learner: Annotated[str, typer.Argument(help="A name, an import path, or a learner.json.")],
    table: Annotated[Path, typer.Argument(help="To fit; for a saved learner, to predict for.")],
    target: Annotated[Texts, _takes("COLUMN", "What to predict. Repeat it for several.")] = None,
    columns: Annotated[Texts, _takes("A,B", "The inputs. By default, all other columns.")] = None,
    exclude: Annotated[Texts, _takes("A,B", "Columns that are no inputs.")] = None,
    weights: Annotated[Text, _takes("COLUMN", "The rows' weights.")] = None,
    class_weight: Annotated[Texts, _takes("balanced|A=1,B=5", "The classes' weights.")] = None,
    group: Annotated[Text, _takes("COLUMN", "Sites or subjects, for folds and errors.")] = None,
    time: Annotated[Text, _takes("COLUMN", "The rows are a time series, with these times.")] = None,
    shuffle: Annotated[bool, _flag("--shuffle", "The dated rows are no time series.")] = False,
    settings: Annotated[Texts, _takes("OPTION=VALUE", "Of the learner or table.", "--set")] = None,
    cv: Annotated[Text, _takes("N|loo|PATH", "Folds (10; 0 for none), or a splitter.")] = None,
    seed: Annotated[int, _takes("N", "Of the folds and the learner.")] = 0,
    level: Annotated[float, _takes("P", "Of the intervals.")] = 0.95,
    predict: Annotated[Path | None, _takes("TABLE", "A second table, to predict for.")] = None,
    inverse: Annotated[Text, _takes("COLUMN", "Predict this input from the target.")] = None,
    replicates: Annotated[Text, _takes("N|COLUMN", "The target is a mean of so many.")] = None,
    out: Annotated[Path | None, _takes("DIR", "Where to write. By default, TABLE-fit.")] = None,
    overwrite: Annotated[bool, _flag("--overwrite", "Replace files that no fit wrote.")] = False,
) -> None:
    """Fit a learner to a table, cross-validate it, and predict.

    The learner's options, which `equifinal describe LEARNER` lists, can also be given as
    --option VALUE. So can the table's, such as --separator, --decimal, --missing and --sheet.
    """
    given = SimpleNamespace(**locals())
    from .job import run

    run(given)


fit.context_settings = {"allow_extra_args": True, "ignore_unknown_options": True}  # type: ignore[attr-defined]
